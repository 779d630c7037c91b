"""The test, the sentence, the heats, and the division of time."""

from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.stats import binomtest, ttest_1samp

from graphgps_ext.comparison.budget import RunCost, largest_fitting, length_for, seconds_for
from graphgps_ext.comparison.contenders import BASELINES, CHALLENGERS
from graphgps_ext.comparison.final_stage import FinalStage
from graphgps_ext.comparison.heats import Entry, Heats
from graphgps_ext.comparison.standings import Standings
from graphgps_ext.comparison.verdict import Verdict
from graphgps_ext.report.reading import Experiment, FinishedRun
from graphgps_ext.report.statistics import resampled_t_test

NOISE = np.random.default_rng(0).normal(0, 0.001, (8, 5))
HELPS = {"gcn": 0.7, "als": 0.9, "als_short": 0.7}


def experiment(name, metric, vals, tests, late_gain=0.0):
    """Runs whose validation score was worse by `late_gain` at half of their training."""
    sign, runs = -1 if metric == "mae" else 1, []
    for seed, (val, test) in enumerate(zip(vals, tests)):
        curve = [(0, val - sign, 3), (5, val - sign * late_gain, 1 + late_gain), (10, val, 1)]
        rows = [{"epoch": epoch, metric: score, "loss": loss} for epoch, score, loss in curve]
        folder = SimpleNamespace(rows=lambda _, rows=rows: rows)
        runs.append(FinishedRun(folder, seed, 0, val, test, 0, 1, 1, 1))
    return Experiment(name.replace("_", "-"), "", "", metric, metric == "mae", runs, [])


def verdict(metric="auc", val=None, late=None, steps=200, luck=0, is_cut=False, **scores):
    models = []
    for (name, score), noise in zip(scores.items(), NOISE):
        vals = np.full(5, val[name]) if val else score + noise
        models.append(experiment(name, metric, vals, score + noise, (late or {}).get(name, 0)))
    standings, constant = Standings(models, range(5), 1 / 3), 7 if metric == "mae" else 0.5
    return Verdict(standings, steps, constant, "Give --minutes 20.", {"gcn": luck}, is_cut)


def test_without_shared_data_it_is_the_paired_t_test():
    gains = [0.3, 0.1, 0.25, -0.05]
    assert resampled_t_test(gains, 0) == pytest.approx(ttest_1samp(gains, 0).pvalue)
    assert resampled_t_test(gains, 1 / 3) > resampled_t_test(gains, 0)


@pytest.mark.parametrize("runs", [2, 5, 8])
def test_equal_differences_get_the_p_of_a_sign_test(runs):
    gains = [(0.3 + 0.1 * run) - (0.2 + 0.1 * run) for run in range(runs)]  # equal but for rounding
    assert resampled_t_test(gains, 1) == pytest.approx(binomtest(runs, runs).pvalue)
    assert resampled_t_test([0] * runs, 1) == 1
    assert resampled_t_test(gains, 0) == 0  # On one split, they show that seeds do not matter.


@pytest.mark.parametrize(
    ("case", "start"),
    [
        (HELPS | {"mlp": 0.5}, "Long range helped"),
        ({"metric": "mae", "gcn": 7, "als": 1, "als_short": 6}, "Long range helped"),
        (HELPS | {"als_short": 0.9}, "als won, but not clearly by its range"),
        ({"gcn": 0.7, "als": 0.9}, "It is open"),
        ({"mlp": 0.99, "gcn": 0.7, "als": 0.9}, "Long range did not help"),
        ({"gcn": 0.7, "als": 0.704}, "No clear gain"),
        ({"gcn": 0.7, "als": np.array([0.9, 0.6, 0.9, 0.6, 0.9])}, "No clear gain"),
        (HELPS | {"luck": 0.11}, "No clear gain"),
        (
            {"gcn": 0.7, "als": 0.6, "gps": 0.9, "val": {"gcn": 0.7, "als": 0.9, "gps": 0.6}},
            "Long range did not help",
        ),
        (HELPS | {"late": {"als": 0.1, "gcn": 0.05}}, "Long range helped"),
        (HELPS | {"late": {"gcn": 0.25}}, "No verdict yet, since gcn is still improving"),
        (HELPS | {"als": 0.6, "late": {"als": 0.02}}, "No verdict yet, since als is still"),
        (HELPS | {"als": 0.6, "late": {"gcn": 0.02}}, "No verdict yet, since gcn is still"),
        (HELPS | {"als": 0.5}, "No verdict yet, since als has not passed the constant"),
        (HELPS | {"als": 0.6, "steps": 30}, "No verdict yet, since so few steps"),
        (HELPS | {"als": 0.6, "is_cut": True}, "No verdict, since als saw only parts"),
        (HELPS | {"is_cut": True}, "Long range helped"),
        (HELPS | {"steps": 30}, "Long range helped"),
        (HELPS | {"gcn": 0.5, "steps": 30}, "No verdict yet, since a rival has not begun"),
        (HELPS | {"val": {"gcn": 0.9, "als": 0.8, "als_short": 0.7}}, "No clear gain"),
    ],
)
def test_the_sentence(case, start):
    result = verdict(**case)
    assert result.sentence.startswith(start) and result.helped == (start == "Long range helped")
    assert ("--minutes 20" in result.sentence) == start.startswith("No verdict yet")


def test_an_answer_that_stands_still_names_what_has_not_finished_learning():
    reasons = " ".join(verdict("mae", late={"als": 0.3}, gcn=7, als=1, als_short=6).reasons)
    assert "als is still improving" in reasons and "gcn has not passed the constant" in reasons
    assert "--minutes 20" in reasons


@pytest.mark.parametrize(
    ("case", "epochs"),
    [
        ({"als": 0.5}, 30),
        ({"als": 0.6, "steps": 30}, 30),
        ({"als": 0.6, "late": {"gcn": 0.02}}, 30),
        ({"als": 0.6}, None),
    ],
)
def test_spare_time_goes_into_the_final_while_there_is_no_verdict_yet(case, epochs):
    result, noted = verdict(**HELPS | case), {}
    runs = Mock(standings=lambda: result.standings, steps=lambda _: result.steps)
    runs.folder = Mock(record={"length": {"optim.max_epoch": 10}, "seeds": 5}, note=noted.update)
    runs.design.request.seeds = 5
    clock = Mock(cost=lambda _: RunCost(0, 0, 0), seconds_for=lambda *_: 0, seconds_left=100)
    assert FinalStage(runs, clock).plan_more(result.constant) == bool(result.doubts)
    assert noted.get("length", {}).get("optim.max_epoch") == epochs


def test_heats_go_by_validation_and_by_the_latest_round():
    vals = {
        Entry(1, "gcn", 0.003): 2.0,
        Entry(1, "gcn", 0.01): 1.0,
        Entry(1, "mlp", 0.01): 1.3,
        Entry(1, "als", 0.01): 0.5,
        Entry(1, "gps", 0.01): 0.55,
        Entry(2, "gps", 0.02): 0.6,
    }
    heats = Heats({e: experiment(e.model, "mae", [val], [-val]) for e, val in vals.items()})
    assert heats.survivors(BASELINES) == [Entry(1, "gcn", 0.01)]
    assert heats.ranking(CHALLENGERS) == [Entry(2, "gps", 0.02), Entry(1, "als", 0.01)]
    assert Heats(heats.results, barred=["gps"]).ranking(CHALLENGERS) == [Entry(1, "als", 0.01)]


@pytest.mark.parametrize("batches", [1, 7, 500])
@pytest.mark.parametrize("seconds", [50, 150])
def test_the_longest_length_fills_most_of_its_time(batches, seconds):
    costs = [RunCost(0.3, 0.02 * k, 0.1) for k in range(1, 9)]

    def fits(steps, limit=seconds):
        return seconds_for(costs, length_for(steps, costs, batches, True), 2) < limit

    length = length_for(largest_fitting(20, 10**6, fits), costs, batches, True)
    epochs = length["optim.max_epoch"]
    steps, evaluations = (
        epochs * length["train.batches_per_epoch"],
        epochs // length["train.eval_period"],
    )
    spent = sum(c.start + steps * c.step + (1 + evaluations) * c.evaluation for c in costs) / 2
    assert 0.75 * seconds < spent < seconds
    assert largest_fitting(20, 10**6, lambda steps: fits(steps, 5)) == 0
