"""The samplers' steps, in order, against the probabilities and the traversals that define them."""

from collections import Counter

import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import shortest_path
from scipy.stats import chisquare
from support.graphs import both_ways, edges, mesh, star
from torch_geometric.utils import to_scipy_sparse_matrix

from graphgps_ext.transforms.samplers import GraphSampler

STEPS = 20_000
# Each shape leads to another way of drawing: scanning a short list, rejecting from a long one, and
# proposing any node of the graph.
SHAPES = {
    "mesh": mesh(5),
    "star": star(60),
    "bipartite": (both_ways(edges(*((i, j) for i in range(25) for j in range(25, 50)))), 50),
}


def at_distance(graph, hop):
    matrix = to_scipy_sparse_matrix(graph[0], num_nodes=graph[1]).tocsr()
    return shortest_path(matrix, directed=False, unweighted=True) == hop


def unit(vectors):
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def equation_7(steps, x, candidates, gamma):
    """Each step's distribution over all nodes, for a walk that never jumps."""
    past, directions = np.zeros(x.shape[1]), unit(x)
    for node, _ in steps:
        past = gamma * past + x[node]
        unlike_current, unlike_past = 1 - directions @ directions[node], 1 - directions @ unit(past)
        scores = candidates[node] * (gamma * unlike_current + (1 - gamma) * unlike_past)
        yield scores / scores.sum()


def assert_drawn_from(probabilities, chosen):
    """Counts by rank of probability, so that a preference for the wrong nodes cannot cancel."""
    order = np.argsort(-probabilities, axis=1, kind="stable")
    expected = np.take_along_axis(probabilities, order, 1).sum(0)
    observed = (order == chosen[:, None]).sum(0)
    assert not observed[expected == 0].any()
    assert chisquare(observed[expected > 0], expected[expected > 0]).pvalue > 1e-3


@pytest.mark.parametrize("gamma", [0.9, 0.4])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_step_frequencies_match_equation_7(shape, sparse, gamma):
    edge_index, nodes = graph = SHAPES[shape]
    x = torch.randn(nodes, 3)
    x[3] = 0
    if sparse:
        x = torch.cat([x * (torch.rand(nodes, 3) < 0.7), torch.zeros(nodes, 30)], dim=1)
    steps = GraphSampler(edge_index, nodes, x).walk(2, STEPS, (0,), gamma, 0)
    assert (steps[1:, 0] == steps[:-1, 1]).all()
    rule = np.array(list(equation_7(steps, x.double().numpy(), at_distance(graph, 2), gamma)))
    assert_drawn_from(rule, steps[:, 1])
    with pytest.raises(AssertionError):  # The test can tell the rule from a uniform choice.
        uniform = GraphSampler(edge_index, nodes, None).walk(2, STEPS, (0,), gamma, 0)
        rule = equation_7(uniform, x.double().numpy(), at_distance(graph, 2), gamma)
        assert_drawn_from(np.array(list(rule)), uniform[:, 1])


@pytest.mark.parametrize("x", [None, torch.ones(25, 3)], ids=["no features", "all scores zero"])
@pytest.mark.parametrize("jumps", [0.05, 1])
def test_uniform_choices_and_the_rate_of_jumps(x, jumps):
    steps = GraphSampler(*mesh(5), x).walk(2, STEPS, (0,), 0.9, jumps)
    candidates = at_distance(mesh(5), 2)[steps[:, 0]]
    assert_drawn_from(candidates / candidates.sum(1, keepdims=True), steps[:, 1])
    jumped = steps[1:, 0] != steps[:-1, 1]
    assert jumped.mean() == pytest.approx(jumps * 24 / 25, abs=0.006)
    assert chisquare(list(Counter(steps[1:, 0][jumped]).values())).pvalue > 1e-3


@pytest.mark.parametrize("depth_first", [False, True])
def test_traversals_leave_a_node_in_the_right_order(depth_first):
    graph = mesh(7)
    steps = GraphSampler(*graph, None).traverse(2, 48, (0,), depth_first)
    candidates, visited = at_distance(graph, 2), [steps[0, 0]]
    for node, other in steps:
        unfinished = [i for i in visited if set(np.flatnonzero(candidates[i])) - set(visited)]
        assert node == unfinished[-1 if depth_first else 0] and other not in visited
        visited.append(other)
    assert len(visited) == 49
