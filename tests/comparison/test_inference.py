"""What `compare` makes of a file, and where it asks."""

from pathlib import Path

import networkx as nx
import pytest
import torch
from support.long_range import write_small
from support.user_data import molecule_table, people, write_tables, write_tu
from torch_geometric.data import Data

from graphgps_ext.comparison import Request
from graphgps_ext.comparison.design import Design
from graphgps_ext.comparison.inference import data_settings
from graphgps_ext.pipeline.building import build, count_parameters
from graphgps_ext.pipeline.resolving import resolve
from graphgps_ext.runner.starting import run_data

KEYS = "task", "task_type", "split_mode", "columns.label"


def understood(data, **flags):
    settings, _ = data_settings(Request(data, **flags))
    return " ".join(str(settings.get(f"dataset.{key}", "")) for key in KEYS).strip()


def node_table(header, *columns):
    rows = [",".join(map(str, cells)) for cells in zip(range(100), *columns)]
    Path("nodes.csv").write_text("\n".join([f"id,{header}", *rows]))
    Path("edges.csv").write_text("source,target\n0,1\n")
    return "."


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("id,target,smile\nA,4.1,C\nB,5.2,N", {}, "regression scaffold ['target']"),
        ("a,b,mol,smiles\n0,,X1,C\n1,1,X2,N", {}, "classification_multilabel scaffold ['a', 'b']"),
        ("smiles,p,split\nC,0,train\nN,1,test\nO,1,valid", {}, "classification standard ['p']"),
        (
            "smiles,A,b\nC,.5,1\nN,1,2",
            {"labels": ["A"], "split": "random"},
            "regression stratified ['a']",
        ),
    ],
)
def test_molecules(text, flags, expected):
    Path("m.csv").write_text(text)
    assert understood("m.csv", **flags) == f"graph {expected}"


@pytest.mark.parametrize(
    ("header", "values", "flags", "expected"),
    [
        ("label", [1, 2, 3], {}, "classification"),
        ("kind", ["a", "b", "a", "b"], {}, "classification"),
        ("sign", [-1, 1], {}, "classification"),
        ("price", [*range(5, 50), 7], {}, "regression"),
        ("stars", [1, 2, 3], {"task": "regression"}, "regression"),
    ],
)
def test_columns(header, values, flags, expected):
    assert (
        understood(node_table(header, values), **flags)
        == f"node {expected} stratified ['{header}']"
    )


@pytest.mark.parametrize(
    ("header", "columns", "flags", "message"),
    [
        ("stars", [[1, 2, 3]], {}, "--task classification or --task regression"),
        ("label", [range(50)], {}, "--task classification or --task regression"),
        ("a,b", [[0, 1], [0, 1]], {}, "with --label.*: a, b"),
        ("label", [["ann", "bo", "cy"]], {}, "occur once.*--label"),
        ("label,split", [[0, 1], ["train", "test"]], {}, "--split random"),
        ("label", [[0, 1]], {"task": "link", "split": "standard"}, "draws its own split"),
        ("label", [[1, 1]], {}, "nothing to learn"),
        ("price", [[0, 1]], {"labels": ["prize"]}, "Did you mean 'price'"),
        ("price", [[0, 1]], {"level": "graph"}, "no table of graphs"),
    ],
)
def test_where_it_would_have_to_guess(header, columns, flags, message):
    with pytest.raises(ValueError, match=message):
        understood(node_table(header, *columns), **flags)


def test_other_sources():
    write_tu("set")
    assert understood("set") == "graph classification stratified ['label']"
    assert understood("chains") == "node classification standard"
    write_small("datasets")
    assert understood("distance", task="regression") == "graph regression standard"
    assert understood("KarateClub") == "node classification stratified"
    edges = torch.tensor([[0], [1]])
    torch.save([Data(torch.ones(3, 1), edges, y=torch.rand(3)) for _ in range(2)], "a.pt")
    assert understood("a.pt") == "node regression stratified"
    assert understood("a.pt", level="graph") == "graph regression stratified"
    torch.save([Data(torch.ones(3, 1), edges, y=sign) for sign in (-1.0, 1.0)], "a.pt")
    with pytest.raises(ValueError, match="numbered from 0"):
        understood("a.pt", task="classification")
    nx.write_edgelist(nx.path_graph(4), "edges.txt")
    assert understood("edges.txt", task="link") == "link_pred"
    with pytest.raises(ValueError, match=r"--nodes.*--task link"):
        understood("edges.txt")
    with pytest.raises(ValueError, match=r"does not exist.*Did you mean 'edges.txt'"):
        understood("egdes.txt")


def test_the_models_have_one_budget():
    molecule_table().to_csv("m.csv")
    design = Design(Request("m.csv", ["solubility"], seeds=2), "cache")
    for name in design.models:
        data = run_data(resolve(design.settings(name)))
        assert count_parameters(build(data.config)) == pytest.approx(20_000, rel=0.1)
        assert ("pestat_RWSE" in data.inputs().graphs[0]) == (name != "mlp")


def test_another_split_column_is_other_data():
    digests = set()
    for parts in ["train", "val", "test"], ["val", "train", "test"]:
        molecule_table().assign(split=parts * 20).to_csv("m.csv")
        digests.add(Design(Request("m.csv", ["active"]), "cache").dataset.fingerprint)
    assert len(digests) == 2


def test_a_large_graph_is_trained_whole_unless_memory_is_short(monkeypatch):
    write_tables(people(3200), "tables")
    whole = Design(Request("tables", minutes=0.1), "cache")
    kept = Design(Request("tables"), "cache", {"train.train_parts": 16})
    monkeypatch.setattr("graphgps_ext.comparison.design.usable_memory", lambda: 50_000_000)
    cut = Design(Request("tables", minutes=100), "cache")
    assert cut.settings("gcn")["train.sampler"] == "cluster" and cut.batches_per_pass > 1
    assert "train.sampler" not in whole.settings("gcn") and whole.runs_in_memory > 1
    assert whole.settings("gps")["val.sampler"] == "cluster"
    assert all(any("gps attends" in line for line in d.description()) for d in (whole, cut))
    assert kept.settings("alsplus-short")["train.train_parts"] == 16 and kept.batches_per_pass == 8
