"""`graphgps-ext check`, with its children's work done in this process and on small batches."""

import json

import pytest
import torch
from support.commands import command
from support.versions import needs

from graphgps_ext.check import child, problems
from graphgps_ext.kernels import trial
from graphgps_ext.kernels.portable import PORTABLE


@pytest.fixture(autouse=True)
def small(monkeypatch):
    def run_here(task, _, **arguments):
        return json.loads(json.dumps(child.main(task, **arguments)))

    monkeypatch.setattr(trial, "run_child", run_here)
    for name in "lrgb_batch", "large_batch", "awkward_batch":
        graphs = [problems.mesh(4), problems.path(2)]
        monkeypatch.setattr(problems, name, lambda g=graphs: problems.batch_of(g, (5, 19)))


@pytest.mark.slow
def test_the_report(capsys):
    command("check --device cpu")
    report = capsys.readouterr().out
    cases = 2 + len(child.autocast_types(torch.device("cpu")))
    assert torch.__version__ in report and "`auto` picks cpu, as the tensors" in report
    assert report.count("| ok |") == 2 * 4 * cases and report.count("| GATv2Conv") == 2
    assert report.endswith("All results are right.\n")


@pytest.mark.slow
def test_a_wrong_gradient_fails_it(monkeypatch, capsys):
    right = PORTABLE.softmax_gradient
    monkeypatch.setattr(PORTABLE, "softmax_gradient", lambda *args: 1.01 * right(*args))
    with pytest.raises(SystemExit, match="1"):
        command("check --device cpu")
    report = capsys.readouterr().out
    assert "WRONG" in report.split("Back end portable")[1] and "FAILED: " in report


def test_a_child_that_crashes_fails_it(monkeypatch, capsys):
    monkeypatch.setattr(trial, "run_child", lambda *_, **__: trial.Outcome("crashed", "it fell"))
    with pytest.raises(SystemExit, match="1"):
        command("check --device cpu")
    assert "No result: it fell." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "message"), [("gpu", "must be cpu, cuda"), ("cuda:99", "sees no")]
)
def test_a_device_that_is_not_there(name, message):
    with pytest.raises(SystemExit, match=message):
        command(f"check --device {name}")


@needs("torch", "2.3")
def test_hoga_keeps_its_bound_under_float16():
    layer, cpu = problems.layers("portable")["HoGA"], torch.device("cpu")
    batch = problems.batch_of([problems.mesh(9), problems.star(70), problems.path(40)], (5, 19))
    expected = problems.training_step(layer, batch, cpu, torch.float64)()
    forward = torch.autocast("cpu", torch.float16)(problems.call)
    found = problems.training_step(layer, batch, cpu, torch.float32, forward)()
    assert max(problems.errors(found, expected)) < child.BOUNDS[torch.float16] / 10
