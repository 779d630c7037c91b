"""Ordinary data gives useful predictions, or a line that says what is not used."""

from pathlib import Path
from unittest import mock

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score
from support.commands import command, rows
from support.user_data import molecule_table, people, write_tables
from torch_geometric.graphgym import register
from torch_geometric.nn import GraphConv
from torch_geometric.utils import from_smiles

from graphgps_ext import register_layer
from graphgps_ext.datasets.scaffolds import scaffold
from graphgps_ext.graphgym.registry import LAYERS

CONFIG = """
dataset: {format: files, dir: ., name: tables, task: node, split_mode: random, to_undirected: True}
model: {type: als_multi}
gnn: {layer_type: als, dim_inner: 16, layers_mp: 1}
optim: {max_epoch: 25, base_lr: 0.02}
"""
ENCODED = "model.type custom_gnn gnn.residual True dataset.node_encoder True "
LINEAR = ENCODED + "dataset.node_encoder_name LinearNode dataset.node_encoder_bn False "
OF_GRAPHS = "dataset.task graph gnn.head mlp_graph optim.max_epoch 8 dataset.to_undirected False "
RUN = "results/own/0"


def train(arguments=""):
    Path("own.yaml").write_text(CONFIG)
    command(f"train --cfg own.yaml --overwrite {arguments}")
    return rows("results/own/agg/test/best.json")[0]


def predict(arguments="--split all"):
    command(f"predict {RUN} --out out.csv --overwrite {arguments}")
    return pd.read_csv("out.csv")


def test_a_small_column_beside_a_huge_one(capsys):
    write_tables(people(), "tables", drop=["city"])
    assert train("metric_best accuracy dataset.preprocess False")["accuracy"] < 0.8
    assert train("metric_best accuracy")["accuracy"] > 0.9
    assert "income, small standardised" in capsys.readouterr().out


def test_held_out_rows_teach_the_encoding_nothing_and_new_graphs_get_it():
    network = people()
    write_tables(network, "tables")
    train("optim.max_epoch 2")
    before, held_out = predict(), list(predict("--split test")["node"])
    encodings = torch.load(f"{RUN}/ckpt/best.ckpt")["graphgps_ext"]["schema"]["encodings"]

    network.add_node("new", small=0.0, city="Bern")  # with no income, and no edges
    write_tables(network, "more", drop=["label"])
    after = predict("--data more")
    pd.testing.assert_frame_equal(after[:-1], before, atol=1e-4)
    assert 0 < after["probability_low"].iloc[-1] < 1

    network.remove_node("new")
    for name in held_out:
        network.nodes[name].update(income=1e9, city="Bern", small=None)
    write_tables(network, "tables")
    train("optim.max_epoch 1")
    assert torch.load(f"{RUN}/ckpt/best.ckpt")["graphgps_ext"]["schema"]["encodings"] == encodings


def test_a_run_without_an_encoding_refuses_gaps():
    network = people()
    write_tables(network, "tables", drop=["city"])
    train("optim.max_epoch 1 dataset.preprocess False")
    del network.nodes["n1"]["small"]
    write_tables(network, "more")
    with pytest.raises(SystemExit, match="row 3, column 'small': an empty cell"):
        predict("--data more")


@pytest.mark.parametrize(
    ("options", "are_used"),
    [
        ("", True),
        ("model.type als_single", True),
        ("model.type hoga_gat gnn.layer_type hoga", True),
        *((f"{LINEAR} gnn.layer_type {name}", True) for name in ("alsplus", "gcnconv", "appnp")),
        ("dataset.preprocess False", False),
        ("model.type hoga_grand gnn.layer_type hoga", False),
    ],
)
def test_edge_weights_are_used_or_a_line_says_not(options, are_used, capsys):
    network = people(40)
    write_tables(network, "tables")
    train(f"optim.max_epoch 1 {options}")
    assert ("Edge weights are not used" in capsys.readouterr().out) != are_used
    nx.set_edge_attributes(network, 1.0, "weight")
    write_tables(network, "even")
    assert predict().equals(predict("--data even")) != are_used


@pytest.mark.parametrize("weighted", [False, True])
def test_a_registered_layer_says_whether_it_takes_weights(weighted, capsys):
    def call(conv, x, batch):
        return conv(x, batch.edge_index, batch.edge_weight if weighted else None)

    write_tables(people(40), "tables")
    with mock.patch.dict(LAYERS), mock.patch.dict(register.layer_dict):
        register_layer("own", GraphConv, call, weighted=weighted)
        train(f"optim.max_epoch 1 {LINEAR} gnn.layer_type own")
    assert ("Edges are weighted" in capsys.readouterr().out) == weighted


def test_a_graph_without_features_gets_structural_ones(capsys):
    network = nx.barabasi_albert_graph(150, 2, seed=0)
    nx.write_edgelist(network, "edges.txt", data=False)
    Path("labels.txt").write_text("".join(f"{n} {int(d > 2)}\n" for n, d in network.degree))
    assert train("dataset.name edges.txt dataset.node_table labels.txt")["auc"] > 0.95
    assert "no features that differ" in capsys.readouterr().out
    pd.testing.assert_frame_equal(predict("--data edges.txt --nodes labels.txt"), predict())


def test_the_end_that_a_file_lists_first_makes_no_difference():
    pairs = sorted(nx.gnm_random_graph(60, 200, seed=0).edges)
    Path("edges.txt").write_text("".join(f"{a} {b}\n" for a, b in pairs))
    Path("flipped.txt").write_text("".join(f"{b} {a}\n" for a, b in pairs))
    Path("labels.txt").write_text("".join(f"{n} {n // 30}\n" for n in range(60)))
    train("dataset.name edges.txt dataset.node_table labels.txt optim.max_epoch 2")
    pd.testing.assert_frame_equal(predict("--data flipped.txt --nodes labels.txt"), predict())


def test_molecules_with_gaps_in_their_labels_and_a_scaffold_split(capsys):
    table = molecule_table()
    table.loc[::7, "active"], table.loc[3, "smiles"] = np.nan, "C1CC"
    table.to_csv("m.csv", index=False)
    best = train(
        f"{LINEAR} {OF_GRAPHS} dataset.name m.csv dataset.split_mode scaffold train.batch_size 8 "
        "dataset.task_type regression dataset.columns.label ['solubility','active'] "
        "optim.max_epoch 30 model.graph_pooling mean metric_best mae"
    )
    assert "row 5 ('C1CC')" in capsys.readouterr().out
    test, trained = predict(""), predict("--split train")
    assert not {*map(scaffold, test["smiles"])} & {*map(scaffold, trained["smiles"])}
    errors = test.iloc[:, 2:].to_numpy() - table.loc[test["graph"], ["solubility", "active"]]
    assert np.nanmean(errors.abs()) == pytest.approx(best["mae"], rel=1e-4)
    assert errors["solubility"].abs().mean() < 400 and errors["active"].abs().mean() < 0.3

    new = predict("--data m.csv")
    assert list(new["smiles"]) == list(table["smiles"]) and "row 5" in capsys.readouterr().err
    assert list(new.index[new["prediction_active"].isna()]) == [3]


def test_pygs_molecules_under_ogbs_encoders():
    table = molecule_table()
    graphs = [from_smiles(row.smiles).update({"y": row.active}) for row in table.itertuples()]
    torch.save(graphs, "m.pt")
    table.to_csv("m.csv")
    bonds = "dataset.edge_encoder True dataset.edge_encoder_name Bond train.batch_size 8"
    assert (
        train(f"{ENCODED} {OF_GRAPHS} {bonds} dataset.node_encoder_name Atom dataset.name m.pt")[
            "auc"
        ]
        > 0.8
    )
    pd.testing.assert_frame_equal(predict("--data m.csv"), predict("--data m.pt"))


def test_links_in_one_graph():
    network = nx.random_geometric_graph(150, 0.15, seed=0)
    for _, cells in network.nodes(data=True):
        cells["a"], cells["b"] = cells.pop("pos")
    nx.write_graphml(network, "g.graphml")
    best = train(f"{LINEAR} dataset.task link_pred dataset.name g.graphml")
    test = predict("")
    truth = [network.has_edge(*pair) for pair in zip(test["source"], test["target"])]
    assert roc_auc_score(truth, test["probability_1"]) == pytest.approx(best["auc"], abs=1e-3)
    assert best["auc"] > 0.8

    test[["source", "target"]].to_csv("pairs.csv", index=False)
    assert roc_auc_score(truth, predict("--data pairs.csv")["probability_1"]) > 0.8
    assert len(predict("--embeddings node")) == 150
    Path("pairs.csv").write_text("1,2\n3,999\n")
    with pytest.raises(SystemExit, match="row 2, column 'target': '999' is no node"):
        predict("--data pairs.csv")


def test_links_of_a_random_graph_cannot_be_told():
    """With a held-out edge among the inputs, its return probabilities and messages would show."""
    nx.write_edgelist(nx.gnm_random_graph(400, 1600, seed=0), "edges.txt", data=False)
    assert train(f"{LINEAR} dataset.task link_pred dataset.name edges.txt")["auc"] < 0.58
