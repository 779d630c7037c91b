"""Dense float64 references, written from the formulas with none of the package's code."""

import torch


def matrix(edge_index, weight, nodes):
    """[H, N, N], with entry [h, i, j] the total weight of the edges j → i."""
    dense = weight.new_zeros(nodes, nodes, weight.size(1))
    return dense.index_put((edge_index[1], edge_index[0]), weight, accumulate=True).permute(2, 0, 1)


def product(edge_index, weight, x):
    return torch.einsum("hij,jhc->ihc", matrix(edge_index, weight, len(x)), x)


def ppr(v, edge_index, weight, alpha):
    alpha = torch.as_tensor(alpha, dtype=torch.float64).expand(v.shape[1:])
    spread = (1 - alpha)[:, :, None, None] * matrix(edge_index, weight, len(v))[:, None]
    # One at a time: MKL's batched LU can hang once torch.set_num_threads has been called.
    systems = zip(spread.flatten(0, 1), (alpha * v).flatten(1).T)
    columns = [
        torch.linalg.solve(torch.eye(len(v)) - part, right[:, None]) for part, right in systems
    ]
    return torch.cat(columns, dim=1).view(v.shape)


def log_sums(edge_index, scores, nodes):
    return torch.stack([scores[edge_index[1] == i].logsumexp(0) for i in range(nodes)])


def weights(edge_index, scores, nodes, symmetric=False):
    at_source, at_target = log_sums(edge_index, scores, nodes)[edge_index]
    return (scores - ((at_source + at_target) / 2 if symmetric else at_target)).exp()


def opposites(edge_index):
    """For each edge i → j, the place of j → i; the k-th repeat pairs with the k-th repeat."""
    places = {}
    for place, pair in enumerate(edge_index.T.tolist()):
        places.setdefault(tuple(pair), []).append(place)
    opposite = torch.zeros(edge_index.size(1), dtype=torch.long)
    for (i, j), own in places.items():
        opposite[own] = torch.tensor(places[j, i])
    return opposite


def scores(edge_index, query, key, edge=None, vector=None):
    query, key = query[edge_index[1]], key[edge_index[0]]
    if vector is None:
        return (query * key * (1 if edge is None else edge)).sum(-1)
    mixed = query + key + (0 if edge is None else edge)
    return (vector * torch.nn.functional.leaky_relu(mixed, 0.2)).sum(-1)


def random_weights(graph, heads, symmetric=False, sharpness=1.0):
    edge_index, nodes = graph
    drawn = sharpness * torch.randn(edge_index.size(1), heads, dtype=torch.float64)
    if symmetric:
        drawn = drawn + drawn[opposites(edge_index)]
    return weights(edge_index, drawn, nodes, symmetric)


def exact(tensor):
    """A float64 leaf on the CPU with the same values."""
    return tensor.detach().cpu().double().requires_grad_()


def relative_error(actual, expected, dim=None, order=2):
    """The largest relative error among the slices along `dim`. Zeros must be matched exactly."""
    if not expected.numel():
        return 0.0
    error = torch.linalg.vector_norm(actual.detach().cpu() - expected.detach(), order, dim)
    size = torch.linalg.vector_norm(expected.detach(), order, dim)
    return float((error / size.clamp(min=1e-300)).max())
