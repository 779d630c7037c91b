"""A config is a value, and lending it changes nothing for good."""

import pickle

import pytest
from torch_geometric.graphgym import register

from graphgps_ext.pipeline.lending import lent
from graphgps_ext.pipeline.loading import load
from graphgps_ext.pipeline.resolving import resolve

CHAINS = {"dataset": {"format": "generated", "name": "chains"}, "gnn.layer_type": "als"}


def test_it_cannot_be_changed():
    config = resolve(CHAINS, ["gnn.dim_inner", "8"])
    config.dataset.split.clear()
    with pytest.raises(AttributeError, match="cannot be changed"):
        config.gnn.dim_inner = 4
    assert (config | {"gnn.dim_inner": 4}).gnn.dim_inner == 4
    assert (config["gnn.dim_inner"], len(config.dataset.split)) == (8, 3)
    assert pickle.loads(pickle.dumps(config)) == config


def test_cfg_is_restored_after_an_error(config):
    before = config.dump()
    with pytest.raises(KeyError), lent(resolve(CHAINS)):
        assert config.gnn.layer_type == "als" and "custom_gnn" in register.network_dict
        raise KeyError
    assert config.dump() == before and "custom_gnn" not in register.network_dict


def test_what_a_users_loader_writes_to_cfg_reaches_the_run_and_nothing_else(config, monkeypatch):
    monkeypatch.setitem(register.loader_dict, "mine", lambda *_: config.share.update(kinds=7))
    assert load(resolve(CHAINS)).settings["share.kinds"] == 7 and "kinds" not in config.share
