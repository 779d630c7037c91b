"""`graphgps-ext train`, from its arguments to its files."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from support import commands, raw_files
from torch_geometric.graphgym import register

from graphgps_ext import MultiLayerALS
from graphgps_ext.cli import main
from graphgps_ext.common.config_files import shipped_configs
from graphgps_ext.datasets.generated import chains

RESULTS = Path("results/minesweeper-ALS")


@pytest.fixture(autouse=True)
def minesweeper(workplace):
    raw_files.heterophilous(Path("datasets"), "Minesweeper")


def train(arguments="", config="node/minesweeper-ALS"):
    main(["train", "--cfg", config, "optim.max_epoch", "4", *arguments.split()])


def rows(path):
    return commands.rows(RESULTS / path)


def timeless(path):
    return commands.timeless(RESULTS / path)


def snapshot():
    return {path: path.read_bytes() for path in RESULTS.rglob("*.*") if path.is_file()}


@pytest.mark.parametrize("name", [name for name in shipped_configs() if name.startswith("node/")])
@pytest.mark.slow
def test_every_shipped_node_config_trains(name):
    dataset = yaml.safe_load(shipped_configs()[name].read_text())["dataset"]["name"]
    raw_files.WRITERS[dataset](Path("datasets"), dataset)
    calm = "optim.base_lr 0.002 optim.weight_decay 0.0 optim.scheduler none gnn.dropout 0.0"
    calm += " gnn.hoga.attn_dropout 0.0 gnn.als.attn_dropout 0.0 gnn.grand.input_dropout 0.0"
    train(f"optim.max_epoch 6 train.train_parts 4 train.batch_size 4 {calm}", name)
    first, *_, last = commands.rows(Path("results", Path(name).name, "0/train/stats.json"))
    assert last["loss"] < first["loss"] - 1e-3


def test_layout_best_epoch_and_summary(capsys):
    train("--repeat 3 seed 5 optim.base_lr 0.05 metric_best loss optim.max_epoch 8")
    assert yaml.safe_load((RESULTS / "config.yaml").read_text())["optim"]["base_lr"] == 0.05
    at_best = []
    for seed in 5, 6, 7:
        for split in "train", "val", "test":
            stats = rows(f"{seed}/{split}/stats.json")
            assert [row["epoch"] for row in stats] == list(range(8))
            assert {"time_epoch", "loss", "lr", "params", "accuracy", "f1", "auc"} < set(stats[0])
        epoch = np.argmin([row["loss"] for row in rows(f"{seed}/val/stats.json")])
        assert torch.load(RESULTS / f"{seed}/ckpt/best.ckpt")["epoch"] == epoch
        at_best.append(stats[epoch]["loss"])

    (best,) = rows("agg/test/best.json")
    expected = np.mean(at_best), np.std(at_best)
    assert (best["loss"], best["loss_std"]) == pytest.approx(expected, abs=1e-5)
    assert len(rows("agg/val/stats.json")) == 8
    output = capsys.readouterr().out
    assert f"test loss {best['loss']:.4f} ± {best['loss_std']:.4f} over 3 runs" in output
    assert output.count(": epoch ") == 24 and "\r" not in output


def test_the_checkpoint_holds_the_weights_of_the_best_epoch():
    train("optim.base_lr 0.05 optim.max_epoch 10 accelerator cpu")
    checkpoint = torch.load(RESULTS / "0/ckpt/best.ckpt")
    network = MultiLayerALS(4, 1, layers=5, alpha=0.32, short_hops=3).eval()
    weights = checkpoint["state_dict"].items()
    network.load_state_dict({key.removeprefix("model.network."): value for key, value in weights})
    edges = torch.tensor(np.concatenate([raw_files.EDGES, raw_files.EDGES[:, ::-1]]).T)
    logits, labels = network(torch.tensor(raw_files.X), edges)[24:, 0], raw_files.Y[24:]
    loss = torch.nn.BCEWithLogitsLoss()(logits, torch.tensor(labels).float())
    assert loss.item() == pytest.approx(rows("agg/test/best.json")[0]["loss"], abs=1e-4)
    assert checkpoint["graphgps_ext"]["format_version"] == 2


def test_a_terminal_gets_a_bar_and_the_log_its_lines(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    train()
    output = capsys.readouterr().out
    assert "0/4" in output and ": epoch " not in output
    assert len(re.findall("(?m)^epoch ", (RESULTS / "0/logging.log").read_text())) == 4


def test_early_stopping_counts_epochs_whatever_the_evaluation_period():
    train("optim.base_lr 0 optim.max_epoch 50 train.patience 7 train.eval_period 3")
    assert rows("0/train/stats.json")[-1]["epoch"] == 7
    assert [row["epoch"] for row in rows("0/val/stats.json")] == [0, 2, 5]


def test_a_seed_gives_the_same_numbers_alone_and_among_others():
    train("--repeat 2 accelerator cpu")
    first, second = timeless("0/val/stats.json"), timeless("1/val/stats.json")
    train("seed 1 accelerator cpu --overwrite")
    assert timeless("1/val/stats.json") == second != first


def test_multiple_splits_and_a_split_file():
    train("run_multiple_splits [0,3] accelerator cpu")
    third = timeless("3/test/stats.json")
    assert third != timeless("0/test/stats.json")
    np.savez("split.npz", **dict(zip(("train", "valid", "test"), raw_files.MASKS[:, 3])))
    train("dataset.split_file split.npz accelerator cpu --overwrite")
    assert timeless("0/test/stats.json") == third and not (RESULTS / "3").exists()


def test_earlier_results_are_kept(capsys):
    train()
    before = snapshot()
    with pytest.raises(SystemExit, match="earlier results of the same run"):
        train("train.auto_resume False")
    with pytest.raises(SystemExit, match=r"other values of gnn.dropout"):
        train("seed 1 gnn.dropout 0.1")
    with pytest.raises(SystemExit, match="must divide"):
        train("gnn.als.heads 5 --overwrite")
    train("name_tag again")
    train()
    assert "minesweeper-ALS/0: finished earlier" in capsys.readouterr().out
    assert snapshot() == before
    train("seed 1")
    assert capsys.readouterr().out.endswith("over 2 runs\n")


def test_a_missing_class_keeps_its_output():
    raw_files.heterophilous(Path("datasets"), "Minesweeper", labels=3 * raw_files.Y)
    train("metric_best auto")
    weights = torch.load(RESULTS / "0/ckpt/best.ckpt")["state_dict"]
    assert len(weights["model.network.head.1.bias"]) == 4


def test_features_that_are_not_finite():
    raw_files.heterophilous(Path("datasets"), "Minesweeper", features=raw_files.X * np.nan)
    with pytest.raises(SystemExit, match="NaN or infinite"):
        train()


def test_other_loaders_are_still_called(monkeypatch, capsys):
    def mine(format_name, name, _):
        return [chains(count=10)] if format_name == "mine" else None

    monkeypatch.setitem(register.loader_dict, "mine", mine)
    train("dataset.format mine metric_best f1 model.type gnn")
    assert "200 nodes" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("optim.baselr 1", "Did you mean 'optim.base_lr'"),
        ("model.type als_mutli", "minesweeper-ALS.yaml: Unknown model.type.*mean 'als_multi'"),
        ("dataset.name Minesweper", "Did you mean 'Minesweeper'"),
        ("dataset.split_index 10", "no split 10"),
        ("gnn.layer_type gcnconv", "als_multi is built of als"),
        ("train.mode standard", "supports only train.mode custom"),
        ("train.sampler neighbor", "train.sampler 'neighbor'.*full_batch, cluster"),
        ("val.sampler cluster", "needs train.sampler cluster"),
        ("train.sampler cluster train.train_parts 9999", "is 9,999, but the graph has only"),
        ("run_multiple_splits [0,1] --repeat 2", "exclude each other"),
        ("--repeat 0", "at least 1"),
    ],
)
def test_mistakes_leave_no_results(arguments, message):
    with pytest.raises(SystemExit, match=message):
        train(arguments)
    assert not RESULTS.exists()


@pytest.mark.slow
def test_the_demo_shows_the_long_range(capsys):
    main(["demo"])
    output = capsys.readouterr().out
    assert "0/60" in output and ": epoch " not in output
    als, gat = map(float, re.findall(r"([\d.]+)%\n", output))
    assert als > 95 and gat < 40
