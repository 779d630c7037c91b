"""Runs that are stopped, killed or damaged, and then go on."""

import os
import shutil
import signal
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from support import raw_files
from support.commands import command, outcome_of, rows
from support.isolated import run_python

from graphgps_ext.machine.signals import Stopped
from graphgps_ext.runner.training import loop

ALONE = "accelerator cpu num_threads 1"
NODE_TASK = f"train --cfg node/minesweeper-ALS {ALONE} gnn.layers_mp 2 optim.base_lr 0.02"
# Dropout, sign flips and negative pairs all draw random numbers.
BATCH_TASK = (
    f"train --cfg lrgb/pcqm-contact-GPS-ALS {ALONE} gt.layers 1 gt.dim_hidden 24 gnn.dim_inner 24 "
    "gt.dropout 0.2 train.batch_size 2 optim.num_warmup_epochs 2 optim.base_lr 0.01"
)
LINE = f"{BATCH_TASK} optim.max_epoch 4 train.ckpt_period 1"
RUN = Path("results/pcqm-contact-GPS-ALS/0")


@pytest.fixture(autouse=True)
def data(workplace):
    raw_files.heterophilous(Path("datasets"), "Minesweeper")
    raw_files.lrgb(Path("datasets"), "pcqm-contact")


@pytest.fixture
def calm():
    command(f"{LINE} out_dir calm")
    return outcome_of(Path("calm", *RUN.parts[1:]))


def stop_at(batch, line=LINE, number=signal.SIGTERM):
    """An epoch has 4 training batches and 4 of evaluation."""
    score_batch, calls = loop.score_batch, []

    def counted(*arguments):
        calls.append(None)
        if len(calls) == batch:
            os.kill(os.getpid(), number)
        return score_batch(*arguments)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Stopped) as stop:
        patch.setattr(loop, "score_batch", counted)
        command(line)
    assert stop.value.code == 128 + number


@pytest.mark.parametrize(
    "line",
    [
        f"{NODE_TASK} optim.max_epoch 120 train.ckpt_period 4 train.eval_period 3",
        f"{BATCH_TASK} optim.max_epoch 40 optim.batch_accumulation 3 num_workers 1 "
        "train.ckpt_minutes 0.0003",
    ],
    ids=["node", "batches"],
)
@pytest.mark.slow
def test_twenty_kills_change_nothing(line, tmp_path):
    source = "import sys, support.killing as k; k.run_calmly_and_killed(sys.argv[1])"
    outcome = run_python(source, [line], tmp_path)
    assert outcome.code == 0, outcome.output[-3000:]
    assert "Traceback" not in outcome.output and outcome.output.count("resuming at") >= 10
    (undisturbed,), (killed,) = Path("calm").glob("*/0"), Path("killed").glob("*/0")
    assert outcome_of(killed) == outcome_of(undisturbed)


@pytest.mark.parametrize(
    ("batch", "number", "position"),
    [
        (10, signal.SIGUSR1, "epoch 1 after batch 2"),
        (14, signal.SIGINT, "epoch 1 after batch 4"),
        (32, signal.SIGTERM, "epoch 3 after batch 4"),
    ],
)
@pytest.mark.slow
def test_a_signal_loses_no_step(batch, number, position, calm, capsys):
    stop_at(batch, number=number)
    assert f"stopped by {number.name} at {position}." in capsys.readouterr().out
    command(f"{LINE} num_workers 1")
    assert f"resuming at {position}\n" in capsys.readouterr().out
    assert outcome_of(RUN) == calm


def test_patience_runs_on_across_a_stop():
    line = f"{NODE_TASK} optim.base_lr 0 train.patience 7"
    stop_at(9, line)
    command(line)
    assert len(rows("results/minesweeper-ALS/0/train/stats.json")) == 8


def flip_a_weight(content):
    weight = torch.load(RUN / "ckpt/latest.ckpt")["state_dict"].popitem()[1]
    place = content.index(weight.numpy().tobytes())
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


@pytest.mark.parametrize("damage", [lambda content: content[:999], lambda _: b"", flip_a_weight])
@pytest.mark.slow
def test_a_damaged_checkpoint_falls_back_to_the_one_before(damage, calm, capsys):
    stop_at(18)
    latest = RUN / "ckpt/latest.ckpt"
    latest.write_bytes(damage(latest.read_bytes()))
    command(LINE)
    output = capsys.readouterr().out
    assert "latest.ckpt is damaged" in output and "resuming at epoch 2\n" in output
    assert outcome_of(RUN) == calm


def test_without_an_intact_checkpoint_the_rows_are_kept():
    stop_at(18)
    for path in RUN.glob("ckpt/*"):
        path.write_text("damaged")
    with pytest.raises(SystemExit, match=r"Every checkpoint .* is damaged.*start again"):
        command(LINE)
    assert len(rows(RUN / "train/stats.json")) == 2


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    "name", ["ckpt/latest.ckpt", "ckpt/best.ckpt", "val/stats.json", "run.json"]
)
@pytest.mark.slow
def test_a_full_disk_is_named_and_loses_nothing(name, calm):
    stop_at(18)
    (RUN / f"{name}.partial").symlink_to("/dev/full")
    with pytest.raises(SystemExit, match=f"Cannot write .*{name}: No space left.*Make room"):
        command(LINE)
    assert torch.load(RUN / "ckpt/latest.ckpt")["epoch"] >= 2
    command(LINE)
    assert outcome_of(RUN) == calm


def test_a_changed_run_is_not_resumed():
    stop_at(10)
    before = (RUN / "ckpt/latest.ckpt").read_bytes()
    message = r"gt.dropout \(0.2, now 0.1\), optim.max_epoch \(4, now 3\)\."
    with pytest.raises(SystemExit, match=message):
        command(f"{LINE} gt.dropout 0.1 optim.max_epoch 3")
    with pytest.raises(SystemExit, match=r"train\.auto_resume is off"):
        command(f"{LINE} train.auto_resume False")
    assert (RUN / "ckpt/latest.ckpt").read_bytes() == before


def test_data_may_move_but_not_change():
    stop_at(3, f"{NODE_TASK} optim.max_epoch 4")
    labels = raw_files.Y.copy()
    labels[0] = -1
    raw_files.heterophilous(Path("other"), "Minesweeper", labels=labels)
    with pytest.raises(SystemExit, match="the data in Minesweeper has changed"):
        command(f"{NODE_TASK} optim.max_epoch 4 dataset.dir other")
    shutil.move("datasets", "moved")
    command(f"{NODE_TASK} optim.max_epoch 4 dataset.dir moved")
    assert [row["epoch"] for row in rows("results/minesweeper-ALS/0/attempts.json")] == [0, 1]


def test_a_requeued_job_overwrites_all_but_its_own_work(monkeypatch, capsys):
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    stop_at(10, f"{LINE} --overwrite", signal.SIGINT)
    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")
    command(f"{LINE} --overwrite")
    assert "resuming at epoch 1" in capsys.readouterr().out
    monkeypatch.setenv("SLURM_JOB_ID", "8")  # Requeued before it could delete anything.
    command(f"{LINE} --overwrite")
    assert [attempt["slurm_job"] for attempt in rows(RUN / "attempts.json")] == ["8"]


def test_two_jobs_cannot_write_one_run():
    stop_at(10)
    with FileLock(RUN.parent / ".locks/0"):
        for more in "", "--overwrite", "seed 1 gt.dropout 0.1 --overwrite":
            with pytest.raises(SystemExit, match=f"Another job is writing {RUN}"):
                command(f"{LINE} {more}")
        command(f"{LINE} seed 1")
    assert len(rows(RUN / "train/stats.json")) == 1
