"""How the time and memory of reading each format grow with ten times the data.

python benchmarks/reading.py
"""

import io
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import torch
from tabulate import tabulate

from graphgps_ext.comparison import Request, inspect
from graphgps_ext.comparison.inference import data_settings
from graphgps_ext.pipeline.loading import load
from graphgps_ext.pipeline.resolving import resolve

RANDOM = np.random.default_rng(0)
RINGS = "c1ccccc1", "C1CC1", "c1ccncc1", "C1CCOC1", "c1ccsc1"


def molecules(folder: Path, count: int) -> Path:
    rings = RANDOM.choice(RINGS, (count, 3))
    smiles = ["N" + "C".join(row) for row in rings]
    pd.DataFrame({"smiles": smiles, "y": RANDOM.random(count)}).to_csv(folder / "a.csv")
    return folder / "a.csv"


def network(count: int) -> nx.Graph:
    graph = nx.watts_strogatz_graph(count, 8, 0.2, seed=0)
    for node, cells in graph.nodes(data=True):
        cells.update(y="abc"[node % 3], city=f"city {node % 50}", size=RANDOM.random())
    nx.set_edge_attributes(graph, 1.5, "weight")
    return graph


def graphml(folder: Path, count: int) -> Path:
    nx.write_graphml(network(count), folder / "a.graphml")
    return folder / "a.graphml"


def gml(folder: Path, count: int) -> Path:
    nx.write_gml(network(count), folder / "a.gml")
    return folder / "a.gml"


def links(folder: Path, count: int) -> Path:
    """Random pairs of nodes, a quarter as many as the rows. A million rows are 13 MB."""
    np.savetxt(folder / "links.txt", RANDOM.integers(count // 4, size=(count, 2)), "%d")
    return folder / "links.txt"


def edge_list(folder: Path, count: int) -> Path:
    links(folder, count).rename(folder / "edges.txt")
    (folder / "labels.txt").write_text("".join(f"{n} {n % 2}\n" for n in range(count // 4)))
    return folder


def tu_folder(folder: Path, count: int) -> Path:
    """Rings of 20 nodes."""
    nodes = np.arange(20 * count)
    ends = np.stack([nodes, np.roll(nodes.reshape(-1, 20), 1, axis=1).ravel()], axis=1) + 1
    parts = {"A": np.vstack([ends, ends[:, ::-1]]), "graph_indicator": nodes // 20 + 1}
    for name, rows in (
        parts | {"node_labels": nodes % 5, "graph_labels": nodes[:count] % 2}
    ).items():
        np.savetxt(folder / f"A_{name}.txt", rows, "%d", ", ")
    return folder


FORMATS = {
    "SMILES, 5,000 molecules": (molecules, 5000),
    "GraphML, 5,000 nodes": (graphml, 5000),
    "GML, 5,000 nodes": (gml, 5000),
    "edge list of a million rows, with labels": (edge_list, 1_000_000),
    "the same, for link prediction": (links, 1_000_000),
    "TU, 1,000 graphs": (tu_folder, 1000),
}


def read(request: Request) -> None:
    settings, parsed = data_settings(request)
    load(resolve(settings), parsed=parsed)


def cost(work: Callable[[Request], None], path: Path) -> tuple[float, float]:
    """Return the seconds that `work` takes, and the megabytes that it adds to the process."""
    before, clock = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    with redirect_stdout(io.StringIO()):
        work(Request(str(path), task="link" if path.name == "links.txt" else None))
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return time.perf_counter() - clock, grown / 1000


def in_child(function, *arguments):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(function, arguments)


def main() -> None:
    torch.set_num_threads(1)
    rows = []
    for name, (write, count) in FORMATS.items():
        costs = []
        for size in count, 10 * count:
            with tempfile.TemporaryDirectory() as folder:
                path = in_child(write, Path(folder), size)
                costs += [in_child(cost, work, path) for work in (read, inspect)]
        reading, whole, _, large = np.array(costs)
        rows.append([name, *reading, *whole, *large / whole])
    header = (
        "Format",
        "Reading, seconds",
        "MB",
        "`inspect`, seconds",
        "MB",
        "Time at 10×",
        "Memory at 10×",
    )
    print(tabulate(rows, header, "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
