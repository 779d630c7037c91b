"""Requests to stop, and how they reach a run and the processes around it."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

# What we ask SLURM to send before the time limit. Windows has neither.
WARNING = getattr(signal, "SIGUSR1", signal.SIGTERM)
STOPS = {WARNING, signal.SIGTERM, signal.SIGINT}
PARENT = "GRAPHGPS_EXT_PARENT"


class Stopped(SystemExit):
    """A signal ended the work. The exit status is the shell's for that signal."""

    def __init__(self, number: int) -> None:
        super().__init__(128 + number)
        self.signal = signal.Signals(number)


@contextmanager
def handling(handler: Any, *numbers: signal.Signals) -> Iterator[None]:
    """Handle these signals within the block. Python allows that in the main thread alone."""
    is_main = threading.current_thread() is threading.main_thread()
    # None stands for a handler that was not written in Python, and could not be put back.
    taken = [number for number in numbers if is_main and signal.getsignal(number) is not None]
    before = {number: signal.signal(number, handler) for number in taken}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


@contextmanager
def ending_quietly_on_ctrl_c() -> Iterator[None]:
    """Turn Ctrl-C into an exit without a traceback, even if a library makes another error of it."""
    pressed = []

    def interrupt(*_: Any) -> None:
        pressed.append(True)
        raise KeyboardInterrupt

    is_heard = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    try:
        with handling(interrupt, *[signal.SIGINT] * is_heard):
            yield
    except (Exception, KeyboardInterrupt) as error:
        if not (pressed or isinstance(error, KeyboardInterrupt)):
            raise
        print("graphgps-ext: stopped by Ctrl-C.", file=sys.stderr)
        raise Stopped(signal.SIGINT) from None


@contextmanager
def passing_signals_on() -> Iterator[None]:
    """Once a signal has stopped a run, give it to the caller's handler, so Ctrl-C acts as usual."""
    try:
        yield
    except Stopped as stop:
        signal.raise_signal(stop.signal)
        raise


@contextmanager
def as_parent() -> Iterator[None]:
    """Make the commands of ours that are started in this block end when this process does."""
    os.environ[PARENT] = str(os.getpid())
    try:
        yield
    finally:
        del os.environ[PARENT]


def follow_parent() -> None:
    """End when the parent does. An orphan would write without its lock, or wait for ever."""
    if parent := os.environ.pop(PARENT, None):
        follow(int(parent))


@cache
def follow(parent: int, insists: bool = False) -> None:
    """Send SIGTERM to this process once `parent` has ended, again and again if it `insists`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)
        while insists:
            time.sleep(0.2)
            os.kill(os.getpid(), signal.SIGTERM)

    # On Windows a launcher stands between the two, and the number outlives the parent.
    if sys.platform != "win32":
        threading.Thread(target=watch, daemon=True).start()


class StopRequest:
    """A handler that only takes note. A second Ctrl-C stops at once."""

    def __init__(self) -> None:
        self.number = 0

    def __call__(self, number: int, _: Any) -> None:
        if number == self.number == signal.SIGINT:
            raise Stopped(number)
        self.number = self.number or number


class WorkerShield:
    """Starts a loader's workers. Signals reach them too, and their death would end the run."""

    def __init__(self) -> None:
        self.lowered = multiprocessing.RawValue("b")

    def __call__(self, _: int) -> None:
        for number in STOPS:
            signal.signal(number, self.on_signal)

    def on_signal(self, *_: Any) -> None:
        if self.lowered.value:
            os._exit(0)

    def lower(self) -> None:
        """Let signals end the workers again. Python ends leftover ones by SIGTERM, and waits."""
        self.lowered.value = True
