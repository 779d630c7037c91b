"""`HoGAConv` and `HoGALift` against dense formulas and PyG's layers."""

import pytest
import torch
from support import dense
from support.graphs import GRAPHS, both_ways, edges, mesh
from support.hoga import hop_matrices, sampled
from torch_geometric.data import Batch
from torch_geometric.nn import GATConv, GATv2Conv, TransformerConv

from graphgps_ext import HoGAConv, HoGALift

TRIANGLE = both_ways(edges((0, 1), (1, 2), (2, 0))), 3
SHAPES = {name: GRAPHS[name] for name in ("untidy", "no edges", "one node")}
SHAPES |= {"mesh": mesh(5), "triangle": TRIANGLE}


def inputs(data):
    return data.x, data.edge_index, data.khop_edge_index, data.khop_hop, data.khop_sample


@pytest.mark.parametrize("attention", ["gat", "gatv2", "dot"])
@pytest.mark.parametrize(
    ("shape", "heads", "samples", "reduce", "beta"),
    [
        ("mesh", 3, 2, "mean", None),
        ("mesh", 2, 3, "sum", [0.5, 0, 2]),
        ("mesh", 2, 1, "sum", None),
        *((shape, 2, 2, "mean", None) for shape in SHAPES if shape != "mesh"),
    ],
)
def test_equals_the_dense_formula(target, attention, shape, heads, samples, reduce, beta):
    data = sampled(SHAPES[shape], samples)
    options = {"attention": attention, "head_reduce": reduce, "beta": beta, "edge_dim": 2}
    conv = HoGAConv(6, 5, heads, backend=target.backend, **options)
    for parameter in conv.parameters():
        parameter.data.normal_(0, 0.5)
    exact = HoGAConv(6, 5, heads, **options).double()
    exact.load_state_dict(conv.state_dict())
    exact_x, exact_edges = dense.exact(data.x), dense.exact(data.edge_attr)
    hops = hop_matrices(exact.attend, data, exact_x, exact_edges)
    by_head = sum(
        weight * torch.einsum("hij,jhc->ihc", *hop)
        for weight, hop in zip(beta or [1, 1 / 2, 1 / 3], hops)
    )
    expected = getattr(by_head, reduce)(1) + exact.bias

    data.to(target.device).x.requires_grad_()
    out = conv.to(target.device)(*inputs(data), data.edge_attr.requires_grad_())
    grad = torch.randn(out.shape)
    out.backward(grad.to(target.device))
    expected.backward(grad.double())
    assert dense.relative_error(out, expected) < 1e-5
    ours = data.x, data.edge_attr, *conv.parameters()
    for own, theirs in zip(ours, (exact_x, exact_edges, *exact.parameters())):
        if own.numel():
            torch.testing.assert_close(own.grad.cpu().double(), theirs.grad, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("shape", ["mesh", "untidy"])
def test_one_hop_is_gatconv(target, shape):
    data = sampled(SHAPES[shape]).to(target.device)
    gat = GATConv(6, 5, 3, concat=False, edge_dim=2).to(target.device)
    conv = HoGAConv(6, 5, 3, max_hops=1, edge_dim=2, backend=target.backend).to(target.device)
    conv.load_state_dict(
        {
            "bias": gat.bias.data.normal_(),
            "attend.values.0.weight": (getattr(gat, "lin", None) or gat.lin_src).weight,
            "attend.scorers.0.source": gat.att_src[0],
            "attend.scorers.0.target": gat.att_dst[0],
            "attend.scorers.0.edge.weight": (
                gat.att_edge[0, :, None] @ gat.lin_edge.weight.view(3, 5, 2)
            )[:, 0],
        }
    )
    out = conv(data.x, data.edge_index, edge_attr=data.edge_attr)
    torch.testing.assert_close(out, gat(data.x, data.edge_index, data.edge_attr))


def test_batch_mates_do_not_matter(target):
    graphs = [sampled(graph, 2).to(target.device) for graph in SHAPES.values()]
    conv = HoGAConv(6, 5, 4, backend=target.backend).to(target.device)
    alone = torch.cat([conv(*inputs(graph)) for graph in graphs])
    torch.testing.assert_close(conv(*inputs(Batch.from_data_list(graphs))), alone)


@pytest.mark.parametrize("attention", ["gat", "gatv2"])
def test_sparse_features_and_lazy_width(target, attention):
    data = sampled(mesh(5)).to(target.device)
    x, *structure = inputs(data)
    conv = HoGAConv(-1, 5, 2, attention=attention, backend=target.backend).to(target.device)
    outs = [conv(form, *structure) for form in (x.relu().to_sparse_csr(), x.relu())]
    torch.testing.assert_close(*outs)
    torch.testing.assert_close(
        *(torch.autograd.grad(o.square().sum(), list(conv.parameters())) for o in outs),
        atol=1e-4,
        rtol=1e-4,
    )


def test_large_scores_autocast_and_dropout(target):
    data = sampled(mesh(5)).to(target.device)
    conv = HoGAConv(6, 5, 2, dropout=0.5, backend=target.backend).to(target.device).eval()
    plain = conv(*inputs(data))
    assert conv(data.x * 1e4, *inputs(data)[1:]).isfinite().all()
    with torch.autocast(target.device, torch.bfloat16):
        torch.testing.assert_close(conv(*inputs(data)), plain, atol=0.05, rtol=0.05)
    draws = torch.stack([conv.train()(*inputs(data)) for _ in range(100)])
    assert not torch.equal(draws[0], draws[1])
    assert dense.relative_error(draws.mean(0), plain.cpu()) < 0.2


def test_a_missing_sample_says_how_to_add_it():
    with pytest.raises(ValueError, match=r"graphgps_ext.KHopSample\(max_hops=3\)"):
        HoGAConv(6, 5)(*inputs(sampled(mesh(3)))[:2])


def test_the_stale_sample_of_a_subgraph_is_refused():
    part = sampled(mesh(5)).subgraph(torch.arange(10))
    with pytest.raises(ValueError, match=r"out of range.*apply KHopSample again"):
        HoGAConv(6, 5)(*inputs(part))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"attention": "gta"}, "Unknown attention"),
        ({"head_reduce": "concat"}, "mean, sum"),
        ({"beta": [1, 2]}, "each of the 3 hops"),
        ({"beta": [1, -1, 1]}, "none negative"),
        ({"dropout": 1}, "dropout"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        HoGAConv(6, 5, **options)


@pytest.mark.parametrize("layer", [GATConv, GATv2Conv, TransformerConv])
@pytest.mark.parametrize("edge_dim", [None, 2])
def test_any_pyg_layer_can_be_lifted(layer, edge_dim):
    data, conv = sampled(mesh(5), 2), layer(6, 5, 2, edge_dim=edge_dim)
    lifted, edge_attr = HoGALift(conv), data.edge_attr if edge_dim else None
    expected = conv(data.x, data.edge_index, edge_attr)
    for hop in 2, 3:
        own = lifted.convs[hop - 1]
        assert not torch.equal(
            *(torch.cat([p.flatten() for p in c.parameters()]) for c in (own, conv))
        )
        for sample in 0, 1:
            pairs = data.khop_edge_index[:, (data.khop_hop == hop) & (data.khop_sample == sample)]
            zeros = torch.zeros(pairs.size(1), 2) if edge_dim else None
            expected = expected + own(data.x, pairs, zeros) / (2 * hop)
    torch.testing.assert_close(lifted(*inputs(data), edge_attr), expected)
