"""`graphgps-ext tune`, from its arguments to its files."""

import shutil
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
import yaml
from support import raw_files
from support.commands import command, rows

from graphgps_ext.common.config_files import find_config, find_space, shipped_configs
from graphgps_ext.pipeline.resolving import read_config
from graphgps_ext.tuning import search
from graphgps_ext.tuning.space import draw, read_space

STUDY = Path("results/minesweeper-ALS-study")
SPACE = "gnn: {als: {alpha: {low: 0.1, high: 0.9}}}\noptim.base_lr: [0.001, 0.03]"


@pytest.fixture(autouse=True)
def minesweeper(workplace):
    raw_files.heterophilous(Path("datasets"), "Minesweeper")


def tune(arguments, space=SPACE):
    Path("space.yaml").write_text(space)
    small = "optim.max_epoch 3 gnn.layers_mp 1"
    command(f"tune --cfg node/minesweeper-ALS --space space.yaml {small} {arguments}")


def trials(study=STUDY):
    return pd.read_csv(study / "trials.csv").drop(columns="seconds")


def replace_training(monkeypatch, scores):
    monkeypatch.setattr(search, "train_by_stages", lambda _, report, __: [*map(report, scores())])


@pytest.mark.parametrize(("metric", "best"), [("auc", max), ("loss", min)])
def test_the_written_config_repeats_the_best_validation_score(metric, best):
    tune(f"--trials 4 --repeat 2 metric_best {metric}")
    assert trials().val.nunique() > 1 and trials()["optim.base_lr"].isna().sum() == 1
    command(f"train --cfg {STUDY}/minesweeper-ALS-tuned.yaml --repeat 2")
    (again,) = rows("results/minesweeper-ALS-tuned/agg/val/best.json")
    assert again[metric] == pytest.approx(best(trials().val), abs=1e-5)


def test_test_labels_change_nothing():
    tune("--trials 3")
    raw = next(Path("datasets").rglob("minesweeper.npz"))
    arrays = dict(np.load(raw))
    arrays["node_labels"][arrays["test_masks"][0]] = 0  # Its ROC AUC is now undefined.
    np.savez(raw, **arrays)
    shutil.rmtree(raw.parents[1] / "processed")
    tune("--trials 3 name_tag blind")
    assert trials().equals(trials(Path("results/minesweeper-ALS-blind-study")))


@pytest.mark.parametrize("finished", [0, 2])
def test_an_interrupted_study_ends_like_an_undisturbed_one(monkeypatch, finished):
    tune("--trials 4 name_tag calm")
    if finished:
        tune(f"--trials {finished}")

    def interrupted():
        yield 0.99
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
        replace_training(patch, interrupted)
        tune("--trials 4")
    tune("--trials 4")
    calm = trials(Path("results/minesweeper-ALS-calm-study"))
    assert trials().drop(columns="trial").equals(calm.drop(columns="trial"))


def test_a_second_job_shares_the_budget_and_leaves_the_running_trial_alone(monkeypatch):
    def meanwhile():
        monkeypatch.setattr(search, "train_by_stages", real)
        tune("--trials 3")
        assert list(trials().state) == ["running", "complete", "complete"]
        yield 2.0

    real = search.train_by_stages
    replace_training(monkeypatch, meanwhile)
    tune("--trials 3")
    assert list(trials().state) == ["complete"] * 3 and trials().val[0] == 2
    assert trials()["gnn.als.alpha"].nunique() == 2


@pytest.mark.parametrize(("option", "last"), [("", "pruned"), ("--no-pruning", "complete")])
def test_a_trial_below_the_median_is_pruned(monkeypatch, option, last):
    levels = iter([0.5, 0.6, 0.7, 0.8, 0.9, 0.75, 0.1])
    replace_training(monkeypatch, lambda: [next(levels)] * 10)
    tune(f"--trials 7 {option}")
    assert list(trials().state) == [*["complete"] * 6, last]


def test_a_good_first_seed_does_not_save_a_trial_from_pruning(monkeypatch):
    curves = iter([[0.8] * 20] * 5 + [[0.9] * 10 + [0.6] * 10])
    replace_training(monkeypatch, lambda: next(curves))
    tune("--trials 6 --repeat 2")
    assert list(trials().state) == [*["complete"] * 5, "pruned"]


def test_a_failed_trial_is_recorded_and_the_study_goes_on(capsys):
    tune("--trials 3", "optim: {optimizer: sgd, momentum: -1}")
    assert list(trials().state) == ["complete", "fail", "fail"]
    assert "momentum" in trials().error[1] and "2 of 3 trials failed" in capsys.readouterr().out


def test_a_trial_that_keeps_ending_its_job_is_dropped(monkeypatch, capsys):
    def killed():
        raise KeyboardInterrupt

    tune("--trials 1")
    for _ in range(3):
        with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
            replace_training(patch, killed)
            tune("--trials 2")
    fatal = search.Study(STUDY, minimize=False, prune=True).optuna.trials[-1].params
    tune("--trials 2")
    assert "dropped after 3 starts" in capsys.readouterr().out
    assert trials()["gnn.als.alpha"][1] != pytest.approx(fatal["gnn.als.alpha"], abs=1e-3)


def test_half_a_line_in_the_journal_loses_no_trial():
    tune("--trials 2")
    with (STUDY / "study.jsonl").open("a") as journal:
        journal.write('{"op_code":4,"wor')
    tune("--trials 3")
    assert list(trials().state) == ["complete"] * 3


def test_editing_the_config_meanwhile_changes_nothing(monkeypatch):
    def edit(plans, report, _):
        config.write_text(config.read_text().replace("dropout: 0.4", "dropout: 0.9"))
        report(plans[0].config.gnn.dropout)

    config = Path(shutil.copy(find_config("node/minesweeper-ALS"), "."))
    Path("space.yaml").write_text(SPACE)
    monkeypatch.setattr(search, "train_by_stages", edit)
    command(f"tune --cfg {config} --space space.yaml --trials 2")
    best = yaml.safe_load((STUDY / "minesweeper-ALS-tuned.yaml").read_text())
    assert [*trials().val, best["gnn"]["dropout"]] == [0.4] * 3


@pytest.mark.parametrize(
    ("arguments", "space", "message"),
    [
        ("gnn.dropout 0.1", SPACE, r"gnn.dropout \(0.4, now 0.1\)"),
        ("--repeat 2", SPACE, "seeds and splits"),
        ("", SPACE.replace("0.9", "0.5"), r"gnn.als.alpha.high \(0.9, now 0.5\)"),
    ],
)
def test_a_study_is_not_continued_on_other_terms(arguments, space, message):
    tune("--trials 1")
    before = (STUDY / "trials.csv").read_bytes()
    with pytest.raises(SystemExit, match=f"{message}.*name_tag"):
        tune(f"--trials 2 {arguments}", space)
    assert (STUDY / "trials.csv").read_bytes() == before


def test_a_study_of_a_later_format_is_refused():
    tune("--trials 1")
    journal = STUDY / "study.jsonl"
    journal.write_text(journal.read_text().replace('"format_version":2', '"format_version":9'))
    with pytest.raises(SystemExit, match="format version 9"):
        tune("--trials 2")


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ("", "names no key"),
        ("gnn.als.alfa: [0.1]", "Did you mean 'gnn.als.alpha'"),
        ("gnn.dropout: []", "has no choices"),
        ("gnn.dropout: [lots]", "must be a number"),
        ("gnn.dropout: {low: 0.1}", "needs the numbers low and high"),
        ("gnn.dropout: {low: 0.1, hihg: 0.5}", "Did you mean 'high'"),
        ("gnn.dropout: {low: 0.5, high: 0.1}", "range of 'gnn.dropout'"),
        ("gnn.dropout: {low: 0, high: 0.5, log: True}", "range of 'gnn.dropout'"),
        ("gnn.layers_mp: {low: 1, high: 2.5}", "whole number"),
        ("seed: [0, 1]", "cannot be searched"),
        ("dataset.task_type: [regression]", "cannot be searched"),
        ("gnn.dropout: 0.1\ngnn: {dropout: 0.2}", "given twice"),
        ("gnn.dropout: 0.1\nnet: {one_of: {a: {gnn.dropout: 0.2}}}", "given twice"),
        ("net: {one_of: [a, b]}", "named groups"),
    ],
)
def test_a_wrong_space_is_refused_before_any_trial(space, message):
    with pytest.raises(SystemExit, match=message):
        tune("", space)
    assert not STUDY.exists()


def drawn(name, count):
    space = read_space(find_space(name), read_config(find_config("node/photo-ALS")))
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    return pd.DataFrame([draw(space, study.ask()) for _ in range(count)])


def test_the_papers_space_has_its_ranges():
    settings = drawn("spaces/als-paper", 120).map(yaml.safe_load, na_action="ignore")
    assert {*settings["gnn.als.heads"]} == {*range(1, 11)}
    assert (settings["gnn.dim_inner"] == 32 * settings["gnn.als.heads"]).all()
    assert {*settings["gnn.layers_mp"].fillna(1)} == {1, 2, 3, 4, 5}
    assert {*settings["gnn.als.skip_connections"]} == {*range(7)}
    assert {*settings["gnn.dropout"]} == {tenths / 10 for tenths in range(8)}
    assert settings["gnn.als.alpha"].between(0.05, 0.8).all()


@pytest.mark.parametrize("name", shipped_configs(["spaces"]))
def test_every_shipped_space_draws_different_settings(name):
    assert len(drawn(name, 5).drop_duplicates()) == 5


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ("gnn.dropout: {low: 0.1, high: 1.5}", r"gnn.dropout 1.5.*\[0, 1\)"),
        ("gnn.als.alpha: {low: -0.5, high: 0.5}", "gnn.als.alpha -0.5"),
        (
            "gnn.dropout: [0.1]\nkind: {one_of: {a: {gnn.als.heads: [1, 5]}}}",
            "heads 5.*must divide",
        ),
    ],
)
def test_an_impossible_value_is_refused_before_any_trial(space, message):
    with pytest.raises(SystemExit, match=f"space.yaml: No trial can have .*{message}"):
        tune("--trials 1", space)
    assert not STUDY.exists()
