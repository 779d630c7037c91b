"""Time k-hop sampling (3 hops, one sample), and measure its memory. Needs Linux and NetworkX."""

import gc
import re
import tempfile
import time
from collections.abc import Callable
from ctypes import CDLL
from functools import partial
from pathlib import Path

import networkx as nx
import torch
from common import coco_graphs, median_seconds, parse_arguments, single_graph
from torch_geometric.data import Batch, Data, Dataset
from torch_geometric.utils import to_networkx, to_undirected

from graphgps_ext import KHopSample
from graphgps_ext.datasets.khop_records import KHopRecipe
from graphgps_ext.datasets.precomputed import precompute
from graphgps_ext.transforms.khop import METHODS

COCO_GRAPHS = 123_286


def megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def cost(work: Callable[[], object]) -> tuple[float, float]:
    """The seconds of one call, and the megabytes that it adds to the process at its peak."""
    gc.collect()
    CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, start = megabytes("VmRSS"), time.perf_counter()
    work()
    return time.perf_counter() - start, megabytes("VmHWM") - before


def against_networkx(cora: Data, rounds: int) -> None:
    graph = to_networkx(cora, to_undirected=True)
    ours, theirs = median_seconds(
        rounds, lambda: KHopSample()(cora), lambda: dict(nx.all_pairs_shortest_path(graph, 3))
    )
    print(
        f"Cora: {ours * 1e3:.0f} ms; NetworkX listing the paths {theirs * 1e3:.0f} ms; "
        f"{theirs / ours:.1f}x faster (target: 2x or more)"
    )
    for method in METHODS[:-1]:
        share = len(KHopSample(method=method)(cora).khop_hop) / (2 * cora.num_edges)
        print(f"  {method}: {share:.0%} of the budget is distinct")


def large_graph(name: str, graph: Data) -> None:
    for method in METHODS[:-1]:
        seconds, added = cost(partial(KHopSample(method=method), graph))
        print(
            f"{name}, {method}: {seconds:.1f} s; adds {added:.0f} MB; the process peaks at "
            f"{megabytes('VmHWM'):.0f} MB (target: under 60 s and 2,000 MB)"
        )


def many_graphs(graphs: Dataset, count: int) -> None:
    """The whole path of a first run: hashing, sampling and writing, then fetching every graph."""
    repeated = graphs[[index % len(graphs) for index in range(count)]]
    with tempfile.TemporaryDirectory() as folder:
        before, start = megabytes("RssAnon"), time.perf_counter()
        sampled = precompute(repeated, KHopRecipe(KHopSample()), [Path(folder)])
        rate = count / (time.perf_counter() - start)
        entries = sum(len(graph.khop_hop) for graph in sampled)
        print(
            f"{count:,} COCO graphs: {rate:.0f} a second, or {COCO_GRAPHS / rate / 60:.1f} minutes "
            f"for COCO-SP (target: 15); {entries:,} entries in a file of "
            f"{sampled.records.path.stat().st_size / 1e6:.0f} MB; "
            f"{megabytes('RssAnon') - before:.0f} MB of private memory"
        )


def growth(name: str, small: Data, large: Data) -> None:
    transform = KHopSample(max_edges=10**9)  # The default budget would cap the work.
    times = median_seconds(3, partial(transform, small), partial(transform, large))
    sizes = [cost(partial(transform, graph))[1] for graph in (small, large)]
    print(
        f"{name}, {small.num_nodes:,} to {large.num_nodes:,} nodes: {times[0]:.2f} to "
        f"{times[1]:.2f} s, {sizes[0]:.0f} to {sizes[1]:.0f} MB"
    )


def random_graph(nodes: int) -> Data:
    return Data(torch.randn(nodes, 16), to_undirected(torch.randint(nodes, (2, 3 * nodes))))


if __name__ == "__main__":
    arguments = parse_arguments(__doc__)
    torch.manual_seed(0)
    against_networkx(single_graph(arguments, "Cora"), arguments.rounds)
    for name in "Tolokers", "Physics":
        large_graph(name, single_graph(arguments, name))
    coco = coco_graphs(arguments)
    for count in 1_233, 12_330:
        many_graphs(coco, count)
    growth("COCO graphs as one", *(Batch.from_data_list(list(coco[:n])) for n in (33, 330)))
    growth("Random graph of degree 6", random_graph(20_000), random_graph(200_000))
