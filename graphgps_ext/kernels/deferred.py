"""Reading results once the device has delivered them, so that no training step waits for one.

Verdicts on solves and a run's metrics travel this way. Each is acted on in its turn: during a later
`post`, in `flush`, or at the latest when the process ends.
"""

import atexit
import ctypes
import os
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from graphgps_ext.common import compat

# Past this many the host waits, since a verdict keeps its solve's inputs alive.
MOST_UNREAD = 32


class Delivery(NamedTuple):
    act: Callable[..., None]
    copies: list[Tensor]
    event: Any  # The copies are valid once it has happened. None if they are already.


_unread: deque[Delivery] = deque()
_lock = threading.RLock()  # Backward passes run on a thread for each device.


def post(act: Callable[..., None], *tensors: Tensor) -> None:
    """Call `act` with copies of `tensors` on the host, when they have arrived."""
    with compat.outside_func_transforms():
        delivery = Delivery(act, *send(tuple(map(compat.unwrapped, tensors))))
    with _lock:
        _unread.append(delivery)
        while _unread and (len(_unread) > MOST_UNREAD or has_arrived(_unread[0])):
            read(_unread.popleft())


def flush() -> None:
    """Wait for all that was posted, and act on it. That may raise or warn."""
    with _lock:
        while _unread:
            read(_unread.popleft())


def send(tensors: tuple[Tensor, ...]) -> tuple[list[Tensor], Any]:
    streamed = tensors[0].is_cuda  # A copy to pinned memory then only joins the device's queue.
    copies = [tensor.detach().to("cpu", non_blocking=streamed, copy=True) for tensor in tensors]
    return copies, torch.cuda.current_stream(tensors[0].device).record_event() if streamed else None


def has_arrived(delivery: Delivery) -> bool:
    return delivery.event is None or delivery.event.query()


def read(delivery: Delivery) -> None:
    if delivery.event is not None:
        delivery.event.synchronize()
    try:
        delivery.act(*delivery.copies)
    except Exception:
        _unread.clear()  # All that follows was computed from the same fault.
        raise


@atexit.register
def flush_at_exit() -> None:
    """Read the last results, and fail on an error, which Python would print and then ignore."""
    try:
        flush()
    except Exception:
        traceback.print_exc()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(1)


def disown_deliveries() -> None:
    """Drop the parent's deliveries in a forked child without freeing them, which would abort it."""
    global _lock
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(list(_unread)))
    _unread.clear()
    _lock = threading.RLock()  # Another of the parent's threads may have held it.


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=disown_deliveries)
