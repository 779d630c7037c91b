"""`ppr` at its default settings against a dense float64 solve."""

import pytest
import torch
from support import dense
from support.graphs import GRAPHS, UNDIRECTED, batch_of, mesh, star

from graphgps_ext import ppr

# One α per channel covers the range in a single solve.
ALPHAS = torch.tensor([0.02, 0.05, 0.3, 0.98])
SIGNALS = {
    "noise": torch.randn,
    "offset": lambda *shape: 3 + torch.randn(shape),
    "spike": lambda *shape: (torch.arange(shape[0]) == 0).float()[:, None, None].expand(shape),
}
CASES = [(name, False) for name in GRAPHS] + [(name, True) for name in UNDIRECTED]


def assert_accurate(target, v, edge_index, weight, alpha, grad, **options):
    inputs = [x.float().to(target.device).requires_grad_() for x in (v, weight, alpha)]
    v, weight, alpha = inputs
    z = ppr(v, edge_index.to(target.device), weight, alpha, backend=target.backend, **options)
    z.backward(grad.to(target.device))
    exact_v, exact_weight, exact_alpha = map(dense.exact, inputs)
    expected = dense.ppr(exact_v, edge_index, exact_weight, exact_alpha)
    expected.backward(grad.double())

    for order in 2, torch.inf:
        assert dense.relative_error(z, expected, dim=0, order=order) < 1e-3
        assert dense.relative_error(v.grad, exact_v.grad, dim=0, order=order) < 1e-3
    for ours, theirs in (weight.grad, exact_weight.grad), (alpha.grad, exact_alpha.grad):
        # A single loop gives Z = V whatever α is. Such a zero gradient has no relative error, so
        # it is held to the solver's tolerance of the terms that cancel in it.
        bound = 1e-3 * theirs.norm() if theirs.norm() > 1e-9 else 1e-4 * (exact_v * grad).norm()
        assert (ours.cpu() - theirs).norm() <= bound


@pytest.mark.parametrize("signal", SIGNALS)
@pytest.mark.parametrize("sharpness", [1, 30])
@pytest.mark.parametrize(("name", "symmetric"), CASES)
def test_outputs_and_gradients(target, name, symmetric, sharpness, signal):
    edge_index, nodes = graph = GRAPHS[name]
    weight = dense.random_weights(graph, 2, symmetric, sharpness)
    v, grad = SIGNALS[signal](nodes, 2, 4), torch.randn(nodes, 2, 4)
    assert_accurate(target, v, edge_index, weight, ALPHAS.repeat(2, 1), grad, symmetric=symmetric)


@pytest.mark.parametrize("alpha", [0.02, 0.98])
@pytest.mark.parametrize("name", ["mesh", "star", "directed path", "shuffled cycle"])
def test_gradients_at_the_ends_of_the_range(target, name, alpha):
    edge_index, nodes = graph = GRAPHS[name]
    v, grad = torch.randn(2, nodes, 1, 4)
    weight = dense.random_weights(graph, 1)
    assert_accurate(target, v, edge_index, weight, torch.full((1, 4), alpha), grad)


@pytest.mark.parametrize("ada_term", [False, True])
@pytest.mark.parametrize("eigen_init", [False, True])
@pytest.mark.parametrize("solver", ["power", "cg", "bicgstab", "direct"])
def test_every_solver_and_ablation(target, solver, eigen_init, ada_term):
    edge_index, nodes = graph = mesh(8)
    symmetric = solver == "cg"
    v, grad = torch.randn(2, nodes, 2, 4)
    options = {"solver": solver, "eigen_init": eigen_init, "ada_term": ada_term}
    weight, alpha = dense.random_weights(graph, 2, symmetric), ALPHAS.repeat(2, 1)
    assert_accurate(target, v, edge_index, weight, alpha, grad, symmetric=symmetric, **options)


@pytest.mark.parametrize("solver", ["auto", "direct"])
@pytest.mark.parametrize("symmetric", [False, True])
def test_channels_of_any_scale(target, symmetric, solver):
    edge_index, nodes = graph = mesh(10)
    scales = torch.tensor([0, 1e-25, 1e-9, 1, 1e20])
    v, grad = torch.randn(nodes, 1, 5) * scales, torch.randn(nodes, 1, 5) * scales.roll(2)
    weight, alpha = dense.random_weights(graph, 1, symmetric), torch.full((1, 5), 0.02)
    assert_accurate(target, v, edge_index, weight, alpha, grad, symmetric=symmetric, solver=solver)


@pytest.mark.parametrize("alpha", [1e-3, 0.02])
@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-6])
def test_the_tolerance_bounds_the_error_even_below_the_rounding_of_a_product(target, tol, alpha):
    edge_index, nodes = graph = mesh()
    v, weight = torch.randn(nodes, 1, 3), dense.random_weights(graph, 1).float()
    operands = (x.to(target.device) for x in (v, edge_index, weight))
    z = ppr(*operands, alpha, tol=tol, backend=target.backend)
    expected = dense.ppr(v.double(), edge_index, weight.double(), torch.tensor(alpha).double())
    assert dense.relative_error(z, expected, dim=0, order=torch.inf) < 1.1 * tol


def test_one_seed_in_a_large_graph(target):
    edge_index, nodes = mesh(200)
    weight = 1 / edge_index[1].bincount()[edge_index[1]].double()
    operands = (torch.arange(nodes) == 0).double()[:, None], edge_index, weight
    v, edge_index, weight = (x.to(target.device) for x in operands)
    z = ppr(v.float(), edge_index, weight.float(), 0.1, backend=target.backend)
    expected = v
    for _ in range(200):
        spread = torch.zeros_like(v).index_add(
            0, edge_index[1], weight[:, None] * expected[edge_index[0]]
        )
        expected = 0.1 * v + 0.9 * spread
    assert dense.relative_error(z, expected.cpu()) < 1e-4
    in_float64 = ppr(v, edge_index, weight, 0.1, backend=target.backend)
    assert dense.relative_error(in_float64, expected.cpu()) < 1e-8


def test_a_hub_of_a_hundred_thousand_leaves(target):
    edge_index, nodes = star(2**17 + 1)
    weight, v, alpha = torch.where(edge_index[1] == 0, 2.0**-17, 1), torch.rand(nodes, 2), 0.02
    z = ppr(*(x.to(target.device) for x in (v, edge_index, weight)), alpha, backend=target.backend)
    v = v.double()
    hub = (v[0] + (1 - alpha) * v[1:].mean(0)) / (2 - alpha)
    expected = torch.cat([hub[None], alpha * v[1:] + (1 - alpha) * hub])
    assert dense.relative_error(z, expected, dim=0, order=torch.inf) < 1e-4


@pytest.mark.parametrize("symmetric", [False, True])
def test_gradcheck(target, symmetric):
    edge_index, nodes = graph = GRAPHS["untidy"]
    weight = dense.random_weights(graph, 2, symmetric)
    inputs = torch.randn(nodes, 2, 2), weight, 0.05 + 0.9 * torch.rand(2, 2)
    edge_index = edge_index.to(target.device)
    assert torch.autograd.gradcheck(
        lambda v, w, a: ppr(v, edge_index, w, a, symmetric=symmetric, backend=target.backend),
        [x.to(target.device, torch.float64).requires_grad_() for x in inputs],
        nondet_tol=1e-10,
    )


@pytest.mark.parametrize("alpha", [0.02, 0.3])
@pytest.mark.parametrize("symmetric", [False, True])
def test_batch_mates_do_not_matter(target, symmetric, alpha):
    graphs = list((UNDIRECTED if symmetric else GRAPHS).values())
    weights = [dense.random_weights(graph, 2, symmetric).float() for graph in graphs]
    values = [torch.randn(nodes, 2, 3) * 10**k for k, (_, nodes) in enumerate(graphs)]

    def solve(*tensors):
        v, edge_index, weight, batch = (x if x is None else x.to(target.device) for x in tensors)
        options = {"batch": batch, "symmetric": symmetric, "backend": target.backend}
        return ppr(v, edge_index, weight, alpha, **options).cpu().double()

    edge_index, batch = batch_of(*graphs)
    together = solve(torch.cat(values), edge_index, torch.cat(weights), batch)
    for k, graph in enumerate(graphs):
        alone = solve(values[k], graph[0], weights[k], batch[batch == k] - k)
        assert dense.relative_error(together[batch == k], alone, order=torch.inf) < 1e-5
