import pytest
import torch
from support.graphs import mesh
from support.long_range import write_small
from torch_geometric.data import Batch, Data
from torch_geometric.graphgym import create_loader, create_model
from torch_geometric.graphgym.config import assert_cfg

from graphgps_ext import ALSConv
from graphgps_ext.errors import InputError


def stock_model(config, *overrides):
    config.merge_from_list(["gnn.layers_post_mp", 1, *overrides])
    assert_cfg(config)
    return create_model(to_device=False, dim_in=9, dim_out=3)


def convs(model):
    return [module for module in model.modules() if isinstance(module, ALSConv)]


@pytest.mark.parametrize("name", ["als", "ALS", "Als"])
def test_the_gnn_model_solves_each_graph_of_a_batch(config, name):
    model = stock_model(config, "gnn.layer_type", name, "gnn.als.heads", 2)
    graphs = [Data(torch.randn(n, 9), edges, y=torch.zeros(n)) for edges, n in (mesh(3), mesh(4))]
    batch = Batch.from_data_list(graphs)
    batch.split, batch.train_mask = "train", torch.ones(25, dtype=torch.bool)
    out, _ = model(batch)
    out.square().sum().backward()
    assert out.shape == (25, 3)
    assert [conv.log.backward.steps.shape for conv in convs(model)] == [(2, 2, 8)] * 2


@pytest.mark.parametrize(("alpha", "fixed"), [(0, None), (0.0, None), (1, 1), (0.25, 0.25)])
def test_alpha_is_read_as_the_number_it_is(config, alpha, fixed):
    model = stock_model(config, "gnn.layer_type", "als", "gnn.als.alpha", alpha)
    assert convs(model)[0].fixed_alpha == fixed


def test_the_published_keys(config):
    keys = {"asym": False, "dot_attention": True, "skip_connections": 2, "heads": 4}
    config.gnn.als.update(keys)
    conv = convs(stock_model(config, "gnn.layer_type", "als", "dataset.edge_encoder", True))[0]
    assert not conv.add_self_loops
    assert repr(conv) == (
        "ALSConv(9, 4, heads=4, alpha=None, short_hops=2, attention='dot', symmetric=True, "
        "edge_dim=16)"
    )


@pytest.mark.parametrize(
    ("key", "value"), [("alpha", 2), ("alpha", "learn"), ("solver", "gc"), ("heads", 0)]
)
def test_bad_options_are_named(config, key, value):
    with pytest.raises(InputError, match=f"gnn.als.{key}"):
        stock_model(config, "gnn.layer_type", "als", f"gnn.als.{key}", value)


def test_a_generated_benchmark_loads_by_name(config, tmp_path):
    write_small(tmp_path, "glora-12")
    config.dataset.update(format="generated", name="GLoRa-12", task="graph", dir=str(tmp_path))
    assert [len(loader.dataset) for loader in create_loader()] == [32, 4, 4]
