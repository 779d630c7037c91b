"""What a run ran on."""

import platform
from datetime import datetime, timezone
from importlib.metadata import version
from typing import Any

import torch
from torch.nn import Module

from graphgps_ext import __version__
from graphgps_ext.common.compat import cpu_name
from graphgps_ext.kernels.backends import select_backend
from graphgps_ext.machine import slurm
from graphgps_ext.machine.cores import usable_cores
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.results.rows import append_row
from graphgps_ext.runner.training.backend_choice import requested_backends

LIBRARIES = ("torch", "torch-geometric", "pytorch-lightning", "numba", "numpy", "torchmetrics")


def record_attempt(run: RunFolder, **facts: Any) -> None:
    """Record a start of the run, which may go on with other hardware or versions."""
    versions = {"graphgps_ext": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in LIBRARIES}
    hardware = {
        "machine": platform.node(),
        "system": platform.platform(),
        "cpu": cpu_name(),
        "cores": usable_cores(),
        "gpus": [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())],
        "cuda": torch.version.cuda,
    }
    started = datetime.now(timezone.utc).isoformat(timespec="seconds")
    attempt = {"started": started, **facts, "slurm_job": slurm.job_id()}
    append_row(run.path / "attempts.json", attempt | {"versions": versions, "hardware": hardware})


def kernel_backends(model: Module, device: torch.device) -> list[str]:
    return sorted({select_backend(name, device).name for name in requested_backends(model)})
