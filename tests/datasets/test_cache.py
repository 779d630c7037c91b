"""The disk cache, through the k-hop samples that it holds."""

import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from support.graphs import GRAPHS, both_ways, directed_path, mesh
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.loader import DataLoader

from graphgps_ext import KHopSample
from graphgps_ext.datasets.cache import cached_records
from graphgps_ext.datasets.khop_records import KHopRecipe
from graphgps_ext.datasets.precomputed import precompute
from graphgps_ext.errors import InputError

NAMES = "khop_edge_index", "khop_hop", "khop_sample"


@pytest.fixture
def graphs():
    shapes = mesh(4), GRAPHS["no edges"], mesh(6), GRAPHS["untidy"]
    return [Data(torch.randn(nodes, 3), edge_index) for edge_index, nodes in shapes]


def cached(graphs, *folders, **options):
    return precompute(graphs, KHopRecipe(KHopSample(**options)), folders)


def assert_as_transformed(dataset, graphs, **options):
    for fetched, graph in zip(dataset, graphs):
        expected = KHopSample(**options)(graph)
        for name in NAMES:
            torch.testing.assert_close(fetched[name], expected[name])


def test_fetching_attaches_what_the_transform_would(graphs, tmp_path):
    dataset = cached(graphs, tmp_path, num_samples=2)
    assert_as_transformed(dataset, graphs, num_samples=2)
    assert_as_transformed(pickle.loads(pickle.dumps(dataset[[2, 0]])), graphs[2::-2], num_samples=2)
    assert_as_transformed(cached(graphs[::-1], tmp_path), graphs[::-1])
    (batch,) = DataLoader(dataset, 4, num_workers=1)
    assert_as_transformed(batch.to_data_list(), graphs, num_samples=2)
    assert "khop_hop" not in graphs[0]


def test_an_entry_takes_two_bytes(tmp_path):
    edge_index, nodes = mesh(20)
    dataset = cached([Data(edge_index=edge_index, num_nodes=nodes)], tmp_path)
    assert dataset.records.path.stat().st_size < 2 * len(dataset[0].khop_hop) + 100


def test_ids_past_sixteen_bits(tmp_path):
    graphs = [Data(edge_index=both_ways(directed_path(70_000)[0]), num_nodes=70_000)]
    dataset = cached(graphs, tmp_path, method="all")
    assert_as_transformed(dataset, graphs, method="all")
    assert dataset[0].khop_edge_index.max() == 69_999


def test_a_second_run_samples_nothing(graphs, tmp_path, monkeypatch):
    first = cached(graphs, tmp_path)
    monkeypatch.delattr(KHopSample, "draw")
    assert torch.equal(cached(graphs, tmp_path)[2].khop_edge_index, first[2].khop_edge_index)


def test_other_options_or_data_never_read_a_stale_sample(graphs, tmp_path):
    for options in {}, {"seed": 1}, {"gamma": 0.5}, {"method": "bfs"}, {"max_edges": 9}:
        assert_as_transformed(cached(graphs, tmp_path, **options), graphs, **options)
    graphs[2].x[5] *= -1
    assert_as_transformed(cached(graphs, tmp_path), graphs)
    graphs[2].x = graphs[2].x.to_sparse()
    assert_as_transformed(cached(graphs, tmp_path), graphs)
    assert len(list(tmp_path.glob("*.bin"))) == 7


def test_a_transform_that_changes_the_edges_is_sampled_after(graphs, tmp_path):
    def halve(graph):
        return graph.subgraph(torch.arange(graph.num_nodes // 2))

    dataset = InMemoryDataset(transform=halve)
    dataset.data, dataset.slices = dataset.collate(graphs)
    assert_as_transformed(cached(dataset, tmp_path), map(halve, graphs))


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:10],
        lambda content: content[:-1],
        lambda content: content[20:],
        lambda content: content[:20] + bytes([content[20] ^ 1]) + content[21:],
        lambda content: content[:-32] + b"\xff" * 8 + content[-24:],
    ],
)
def test_a_damaged_file_is_rebuilt(graphs, tmp_path, damage, capsys):
    path = cached(graphs, tmp_path).records.path
    content = path.read_bytes()
    path.write_bytes(damage(content))
    assert_as_transformed(cached(graphs, tmp_path), graphs)
    assert path.read_bytes() == content and "damaged" in capsys.readouterr().err


def test_a_folder_that_cannot_be_written(graphs, tmp_path):
    (tmp_path / "data").touch()  # Unlike permissions, this stops root too.
    blocked = tmp_path / "data/cache"
    assert cached(graphs, blocked, tmp_path / "home").records.path.parent == tmp_path / "home"
    with pytest.raises(InputError, match=r"Cannot write.*data/cache.*dataset.cache_dir"):
        cached(graphs, blocked)


def test_parallel_jobs_compute_once(tmp_path):
    calls = []

    def produce():
        calls.append(1)
        time.sleep(0.2)
        return [b"one", b"", b"three"]

    with ThreadPoolExecutor(4) as pool:
        jobs = list(pool.map(lambda _: cached_records([tmp_path], "a.bin", 3, produce), range(4)))
    assert len(calls) == 1 and all(job[2] == b"three" for job in jobs)


def test_a_failure_names_its_graph_and_leaves_no_file(graphs, tmp_path):
    graphs[2].x[7] = torch.nan
    with pytest.raises(InputError, match=r"Graph 2: The features of node 7 are NaN"):
        cached(graphs, tmp_path)
    assert [path for path in tmp_path.iterdir() if path.suffix != ".lock"] == []
