"""Small stand-ins for the real benchmarks, in their published formats."""

import json
import random
from pathlib import Path

import networkx as nx
import pandas as pd
import torch
from torch_geometric.data import Data

from graphgps_ext.datasets.cache import FOLDER
from graphgps_ext.datasets.cached_graphs import CachedGraphs
from graphgps_ext.datasets.real_networks import ATTRIBUTES, VERSION
from support.graphs import mesh

LABELS = "reactivity", "deg_Mg_pH10", "deg_Mg_50C"


def tntp_text(links):
    """Nodes 1 and 2 are zones."""
    head = f"<FIRST THRU NODE> 3\n<NUMBER OF LINKS> {len(links)}\n<END OF METADATA>\n\n~\tfrom\t;\n"
    return head + "\n".join("\t" + "\t".join(map(str, link)) + "\t0.15\t;" for link in links)


def write_roads(directory, name="Town"):
    """Return the roads that should remain: not the zones, the loop or the island."""
    draw, links = random.Random(0), [(1, 3, 99, 0), (9, 2, 99, 0), (5, 5, 9, 1), (900, 901, 9, 1)]
    city = nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 30), 3)
    for number, (start, end, road) in enumerate(city.edges(data=True)):
        road["length"] = length = draw.random() * (number != 7)
        links += [(start, end, 900, length), (end, start, 700, length)][: 1 + number % 2]
    Path(directory, "Roads").mkdir(parents=True, exist_ok=True)
    Path(directory, "Roads", f"{name}_net.tntp").write_text(tntp_text(links))
    return city


def rna(name, sequence, structure, scored):
    labels = {
        label: [(k + 1) * "ACGU".index(b) / 9 for b in sequence] for k, label in enumerate(LABELS)
    }
    loops = "".join("H" if sign == "." else "S" for sign in structure)
    letters = {"sequence": sequence, "structure": structure, "predicted_loop_type": loops}
    return {"id": name, "seq_scored": scored, "signal_to_noise": 4.0} | letters | labels


def write_openvaccine(directory):
    """Return the private RNAs."""
    draw, folder = random.Random(0), Path(directory, "OpenVaccine")

    def some(count, structure):
        sequences = ("".join(draw.choices("ACGU", k=len(structure))) for _ in range(count))
        return [rna(f"{k}e{len(structure)}", s, structure, 9) for k, s in enumerate(sequences)]

    train, test = some(21, ".(((...))).."), some(5, "((..((....))))")
    train[3]["signal_to_noise"] = 0.5
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "train.json").write_text("".join(json.dumps(one) + "\n" for one in train))
    pd.DataFrame(test).to_json(folder / "Kaggle_RYOS_testset.json.zip")
    (folder / "private_ids.txt").write_text("\n".join(one["id"] for one in test[2:]))
    return test[2:]


def write_power_flow(directory, name):
    """Random graphs of the right shapes, in the cache, so that no test needs pandapower."""
    (edge_index, nodes), graphs = mesh(3), []
    for x in torch.randn(40, nodes, 8):
        edge_attr = torch.randn(edge_index.size(1), 5)
        graphs.append(Data(x, edge_index, edge_attr, 3 * x[:, 0], dc_angle=3 * x[:, 0] + 2))
    file = f"power-flow-{name}-{VERSION}.bin"
    CachedGraphs(file, [Path(directory, FOLDER)], (*ATTRIBUTES, "dc_angle"), lambda: graphs)


def write_real(directory):
    write_roads(directory, "Austin")
    write_openvaccine(directory)
    for grid in "case118", "case300":
        write_power_flow(directory, grid)
