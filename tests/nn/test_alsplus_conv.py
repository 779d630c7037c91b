"""`ALSPlusConv` against its formula in dense float64."""

import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import dense
from support.graphs import batch_of, directed_path, mesh, multigraphs, star
from support.shells import shell_members
from torch.nn.functional import layer_norm
from torch.testing import assert_close

from graphgps_ext import ALSPlusConv

VARIANTS = {
    "defaults": {},
    "edges": {"edge_dim": 3, "heads": 2},
    "embedded edges": {"edge_dim": 10, "max_hops": 2, "solver": "auto"},
    "bare": {"max_hops": 0, "gate": False, "root": False, "norm": "none"},
    "layer norm": {"norm": "layer", "max_hops": 1, "min_alpha": 0.1},
}


def trained(*arguments, **options):
    """With no part still at its start of zero."""
    conv = ALSPlusConv(*arguments, **options)
    for parameter in conv.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    return conv


def shell_means(graph, x, max_hops):
    kinds, nodes = 2 * max_hops - 1, graph[1]
    members = x.new_zeros(kinds, nodes, nodes)
    for place in shell_members(graph, max_hops):
        members[place] = 1
    means = members / members.sum(2, keepdim=True).clamp(min=1)
    return torch.einsum("kij,jkc->ikc", means, x.view(nodes, kinds, -1)).flatten(1)


def formula(conv, graph, x, edge_attr):
    (edge_index, nodes), heads = graph, conv.heads
    h = x / (1 + x.square().mean(1, keepdim=True)).sqrt() if conv.norm_kind == "input" else x
    proper = edge_index[0] != edge_index[1]
    looped = torch.cat([edge_index[:, proper], torch.arange(nodes).expand(2, -1)], dim=1)
    key = conv.value(h).view(nodes, heads, -1)
    query = conv.scorer.query(h).view_as(key) + conv.scorer.bias
    scores, sent = dense.scores(looped, query, key, None, conv.scorer.vector), conv.sender(h)
    sent = sent[edge_index[0]]
    if conv.edge_dim:
        scores = scores + torch.cat([conv.edge_score(edge_attr[proper]), x.new_zeros(nodes, heads)])
        sent = sent + (conv.edge_message(edge_attr) if conv.edge_message else edge_attr)

    shells = [shell_means(graph, conv.shell(h), conv.max_hops)] if conv.max_hops else []
    value = key + conv.feed(*shells).view_as(key) if shells else key
    z = dense.ppr(value, looped, dense.weights(looped, scores, nodes), conv.alpha)
    field = torch.cat([z.flatten(1), *shells], dim=1) * (1 + (conv.gate(h) if conv.gate else 0))
    out = conv.output(field).index_add(0, edge_index[1], sent.relu())
    out = out + conv.root(h) if conv.root else out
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


@pytest.mark.parametrize("graph", [mesh(7), directed_path(100)], ids=["mesh", "path"])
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
        assert_close(together[batch == k], alone, atol=1e-4, rtol=1e-4)


def test_a_new_layer_reaches_a_hundred_hops():
    x = torch.randn(101, 4, requires_grad=True)
    out = ALSPlusConv(4, 16)(x, directed_path(101)[0])
    assert torch.autograd.grad(out[100].sum(), x)[0][0].norm() > 1e-5


@pytest.mark.parametrize("solver", ["direct", "power"])
def test_what_is_kept_for_the_backward_pass_does_not_grow_with_the_range(solver):
    def saved(min_alpha):
        sizes, conv = [], ALSPlusConv(4, 8, min_alpha=min_alpha, solver=solver)
        with torch.autograd.graph.saved_tensors_hooks(lambda x: sizes.append(x.numel()), id):
            conv(torch.randn(196, 4), mesh()[0])
        return sum(sizes)

    assert saved(0.003) == saved(0.5) > 0


def test_alpha_starts_spread_over_its_logarithm_and_keeps_its_floor():
    conv = ALSPlusConv(4, 12, 2, min_alpha=0.03)
    assert_close(conv.alpha.T.flatten(), 0.03 * (0.7 / 0.03) ** torch.linspace(0, 1, 6))
    conv.alpha_shift.data -= 100
    assert_close(conv.alpha, torch.full((2, 3), 0.01))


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
