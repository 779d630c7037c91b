"""Molecules, networks, edge lists, TU folders and data sets by name."""

import gzip
from pathlib import Path

import networkx as nx
import pytest
import torch
from support.user_data import load_user_files, write_tu
from torch_geometric.io import read_tu_data

from graphgps_ext.datasets import load_benchmark
from graphgps_ext.datasets.user_files import Columns
from graphgps_ext.datasets.user_files.parsing import molecule_files, opening

pytestmark = pytest.mark.usefixtures("workplace")
PER_GRAPH = {"labels_per_graph": True}
MOLECULES = "name,smiles,label\nethanol,CCO,1\nsalt,[Na+].[Cl-],\nbenzene,c1ccccc1,0\n"


def read(name, text=None, nodes=None, **columns):
    if text is not None:
        Path(name).write_text(text)
    if nodes is not None:
        Path("table.txt").write_text(nodes)
    return load_user_files(Path(name), Columns(**columns), nodes=nodes and Path("table.txt"))


def named_edges(result):
    return sorted(tuple(result.node_ids[0][n] for n in pair) for pair in result[0].edge_index.T)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "My SMILES\n\n" + text.replace(",", ";").replace("smiles", "Canonical SMILES"),
        lambda text: text.replace(",", " \t").replace("smiles", "smile").replace("1\n", "1.0\n", 1),
    ],
)
def test_molecules(change):
    result = read("a.csv", change(MOLECULES), **PER_GRAPH)
    assert [(graph.x[:, 0] + 1).tolist() for graph in result] == [[6, 6, 8], [11, 17], [6] * 6]
    assert [graph.num_edges for graph in result] == [4, 0, 12]
    assert torch.cat([graph.y for graph in result]).nan_to_num(-1).tolist() == [[1], [-1], [0]]
    assert list(result.unused.values()) == [["name"]]


@pytest.mark.parametrize("bad", ["C1CC", "", "CC O", "C(C)(C)(C)(C)C"])
def test_a_bad_smiles_is_named_with_its_row_and_has_no_label(bad):
    result = read("a.csv", f"Title\n{MOLECULES}\nodd,{bad},1\n", **PER_GRAPH)
    assert f"row 7 ('{bad}')" in result.notes[0]
    assert result.unreadable == [3] and result[3].y.isnan().all()


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        (MOLECULES, {"smiles": "name"}, "row 2 ..ethanol.*right column"),
        (MOLECULES, {"smiles": "structure"}, "no column 'structure'"),
        ("smiles_a,smiles_b,label\nC,C,1", {}, "several columns of SMILES"),
        ("smiles,label\n", {}, "lists no molecules"),
    ],
)
def test_mistakes_in_molecule_tables(text, columns, message):
    with pytest.raises(ValueError, match=message):
        read("a.csv", text, **PER_GRAPH, **columns)


def test_limits_of_size(monkeypatch):
    Path("a.csv.gz").write_bytes(gzip.compress(MOLECULES.encode() + b"x,C,1\n" * 200))
    assert len(read("a.csv.gz", **PER_GRAPH)) == 203
    monkeypatch.setattr(molecule_files, "MOST_ROWS", 100)
    with pytest.raises(ValueError, match="more than the 100 molecules"):
        read("a.csv.gz", **PER_GRAPH)
    monkeypatch.setattr(opening, "MOST_BYTES", 500)
    Path("a.graphml").write_text(" " * 501)
    for name in "a.csv.gz", "a.graphml":
        with pytest.raises(ValueError, match="larger than"):
            read(name, **PER_GRAPH)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("suffix", ["graphml", "gml"])
def test_networks(kind, suffix):
    network = kind([("ann", "bo", {"weight": 2.5})])
    network.add_nodes_from(
        [("ann", {"Age": 30, "team": "x"}), ("bo", {"team": "y", "city": "Ålen"})]
    )
    network.add_node("cy", Age=50, city="ålen")
    getattr(nx, f"write_{suffix}")(network, f"a.{suffix}")
    result = read(f"a.{suffix}", label=["team"])
    assert named_edges(result) == [("ann", "bo"), ("bo", "ann")][: 2 - network.is_directed()]
    assert result[0].x.nan_to_num(-1).tolist() == [[30, 0], [-1, 1], [50, 1]]
    assert result.categories["x"] == {"city": ["", "ålen"]} and result[0].edge_attr[0] == 2.5
    assert result[0].y.nan_to_num(-1).flatten().tolist() == [0, 1, -1]


def test_a_header_before_a_node_without_edges():
    result = read("a.txt", "a b\nb c\n", "label,person\nx,e\nx,a\ny,b\n")
    assert result.node_ids == [list("eabc")] and "named by 'person'" in result.notes[0]


def test_the_labels_of_gml_nodes_are_features_if_any_file_repeats_one():
    for name in "CCO", "CON":
        nodes = " ".join(f'node [ id {n} label "{atom}" ]' for n, atom in enumerate(name))
        Path(f"{name}.gml").write_text(
            f'graph [ label "{name}" {nodes} edge [ source 0 target 1 ] ]'
        )
    result = read(".", **PER_GRAPH)
    assert [graph.x.flatten().tolist() for graph in result] == [[0, 0, 2], [0, 2, 1]]


def test_columns_with_the_name_of_another_role_are_never_dropped_unsaid():
    Path("edges.csv").write_text("source,target,label\na,b,0\n")
    Path("nodes.csv").write_text("id,source,label\na,1,0\nb,2,1\n")
    assert read(".").unused == {"they have the name of a role": ["source"]}
    assert read(".", keep=["source"]).schema.node_features == ["source"]
    with pytest.raises(ValueError, match="whatever its column 'label' says"):
        read(".", has_labels=False)
    with pytest.raises(ValueError, match="goes with a file of edges"):
        read(".", nodes="a x")


def test_a_folder_of_networks_with_labels_of_graphs():
    for size, label in (2, "short"), (4, "long"):
        nx.write_graphml(nx.Graph(nx.path_graph(size), label=label), f"path{size}.graphml")
    result = read(".", **PER_GRAPH)
    assert result.graph_ids == ["path2", "path4"] and [g.num_edges for g in result] == [2, 6]
    assert [result.schema.classes[int(graph.y)] for graph in result] == ["short", "long"]


@pytest.mark.parametrize(
    "edges",
    [
        "a b 0.5\nb c 2\nc d 1\n",
        "#x y 3\na b 0,5\nb c 2\nc d 1,0\n",
        "# A comment\n#\n\na\tb\t0.5\nb\tc\t2\n\nc\td\t1\n",
        "My network\nfrom;to;Weight\na;b;0,5\nb;c;2\nc;d;1\n",
        "weight,target,source\n0.5,b,a\n2,c,b\n1,d,c\n",
        "weight,to,from\n0.5,b,a\n2,c,b\n1,d,c\n",
        ",gene,partner,weight\n0,a,b,0.5\n1,b,c,2\n2,c,d,1\n",
        "a b {'weight': 0.5}\nb c {'weight': 2}\nc d {'weight': 1}\n",
    ],
)
@pytest.mark.parametrize("nodes", ["a x\nb y\ne x\n", "Labels\nnode,label\na,x\nb,y\ne,x\n"])
def test_an_edge_list_with_labels_for_some_nodes(edges, nodes):
    result = read("a.txt", edges, nodes)
    assert named_edges(result) == [("a", "b"), ("b", "c"), ("c", "d")]
    assert result[0].edge_attr.tolist() == [[0.5], [2], [1]]
    assert result.schema.edge_features == ["weight"] and result.node_ids == [list("abecd")]
    assert result[0].y.nan_to_num(-1).flatten().tolist() == [0, 1, 0, -1, -1]


@pytest.mark.parametrize(
    ("edges", "nodes", "message"),
    [
        ("1 2\n2 3\n", "id,label\n7,a\n8,b\n", "No id of table.txt is a node"),
        ("a b\nb A\n", "a x\nb y\n", "row 2, column 'target': 'A' is spelt otherwise"),
        ("0.5 a b\n2 b c\n0.5 a c\n", "a x\nb y\n", "row 1.*'0.5' looks like a weight"),
        ("1 2\n2\n2 3\n", "1 a\n2 b\n", "row 2, column 'target': an empty cell"),
        ("p q\nr s\na b\nb c\n", "a x\nb y\n", "not clear where the data"),
        ("0 1\n1 2\n", "f,label\n1,a\n1,b\n1,a\n", "no column 'id'"),
    ],
)
def test_mistakes_in_edge_lists(edges, nodes, message):
    with pytest.raises(ValueError, match=message):
        read("a.txt", edges, nodes)


def test_a_tu_folder_agrees_with_pygs_reader():
    write_tu("set/raw")
    result, (theirs, slices, _) = read("set", **PER_GRAPH), read_tu_data("set/raw", "SET")
    assert torch.equal(torch.cat([graph.x[:, :2] for graph in result]), theirs.x[:, :2])
    assert torch.cat([graph.y for graph in result]).flatten().tolist() == theirs.y.tolist()
    for graph, edges in zip(
        result, theirs.edge_index.split(slices["edge_index"].diff().tolist(), 1)
    ):
        assert sorted(graph.edge_index.T.tolist()) == edges.T.tolist()
    assert result.categories["x"] == {"node_label": ["3", "7"]}
    Path("set/raw/SET_node_labels.txt").write_text("1\n2\n")
    with pytest.raises(ValueError, match="has 2 rows, for 6 nodes"):
        read("set", **PER_GRAPH)


def test_any_class_of_pyg_by_name():
    write_tu("TUDataset/SET/raw")
    assert [graph.num_nodes for graph in load_benchmark("pyg-tudataset", "SET", ".")] == [3, 1, 2]
    assert load_benchmark("PyG-KarateClub", "none", ".")[0].num_nodes == 34
    with pytest.raises(ValueError, match=r"(?s)download failed.*OTHER_A\.txt"):
        load_benchmark("PyG-TUDataset", "OTHER", ".")
    with pytest.raises(ValueError, match=r"WebKB cannot be made with dataset.name 'Ohio'"):
        load_benchmark("PyG-WebKB", "Ohio", ".")


def test_ogbs_molecules():
    atom = "5,0,4,5,3,0,2,0,0\n"
    files = {"edge": "0,1\n", "edge-feat": "1,0,0\n", "node-feat": atom * 4}
    files |= {
        "num-node-list": "1\n2\n1\n",
        "num-edge-list": "0\n1\n0\n",
        "graph-label": "1,\n0,1\n,0\n",
    }
    files = {f"raw/{name}": text for name, text in files.items()}
    files |= {
        f"split/scaffold/{name}": f"{n}\n" for n, name in enumerate(("test", "train", "valid"))
    }
    for name, text in files.items():
        (path := Path(f"ogbg_moltox21/{name}.csv.gz")).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(text.encode()))
    graphs = load_benchmark("OGB", "ogbg-moltox21", ".")
    assert graphs.split_idxs == [[1], [2], [0]] and graphs[1].edge_index.tolist() == [
        [0, 1],
        [1, 0],
    ]
    assert graphs[0].y.nan_to_num(-1).tolist() == [[1, -1]] and graphs[0].edge_attr.shape == (0, 3)
