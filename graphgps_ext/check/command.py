"""The report of `graphgps-ext check`. It leaves the GPU to its child processes."""

from __future__ import annotations

import platform
import time
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import torch
from tabulate import tabulate

from graphgps_ext import __version__
from graphgps_ext.errors import InputError
from graphgps_ext.kernels import trial
from graphgps_ext.kernels.backends import choose, triton_obstacle

LIBRARIES = ("torch", "torch-geometric", "triton", "numba", "numpy")
SECONDS_IN_ALL, LEAST_SECONDS = 280, 20


def check(device_name: str | None) -> bool:
    """Print the report, and return whether every back end gave right results."""
    deadline, device = time.monotonic() + SECONDS_IN_ALL, find_device(device_name)
    print(f"graphgps_ext {__version__}, Python {platform.python_version()}, {platform.platform()}")
    print(", ".join(f"{name} {installed(name)}" for name in LIBRARIES))
    print(f"Device: {describe(device)}", flush=True)
    choice = choose(device, again=True)
    print(f"`auto` picks {choice.name}, as {choice.reason}.", flush=True)

    backends = ["cpu"] * (device.type == "cpu") + ["portable"]
    backends += ["triton"] * (not triton_obstacle(device))
    failed = []
    for backend in backends:
        print(f"\n## Back end {backend}\n", flush=True)
        limit = max(deadline - time.monotonic(), LEAST_SECONDS)
        answer = trial.run_child("measure", limit, device=str(device), backend=backend)
        if isinstance(answer, trial.Outcome):
            print(f"No result: {answer.reason}.")
        if isinstance(answer, trial.Outcome) or not print_results(**answer):
            failed.append(backend)
    if choice.name == "triton" and "triton" in failed:
        trial.withdraw(device, "it failed `graphgps-ext check`")
    print(f"\nFAILED: {', '.join(failed)}" if failed else "\nAll results are right.")
    return not failed


def find_device(name: str | None) -> torch.device:
    counts = {"cuda": torch.cuda.device_count(), "mps": torch.backends.mps.is_available(), "cpu": 1}
    if name is None:
        return torch.device(next(kind for kind, count in counts.items() if count))
    kind, colon, index = name.lower().partition(":")
    if kind not in counts or (colon and not index.isdecimal()):
        raise InputError(f"--device must be cpu, cuda, cuda:N or mps, not {name!r}.")
    if int(index or 0) >= counts[kind]:
        raise InputError(f"torch {torch.__version__} sees no device {name} on this machine.")
    return torch.device(name.lower())


def installed(name: str) -> str:
    try:
        # Only torch itself knows its build, such as +cu130.
        return torch.__version__ if name == "torch" else version(name)
    except PackageNotFoundError:
        return "absent"


def describe(device: torch.device) -> str:
    if device.type != "cuda":
        return f"{device}, {platform.machine()}, {torch.get_num_threads()} threads"
    gpu = torch.cuda.get_device_properties(device)
    toolkit = f"ROCm {torch.version.hip}" if torch.version.hip else f"CUDA {torch.version.cuda}"
    return f"{gpu.name}, sm_{gpu.major}{gpu.minor}, {gpu.total_memory / 2**30:.0f} GiB, {toolkit}"


def print_results(errors: list[list[Any]], costs: list[list[Any]]) -> bool:
    right = [max(output, gradients) <= bound for *_, output, gradients, bound in errors]
    rows = [[*row, "ok" if ok else "WRONG"] for row, ok in zip(errors, right)]
    header = "Error against float64", "Case", "Output", "Gradients", "Bound", ""
    print(tabulate(rows, header, "github", floatfmt=".1e"), end="\n\n")

    _, base_seconds, base_peak = costs[0]
    rows = [
        [
            name,
            f"{seconds * 1e3:.4g} ms ({seconds / base_seconds:.2f})",
            f"{peak / 1e6:.0f} MB ({peak / base_peak:.2f})" if base_peak else "not measured",
        ]
        for name, seconds, peak in costs
    ]
    print(
        tabulate(rows, ("LRGB step", "Time (ratio)", "Peak memory (ratio)"), "github"), flush=True
    )
    return all(right)
