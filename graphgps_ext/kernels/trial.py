"""The trial by which Triton earns the trust of `auto`, and the memory of its outcome.

It runs in a child process: an illegal access would poison this one's CUDA context, and a kernel
that hangs cannot be interrupted.
"""

from __future__ import annotations

import hashlib
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import torch
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from graphgps_ext.errors import InputError
from graphgps_ext.machine.files import replace_file

FORMAT_VERSION = 1
FOLDER_VARIABLE = "GRAPHGPS_EXT_TRIALS"
# Seconds until an outcome that may have been bad luck is forgotten. Jobs that start together agree.
LIFETIMES = {"busy": 600, **dict.fromkeys(("slower", "crashed", "hung"), 24 * 3600)}
withdrawn: set[torch.device] = set()  # in this process


class Outcome(NamedTuple):
    kind: str  # passed, slower, wrong, crashed, hung, busy or unrecorded
    reason: str
    slower_on: Sequence[str] = ()  # the kinds of batch that are left to plain torch

    @property
    def passed(self) -> bool:
        return self.kind == "passed"


@dataclass(frozen=True)
class Terms:
    """The conditions of a trial. By default it has the size of an LRGB batch."""

    seconds: float = 150
    small: bool = False
    allowed_slowdown: float = 1


def outcome_for(device: torch.device, terms: Terms | None = None, again: bool = False) -> Outcome:
    """Return the remembered outcome, or else that of a new trial.

    One process runs it, and others wait.
    """
    terms, path = terms or Terms(), record_path(device)
    if not again and (outcome := recall(path)):
        return outcome
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock"), timeout=2 * terms.seconds + 60):
            if again or (outcome := recall(path)) is None:
                outcome = run_trial(device, terms)
                remember(path, device, outcome)
            return outcome
    except Timeout:
        return Outcome("unrecorded", f"another process still holds {path.with_suffix('.lock')}")
    except (OSError, InputError):
        reason = f"{path.parent} cannot be written; set {FOLDER_VARIABLE} to a folder that can"
        return Outcome("unrecorded", reason)


def withdraw(device: torch.device, reason: str) -> None:
    """Stop trusting Triton, which has gone wrong since its trial."""
    withdrawn.add(device)
    with suppress(InputError):
        remember(record_path(device), device, Outcome("wrong", reason))


def run_trial(device: torch.device, terms: Terms) -> Outcome:
    if sys.stderr.isatty():
        print("graphgps_ext: trying Triton on this GPU, once.", file=sys.stderr)
    arguments = {"small": terms.small, "allowed_slowdown": terms.allowed_slowdown}
    return run_child("trial", terms.seconds, device=str(device), **arguments)


def run_child(task: str, limit: float, **arguments: Any) -> Any:
    """Return the result of a task of `check.child`, or an `Outcome` that says why there is none."""
    with tempfile.TemporaryDirectory() as folder:
        answer, log = Path(folder, "answer.json"), Path(folder, "log")
        command = sys.executable, "-m", "graphgps_ext.check.child", task, json.dumps(arguments)
        # The child must import this very copy of the package, installed or not.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        with log.open("wb") as output:
            streams: Any = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            child = subprocess.Popen([*command, answer], env=environment, cwd=folder, **streams)
        try:
            status = child.wait(limit)
        except subprocess.TimeoutExpired:
            return Outcome("hung", f"it did not end within {limit:.0f} s")
        finally:
            child.kill()
            with suppress(subprocess.TimeoutExpired):  # The driver may hold on to it.
                child.wait(5)
        if status == 0:
            result = json.loads(answer.read_text())
            is_outcome = isinstance(result, list)
            return Outcome(result[0], result[1], tuple(result[2])) if is_outcome else result
        lines = log.read_text(errors="replace").strip().splitlines()
        errors = [line for line in lines if "error" in line.split(":")[0].lower()]
        last_words = (errors or lines or ["no message"])[-1]
        return Outcome("crashed", f"it crashed with status {status} ({last_words})")


def circumstances(device: torch.device) -> dict[str, Any]:
    """Return all that an outcome depends on. Finding it out leaves the GPU free for a child."""
    source = b"".join(
        path.read_bytes() for path in sorted(Path(__file__).parent.glob("triton/*.py"))
    )
    gpu = torch.cuda.get_device_properties(device) if device.type == "cuda" else None
    driver = Path("/sys/module/nvidia/version")
    return {
        "device": f"{gpu.name}, sm_{gpu.major}{gpu.minor}" if gpu else device.type,
        "driver": driver.read_text().strip() if driver.exists() else None,
        "cuda": torch.version.cuda,
        "python": "{}.{}".format(*sys.version_info),
        "torch": str(torch.__version__),
        "triton": import_module("triton").__version__,
        "kernels": hashlib.sha256(source).hexdigest()[:16],
    }


def record_path(device: torch.device) -> Path:
    folder = os.environ.get(FOLDER_VARIABLE) or user_cache_path("graphgps_ext") / "trials"
    name = hashlib.sha256(json.dumps(circumstances(device)).encode()).hexdigest()[:16]
    return Path(folder, f"{name}.json")


def recall(path: Path) -> Outcome | None:
    with suppress(OSError, ValueError, LookupError, TypeError):  # A new trial replaces it.
        record = json.loads(path.read_text())
        outcome = Outcome(record["kind"], record["reason"], tuple(record.get("slower_on", ())))
        lifetime = LIFETIMES.get("slower" if outcome.slower_on else outcome.kind, math.inf)
        expired = time.time() > record["time"] + lifetime
        if record["format_version"] == FORMAT_VERSION and not expired:
            return outcome
    return None


def remember(path: Path, device: torch.device, outcome: Outcome) -> None:
    record = {"format_version": FORMAT_VERSION, "time": time.time(), **outcome._asdict()}
    replace_file(path, json.dumps(record | circumstances(device), indent=1).encode())
