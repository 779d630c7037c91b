"""Each kind of awkward file is read rightly and accounted for, or refused with its cause."""

import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from support.commands import command
from support.user_data import molecule_table, people, ring_nodes, write_ring, write_tu
from torch_geometric.data import Data

import graphgps_ext

COUNT = 30
RING = [(n, n % COUNT + 1) for n in range(1, COUNT + 1)] + [(1, 9), (4, 20), (7, 25)]
CLEAN = "30 nodes, 66 edges"
NODES = pd.DataFrame({"id": range(1, COUNT + 1), "size": np.random.default_rng(0).random(COUNT)})
NODES["label"] = ["cat", "dog"] * (COUNT // 2)
MOLECULES = molecule_table()[["smiles"]].assign(
    potency=np.random.default_rng(0).random(60).round(3)
)


def lines(pattern, header=None):
    rows = [pattern.format(*pair, n=n, kind="xy"[n % 2]) for n, pair in enumerate(RING)]
    return "\n".join([header, *rows] if header else rows) + "\n"


def inspected(capsys, arguments):
    try:
        command(f"inspect {arguments}")
    except SystemExit as refusal:
        return f"Refused. {refusal}"
    return capsys.readouterr().out


def assert_says(said, *patterns):
    assert said.startswith("Refused") == (patterns[0] == "Refused"), said
    for pattern in patterns:
        assert re.search(pattern, said), said


def hashtags():
    return "".join(f"{'#' * (a % 4 == 0)}w{a},{'#' * (b % 4 == 0)}w{b}\n" for a, b in RING)


MATRIX = nx.to_pandas_adjacency(nx.Graph(RING), dtype=int)
SHOPPING = "buyer,film\n" + "".join(f"{n // 3},{n * 7 % 12}\n" for n in range(54))
LINKS, WITH_NODES = "--task link", "--nodes n.csv"
EDGE_LISTS = {
    "unclosed quote": (lines("{},{},ok", "source,target,note").replace("5,6,", '5,6,"'), LINKS, "Refused", "row 6: a quote"),
    "two stray quotes": (lines("{},{},ok", "source,target,note").replace("5,6,", '5,6,"').replace("9,10,ok", '9,10,5"'), LINKS, "Refused", "row 6: a quote"),
    "a cell of two lines": (lines("{},{},ok", "source,target,note").replace("5,6,ok", '5,6,"a\nb"'), LINKS, CLEAN),
    "hashtags": (hashtags(), LINKS, CLEAN),
    "a crossed-out edge": (lines("{} {}") + "#3 17\n", WITH_NODES, CLEAN, "comments: 34"),
    "comments": ("// a b\n" + lines("{} {} 2.5") + "* more\n% end", WITH_NODES, CLEAN, "comments: 1, 35, 36", "weighted"),
    "a banner": ("%%MatrixMarket matrix coordinate real general\n30 30 33\n" + lines("{} {} 2"), WITH_NODES, CLEAN),
    "a size line": ("30 33\n" + lines("{} {}"), LINKS, "Refused", "count the nodes"),
    "a matrix": (MATRIX.to_csv(index=False, header=False), WITH_NODES, "Refused", "adjacency matrix"),
    "a named matrix": (MATRIX.to_csv(), LINKS, "Refused", "adjacency matrix"),
    "two rows": (pd.DataFrame(RING).T.to_csv(index=False), LINKS, "Refused", "along two rows"),
    "triples": (lines("e{0}\t{kind}\te{1}"), LINKS, CLEAN, r"relation \(2\)"),
    "numbered triples": (lines("{0} {kind} {1}").replace("x", "1").replace("y", "2"), LINKS, "Refused", "triples"),
    "two kinds": (SHOPPING, LINKS, "Refused", "--node-kinds 2"),
    "two kinds, stated": (SHOPPING, f"{LINKS} --node-kinds 2", "30 nodes, 108 edges"),
    "one kind, stated": (SHOPPING, f"{LINKS} --node-kinds 1", "18 nodes"),
    "an index": (lines("{n},{},{}", "index,p,q"), WITH_NODES, CLEAN, "number the rows: index"),
    "a counter": (lines("{n},{},{}", "road,p,q"), WITH_NODES, "Refused", "'road'.*--ends"),
    "a counter and ends": (lines("{n},{},{}", "road,p,q"), f"{WITH_NODES} --ends p q", CLEAN),
    "directed": (lines("{},{},Directed", "Source,Target,Type"), WITH_NODES, "33 edges", "go one way"),
    "mixed": (lines("{},{},{kind}", "Source,Target,Type").replace(",x", ",Directed").replace(",y", ",Undirected"), WITH_NODES, "49 edges"),
    "repeats": (lines("{} {}") + "1 2\n5 5\n", WITH_NODES, "repeat another: 1. They are merged", "itself: 1"),
    "a time before the ends": (lines("9{n}00 {} {}"), LINKS, "Refused", "ends in the next two"),
    "letters for two kinds": (SHOPPING.replace("buyer,film", "u_id,i_id"), LINKS, "Refused", "--node-kinds 2"),
    "two kinds without names": (SHOPPING.partition("\n")[2], LINKS, "Refused", "--node-kinds 2"),
    "two kinds, as KONECT says": (SHOPPING.replace("buyer,film", "% bip unweighted"), LINKS, "30 nodes, 108 edges"),
    "numbers for a header": (lines("e{},e{}", "0,1"), LINKS, CLEAN),
    "a leaf called 0": (lines("{},{}", "0,1"), LINKS, "31 nodes, 68 edges", "Row 1 is read as an edge"),
    "numbers for a header, and nodes": (lines("{},{}", "0,1"), WITH_NODES, CLEAN),
    "a lone first edge": (lines("e{},e{},1.5", "Ada,Bo,0.5"), LINKS, "32 nodes, 68 edges"),
    "numpy's ids": (lines("{:.18e} {:.18e}"), WITH_NODES, CLEAN),
    "rounded ids": (lines("{},{}") + "3,1.23457E+11\n", LINKS, "Refused", "row 34.*lost digits"),
    "a missing end": (lines("{},{}") + "3,NA\n", LINKS, "Refused", "'NA' is no id"),
    "R's row names": (lines('"{n}" {} {}', '"from" "to"'), WITH_NODES, CLEAN),
    "an empty label": (lines("{},{},", "Source,Target,Label"), LINKS, CLEAN),
    "no edges": ("source,target\n", WITH_NODES, "Refused", "lists no edges"),
    "counted from 0": ("".join(f"{a - 1} {b - 1}\n" for a, b in RING), WITH_NODES, "Refused", "from 0"),
}  # fmt: skip


@pytest.mark.parametrize("case", EDGE_LISTS)
def test_edge_lists(case, capsys):
    text, flags, *patterns = EDGE_LISTS[case]
    Path("e.txt").write_text(text)
    NODES.to_csv("n.csv", index=False)
    assert_says(inspected(capsys, f"e.txt {flags}"), *patterns)


def changed(**columns):
    return NODES.assign(**{name: np.resize(values, COUNT) for name, values in columns.items()})


ONLY_SIZE = "Node features: size standardised\\.\n"
NODE_TABLES = {
    "sodium": (changed(label=["K", "Na", "Li"]), "", r"3 classes: K \(10\), Li \(10\), Na"),
    "NA": (changed(label=["EU", "NA", "AS"]), "", "2 classes", "'NA' in 'label' counts as missing"),
    "NA, kept": (changed(label=["EU", "NA", "AS"]), "--keep label", "3 classes"),
    "symbols": (changed(atom=["C", "c", "N", "n", "C"]), "", r"atom \(4\)", "different values: C/c"),
    "spellings": (changed(city=["Oslo", "OSLO", "Lima"]), "", r"city \(2\)", "one value.*Oslo/OSLO"),
    "a coordinate": (NODES.rename(columns={"label": "pet", "size": "x"}).assign(y=NODES["size"] ** 2), "", "Refused", "--label"),
    "counts": (changed(label=[0, 3, 8, 40, 350]), "", "Refused", "--task"),
    "counts, as classes": (changed(label=[0, 3, 8, 40, 350]), "--task classification", "5 classes"),
    "row numbers": (changed(rank=range(COUNT, 0, -1)), "", ONLY_SIZE, "number the rows: rank"),
    "row numbers, kept": (changed(rank=range(COUNT, 0, -1)), "--keep rank", "rank, size standardised"),
    "ids": (changed(patient_id=range(500, 800, 10), name=[f"p{n}" for n in range(COUNT)]), "", ONLY_SIZE, "ids: patient_id", "names.*: name"),
    "codes": (changed(ward_id=[70, 12, 5]), "", r"ward_id \(3\) as categories"),
    "colours": (changed(r=[0, 255], g=[9], b=[7], paint=["#ff0000", "#00ff00"]), "", ONLY_SIZE, "drawn: b, g, paint, r"),
    "a giveaway": (changed(legs=[4.5, 3.5]), "", "label 'label' away: legs\\."),
    "vectors": (changed(feat=["1.5, 2", "3, 4.5", "0, 1"]), "", r"feat\[0\], feat\[1\], size"),
    "lists": (changed(lanes=["2", "['1', '2']", "1"]), "", ONLY_SIZE, "lists or shapes: lanes"),
    "infinity": (changed(far=["Inf", "2", "3"]), "", "Infinite values of 'far'"),
    "mostly dashes": (changed(depth=[*"-" * 20, *np.arange(10) / 3]), "", "Refused", "'-' is no number"),
    "labels with units": (changed(label=[f"{n}5 nM" for n in range(6)]), "", "Refused", "delete the units"),
    "no ids after all": (changed(uric_acid=range(200, 500, 10), no=np.arange(COUNT) / 7), "", "features: no, size, uric_acid standardised"),
    "masks": (changed(train_mask=[1, 0, 0], val_mask=[0, 1, 0], test_mask=[0, 0, 1]), "", ONLY_SIZE, "standard.*10 / 10 / 10"),
    "a feature for ids": (NODES.drop(columns="id").assign(age=range(18, 48)), "", "Refused", "'age'.*--id"),
    "part of a table from 0": (changed(id=range(COUNT))[:20], "", "Refused", "from 0"),
    "too many digits": (changed(time=1.7e9 + np.arange(COUNT) * 3.5), "", "Refused", "seventh digit"),
    "an index before the ids": (NODES.rename(columns={"id": "tree"})[::-1].reset_index(drop=True).reset_index(), "", "named by 'tree'"),
    "two columns of ids": (NODES.rename(columns={"id": "row"}).assign(tree=range(COUNT, 0, -1)), "", "Refused", "'row' and 'tree'.*--id"),
    "ids, stated": (NODES.rename(columns={"id": "row"}).assign(tree=range(COUNT, 0, -1)), "--id tree", "named by 'tree'"),
}  # fmt: skip


@pytest.mark.parametrize("case", NODE_TABLES)
def test_node_tables(case, capsys):
    table, flags, *patterns = NODE_TABLES[case]
    Path("e.txt").write_text(lines("{} {}"))
    table.to_csv("n.csv", index=False)
    assert_says(inspected(capsys, f"e.txt {WITH_NODES} {flags}"), *patterns)


def with_cells(column, cells):
    table = MOLECULES.astype(str)
    table.loc[list(cells), column] = list(cells.values())
    return table.to_csv(index=False)


ACTIVE = MOLECULES[["smiles"]].assign(active=["yes", "no"] * 30)
BOUNDS = with_cells("potency", {3: ">100", 9: "< 0.1"})
MOLECULE_TABLES = {
    "an id": (ACTIVE.assign(compound_id=range(700, 1300, 10)).to_csv(), "", "Task: active"),
    "an unnamed id": (ACTIVE.assign(active=range(700, 1300, 10)).to_csv(header=False, index=False), "", "Refused", "--label"),
    "bounds": (BOUNDS, "", "Refused", "row 5.*'>100' is a bound.*--bounds"),
    "bounds, dropped": (BOUNDS, "--bounds drop", "Missing labels: 2", "rows 5, 11"),
    "bounds, as values": (BOUNDS, "--bounds value", "taken for their numbers"),
    "mostly bounds": (with_cells("potency", dict.fromkeys(range(50), ">9")), "", "Refused", "bound"),
    "bounds beside a number": (MOLECULES.assign(ic50=[">9", ">9", "2"] * 20).to_csv(), "", "Refused", "--label"),
    "a minus sign": (with_cells("potency", {0: "−1.5"}), "", "regression"),
    "no header": (MOLECULES.to_csv(header=False, index=False), "", "60 graphs", "Task: column 2"),
    "another name": (MOLECULES.rename(columns={"smiles": "drug"}).to_csv(index=False), "", "60 graphs", "Task: potency"),
    "letters that RDKit drops": (with_cells("smiles", {2: "CCO®", 4: "CCN\u200b"}), "", r"SMILES in row 4 \('CCO®'\)\."),
    "copies": (with_cells("smiles", {0: "OCC", 30: "C(C)O"}), "--split random", "copies of another: 1. They stay in one"),
    "copies across a given split": (pd.concat([MOLECULES.assign(split=["train", "val"] * 30), MOLECULES[:4].assign(split="test")]).to_csv(), "", "4 held-out ones have a copy"),
    "one class held out": (ACTIVE.assign(active=["yes"] * 5 + ["no"] * 55).to_csv(), "", "Refused", "--split random"),
    "a faulty first molecule": (with_cells("smiles", {0: "CCOH"}).partition("\n")[2], "", "60 graphs", r"row 1 \('CCOH'\)"),
    "a quote among short rows": (MOLECULES.assign(name=["a", '<b', "c", "d>"] * 15).to_csv(index=False).replace("name", "name,note").replace("<", '"', 1).replace(">", '"', 1), "--label potency", "Refused", "row 3: a quote"),
    "prose with commas": (MOLECULES.assign(note="taken\nby A, B, C").to_csv(index=False), "--label potency", "60 graphs"),
    "only a header": ("smiles,potency\n", "", "Refused", "no rows"),
    "few scaffolds": (MOLECULES[:39].to_csv(), "", "39 graphs"),
}  # fmt: skip


@pytest.mark.parametrize("case", MOLECULE_TABLES)
def test_molecule_tables(case, capsys):
    text, flags, *patterns = MOLECULE_TABLES[case]
    Path("m.csv").write_text(text, "utf-8")
    assert_says(inspected(capsys, f"m.csv {flags}"), *patterns)


def network_text(suffix, **cells):
    network = nx.DiGraph(RING)
    for node, label, size in zip(NODES.id, NODES.label, NODES["size"]):
        network.nodes[node].update(pet=label, height=size, **cells)
    return "\n".join(getattr(nx, f"generate_{suffix}")(network))


GRAPHML, GML = network_text("graphml"), network_text("gml")
FOR_ALL = '<key id="c" for="all" attr.name="cost" attr.type="int"><default>2</default></key><graph '
NETWORKS = {
    "gephi.graphml": (network_text("graphml", r=1, g=2, b=3, size=1.0, x=0.5), "drawn: b, g, r, size, x"),
    "cytoscape.graphml": (network_text("graphml", SUID=7, selected=True), "drawn: selected", "ids: suid"),
    "all.graphml": (GRAPHML.replace("<graph ", FOR_ALL), "Node features: cost, height standardised\\.", "Edge features: cost"),
    "nested.graphml": (GRAPHML.replace("</node>", "<graph/></node>", 1), "Refused", "nested"),
    "parallel.graphml": (GRAPHML.replace("<edge ", '<edge id="0" source="1" target="2"/><edge id="0" ', 1), "34 edges"),
    "exponent.gml": (GML.replace("pet", "rate 2e-04 pet"), "Node features: height, rate standardised\\."),
    "infinite.gml": (GML.replace('"cat"', '"cat" far -Inf').replace('"dog"', '"dog" far 2'), "Infinite values"),
    "repeated.gml": (GML.replace("edge [", "edge [ source 0 target 1 ] edge [", 1), "34 edges"),
    "weights.gexf": (network_text("gexf").replace("<edge ", '<edge weight="4.0" ', 9), r"Edge features: weight standardised\."),
    "vector.gml": (GML.replace("pet", "pos 1.5 pos 2.5 pet"), r"pos\[0\], pos\[1\]"),
}  # fmt: skip


@pytest.mark.parametrize("name", NETWORKS)
def test_networks(name, capsys):
    text, *patterns = NETWORKS[name]
    Path(name).write_text(text)
    assert_says(inspected(capsys, f"{name} --label pet"), *patterns)


PLACES = torch.arange(COUNT)
TENSORS = {
    "signs": ({"y": PLACES % 2 * 2 - 1}, "", "Refused", "numbered from 0"),
    "signs and a gap": ({"y": (PLACES % 2 * 2.0 - 1).where(PLACES > 0, torch.nan)}, "--task classification", "Refused", "numbered from 0"),
    "missing classes": ({"y": PLACES % 3 - 1}, "", "10 labels of -1 count as missing"),
    "counts": ({"y": PLACES**2}, "", "Refused", "--task"),
    "a column of weights": ({"edge_weight": torch.rand(33, 1)}, "", "weighted"),
    "geometry": ({"x": None, "pos": torch.rand(COUNT, 3), "z": PLACES % 3 + 6, "edge_type": torch.arange(33) % 2}, "", r"Node features: z \(3\) as categories\.", r"length from pos standardised; edge_type \(2\)"),
    "others": ({"charge": PLACES, "edge_weight": torch.rand(5)}, "", "Not used.*: charge, edge_weight"),
}  # fmt: skip


@pytest.mark.parametrize("case", TENSORS)
def test_tensors_in_a_file_and_in_a_notebook(case, capsys):
    attributes, flags, *patterns = TENSORS[case]
    usual = {"x": torch.rand(COUNT, 2), "edge_index": torch.tensor(RING).T - 1, "y": PLACES % 2}
    torch.save(graph := Data(**usual | attributes), "g.pt")
    assert_says(said := inspected(capsys, f"g.pt {flags}"), *patterns)
    if patterns[0] != "Refused":
        graphgps_ext.inspect(graph)
        assert capsys.readouterr().out.splitlines()[1:] == said.splitlines()[1:]


def test_tu_folders(capsys):
    write_tu("set", "toy")
    Path("set/toy_A.txt").rename("set/toy_a.txt")
    Path("set/toy_a.txt").write_text("1, 2\n2, 3\n1, 4\n")
    assert_says(inspected(capsys, "set"), "Refused", "row 3.*run on through all the graphs")


@pytest.mark.parametrize(
    ("labels", "message"), [([0, 3, 40, 350], "classes or amounts"), (["2", ">9", "3"], "bounds")]
)
def test_train_asks_for_the_task_too(labels, message):
    write_ring(ring_nodes().assign(label=np.resize(labels, 120)))
    with pytest.raises(SystemExit, match=message):
        command("train --cfg mine.yaml")
    command("train --cfg mine.yaml dataset.task_type classification")


def test_every_way_in_gives_the_same_account_and_inspect_writes_nothing(capsys):
    network = people(60)
    nodes = pd.DataFrame.from_dict(dict(network.nodes(data=True)), orient="index")
    frames = nodes, nx.to_pandas_edgelist(network)
    graphgps_ext.inspect(frames, label="kind")
    account = capsys.readouterr().out.splitlines()
    assert "60 nodes, 240 edges" in account[0] and not list(Path().iterdir())
    for data in frames, network:
        settings = {"optim.max_epoch": 1, "gnn.layers_mp": 1, "dataset.split_seed": 0}
        run = graphgps_ext.train(data, settings, label="kind")
        said = capsys.readouterr().out
        assert all(line in said for line in account[1:5])
        pd.testing.assert_frame_equal(run.predict(data), run.predict())


def test_a_data_frame_of_molecules():
    run = graphgps_ext.train(MOLECULES, {"optim.max_epoch": 1, "gnn.layers_mp": 1}, model="mlp")
    expected = run.predict()
    pd.testing.assert_frame_equal(run.predict(MOLECULES), expected)
    pd.testing.assert_frame_equal(run.predict(MOLECULES["smiles"]), expected)
    spellings = "N[C@@H](C)C(=O)O", "C[C@H](N)C(=O)O", "N[C@H](C)C(=O)O", ""
    same, also, _, unreadable = run.predict(spellings)["prediction_potency"]
    assert same == pytest.approx(also, abs=1e-5) and np.isnan(unreadable)


def test_pajek_with_two_kinds_of_node(capsys):
    pairs = "".join(f"{n // 3 + 1} {n * 7 % 12 + 19}\n" for n in range(54))
    Path("shop.net").write_text(f"*Vertices 30 18\n*Edges\n{pairs}")
    assert_says(inspected(capsys, f"shop.net {LINKS}"), "30 nodes, 108 edges", "two kinds")


def test_a_data_frames_categories_stay_categories(capsys):
    nodes = changed(ward=[70, 12, 5]).astype({"ward": "category"})
    graphgps_ext.inspect((nodes, pd.DataFrame(RING, columns=["source", "target"])))
    assert "ward (3) as categories" in capsys.readouterr().out


def test_links_between_two_kinds_are_scored_against_pairs_of_both():
    Path("e.csv").write_text(SHOPPING)
    short = {"optim.max_epoch": 1, "gnn.layers_mp": 1}
    run = graphgps_ext.train("e.csv", short, model="gcn", task="link", node_kinds=2)
    pairs = run.predict()
    assert (
        pairs.source.str.startswith("source:").all()
        and pairs.target.str.startswith("target:").all()
    )
    assert len(run.predict("e.csv")) == 54
