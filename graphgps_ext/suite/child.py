"""Running one of our commands in a process of its own."""

import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

from graphgps_ext.signals import STOPS, Stopped, as_parent, handling

PROGRAM = (sys.executable, "-m", "graphgps_ext")


def succeeds(command: Sequence[str], hears_warnings: bool = True) -> bool:
    """A signal goes on to the child, and stops this process too once the child has ended."""
    received = []

    def pass_on(number: int, _: Any) -> None:
        received.append(number)
        if number != signal.SIGINT:  # The terminal has sent that to the child already.
            child.send_signal(number if hears_warnings else signal.SIGTERM)

    sys.stdout.flush()
    with as_parent():
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    with handling(pass_on, *STOPS):
        child.wait()
    if received:
        raise Stopped(received[0])
    return child.returncode == 0
