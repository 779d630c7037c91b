"""A run knows its data and its split."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from support.commands import command
from support.user_data import ring_nodes, write_ring
from torch_geometric.data import Data

import graphgps_ext

pytestmark = pytest.mark.slow
NODES = ring_nodes()
EDITS = {
    "shuffled": NODES.sample(frac=1, random_state=0),
    "longer": pd.concat([ring_nodes(30, seed=1).assign(id=range(120, 150)), NODES]),
    "relabelled": NODES.assign(label=NODES.label.to_numpy()[::-1]),
    "rounded": NODES.round(2).sample(frac=1, random_state=1),
    "one cell": NODES.assign(a=NODES.a.where(NODES.id != 7, 0.5)),
}
TUNED = "train --cfg mine.yaml name_tag tuned pretrained.dir results/mine"


@pytest.fixture(autouse=True)
def trained(workplace):
    write_ring(NODES)
    command("train --cfg mine.yaml")


def ids(run, split):
    command(f"predict results/{run} --split {split} --out ids.csv --overwrite")
    return set(pd.read_csv("ids.csv")["node"])


def report(capsys):
    capsys.readouterr()
    command("report results --format csv")
    return pd.read_csv(io.StringIO(capsys.readouterr().out), index_col="model")


@pytest.mark.parametrize("edit", EDITS)
def test_edited_data_gets_no_earlier_score_and_no_other_test_rows(edit):
    write_ring(EDITS[edit])
    for line in (
        "train --cfg mine.yaml",
        "train --cfg mine.yaml seed 1",
        "train --cfg mine.yaml optim.max_epoch 5",
        "lrgb --cfg mine.yaml --seeds 0",
        "predict results/mine/0",
    ):
        with pytest.raises(SystemExit, match="data in tables has changed"):
            command(line)
    with pytest.raises(ValueError, match="has changed"):
        graphgps_ext.load("results/mine/0").predict(split="val")
    assert len(ids("mine/0", "all")) == len(EDITS[edit])
    command("train --cfg mine.yaml --overwrite")
    assert len(ids("mine/0", "test")) == len(EDITS[edit]) / 5


def test_a_file_that_is_saved_again_is_the_same_data(capsys):
    before = ids("mine/0", "test")
    again = pd.read_csv("tables/nodes.csv")[["label", "a", "id"]].rename(columns=str.upper)
    again.to_csv("tables/nodes.csv", sep=";", decimal=",", index=False, lineterminator="\r\n")
    command("train --cfg mine.yaml")
    assert "finished earlier" in capsys.readouterr().out and ids("mine/0", "test") == before


def test_no_override_makes_trained_rows_test_rows():
    own = ids("mine/0", "test")
    assert ids("mine/0 seed 4 dataset.split_index 2", "test") == own
    write_ring(EDITS["rounded"], "copy")
    with pytest.raises(SystemExit, match="has changed"):
        ids("mine/0 dataset.name copy", "test")
    write_ring(ring_nodes(seed=9), "other")
    assert len(ids("mine/0 dataset.name other", "test")) == 24


def test_an_edited_split_file_is_refused():
    arguments = "train --cfg mine.yaml name_tag file dataset.split_file split.npz"
    np.savez("split.npz", train=range(80), val=range(80, 100), test=range(100, 120))
    command(arguments)
    np.savez("split.npz", train=range(40, 120), val=range(20), test=range(20, 40))
    with pytest.raises(SystemExit, match=r"split in .*split\.npz has changed"):
        command(arguments)
    assert ids("mine-file/0", "test") == set(range(100, 120))


def test_report_keeps_versions_of_the_data_apart(capsys):
    command("train --cfg mine.yaml --repeat 2")
    command("train --cfg mine.yaml --repeat 2 name_tag fixed dataset.split_seed 0")
    assert report(capsys)["pairs"].max() == 1  # Only seed 0 was tested on the same rows.
    write_ring(EDITS["relabelled"])
    command("train --cfg mine.yaml name_tag later seed 2")
    table = report(capsys)
    assert table.data["mine"] == table.data["mine-fixed"] != table.data["mine-later"]
    shutil.copytree("results/mine-later/2", "results/mine/2")
    with pytest.raises(SystemExit, match="runs of mine were trained on different data"):
        report(capsys)


def test_a_study_refuses_edited_data():
    Path("space.yaml").write_text("gnn.dropout: [0.0]")
    command("tune --cfg mine.yaml --space space.yaml --trials 1")
    write_ring(EDITS["relabelled"])
    with pytest.raises(SystemExit, match="other values of the data"):
        command("tune --cfg mine.yaml --space space.yaml --trials 2")


@pytest.mark.parametrize("edit", [None, "shuffled", "longer", "rounded"])
def test_fine_tuning_tests_on_nothing_that_was_trained_on(edit):
    seen = ids("mine/0", "train")
    write_ring(EDITS.get(edit, NODES))
    command(f"{TUNED} seed 1")
    held_out = ids("mine-tuned/1", "test") | ids("mine-tuned/1", "val")
    assert len(held_out) > 10 and not seen & held_out


def test_fine_tuning_keeps_other_shares_and_looks_through_a_chain_of_runs():
    seen = ids("mine/0", "train")
    write_ring(ring_nodes(seed=9), "other")
    command(f"{TUNED} dataset.name other")
    third = "name_tag third pretrained.dir results/mine-tuned dataset.split [0.2,0.2,0.6] seed 1"
    command(f"train --cfg mine.yaml {third}")
    assert len(ids("mine-third/1", "train")) == 24 and not seen & ids("mine-third/1", "test")


def test_links_may_pretrain_nodes_but_a_run_that_saw_every_edge_may_not_pretrain_links():
    start = "train --cfg mine.yaml model.type custom_gnn gnn.layers_pre_mp 1"
    command(f"{start} name_tag links dataset.task link_pred")
    command(f"{start} name_tag nodes pretrained.dir results/mine-links")
    assert len(ids("mine-nodes/0", "test")) == 24
    with pytest.raises(SystemExit, match="links that are held out here as edges"):
        command(f"{start} name_tag back dataset.task link_pred pretrained.dir results/mine-nodes")


def test_fine_tuning_refuses_a_given_split_that_leaks():
    np.savez("split.npz", train=range(80), val=range(80, 100), test=range(100, 120))
    with pytest.raises(SystemExit, match=r"trained on \d+ held-out rows, so the scores"):
        command(f"{TUNED} dataset.split_file split.npz")
    write_ring(ring_nodes(seed=9))
    command(f"{TUNED} dataset.split_file split.npz")
    assert ids("mine-tuned/0", "test") == set(range(100, 120))


def test_fine_tuning_recognises_graphs_in_another_set():
    ends = torch.tensor([[0], [1]])
    graphs = [Data(torch.randn(2, 3), ends, y=torch.tensor([n % 2])) for n in range(80)]
    short = {"optim.max_epoch": 1, "gnn.layers_mp": 1}
    first = graphgps_ext.train(graphs[:40], short, model="mlp")
    second = graphgps_ext.train(graphs, short | {"pretrained.dir": first.path}, model="mlp")
    seen, tested = first.predict(split="train").graph, second.predict(split="test").graph
    assert len(tested) > 5 and not set(seen) & set(tested)


def test_a_named_notebook_run_refuses_edited_data():
    call = {"data": "tables", "settings": {"optim.max_epoch": 1}, "model": "mlp"}
    graphgps_ext.train(**call, name="named")
    unnamed, stored = graphgps_ext.train(**call), Path("results/configs/named.yaml").read_text()
    write_ring(NODES)
    assert graphgps_ext.train(**call).path == unnamed.path
    write_ring(EDITS["longer"])
    with pytest.raises(ValueError, match="has changed"):
        graphgps_ext.train(**call, name="named")
    assert Path("results/configs/named.yaml").read_text() == stored
    assert graphgps_ext.train(**call).path != unnamed.path
