"""The real benchmarks in `train` and `compare`, on small stand-ins."""

import re

import pandas as pd
import pytest
import torch
from support.commands import command, rows
from support.real_networks import write_real

from graphgps_ext.common.config_files import shipped_configs
from graphgps_ext.runner.training.metrics import regression_scores

BUDGETS = {"power": 30_000, "roads": 20_000, "rna": 60_000}
COMPARED = [
    name for name in shipped_configs(["real"]) if not re.search("-(host|long|pegase)$", name)
]
SHORT = "optim.max_epoch 4 optim.num_warmup_epochs 0 optim.base_lr 0.003 gnn.layers_mp 2"


@pytest.fixture(autouse=True)
def small(workplace):
    write_real("datasets")


@pytest.mark.slow
@pytest.mark.parametrize("name", COMPARED)
def test_compared_models_have_the_same_size(name, capsys):
    command(f"prepare --cfg {name}")
    count = re.search(r"([\d,]+) parameters", capsys.readouterr().out)[1].replace(",", "")
    assert int(count) == pytest.approx(BUDGETS[re.split("[/-]", name)[1]], rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["power-ALSPlus", "roads-ALSPlus", "rna-ALSPlus", "rna-GCNPlus"])
def test_each_benchmark_is_learned(name, capsys):
    command(f"train --cfg real/{name} {SHORT}")
    losses = [row["loss"] for row in rows(f"results/{name}/0/train/stats.json")]
    assert losses[-1] < losses[0]
    assert ("DC power flow has a test MAE of 2 degrees" in capsys.readouterr().out) == (
        "power" in name
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "said"),
    [
        ("PowerFlow/case118", "DC power flow has a test MAE of 2 degrees"),
        ("datasets/Roads/Austin_net.tntp", "10 classes"),
        ("openvaccine", "Score: mcrmse"),
    ],
)
def test_compare_finds_them_by_name(data, said, capsys):
    sizes = "--seeds 2 --jobs 1 --parameters 1000 --set optim.max_epoch 1 gnn.layers_mp 1"
    command(f"compare {data} --out out {sizes}")
    assert said in capsys.readouterr().out
    assert pd.read_csv("out/comparison.csv").test.notna().sum() >= 7


def test_a_wrong_task_is_named():
    with pytest.raises(SystemExit, match="one graph with labels of nodes"):
        command("prepare --cfg real/roads-ALSPlus dataset.task graph gnn.head inductive_node")


def test_mcrmse_is_the_mean_of_the_columns_errors():
    labels = torch.tensor([[3.0, 1.0], [3.0, torch.nan], [torch.nan, torch.nan]])
    assert regression_scores(torch.zeros(3, 2), labels)["mcrmse"] == 2
