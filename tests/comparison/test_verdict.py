"""The test, the sentence, and the division of time."""

import numpy as np
import pytest
from scipy.stats import binomtest, ttest_1samp

from graphgps_ext.comparison.budget import EPOCH_SECONDS, RunCost, TooLittleTime, schedule
from graphgps_ext.comparison.standings import Standings
from graphgps_ext.report.reading import Experiment, FinishedRun
from graphgps_ext.report.statistics import resampled_t_test

NOISE = np.random.default_rng(0).normal(0, 0.001, (8, 5))


def standings(metric="auc", val=None, **scores):
    models = []
    for (name, score), noise in zip(scores.items(), NOISE):
        tests = score + noise
        vals = np.full(5, val[name]) if val else tests
        runs = [FinishedRun(None, n, 0, vals[n], tests[n], 0, 1, 1, 1) for n in range(5)]
        models.append(Experiment(name.replace("_", "-"), "", "", metric, metric == "mae", runs, []))
    return Standings(models, range(5), 1 / 3)


def test_without_shared_data_it_is_the_paired_t_test():
    gains = [0.3, 0.1, 0.25, -0.05]
    assert resampled_t_test(gains, 0) == pytest.approx(ttest_1samp(gains, 0).pvalue)
    assert resampled_t_test(gains, 1 / 3) > resampled_t_test(gains, 0)


@pytest.mark.parametrize("runs", [2, 5, 8])
def test_equal_differences_get_the_p_of_a_sign_test(runs):
    gains = [(0.3 + 0.1 * run) - (0.2 + 0.1 * run) for run in range(runs)]  # equal but for rounding
    assert resampled_t_test(gains, 1) == pytest.approx(binomtest(runs, runs).pvalue)
    assert resampled_t_test([0] * runs, 1) == 1


@pytest.mark.parametrize(
    ("scores", "start"),
    [
        ({"mlp": 0.5, "gcn": 0.7, "als": 0.9, "als_short": 0.7}, "Long range helped"),
        ({"metric": "mae", "gcn": 7, "als": 1, "als_short": 6}, "Long range helped"),
        ({"gcn": 0.7, "als": 0.9, "als_short": 0.9}, "als won, but not clearly by its range"),
        ({"gcn": 0.7, "als": 0.9}, "It is open"),
        ({"mlp": 0.99, "gcn": 0.7, "als": 0.9}, "Long range did not help"),
        ({"gcn": 0.7, "als": 0.704}, "No clear gain"),
        ({"gcn": 0.7, "als": np.array([0.9, 0.6, 0.9, 0.6, 0.9])}, "No clear gain"),
        (
            {"gcn": 0.7, "als": 0.6, "gps": 0.9, "val": {"gcn": 0.7, "als": 0.9, "gps": 0.6}},
            "Long range did not help",
        ),
    ],
)
def test_the_sentence(scores, start):
    result = standings(**scores)
    assert result.verdict(100).startswith(start) and result.helped == (start == "Long range helped")


@pytest.mark.parametrize("batches", [1, 7, 500])
@pytest.mark.parametrize("seconds", [50, 150])
def test_a_schedule_fills_most_of_its_time(batches, seconds):
    costs = [RunCost(0.3, 0.02 * k, 0.1) for k in range(1, 9)]
    plan = schedule(costs, seconds, batches)
    epochs = plan["optim.max_epoch"]
    evaluations = 1 + -(-epochs // plan["train.eval_period"])
    steps = epochs * plan["train.batches_per_epoch"]
    spent = sum(
        c.start + steps * c.step + evaluations * c.evaluation + epochs * EPOCH_SECONDS
        for c in costs
    )
    assert 0.7 * seconds < spent < seconds
    with pytest.raises(TooLittleTime) as lack:
        schedule(costs, 5, batches)
    assert schedule(costs, lack.value.seconds, batches)["optim.max_epoch"] >= 20
