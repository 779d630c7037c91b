"""What differs between the versions of torch and PyG that we support."""

from __future__ import annotations

import platform
import re
import warnings
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from typing import Any, TypeVar

import torch
from torch import Tensor

from graphgps_ext.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])
OTHER_NAMES = {"triton": ("pytorch-triton", "pytorch-triton-rocm", "triton-rocm", "triton-windows")}
_functorch: Any = getattr(torch._C, "_functorch", None) if hasattr(torch, "func") else None


def has(package: str, least: str) -> bool:
    """Tell whether that version or a later one is installed."""

    def numbers(text: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", text)]

    for name in package, *OTHER_NAMES.get(package, ()):
        with suppress(PackageNotFoundError):
            return numbers(version(name)) >= numbers(least)
    return False


def require(purpose: str, versions: Mapping[str, str]) -> None:
    if lacking := [f"{name}>={least}" for name, least in versions.items() if not has(name, least)]:
        raise InputError(f"{purpose} needs {' and '.join(lacking)}.")


HOOK_SEES_KEYWORDS: dict[str, Any] = {"with_kwargs": True} if has("torch", "2.0") else {}
KNOWN_COALESCED: dict[str, Any] = (
    {"is_coalesced": True, "check_invariants": False} if has("torch", "2.1") else {}
)


HAS_OPERATORS = has("torch", "2.13")


def is_tracing() -> bool:
    """Tell whether `torch.compile` or `torch.export` is at work, and can take our operators."""
    return HAS_OPERATORS and torch.compiler.is_compiling()


def operator(shapes: Callable[..., Any]) -> Callable[[F], Any]:
    """Make a function a custom operator, whose results look like those of `shapes`."""

    def register(function: F) -> Any:
        if not HAS_OPERATORS:
            return function
        name = f"graphgps_ext::{function.__name__}"
        registered = torch.library.custom_op(name, function, mutates_args=())
        registered.register_fake(shapes)
        return registered

    return register


def constant_when_traced(function: F) -> F:
    """Let a tracer call a function once, and keep its result."""
    return torch.compiler.assume_constant_result(function) if HAS_OPERATORS else function


def uncompiled(function: F) -> F:
    """Hide a function from `torch.compile`."""
    return torch.compiler.disable(function) if hasattr(torch, "compiler") else function


def as_coo(tensor: Tensor) -> Tensor:
    """Convert to a coalesced COO tensor. Torch 1 cannot convert one that has this layout."""
    return (tensor if tensor.is_sparse else tensor.to_sparse_coo()).coalesce()


def cpu_name() -> str | None:
    if hasattr(torch.cpu, "get_capabilities"):
        return torch.cpu.get_capabilities().get("cpu_name")
    return platform.processor() or platform.machine()


def in_func_transform() -> bool:
    """Tell whether `torch.func.grad`, `vmap` or the like is at work."""
    return _functorch is not None and torch._C._are_functorch_transforms_active()


def outside_func_transforms() -> AbstractContextManager[Any]:
    """Leave `torch.func`'s transforms, whose tensors have no memory that a kernel could read."""
    return torch._C._DisableFuncTorch() if in_func_transform() else nullcontext()


def unwrapped(tensor: Tensor) -> Tensor:
    """Return the plain tensor behind one that a transform has wrapped, for indices."""
    while _functorch is not None and _functorch.is_gradtrackingtensor(tensor):
        tensor = _functorch.get_unwrapped(tensor)
    return tensor


def forestall_import_deadlock() -> None:
    """Import `pkg_resources` before ogb's thread does, which deadlocks with a host's imports.

    A host's own imports usually keep the two apart, but no longer once we have loaded PyG.
    """
    if find_spec("ogb") and find_spec("pkg_resources"):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            import_module("pkg_resources")
