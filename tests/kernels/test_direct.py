"""The direct solvers: elimination and sparse factors on `cpu`, and dense fronts elsewhere."""

from unittest import mock

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import dense
from support.graphs import GRAPHS, batch_of, both_ways, directed_path, mesh, multigraphs, star

from graphgps_ext import ALSPlusConv, ConvergenceWarning, SolveLog, ppr
from graphgps_ext.kernels import deferred, factors, shared_graph
from graphgps_ext.kernels.cpu import elimination, ordering
from graphgps_ext.kernels.fronts import FrontFactors
from graphgps_ext.kernels.sparse_factors import SparseFactors, order_by_least_degree


@pytest.fixture(params=["elimination", "sparse factors", "fronts"])
def backend(request, monkeypatch):
    if request.param == "sparse factors":
        monkeypatch.setattr(ordering, "MOST_NODES", 0)
    return "portable" if request.param == "fronts" else "cpu"


def solve_and_compare(graphs, alpha, channels, symmetric=False, **options):
    """Return the steps that each graph took."""
    edge_index, batch = batch_of(*graphs)
    edge_index = both_ways(edge_index) if symmetric else edge_index
    weight = dense.random_weights((edge_index, len(batch)), len(alpha), symmetric)
    operands = torch.randn(len(batch), len(alpha), channels), weight, alpha
    (v, weight, alpha), exact = ([dense.exact(x) for x in operands] for _ in range(2))
    log, grad = SolveLog(), torch.randn(v.shape).double()
    # At the default of 1e-11, the fronts' inverses can need a step of refinement.
    tol = 1e-7 if options.get("backend") == "portable" else None
    options = {"solver": "direct", "tol": tol} | options
    z = ppr(v, edge_index, weight, alpha, batch=batch, symmetric=symmetric, log=log, **options)
    expected = dense.ppr(exact[0], edge_index, exact[1], exact[2].expand(-1, channels))
    ours = z, *torch.autograd.grad(z, (v, weight, alpha), grad)
    theirs = expected, *torch.autograd.grad(expected, exact, grad)
    torch.testing.assert_close(ours, theirs, atol=1e-6, rtol=1e-6)
    return (log.forward.steps + log.backward.steps).flatten(1).amax(1).tolist()


@pytest.mark.parametrize("symmetric", [False, True])
@given(
    graphs=st.lists(multigraphs(), min_size=1, max_size=3),
    shape=st.sampled_from([(1, 1, 1), (3, 1, 5), (3, 5, 5), (2, 1, 17), (1, 17, 17)]),
)
def test_any_small_graphs_are_solved_without_steps(backend, graphs, shape, symmetric):
    alpha = 10 ** -(3 * torch.rand(shape[:2]))
    steps = solve_and_compare(graphs, alpha, shape[2], symmetric, backend=backend)
    assert not any(steps) or (shape[1] > 1 and ordering.MOST_NODES == 0)


def test_awkward_graphs_in_several_levels(backend):
    alpha = torch.tensor([[1e-3], [0.5]])
    assert not any(solve_and_compare(GRAPHS.values(), alpha, 3, backend=backend))


@pytest.mark.parametrize(("alpha", "iterates"), [(0.1, True), (1e-3, False)])
def test_auto_factorises_where_that_is_faster(backend, alpha, iterates):
    options = {"solver": "auto", "backend": backend}
    assert any(solve_and_compare([mesh(9)], torch.tensor([[alpha]]), 8, **options)) == iterates


def test_a_graph_that_would_fill_in_is_iterated_beside_those_that_do_not():
    tangle = both_ways(torch.randint(1000, (2, 5000))), 1000
    steps = solve_and_compare([mesh(3), tangle, mesh(4)], torch.tensor([[0.01]]), 2)
    assert [count > 0 for count in steps] == [False, True, False]


def test_the_backward_pass_and_all_channels_share_the_factors(backend, monkeypatch):
    entries = mock.Mock(wraps=factors.matrix_entries)
    for module in factors, elimination:
        monkeypatch.setattr(module, "matrix_entries", entries)
    solve_and_compare([mesh(5)], torch.full((2, 4), 0.01), 4, backend=backend)
    assert entries.call_count == 1 and len(factors.matrix_entries(*entries.call_args.args)) == 2


def test_a_value_that_is_not_finite_stays_in_its_graph(backend):
    edge_index, batch = batch_of(mesh(9), mesh(7), directed_path(40))
    v = torch.randn(len(batch), 1, 1, requires_grad=True)
    weight = dense.random_weights((edge_index, len(batch)), 1).float()
    z = ppr(v, edge_index, weight, 0.01, batch=batch, solver="direct", backend=backend)
    z.backward(torch.ones_like(z).index_fill(0, torch.tensor(0), torch.inf))
    assert torch.equal(v.grad.isfinite().flatten(), batch > 0)


@pytest.mark.parametrize("transposed", [False, True])
def test_a_training_step_hears_of_a_bad_solve_late(transposed, monkeypatch):
    solve = FrontFactors.solve
    monkeypatch.setattr(
        FrontFactors, "solve", lambda *a: solve(*a) * (1.01 if a[2] == transposed else 1)
    )
    monkeypatch.setattr(deferred, "has_arrived", lambda _: False)
    edge_index, nodes = mesh(5)
    ALSPlusConv(4, 8, backend="portable")(torch.randn(nodes, 4), edge_index).sum().backward()
    with pytest.warns(ConvergenceWarning, match="backward" if transposed else "forward"):
        deferred.flush()


@pytest.mark.parametrize("option", ["eigen_init", "ada_term"])
def test_the_papers_switches_do_not_change_the_answer_at_a_small_alpha(option):
    edge_index, nodes = both_ways(directed_path(2000)[0]), 2000
    weight, v = dense.random_weights((edge_index, nodes), 1).float(), torch.randn(nodes, 1, 2)
    z = ppr(v, edge_index, weight, 1e-4, **{option: False})
    expected = dense.ppr(v.double(), edge_index, weight.double(), torch.tensor(1e-4).double())
    assert dense.relative_error(z, expected, dim=0) < 1e-3


@pytest.mark.parametrize("graph", [mesh(12), star(2000)], ids=["mesh", "star"])
def test_the_size_of_sparse_factors_is_predicted(graph):
    structure = shared_graph(*graph)
    order = order_by_least_degree(structure)
    entries = torch.full((1, structure.num_edges), -1e-4, dtype=torch.float64)
    (found,) = SparseFactors(structure, order.places, entries).factors
    assert order.cost.numbers == found.L.nnz + found.U.nnz - graph[1] < 30 * graph[1]
