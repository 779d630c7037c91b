"""What each release has stored still opens. An archive is named by the commit that wrote it.

It has two configs, each with a finished run in `results` and an interrupted one in `stopped`, the
cache of the second, a study of two trials, and pickled layers with their inputs and outputs.
"""

import importlib
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import torch
from support.commands import command, rows
from support.versions import needs_train

from graphgps_ext.datasets import precomputed

ARCHIVES = sorted(Path(__file__).parent.glob("*.zip"))
PLACES = "dataset.dir data dataset.cache_dir cache"
NAMED = {
    "graphgps_ext": "ALSConv ConvergenceWarning HoGAConv HoGAGAT HoGAGRAND HoGALift KHopSample "
    "MultiLayerALS SingleLayerALS SolveLog ppr __version__",
    "graphgps_ext.cli": "main",
    "graphgps_ext.errors": "InputError",
    "graphgps_ext.runner": "demo predict prepare train",
}


@pytest.fixture(autouse=True, params=ARCHIVES, ids=lambda path: path.stem)
def stored(request, workplace, monkeypatch):
    zipfile.ZipFile(request.param).extractall()
    monkeypatch.setattr(precomputed, "compute_all", lambda *_: pytest.fail("the cache was missed"))


@pytest.mark.parametrize("name", ["als", "hoga"])
def test_a_finished_run_predicts_as_it_did(name):
    command(f"predict results/{name}/0 --out now.csv {PLACES}")
    then = pd.read_csv(f"results/{name}/0/predictions/test.csv")
    numbers = [table.drop(columns="prediction") for table in (pd.read_csv("now.csv"), then)]
    pd.testing.assert_frame_equal(*numbers, atol=1e-4)


@pytest.mark.parametrize("name", ["als", "hoga"])
@needs_train
def test_an_interrupted_run_ends_as_the_undisturbed_one_did(name, capsys):
    command(f"train --cfg {name}.yaml out_dir stopped {PLACES}")
    assert "resuming at epoch 1" in capsys.readouterr().out
    for split in "train", "val":
        now, then = (rows(f"{out}/{name}/0/{split}/stats.json") for out in ("stopped", "results"))
        assert [list(row) for row in now] == [list(row) for row in then]
        assert [row["loss"] for row in now] == pytest.approx([r["loss"] for r in then], abs=1e-3)
    assert list(*rows(f"stopped/{name}/0/run.json")) == list(*rows(f"results/{name}/0/run.json"))


@needs_train
def test_results_are_reported_and_take_more_seeds(capsys):
    command(f"train --cfg als.yaml --repeat 2 {PLACES}")
    assert "als/0: finished earlier" in capsys.readouterr().out
    command("report results --format csv")
    table = capsys.readouterr().out
    assert "chains,als,accuracy,2," in table and "rings,hoga,auc,1," in table


@needs_train
def test_a_study_goes_on():
    pytest.importorskip("optuna")
    before = pd.read_csv("results/als-study/trials.csv")
    command(f"tune --cfg als.yaml --space space.yaml --trials 3 {PLACES}")
    after = pd.read_csv("results/als-study/trials.csv")
    pd.testing.assert_frame_equal(after[:2], before)
    assert list(after.state) == ["complete"] * 3


def test_pickled_layers_give_their_outputs():
    for layer, inputs, expected in torch.load("layers.pt", weights_only=False):
        torch.testing.assert_close(layer(*inputs), expected, atol=1e-4, rtol=0)


def test_names_are_where_they_were():
    for module, names in NAMED.items():
        assert set(names.split()) <= set(dir(importlib.import_module(module)))
