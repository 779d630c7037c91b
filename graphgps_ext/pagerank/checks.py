"""Refusing input for which PageRank is undefined or the error bound does not hold.

The bound, residual / alpha, needs a matrix that does not expand. If its norm is 1 + e instead, the
divisor is alpha - (1 - alpha) e. So the slack for rounded weights has to shrink with alpha.
"""

from __future__ import annotations

import warnings

import torch
from torch import Tensor

from graphgps_ext.errors import InputError
from graphgps_ext.kernels import SparseGraph
from graphgps_ext.kernels.portable.matrix import widest_float
from graphgps_ext.pagerank.spectral_norm import check_spectral_norm

# The share of alpha that an expansion may take. `ppr` aims that much below `tol`.
SPARE = 0.1
NOTICEABLE = 0.02


def check_shapes(v: Tensor, weight: Tensor, eigenvector: Tensor | None, num_edges: int) -> None:
    if v.dim() not in (2, 3) or not v.is_floating_point():
        raise InputError(
            "v must be a float tensor [nodes, channels] or [nodes, heads, channels], "
            f"not {v.dtype} {list(v.shape)}."
        )
    for name, tensor, length in (
        ("weight", weight, num_edges),
        ("eigenvector", eigenvector, v.size(0)),
    ):
        expected = [length, *v.shape[1:-1]]
        if tensor is not None and list(tensor.shape) != expected:
            raise InputError(
                f"With v of shape {list(v.shape)} and {num_edges} edges, {name} must have the "
                f"shape {expected}, not {list(tensor.shape)}."
            )


def alpha_per_channel(alpha: float | Tensor, v: Tensor) -> Tensor:
    alpha = (
        alpha.to(v) if isinstance(alpha, Tensor) else torch.as_tensor(alpha, dtype=v.dtype).to(v)
    )
    try:
        return alpha.expand(v.shape[1:])
    except RuntimeError:
        raise InputError(
            f"alpha must be a number or have the shape [heads, channels] = {list(v.shape[1:])}, "
            f"not {list(alpha.shape)}."
        ) from None


def check_values(
    graph: SparseGraph,
    symmetric: bool,
    given: torch.dtype,
    weight: Tensor,
    alpha: Tensor,
    eigenvector: Tensor | None,
) -> None:
    """Check that the solve will converge. `given` is the type of the user's own weights."""
    inside = (alpha > 0) & (alpha <= 1)
    if not inside.all():
        raise InputError(f"alpha must lie in (0, 1], not {alpha[~inside][0]:g}.")
    if not (weight.numel() and alpha.numel()):
        return
    lowest, highest = torch.stack(weight.aminmax()).tolist()
    if not 0 <= lowest <= highest < torch.inf:
        found = "negative" if lowest < 0 else "NaN or infinite"
        raise InputError(f"Edge weights must be finite and non-negative, but some are {found}.")

    epsilon = torch.finfo(given).eps if given.is_floating_point else 0
    rounding, weight = max(1e-3, 2 * epsilon), weight.detach().to(widest_float(weight))
    least = alpha.detach().amin(1, keepdim=True).to(weight.dtype)
    reach = (1 - least) / least  # How much a change of the weights grows in the result: [H, 1]
    limit = 1 + (SPARE / reach).clamp(max=rounding)
    sums = graph.backend.product(graph, weight, weight.new_ones(graph.num_nodes, len(least), 1))
    if symmetric:
        check_symmetry(graph, weight, sums, rounding)
        check_spectral_norm(graph, weight, limit, eigenvector)
    elif (sums > limit).any():
        raise InputError(too_large_sums(float(sums.max()), rounding, float(least.min()), given))

    gap = (sums - 1).abs()
    if (effect := float((gap * (gap <= epsilon) * reach).max())) > NOTICEABLE:
        warnings.warn(
            f"Rounded to {given}, the weights into a node miss a sum of 1. At this alpha that can "
            f"change the result by {effect:.0%}. Compute them in a wider type.",
            stacklevel=2,
        )


def too_large_sums(largest: float, rounding: float, alpha: float, given: torch.dtype) -> str:
    remedy = (
        f"At alpha {alpha:.2g} even that is too much: compute them more exactly than in {given}."
    )
    if largest > 1 + rounding:
        remedy = (
            "Normalise them by incoming edges or, if they come from gcn_norm, pass symmetric=True. "
            "Apply attention dropout to the scores, before the softmax."
        )
    return f"The weights into a node must sum to at most 1, but reach {largest:.7g}. {remedy}"


def check_symmetry(graph: SparseGraph, weight: Tensor, sums: Tensor, rounding: float) -> None:
    """Probe the symmetry at random, to catch mistakes. The norm is bounded both ways anyway."""
    generator = torch.Generator().manual_seed(0)
    probe = torch.rand(*sums.shape[:2], 2, generator=generator).to(weight)
    forward = graph.backend.product(graph, weight, probe)
    backward = graph.backend.product(graph, weight, probe, transposed=True)
    if ((forward - backward).abs() > rounding * sums + torch.finfo(torch.float32).tiny).any():
        raise InputError(
            "symmetric=True needs every edge in both directions with the same weight, but these "
            "weights are not symmetric."
        )
