"""Each generator's labels against a computation that shares nothing with it."""

import math
from functools import cache, partial

import networkx as nx
import pytest
import torch
from torch_geometric.utils import to_networkx

from graphgps_ext.datasets import load_benchmark, long_range
from graphgps_ext.datasets.long_range.distance import marked_trees
from graphgps_ext.datasets.long_range.glora import glora_graphs
from graphgps_ext.datasets.long_range.ising import ising_grids

grids = cache(partial(ising_grids, 100))


@pytest.mark.parametrize("sizes", [(50, 90), (100, 180)])
def test_distances_are_those_of_a_search(sizes):
    for graph in marked_trees(40, *sizes):
        tree = to_networkx(graph, to_undirected=True)
        (mark,) = graph.x[:, 0].nonzero().flatten().tolist()
        distances = nx.shortest_path_length(tree, mark)
        assert nx.is_tree(tree) and graph.is_undirected() and sizes[0] <= len(tree) <= sizes[1]
        assert graph.y.flatten().tolist() == [distances[node] for node in tree]
        assert graph.x[:, 1].tolist() == [tree.degree[node] for node in tree]


def test_the_trees_are_as_long_as_described():
    labels = torch.cat([graph.y for graph in marked_trees(400, 50, 90)])
    assert labels.mean() == pytest.approx(17.6, abs=1)
    assert (labels - labels.median()).abs().mean() == pytest.approx(10.4, abs=0.7)


def energies(spins, most_hops=16):
    """Shift by shift over the torus, for spins [graphs, 16, 16]."""
    field = torch.zeros_like(spins)
    for down in range(-7, 9):
        for right in range(-7, 9):
            if 0 < abs(down) + abs(right) <= most_hops:
                field += spins.roll((down, right), (1, 2)) / math.hypot(down, right) ** 2.6
    return spins * field


def spins_and_labels():
    return (torch.stack([g[name].view(16, 16) for g in grids()]).double() for name in "xy")


def test_ising_labels_are_the_sums_over_a_torus():
    spins, labels = spins_and_labels()
    assert spins.unique().tolist() == [-1, 1]
    torch.testing.assert_close(labels, energies(spins), atol=1e-5, rtol=0)
    torus = nx.grid_2d_graph(16, 16, periodic=True).to_directed()
    expected = sorted([16 * a + b, 16 * c + d] for (a, b), (c, d) in torus.edges)
    assert sorted(grids()[0].edge_index.T.tolist()) == expected


@pytest.mark.parametrize(("hops", "score"), [(1, 0.99), (2, 0.57), (4, -0.03), (8, -1.21)])
def test_cutting_the_sum_off_scores_as_it_should(hops, score):
    """This depends on the spins' correlation, and so checks the sampler."""
    spins, labels = spins_and_labels()
    assert (energies(spins, hops) - labels).square().mean().log10() == pytest.approx(score, abs=0.1)


@pytest.mark.parametrize("depth", [3, 4, 9, 12, 15])
def test_glora_asks_for_a_path_without_holes(depth):
    graphs = glora_graphs(200, depth)
    for graph in graphs:
        (source,) = (graph.x[:, 0] == 1).nonzero().flatten().tolist()
        holes = (graph.x[:, 1] == 0).nonzero().flatten().tolist()
        network, target = to_networkx(graph), graph.num_nodes - 1
        assert nx.has_path(network, source, target)
        network.remove_nodes_from(holes)
        assert nx.has_path(network, source, target) == graph.y.item()
        if graph.y:
            assert 2 * depth // 3 <= nx.shortest_path_length(network, source, target) <= depth
    assert sum(graph.y.item() for graph in graphs) == 100


@pytest.mark.parametrize("depth", [3, 12])
def test_counting_holes_does_not_tell_the_classes_apart(depth):
    """Beyond the one in each side chain."""
    graphs = glora_graphs(2000, depth)
    spare = torch.tensor([(g.x[:, 1] == 0).sum() - g.num_edges + g.num_nodes - 1 for g in graphs])
    broken, whole = (spare[label::2].bincount() / 1000 for label in (0, 1))
    torch.testing.assert_close(broken, whole, atol=0.06, rtol=0)


def test_a_benchmark_is_generated_once_and_split(tmp_path, monkeypatch):
    made = marked_trees(20, 5, 9)
    for generator in (lambda: made), pytest.fail:
        monkeypatch.setitem(long_range.BENCHMARKS, "distance", generator)
        graphs = load_benchmark("generated", "Distance", str(tmp_path))
        assert graphs.split_idxs == [list(range(16)), [16, 17], [18, 19]]
        for ours, expected in zip(graphs, made):
            torch.testing.assert_close(ours.to_dict(), expected.to_dict())
