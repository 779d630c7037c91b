"""`KHopSample` against SciPy's distances."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path
from support.graphs import GRAPHS, both_ways, edges, mesh, multigraphs, star
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.utils import barabasi_albert_graph, to_scipy_sparse_matrix

from graphgps_ext import KHopSample
from graphgps_ext.transforms.khop import METHODS

TRIANGLE = both_ways(edges((0, 1), (1, 2), (2, 0))), 3
NAMES = "khop_edge_index", "khop_hop", "khop_sample"


def as_data(graph, x=None):
    edge_index, nodes = graph
    return Data(x=torch.randn(nodes, 5) if x is None else x, edge_index=edge_index)


def distances(data):
    matrix = to_scipy_sparse_matrix(data.edge_index, num_nodes=data.num_nodes).tocsr()
    return shortest_path(matrix, directed=False, unweighted=True)


def entries(data):
    return torch.cat([data.khop_edge_index, data.khop_hop[None], data.khop_sample[None]]).T.tolist()


def assert_valid(data, transform):
    out, distance = transform(data), distances(data)
    assert [out[name].dtype for name in NAMES] == [torch.int64, torch.uint8, torch.uint8]
    found = {tuple(entry) for entry in entries(out)}
    assert len(found) == len(out.khop_hop)
    assert all(distance[i, j] == hop and (j, i, hop, s) in found for i, j, hop, s in found)
    assert {entry[2:] for entry in found} <= set(transform.labels)
    budget = min(data.num_edges, transform.max_edges)
    for hop, sample in transform.labels:
        size, available = sum(e[2:] == (hop, sample) for e in found), (distance == hop).sum()
        if transform.method == "all":
            assert size == available
        else:
            assert size <= budget and (size > 0) == (available > 0)


@pytest.mark.parametrize("method", METHODS)
@given(multigraphs(20, 30), st.integers(1, 5), st.integers(2, 40), st.integers(0, 9))
def test_pairs_lie_at_their_distance_within_the_budget(method, graph, hops, budget, seed):
    assert_valid(as_data(graph), KHopSample(hops, 2, method, budget, seed))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["mesh", "star", "shuffled cycle", "no edges", "one loop"])
def test_awkward_shapes(method, name):
    assert_valid(as_data(GRAPHS[name]), KHopSample(method=method))


@pytest.mark.parametrize("method", METHODS[:-1])
def test_dense_shells_keep_their_distance_and_most_of_the_budget(method):
    np.random.seed(0)  # noqa: NPY002
    data = as_data((barabasi_albert_graph(400, 12), 400))
    assert_valid(data, KHopSample(method=method, max_edges=2000))
    assert (KHopSample(method=method, max_edges=2000)(data).khop_hop == 2).sum() > 1800


@pytest.mark.parametrize(
    "x",
    [
        torch.zeros(36, 4),
        torch.ones(36, 4),
        torch.zeros(36, 0),
        torch.arange(36),
        torch.arange(108).view(36, 3) % 5 - 2,
        torch.eye(36).bool(),
        torch.eye(36).bfloat16(),
        torch.eye(36).to_sparse_csr(),
        torch.eye(36) * 1e30,
        torch.sparse_coo_tensor([[0, 7], [5, 10**12]], [1.0, 2.0], (36, 10**13)),
    ],
    ids=lambda x: f"{x.dtype}{list(x.shape)}",
)
def test_any_features(x):
    assert_valid(as_data(mesh(6), x), KHopSample())


def test_missing_features_give_the_uniform_walk():
    data = Data(edge_index=mesh(6)[0], num_nodes=36)
    assert entries(KHopSample()(data)) == entries(KHopSample(method="random_walk")(data))


def test_categories_are_compared_as_one_hot_codes():
    codes = torch.randint(4, (36, 3))
    renamed = torch.tensor([90, 2, 41, 7])[codes]
    one_hot = torch.nn.functional.one_hot(codes).flatten(1).float()
    samples = [entries(KHopSample()(as_data(mesh(6), x))) for x in (codes, renamed, one_hot)]
    assert samples[0] == samples[1] == samples[2]


@pytest.mark.parametrize("method", METHODS[:-1])
def test_a_sample_depends_only_on_the_graph_and_the_seed(method):
    data, threads = as_data(mesh(9)), torch.get_num_threads()
    transform, state = KHopSample(3, 3, method), torch.get_rng_state()
    first = entries(transform(data))
    assert torch.equal(state, torch.get_rng_state()) and "khop_hop" not in data
    transform(as_data(star(20)))
    data.edge_index = data.edge_index[:, torch.randperm(data.num_edges)]
    try:
        for count in 1, 3:
            torch.set_num_threads(count)
            assert entries(transform(data)) == first
    finally:
        torch.set_num_threads(threads)
    assert entries(KHopSample(3, 3, method, seed=1)(data)) != first
    assert [e[:3] for e in first if e[3] == 0] != [e[:3] for e in first if e[3] == 1]


def test_batching_shifts_ids_and_not_labels():
    graphs = [KHopSample(3, 2)(as_data(graph)) for graph in (mesh(4), TRIANGLE, mesh(5))]
    assert graphs[1].khop_edge_index.shape == (2, 0)
    batch = Batch.from_data_list(graphs)
    shifted = [[i + 19, j + 19, *labels] for i, j, *labels in entries(graphs[2])]
    assert entries(batch) == entries(graphs[0]) + shifted
    assert batch.khop_hop.dtype == torch.uint8


def test_all_refuses_past_its_limit():
    with pytest.raises(ValueError, match=r"limited to 20,000,000 entries.*hop 2"):
        KHopSample(num_samples=100, method="all")(as_data(star(100_000)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "randomwalk"}, "Did you mean 'random_walk'"),
        ({"max_hops": 0}, "max_hops"),
        ({"num_samples": 257}, "num_samples"),
        ({"max_edges": 1}, "max_edges"),
        ({"seed": -1}, "seed"),
        ({"gamma": 2}, "gamma"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        KHopSample(**options)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (Data(torch.ones(2, 1), edges((0, 2))), "node 2, which is out of range"),
        (Data(torch.tensor([[1], [torch.nan]]), edges((0, 1))), "node 1 are NaN"),
        (Data(torch.ones(2, 1), edges((0, 1)), num_nodes=3), "has 3 nodes"),
        (Data(torch.ones(2, 1)), "edge_index"),
        (HeteroData(), "homogeneous"),
    ],
)
def test_bad_graphs(data, message):
    with pytest.raises(ValueError, match=message):
        KHopSample()(data)
