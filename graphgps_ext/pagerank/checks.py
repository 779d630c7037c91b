"""Refusing input for which PageRank is undefined or the error bound does not hold."""

import torch
from torch import Tensor

from graphgps_ext.errors import InputError
from graphgps_ext.kernels import SparseGraph


def check_shapes(v: Tensor, weight: Tensor, eigenvector: Tensor | None, num_edges: int) -> None:
    if v.dim() not in (2, 3) or not v.is_floating_point():
        raise InputError(
            "v must be a float tensor [nodes, channels] or [nodes, heads, channels], "
            f"not {v.dtype} {list(v.shape)}."
        )
    for name, tensor, length in ("weight", weight, num_edges), ("eigenvector", eigenvector, len(v)):
        expected = [length, *v.shape[1:-1]]
        if tensor is not None and list(tensor.shape) != expected:
            raise InputError(
                f"With v of shape {list(v.shape)} and {num_edges} edges, {name} must have the "
                f"shape {expected}, not {list(tensor.shape)}."
            )


def alpha_per_channel(alpha: float | Tensor, v: Tensor) -> Tensor:
    alpha = torch.as_tensor(alpha, dtype=v.dtype, device=v.device)
    inside = (alpha > 0) & (alpha <= 1)
    if not inside.all():
        raise InputError(f"alpha must lie in (0, 1], not {alpha.detach()[~inside][0]:g}.")
    try:
        return alpha.expand(v.shape[1:])
    except RuntimeError:
        raise InputError(
            f"alpha must be a number or have the shape [heads, channels] = {list(v.shape[1:])}, "
            f"not {list(alpha.shape)}."
        ) from None


@torch.no_grad()
def check_weights(graph: SparseGraph, weight: Tensor, symmetric: bool, given: torch.dtype) -> None:
    if not weight.numel():
        return
    lowest, highest = torch.stack(weight.aminmax()).tolist()
    if not 0 <= lowest <= highest < torch.inf:
        found = "negative" if lowest < 0 else "NaN or infinite"
        raise InputError(f"Edge weights must be finite and non-negative, but some are {found}.")

    # Room for the rounding of whatever normalised the weights.
    slack = max(1e-3, 2 * torch.finfo(given).eps if given.is_floating_point else 0)
    ones = weight.new_ones(graph.num_nodes, weight.size(1), 1)
    sums = graph.backend.product(graph, weight, ones)
    if symmetric:
        _check_symmetric(graph, weight, sums, slack)
    elif sums.max() > 1 + slack:
        raise InputError(
            f"The weights into a node must sum to at most 1, but reach {sums.max():.4g}. "
            "Normalise them by incoming edges or, if they come from gcn_norm, pass symmetric=True. "
            "Apply attention dropout to the scores, before the softmax."
        )


def _check_symmetric(graph: SparseGraph, weight: Tensor, sums: Tensor, slack: float) -> None:
    """Both tests take a few products. They catch mistakes, and are not proofs."""
    generator = torch.Generator().manual_seed(0)
    probe = torch.rand(*sums.shape[:2], 2, generator=generator).to(weight)
    forward = graph.backend.product(graph, weight, probe)
    backward = graph.backend.product(graph, weight, probe, transposed=True)
    if ((forward - backward).abs() > slack * sums + torch.finfo(weight.dtype).tiny).any():
        raise InputError(
            "symmetric=True needs every edge in both directions with the same weight, but these "
            "weights are not symmetric."
        )
    least_norm = sums.square().mean(0).max().sqrt()
    if least_norm > 1 + slack:
        raise InputError(
            f"Symmetric weights must have a spectral norm of at most 1, but theirs is at least "
            f"{least_norm:.4g}. Normalise them, for example with gcn_norm."
        )
