"""Choosing a back end, and sharing a batch's structure among the layers that use it."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from graphgps_ext.common.compat import has, require, uncompiled
from graphgps_ext.errors import InputError, check_choice
from graphgps_ext.kernels import trial
from graphgps_ext.kernels.cache import derived_from_input
from graphgps_ext.kernels.graph import SparseGraph
from graphgps_ext.kernels.interface import Backend
from graphgps_ext.kernels.portable import PORTABLE
from graphgps_ext.kernels.survey import Facts

BACKENDS = ("auto", "cpu", "triton", "portable")
OLDEST_TRITON = "3.6"
COMPILERS = "gcc", "clang"
_fixed: dict[torch.device, str] = {}


class Choice(NamedTuple):
    name: str
    reason: str
    slower_on: Sequence[str] = ()


def choose(device: torch.device, again: bool = False) -> Choice:
    """Decide what `auto` means on `device`. On an NVIDIA GPU, that may take a trial."""
    if device.type == "cpu":
        return Choice("cpu", "the tensors are on a CPU")
    if obstacle := triton_obstacle(device):
        return Choice("portable", obstacle)
    outcome = trial.outcome_for(device, again=again)
    if outcome.passed:
        return Choice("triton", f"it passed its trial: {outcome.reason}", outcome.slower_on)
    reason = f"Triton has not passed its trial: {outcome.reason}"
    return Choice("portable", f"{reason}. `graphgps-ext check` tries it again")


def triton_obstacle(device: torch.device) -> str:
    if device.type != "cuda" or torch.version.hip:
        return "this is no NVIDIA GPU"
    if not has("triton", OLDEST_TRITON):
        return f"Triton {OLDEST_TRITON} or later is not installed"
    if sys.platform == "linux" and not any(map(shutil.which, (os.getenv("CC", ""), *COMPILERS))):
        return "Triton needs a C compiler, and there is no gcc, clang or $CC"
    return ""


@cache
def first_choice(device: torch.device) -> Choice:
    """Decide once in a process, and say why an NVIDIA GPU does not get Triton."""
    name, reason, _ = choice = choose(device)
    if name == "portable" and device.type == "cuda" and not torch.version.hip:
        print(f"graphgps_ext: using the plain torch back end, as {reason}.", file=sys.stderr)
    return choice


def automatic(device: torch.device) -> str:
    """Return the back end that `auto` now means on `device`."""
    name = _fixed.get(device) or first_choice(device).name
    return "portable" if name == "triton" and device in trial.withdrawn else name


@contextmanager
def fixing_auto(device: torch.device, name: str) -> Iterator[None]:
    """Make `auto` mean `name` on `device` within the block."""
    _fixed[device] = name
    try:
        yield
    finally:
        _fixed.pop(device, None)


def select_backend(name: str, device: torch.device) -> Backend:
    """Return a back end by its name. Numba and Triton load only for those who use them."""
    check_choice("back end", name, BACKENDS)
    if name == "auto":
        name = automatic(device)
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
    """Load the Triton back end, once, since looking up its version reads the disk."""
    require("The 'triton' back end", {"triton": OLDEST_TRITON})
    from graphgps_ext.kernels.triton import TRITON

    return TRITON


def with_fastest_backend(graph: SparseGraph, requested: str) -> SparseGraph:
    """Leave to plain torch, under `auto`, the kinds of batch on which Triton's trial was slower."""
    is_open = requested == "auto" and graph.backend.name == "triton"
    if is_open and Facts(*graph.facts).kind in first_choice(graph.device).slower_on:
        graph.backend, graph.builder, graph.facts = PORTABLE, PORTABLE, []
    return graph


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
        graph = SparseGraph(edges, num_nodes, kernels, graphs, self_loops, find_blocks)
        return with_fastest_backend(graph, backend)

    given = [edge_index] if batch is None else [edge_index, batch]
    key = SparseGraph, num_nodes, self_loops, find_blocks, backend, kernels.name
    return derived_from_input(given, key, build)
