"""A call leaves its process as it was, and Ctrl-C ends a command without a traceback."""

import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support.commands import command, outcome_of
from support.user_data import ring_nodes, write_ring
from torch_geometric import seed_everything
from torch_geometric.graphgym import register

import graphgps_ext
from graphgps_ext.pipeline import loading
from graphgps_ext.runner.training.loop import Loop

SHORT = {"optim.max_epoch": 2, "gnn.layers_mp": 1}


@pytest.fixture(autouse=True)
def tables(workplace):
    write_ring(ring_nodes())


@pytest.fixture
def ctrl_c():
    """Python's usual handler, which a background job lacks."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, before)


def draws():
    return random.random(), np.random.random(), torch.rand(1).item()  # noqa: NPY002


def test_generators_and_settings_stay_the_callers(config, monkeypatch):
    def state():
        handlers = [signal.getsignal(number) for number in signal.Signals]
        settings = torch.get_num_threads(), torch.are_deterministic_algorithms_enabled()
        return config.dump(), handlers, settings, dict(register.network_dict)

    monkeypatch.delitem(register.network_dict, "GPSModel", raising=False)
    seed_everything(7)
    expected, before = [draws() for _ in range(3)], state()
    seed_everything(7)
    run = graphgps_ext.train("tables", SHORT | {"num_threads": 2, "train.deterministic": True})
    drawn = [draws()]
    for call in run.predict, run.embed:
        call()
        drawn.append(draws())
    assert drawn == expected and state() == before


def test_threads_that_take_turns_at_each_step_do_as_each_does_alone(config, monkeypatch):
    """Both draw dropout, and GraphGym's own network reads its stage from `cfg` as it runs."""
    stock = {"model.type": "gnn", "gnn.layer_type": "gcnconv", "gnn.dropout": 0.5}
    before, end_epoch, meeting = config.dump(), Loop.end_epoch, threading.Barrier(2, timeout=60)

    def outcome(stage, folder):
        run = graphgps_ext.train(
            "tables", SHORT | stock | {"gnn.stage_type": stage, "out_dir": folder}
        )
        return outcome_of(run.path), [run.predict().to_dict() for _ in range(3)]

    stages = "stack", "skipsum"
    alone = [outcome(stage, f"alone-{stage}") for stage in stages]
    monkeypatch.setattr(Loop, "end_epoch", lambda *a: (meeting.wait(), end_epoch(*a)))
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(outcome, stages, stages)) == alone
    assert alone[0] != alone[1] and config.dump() == before


def test_ctrl_c_saves_a_run_and_then_reaches_the_caller(ctrl_c, monkeypatch, tmp_path):
    monkeypatch.setattr(Loop, "step", lambda _: ctrl_c())
    with pytest.raises(KeyboardInterrupt):
        graphgps_ext.train("tables", SHORT, name="mine")
    assert (tmp_path / "results/mine/0/ckpt/latest.ckpt").exists()


@pytest.mark.parametrize("disguise", [KeyboardInterrupt, ImportError, ValueError])
def test_ctrl_c_while_data_loads(ctrl_c, monkeypatch, capsys, disguise):
    def interrupted(*_):
        try:
            ctrl_c()
        except KeyboardInterrupt:
            raise disguise from None

    monkeypatch.setattr(loading, "read_graphs", interrupted)
    with pytest.raises(SystemExit, match="130"):
        command("train --cfg mine.yaml")
    assert capsys.readouterr().err == "graphgps-ext: stopped by Ctrl-C.\n"
