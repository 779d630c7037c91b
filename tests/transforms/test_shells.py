"""The shells of ALS+, and the bound on distances, against NetworkX."""

import networkx as nx
import torch
from hypothesis import given
from hypothesis import strategies as st
from support.graphs import (
    graphs_with_hubs,
    mesh,
    multigraphs,
    preferential,
    shuffled,
    star,
)
from support.shells import dense_shell_means

from graphgps_ext.kernels import shared_graph
from graphgps_ext.nn.shells import shell_means
from graphgps_ext.transforms.samplers import GraphSampler

ANY_GRAPH = multigraphs() | graphs_with_hubs() | st.sampled_from([mesh(6), preferential()])


@given(graph=ANY_GRAPH, max_hops=st.integers(1, 4))
def test_means_are_over_whole_shells_or_over_a_step_from_the_one_before(graph, max_hops):
    x = torch.randn(graph[1], 2 * (2 * max_hops - 1), dtype=torch.float64)
    found = shell_means(shared_graph(*graph), x, max_hops)
    torch.testing.assert_close(found, dense_shell_means(graph, x, max_hops))


def test_nodes_are_taken_in_parts(monkeypatch):
    whole = GraphSampler(*star(300), None).shells(3)
    monkeypatch.setattr("graphgps_ext.transforms.samplers.sampler.NODES_AT_ONCE", 7)
    torch.testing.assert_close(GraphSampler(*star(300), None).shells(3), whole)


@given(graph=ANY_GRAPH)
def test_no_distance_exceeds_its_bound(graph):
    network = nx.empty_graph(graph[1])
    network.add_edges_from(graph[0].T.tolist())
    bounds = GraphSampler(*graph, None).farthest
    for node in list(network)[:15]:
        assert bounds[node] >= max(nx.single_source_shortest_path_length(network, node).values())


def test_the_bound_rules_out_three_hops_in_a_star():
    assert GraphSampler(*shuffled(star()), None).farthest.max() == 2
