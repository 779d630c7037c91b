"""GRAND's diffusion along multi-hop attention."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import Module

from graphgps_ext.errors import InputError, check_choice
from graphgps_ext.kernels import SparseGraph
from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.functional import propagate, working_dtype
from graphgps_ext.nn.hop_attention import HopAttention
from graphgps_ext.nn.hops import Sample
from graphgps_ext.nn.pyg_layer import Inputs

FIXED_STEP_METHODS = ("euler", "rk4")
METHODS = (*FIXED_STEP_METHODS, "dopri5", "bosh3", "adaptive_heun")


class Diffusion(Module):
    """Integrates dx/dt = (A - I) x, where A = Σ_k β(k) A_k / Σ_k β(k) has rows that sum to 1.

    See `HoGAGRAND` for the arguments.
    """

    def __init__(
        self,
        channels: int,
        *,
        heads: int = 1,
        key_channels: int = 16,
        max_hops: int = 3,
        attention: str = "dot",
        beta: Sequence[float] | None = None,
        nonlinear: bool = False,
        time: float = 4.0,
        method: str = "rk4",
        step_size: float = 1.0,
        tol: float = 1e-3,
        adjoint: bool = False,
        backend: str = "auto",
    ) -> None:
        super().__init__()
        check_choice("integration method", method, METHODS)
        for name, number in {"time": time, "tol": tol}.items():
            if not 0 < number < torch.inf:
                raise InputError(f"{name} must be a positive number, not {number}.")
        if not 0 < step_size <= 1:
            raise InputError(f"step_size must lie in (0, 1] to be stable, not {step_size}.")
        self.nonlinear, self.time, self.method = nonlinear, time, method
        self.step_size, self.tol, self.adjoint = step_size, tol, adjoint
        self.attend = HopAttention(
            channels, key_channels, heads, max_hops, attention, beta, None, backend
        )

    def forward(self, x: Tensor, edge_index: Tensor, sample: Sample) -> Tensor:
        start = x.to(working_dtype(x))
        if not start.isfinite().all():
            raise InputError(
                "The diffusion was given NaN or infinite values. Check the node features; if "
                "they are finite, training has diverged."
            )
        fixed = None if self.nonlinear else self.matrix(x, edge_index, sample)

        def slope(_: Tensor, state: Tensor) -> Tensor:
            graph, weight = fixed or self.matrix(state.to(x.dtype), edge_index, sample)
            return propagate(graph, weight, state[:, None]).squeeze(1) - state

        parameters = tuple(self.parameters()) if fixed is None else (fixed[1],)
        return self.integrate(slope, start, parameters).to(x.dtype)

    def matrix(self, x: Tensor, edge_index: Tensor, sample: Sample) -> tuple[SparseGraph, Tensor]:
        """Build A as one graph with the edges of all hops, so that a step takes one product."""
        parts = self.attend(Inputs(x, edge_index, None, None), sample)
        total = sum(self.attend.beta) * self.attend.shape[0]
        weight = torch.cat([part.weight.sum(1) * (part.beta / total) for part in parts])

        def unite() -> SparseGraph:
            edges = [torch.stack([part.graph.source, part.graph.target]) for part in parts]
            return SparseGraph(torch.cat(edges, dim=1), len(x), parts[0].graph.backend)

        united = derived([part.graph.source for part in parts], Diffusion, unite)
        return united, weight[:, None]

    def integrate(
        self, slope: Callable[..., Tensor], start: Tensor, parameters: tuple[Tensor, ...]
    ) -> Tensor:
        from torchdiffeq import odeint, odeint_adjoint  # Loaded only for those who use it.

        times = torch.tensor([0, self.time], dtype=start.dtype, device=start.device)
        settings = {"method": self.method, "rtol": self.tol, "atol": self.tol / 100}
        if self.method in FIXED_STEP_METHODS:
            settings["options"] = {"step_size": self.step_size}
        if self.adjoint:
            return odeint_adjoint(slope, start, times, adjoint_params=parameters, **settings)[-1]
        return odeint(slope, start, times, **settings)[-1]

    def extra_repr(self) -> str:
        return f"time={self.time}, method={self.method!r}, adjoint={self.adjoint}"
