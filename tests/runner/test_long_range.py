"""The shipped configs of the generated benchmarks, and the options that they brought."""

import re
from itertools import product
from pathlib import Path

import pandas as pd
import pytest
import torch
from support import raw_files
from support.commands import command, rows
from support.long_range import write_small
from torch_geometric.data import Batch, Data

from graphgps_ext.common.config_files import shipped_configs
from graphgps_ext.graphgym.benchmarks import last_node
from graphgps_ext.pipeline.model_inputs import edited
from graphgps_ext.pipeline.networks.lrgb_networks import VirtualNode
from graphgps_ext.pipeline.optimization import optimizer_and_scheduler

CONFIGS = [name for name in shipped_configs() if name.startswith("long_range/")]
COMPARED = [name for name in CONFIGS if not re.search("-(long|host)$", name)]
ACTIVATIONS = "relu", "gelu"
SHORT = "optim.max_epoch 4 optim.num_warmup_epochs 0 optim.base_lr 0.003 train.batch_size 8"


@pytest.fixture(autouse=True)
def small(workplace):
    write_small("datasets")


@pytest.mark.parametrize("name", COMPARED)
def test_compared_models_have_the_same_size(name, capsys):
    if "peptides" in name:
        raw_files.lrgb(Path("datasets"), name)
    command(f"prepare --cfg {name}")
    count = re.search(r"([\d,]+) parameters", capsys.readouterr().out)[1].replace(",", "")
    assert int(count) == pytest.approx(100_000 if "peptides" in name else 20_000, rel=0.1)


@pytest.mark.parametrize(
    "name",
    [
        "distance-ALSPlus",
        "distance-GatedGCN-VN",
        "distance-GPS",
        "lrim-ALSPlus-long",
        "glora-ALSPlus",
        "glora-GINE",
        "peptides-func-100k-GCNPlus",
    ],
)
@pytest.mark.slow
def test_each_kind_of_model_learns(name):
    if "peptides" in name:
        raw_files.lrgb(Path("datasets"), name)
    command(f"train --cfg long_range/{name} {SHORT} gnn.layers_mp 2 gt.layers 2")
    losses = [row["loss"] for row in rows(f"results/{name}/0/train/stats.json")]
    assert losses[-1] < losses[0]


@pytest.mark.slow
@pytest.mark.parametrize("network", ["custom_gnn", "gnn"])
def test_graphgyms_norms_and_activation_leave_the_training_of_alsplus_alone(network):
    def loss(tag, settings):
        short = "optim.max_epoch 1 optim.num_warmup_epochs 0 train.batches_per_epoch 2"
        command(f"train --cfg long_range/distance-ALSPlus name_tag {tag} {short} {settings}")
        return rows(f"results/distance-ALSPlus-{tag}/0/val/stats.json")[0]["loss"]

    default = loss("default", f"model.type {network}")
    for number, (l2, batch, act) in enumerate(product([False, True], [False, True], ACTIVATIONS)):
        keys = f"model.type {network} gnn.l2norm {l2} gnn.batchnorm {batch} gnn.act {act}"
        assert loss(f"n{number}", keys) == default


def test_a_run_predicts_on_larger_trees():
    command(f"train --cfg long_range/distance-ALSPlus {SHORT}")
    command("predict results/distance-ALSPlus/0 --out large.csv dataset.name distance-large")
    assert pd.read_csv("large.csv").groupby("graph").size().min() >= 20


def test_a_short_epoch_takes_only_so_many_steps():
    command(f"train --cfg long_range/distance-GCN {SHORT} train.batches_per_epoch 3")
    state = torch.load("results/distance-GCN/0/ckpt/latest.ckpt")["optimizer"]
    assert state["state"][0]["step"] == 4 * 3 and state["param_groups"][0]["betas"] == (0.9, 0.95)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("optim.optimizer adam", "optim.beta2 needs optim.optimizer adamW"),
        ("optim.beta2 1.0", "optim.beta2 must be"),
        ("gnn.alsplus.min_alpha 0.9", "gnn.alsplus: min_alpha"),
        ("gnn.alsplus.tol 3", "gnn.alsplus.tol"),
        ("dataset.name glora-16", "Did you mean 'glora-"),
        ("dataset.node_encoder_name Atom dataset.center_features True", "spoil the codes"),
        ("dataset.task node", "split by graphs"),
    ],
)
def test_mistakes_are_named(option, message):
    with pytest.raises(SystemExit, match=message):
        command(f"prepare --cfg long_range/distance-ALSPlus {option}")


def test_a_virtual_node_joins_all_of_a_graph_and_nothing_else(lent_config):
    lent_config("gnn.act gelu")
    batch = Batch.from_data_list([Data(torch.randn(size, 4)) for size in (3, 2)])
    x = batch.x.requires_grad_()
    (grad,) = torch.autograd.grad(VirtualNode(4)(batch)[0].sum(), x)
    assert grad.any(1).tolist() == [True] * 3 + [False] * 2


def test_pooling_by_the_last_node():
    assert last_node(torch.arange(5), torch.tensor([0, 0, 0, 1, 1])).tolist() == [2, 4]


def test_centred_features(lent_config):
    config = lent_config("dataset.center_features True")
    assert edited(config, Data(torch.tensor([[0, 4], [2, 4]]))).x.tolist() == [[-1, 0], [1, 0]]


def test_bond_codes_stay_codes_on_opposite_edges(lent_config):
    config = lent_config("dataset.to_undirected True dataset.edge_encoder True")
    graph = edited(
        config, Data(torch.ones(2, 1), torch.tensor([[0], [1]]), torch.tensor([[2, 0, 1]]))
    )
    torch.testing.assert_close(graph.edge_attr, torch.tensor([[2, 0, 1]] * 2))


@pytest.mark.parametrize("precision", ["bf16-mixed", "16-mixed"])
def test_an_optimiser_is_not_fused_under_loss_scaling(lent_config, precision):
    settings = lent_config(f"optim.optimizer adamW optim.fused True precision {precision}")
    optimizer, _ = optimizer_and_scheduler(settings, torch.nn.Linear(1, 1).parameters())
    assert bool(optimizer.defaults["fused"]) == (precision == "bf16-mixed")


def test_the_shipped_search_space():
    pytest.importorskip("optuna")
    command(f"tune --cfg long_range/lrim-ALSPlus --space spaces/alsplus --trials 2 {SHORT}")
    assert list(pd.read_csv("results/lrim-ALSPlus-study/trials.csv").state) == ["complete"] * 2
