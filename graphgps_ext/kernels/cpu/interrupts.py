"""Ctrl-C during a compiled loop.

Python handles a signal only once the loop has returned. And if its handler raised in one thread of
a team, the others would wait for that one for ever. So a handler in C sets a flag that loops read.
"""

import ctypes
import signal
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

T = TypeVar("T")
FLAG, NEVER = np.zeros(1, np.int32), np.zeros(1, np.int32)
set_handler = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)(
    ("PyOS_setsig", ctypes.pythonapi)
)


def interruptibly(work: Callable[[np.ndarray], T]) -> T:
    """Run compiled work so that a signal can interrupt it.

    `work(flag)` should give up once the flag is set. It starts again if no handler raises.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_main and callable(signal.getsignal(signal.SIGINT))):
        return work(NEVER)
    while True:
        FLAG[0] = 0
        pythons = set_handler(signal.SIGINT, flag_setter().address)
        try:
            result = work(FLAG)
        finally:
            set_handler(signal.SIGINT, pythons)
        if not FLAG[0]:
            return result
        signal.raise_signal(signal.SIGINT)


@cache
def flag_setter() -> Any:
    @intrinsic
    def set_flag(typing_context: Any) -> Any:
        def generate(context: Any, builder: Any, *_: Any) -> None:
            address = cgutils.intp_t(FLAG.ctypes.data)
            builder.store(
                cgutils.int32_t(1), builder.inttoptr(address, cgutils.int32_t.as_pointer())
            )

        return numba.void(), generate

    return numba.cfunc("void(intc)")(lambda _: set_flag())
