"""Several processes, and mixed precision."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from support import raw_files
from support.commands import command, rows, timeless, wait_until
from support.targets import needs_gpu
from torch_geometric.data import Data

from graphgps_ext.runner.training.batches import Loader, ManyGraphs

# 9 training graphs in batches of 4 leave one process without a share of the last. The other splits
# have 5 and 2 graphs. Without dropout and batch norm, the processes' gradients add up exactly.
LINE = (
    "train --cfg lrgb/peptides-func-GPS-ALS accelerator cpu num_threads 1 gt.layers 1 "
    "gt.dim_hidden 24 gnn.dim_inner 24 gt.dropout 0 gt.attn_dropout 0 gnn.dropout 0 "
    "gt.batch_norm False dataset.node_encoder_name Atom posenc_LapPE.enable False "
    "posenc_RWSE.enable False train.batch_size 4 optim.num_warmup_epochs 0 optim.optimizer sgd "
    "optim.base_lr 0.05 dataset.split_file split.npz"
)


def start(line):
    return subprocess.Popen([sys.executable, "-m", "graphgps_ext", *line.split()])


@pytest.fixture
def molecules():
    raw_files.lrgb(Path("datasets"), "peptides-func")
    np.savez("split.npz", train=range(9), val=range(9, 14), test=range(14, 16))


@pytest.mark.slow
def test_two_processes_train_and_evaluate_as_one_does_across_a_stop(molecules, capfd):
    line = f"{LINE} optim.max_epoch 30"
    command(f"{line} out_dir one")
    capfd.readouterr()
    one, two = Path("one/peptides-func-GPS-ALS/0"), Path("results/peptides-func-GPS-ALS/0")
    with start(f"{line} devices 2") as leader:
        wait_until(lambda: (two / "test/stats.json").exists() or leader.poll() is not None)
        os.kill(leader.pid, signal.SIGTERM)
    assert leader.returncode == 128 + signal.SIGTERM
    assert start(f"{line} devices 2").wait() == 0
    output = capfd.readouterr()
    assert output.out.count("best epoch") == 31 and "Traceback" not in output.err

    assert [attempt["processes"] for attempt in rows(two / "attempts.json")] == [2, 2]
    for split in "train", "val", "test":
        alone, shared = (timeless(run / split / "stats.json") for run in (one, two))
        for expected, row in zip(alone, shared):
            scores = [key for key in expected if not key.startswith("solver_steps")]
            assert [row[k] for k in scores] == pytest.approx(
                [expected[k] for k in scores], abs=2e-4
            )


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_each_graph_counts_once(size, lent_config):
    graphs = [Data(x=torch.tensor([[number]])) for number in range(23)]
    part = torch.bucketize(torch.arange(23), torch.tensor([12, 19]))
    masks = {split: part == index for index, split in enumerate(("train", "val", "test"))}
    settings = lent_config("train.batch_size 4")
    team = [
        ManyGraphs(Loader(graphs, settings), masks, settings, rank, size) for rank in range(size)
    ]
    steps = [list(member.training(epoch=0, start=0)) for member in team]
    assert {len(own) for own in steps} == {4}
    seen = [batch.x for own in steps for batch, counts in own if counts]
    seen += [batch.x for member in team for batch, _ in member.evaluation()]
    assert sorted(torch.cat(seen).flatten().tolist()) == list(range(23))


@pytest.mark.parametrize(
    "config", ["vocsuperpixels-GPS-ALS", "peptides-struct-GPS-HoGA", "pcqm-contact-ALS"]
)
@pytest.mark.parametrize(
    "where",
    [
        "cpu bf16-mixed",
        *(pytest.param(f"cuda {kind}-mixed", marks=needs_gpu) for kind in ("bf16", "16")),
    ],
)
def test_mixed_precision_follows_full_precision(config, where):
    accelerator, precision = where.split()
    raw_files.lrgb(Path("datasets"), config)
    line = (
        f"train --cfg lrgb/{config} gnn.layers_mp 2 gt.layers 1 optim.max_epoch 3 "
        f"optim.num_warmup_epochs 0 train.batch_size 4 accelerator {accelerator}"
    )
    command(f"{line} out_dir full")
    command(f"{line} out_dir mixed precision {precision}")
    full, mixed = (
        [row["loss"] for row in rows(f"{name}/{config}/0/train/stats.json")]
        for name in ("full", "mixed")
    )
    assert mixed != full and mixed == pytest.approx(full, rel=0.2)


@pytest.mark.parametrize(
    ("arguments", "environment", "message"),
    [
        ("devices 2", {}, "single graph is one batch"),
        ("devices 0", {}, "devices must be at least 1"),
        ("num_nodes 2", {}, "by srun or torchrun"),
        ("devices 4", {"SLURM_STEP_NUM_TASKS": "2"}, "devices 4 .* but 2 processes"),
        ("", {"SLURM_STEP_NUM_TASKS": "3", "SLURM_STEP_NUM_NODES": "2"}, "--ntasks-per-node"),
        ("precision 16-mixed", {}, "use bf16-mixed"),
        ("precision bf16", {}, "bf16-mixed"),
    ],
)
def test_impossible_layouts(arguments, environment, message, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ | environment)
    with pytest.raises(SystemExit, match=message):
        command(f"train --cfg demo/chains-ALS accelerator cpu {arguments}")
    assert not Path("results").exists()
