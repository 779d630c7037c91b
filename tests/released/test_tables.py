"""Runs, studies and comparisons on a user's files keep their splits and their preprocessing.

`write_tables_archive.py` stored them with each release.
"""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from support.commands import command, rows
from support.versions import needs, needs_train

import graphgps_ext
from graphgps_ext.results.folders import RunFolder

pytestmark = [needs_train, pytest.mark.slow]
COMMON = ["plain", "deep", "lopsided"]
SECOND = ["text", "unscaled", "unscreened", "exponents", "hashtags", "links", "scaffold"]
SECOND += ["plus", "stock"]
RUNS = [("9100ea3", name) for name in COMMON] + [("b20fed9", name) for name in COMMON + SECOND]
RUNS += [pytest.param("b20fed9", "geometry", marks=needs("torch", "2.6"))]


@pytest.fixture(autouse=True)
def stored(release, workplace):
    zipfile.ZipFile(Path(__file__).parent / "tables" / f"{release}.zip").extractall()


def assert_predicts_as_stored(run, then):
    command(f"predict {run} --out now.csv --overwrite dataset.dir data")
    pd.testing.assert_frame_equal(pd.read_csv("now.csv"), then, atol=1e-3)


@pytest.mark.parametrize(("release", "name"), RUNS)
def test_a_run_predicts_resumes_and_is_reported(name, capsys):
    run = Path("results", name, "0")
    predicted, scores = pd.read_csv(run / "predictions/test.csv"), rows(run / "val/stats.json")
    assert_predicts_as_stored(run, predicted)
    command(f"train --cfg {name}.yaml")
    assert "finished earlier" in capsys.readouterr().out

    for _ in range(2):  # As a kill in the last epoch leaves it; the second time in today's format.
        (run / "run.json").unlink()
        shutil.copy(run / "ckpt/previous.ckpt", run / "ckpt/latest.ckpt")
        command(f"train --cfg {name}.yaml")
        assert "resuming at epoch 2" in capsys.readouterr().out
        assert rows(run / "val/stats.json")[-1]["loss"] == pytest.approx(scores[-1]["loss"], 1e-3)
        assert_predicts_as_stored(run, predicted)

    command(f"train --cfg {name}.yaml --overwrite seed 1")
    command(f"report results/{name} --runs --format csv")
    assert capsys.readouterr().out.count(f",{name},") == 2


@pytest.mark.parametrize("release", ["9100ea3", "b20fed9"])
def test_data_of_another_size_is_refused():
    nodes = pd.read_csv("data/numbers/nodes.csv")
    pd.concat([nodes.assign(id=nodes.id + 100)[:9], nodes]).to_csv(
        "data/numbers/nodes.csv", index=False
    )
    for line in "train --cfg plain.yaml", "predict results/plain/0 --out now.csv dataset.dir data":
        with pytest.raises(SystemExit, match="has changed"):
            command(line)


@pytest.mark.parametrize("release", ["9100ea3", "b20fed9"])
def test_overwriting_every_run_gives_todays_defaults(capsys):
    command("train --cfg plain.yaml --overwrite")
    said = capsys.readouterr().out
    assert "a standardised" in said and "180 edges" in said and "release 0.1" not in said


@pytest.mark.parametrize("release", ["9100ea3", "b20fed9"])
def test_fine_tuning_takes_the_network_and_the_split():
    command("train --cfg deep.yaml name_tag tuned pretrained.dir results/deep seed 1")
    tested = np.load("results/deep-tuned/1/data.npz")["test"].nonzero()[0]
    assert list(tested) == list(pd.read_csv("results/deep/0/predictions/test.csv")["node"])
    assert graphgps_ext.load("results/deep-tuned/1").settings["gnn.hoga.residual"] is False


@pytest.mark.parametrize("release", ["9100ea3", "b20fed9"])
@pytest.mark.parametrize("name", ["plain", "lopsided"])
def test_a_study_scores_its_next_trials_alike(name):
    pytest.importorskip("optuna")
    for trials in 2, 3:
        command(f"tune --cfg {name}.yaml --space space.yaml --trials {trials}")
    scores = pd.read_csv(f"results/{name}-study/trials.csv")["val"]
    assert list(scores) == pytest.approx([scores[0]] * 3, abs=1e-4)


@pytest.mark.parametrize("release", ["b20fed9"])
def test_a_comparison_predicts_and_goes_on():
    best = rows("comparison/comparison.json")[0]["best_run"]
    assert_predicts_as_stored("comparison", pd.read_csv(f"comparison/{best}/predictions/test.csv"))
    assert list(Path("data/graphgps_ext_cache").glob("khop-*.bin"))  # Its own cache has moved.
    before = pd.read_csv("comparison/comparison.csv")
    shutil.rmtree("comparison/alsplus")
    shutil.rmtree("comparison/mlp")
    shutil.rmtree("comparison/gcn/1")
    sizes = "--seeds 2 --jobs 1 --parameters 300 --set optim.max_epoch 2 gnn.layers_mp 1"
    command(f"compare data/numbers --task link --out comparison {sizes}")
    after = pd.read_csv("comparison/comparison.csv", index_col="model")
    assert list(after.test[before.model]) == pytest.approx(list(before.test))
    (short_copy,) = Path("comparison").glob("*-short/0")
    layers = RunFolder(short_copy).written_config.gnn
    assert layers.alsplus.version == 1 and not layers.hoga.residual


@pytest.mark.parametrize("release", ["b20fed9"])
def test_a_named_notebook_run_takes_more_epochs():
    first_epoch = rows("results/notebook/0/train/stats.json")
    longer = {"optim.max_epoch": 2}
    graphgps_ext.train("data/numbers", longer, task="link", parameters=300, name="notebook")
    assert rows("results/notebook/0/train/stats.json")[:-1] == first_epoch


@pytest.mark.parametrize("release", ["b20fed9"])
def test_a_tuned_config_keeps_the_split_and_preprocessing_of_its_study():
    for _ in range(2):
        command("train --cfg results/plain-study/plain-tuned.yaml --repeat 2")
    stored = pd.read_csv("results/plain/0/predictions/test.csv")
    assert_predicts_as_stored("results/plain-tuned/0", stored)
    assert list(np.load("results/plain-tuned/1/data.npz")["test"].nonzero()[0]) == list(stored.node)


@pytest.mark.parametrize("release", ["b20fed9"])
def test_fine_tuning_knows_a_copy_of_the_data_and_refuses_an_edited_one():
    tuned = "train --cfg plain.yaml pretrained.dir results/plain name_tag"
    shutil.copytree("data/numbers", "data/copy")
    command(f"{tuned} copy dataset.name copy")
    tested = np.load("results/plain-copy/0/data.npz")["test"].nonzero()[0]
    assert list(tested) == list(pd.read_csv("results/plain/0/predictions/test.csv")["node"])
    with Path("data/numbers/nodes.csv").open("a") as file:
        file.write("900,1.5,2\n")
    with pytest.raises(SystemExit, match="did not record its rows"):
        command(f"{tuned} grown")


@pytest.mark.parametrize("release", ["b20fed9"])
def test_the_earlier_alsplus_is_unpickled_and_its_weights_load():
    layer, inputs, expected = torch.load("alsplus.pt", weights_only=False)
    fresh = graphgps_ext.ALSPlusConvV1(3, 8)
    fresh.load_state_dict(layer.state_dict())
    for conv in layer, fresh:
        torch.testing.assert_close(conv(*inputs), expected, atol=1e-4, rtol=0)
