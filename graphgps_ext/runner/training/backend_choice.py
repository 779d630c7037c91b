"""What `auto` means for a run: the same in all its processes, and after it is resumed."""

from __future__ import annotations

import torch
from torch.nn import Module

from graphgps_ext.kernels.backends import BACKENDS, automatic


def requested_backends(model: Module) -> set[str]:
    named = (getattr(part, "backend", None) for part in model.modules())
    return {name for name in named if isinstance(name, str) and name in BACKENDS}


def own_choice(model: Module, device: torch.device) -> str:
    """Choose this process's back end.

    Call it before using the GPU, which a trial may need alone.
    """
    is_open = device.type == "cpu" or "auto" in requested_backends(model)
    return automatic(device) if is_open else "portable"


def joint_choice(choices: list[str], earlier: str | None) -> str:
    """Choose Triton only if all processes trust it, and a resumed run has used nothing else."""
    if "cpu" in choices:
        return "cpu"
    return "triton" if set(choices) == {"triton"} and earlier != "portable" else "portable"
