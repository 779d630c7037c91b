"""Long-range graph layers. Importing the package registers them with GraphGym."""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"
# ruff: noqa: F405
__all__ = [
    "ALSConv",
    "ALSPlus",
    "ALSPlusConv",
    "ALSPlusConvV1",
    "ConvergenceWarning",
    "Diagnostics",
    "HoGAConv",
    "HoGAGAT",
    "HoGAGRAND",
    "HoGALift",
    "KHopSample",
    "MultiLayerALS",
    "SingleLayerALS",
    "SolveLog",
    "compare",
    "inspect",
    "load",
    "ppr",
    "register_layer",
    "train",
]


def _is_starting_as_the_command() -> bool:
    """Tell whether this is our command, which imports torch and the layers only when needed."""
    program, *arguments = getattr(sys, "argv", None) or [""]
    if program == "-m":  # Python has not found the module's file yet.
        return getattr(sys, "orig_argv", [])[-len(arguments) - 1 :][:1] == [__name__]
    return Path(program).stem == "graphgps-ext"


def __getattr__(name: str) -> Any:
    """Import an exported name late, for a host's or a user's code that runs inside the command."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("graphgps_ext.public"), name)


if TYPE_CHECKING or not _is_starting_as_the_command():
    from graphgps_ext.public import *  # noqa: F403
