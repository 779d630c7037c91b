"""Leaving the caller's process as it was, although the pipeline works through global state."""

import logging
import random
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch_geometric.graphgym import register

from graphgps_ext.pipeline.configure import configure_from, current_config
from graphgps_ext.signals import Stopped

_one_call_at_a_time = threading.RLock()


@contextmanager
def isolated() -> Iterator[None]:
    """Restore `cfg`, GraphGym's registries, the generators and torch's settings after the block.

    Calls from several threads take turns. A signal that has stopped a run goes on to the caller's
    own handler once the run is saved, so Ctrl-C raises `KeyboardInterrupt` as usual.
    """
    try:
        with _one_call_at_a_time, ExitStack() as undo:
            remember_settings(undo)
            remember_generators(undo)
            yield
    except Stopped as stop:
        signal.raise_signal(stop.signal)
        raise


def remember_settings(undo: ExitStack) -> None:
    undo.callback(configure_from, current_config(), [])
    for name, registry in vars(register).items():
        if name.endswith("_dict"):
            undo.callback(refill, registry, dict(registry))
    undo.callback(torch.set_num_threads, torch.get_num_threads())
    undo.callback(
        restore_determinism,
        torch.are_deterministic_algorithms_enabled(),
        torch.is_deterministic_algorithms_warn_only_enabled(),
    )
    for logger in map(logging.getLogger, ("pytorch_lightning", "lightning_fabric")):
        undo.callback(logger.setLevel, logger.level)


def refill(registry: dict[str, Any], entries: dict[str, Any]) -> None:
    registry.clear()
    registry.update(entries)


def restore_determinism(is_on: bool, warns_only: bool) -> None:
    if torch.are_deterministic_algorithms_enabled() != is_on or warns_only:  # It is slow to call.
        torch.use_deterministic_algorithms(is_on, warn_only=warns_only)


def remember_generators(undo: ExitStack) -> None:
    undo.callback(random.setstate, random.getstate())
    undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
    undo.callback(torch.set_rng_state, torch.get_rng_state())
    if torch.cuda.is_initialized():
        undo.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
    else:  # Asking for its state would start CUDA. Nothing has been drawn from it yet.
        undo.callback(torch.cuda.manual_seed_all, torch.initial_seed())
