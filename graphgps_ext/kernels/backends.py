"""Choosing a back end, and sharing a batch's structure among the layers that use it."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from graphgps_ext.compat import has, require, uncompiled
from graphgps_ext.errors import InputError, check_choice
from graphgps_ext.kernels import trial
from graphgps_ext.kernels.cache import derived_from_input
from graphgps_ext.kernels.graph import SparseGraph
from graphgps_ext.kernels.interface import Backend
from graphgps_ext.kernels.portable import PORTABLE

BACKENDS = ("auto", "cpu", "triton", "portable")
OLDEST_TRITON = "3.6"
_fixed: list[str] = []


class Choice(NamedTuple):
    name: str
    reason: str


def choose(device: torch.device, again: bool = False) -> Choice:
    """What `auto` means on `device`. On an NVIDIA GPU, finding out may take a trial."""
    if device.type == "cpu":
        return Choice("cpu", "the tensors are on a CPU")
    if obstacle := triton_obstacle(device):
        return Choice("portable", obstacle)
    outcome = trial.outcome_for(device, again=again)
    if outcome.passed:
        return Choice("triton", f"it passed its trial: {outcome.reason}")
    return Choice("portable", f"Triton has not passed its trial: {outcome.reason}")


def triton_obstacle(device: torch.device) -> str:
    if device.type != "cuda" or torch.version.hip:
        return "this is no NVIDIA GPU"
    return (
        "" if has("triton", OLDEST_TRITON) else f"Triton {OLDEST_TRITON} or later is not installed"
    )


@cache
def automatic(device: torch.device) -> str:
    """Decided once in a process."""
    name, reason = choose(device)
    if name == "portable" and device.type == "cuda" and not torch.version.hip:
        print(f"graphgps_ext: using the plain torch back end, as {reason}.", file=sys.stderr)
    return name


@contextmanager
def fixing_auto(name: str) -> Iterator[None]:
    """In this block, `auto` means `name`."""
    _fixed.append(name)
    try:
        yield
    finally:
        _fixed.pop()


def select_backend(name: str, device: torch.device) -> Backend:
    """Numba and Triton load only for those who use them."""
    check_choice("back end", name, BACKENDS)
    if name == "auto":
        name = _fixed[-1] if _fixed else automatic(device)
    if name == "portable":
        return PORTABLE
    interpreted = name == "triton" and os.environ.get("TRITON_INTERPRET") == "1"
    if device.type != ("cpu" if name == "cpu" else "cuda") and not interpreted:
        raise InputError(f"The '{name}' back end cannot take {device.type} tensors; use 'auto'.")
    if name == "cpu":
        from graphgps_ext.kernels.cpu import CPU

        return CPU
    return triton_backend()


@cache
def triton_backend() -> Backend:
    """Every call of a layer asks for it, and looking up a version reads the disk."""
    require("The 'triton' back end", {"triton": OLDEST_TRITON})
    from graphgps_ext.kernels.triton import TRITON

    return TRITON


@uncompiled
def shared_graph(
    edge_index: Tensor,
    num_nodes: int,
    batch: Tensor | None = None,
    *,
    self_loops: bool = False,
    find_blocks: bool = False,
    backend: str = "auto",
) -> SparseGraph:
    kernels = select_backend(backend, edge_index.device)

    def build(edges: Tensor, graphs: Tensor | None = None) -> SparseGraph:
        return SparseGraph(edges, num_nodes, kernels, graphs, self_loops, find_blocks)

    given = [edge_index] if batch is None else [edge_index, batch]
    key = SparseGraph, num_nodes, self_loops, find_blocks, kernels.name
    return derived_from_input(given, key, build)
