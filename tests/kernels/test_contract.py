"""What every back end must do, against dense references."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import dense
from support.graphs import batch_of, directed_path, mesh, multigraphs, star
from support.targets import INTERPRETED
from support.versions import needs
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from graphgps_ext import ALSPlusConv, ppr
from graphgps_ext.kernels import deferred, shared_graph
from graphgps_ext.kernels.functional import (
    edge_scores,
    message_sums,
    normalise,
    propagate,
    restart_step,
)
from graphgps_ext.kernels.interface import ScoreTerms
from graphgps_ext.kernels.system import Method, Plan, System
from graphgps_ext.pagerank import SolveLog
from graphgps_ext.pagerank.settings import SolverSettings
from graphgps_ext.pagerank.solving import solve_pagerank

# Widths on both sides of the vector length, and remainders that several heads can share.
shapes = st.tuples(st.integers(1, 6), st.sampled_from([1, 3, 16, 17, 19, 25, 40]))
hub_size, least_alpha = 200_000, 0.1
if INTERPRETED:  # It runs one program after another, in Python.
    shapes, hub_size, least_alpha = st.sampled_from([(1, 3), (2, 1), (1, 9)]), 2000, 0.7
METHODS = [(method, False) for method in Method]
if not INTERPRETED:  # Only the portable back end has methods of its own.
    METHODS += [(Method.CG, True), (Method.BICGSTAB, True)]
dtypes = st.sampled_from([torch.float32, torch.float64])


def structure(graph, target):
    return shared_graph(graph[0].to(target.device), graph[1], backend=target.backend)


def assert_same_function(ours, reference, inputs, target, dtype):
    """Equal values, and equal gradients for every input that is not None."""
    expected_inputs = [x if x is None else dense.exact(x.to(dtype)) for x in inputs]
    inputs = [x if x is None else x.to(target.device, dtype).requires_grad_() for x in inputs]
    actual, expected = ours(*inputs), reference(*expected_inputs)
    grad = torch.randn(expected.shape, dtype=dtype)
    actual.backward(grad.to(target.device))
    expected.backward(grad.double())
    tolerance = 2e-4 if dtype == torch.float32 else 1e-11
    pairs = [(a.grad, b.grad) for a, b in zip(inputs, expected_inputs) if a is not None]
    for a, b in [(actual, expected), *pairs]:
        assert_close(a.cpu(), b.to(dtype), atol=tolerance, rtol=tolerance)


@given(graph=multigraphs())
def test_grouping_keeps_the_edge_order(target, graph):
    (source, end), nodes = graph
    offsets, neighbours, edges = (part.cpu() for part in structure(graph, target).incoming)
    for node in range(nodes):
        assert (
            edges[offsets[node] : offsets[node + 1]].tolist()
            == (end == node).nonzero().flatten().tolist()
        )
    assert neighbours.tolist() == source[edges.long()].tolist()


@given(graph=multigraphs(), shape=shapes, dtype=dtypes)
def test_product(target, graph, shape, dtype):
    edge_index, nodes = graph
    assert_same_function(
        lambda weight, x: propagate(structure(graph, target), weight, x),
        lambda weight, x: dense.product(edge_index, weight, x),
        [torch.randn(edge_index.size(1), shape[0]), torch.randn(nodes, *shape)],
        target,
        dtype,
    )


@given(graph=multigraphs(), shape=shapes | st.just((1, 33)), dtype=dtypes)
def test_restart_step(target, graph, shape, dtype):
    edge_index, nodes = graph
    weight, (x, v) = torch.randn(edge_index.size(1), shape[0]), torch.randn(2, nodes, *shape)
    assert_same_function(
        lambda *inputs: restart_step(structure(graph, target), *inputs),
        lambda weight, x, v, alpha: (1 - alpha) * dense.product(edge_index, weight, x) + alpha * v,
        [weight, x, v, torch.rand(shape)],
        target,
        dtype,
    )


@given(graph=multigraphs(), width=st.sampled_from([1, 16, 19]), dtype=dtypes)
def test_message_sums(target, graph, width, dtype):
    (source, end), nodes = graph
    receives = (torch.arange(nodes)[:, None] == end).double()
    assert_same_function(
        lambda x, edge: message_sums(structure(graph, target), x, edge),
        lambda x, edge: receives @ (x[source] + edge).relu(),
        [torch.randn(nodes, width), torch.randn(len(source), width)],
        target,
        dtype,
    )


@pytest.mark.parametrize("additive", [False, True])
@pytest.mark.parametrize("with_edges", [False, True])
@given(graph=multigraphs() | st.just(mesh(18)), shape=shapes, dtype=dtypes)
def test_scores(target, additive, with_edges, graph, shape, dtype):
    edge_index, nodes = graph
    # Thirds never cancel to the kink of the LeakyReLU, where rounding would pick the slope.
    query, key = (torch.randint(-3, 3, (nodes, *shape)) + 1 / 3 for _ in range(2))
    edge = torch.randint(-3, 3, (edge_index.size(1), *shape)) if with_edges else None
    assert_same_function(
        lambda *terms: edge_scores(structure(graph, target), ScoreTerms(*terms)),
        lambda *terms: dense.scores(edge_index, *terms),
        [query, key, edge, torch.randn(shape) if additive else None],
        target,
        dtype,
    )


@pytest.mark.parametrize("symmetric", [False, True])
@given(graph=multigraphs(), heads=st.sampled_from([1, 5, 18]), dtype=dtypes)
def test_normalise(target, symmetric, graph, heads, dtype):
    edge_index, nodes = graph
    opposite = slice(None)
    if symmetric:
        edge_index = torch.cat([edge_index, edge_index.flip(0)], dim=1)
        opposite = dense.opposites(edge_index)
    sparse = structure((edge_index, nodes), target)
    assert_same_function(
        lambda scores: normalise(sparse, scores + scores[opposite], symmetric)[0],
        lambda scores: dense.weights(edge_index, scores + scores[opposite], nodes, symmetric),
        [torch.randn(edge_index.size(1), heads)],
        target,
        dtype,
    )


def test_softmax_of_huge_and_masked_scores(target):
    graph = torch.tensor([[1, 2, 3, 0, 2], [0, 0, 0, 1, 1]]), 4
    scores = torch.tensor([[9000.0], [9000.0], [-torch.inf], [-torch.inf], [-torch.inf]])
    weight, log_sum = normalise(structure(graph, target), scores.to(target.device))
    assert weight.flatten().tolist() == [0.5, 0.5, 0, 0, 0]
    assert log_sum.flatten().tolist() == pytest.approx([9000.693, *[-torch.inf] * 3])


def test_weights_into_a_hub_sum_to_one(target):
    sparse = structure(star(hub_size), target)
    weight, _ = normalise(sparse, torch.rand(sparse.num_edges, 1, device=target.device))
    assert weight[sparse.target == 0].double().sum().item() == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(("method", "any_method"), METHODS, ids=str)
@pytest.mark.parametrize("transposed", [False, True])
@given(graphs=st.lists(multigraphs(), min_size=1, max_size=3), shape=shapes, dtype=dtypes)
def test_solve_meets_its_bound(target, method, any_method, transposed, graphs, shape, dtype):
    assert_bounded(target, method, any_method, transposed, graphs, shape, dtype)


@pytest.mark.parametrize("transposed", [False, True])
def test_a_batch_of_graphs_on_both_sides_of_each_limit(target, transposed):
    graphs = [*map(directed_path, (128, 129, 512, 513)), *map(star, (9, 10, 33, 34))]
    assert_bounded(target, Method.BICGSTAB, False, transposed, graphs, (2, 1), torch.float32)


def assert_bounded(target, method, any_method, transposed, graphs, shape, dtype):
    edge_index, batch = batch_of(*graphs)
    symmetric = method == Method.CG
    if symmetric:
        edge_index = torch.cat([edge_index, edge_index.flip(0)], dim=1)
    weight = dense.random_weights((edge_index, len(batch)), shape[0], symmetric).to(dtype)
    v = torch.randn(len(batch), *shape, dtype=dtype)
    alpha = torch.empty(shape, dtype=dtype).uniform_(least_alpha, 1)

    device, tol = target.device, 1e-4 if dtype == torch.float32 else 1e-10
    graph = shared_graph(edge_index.to(device), len(v), batch.to(device), backend=target.backend)
    ones = torch.ones(v.shape[:2], dtype=dtype, device=device)
    system = System(weight.to(device), alpha.to(device), symmetric, transposed, ones)
    plan = Plan(method, tol, 10_000, True, any_method=any_method)
    z, stats = graph.backend.solve(graph, system, v.to(device), plan, pytest.fail)
    deferred.flush()

    oriented = edge_index.flip(0) if transposed else edge_index
    expected = dense.ppr(v.double(), oriented, weight.double(), alpha.double())
    order = 2 if symmetric else 1 if transposed else torch.inf
    assert stats.converged.all() and stats.steps.shape == (len(graphs), *shape)
    for part in range(len(graphs)):
        own = batch == part
        assert dense.relative_error(z.cpu()[own], expected[own], dim=0, order=order) <= 1.01 * tol


@pytest.mark.parametrize("symmetric", [False, True])
def test_a_layer_on_a_hub_beside_a_small_graph(target, symmetric):
    edge_index, batch = batch_of(mesh(2), star(80))
    graph = shared_graph(
        edge_index.to(target.device), 84, batch.to(target.device), backend=target.backend
    )
    opposite = dense.opposites(edge_index) if symmetric else slice(None)
    alpha = torch.full((1, 3), least_alpha, dtype=torch.float64)

    def ours(x, edge, vector, alpha):
        scores = edge_scores(graph, ScoreTerms(x, x, edge, vector))
        weight, _ = normalise(graph, scores + scores[opposite], symmetric)
        settings = SolverSettings(symmetric, tol=1e-6)
        z = solve_pagerank(graph, x, weight, alpha, None, settings, SolveLog())
        return restart_step(graph, weight, z, x, alpha)

    def reference(x, edge, vector, alpha):
        scores = dense.scores(edge_index, x, x, edge, vector)
        weight = dense.weights(edge_index, scores + scores[opposite], len(x), symmetric)
        spread = dense.product(edge_index, weight, dense.ppr(x, edge_index, weight, alpha))
        return (1 - alpha) * spread + alpha * x

    inputs = torch.randn(84, 1, 3), torch.randn(edge_index.size(1), 1, 3), torch.randn(1, 3) / 4
    assert_same_function(ours, reference, [*inputs, alpha], target, torch.float32)


@pytest.mark.parametrize("ada_term", [False, True])
def test_systems_that_are_zero_tiny_or_not_finite_and_a_graph_with_no_nodes(target, ada_term):
    edge_index, batch = batch_of(mesh(2), mesh(2))
    weight = dense.random_weights((edge_index, 8), 1).float()
    v = torch.randn(8, 1, 4) * torch.tensor([1, 0, 1e-30, 1])
    v[5, 0, 3], alpha, reports = torch.inf, torch.full((1, 4), 0.7), []
    edge_index, batch, *on_device = (
        x.to(target.device) for x in (edge_index, 20 * batch, weight, alpha)
    )
    graph = shared_graph(edge_index, 8, batch, backend=target.backend)
    plan = Plan(Method.BICGSTAB, 1e-4, 100, ada_term, any_method=ada_term, retries=ada_term)
    system = System(*on_device, False, False, None)
    z, stats = graph.backend.solve(graph, system, v.to(target.device), plan, reports.append)
    deferred.flush()

    assert (~stats.converged).nonzero().tolist() == [[20, 0, 3]] and len(reports) == 1
    assert z[4:, 0, 3].isnan().all() and stats.steps[20, 0, 3] == 0
    expected = dense.ppr(v[..., :3].double(), edge_index.cpu(), weight.double(), 0.7)
    assert dense.relative_error(z[..., :3], expected, dim=0) < 1e-4


@pytest.mark.parametrize("options", [{}, {"eigen_init": False}, {"ada_term": False}])
def test_a_small_alpha_with_a_gradient(target, options):
    edge_index, batch = batch_of(mesh(3), directed_path(5))
    weight = dense.random_weights((edge_index, len(batch)), 1).float()
    on_device = edge_index.to(target.device)
    assert_same_function(
        lambda v, weight: ppr(v, on_device, weight, 0.01, backend=target.backend, **options),
        lambda v, weight: dense.ppr(v, edge_index, weight, 0.01),
        [torch.randn(len(batch), 1, 2) / 4, weight],
        target,
        torch.float32,
    )


@pytest.mark.parametrize("solver", ["direct", "auto"])
def test_alsplus_gives_the_result_of_the_cpu(target, solver):
    edge_index, batch = batch_of(mesh(3), star(40))
    options = {"edge_dim": 2, "solver": solver, "min_alpha": 0.5 if solver == "auto" else 1e-6}
    conv, on_cpu = (ALSPlusConv(4, 4, 2, backend=b, **options) for b in (target.backend, "cpu"))
    for parameter in conv.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    on_cpu.double().load_state_dict(conv.to(target.device).state_dict())
    edges, graphs = edge_index.to(target.device), batch.to(target.device)
    assert_same_function(
        lambda x, edge_attr: conv(x, edges, edge_attr, graphs),
        lambda x, edge_attr: on_cpu(x, edge_index, edge_attr, batch),
        [torch.randn(len(batch), 4), torch.randn(edge_index.size(1), 2)],
        target,
        torch.float32,
    )


@needs("torch", "2.0")
def test_scratch_memory_follows_each_graphs_own_size(target):
    """A hub's graph has many lone nodes beside it, as when no `batch` is given."""
    edge_index, batch = batch_of(star(300), *[directed_path(1)] * 30)
    weight, sizes = dense.random_weights((edge_index, len(batch)), 1).float(), []
    inputs = torch.randn(len(batch), 1, 1), edge_index, weight, batch
    *inputs, batch = (x.to(target.device) for x in inputs)

    class Sizes(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            out = function(*args, **kwargs or {})
            sizes.append(out.untyped_storage().nbytes() if isinstance(out, torch.Tensor) else 0)
            return out

    with Sizes():
        ppr(*inputs, 0.7, batch=batch, backend=target.backend)
    assert max(sizes) < 32 * (len(batch) + edge_index.size(1)) < 4 * 300 * 30
