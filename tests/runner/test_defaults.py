"""Default settings give right numbers."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from support.commands import command, rows
from support.user_data import ring_nodes, write_ring
from torch_geometric import datasets
from torch_geometric.data import Data

import graphgps_ext
from graphgps_ext.comparison.design import Design
from graphgps_ext.comparison.request import Request
from graphgps_ext.datasets.generated import rings

RUN = Path("results/mine/0")


def train(arguments=""):
    command(f"train --cfg mine.yaml --overwrite {arguments}")
    return rows("results/mine/agg/test/best.json")[0]


def parts():
    return dict(np.load(RUN / "data.npz"))


def test_the_scale_of_the_labels_changes_neither_the_best_epoch_nor_the_digits(capsys):
    nodes, outcomes = ring_nodes(), []
    for scale in 1, 5e-6, 1e-9:
        write_ring(nodes.assign(label=scale * nodes.a))
        best = train("dataset.task_type regression model.loss_fun l1 optim.max_epoch 12")
        command("report results")
        said = capsys.readouterr().out
        printed = float(re.search(r"test mae (\S+) ±", said)[1])
        reported = float(re.findall(r"(\S+) ± ", said)[-1])
        scores = [best["mae"], printed, reported, graphgps_ext.load(RUN).score]
        outcomes.append([best["epoch"], *np.divide(scores, scale)])
    assert outcomes[0][0] > 0
    np.testing.assert_allclose(outcomes, [outcomes[0]] * 3, rtol=2e-3)


@pytest.mark.parametrize("part", ["train", "val", "test"])
def test_a_part_that_lacks_a_class_is_refused(part):
    nodes = ring_nodes().assign(split=["train", "val", "test"] * 40)
    nodes.loc[nodes.split == part, "label"] = 0
    write_ring(nodes)
    with pytest.raises(SystemExit, match=f"{part} part has no label of the class '1'.*no AUC"):
        train("dataset.split_mode standard")
    assert "accuracy" in train("dataset.split_mode standard metric_best accuracy")


@pytest.mark.parametrize("seed", [0, 1])
def test_a_random_split_owes_nothing_to_the_seed_that_placed_the_labels(seed):
    nodes = ring_nodes(300).assign(label=0)
    nodes.loc[np.random.default_rng(seed).permutation(300)[:60], "label"] = 1
    write_ring(nodes)
    train(f"dataset.split_seed {seed}")
    for split in "train", "val", "test":
        assert nodes.label[parts()[split]].mean() == pytest.approx(0.2, abs=0.02)


def test_files_are_preprocessed_whatever_their_names():
    nodes = ring_nodes(300).assign(b=np.random.default_rng(1).integers(20_000, 90_000, 300))
    write_ring(nodes)
    write_ring(nodes, "others", "my_")
    for setting, is_learned in ("", True), ("dataset.preprocess False", False):
        first, second = (
            train(f"optim.max_epoch 30 dataset.name {name} {setting}")["auc"]
            for name in ("tables", "others")
        )
        assert first == second and (first > 0.9) == is_learned
        assert graphgps_ext.load(RUN).settings["dataset.preprocess"] is is_learned


def test_train_and_compare_give_an_edge_list_the_same_directions(capsys):
    write_ring(ring_nodes())
    train("dataset.name tables/edges.csv dataset.node_table tables/nodes.csv")
    assert "240 edges" in capsys.readouterr().out
    design = Design(Request("tables/edges.csv", nodes="tables/nodes.csv"), "cache")
    assert "240 edges" in design.description()[0]
    train("dataset.to_undirected False")
    said = capsys.readouterr().out
    assert "120 edges" in said and "Edges go one way. dataset.to_undirected" in said


def test_a_table_that_lists_both_directions_keeps_their_own_features():
    write_ring(ring_nodes())
    forth = pd.read_csv("tables/edges.csv").assign(flow=1.5)
    back = pd.DataFrame({"source": forth.target, "target": forth.source, "flow": -1.5})
    pd.concat([forth, back[1:]]).to_csv("tables/edges.csv", index=False)
    (graph,) = Design(Request("tables"), "cache").first.inputs().graphs
    assert graph.edge_attr.unique(return_counts=True)[1].tolist() == [119, 121]


def test_a_class_that_ignores_split_has_no_standard_one(monkeypatch):
    class Whole(list):
        def __init__(self, split="train"):
            super().__init__(rings(30))

    monkeypatch.setattr(datasets, "Whole", Whole, raising=False)
    arguments = "train --cfg demo/rings-GPS-ALS dataset.format PyG-Whole optim.max_epoch 1"
    with pytest.raises(SystemExit, match="no standard split"):
        command(f"{arguments} dataset.split_mode standard")
    command(arguments)
    assert "30 graphs (18 / 6 / 6)" in Path("results/rings-GPS-ALS/0/logging.log").read_text()


@pytest.mark.parametrize("network", ["custom_gnn", "gnn"])
def test_an_edge_encoder_needs_no_node_encoder(network):
    ends = torch.stack([torch.arange(60), torch.arange(60).roll(1)])
    torch.save(Data(torch.randn(60, 7), ends, torch.randn(60, 2), torch.arange(60) % 2), "g.pt")
    write_ring(ring_nodes())
    edges = "dataset.edge_encoder True dataset.edge_encoder_name LinearEdge"
    assert train(f"dataset.name g.pt model.type {network} gnn.layers_pre_mp 1 {edges}")["loss"] < 2


def test_a_tuned_config_keeps_the_split_that_chose_it():
    write_ring(ring_nodes())
    Path("space.yaml").write_text("gnn.dropout: [0.0]")
    command("tune --cfg mine.yaml --space space.yaml --trials 1 seed 3")
    command("train --cfg results/mine-study/mine-tuned.yaml --repeat 2")
    command("train --cfg mine.yaml seed 3")
    runs = "mine/3", "mine-tuned/3", "mine-tuned/4"
    assert len({np.load(f"results/{run}/data.npz")["test"].tobytes() for run in runs}) == 1
