"""PyG's transforms after `KHopSample`, on graphs with as many pairs as edges or nodes."""

import pytest
import torch
from support.graphs import both_ways, directed_cycle, directed_path, edges, star
from torch_geometric import transforms as T
from torch_geometric.data import Batch, Data

from graphgps_ext import HoGAConv, KHopSample
from graphgps_ext.common.compat import has

KEEPING = {
    **{
        name: {}
        for name in ("ToUndirected", "AddSelfLoops", "AddRemainingSelfLoops", "RemoveSelfLoops")
    },
    **{
        name: {}
        for name in ("RemoveDuplicatedEdges", "VirtualNode", "NormalizeFeatures", "GCNNorm")
    },
    **{name: {} for name in ("Constant", "TwoHop", "HalfHop", "LocalDegreeProfile")},
    "ToSparseTensor": {"remove_edge_index": False},
    "AddRandomWalkPE": {"walk_length": 2},
    "Pad": {"max_num_nodes": 9, "max_num_edges": 9},
    "RandomNodeSplit": {"num_val": 1, "num_test": 1},
    # Here they have nothing to cut.
    "RemoveIsolatedNodes": {},
    "LargestConnectedComponents": {},
}


def sample_of(data):
    return data.khop_edge_index, data.khop_hop, data.khop_sample


@pytest.mark.parametrize("kind", [name for name in KEEPING if hasattr(T, name)])
def test_the_sample_stays_as_it_is(kind):
    if kind in ("TwoHop", "AddRandomWalkPE") and not has("torch-geometric", "2.4"):
        pytest.importorskip("torch_sparse")
    transform = getattr(T, kind)(**KEEPING[kind])
    data = Data(torch.rand(6, 2), directed_cycle(6)[0].contiguous())
    data = KHopSample(max_hops=2, method="all")(data)
    for name in "khop_edge_index", "khop_hop", "khop_sample":
        data[name] = data[name][..., :6]
    for before, after in zip(sample_of(data), sample_of(transform(data.clone()))):
        assert torch.equal(before, after)


@pytest.mark.parametrize(
    "cut",
    [
        T.RemoveIsolatedNodes(),
        T.LargestConnectedComponents(),
        T.LineGraph(force_directed=True),
        lambda data: data.subgraph(torch.arange(1, 9)),
    ],
    ids=lambda cut: type(cut).__name__,
)
def test_renumbering_is_noticed_even_where_the_ids_stay_in_range(cut):
    """Node 0 is isolated, and only one early pair is kept."""
    pairs = both_ways(edges((1, 2), (2, 3), (3, 4), (4, 5), (5, 6), (6, 7), (7, 8)))
    data = KHopSample(max_hops=2, method="all")(Data(torch.rand(9, 2), pairs))
    for name in "khop_edge_index", "khop_hop", "khop_sample":
        data[name] = data[name][..., :1]
    batch = Batch.from_data_list([cut(data.clone()) for _ in range(2)])
    with pytest.raises(ValueError, match=r"renumbered.*apply KHopSample again"):
        HoGAConv(2, 2, max_hops=2)(
            torch.ones(batch.num_nodes, 2), batch.edge_index, *sample_of(batch)
        )


@pytest.mark.filterwarnings("error:The layer has max_hops")
def test_a_sample_that_is_too_short_gets_a_warning_where_the_graph_goes_further():
    def run(edge_index, nodes):
        data = KHopSample(max_hops=2)(Data(torch.rand(nodes, 2), edge_index))
        HoGAConv(2, 2, max_hops=3)(data.x, edge_index, *sample_of(data))

    run(*star(9))
    with pytest.warns(UserWarning, match=r"KHopSample\(max_hops=3\)"):
        run(*directed_path(9))
