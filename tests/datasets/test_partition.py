import math

import torch
from hypothesis import given
from hypothesis import strategies as st
from support.graphs import multigraphs
from torch_geometric.data import Data
from torch_geometric.utils import stochastic_blockmodel_graph

from graphgps_ext.datasets.partition import Partition


@given(graph=multigraphs(), count=st.integers(1, 6))
def test_parts_are_balanced_and_give_the_induced_subgraph(graph, count):
    edge_index, nodes = graph
    numbers = {"x": torch.arange(nodes)[:, None], "edge_attr": torch.arange(edge_index.size(1))}
    partition = Partition(Data(edge_index=edge_index, **numbers), count)
    assert sorted(torch.cat(partition.members).tolist()) == list(range(nodes))
    assert all(0 < len(part) <= math.ceil(1.1 * nodes / count) for part in partition.members)

    parts = list(range(len(partition)))[::-2]
    cut = partition.subgraph(parts)
    inside = torch.isin(partition.owner, torch.tensor(parts))
    assert sorted(cut.x[:, 0].tolist()) == inside.nonzero().flatten().tolist()
    assert sorted(cut.edge_attr.tolist()) == inside[edge_index].all(0).nonzero().flatten().tolist()
    assert torch.equal(cut.x[:, 0][cut.edge_index], edge_index[:, cut.edge_attr])


def test_most_edges_of_communities_stay_inside_their_part():
    """Parts drawn at random would keep an eighth."""
    edge_index = stochastic_blockmodel_graph([100] * 8, 0.002 + 0.2 * torch.eye(8))
    edge_index = torch.randperm(800)[edge_index]
    source, target = Partition(Data(edge_index=edge_index, num_nodes=800), 8).owner[edge_index]
    assert (source == target).float().mean() > 0.7
