"""Training on a stand-in for a GPU, which refuses mixed devices and records the host's waits."""

import json
from pathlib import Path

import pytest
from support import raw_files
from support.commands import command, rows
from support.isolated import run_python

SMALL = "gnn.layers_mp 1 gt.layers 1 gnn.dim_inner 20 gt.dim_hidden 20 gnn.als.heads 2"
SHORT = "optim.max_epoch 2 optim.num_warmup_epochs 1 train.batch_size 4"
NO_DROPOUT = "gnn.dropout 0.0 gt.dropout 0.0 gt.attn_dropout 0.0 gnn.hoga.attn_dropout 0.0"
SCRIPT = """
import json
from support import other_device
from graphgps_ext.cli import main
from graphgps_ext.runner.training.loop import Loop

steps, step, reads = [], Loop.step, other_device.reads
Loop.step = lambda loop: (step(loop), steps.append(reads[:]), reads.clear())
other_device.install()
main()
json.dump(steps, open("reads.json", "w"))
"""
# The structure's checks and the plain solver wait, and so do PyG's pooling and padding.
MAY_WAIT = {"indices.py", "hops.py", "routes.py", "powers.py", "solve.py", "iteration.py"}
MAY_WAIT |= {"gps.py", "heads.py", "links.py"}
MAY_WAIT |= {"preparation.py"}  # ALS+ compares the edges with those that the host has seen.


@pytest.mark.parametrize(
    ("config", "options"),
    [
        ("lrgb/peptides-func-GPS-ALS", ""),
        ("lrgb/vocsuperpixels-ALS", ""),
        ("lrgb/peptides-struct-ALSPlus", ""),
        ("lrgb/pcqm-contact-HoGA", ""),
        ("node/cora-HoGA-GRAND", ""),
        ("node/minesweeper-ALS", "gnn.als.asym False train.sampler cluster train.train_parts 8"),
    ],
)
@pytest.mark.slow
def test_training_gives_the_cpus_losses_and_metrics_do_not_wait(config, options, tmp_path):
    folder, name = config.split("/")
    if folder == "lrgb":
        raw_files.lrgb(Path("datasets"), name)
    else:
        dataset = name.split("-")[0].capitalize()
        raw_files.WRITERS[dataset](Path("datasets"), dataset)
    line = (
        f"train --cfg {config} {SMALL} {SHORT} {NO_DROPOUT} {options} gnn.grand.input_dropout 0.0"
    )
    outcome = run_python(SCRIPT, line.split(), tmp_path)
    assert outcome.code == 0, outcome.output
    command(f"{line} out_dir on-cpu")

    for split in "train", "val":
        ours, theirs = (rows(f"{out}/{name}/0/{split}/stats.json") for out in ("results", "on-cpu"))
        assert [row["loss"] for row in ours] == pytest.approx([r["loss"] for r in theirs], abs=1e-3)
    assert rows(f"results/{name}/0/attempts.json")[0]["backends"] == ["portable"]
    steps = json.loads(Path("reads.json").read_text())
    if len(steps) > 2 and not options:  # The second step follows no evaluation.
        assert set(steps[1]) - {"deferred.py"} <= MAY_WAIT
