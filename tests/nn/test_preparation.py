"""The work on a batch that a loader does for ALS+."""

import pickle
import sys
from unittest import mock

import pytest
import torch
from support.graphs import mesh, star
from torch.testing import assert_close
from torch_geometric.data import Data
from torch_geometric.graphgym import loader

from graphgps_ext import ALSPlusConv
from graphgps_ext.graphgym import alsplus
from graphgps_ext.nn import preparation
from graphgps_ext.runner.training.batches import Loader

GRAPHS = [Data(torch.ones(n, 8).cumsum(0).sin(), edges) for edges, n in (mesh(6), star(200))]


@pytest.fixture
def layers():
    plain, on_cpu = (ALSPlusConv(8, 8, backend=backend) for backend in ("portable", "cpu"))
    for parameter in plain.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    on_cpu.load_state_dict(plain.state_dict())
    return plain, on_cpu


@pytest.mark.parametrize("in_host", [False, True])
@pytest.mark.parametrize("is_rewired", [False, True])
def test_it_is_used_unless_the_model_changes_the_edges(in_host, is_rewired, layers, lent_config):
    settings = lent_config("gnn.layer_type alsplus gnn.alsplus.backend portable")
    if in_host:
        (batch,) = loader.get_loader(GRAPHS, "full_batch", 2, shuffle=False)
    else:
        (batch,) = Loader(GRAPHS, settings).fetch([torch.arange(2)])
    batch = pickle.loads(pickle.dumps(batch)).to("cpu").clone()
    if is_rewired:
        batch.edge_index[0, 0] = 20

    with mock.patch.object(preparation, "prepare", wraps=preparation.prepare) as prepare:
        found = [alsplus.call(layers[0], batch.x, batch) for _ in range(2)]
    assert prepare.call_count == is_rewired
    assert_close(found[1], layers[1](batch.x, batch.edge_index), atol=1e-4, rtol=1e-4)


def test_the_cpu_back_end_needs_none(lent_config):
    lent_config("gnn.layer_type alsplus")
    assert "alsplus_prepared" not in next(iter(loader.get_loader(GRAPHS, "full_batch", 2)))


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere workers are spawned")
@pytest.mark.parametrize(
    ("overrides", "workers"),
    [("accelerator auto", 4), ("accelerator cpu", 0), ("accelerator auto num_workers 0", 0)],
)
def test_a_gpu_gets_workers_unless_the_config_sets_them(overrides, workers, config, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(alsplus, "usable_cores", lambda: 8)
    config.setdefault("accelerator", "auto")
    config.merge_from_list(["gnn.layer_type", "alsplus", *overrides.split()])
    assert config.num_workers == workers
