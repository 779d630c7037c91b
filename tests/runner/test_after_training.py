"""Embeddings, fine-tuning, and more epochs for a finished run."""

from pathlib import Path

import pandas as pd
import pytest
import torch
from support.commands import command, rows, timeless
from support.user_data import people, write_tables

RINGS = "train --cfg demo/rings-GPS-ALS train.enable_ckpt True optim.max_epoch 1"
OWN = """
dataset: {format: files, dir: ., name: tables, task: node, split_mode: random,
          node_encoder: True, node_encoder_name: LinearNode}
model: {type: custom_gnn}
gnn: {layer_type: als, dim_inner: 8, layers_mp: 1, residual: True}
optim: {max_epoch: 3, scheduler: none}
"""


@pytest.fixture
def own():
    write_tables(people(40), "tables")
    Path("own.yaml").write_text(OWN)


def weights(run, name="best"):
    return torch.load(f"results/{run}/ckpt/{name}.ckpt")["state_dict"]


def predict(run, arguments=""):
    command(f"predict results/{run} --out out.csv --overwrite {arguments}")
    return pd.read_csv("out.csv")


def test_embeddings_are_what_the_head_reads(own):
    command("train --cfg own.yaml")
    table = predict("own/0", "--embeddings node")
    weight, bias = (value for name, value in weights("own/0").items() if "post_mp" in name)
    chances = (torch.tensor(table.iloc[:, 2:].to_numpy()).float() @ weight.T + bias).sigmoid()
    assert list(table)[:3] == ["graph", "node", "embedding_0"] and table.shape == (40, 10)
    expected = predict("own/0", "--split all")["probability_low"]
    assert chances.flatten().tolist() == pytest.approx(list(expected), abs=1e-5)


def test_a_graphs_embedding_pools_its_nodes():
    command(f"{RINGS} model.graph_pooling mean")
    nodes, graphs = (
        predict("rings-GPS-ALS/0", f"--embeddings {level} --split val")
        for level in ("node", "graph")
    )
    pooled = nodes.drop(columns="node").groupby("graph", as_index=False).mean()
    pd.testing.assert_frame_equal(pooled, graphs, atol=1e-4)


@pytest.mark.parametrize("network", ["", "model.type als_multi dataset.node_encoder False"])
def test_fine_tuning_takes_the_network_and_the_encoding(own, network):
    command(f"train --cfg own.yaml gnn.dim_inner 12 dataset.node_encoder_bn False {network}")
    write_tables(people(50, seed=1), "other")
    tune = "train --cfg own.yaml dataset.name other pretrained.dir results/own seed 3 name_tag"
    command(f"{tune} frozen pretrained.freeze_main True")
    before, after = weights("own/0"), weights("own-frozen/3")
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert changed and all("post_mp" in name or ".head." in name for name in changed)

    command(f"{tune} still pretrained.reset_prediction_head False optim.base_lr 0.0")
    Path("results/own").rename("results/moved")
    pd.testing.assert_frame_equal(
        *(predict(run, "--data other") for run in ("own-still/3", "moved/0"))
    )


def test_mistakes_in_fine_tuning(own):
    command("train --cfg own.yaml")
    for arguments, message in {
        "pretrained.dir nowhere": "has no config.yaml",
        "pretrained.dir results/own/0 dataset.columns.ignore income": "has: income",
        "pretrained.dir results/own pretrained.reset_prediction_head False gnn.layers_post_mp 2": (
            "Set pretrained.reset_prediction_head True"
        ),
    }.items():
        with pytest.raises(SystemExit, match=message):
            command(f"train --cfg own.yaml name_tag new {arguments}")


def test_more_epochs_end_as_a_longer_run_would(own, capsys):
    command("train --cfg own.yaml --repeat 2")
    command("train --cfg own.yaml optim.max_epoch 6")
    said = capsys.readouterr().out
    assert "resuming at epoch 3" in said and "fewer epochs: 1" in said and "over 1 run" in said
    command("train --cfg own.yaml optim.max_epoch 6 name_tag long")
    for split in "train", "test":
        assert timeless(f"results/own/0/{split}/stats.json") == timeless(
            f"results/own-long/0/{split}/stats.json"
        )
    command("train --cfg own.yaml optim.max_epoch 6 seed 1")
    assert "over 2 runs" in capsys.readouterr().out


@pytest.mark.parametrize("scheduler", ["cos", "cosine_with_warmup optim.num_warmup_epochs 1"])
def test_more_epochs_join_the_longer_schedule(own, scheduler):
    for more in "", "optim.max_epoch 6", "optim.max_epoch 6 name_tag long":
        command(f"train --cfg own.yaml optim.scheduler {scheduler} {more}")
    extended, long = (rows(f"results/{name}/0/train/stats.json") for name in ("own", "own-long"))
    assert [row["lr"] for row in extended[3:]] == [row["lr"] for row in long[3:]]


@pytest.mark.parametrize(
    ("first", "then", "message"),
    [
        ("", "optim.max_epoch 2", "optim.max_epoch .3, now 2"),
        ("", "optim.max_epoch 6 gnn.dropout 0.5", "other values of gnn.dropout"),
        ("train.enable_ckpt False", "optim.max_epoch 6", "no checkpoint to go on from"),
    ],
)
def test_what_cannot_go_on_is_kept(own, first, then, message):
    command(f"train --cfg own.yaml {first}")
    with pytest.raises(SystemExit, match=message):
        command(f"train --cfg own.yaml {then}")
    assert Path("results/own/0/run.json").exists()
