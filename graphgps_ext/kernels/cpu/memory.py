"""Memory that torch and the compiled loops share."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor

from graphgps_ext.kernels.cpu.lanes import LANES


def arrays(operand: Any) -> Any:
    """Convert nested tuples of tensors to contiguous arrays, with unsigned indices."""
    if isinstance(operand, tuple):
        return tuple(map(arrays, operand))
    array = operand.detach().contiguous().numpy()
    return array.view(np.uint32) if array.dtype == np.int32 else array


def empty_like(tensor: Tensor) -> Tensor:
    """Allocate through NumPy, whose huge pages make the first write to a large array cheaper."""
    if not tensor.numel():
        return torch.empty_like(tensor)
    return torch.from_numpy(np.empty(tensor.shape, tensor.detach().numpy().dtype))


def empty_vectors(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Return an array [*shape, 16] that starts at a multiple of one vector's size."""
    memory = np.empty((math.prod(shape) + 1) * LANES, dtype)
    skip = -memory.ctypes.data // memory.itemsize % LANES
    return memory[skip : skip - LANES].reshape(*shape, LANES)
