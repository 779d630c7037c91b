"""A call leaves its process as it was, and Ctrl-C ends a command without a traceback."""

import random
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support.commands import command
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


def test_threads_train_to_the_score_of_the_main_one():
    def score(model, folder):
        return graphgps_ext.train("tables", SHORT | {"out_dir": folder}, model=model).score

    with ThreadPoolExecutor(2) as pool:
        scores = list(pool.map(score, ["gcn", "alsplus"], "ab"))
    assert scores == [score("gcn", "c"), score("alsplus", "d")]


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
