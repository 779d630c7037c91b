"""The shipped configs follow from their table, and each of them trains."""

import runpy
from pathlib import Path

import pytest
from support import raw_files
from support.commands import command, rows
from support.long_range import write_small
from support.real_networks import write_power_flow, write_real

from graphgps_ext.common.config_files import read_settings, shipped_configs

ONE_STEP = "optim.max_epoch 1 train.batches_per_epoch 1 train.batch_size 4 train.train_parts 4"
# A host's config names components that only hosts have.
OURS_INSTEAD = {"labelled_node": "gnn.head inductive_node"}


def test_the_files_are_those_of_the_table():
    texts = runpy.run_path(str(Path(__file__).parents[1] / "configs/write.py"))["config_texts"]()
    assert texts == {path: path.read_text("utf-8") for path in shipped_configs().values()}


def write_stand_in(name, data):
    folder = Path("datasets")
    if name.startswith("node/"):
        raw_files.WRITERS[data["name"]](folder, data["name"])
    elif name.startswith("lrgb/") or "peptides" in name:
        raw_files.lrgb(folder, name)
    elif name.startswith("long_range/"):
        write_small(folder, data["name"])
    elif data["format"] == "PowerFlow":
        write_power_flow(folder, data["name"])
    elif name.startswith("real/"):
        write_real(folder)


@pytest.mark.slow
@pytest.mark.parametrize("name", shipped_configs())
def test_it_builds_its_model_and_takes_a_step(name, workplace):
    settings = read_settings(shipped_configs()[name])
    write_stand_in(name, settings["dataset"])
    ours = OURS_INSTEAD.get(settings["gnn"].get("head"), "")
    command(f"train --cfg {name} {ONE_STEP} {ours} train.enable_ckpt False")
    (row,) = rows(Path("results", Path(name).name, "0/train/stats.json"))
    assert row["loss"] > 0 and row["params"] > 100
