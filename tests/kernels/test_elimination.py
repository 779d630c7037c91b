"""The direct solver of the `cpu` back end."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import dense
from support.graphs import GRAPHS, batch_of, both_ways, directed_path, mesh, multigraphs

from graphgps_ext import SolveLog, ppr
from graphgps_ext.kernels.cpu.ordering import MOST_NODES


def solve_and_compare(graphs, shape, symmetric=False):
    edge_index, batch = batch_of(*graphs)
    edge_index = both_ways(edge_index) if symmetric else edge_index
    weight = dense.random_weights((edge_index, len(batch)), shape[0], symmetric)
    operands = torch.randn(len(batch), *shape), weight, 10 ** -(3 * torch.rand(shape))
    (v, weight, alpha), exact = ([dense.exact(x) for x in operands] for _ in range(2))
    log, grad = SolveLog(), torch.randn(v.shape).double()
    options = {"batch": batch, "symmetric": symmetric, "solver": "direct", "log": log}
    z, expected = (
        ppr(v, edge_index, weight, alpha, **options),
        dense.ppr(exact[0], edge_index, *exact[1:]),
    )
    ours = z, *torch.autograd.grad(z, (v, weight, alpha), grad)
    theirs = expected, *torch.autograd.grad(expected, exact, grad)
    torch.testing.assert_close(ours, theirs, atol=1e-6, rtol=1e-6)
    return (log.forward.steps + log.backward.steps).flatten(1).amax(1).tolist()


@pytest.mark.parametrize("symmetric", [False, True])
@given(
    graphs=st.lists(multigraphs(), min_size=1, max_size=3),
    shape=st.sampled_from([(1, 1), (3, 5), (2, 17)]),
)
def test_small_graphs_are_solved_without_steps(graphs, shape, symmetric):
    assert not any(solve_and_compare(graphs, shape, symmetric))


@pytest.mark.parametrize("name", ["star", "path", "shuffled cycle", "no edges"])
def test_awkward_graphs(name):
    assert solve_and_compare([GRAPHS[name]], (1, 3)) == [0]


def test_a_graph_that_would_fill_in_is_iterated_beside_those_that_do_not():
    tangle = both_ways(torch.randint(300, (2, 1500))), 300
    steps = solve_and_compare([mesh(3), tangle, mesh(4)], (1, 2))
    assert [count > 0 for count in steps] == [False, True, False]


@pytest.mark.parametrize("nodes", [MOST_NODES, MOST_NODES + 1])
def test_a_large_graph_is_iterated(nodes):
    log, first = SolveLog(), (torch.arange(nodes) == 0).float()[:, None]
    z = ppr(first, directed_path(nodes)[0], torch.ones(nodes - 1), 0.1, solver="direct", log=log)
    torch.testing.assert_close(z[:, 0], 0.1 * 0.9 ** torch.arange(nodes), atol=1e-5, rtol=0)
    assert log.forward.steps.any() == (nodes > MOST_NODES)
