"""Shells from NetworkX's shortest paths."""

import networkx as nx


def shell_members(graph, max_hops):
    """(kind, node, member), with kind 0 for neighbours and two kinds for each further distance."""
    edge_index, nodes = graph
    network = nx.empty_graph(nodes)
    network.add_edges_from(edge_index.T.tolist())
    for node in network:
        for member, hops in nx.single_source_shortest_path_length(network, node, max_hops).items():
            if hops:
                several = len(list(nx.all_shortest_paths(network, node, member))) > 1
                yield max(2 * hops - 3 + several, 0), node, member
