"""Small graphs of awkward shapes. Each is a pair (edge_index, number of nodes)."""

import networkx as nx
import torch
from hypothesis import strategies as st
from torch_geometric.utils import grid, remove_self_loops


def edges(*pairs):
    return torch.tensor(pairs, dtype=torch.long).view(-1, 2).T


def both_ways(edge_index):
    return torch.cat([edge_index, edge_index.flip(0)], dim=1)


def mesh(side=14):
    return remove_self_loops(grid(side, side)[0])[0], side * side


def star(nodes=300):
    return both_ways(edges(*((0, leaf) for leaf in range(1, nodes)))), nodes


def directed_path(nodes=200):
    return edges(*((i, i + 1) for i in range(nodes - 1))), nodes


def directed_cycle(nodes=150):
    return edges(*((i, (i + 1) % nodes) for i in range(nodes))), nodes


def shuffled(graph):
    edge_index, nodes = graph
    return torch.randperm(nodes, generator=torch.Generator().manual_seed(0))[edge_index], nodes


UNDIRECTED = {
    "mesh": mesh(),
    "star": star(),
    "path": (both_ways(directed_path()[0]), 200),
    "no edges": (edges(), 5),
    "one node": (edges(), 1),
    "one loop": (edges((0, 0)), 1),
    "untidy": (both_ways(edges((3, 1), (0, 1), (3, 1), (2, 2), (4, 0), (1, 0), (4, 3))), 7),
}
DIRECTED = {
    "directed path": directed_path(),
    "directed cycle": directed_cycle(),
    "shuffled cycle": shuffled(directed_cycle()),
    "inward star": (star()[0][:, 299:], 300),
}
GRAPHS = UNDIRECTED | DIRECTED


def batch_of(*graphs):
    """The edge_index and batch vector of several graphs together."""
    sizes = torch.tensor([nodes for _, nodes in graphs])
    starts = sizes.cumsum(0) - sizes
    edge_index = torch.cat([g[0] + start for g, start in zip(graphs, starts)], dim=1)
    return edge_index, torch.repeat_interleave(sizes)


@st.composite
def multigraphs(draw, most_nodes=12, most_edges=40):
    """Directed graphs with loops, repeated edges and isolated nodes, in any order."""
    nodes = draw(st.integers(1, most_nodes))
    node = st.integers(0, nodes - 1)
    return edges(*draw(st.lists(st.tuples(node, node), max_size=most_edges))), nodes


def preferential(nodes=150, links=3, seed=0):
    """A Barabási–Albert graph, some of whose shells are too large to be listed."""
    return both_ways(edges(*nx.barabasi_albert_graph(nodes, links, seed).edges)), nodes


@st.composite
def graphs_with_hubs(draw):
    """An untidy graph, with up to two of its nodes joined to about as many as a shell may have."""
    edge_index, nodes = draw(multigraphs())
    for hub in draw(st.lists(st.integers(0, nodes - 1), min_size=1, max_size=2)):
        leaves = draw(st.integers(120, 135))
        spokes = edges(*((nodes + leaf, hub) for leaf in range(leaves)))
        edge_index, nodes = torch.cat([edge_index, both_ways(spokes)], dim=1), nodes + leaves
    return edge_index, nodes
