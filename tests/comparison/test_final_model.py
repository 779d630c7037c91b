"""The references, the page and the final model of one small comparison."""

import re
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.ensemble import RandomForestRegressor
from support.commands import command, rows
from torch_geometric.data import Batch, Data

import graphgps_ext
from graphgps_ext.report import pictures
from graphgps_ext.results.rows import write_rows
from graphgps_ext.runner.prediction.final_model import final_model
from graphgps_ext.runner.prediction.forest import Forest, TrainingTable, neighbourhood_features

LABEL = "<b>$y^$"
SMALL = "--seeds 2 --jobs 1 --out out --set optim.max_epoch 2 gnn.layers_mp 1 gnn.dim_inner 8"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """After two steps no network is as good as the forest."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("comparison"))
        Path("tables").mkdir()
        nodes = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 2)), columns=["a", "b"])
        nodes.assign(**{LABEL: nodes.a + nodes.b}).to_csv("tables/nodes.csv", index_label="id")
        edges = pd.DataFrame({"source": range(89), "target": range(1, 90)})
        edges.to_csv("tables/edges.csv", index=False)
        command(f"compare tables --label {LABEL} {SMALL}")
    return folder


@pytest.fixture
def labels(finished):
    shutil.copytree(finished / "out", "out")
    return pd.read_csv(finished / "tables/nodes.csv")[LABEL]


def predicted(folder, flags=""):
    command(f"predict {folder} --out p.csv --overwrite {flags}")
    return pd.read_csv("p.csv", index_col="node")


def without_the_forest():
    (record,) = rows("out/comparison.json")
    write_rows(Path("out/comparison.json"), [record | {"forest_wins_with": None}])
    return record["best_run"].split("/")[0]


@pytest.mark.slow
def test_the_references_are_scored_on_the_runs_split_and_a_winning_forest_predicts(labels, capsys):
    table, parts = (
        pd.read_csv("out/comparison.csv", index_col="model"),
        np.load("out/gcn/1/data.npz"),
    )
    errors = labels[parts["test"]] - labels[parts["train"]].quantile(interpolation="lower")
    assert table.test["constant"] == pytest.approx(errors.abs().mean())
    assert re.match("No verdict.*The random forest wins", rows("out/comparison.json")[0]["verdict"])

    found = predicted("out")
    assert "Using the random forest" in capsys.readouterr().out
    errors = found[f"prediction_{LABEL}"] - labels[parts["test"]]
    assert errors.abs().mean() == pytest.approx(table.test["forest"], rel=1e-5)
    assert (found[f"std_{LABEL}"] > 0).all()


@pytest.mark.slow
def test_the_ensemble_is_its_members_mean_and_has_the_reported_score(labels, capsys):
    winner, column = without_the_forest(), f"prediction_{LABEL}"
    members = pd.concat([predicted(f"out/{winner}/{seed}")[column] for seed in (0, 1)], axis=1)
    found = predicted("out")
    assert re.search(f"Using the mean of {winner}/., {winner}/.", capsys.readouterr().out)
    assert np.allclose(found[column], members.mean(axis=1), atol=1e-5)
    assert np.allclose(found[f"std_{LABEL}"], members.std(axis=1), atol=1e-5)
    assert np.allclose(graphgps_ext.load("out").predict(split="test")[column], found[column])
    error = (found[column] - labels).abs().mean()
    assert f"against {error:.3f} for the ensemble" in rows("out/comparison.json")[0]["verdict"]


@pytest.mark.slow
def test_later_runs_join_or_take_over_unless_they_have_another_split(labels, finished, monkeypatch):
    def train(more):
        command(f"train --cfg out/configs/{winner}.yaml out_dir out {more}")
        return final_model(Path("out"))

    winner = rows("out/comparison.json")[0]["best_run"].split("/")[0]
    assert train("name_tag other dataset.split_seed 1 optim.max_epoch 80").forest
    model = train("name_tag longer optim.max_epoch 80 optim.base_lr 0.05 gnn.dropout 0.0")
    assert [run.title for run in model.runs] == [f"{winner}-longer/0"] and not model.forest
    assert "other/0 (other data" in str(model) and f"{winner}/1 (far behind" in str(model)
    model = train("name_tag wider optim.max_epoch 90 optim.base_lr 0.05 gnn.dropout 0.0 --repeat 2")
    assert len(model.runs) > 1 and f"std_{LABEL}" in (found := predicted("out"))

    monkeypatch.setattr(pictures, "draw_predicted", draw := Mock(wraps=pictures.draw_predicted))
    command(f"compare {finished}/tables --label {LABEL} {SMALL}")
    assert np.allclose(draw.call_args.args[0][:, 0], found[f"prediction_{LABEL}"], atol=1e-5)


@pytest.mark.slow
def test_the_page_is_one_file_in_which_names_stay_text(labels):
    page = Path("out/comparison.html").read_text()
    assert "&lt;b&gt;$y^$" in page and LABEL not in page
    assert [source[:14] for source in re.findall(r'(?:src|href)="(.*?)"', page)] == [
        "data:image/png"
    ] * 3


def test_a_stored_forest_grows_again_as_scikit_learn_would():
    features = np.random.default_rng(0).normal(size=(60, 4)).astype(np.float32)
    flags = (features[:, :2] > 0).astype(float)
    forest = Forest(TrainingTable(features, flags, True, False), 1, seconds=0)
    forest.store(Path("forest.npz"))
    values, spread = Forest.regrown(Path("forest.npz"), 2).predict(torch.from_numpy(features))

    options = forest.model.get_params() | {"warm_start": False}
    trees = RandomForestRegressor(**options).fit(features, flags - flags.mean(0)).estimators_
    each = np.stack([tree.predict(features) + flags.mean(0) for tree in trees])
    assert len(trees) == 10 and torch.equal(values, forest.predict(torch.from_numpy(features))[0])
    assert np.abs(values.numpy() - each.mean(0)).mean() < 0.02
    assert np.abs(spread.numpy() - each.std(0)).mean() < 0.02


def test_with_gaps_the_forest_is_about_as_good_as_one_for_each_label():
    features, fresh = np.random.default_rng(0).normal(size=(2, 600, 3)).astype(np.float32)
    is_known = np.arange(600)[:, None] % 3 == np.arange(3)
    table = TrainingTable(features, np.where(is_known, features, np.nan), False, False)
    values, _ = Forest(table, 1, trees=100).predict(torch.from_numpy(fresh))
    for label, rows_with_it in enumerate(is_known.T):
        alone = RandomForestRegressor(30, max_features=1 / 3, random_state=0)
        alone.fit(features[rows_with_it], features[rows_with_it, label])
        errors = [
            np.abs(x - fresh[:, label]).mean()
            for x in (values.numpy()[:, label], alone.predict(fresh))
        ]
        assert errors[0] < 1.5 * errors[1]


def test_a_comparison_that_was_stopped_in_a_longer_run_says_so():
    write_rows(Path("comparison.json"), [{"format_version": 3, "best_run": "gcn/0"}])
    with pytest.raises(SystemExit, match=r"has not ended\. Run its command again"):
        command("predict .")


def test_the_forest_reads_features_and_their_means_over_incoming_edges():
    graph = Data(torch.tensor([[1.0], [3.0], [8.0]]), torch.tensor([[0, 1, 2], [2, 2, 0]]))
    batch = Batch.from_data_list([graph])
    assert neighbourhood_features(batch, "node").tolist() == [[1, 8, 1], [3, 0, 0], [8, 2, 2]]
    assert neighbourhood_features(batch, "graph")[0, 3:].tolist() == [12, 10, 3, 3]
    batch.edge_label_index = torch.tensor([[1, 0], [2, 1]])
    assert neighbourhood_features(batch, "link")[torch.tensor([1])].tolist() == [[4, 8, 1, 2, 8, 1]]
