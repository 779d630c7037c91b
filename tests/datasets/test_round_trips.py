"""A drawn graph that a format's own library has written is read back as the same graph."""

import gzip
import json
import tempfile
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem
from scipy.io import mmwrite
from support.user_data import RINGS, load_user_files
from torch_geometric.data import Data

from graphgps_ext.datasets.copies import copy_groups
from graphgps_ext.datasets.user_files import Columns

NUMBERS = st.floats(-1e4, 1e4, width=32).filter(lambda number: abs(number) > 1e-6)


@st.composite
def networks(draw):
    """Nodes are numbered from 1, and have a height and a class. Edges have weights."""
    count = draw(st.integers(3, 9))
    network = nx.DiGraph() if draw(st.booleans()) else nx.Graph()
    for node in range(1, count + 1):
        network.add_node(str(node), height=draw(NUMBERS), kind=["oak", "elm, old"][node % 2])
    ends = st.integers(1, count).map(str)
    for source, target in draw(st.lists(st.tuples(ends, ends), min_size=1, max_size=15)):
        network.add_edge(source, target, weight=abs(draw(NUMBERS)) + 2)
    return network


def edge_frame(network):
    return nx.to_pandas_edgelist(network.to_directed())


def write_matrix(network, path):
    symmetry = "general" if network.is_directed() else "symmetric"
    mmwrite(path, nx.to_scipy_sparse_array(network), symmetry=symmetry, precision=17)


def write_sif(network, path):
    """The format has no weights, and no library of its own."""
    rows = (" ".join([node, *["to"] * bool(heard), *heard]) for node, heard in network.adj.items())
    path.write_text("\n".join(rows))


WRITERS = {
    "graphml": nx.write_graphml,
    "gml": nx.write_gml,
    "gexf": nx.write_gexf,
    "json": lambda network, path: path.write_text(json.dumps(nx.node_link_data(network))),
    "net": lambda network, path: nx.write_pajek(type(network)(network.edges(data=True)), path),
    "mtx": write_matrix,
    "sif": write_sif,
    "txt": lambda network, path: nx.write_weighted_edgelist(network.to_directed(), path),
    "edgelist": lambda network, path: nx.write_edgelist(network.to_directed(), path),
    "csv": lambda network, path: edge_frame(network).to_csv(path),
    "parquet": lambda network, path: edge_frame(network).to_parquet(path),
    "xlsx": lambda network, path: edge_frame(network).to_excel(path),
}
WITH_ATTRIBUTES = "graphml", "gml", "gexf", "json"


def perhaps_gzipped(path, is_gzipped):
    if is_gzipped:
        (zipped := Path(f"{path}.gz")).write_bytes(gzip.compress(path.read_bytes()))
    return zipped if is_gzipped else path


@pytest.mark.parametrize("suffix", WRITERS)
@settings(max_examples=12)
@given(networks(), st.booleans())
def test_networks(suffix, network, is_gzipped):
    with tempfile.TemporaryDirectory() as folder:
        WRITERS[suffix](network, path := Path(folder, f"a.{suffix}"))
        table = pd.DataFrame.from_dict(dict(network.nodes(data=True)), orient="index")
        table.to_csv(nodes := Path(folder, "table.csv"), index_label="id")
        nodes = None if suffix in WITH_ATTRIBUTES else nodes
        read = load_user_files(
            perhaps_gzipped(path, is_gzipped), Columns(label=["kind"]), None, nodes
        )
    (graph,), (ids,) = read, read.node_ids
    assert ids == list(network) and read.schema.node_features == ["height"]
    np.testing.assert_allclose(graph.x[:, 0], table["height"], 1e-6)
    assert [read.schema.classes[int(code)] for code in graph.y] == list(table["kind"])
    edges = [(ids[source], ids[target]) for source, target in graph.edge_index.T]
    assert Counter(edges) == Counter(list(network.to_directed().edges))
    if suffix != "sif":
        weights = [network.edges[edge]["weight"] for edge in edges]
        np.testing.assert_allclose(graph.edge_attr[:, 0], weights, 1e-6)


@settings(max_examples=8)
@given(networks(), st.booleans())
def test_tensors(network, is_gzipped):
    x = np.array([[height] for _, height in network.nodes(data="height")], np.float32)
    edges, y = np.array(network.edges, int) - 1, np.arange(len(x)) % 2
    with tempfile.TemporaryDirectory() as folder:
        np.savez(arrays := Path(folder, "a.npz"), node_features=x, node_labels=y, edges=edges)
        saved = Data(torch.tensor(x), torch.tensor(edges.T), y=torch.tensor(y))
        torch.save(saved, tensors := Path(folder, "a.pt"))
        for path, pairs in (tensors, edges), (arrays, np.vstack([edges, edges[:, ::-1]])):
            (graph,) = load_user_files(perhaps_gzipped(path, is_gzipped), Columns())
            assert np.array_equal(graph.x, x) and np.array_equal(graph.y, y)
            assert {*map(tuple, graph.edge_index.T.tolist())} == {*map(tuple, pairs.tolist())}


def write_molecules(molecules, path):
    if path.suffix == ".sdf":
        writer = Chem.SDWriter(str(path))
    else:
        writer = Chem.SmilesWriter(str(path), nameHeader="id")
        writer.SetProps(["label"])
    for molecule in molecules:
        writer.write(molecule)
    writer.close()


TAILS = "N[C@@H](C)", "N[C@H](C)", "C/C=C/", "C/C=C\\", "[NH3+]C", "C[C@H]2CC[C@@H](CC2)", "O"


@pytest.mark.parametrize("suffix", ["sdf", "smi"])
@settings(max_examples=12)
@given(
    st.lists(st.tuples(st.sampled_from(TAILS), st.sampled_from(RINGS)), min_size=1), st.booleans()
)
def test_molecules_in_any_order_of_their_atoms(suffix, parts, is_gzipped):
    smiles, molecules = [tail + ring for tail, ring in parts], []
    for number, text in enumerate(smiles):
        respelt = Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(text), 1, randomSeed=number + 1)
        molecules.append(Chem.MolFromSmiles(respelt[0]))
        molecules[-1].SetProp("label", str(number / 2))
    columns = Columns(labels_per_graph=True, labels_are_classes=False)
    with tempfile.TemporaryDirectory() as folder:
        write_molecules(molecules, path := Path(folder, f"a.{suffix}"))
        pd.DataFrame({"smiles": smiles, "label": 0}).to_csv(table := Path(folder, "a.csv"))
        read = load_user_files(perhaps_gzipped(path, is_gzipped), columns)
        groups = copy_groups([*read, *load_user_files(table, columns)])
    assert [float(graph.y) for graph in read] == [number / 2 for number in range(len(smiles))]
    assert list(groups) == 2 * list(pd.factorize(np.array([*map(Chem.CanonSmiles, smiles)]))[0])
