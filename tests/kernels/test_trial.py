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
from support.graphs import mesh, star

import graphgps_ext
from graphgps_ext.check import child
from graphgps_ext.kernels import backends, shared_graph, trial
from graphgps_ext.kernels.backends import Choice
from graphgps_ext.kernels.portable import PortableBackend
from graphgps_ext.kernels.survey import Facts, survey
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
    monkeypatch.setitem(trial.LIFETIMES, "busy", -1)
    assert trial.outcome_for(CPU).passed


def test_without_a_place_to_remember_it_there_is_no_trial(trials, memory):
    memory.touch()
    outcome = trial.outcome_for(CPU)
    assert not outcome.passed and trial.FOLDER_VARIABLE in outcome.reason


@pytest.mark.parametrize("kind", ["passed", "slower", "wrong", "crashed", "hung"])
def test_outcomes_that_may_be_bad_luck_last_a_day(kind, trials, monkeypatch):
    trials += [Outcome(kind, "first"), Outcome("passed", "second")]
    trial.outcome_for(CPU)
    monkeypatch.setattr(time, "time", lambda now=time.time(): now + 25 * 3600)  # noqa: B008
    assert (trial.outcome_for(CPU).reason == "first") == (kind in ("passed", "wrong"))


def test_a_record_without_kinds_of_batch_is_read(memory):
    memory.mkdir()
    record = {"format_version": 1, "time": 0, "kind": "passed", "reason": "it was fast"}
    trial.record_path(CPU).write_text(json.dumps(record))
    assert trial.outcome_for(CPU) == Outcome("passed", "it was fast")


@pytest.fixture
def gpu(monkeypatch):
    """A machine on which nothing stands in the way of a trial."""
    monkeypatch.setattr(trial, "circumstances", lambda _: {})
    monkeypatch.setattr(trial, "withdrawn", set())
    monkeypatch.setattr(backends, "has", lambda *_: True)
    monkeypatch.setenv("CC", sys.executable)
    backends.first_choice.cache_clear()
    yield
    backends.first_choice.cache_clear()


@pytest.mark.parametrize("kind", ["passed", "slower", "wrong", "crashed", "hung"])
def test_auto_follows_the_trial_and_says_once_why_not(kind, trials, gpu, capsys):
    trials.append(Outcome(kind, "of this"))
    names = {backends.automatic(GPU) for _ in range(2)}
    lines = capsys.readouterr().err.splitlines()
    assert names == {"triton" if kind == "passed" else "portable"}
    assert ["of this" in x and "ext check" in x for x in lines] == [True] * (kind != "passed")


class StandIn(PortableBackend):
    name, survey = "triton", staticmethod(survey)


def test_auto_follows_the_trial_for_each_kind_of_batch(monkeypatch):
    monkeypatch.setattr(backends, "triton_backend", StandIn)
    times = {"small graphs": [1, 2], "large graphs": [1, 2], "hubs": [3, 2]}
    outcome = child.judge_speed(times, allowed_slowdown=1)
    monkeypatch.setattr(backends, "first_choice", lambda _: Choice("triton", "", outcome.slower_on))
    chosen = [shared_graph(*graph).backend.name for graph in (mesh(3), mesh(30), star(50))]
    assert outcome.passed and chosen == ["triton", "triton", "portable"]
    assert shared_graph(*star(50), backend="triton").backend.name == "triton"
    assert list(times) == [Facts(*facts).kind for facts in ((0, 0, 9), (0, 0, 900), (1, 0, 9))]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere Triton brings a compiler")
def test_the_lack_of_a_compiler_is_named_and_not_remembered(gpu, memory, monkeypatch):
    monkeypatch.delenv("CC")
    monkeypatch.setenv("PATH", "")
    assert "C compiler" in backends.choose(GPU).reason and not memory.exists()


def test_a_wrong_solve_turns_auto_away_at_once(trials, gpu):
    trials.append(Outcome("passed", ""))
    assert backends.automatic(GPU) == "triton"
    with backends.fixing_auto(GPU, "triton"):
        trial.withdraw(GPU, "it was wrong")
        assert backends.automatic(GPU) == "portable"
    assert backends.automatic(GPU) == "portable"


def test_the_choice_of_a_run_holds_for_its_own_device():
    with backends.fixing_auto(GPU, "triton"):
        assert [backends.automatic(device) for device in (GPU, CPU)] == ["triton", "cpu"]


def test_a_run_uses_triton_only_in_all_its_processes_and_from_its_start():
    assert joint_choice(["triton"] * 2, None) == joint_choice(["triton"], "triton") == "triton"
    assert joint_choice(["triton", "portable"], None) == "portable"
    assert (
        joint_choice(["triton"], "portable") == joint_choice(["portable"], "triton") == "portable"
    )
    assert joint_choice(["cpu"], "triton") == "cpu"
