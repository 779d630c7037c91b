"""Time and peak memory of a piece of work."""

from __future__ import annotations

import gc
import re
import statistics
import sys
import time
from collections.abc import Callable
from ctypes import CDLL
from pathlib import Path

import torch

Work = Callable[[], object]


def median_seconds(rounds: int, *contenders: Work) -> list[float]:
    """Time some functions. They take turns, so that a slow spell falls on all of them."""
    for contender in contenders:
        seconds_of(contender)  # This compiles.
    seconds = [[seconds_of(contender) for contender in contenders] for _ in range(rounds)]
    return list(map(statistics.median, zip(*seconds)))


def seconds_of(work: Work) -> float:
    start = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    elif torch.backends.mps.is_available():
        torch.ones(1, device="mps").item()
    return time.perf_counter() - start


def process_bytes(field: str) -> int:
    (kilobytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kilobytes)


def peak_bytes(work: Work, device: torch.device) -> int | None:
    """Measure what one call adds at its peak, to a GPU's tensors or to the process on Linux."""
    gc.collect()
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        before = torch.cuda.memory_allocated(device)
        work()
        return torch.cuda.max_memory_allocated(device) - before
    if device.type != "cpu" or sys.platform != "linux":
        return None
    CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = process_bytes("VmRSS")
    work()
    return process_bytes("VmHWM") - before
