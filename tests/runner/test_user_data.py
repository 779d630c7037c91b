"""Training on the user's own files, and predicting from the result."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import metrics
from support import raw_files
from support.commands import command, rows
from support.graphs import mesh
from torch_geometric.data import Data

CONFIG = """
dataset: {format: files, dir: ., name: graphs.pt, task: graph, split_mode: random,
          node_encoder: True, node_encoder_name: LinearNode, node_encoder_bn: False}
model: {type: custom_gnn, graph_pooling: mean}
gnn: {layer_type: als, residual: True}
optim: {max_epoch: 12, base_lr: 0.02}
"""
RUN = Path("results/own/0")


def train(arguments=""):
    Path("own.yaml").write_text(CONFIG)
    command(f"train --cfg own.yaml {arguments}")
    losses = [row["loss"] for row in rows(RUN / "train/stats.json")]
    assert losses[-1] < losses[0]
    return rows("results/own/agg/test/best.json")[0]


def predict(arguments=""):
    command(f"predict {RUN} --out out.csv --overwrite {arguments}")
    return pd.read_csv("out.csv")


def save_ten(label):
    """The second has one node and no edges."""
    shapes = [mesh(3), (torch.empty(2, 0).long(), 1), *[mesh(2), mesh(4)] * 4]
    graphs = [Data(torch.rand(n, 3) + k % 2, edges) for k, (edges, n) in enumerate(shapes)]
    for k, graph in enumerate(graphs):
        graph.y = label(k, graph)
    torch.save(graphs, "graphs.pt")
    return graphs


def write_tables(folder, order=slice(None)):
    ids = ["=1+1", *(f"n{node}" for node in range(1, raw_files.NODES))]
    nodes = pd.DataFrame(raw_files.X, columns=list("abcd")).assign(name=ids, note="text")
    nodes["kind"] = np.array(["even", "odd"])[raw_files.Y]
    nodes.loc[5, "kind"] = ""
    Path(folder).mkdir()
    nodes.iloc[order, order].to_csv(f"{folder}/nodes.csv", index=False)
    edges = pd.DataFrame(np.array(ids)[raw_files.EDGES], columns=["source", "target"])
    edges.to_csv(f"{folder}/edges.csv", index=False)


@pytest.mark.parametrize(
    ("label", "options", "outputs"),
    [
        (lambda k, _: k % 2, "", "prediction probability_0 probability_1"),
        (lambda k, _: k % 2 * 2, "gnn.layer_type hoga", "probability_1 probability_2"),
        (lambda _, graph: graph.x.mean(), "dataset.task_type regression", "prediction_0"),
        (lambda _, graph: graph.x.mean(0), "dataset.task_type regression", "prediction_2"),
        (
            lambda k, _: torch.tensor([k % 2, torch.nan if k < 3 else 1]),
            "dataset.task_type classification_multilabel metric_best loss",
            "probability_0 probability_1",
        ),
        (lambda _, graph: (graph.x[:, 0] > 1).long(), "dataset.task node", "node probability_1"),
        (
            lambda _, graph: (graph.x[:, 0] > 1).long(),
            "dataset.task node model.type als_single dataset.node_encoder False",
            "node probability_1",
        ),
    ],
)
@pytest.mark.slow
def test_ten_data_objects(label, options, outputs):
    save_ten(label)
    train(options)
    table = predict("--split all")
    assert list(table)[-1] == outputs.split()[-1]
    assert set(outputs.split()) < set(table) and set(table["graph"]) == set(range(10))
    pd.testing.assert_frame_equal(predict("--data graphs.pt"), table)


def test_predictions_give_the_reported_score_from_any_folder(monkeypatch):
    graphs = save_ten(lambda _, graph: graph.x.mean())
    np.savez("split.npz", train=range(5), val=[5, 6], test=[7, 9])
    best = train("dataset.task_type regression dataset.split_file split.npz")
    run = RUN.resolve()
    monkeypatch.chdir("results")
    command(f"predict {run}")
    table = pd.read_csv(run / "predictions/test.csv")
    assert list(table["graph"]) == [7, 9]
    error = metrics.mean_absolute_error([graphs[7].y, graphs[9].y], table["prediction_0"])
    assert error == pytest.approx(best["mae"], abs=1e-5)


def test_tables_with_string_ids_and_new_tables_in_another_order():
    write_tables("old")
    write_tables("new", order=slice(None, None, -1))
    columns = "dataset.columns.id Name dataset.columns.label kind dataset.columns.ignore note"
    best = train(f"dataset.name old dataset.task node dataset.to_undirected True {columns}")
    test = predict()
    right = test["prediction"] == [["even", "odd"][int(name[-1]) % 2] for name in test["node"]]
    assert len(test) == 6 and right.mean() == pytest.approx(best["accuracy"], abs=1e-4)
    assert "n5" not in {*test["node"], *predict("--split train")["node"]}

    old, new = predict("--split all"), predict("--data new")[::-1].reset_index(drop=True)
    pd.testing.assert_frame_equal(old, new, atol=1e-4)
    assert old["node"][0] == "'=1+1" and "probability_odd" in old


def test_an_npz_with_its_own_splits_in_gps():
    raw_files.heterophilous(Path(), "mine")
    train(
        f"dataset.name {next(Path().rglob('mine.npz'))} dataset.task node dataset.split_mode "
        "standard dataset.split_index 2 model.type GPSModel gnn.dim_inner 64 gt.layers 1 "
        "gt.layer_type ALS+Transformer dataset.node_encoder_name RWSE posenc_RWSE.enable True "
        "posenc_RWSE.model mlp posenc_RWSE.kernel.times [2,4] optim.base_lr 0.002"
    )
    assert list(predict()["node"]) == list(raw_files.MASKS[2, 2].nonzero()[0])


@pytest.mark.parametrize(
    ("label", "options", "message"),
    [
        (lambda k, _: k / 4, "", "Graph 1: Labels for classification must be whole"),
        (lambda k, _: None, "", "Graph 0: It has no y"),
        (lambda k, _: 10**9, "", "10,000 is the most"),
        (lambda k, _: k, "dataset.task_type classification_multilabel", "Graph 2.*0, 1 or missing"),
        (lambda _, g: g.x[:, 0], "dataset.task_type regression", "set dataset.task node"),
        (lambda k, _: k, "dataset.split_mode standard", "no standard split"),
        (lambda k, _: k, "dataset.edge_encoder True", "There are no edge features"),
        (lambda k, _: 1, "metric_best auc", "auc is undefined on the"),
    ],
)
def test_mistakes_are_named(label, options, message):
    save_ten(label)
    with pytest.raises(SystemExit, match=message):
        train(options)
    assert not list(Path().rglob("stats.json"))


def test_predict_refuses_and_loses_nothing():
    save_ten(lambda k, _: k % 2)
    train()
    predict()
    before = Path("out.csv").read_bytes()
    torch.save(Data(torch.ones(9, 5), mesh(3)[0]), "wide.pt")
    for arguments, message in {
        f"{RUN}": "out.csv exists",
        f"{RUN} --overwrite --data wide.pt": "wide.pt: .*trained on 3 columns",
        f"{RUN} --overwrite gnn.dim_inner 8": "does not fit",
        "results/own": "such as results/own/0",
    }.items():
        with pytest.raises(SystemExit, match=message):
            command(f"predict {arguments} --out out.csv")
    (RUN / "ckpt/best.ckpt").write_bytes(b"half")
    with pytest.raises(SystemExit, match="damaged"):
        predict()
    assert Path("out.csv").read_bytes() == before
