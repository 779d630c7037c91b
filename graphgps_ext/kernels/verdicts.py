"""Verdicts on solves, read once the device has delivered them, so that no step waits for one."""

import atexit
import os
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

# Past this many the host waits, since each keeps a solve's inputs alive.
MOST_UNREAD = 16


class Verdict(NamedTuple):
    codes: np.ndarray  # valid once `delivery` has happened
    delivery: "torch.cuda.Event | None"
    act: Callable[[np.ndarray], None]


_unread: deque[Verdict] = deque()
_lock = threading.RLock()  # Backward passes run on a thread for each device.


def post(codes: Tensor, act: Callable[[np.ndarray], None]) -> None:
    """Call `act` with the values of `codes`: during a later solve, or in `confirm_solves`."""
    copy = torch.empty(codes.shape, dtype=codes.dtype, device="cpu", pin_memory=codes.is_cuda)
    copy.copy_(codes, non_blocking=True)
    with _lock:
        _unread.append(Verdict(copy.numpy(), delivery_of(codes), act))
        while _unread and (len(_unread) > MOST_UNREAD or has_arrived(_unread[0])):
            read(_unread.popleft())


def confirm_solves() -> None:
    """Wait for the verdicts on all solves so far, and raise or warn as they say."""
    with _lock:
        while _unread:
            read(_unread.popleft())


def delivery_of(codes: Tensor) -> "torch.cuda.Event | None":
    return torch.cuda.current_stream(codes.device).record_event() if codes.is_cuda else None


def has_arrived(verdict: Verdict) -> bool:
    return verdict.delivery is None or verdict.delivery.query()


def read(verdict: Verdict) -> None:
    if verdict.delivery is not None:
        verdict.delivery.synchronize()
    verdict.act(verdict.codes)


@atexit.register
def confirm_at_exit() -> None:
    """Python would print an error raised here, and then exit with status 0."""
    try:
        confirm_solves()
    except Exception:
        traceback.print_exc()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(1)
