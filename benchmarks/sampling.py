"""Time k-hop sampling, and measure its memory."""

import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

import networkx as nx
import torch
from common import Table, coco_graphs, duration, single_graph
from torch_geometric.data import Batch, Data, Dataset
from torch_geometric.utils import to_networkx, to_undirected

from graphgps_ext import KHopSample
from graphgps_ext.check.measuring import median_seconds, peak_bytes, process_bytes, seconds_of
from graphgps_ext.datasets.khop_records import KHopRecipe
from graphgps_ext.datasets.precomputed import precompute
from graphgps_ext.transforms.khop import METHODS

COCO_GRAPHS = 123_286


def one_graph(name: str, graph: Data, **options: object) -> tuple[str, ...]:
    work = partial(KHopSample(**options), graph)
    added = peak_bytes(work, torch.device("cpu"))
    return name, duration(seconds_of(work)), f"adds {added / 1e6:.0f} MB"


def many_graphs(graphs: Dataset, count: int) -> tuple[str, ...]:
    """The whole path of a first run: hashing, sampling and writing, then fetching every graph."""
    repeated, recipe = graphs[[i % len(graphs) for i in range(count)]], KHopRecipe(KHopSample())
    with tempfile.TemporaryDirectory() as folder:
        before, sample = (
            process_bytes("RssAnon"),
            partial(precompute, repeated, recipe, [Path(folder)]),
        )
        rate = count / seconds_of(sample)
        sampled = sample()
        entries = sum(len(graph.khop_hop) for graph in sampled)
        private, size = process_bytes("RssAnon") - before, sampled.records.path.stat().st_size
    return (
        f"{count:,} COCO graphs, into the cache",
        f"{rate:.0f} a second, or {COCO_GRAPHS / rate / 60:.1f} minutes for COCO-SP",
        f"{entries / 1e6:.1f}M entries in a file of {size / 1e6:.0f} MB; "
        f"{max(private, 0) / 1e6:.0f} MB private",
    )


def measure(arguments: Namespace) -> Table:
    """One sample of 3 hops. Targets: 2× NetworkX; 1 minute and 2 GB; COCO-SP in 15 minutes."""
    yield "Data", "Time", "Memory"
    cora = single_graph(arguments, "Cora")
    graph = to_networkx(cora, to_undirected=True)
    ours, theirs = median_seconds(
        arguments.rounds,
        lambda: KHopSample()(cora),
        lambda: dict(nx.all_pairs_shortest_path(graph, 3)),
    )
    yield "Cora", f"{duration(ours)}; NetworkX takes {theirs / ours:.1f}× as long to list paths", ""
    tolokers = single_graph(arguments, "Tolokers")
    for method in METHODS[:-1]:
        yield one_graph(f"Tolokers, {method}", tolokers, method=method)
    yield one_graph("Coauthor Physics", single_graph(arguments, "Physics"))
    coco = coco_graphs(arguments)
    for count in 1_233, 12_330:
        yield many_graphs(coco, count)
    # The default budget would cap the work.
    for count in 33, 330:
        joined = Batch.from_data_list(list(coco[:count]))
        yield one_graph(f"{count} COCO graphs as one", joined, max_edges=10**9)
    for nodes in 5_000, 20_000:  # Target: under 8 times as long for the second.
        spokes = torch.stack([torch.zeros(nodes - 1, dtype=torch.long), torch.arange(1, nodes)])
        yield one_graph(f"a star of {nodes:,}", Data(torch.randn(nodes, 16), to_undirected(spokes)))
    for nodes in 20_000, 200_000:
        drawn = Data(torch.randn(nodes, 16), to_undirected(torch.randint(nodes, (2, 3 * nodes))))
        yield one_graph(f"{nodes:,} random nodes of degree 6", drawn, max_edges=10**9)
