"""`hoga` in stock GraphGym, from its loader to its model."""

import pytest
import torch
from support import raw_files
from support.graphs import mesh
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.graphgym import create_loader, create_model, register
from torch_geometric.graphgym.config import assert_cfg

from graphgps_ext import KHopSample
from graphgps_ext.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def load(config, tmp_path):
    raw_files.planetoid(tmp_path, "Cora")
    (tmp_path / "Planetoid").rename(tmp_path / "Cora")  # Where stock GraphGym looks.
    config.dataset.update(dir=str(tmp_path), name="Cora", task="node")
    config.merge_from_list(["gnn.layer_type", "HoGA", "gnn.layers_post_mp", 1])

    def load(*overrides):
        config.merge_from_list(list(overrides))
        assert_cfg(config)
        return create_loader()

    return load


def test_graphgyms_own_loader_is_sampled(load):
    (batch,) = load("gnn.khop.num_samples", 2, "gnn.hoga.heads", 2)[0]
    assert batch.khop_sample.unique().tolist() == [0, 1] and batch.val_mask.sum() == 500
    batch.split = "train"
    assert len(create_model(to_device=False)(batch)[0]) == 20


@pytest.mark.parametrize("overrides", [("gnn.layer_type", "als"), ("gnn.khop.max_hops", 1)])
def test_nothing_is_sampled_unless_needed(load, tmp_path, overrides):
    (batch,) = load(*overrides)[0]
    assert "khop_hop" not in batch and not list(tmp_path.rglob("graphgps_ext_cache"))


def test_another_loader_is_called_and_keeps_its_splits(load, monkeypatch):
    graphs = [
        Data(torch.randn(n, 3), edges, y=torch.tensor([k % 2]), EigVecs=torch.randn(n, 2))
        for k, (edges, n) in enumerate(map(mesh, range(3, 9)))
    ]

    def mine(*_):
        dataset = InMemoryDataset()
        dataset.data, dataset.slices = dataset.collate(graphs)
        for split, ids in {"train": [0, 1, 2], "val": [5], "test": [4, 3]}.items():
            dataset.data[f"{split}_graph_index"] = ids
            dataset.slices[f"{split}_graph_index"] = torch.tensor([0, len(ids)])
        return dataset

    monkeypatch.setitem(register.loader_dict, "mine", mine)
    loaders = load("dataset.task", "graph", "gnn.head", "graph")
    assert [len(loader.dataset) for loader in loaders] == [3, 1, 2]
    fetched = loaders[2].dataset[1]
    assert torch.equal(fetched.EigVecs, graphs[3].EigVecs)
    assert torch.equal(fetched.khop_edge_index, KHopSample()(graphs[3]).khop_edge_index)


def test_a_partition_is_sampled_after_it_is_cut(load, config):
    config.train.train_parts = 2
    part = next(iter(load("train.sampler", "random_node")[0]))
    expected = KHopSample()(Data(part.x, part.edge_index))
    part.split = "val"
    create_model(to_device=False)(part)
    assert 200 < part.num_nodes < 340 and len(part.khop_hop)
    assert torch.equal(part.khop_edge_index, expected.khop_edge_index)


def test_the_users_cache_serves_a_read_only_data_folder(load, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    (tmp_path / "graphgps_ext_cache").touch()
    assert tmp_path / "home" in load()[0].dataset.records.path.parents


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("khop.method", "heuristc", "gnn.khop: .*Did you mean 'heuristic'"),
        ("khop.max_hops", 0, "gnn.khop: max_hops"),
        ("hoga.beta", [1], "gnn.hoga: beta"),
        ("hoga.attention", "gatv3", "gnn.hoga.attention"),
    ],
)
def test_bad_options_are_named(load, key, value, message):
    with pytest.raises(InputError, match=message):
        load(f"gnn.{key}", value)
