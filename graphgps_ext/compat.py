"""What differs between the versions of torch and PyG that we support."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor

_functorch: Any = getattr(torch._C, "_functorch", None) if hasattr(torch, "func") else None


def in_func_transform() -> bool:
    """Whether `torch.func.grad`, `vmap` or the like is at work."""
    return _functorch is not None and torch._C._are_functorch_transforms_active()


def outside_func_transforms() -> AbstractContextManager[Any]:
    """Tensors that are made inside a transform have no memory that a kernel could read."""
    return torch._C._DisableFuncTorch() if in_func_transform() else nullcontext()


def unwrapped(tensor: Tensor) -> Tensor:
    """The plain tensor behind one that a transform has wrapped, for indices."""
    while _functorch is not None and _functorch.is_gradtrackingtensor(tensor):
        tensor = _functorch.get_unwrapped(tensor)
    return tensor
