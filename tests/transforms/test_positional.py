import numpy as np
import pytest
import torch
from support.graphs import GRAPHS, batch_of, mesh
from torch_geometric.data import Data
from torch_geometric.utils import get_laplacian, to_dense_adj, to_undirected

from graphgps_ext.pipeline.networks.positional import parse_times
from graphgps_ext.transforms.positional import laplacian_eigenpairs, return_probabilities

CASES = GRAPHS | {"disconnected": (batch_of(*[mesh(2)] * 12)[0], 50)}


@pytest.mark.parametrize("norm", ["none", "sym"])
@pytest.mark.parametrize("name", CASES)
def test_eigenpairs_are_the_smallest_and_padded(name, norm):
    edges, nodes = CASES[name]
    values, vectors = laplacian_eigenpairs(Data(edge_index=edges, num_nodes=nodes), 10, norm, "l2")
    kind = None if norm == "none" else norm
    index, weight = get_laplacian(to_undirected(edges), None, kind, torch.float64, nodes)
    laplacian = to_dense_adj(index, edge_attr=weight, max_num_nodes=nodes)[0].numpy()

    found = min(nodes, 10)
    assert vectors.shape == (nodes, 10)
    assert np.isnan(values[found:]).all() and np.isnan(vectors[:, found:]).all()
    values, vectors = values[:found], vectors[:, :found]
    np.testing.assert_allclose(values, np.linalg.eigvalsh(laplacian)[:found], atol=1e-5)
    np.testing.assert_allclose(laplacian @ vectors, vectors * values, atol=1e-4)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(found), atol=1e-5)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("block", [2**22, 400])
def test_return_probabilities(name, block, monkeypatch):
    monkeypatch.setattr("graphgps_ext.transforms.positional.BLOCK_ENTRIES", block)
    edges, nodes = CASES[name]
    counts = (
        torch.zeros(nodes, nodes).double().index_put(tuple(edges), torch.tensor(1.0).double(), True)
    )
    step, times = (counts / counts.sum(1, keepdim=True)).nan_to_num(), [1, 2, 7, 4]
    expected = torch.stack([step.matrix_power(time).diagonal() for time in times], dim=1)
    found = return_probabilities(Data(edge_index=edges, num_nodes=nodes), times)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_graph_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="RWSE is limited to 50,000 nodes"):
        return_probabilities(Data(edge_index=mesh(2)[0], num_nodes=10**7), [1])


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("range(1,4)", [1, 2, 3]),
        ("list(range(2, 7, 2))", [2, 4, 6]),
        ("[1, 5]", [1, 5]),
        ("range(1,4,0)", []),
        ("[2**k for k in range(3)]", []),
    ],
)
def test_times_are_parsed_and_never_run(text, times):
    assert list(parse_times(text)) == times
