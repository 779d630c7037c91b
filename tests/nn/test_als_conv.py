import copy
import pickle

import pytest
import torch
from support import dense
from support.graphs import GRAPHS, UNDIRECTED, batch_of, directed_path, mesh

from graphgps_ext import ALSConv, MultiLayerALS, SingleLayerALS
from graphgps_ext.common.compat import has
from graphgps_ext.kernels import deferred, shared_graph
from graphgps_ext.nn.attention import attention_weights


def reference(conv, x, edge_index, edge_attr):
    """The layer's formulas on dense matrices, with the parameters of `conv`."""
    nodes, shape, symmetric = len(x), (conv.heads, conv.out_channels), conv.settings.symmetric
    if conv.add_self_loops:
        kept = edge_index[0] != edge_index[1]
        edge_index = edge_index[:, kept]
        if edge_attr is not None:
            into = (edge_index[1] == torch.arange(nodes)[:, None]).double()
            means = into @ edge_attr[kept] / into.sum(1, keepdim=True).clamp(min=1)
            edge_attr = torch.cat([edge_attr[kept], means])
        edge_index = torch.cat([edge_index, torch.arange(nodes).expand(2, -1)], dim=1)

    values = [(x @ linear.weight.T).unflatten(1, shape) for linear in conv.values]
    scores = x.new_zeros(edge_index.size(1), conv.heads)
    if (scorer := conv.scorer) is not None:
        query = (x @ scorer.query.weight.T).unflatten(1, shape)
        key = query if symmetric else values[0]
        edge = None if edge_attr is None else (edge_attr @ scorer.edge.weight.T).unflatten(1, shape)
        if conv.attention == "gatv2":
            scores = dense.scores(edge_index, query + scorer.bias, key, edge, scorer.vector)
        else:
            scores = dense.scores(edge_index, query + scorer.bias, key + scorer.bias, edge)
            scores = scores / conv.out_channels**0.5
    if symmetric:
        scores = (scores + scores[dense.opposites(edge_index)]) / 2
    weight = dense.weights(edge_index, scores, nodes, symmetric)

    alpha = conv.fixed_alpha or 0.01 + 0.98 * conv.alpha_logit.sigmoid()
    z = dense.ppr(values[0], edge_index, weight, alpha)
    for value in values[1:]:
        z = (1 - alpha) * dense.product(edge_index, weight, z) + alpha * value
    return conv.norm(z.flatten(1) + conv.bias)


def assert_matches_reference(target, graph, **options):
    edge_index, nodes = graph
    conv = ALSConv(6, 5, heads=2, backend=target.backend, **options)
    for name, parameter in conv.named_parameters():
        if "bias" in name:
            parameter.data.normal_(std=0.1)
    exact_conv = copy.deepcopy(conv).double()
    x, grad = torch.randn(nodes, 6), torch.randn(nodes, 10)
    edge_attr = torch.randn(edge_index.size(1), 3) if conv.edge_dim else None

    exact_x = dense.exact(x)
    expected = reference(exact_conv, exact_x, edge_index, conv.edge_dim and edge_attr.double())
    expected.backward(grad.double())
    x = x.to(target.device).requires_grad_()
    edge_attr = conv.edge_dim and edge_attr.to(target.device)
    out = conv.to(target.device)(x, edge_index.to(target.device), edge_attr)
    out.backward(grad.to(target.device))

    assert dense.relative_error(out, expected, dim=0) < 1e-3
    pairs = zip((x, *conv.parameters()), (exact_x, *exact_conv.parameters()))
    for ours, theirs in pairs:
        # The floor is for gradients that are zero but for rounding, as with a lone edge's score.
        assert (ours.grad.cpu() - theirs.grad).norm() < 1e-3 * theirs.grad.norm() + 1e-4


@pytest.mark.parametrize(("alpha", "short_hops"), [(0.02, 0), (0.98, 1), (None, 2)])
@pytest.mark.parametrize("edge_dim", [None, 3])
@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("attention", ["gatv2", "dot", "none"])
def test_every_form(target, attention, symmetric, edge_dim, alpha, short_hops):
    options = {"attention": attention, "symmetric": symmetric, "edge_dim": edge_dim}
    assert_matches_reference(target, mesh(8), alpha=alpha, short_hops=short_hops, **options)


@pytest.mark.parametrize("loops", [False, True])
@pytest.mark.parametrize("name", GRAPHS)
def test_every_graph(target, name, loops):
    options = {"alpha": None, "short_hops": 1, "edge_dim": 3, "add_self_loops": loops}
    for symmetric in {False, name in UNDIRECTED}:
        assert_matches_reference(target, GRAPHS[name], symmetric=symmetric, **options)


@pytest.mark.parametrize("symmetric", [False, True])
def test_gradcheck(symmetric):
    edge_index, nodes = GRAPHS["untidy"]
    conv = ALSConv(3, 2, 2, alpha=None, short_hops=1, symmetric=symmetric, edge_dim=2).double()
    inputs = dense.exact(torch.randn(nodes, 3)), dense.exact(torch.randn(edge_index.size(1), 2))
    assert torch.autograd.gradcheck(lambda x, edge_attr: conv(x, edge_index, edge_attr), inputs)


@pytest.mark.parametrize("alpha", [0.02, None])
@pytest.mark.parametrize("symmetric", [False, True])
def test_batch_mates_do_not_matter(target, symmetric, alpha):
    graphs, device = list(UNDIRECTED.values()), target.device
    conv = ALSConv(8, 4, 2, alpha=alpha, symmetric=symmetric, backend=target.backend).to(device)
    edge_index, batch = (x.to(device) for x in batch_of(*graphs))
    x = torch.randn(len(batch), 8, device=device)
    if target.backend == "triton" or not has("torch", "2.11"):
        # cuBLAS and older MKLs round by the batch's size, and a Krylov method magnifies that. Sums
        # of these products are exact, so only the kernels could make a difference.
        for tensor in x, *conv.parameters():
            tensor.data = (64 * tensor.data).round() / 64
    together = conv(x, edge_index, batch=batch)
    for k, (own_edges, _) in enumerate(graphs):
        alone = conv(x[batch == k], own_edges.to(device), batch=batch[batch == k] - k)
        assert (together[batch == k] - alone).abs().max() < 1e-5


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("attention", ["gatv2", "dot"])
def test_scores_in_the_thousands(target, attention, symmetric):
    edge_index, nodes = mesh(8)
    conv = ALSConv(
        4, 4, alpha=0.02, attention=attention, symmetric=symmetric, backend=target.backend
    )
    x = (1e4 * torch.randn(nodes, 4)).to(target.device).requires_grad_()
    out = conv.to(target.device)(x, edge_index.to(target.device))
    out.backward(torch.randn_like(out))
    assert out.isfinite().all() and x.grad.isfinite().all()


@pytest.mark.parametrize("symmetric", [False, True])
def test_dropout_keeps_the_weights_valid(target, symmetric):
    edge_index, nodes = mesh(6)
    graph = shared_graph(edge_index.to(target.device), nodes, backend=target.backend)
    scores = torch.randn(graph.num_edges, 2, device=target.device)
    weight, eigenvector = attention_weights(graph, scores, symmetric, dropout=0.6)
    matrices = dense.matrix(edge_index, weight.cpu().double(), nodes)
    assert 0.45 < (weight == 0).float().mean() < 0.75
    assert torch.linalg.eigvals(matrices).abs().max() < 1 + 1e-6
    if symmetric:
        assert torch.equal(matrices, matrices.mT)
        vector = eigenvector.cpu().double().T[..., None]
        torch.testing.assert_close(matrices @ vector, vector, atol=1e-6, rtol=0)


@pytest.mark.parametrize("symmetric", [False, True])
def test_dropout_uses_one_mask_forward_and_backward(symmetric):
    edge_index, nodes = mesh(3)
    conv = ALSConv(2, 3, symmetric=symmetric, dropout=0.5).double()

    def with_one_mask(x):
        torch.manual_seed(1)
        return conv(x, edge_index)

    x = dense.exact(torch.randn(nodes, 2))
    assert torch.autograd.gradcheck(with_one_mask, x)
    assert not torch.equal(conv(x, edge_index), conv(x, edge_index))
    assert torch.equal(conv.eval()(x, edge_index), conv(x, edge_index))


@pytest.mark.parametrize("autocast", [False, True])
def test_low_precision(target, autocast):
    edge_index, nodes = mesh(6)
    conv = ALSConv(8, 8, alpha=None, short_hops=1, backend=target.backend).to(target.device)
    x, edge_index = torch.randn(nodes, 8, device=target.device), edge_index.to(target.device)
    expected = conv(x, edge_index)
    if not autocast:
        conv, x = conv.bfloat16(), x.bfloat16()
    with torch.autocast(target.device, torch.bfloat16, enabled=autocast):
        out = conv(x, edge_index)
    out.square().sum().backward()
    assert out.dtype == x.dtype and conv.alpha_logit.grad.isfinite().all()
    torch.testing.assert_close(out.float(), expected, atol=0.1, rtol=0)


def test_training_after_inference_mode_on_the_same_batch(target):
    edge_index, nodes = mesh(4)
    conv = ALSConv(3, 3, symmetric=True, backend=target.backend).to(target.device)
    x, edge_index = torch.randn(nodes, 3, device=target.device), edge_index.to(target.device)
    with torch.inference_mode():
        before = conv(x, edge_index)
    out = conv(x, edge_index)
    out.sum().backward()
    torch.testing.assert_close(out, before)


def test_the_published_lrgb_layer_has_its_parameter_count():
    conv = ALSConv(95, 19, heads=5, alpha=None, short_hops=2, edge_dim=95)
    assert sum(parameter.numel() for parameter in conv.parameters()) == 45_695


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
def test_sparse_features(target, layout):
    edge_index, nodes = mesh(5)
    conv = ALSConv(-1, 4, 2, short_hops=1, backend=target.backend).to(target.device)
    x, grad = torch.randn(nodes, 30) * (torch.rand(nodes, 30) < 0.2), torch.randn(nodes, 8)
    results = []
    for features in x.to_sparse() if layout == torch.sparse_coo else x.to_sparse_csr(), x:
        out = conv(features.to(target.device), edge_index.to(target.device)).cpu()
        results.append([out, *torch.autograd.grad(out, conv.parameters(), grad)])
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)


def test_edge_features_as_wide_as_the_layer_get_their_gradient(target):
    """It is then computed in place, in pieces."""
    edge_index, nodes = mesh(26)
    conv = ALSConv(6, 3, 2, edge_dim=6, backend=target.backend)
    x, grad = torch.randn(2, nodes, 6)
    edge_attr = torch.randn(edge_index.size(1), 6, requires_grad=True)
    exact = dense.exact(edge_attr)
    reference(copy.deepcopy(conv).double(), x.double(), edge_index, exact).backward(grad.double())
    inputs = (tensor.to(target.device) for tensor in (x, edge_index, edge_attr))
    conv.to(target.device)(*inputs).cpu().backward(grad)
    assert dense.relative_error(edge_attr.grad, exact.grad) < 1e-3


def test_lazy_widths_copying_and_resetting():
    edge_index, nodes = mesh(3)
    conv = ALSConv(-1, 4, alpha=None, edge_dim=-1)
    inputs = torch.randn(nodes, 7), edge_index, torch.randn(edge_index.size(1))
    out = conv(*inputs)
    assert torch.equal(pickle.loads(pickle.dumps(conv))(*inputs), out)
    conv.reset_parameters()
    assert not torch.equal(conv(*inputs), out)
    assert repr(conv).startswith("ALSConv(-1, 4, heads=1, alpha=None")


def test_bad_input_is_named(target):
    edge_index, nodes = directed_path(4)
    x, edge_index = torch.randn(nodes, 2, device=target.device), edge_index.to(target.device)

    def call(x=x, edge_attr=None, **options):
        ALSConv(2, 2, backend=target.backend, **options).to(x.device)(x, edge_index, edge_attr)
        deferred.flush()

    for arguments, message in [
        ({"symmetric": True}, "this graph is directed"),
        ({"x": x / 0}, "NaN or infinite values"),
        ({"edge_attr": x[:3] * torch.nan, "edge_dim": 2}, "NaN or infinite edge weights"),
        ({"edge_attr": x, "edge_dim": 2}, r"\[edges, edge_dim\] = \[3, 2\]"),
        ({"edge_attr": x[:3]}, "without edge_dim"),
        ({"alpha": 0}, "None to learn it"),
        ({"attention": "gat"}, "Did you mean 'gatv2'"),
        ({"short_hops": -1}, "short_hops must be at least 0"),
        ({"dropout": 1}, "dropout"),
    ]:
        with pytest.raises(ValueError, match=message):
            call(**arguments)


@pytest.mark.parametrize("network", [SingleLayerALS, MultiLayerALS])
def test_networks_reach_the_far_end_of_a_path(network):
    edge_index, nodes = directed_path(40)
    x = torch.randn(nodes, 3, requires_grad=True)
    out = network(3, 2, heads=2, head_channels=4, alpha=0.02, add_self_loops=False)(x, edge_index)
    out[-1, 0].backward()
    assert out.shape == (nodes, 2) and x.grad[0].norm() > 1e-3 * x.grad.norm()
