"""`ALSPlusConv` against its formula in dense float64."""

import copy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import dense
from support.graphs import (
    batch_of,
    both_ways,
    directed_path,
    edges,
    graphs_with_hubs,
    mesh,
    multigraphs,
    preferential,
    star,
)
from support.shells import dense_shell_means
from support.versions import needs
from torch.nn.functional import gelu, layer_norm
from torch.testing import assert_close
from torch_geometric.utils import grid

from graphgps_ext import ALSPlusConv
from graphgps_ext.errors import InputError

VARIANTS = {
    "defaults": {},
    "edges": {"edge_dim": 3, "heads": 3},
    "embedded edges": {"edge_dim": 10, "max_hops": 2, "solver": "auto", "depth": 3},
    "bare": {"heads": 1, "max_hops": 0, "gate": False, "root": False, "ffn": False, "norm": "none"},
    "layer norm": {"norm": "layer", "max_hops": 1, "min_alpha": 0.1},
}


def trained(*arguments, spread=0.2, **options):
    """With no part still at its start of zero."""
    conv = ALSPlusConv(*arguments, **options)
    for parameter in conv.parameters():
        parameter.data += spread * torch.randn_like(parameter)
    return conv


def flows(conv, graph, x, h, edge_attr, values):
    """Each head as the linear system that `Flow` states, multiplied by the totals T."""
    (edge_index, nodes), own = graph, conv.flows
    ends = own.ends(h).view(nodes, conv.heads, -1)
    scores = dense.scores(edge_index, ends, ends, None, own.vector)
    scores = scores + (0 if edge_attr is None else own.edge(edge_attr))
    starts, currents, results = 0.003 ** torch.linspace(1, 0, conv.heads), -(-conv.heads // 2), []
    degree = edge_index[1, edge_index[0] != edge_index[1]].bincount(minlength=nodes)
    for head, start in enumerate([*starts[::2], *starts[1::2]]):
        conductance = dense.matrix(edge_index, scores.exp(), nodes)[head] * (1 - torch.eye(nodes))
        if head >= currents:
            height = own.drift(x)[:, head - currents]
            conductance = conductance * (height - height[:, None]).exp()
        total = start * (3 * own.leak(h)[:, head]).exp() + conductance.sum(1)
        source = start.sqrt() * values.view_as(ends)[:, head]
        step = (6 / degree).clamp(max=0.5)
        source = source if head < currents else source * (total * step)[:, None]
        results.append(
            torch.linalg.solve(total.diag() - (1 - conv.min_alpha) * conductance, source)
        )
    return torch.cat(results, dim=1)


def formula(conv, graph, x, edge_attr):
    def bound(rows):
        return rows if conv.norm_kind == "none" else rows / (1 + rows.square().mean(1, True)).sqrt()

    x, (source, target), shells = conv.input(x), graph[0], []
    edge_attr = (
        conv.edge_input(edge_attr) if conv.edge_input else edge_attr if conv.edge_dim else None
    )
    values = conv.value(x)
    if conv.max_hops:
        shells = [dense_shell_means(graph, conv.shell(x), conv.max_hops)]
        fed = conv.feed(*shells)
        values = torch.cat([values[:, : -fed.size(1)], values[:, -fed.size(1) :] + fed], dim=1)
    field = torch.cat([flows(conv, graph, x, bound(x), edge_attr, values), *shells], dim=1)
    out = conv.output(field * (1 + (conv.gate(3 * bound(x / 3)) if conv.gate else 0)))
    if conv.depth > 3 and conv.norm_kind != "none":
        limit = (5 * conv.log_limit).exp()
        out = limit * bound(out / limit)
    sent = conv.sender(bound(x))[source] + (0 if edge_attr is None else edge_attr)
    out = out.index_add(0, target, conv.message_scale * sent.relu()) + x * conv.has_root
    if conv.ffn_in:
        first, second = conv.ffn_in(bound(out)).chunk(2, 1)
        out = out + conv.ffn_out(gelu(first) * second)
    return layer_norm(out, out.shape[1:], conv.norm.weight, conv.norm.bias) if conv.norm else out


def assert_follows_the_formula(target, graph, options):
    conv = trained(5, 10, backend=target.backend, **options)
    exact = copy.deepcopy(conv).double()
    inputs = [torch.randn(graph[1], 5), torch.randn(graph[0].size(1), conv.edge_dim or 1)]
    exact_inputs, grad = [dense.exact(x) for x in inputs], torch.randn(graph[1], 10)
    expected = formula(exact, graph, *exact_inputs)
    expected.backward(grad.double())

    x, edge_attr = inputs = [x.to(target.device).requires_grad_() for x in inputs]
    out = conv.to(target.device)(x, graph[0].to(x.device), edge_attr if conv.edge_dim else None)
    out.backward(grad.to(x.device))
    assert dense.relative_error(out, expected) < 1e-3
    for ours, theirs in zip([*inputs, *conv.parameters()], [*exact_inputs, *exact.parameters()]):
        if theirs.grad is not None:
            assert (ours.grad.cpu() - theirs.grad).norm() <= 1e-3 * (theirs.grad.norm() + 0.1)


@given(graph=multigraphs(), variant=st.sampled_from(list(VARIANTS)))
def test_outputs_and_gradients_on_untidy_graphs(target, graph, variant):
    assert_follows_the_formula(target, graph, VARIANTS[variant])


@pytest.mark.parametrize(
    "graph", [mesh(7), directed_path(100), preferential(60, 5)], ids=["mesh", "path", "hubs"]
)
@pytest.mark.parametrize("variant", VARIANTS)
def test_outputs_and_gradients_over_long_ranges(target, graph, variant):
    assert_follows_the_formula(target, graph, VARIANTS[variant])


def test_batch_mates_do_not_matter(target):
    graphs = mesh(4), star(200), directed_path(30)
    conv = trained(3, 8, backend=target.backend).to(target.device)
    edge_index, batch = (part.to(target.device) for part in batch_of(*graphs))
    x = torch.randn(len(batch), 3, device=target.device)
    together = conv(x, edge_index, batch=batch)
    for k, (own, _) in enumerate(graphs):
        alone = conv(x[batch == k], own.to(target.device))
        assert dense.relative_error(together[batch == k], alone.cpu()) < 1e-3


def test_a_new_layer_reaches_a_hundred_hops():
    x = torch.randn(101, 4, requires_grad=True)
    out = ALSPlusConv(4, 16)(x, directed_path(101)[0])
    assert torch.autograd.grad(out[100].sum(), x)[0][0].norm() > 1e-5


@pytest.mark.parametrize("solver", ["direct", "bicgstab"])
def test_what_is_kept_for_the_backward_pass_does_not_grow_with_the_range(solver):
    def saved(min_alpha):
        sizes, conv = [], ALSPlusConv(4, 8, min_alpha=min_alpha, solver=solver)
        with torch.autograd.graph.saved_tensors_hooks(lambda x: sizes.append(x.numel()), id):
            conv(torch.randn(196, 4), mesh()[0])
        return sum(sizes)

    assert saved(1e-6) == saved(0.5) > 0


def test_the_first_head_can_be_a_network_of_resistors():
    """With resistances as edge features, a current at each node, and node 0 as the ground."""
    (one_way, nodes), conv = preferential(30, 2), ALSPlusConv(2, 2, 1, edge_dim=2, min_alpha=1e-8)
    log_resistance, current = torch.randn(one_way.size(1) // 2).repeat(2), torch.randn(nodes)
    for parameter in conv.double().parameters():
        parameter.data.zero_()
    conv.norm_kind, conv.has_root = "none", False
    conv.flows.edge.weight.data[0, 0], conv.value.weight.data[0, 0] = -1, 0.003**-0.5
    conv.flows.leak.weight.data[0, 1], conv.flows.leak.bias.data[0] = 20, -10
    conv.output.weight.data[0, 0] = 1
    x = torch.stack([current, torch.arange(nodes) == 0], dim=1).double()
    found = conv(x, one_way, log_resistance[:, None].expand(-1, 2).double())[:, 0]

    conductance = dense.matrix(one_way, (-log_resistance).exp()[:, None], nodes)[0].double()
    laplacian = conductance.sum(1).diag() - conductance
    assert_close(found[1:], laplacian[1:, 1:].inverse() @ x[1:, 0], atol=1e-4, rtol=1e-4)


def assert_ignores_the_numbering(graph, device="cpu", **options):
    (edge_index, nodes), conv = graph, ALSPlusConv(8, 16, **options).to(device)
    for parameter in conv.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    x, number = torch.randn(nodes, 8), torch.randperm(nodes)
    renumbered = number[edge_index][:, torch.randperm(edge_index.size(1))]
    again = conv(x[number.argsort()].to(device), renumbered.to(device)).cpu()[number]
    assert dense.relative_error(again, conv(x.to(device), edge_index.to(device)).cpu(), 1) < 1e-3


@settings(max_examples=10)
@given(graph=graphs_with_hubs())
def test_the_numbering_of_nodes_and_edges_does_not_matter(graph):
    assert_ignores_the_numbering(graph)


@pytest.mark.parametrize("graph", [preferential(600), (grid(20, 20)[0], 400)], ids=["hubs", "grid"])
def test_nor_does_it_on_any_back_end(target, graph):
    assert_ignores_the_numbering(graph, target.device, backend=target.backend)


def test_the_features_of_a_deep_stack_start_small():
    (edge_index, nodes), x = mesh(8), 1 + torch.randn(64, 32)
    for _ in range(16):
        x = ALSPlusConv(32, 32, depth=16)(x, edge_index)
    assert x.shape == (nodes, 32) and x.square().mean().sqrt() < 30


def test_the_features_of_a_deep_stack_cannot_run_away():
    """On a long path with even features and hardly any leak, every flow amplifies."""

    def size_after_eight_blocks(depth):
        x, path = torch.ones(200, 16), both_ways(directed_path(200)[0])
        for _ in range(8):
            conv = ALSPlusConv(16, 16, depth=depth)
            conv.flows.leak.bias.data[:] = -2
            x = conv(x, path)
        return x.abs().max()

    assert size_after_eight_blocks(8) < 100 and size_after_eight_blocks(3) > 1e6


def test_an_edge_of_weight_0_is_absent():
    conv, x, path = trained(8, 16), torch.randn(30, 8), both_ways(directed_path(30)[0])
    chords = both_ways(edges(*((node, node + 11) for node in range(19))))
    both, weight = torch.cat([path, chords], dim=1), torch.ones(58 + 38)
    assert dense.relative_error(conv(x, both, edge_weight=weight), conv(x, path)) > 0.1
    weight[58:] = 0
    assert dense.relative_error(conv(x, both, edge_weight=weight), conv(x, path)) < 1e-4


@needs("torch", "2.2")
@pytest.mark.parametrize("way", ["half", "autocast"])
def test_a_hub_in_float16_is_right_or_refused(way):
    (edge_index, nodes), conv = star(100_000), ALSPlusConv(4, 8, norm="layer")
    x, conv.message_scale.data[:] = 1 + torch.rand(nodes, 4), 100

    def narrowly():
        with torch.autocast("cpu", torch.float16, enabled=way == "autocast"), torch.no_grad():
            return (copy.deepcopy(conv).half() if way == "half" else conv)(x.half(), edge_index)

    assert dense.relative_error(narrowly().float(), conv(x, edge_index), dim=1) < 0.02
    conv.norm = None
    with pytest.raises(InputError, match="range of float16"):
        narrowly()


def test_weights_count_as_repeated_edges():
    conv, (edge_index, nodes) = trained(4, 6, edge_dim=2), mesh(4)
    x, edge_attr = torch.randn(nodes, 4), torch.randn(edge_index.size(1), 2)
    counts = torch.randint(1, 4, edge_index.shape[1:])
    repeated = edge_index.repeat_interleave(counts, 1), edge_attr.repeat_interleave(counts, 0)
    weighted = conv(x, edge_index, edge_attr, edge_weight=counts.float())
    assert_close(weighted, conv(x, *repeated), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("option", "value"),
    [("max_hops", 17), ("min_alpha", 0), ("norm", "graph"), ("solver", "lu"), ("heads", 0)],
)
def test_bad_options_are_named(option, value):
    with pytest.raises(ValueError, match=option):
        ALSPlusConv(4, 4, **{option: value})
