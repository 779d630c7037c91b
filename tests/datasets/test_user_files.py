"""Reading the user's own files."""

from pathlib import Path

import numpy as np
import pytest
import torch
from support import raw_files
from support.user_data import load_user_files
from torch_geometric.data import Data

from graphgps_ext.datasets.user_files import Columns
from graphgps_ext.datasets.user_files.parsing import opening

NODES = "id,age,size,label,split\nann,1,0.5,cat,train\nbo,2,1.5,dog,val\n7,3,-2,,test\n"
EDGES = "source,target,weight\nann,bo,0.25\n7,ann,4\n"
RING = torch.tensor([[0, 1, 2], [1, 2, 0]])


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tables(nodes=NODES, edges=EDGES, graphs=None, **columns):
    for name, text in {"nodes": nodes, "edges": edges, "graphs": graphs}.items():
        if text is not None:
            Path(f"{name}.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_user_files(Path(), Columns(**columns))


def saved(content):
    torch.save(content, "graphs.pt")
    return load_user_files(Path("graphs.pt"), Columns())


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", " , "),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "My export, 2024\n\n" + text.replace("\n", "\n\n,,\n"),
        lambda text: text.replace("\n", ",,\n"),
        lambda text: text.split("\n")[0].upper() + text[text.index("\n") :].replace("val", "Valid"),
        lambda text: text.replace("7,a", "7.0,a").replace("ann", '"ann"'),
        lambda text: "".join(f"{n or ''},{row}\n" for n, row in enumerate(text.split())),
    ],
)
def test_tables_as_people_save_them(change):
    result = tables(change(NODES), change(EDGES))
    (graph,) = result
    assert graph.x.tolist() == [[1, 0.5], [2, 1.5], [3, -2]]
    assert graph.edge_index.tolist() == [[0, 2], [1, 0]]
    assert graph.edge_attr.tolist() == [[0.25], [4]]
    assert graph.y.nan_to_num(-1).tolist() == [[0], [1], [-1]]
    assert graph.val_mask.tolist() == [False, True, False]
    assert (result.node_ids, result.schema.classes) == ([["ann", "bo", "7"]], ["cat", "dog"])


def test_spellings_of_one_class_and_of_one_id():
    nodes = "id,label\n\u00e9,Caf\u00e9\nb,cafe\u0301\nc,\uff43af\u00e9\nd,tea"
    result = tables(nodes, "source,target\ne\u0301,b")
    assert result.schema.classes == ["Caf\u00e9", "tea"]
    assert result[0].y.flatten().tolist() == [0, 0, 0, 1]


def test_several_graphs_with_local_ids_and_no_features():
    result = tables(
        "graph,id\nb,1\na,1\nb,2\nc,1\na,2\n",
        "graph,source,target\nb,2,1\na,1,2\n",
        "graph,p,q,split\na,1.5,2,test\nb,,,train\nc,0,1,val\n",
        label=["p", "q"],
        labels_per_graph=True,
        labels_are_classes=False,
    )
    assert [graph.edge_index.tolist() for graph in result] == [[[0], [1]], [[1], [0]], [[], []]]
    assert result[0].y.tolist() == [[1.5, 2]] and result[1].y.isnan().all()
    assert result.split_idxs == [[1], [2], [0]] and result[2].x.tolist() == [[1]]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"edges": "Title\n\n" + EDGES + "bo,cy,1"}, "edges.csv, row 6, column 'target': 'cy'"),
        ({"edges": "source,targt\n"}, "edges.csv has no column 'target'. Did you mean 'targt'"),
        ({"id": "key"}, "nodes.csv has no column 'key'. It has: id, age"),
        ({"nodes": NODES.replace("label", "kind"), "ignore": ["kind"]}, "no column 'label'"),
        ({"nodes": NODES.replace("1.5", "big")}, "nodes.csv, row 3, column 'size': 'big' is no n"),
        ({"nodes": "id,a\nann,5%\nbo,7%\n7,1%"}, "row 2, column 'a': '5%' is no number"),
        ({"nodes": NODES.replace("1.5", "1e99")}, "row 3, column 'size': '1e99'"),
        ({"nodes": NODES.replace(",1,", ',"1,234",')}, "row 2, column 'age'.*ambiguous"),
        ({"nodes": 'id,a,b\nann,1.200,"0,5"\nbo,1,2\n7,3,4'}, "row 2, column 'a'.*ambiguous"),
        ({"nodes": NODES + "Total,6,0,,"}, "row 5, column 'id': 'Total' looks like a row of t"),
        ({"nodes": NODES.replace("bo", "ann")}, "row 3, column 'id': 'ann' is listed twice"),
        ({"nodes": NODES.replace("dog", "2.5")}, "row 3.*task_type regression"),
        ({"nodes": NODES.replace("val", "tset")}, "row 3, column 'split'.*'test'"),
        ({"nodes": NODES.replace("val", "val,9")}, "row 3: '9' stands in a column without"),
        ({"nodes": NODES.replace("age", "Size")}, "two columns named 'size'"),
        ({"nodes": NODES.encode("utf-16")}, "not UTF-8"),
        ({"nodes": "id,label\n"}, "lists no nodes"),
        ({"nodes": ""}, "no column 'id'"),
        ({"edges": None}, "Cannot read edges.csv"),
        ({"ignore": ["sise"]}, "no column 'sise'. Did you mean 'size'"),
        ({"labels_per_graph": True}, "graphs.csv, which does not exist"),
        ({"nodes": "id,graph\nann,1\nbo,2\n7,1"}, "row 2, column 'target'.*another graph"),
        ({"nodes": "id,graph\nann,1", "graphs": "graph\n1\n2"}, "graphs.csv, row 3.*no node"),
    ],
)
def test_mistakes_in_tables_are_named(files, message):
    with pytest.raises(ValueError, match=message):
        tables(**files)


def test_a_table_past_the_limit(monkeypatch):
    monkeypatch.setattr(opening, "MOST_BYTES", 10)
    with pytest.raises(ValueError, match="larger than"):
        tables()


def test_saved_graphs_get_the_types_that_training_needs():
    graph = Data(torch.rand(3).double(), RING.int(), y=2, split="Valid", name="a")
    result = saved([graph, graph.clone().update({"split": "train"})])
    assert result.split_idxs == [[1], [0], []] and set(result[0].keys()) == {"x", "edge_index", "y"}
    assert result[0].x.shape == (3, 1) and result[0].x.dtype == torch.float32
    assert saved(Data(edge_index=RING, num_nodes=4))[0].x.tolist() == [[1]] * 4


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (Data(torch.ones(3, 1), RING, y=Trap()), "loading that could run code"),
        ({"x": torch.ones(3)}, "must hold a PyG Data object"),
        (Data(torch.ones(2, 1), RING), "graph 0: edge_index names node 2"),
        (Data(torch.tensor([0, torch.nan, 1]), RING), "Row 1 of x is NaN"),
        (Data(torch.ones(3, 1), RING, torch.ones(2)), "edge_attr has 2 rows, for 3"),
        (Data(torch.ones(3, 1), RING, y="cat"), "y must hold numbers"),
        ([Data(torch.ones(3, n), RING) for n in (2, 2, 4)], "graph 2: x has 4 columns, but 2"),
    ],
)
def test_mistakes_in_saved_graphs_are_named(content, message):
    with pytest.raises(ValueError, match=message):
        saved(content)
    assert not Path("sprung").exists()


def test_reading_keeps_the_classes_that_torch_may_load():
    torch.serialization.add_safe_globals([Data])
    allowed = set(torch.serialization.get_safe_globals())
    saved(Data(torch.ones(3, 1), RING))
    assert set(torch.serialization.get_safe_globals()) == allowed


def test_the_heterophilous_layout():
    raw_files.heterophilous(Path(), "mine")
    (graph,) = load_user_files(next(Path().rglob("mine.npz")), Columns())
    assert graph.is_undirected() and graph.num_edges == 2 * len(raw_files.EDGES)
    assert np.array_equal(graph.x, raw_files.X) and np.array_equal(graph.y, raw_files.Y)
    assert np.array_equal(graph.test_mask.T, raw_files.MASKS[2])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.pt", "damaged"),
        *(
            (f"a.{suffix}", "Cannot read")
            for suffix in ("npz", "graphml", "gml", "csv.gz", "xlsx", "parquet", "json", "mtx")
        ),
        ("a.csv", "no column 'source'. It has: id"),
        ("a.docx", "'.docx' are not read"),
    ],
)
def test_other_files(name, message):
    with pytest.raises(ValueError, match="does not exist"):
        load_user_files(Path(name), Columns())
    Path(name).write_text("id\n1\n")
    with pytest.raises(ValueError, match=message):
        load_user_files(Path(name), Columns())
