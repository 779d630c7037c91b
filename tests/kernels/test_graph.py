import gc
import weakref

import pytest
import torch
from hypothesis import given
from support import dense
from support.graphs import both_ways, edges, mesh, multigraphs

from graphgps_ext import ALSConv
from graphgps_ext.kernels import select_backend, shared_graph
from graphgps_ext.kernels.cpu import CPU


def test_layers_share_one_structure(monkeypatch):
    groupings = []
    group = CPU.group
    monkeypatch.setattr(CPU, "group", lambda *args: groupings.append(1) or group(*args))
    edge_index, nodes = mesh(4)
    x = torch.randn(nodes, 4)
    for _ in range(3):
        x = ALSConv(4, 4, short_hops=1)(x, edge_index)
    x.sum().backward()
    assert len(groupings) == 2  # by target and by source


@pytest.mark.parametrize("inference", [False, True])
def test_an_edited_edge_list_is_read_again(inference):
    with torch.inference_mode(inference):
        edge_index = edges((0, 1), (1, 2))
        first = shared_graph(edge_index, 3)
        assert shared_graph(edge_index, 3) is first
        edge_index[1, 0] = 2
        assert shared_graph(edge_index, 3).target.tolist() == [2, 2]


def test_another_batch_vector_is_noticed():
    edge_index = edges((0, 1), (2, 3))
    assert shared_graph(edge_index, 4, torch.tensor([0, 0, 1, 1])).num_graphs == 2
    assert shared_graph(edge_index, 4, torch.tensor([0, 0, 0, 0])).num_graphs == 1


def test_the_structure_goes_with_its_batch():
    edge_index, nodes = mesh(3)
    structure = weakref.ref(shared_graph(edge_index, nodes))
    assert structure() is not None
    del edge_index
    gc.collect()
    assert structure() is None


@given(graph=multigraphs())
def test_each_edge_finds_its_opposite(target, graph):
    edge_index = both_ways(graph[0])
    structure = shared_graph(edge_index.to(target.device), graph[1], backend=target.backend)
    assert structure.reverse.tolist() == dense.opposites(edge_index).tolist()


@pytest.mark.parametrize(
    ("edge_index", "batch", "message"),
    [
        (edges((0, 3)), None, "node 3, which is out of range"),
        (edges((-1, 0)), None, "node -1, which is out of range"),
        (edges((0, 2**32 + 1)), None, "out of range"),
        (edges((0, 1)).float(), None, "integer tensor"),
        (edges((0, 1), (1, 2), (2, 0)).T, None, r"shape \[2, edges\]"),
        (edges((0, 1)), [0, 0], "each of the 3 nodes"),
        (edges((0, 1)), [1, 1, 0], "sorted"),
        (edges((0, 1), (1, 2)), [0, 0, 1], "1 → 2 joins two different graphs"),
    ],
)
def test_bad_indices_are_refused(edge_index, batch, message):
    with pytest.raises(ValueError, match=message):
        shared_graph(edge_index, 3, batch and torch.tensor(batch))


def test_too_large_a_graph_is_refused_before_any_work():
    with pytest.raises(ValueError, match="2,147,483,647 nodes and edges"):
        shared_graph(edges((0, 1)).expand(2, 2**31), 2)


def test_choice_of_back_end():
    assert select_backend("auto", torch.device("cpu")).name == "cpu"
    assert select_backend("auto", torch.device("mps")).name == "portable"
    with pytest.raises(ValueError, match="cannot take cuda tensors"):
        select_backend("cpu", torch.device("cuda"))
    with pytest.raises(ValueError, match="cannot take cpu tensors"):
        select_backend("triton", torch.device("cpu"))
    with pytest.raises(ValueError, match="auto, cpu, triton, portable"):
        select_backend("fortran", torch.device("cpu"))
