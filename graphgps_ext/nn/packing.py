"""Moving all the tensors of an object to a device in one copy."""

from __future__ import annotations

import copy
import io
import pickle
from typing import Any

import numpy as np
import torch
from torch import Tensor

ALIGNMENT = 16  # Triton would compile its kernels again for addresses that are less round.


class Packed:
    """An object whose tensors, all on the host, lie in one buffer."""

    def __init__(self, value: Any) -> None:
        writer = Writer(stream := io.BytesIO())
        writer.dump(value)
        self.rest, self.buffer = stream.getvalue(), torch.from_numpy(np.concatenate(writer.parts))

    def pin_memory(self) -> Packed:
        pinned = copy.copy(self)
        pinned.buffer = self.buffer.pin_memory()
        return pinned

    def unpack(self, device: torch.device) -> Any:
        buffer = self.buffer.to(device, non_blocking=device.type == "cuda", copy=True)
        return Reader(io.BytesIO(self.rest), buffer).load()


class Writer(pickle.Pickler):
    """Pickles each tensor as its place in the buffer."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.parts, self.size = [np.empty(0, np.uint8)], 0

    def persistent_id(self, value: Any) -> Any:
        if not isinstance(value, Tensor):
            return None
        raw = value.numpy().ravel().view(np.uint8)
        self.parts += [raw, np.zeros(-len(raw) % ALIGNMENT, np.uint8)]
        start, self.size = self.size, self.size + len(raw) + len(self.parts[-1])
        return start, start + len(raw), value.dtype, tuple(value.shape)


class Reader(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO, buffer: Tensor) -> None:
        super().__init__(stream)
        self.buffer = buffer

    def persistent_load(self, place: Any) -> Tensor:
        start, stop, dtype, shape = place
        return self.buffer[start:stop].view(dtype).view(shape)
