"""The shells of ALS+ against NetworkX."""

import networkx as nx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support.graphs import batch_of, both_ways, mesh, multigraphs, star
from support.shells import shell_members
from support.targets import DEVICES

from graphgps_ext.transforms.samplers import GraphSampler, sorted_shells
from graphgps_ext.transforms.samplers.shells import DRAWS


def listed(graph, max_hops):
    """As (kind, node, member)."""
    kinds, pairs = 2 * max_hops - 1, GraphSampler(*graph, None).shells(max_hops).tolist()
    assert all(member % kinds == node % kinds for member, node in pairs)
    return sorted((node % kinds, node // kinds, member // kinds) for member, node in pairs)


@given(graph=multigraphs() | st.just(mesh(6)), max_hops=st.integers(1, 4))
def test_small_shells_are_whole(graph, max_hops):
    assert listed(graph, max_hops) == sorted(shell_members(graph, max_hops))


@pytest.mark.parametrize("name", ["star", "dense"])
def test_large_shells_are_drawn_at_their_exact_distance(name):
    graph = star(300) if name == "star" else (both_ways(torch.randint(300, (2, 2500))), 300)
    network = nx.Graph(graph[0].T.tolist())
    distance, found = dict(nx.shortest_path_length(network)), listed(graph, 3)
    assert all(distance[node][member] == (kind + 3) // 2 for kind, node, member in found)
    assert len(set(found)) == len(found)
    drawn = [member for kind, node, member in found if node == 1 and kind > 0]
    assert DRAWS / 2 < len(drawn) <= DRAWS


def test_a_draw_is_the_same_wherever_the_graph_stands_in_a_batch():
    together = listed((batch_of(mesh(3), star(300))[0], 309), 2)
    own = [(kind, node - 9, member - 9) for kind, node, member in together if node >= 9]
    assert own == listed(star(300), 2)


def test_nodes_are_taken_in_parts(monkeypatch):
    whole = listed(star(300), 3)
    monkeypatch.setattr("graphgps_ext.transforms.samplers.sampler.NODES_AT_ONCE", 7)
    assert listed(star(300), 3) == whole


def assert_sorting_agrees(graph, max_hops, device):
    found = sorted_shells(graph[0].to(device), graph[1], max_hops).cpu()
    expected = torch.from_numpy(GraphSampler(*graph, None).shells(max_hops)).T
    for end in 0, 1:  # Sums then take their terms in the same order.
        ours, theirs = (x[:, x[end].sort(stable=True).indices] for x in (found, expected))
        assert torch.equal(ours, theirs)


@pytest.mark.parametrize("device", DEVICES)
@given(graph=multigraphs() | st.just(mesh(6)), max_hops=st.integers(1, 4))
def test_sorting_finds_the_same_shells(device, graph, max_hops):
    assert_sorting_agrees(graph, max_hops, device)


@pytest.mark.parametrize("device", DEVICES)
def test_sorting_makes_the_same_draws(device):
    parts = [(torch.randint(300, (2, edges)), 300) for edges in (500, 900, 2500)]
    edge_index, batch = batch_of(mesh(3), star(129), star(130), *parts)
    assert_sorting_agrees((edge_index, len(batch)), 4, device)
