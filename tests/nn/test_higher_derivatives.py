"""Second derivatives and `torch.func`, against finite differences and dense references."""

import pytest
import torch
from support import dense
from support.graphs import GRAPHS, mesh
from support.hoga import sampled
from torch.func import functional_call, grad, hessian, jacfwd, jacrev, vmap

from graphgps_ext import ALSConv, ALSPlusConv, HoGAConv, HoGAGRAND, ppr

LAYERS = {
    "ALS": lambda b: ALSConv(2, 2, 2, alpha=None, short_hops=1, edge_dim=2, backend=b),
    "ALS, symmetric": lambda b: ALSConv(2, 2, symmetric=True, edge_dim=2, backend=b),
    "ALS, dot": lambda b: ALSConv(2, 2, 2, attention="dot", edge_dim=2, backend=b),
    "ALS+": lambda b: ALSPlusConv(2, 2, edge_dim=2, backend=b),
    "HoGA": lambda b: HoGAConv(2, 2, 2, edge_dim=2, backend=b),
    "HoGA, gatv2": lambda b: HoGAConv(2, 2, attention="gatv2", max_hops=2, edge_dim=2, backend=b),
    "GRAND": lambda b: HoGAGRAND(2, 2, hidden_channels=2, key_channels=2, time=1.0, backend=b),
}


def as_function(name, target):
    """Of the features, the edge features and all parameters."""
    layer = LAYERS[name](target.backend).to(target.device, torch.float64)
    data = sampled(GRAPHS["untidy"], 2).to(target.device)
    sample = () if "ALS" in name else (data.khop_edge_index, data.khop_hop, data.khop_sample)
    names = [key for key, _ in layer.named_parameters()]

    def function(x, edge_attr, *values):
        inputs = x, data.edge_index, *sample, *([] if name == "GRAND" else [edge_attr])
        return functional_call(layer, dict(zip(names, values)), inputs)

    inputs = data.x[:, :2], data.edge_attr, *layer.parameters()
    return function, [x.detach().double().requires_grad_() for x in inputs]


@pytest.mark.parametrize("name", LAYERS)
def test_gradgradcheck_of_layers(target, name):
    assert torch.autograd.gradgradcheck(*as_function(name, target), fast_mode=True, nondet_tol=1e-9)


@pytest.mark.parametrize("name", LAYERS)
def test_every_way_to_a_first_derivative_agrees(target, name):
    function, inputs = as_function(name, target)

    def energy(*given):
        return function(*given).sin().sum()

    options = {"allow_unused": True, "materialize_grads": True}
    expected = torch.autograd.grad(energy(*inputs), inputs, **options)
    kept = torch.autograd.grad(energy(*inputs), inputs, create_graph=True, **options)
    torch.testing.assert_close(kept, expected)
    torch.testing.assert_close(grad(energy, tuple(range(len(inputs))))(*inputs), expected)
    jacobian = torch.autograd.functional.jacobian(lambda x: function(x, *inputs[1:]), inputs[0])
    torch.testing.assert_close(jacrev(function)(*inputs), jacobian)


@pytest.mark.parametrize("symmetric", [False, True])
def test_ppr_against_the_dense_solve(target, symmetric):
    edge_index, nodes = mesh(3)
    opposite = dense.opposites(edge_index) if symmetric else slice(None)

    def ours(v, weight, alpha):
        operands = (x.to(target.device) for x in (v, edge_index, weight, alpha))
        return ppr(*operands, symmetric=symmetric, backend=target.backend).cpu()

    def energy(solve):
        def of(v, drawn, alpha):
            weight = (drawn + drawn[opposite]).sigmoid() / 8
            return (v + solve(v, weight, alpha)).sin().sum()

        return of

    inputs = (
        torch.randn(nodes, 2, 2),
        torch.randn(edge_index.size(1), 2),
        0.1 + torch.rand(2, 2) / 2,
    )
    inputs = tuple(map(dense.exact, inputs))
    exact = energy(lambda v, weight, alpha: dense.ppr(v, edge_index, weight, alpha))
    expected = torch.autograd.functional.hessian(exact, inputs)
    torch.testing.assert_close(torch.autograd.functional.hessian(energy(ours), inputs), expected)
    torch.testing.assert_close(hessian(energy(ours), (0, 1, 2))(*inputs), expected)
    assert torch.autograd.gradgradcheck(energy(ours), inputs, fast_mode=True, nondet_tol=1e-9)


def test_vmap_and_forward_mode_with_the_edges_as_an_argument():
    edge_index, nodes = mesh(3)
    conv, xs = ALSConv(2, 3, alpha=None).double(), torch.randn(4, nodes, 2).double()
    expected = torch.stack([conv(x, edge_index) for x in xs])
    torch.testing.assert_close(vmap(conv, (0, None))(xs, edge_index.clone()), expected)
    fresh = edge_index.clone()
    torch.testing.assert_close(jacfwd(conv)(xs[0], fresh), jacrev(conv)(xs[0], fresh))
    torch.testing.assert_close(conv(xs[0], fresh), expected[0])  # Its structure is still usable.
