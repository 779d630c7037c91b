"""Triton's trial and the check of its solves, with faults planted in a copy of the kernels."""

import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

import graphgps_ext
from graphgps_ext.kernels import backends, trial
from graphgps_ext.kernels.trial import Outcome, Terms
from graphgps_ext.runner.training.backend_choice import joint_choice

pytest.importorskip("triton")
CPU, GPU = torch.device("cpu"), torch.device("cuda", 0)
# The interpreter is always slower than torch.
LENIENT = Terms(small=True, allowed_slowdown=float("inf"))


@pytest.fixture(autouse=True)
def memory(tmp_path, monkeypatch):
    monkeypatch.setenv(trial.FOLDER_VARIABLE, str(tmp_path / "trials"))
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    return tmp_path / "trials"


@pytest.fixture
def plant(tmp_path, monkeypatch):
    """Child processes get the edited copy."""

    def edit(name, right, wrong):
        copy = tmp_path / "copy/graphgps_ext"
        skipped = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(graphgps_ext.__file__).parent, copy, ignore=skipped)
        file = copy / "kernels/triton" / name
        assert right in file.read_text()
        file.write_text(file.read_text().replace(right, wrong))
        monkeypatch.syspath_prepend(copy.parent)
        return copy.parent

    return edit


@pytest.mark.slow
def test_a_slower_back_end_does_not_pass():
    outcome = trial.outcome_for(CPU, Terms(small=True))
    assert outcome.kind == "slower" and "plain torch" in outcome.reason


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "fault", "reason"),
    [
        ("wrong", ("products.py", "total *= 1 - alpha", "total *= 1.01 - alpha"), "was off by"),
        ("crashed", ("softmax.py", "store(weight + tile", "store(weight + 2**44 + tile"), "-11"),
        ("hung", ("small.py", "pending = (residual", "pending |= (residual"), "25 s"),
    ],
)
def test_faults_fail_the_trial(plant, kind, fault, reason):
    plant(*fault)
    outcome = trial.outcome_for(CPU, Terms(25, True) if kind == "hung" else LENIENT)
    assert outcome.kind == kind and reason in outcome.reason
    assert trial.recall(trial.record_path(CPU)) == outcome


AFTER_THE_TRIAL = """
import torch
from graphgps_ext import ALSConv
from graphgps_ext.kernels import deferred, trial

terms = trial.Terms(small=True, allowed_slowdown=float("inf"))
print(trial.outcome_for(torch.device("cpu"), terms).kind)
deferred.has_arrived = lambda _: False  # As on a GPU that is still busy.
edges = torch.stack([torch.arange(8), torch.arange(1, 9)])
ALSConv(2, 2, alpha=0.5, backend="triton")(torch.randn(9, 2), edges).sum().backward()
print("the step did not wait")
"""


@pytest.mark.slow
def test_a_wrong_solve_after_a_passed_trial_is_caught_even_at_exit(plant, memory):
    result = "result = x * alpha.to(tl.float64)"
    folder = plant("small.py", result, f"{result} * tl.where(count == 9, 1.001, 1.0)")
    command = sys.executable, "-c", AFTER_THE_TRIAL
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert ended.stdout.splitlines() == ["passed", "the step did not wait"]
    assert ended.returncode == 1 and "failed its independent check" in ended.stderr
    (record,) = memory.glob("*.json")
    assert json.loads(record.read_text())["kind"] == "wrong"


AROUND_A_HUB = """
import torch
from graphgps_ext import ALSConv

edges = torch.stack([torch.arange(1, 41), torch.zeros(40, dtype=torch.long)])
ALSConv(2, 2, alpha=0.5, backend="triton")(torch.randn(41, 2), edges)
"""


@pytest.mark.slow
def test_a_wrong_solve_in_tiles_is_caught(plant):
    folder = plant("sweeps.py", "result = solution *", "result = 1.001 * solution *")
    command = sys.executable, "-c", AROUND_A_HUB
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert ended.returncode == 1 and "failed its independent check" in ended.stderr


@pytest.fixture
def trials(monkeypatch):
    """The outcomes still to come, in place of child processes."""
    outcomes = []
    monkeypatch.setattr(trial, "run_trial", lambda *_: time.sleep(0.1) or outcomes.pop(0))
    return outcomes


def test_jobs_that_start_together_share_one_trial(trials):
    trials += [Outcome("passed", ""), *[Outcome("slower", "")] * 7]
    with ThreadPoolExecutor(8) as pool:
        kinds = {outcome.kind for outcome in pool.map(trial.outcome_for, [CPU] * 8)}
    assert kinds == {"passed"} and len(trials) == 7


def test_what_calls_for_a_new_trial(trials, monkeypatch):
    trials += [Outcome(kind, "") for kind in ("hung", "slower", "crashed", "busy", "passed")]
    assert trial.outcome_for(CPU).kind == trial.outcome_for(CPU).kind == "hung"
    assert trial.outcome_for(CPU, again=True).kind == "slower"
    trial.record_path(CPU).write_text("{")
    assert trial.outcome_for(CPU).kind == "crashed"
    monkeypatch.setattr(torch, "__version__", "9.0")
    assert trial.outcome_for(CPU).kind == trial.outcome_for(CPU).kind == "busy"
    monkeypatch.setattr(trial, "BUSY_SECONDS", -1)
    assert trial.outcome_for(CPU).passed


def test_without_a_place_to_remember_it_there_is_no_trial(trials, memory):
    memory.touch()
    outcome = trial.outcome_for(CPU)
    assert not outcome.passed and trial.FOLDER_VARIABLE in outcome.reason


@pytest.mark.parametrize("kind", ["passed", "slower", "wrong", "crashed", "hung"])
def test_auto_follows_the_trial_and_says_once_why_not(kind, trials, monkeypatch, capsys, request):
    trials.append(Outcome(kind, "of this"))
    monkeypatch.setattr(trial, "circumstances", lambda _: {})
    monkeypatch.setattr(backends, "has", lambda *_: True)
    backends.automatic.cache_clear()
    request.addfinalizer(backends.automatic.cache_clear)
    names = {backends.automatic(GPU) for _ in range(2)}
    lines = capsys.readouterr().err.splitlines()
    assert names == {"triton" if kind == "passed" else "portable"}
    assert ["of this" in line for line in lines] == [True] * (kind != "passed")


def test_a_run_uses_triton_only_in_all_its_processes_and_from_its_start():
    assert joint_choice(["triton"] * 2, None) == joint_choice(["triton"], "triton") == "triton"
    assert joint_choice(["triton", "portable"], None) == "portable"
    assert (
        joint_choice(["triton"], "portable") == joint_choice(["portable"], "triton") == "portable"
    )
    assert joint_choice(["cpu"], "triton") == "cpu"
