"""Each ordinary use of `GATv2Conv`, on it and on our layers alike."""

import copy
import pickle
from functools import partial

import pytest
import torch
import torch_geometric
from support import dense
from support.graphs import batch_of, both_ways, edges, mesh
from torch.nn import Module
from torch.testing import assert_close
from torch_geometric.explain import AttentionExplainer, Explainer, GNNExplainer
from torch_geometric.explain.algorithm.utils import clear_masks, set_masks
from torch_geometric.nn import GATv2Conv, GCNConv, GPSConv, Sequential, to_hetero
from torch_geometric.nn.models.basic_gnn import BasicGNN
from torch_geometric.utils import to_torch_coo_tensor, to_torch_csr_tensor

from graphgps_ext import ALSConv, ALSPlusConv, HoGAConv

# Random graphs are directed, so that a transposed adjacency shows.
NODES = 12
EDGES = torch.randint(NODES, (2, 40), generator=torch.Generator().manual_seed(0)).unique(dim=1)
EDGES = EDGES[:, EDGES[0] != EDGES[1]]
LAYERS = {
    "GATv2Conv": GATv2Conv,
    "ALSConv": partial(ALSConv, short_hops=1, tol=1e-7),
    "HoGAConv": partial(HoGAConv, sampler=True, concat=True),
}
NODE_TASK = {"mode": "regression", "task_level": "node", "return_type": "raw"}


class Two(Module):
    def __init__(self, first, second):
        super().__init__()
        self.first, self.second = first, second

    def forward(self, x, edge_index):
        return self.second(self.first(x, edge_index).tanh(), edge_index)


def edge_weights(layer, x):
    """As repeated edges would weigh. GATv2Conv has no such argument, so GCNConv stands in."""
    conv = GCNConv(4, 4) if layer is GATv2Conv else layer(4, 4, 2)
    if isinstance(conv, HoGAConv):  # Its own sample would change with the number of edges.
        conv = layer(4, 4, 2, max_hops=1)
    edge_index = torch.cat([EDGES, edges((3, 3))], dim=1)
    counts = torch.cat([torch.randint(3, EDGES.shape[1:]), torch.tensor([1])])
    weight = counts.float().requires_grad_()
    out = conv(x, edge_index, edge_weight=weight)
    assert_close(out, conv(x, edge_index.repeat_interleave(counts, dim=1)), atol=1e-4, rtol=0)
    assert torch.autograd.grad(out.sin().sum(), weight)[0][counts > 0].abs().sum() > 0


def sparse_adjacencies(layer, x):
    conv, by_target = layer(4, 4, 2), EDGES[:, (EDGES[1] * NODES + EDGES[0]).argsort()]
    for convert in to_torch_coo_tensor, to_torch_csr_tensor:
        assert_close(conv(x, convert(EDGES.flip(0), size=NODES)), conv(x, by_target))


def attention_weights(layer, x):
    conv = layer(4, 4, 2)
    out, (edge_index, weight) = conv(x, EDGES, return_attention_weights=True)
    assert_close(out, conv(x, EDGES))
    assert torch.equal(edge_index[:, : EDGES.size(1)], EDGES) and weight.requires_grad
    hops = conv.max_hops if isinstance(conv, HoGAConv) else 1
    assert_close(
        torch.zeros(NODES, 2).index_add(0, edge_index[1], weight), hops * torch.ones(NODES, 2)
    )


def averaged_heads(layer, x):
    options = {"bias": False} | ({"norm": False} if layer is LAYERS["ALSConv"] else {})
    joined, averaged = (layer(4, 3, 2, concat=concat, **options) for concat in (True, False))
    averaged.load_state_dict(joined.state_dict())
    assert_close(joined(x, EDGES).view(NODES, 2, 3).mean(1), averaged(x, EDGES))


def pairs_of_features(layer, x):
    conv, links = layer(4, 4), edges((0, 0), (11, 0), (5, 2))
    assert_close(conv((x, x), EDGES), conv(x, EDGES))
    if layer is GATv2Conv:
        conv.add_self_loops = False
    out = conv((x.requires_grad_(), torch.randn(3, 4)), links)
    reached = (
        torch.autograd.grad(out[0].sin().sum(), x)[0].abs().sum(1).gt(1e-5).nonzero().flatten()
    )
    assert out.shape == (3, 4) and reached.tolist() == [0, 11]


def heterogeneous_models(layer, x):
    model, own, other = Two(layer(-1, 4), layer(-1, 4)), ("a", "near", "a"), ("a", "to", "b")
    lifted = to_hetero(model, (["a"], [own]))
    plain = Two(lifted.first["a__near__a"], lifted.second["a__near__a"])
    assert_close(lifted({"a": x}, {own: EDGES})["a"], plain(x, EDGES))
    for conv in model.children():
        conv.add_self_loops = False
    lifted = to_hetero(model, (["a", "b"], [own, other]))
    out = lifted({"a": x, "b": x[:3].clone()}, {own: EDGES, other: edges((0, 0), (11, 2))})
    assert out["b"].shape == (3, 4) and out["b"].isfinite().all()


def edge_masks(layer, x):
    model = Two(GCNConv(4, 4), layer(4, 4))
    model.first.explain, plain = False, model(x, EDGES)
    mask = torch.ones(EDGES.size(1), requires_grad=True)
    set_masks(model, mask, EDGES, apply_sigmoid=False)
    assert_close(out := model(x, EDGES), plain)
    assert torch.autograd.grad(out.sin().sum(), mask)[0].abs().min() > 0
    clear_masks(model)
    explainer = Explainer(
        model, GNNExplainer(epochs=3), "model", NODE_TASK, edge_mask_type="object"
    )
    assert explainer(x, EDGES, index=0).edge_mask[EDGES[1] == 0].min() > 0
    assert_close(model(x, EDGES), plain)


def attention_explainer(layer, x):
    model = Two(GCNConv(4, 4), layer(4, 4, 2))
    explainer = Explainer(model, AttentionExplainer(), "model", NODE_TASK, edge_mask_type="object")
    hidden = model.first(x, EDGES).tanh()
    _, (_, weight) = model.second(hidden, EDGES, return_attention_weights=True)
    assert_close(explainer(x, EDGES).edge_mask, weight[: EDGES.size(1)].amax(1).detach())


def torch_func_and_forces(layer, x):
    conv, x = layer(4, 4).double(), x.double().requires_grad_()

    def energy(positions):
        return (positions + conv(positions, EDGES)).sin().sum()

    (force,) = torch.autograd.grad(energy(x), x, create_graph=True)
    assert_close(torch.func.grad(energy)(x), force)
    assert_close(torch.func.jacrev(energy)(x), force)
    step = 1e-5 * torch.randn_like(x)
    change = torch.func.grad(energy)(x + step) - torch.func.grad(energy)(x - step)
    assert_close(torch.autograd.grad(force, x, 2e5 * step)[0], 1e5 * change, atol=1e-2, rtol=1e-2)


def inside_pygs_models(layer, x):
    class Network(BasicGNN):
        supports_edge_weight = supports_edge_attr = False

        def init_conv(self, in_channels, out_channels, **_):
            return layer(in_channels, out_channels)

    edge_index, batch = batch_of((EDGES, NODES), mesh(3))
    both = torch.cat([x, 1000 * torch.randn(9, 4)])
    stack = Sequential("x, edge_index", [(layer(4, 4), "x, edge_index -> x")])
    for model in Network(4, 8, 2, 3), stack:
        assert_close(model(both, edge_index)[:NODES], model(x, EDGES), atol=1e-4, rtol=0)
    gps = GPSConv(4, layer(4, 4)).eval()
    assert_close(gps(both, edge_index, batch)[:NODES], gps(x, EDGES), atol=1e-4, rtol=0)


def index_types_copies_and_lazy_sizes(layer, x):
    conv = layer(-1, 4, 2)
    out = conv(x, EDGES)
    if hasattr(torch_geometric, "EdgeIndex"):
        assert_close(conv(x, torch_geometric.EdgeIndex(EDGES, sparse_size=(NODES, NODES))), out)
    if layer is not GATv2Conv:  # Its softmax needs int64.
        assert_close(conv(x, EDGES.int()), out)
    for twin in copy.deepcopy(conv), pickle.loads(pickle.dumps(conv)):
        assert_close(twin(x, EDGES), out)


def edge_features_in_third_place(layer, x):
    conv, edge_attr = layer(4, 4, edge_dim=3), torch.randn(EDGES.size(1), 3)
    assert_close(conv(x, EDGES, edge_attr), conv(x, EDGES, edge_attr=edge_attr))
    assert not torch.allclose(conv(x, EDGES, edge_attr), conv(x, EDGES, -edge_attr))


def edits_through_numpy(layer, x):
    conv, edge_index = layer(4, 4), EDGES.clone()
    conv(x, edge_index)
    edge_index.numpy()[1, :9] = 7
    assert_close(conv(x, edge_index), conv(x, edge_index.clone()))


USES = [
    *(edge_weights, sparse_adjacencies, attention_weights, averaged_heads, pairs_of_features),
    *(heterogeneous_models, edge_masks, attention_explainer, torch_func_and_forces),
    *(inside_pygs_models, index_types_copies_and_lazy_sizes, edge_features_in_third_place),
    edits_through_numpy,
]


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("use", USES)
def test_use(use, layer):
    use(LAYERS[layer], torch.randn(NODES, 4))


@pytest.mark.parametrize("use", [use for use in USES if use is not averaged_heads])
def test_use_of_alsplus(use):
    use(ALSPlusConv, torch.randn(NODES, 4))


def test_a_symmetric_layer_takes_uneven_weights_and_masks():
    edge_index = both_ways(EDGES)
    conv, x = ALSConv(4, 4, symmetric=True), torch.randn(NODES, 4)
    uneven = torch.rand(edge_index.size(1))
    pairs = torch.stack([uneven, uneven[dense.opposites(edge_index)]])
    assert_close(
        conv(x, edge_index, edge_weight=uneven),
        conv(x, edge_index, edge_weight=pairs.prod(0).sqrt()),
        atol=1e-3,
        rtol=0,
    )
    outs = []
    for mask in uneven, pairs.mean(0):
        set_masks(conv, mask, edge_index, apply_sigmoid=False)
        outs.append(conv(x, edge_index))
    assert_close(*outs, atol=1e-3, rtol=0)


@pytest.mark.parametrize("layer", ["ALSConv", "HoGAConv"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"edge_weight": -torch.ones(EDGES.size(1))}, "not negative"),
        ({"edge_weight": torch.ones(3)}, r"shape \[edges\]"),
        ({"edge_index": torch.eye(5).to_sparse()}, r"\[targets, sources\] = \[12, 12\]"),
        ({"x": (torch.ones(12, 4), torch.ones(12, 5))}, "equally wide"),
        ({"x": (torch.ones(5, 4), torch.ones(12, 4))}, "out of range: there are 5"),
        ({"x": (torch.ones(12, 4), None)}, "pair"),
    ],
)
def test_what_cannot_be_done_says_why(layer, change, message):
    with pytest.raises(ValueError, match=message):
        LAYERS[layer](4, 4)(**{"x": torch.ones(NODES, 4), "edge_index": EDGES} | change)


@pytest.mark.parametrize("conv", [ALSConv(4, 4, attention="none"), HoGAConv(4, 4, max_hops=1)])
def test_weights_in_third_place_get_a_warning(conv):
    with pytest.warns(UserWarning, match="is ignored.*edge_weight="):
        conv(torch.ones(NODES, 4), EDGES, torch.ones(EDGES.size(1)))
