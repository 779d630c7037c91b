"""Choosing a back end."""

import os

import torch
from torch import Tensor

from graphgps_ext.errors import InputError, check_choice
from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.graph import SparseGraph
from graphgps_ext.kernels.interface import Backend
from graphgps_ext.kernels.portable import PORTABLE

BACKENDS = ("auto", "cpu", "triton", "portable")


def select_backend(name: str, device: torch.device) -> Backend:
    """Numba and Triton load only for those who use them."""
    check_choice("back end", name, BACKENDS)
    if name == "auto":
        name = "cpu" if device.type == "cpu" else "portable"
    if name == "portable":
        return PORTABLE
    interpreted = name == "triton" and os.environ.get("TRITON_INTERPRET") == "1"
    if device.type != ("cpu" if name == "cpu" else "cuda") and not interpreted:
        raise InputError(f"The '{name}' back end cannot take {device.type} tensors; use 'auto'.")
    if name == "cpu":
        from graphgps_ext.kernels.cpu import CPU

        return CPU
    try:
        from graphgps_ext.kernels.cuda import TRITON
    except ModuleNotFoundError as error:
        raise InputError(f"The 'triton' back end needs '{error.name}'. Install it.") from error
    return TRITON


@torch.compiler.disable
def shared_graph(
    edge_index: Tensor,
    num_nodes: int,
    batch: Tensor | None = None,
    *,
    self_loops: bool = False,
    backend: str = "auto",
) -> SparseGraph:
    kernels = select_backend(backend, edge_index.device)
    return derived(
        [edge_index] if batch is None else [edge_index, batch],
        (SparseGraph, num_nodes, self_loops, kernels.name),
        lambda: SparseGraph(edge_index, num_nodes, kernels, batch, self_loops),
    )
