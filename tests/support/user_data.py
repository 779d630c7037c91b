"""Small files of the kinds that users bring."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from graphgps_ext.datasets.user_files import as_graphs, parse

RINGS = "c1ccccc1", "C1CC1", "C1CCC1", "c1ccncc1", "C1CCOC1", "c1ccsc1", "C1CCNCC1", "c1ccoc1"
RINGS += "C1CCCC1", "C1CCCCC1", "C1COCCO1", "C1CN1"


def load_user_files(path, columns, schema=None, nodes=None):
    return as_graphs(parse(path, columns, nodes), columns, schema)


def molecule_table():
    """Five molecules for each scaffold. The label counts those with an amine."""
    tails = "C", "N", "CC", "NC", "OC"
    rows = [(tail + ring, int("N" in tail), len(tail)) for ring in RINGS for tail in tails]
    return pd.DataFrame(rows, columns=["smiles", "active", "solubility"]).eval(
        "solubility = solubility * 1000.5 + 300 * active"
    )


def people(count=120, seed=0):
    """A network whose label follows from the small feature alone."""
    random = np.random.default_rng(seed)
    network = nx.relabel_nodes(nx.watts_strogatz_graph(count, 4, 0.2, seed), "n{}".format)
    for _, cells in network.nodes(data=True):
        cells.update(small=random.normal(0, 0.01), income=random.normal(5e4, 2e4))
        cells.update(city=str(random.choice(["Oslo", "Lima", "Pune"])))
        cells["kind"] = "high" if cells["small"] > 0 else "low"
    for *_, cells in network.edges(data=True):
        cells["weight"] = float(random.integers(1, 9))
    return network


def write_tables(network, folder, drop=()):
    Path(folder).mkdir(exist_ok=True)
    nodes = pd.DataFrame.from_dict(dict(network.nodes(data=True)), orient="index")
    nodes = nodes.loc[list(network)]  # pandas 2 moves a row that has a gap.
    nodes = nodes.rename(columns={"kind": "label"}).drop(columns=list(drop))
    nodes.to_csv(f"{folder}/nodes.csv", index_label="id")
    nx.to_pandas_edgelist(network).to_csv(f"{folder}/edges.csv", index=False)


def write_tu(folder, name="SET"):
    """A triangle, a single node, and an edge."""
    Path(folder).mkdir(parents=True)
    parts = {
        "A": "1, 2;2, 1;2, 3;3, 2;1, 3;3, 1;5, 6;6, 5",
        "graph_indicator": "1;1;1;2;3;3",
        "graph_labels": "2;1;2",
        "node_labels": "7;7;3;7;3;3",
        "node_attributes": "0.5, 1;1.5, 2;2.5, 3;3.5, 4;4.5, 5;5.5, 6",
        "edge_labels": "0;0;1;1;0;0;1;1",
    }
    for part, rows in parts.items():
        Path(folder, f"{name}_{part}.txt").write_text(rows.replace(";", "\n") + "\n")


RING_CONFIG = """
dataset: {format: files, dir: ., name: tables, task: node, split_mode: random}
model: {type: als_multi}
gnn: {layer_type: als, dim_inner: 16, layers_mp: 1}
train: {auto_resume: True}
optim: {max_epoch: 3}
"""


def ring_nodes(count=120, seed=0):
    """A table of nodes whose class is the sign of the column `a`."""
    values = np.random.default_rng(seed).normal(size=count)
    return pd.DataFrame({"id": range(count), "a": values, "label": (values > 0).astype(int)})


def write_ring(nodes, folder="tables", prefix=""):
    """Write tables in which each id is joined to the next, and mine.yaml, which trains on them."""
    Path(folder).mkdir(exist_ok=True)
    nodes.to_csv(f"{folder}/{prefix}nodes.csv", index=False)
    ids = np.sort(nodes["id"])
    edges = pd.DataFrame({"source": ids, "target": np.roll(ids, -1)})
    edges.to_csv(f"{folder}/{prefix}edges.csv", index=False)
    Path("mine.yaml").write_text(RING_CONFIG)
