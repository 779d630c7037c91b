"""Shells from NetworkX's shortest paths."""

import networkx as nx
import torch

MOST_EDGES = 128


def shell_matrices(graph, max_hops):
    """[kinds, N, N]: each kind's mean. Kind 0 is the neighbours, and further distances have two."""
    edge_index, nodes = graph
    network = nx.empty_graph(nodes)
    network.add_edges_from(edge_index.T.tolist())
    means = torch.zeros(2 * max_hops - 1, nodes, nodes, dtype=torch.float64)
    for node in network:
        means[0, node, [other for other in network[node] if other != node]] = 1
    step = means[0] / means[0].sum(1, keepdim=True).clamp(min=1)
    for node in network:
        before, distance = nx.predecessor(network, node, cutoff=max_hops, return_seen=True)
        paths = {node: 1}
        for member in sorted(distance, key=distance.get)[1:]:
            paths[member] = sum(paths[other] for other in before[member])
        for hop in range(2, max_hops + 1):
            inner = [member for member in distance if distance[member] == hop - 1]
            if sum(len(network[member]) for member in inner) > MOST_EDGES:
                means[2 * hop - 3, node] = step[inner].sum(0)
                break
            for member in (member for member in distance if distance[member] == hop):
                means[2 * hop - 3 + (paths[member] > 1), node, member] = 1
    return means / means.sum(2, keepdim=True).clamp(min=1e-9)


def dense_shell_means(graph, x, max_hops):
    means = shell_matrices(graph, max_hops)
    return torch.einsum("kij,jkc->ikc", means, x.view(len(x), len(means), -1)).flatten(1)
