"""Sharing what is derived from a batch's index tensors among all the layers that see them."""

from __future__ import annotations

import weakref
import zlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor

from graphgps_ext.common import compat
from graphgps_ext.common.compat import uncompiled
from graphgps_ext.errors import InputError
from graphgps_ext.kernels import deferred

T = TypeVar("T")
# On a CPU, a checksum stands in for the copy of a tensor with more entries.
LARGEST_COPY = 2**24

_entries: dict[int, dict[Hashable, Any]] = {}  # by id, since tensors compare entry by entry


class _Version:
    """Tells whether a tensor is still the one it was, and no operation of torch has changed it."""

    def __init__(self, tensor: Tensor) -> None:
        self.reference, self.version = weakref.ref(tensor), self.of(tensor)

    @staticmethod
    def of(tensor: Tensor) -> int | None:
        return None if tensor.is_inference() else tensor._version

    def matches(self, tensor: Tensor) -> bool:
        # Python hands out the same reference again. Following it could revive a dead tensor.
        return weakref.ref(tensor) is self.reference and self.version == self.of(tensor)


class _Snapshot(_Version):
    """A version mark that also notices edits through NumPy, `.data` and inference mode."""

    def __init__(self, tensor: Tensor) -> None:
        super().__init__(tensor)
        self.form, self.is_large = (
            form_of(tensor),
            tensor.device.type == "cpu" and tensor.numel() > LARGEST_COPY,
        )
        self.content: Any = checksum(tensor) if self.is_large else tensor.clone()

    def matches(self, tensor: Tensor) -> bool:
        if not super().matches(tensor) or form_of(tensor) != self.form:
            return False
        if self.is_large:
            return checksum(tensor) == self.content
        if tensor.device.type == "cpu" or self.version is None:
            return torch.equal(self.content, tensor)
        deferred.post(self.refuse_if_edited, (self.content != tensor).any())
        return True

    def refuse_if_edited(self, is_edited: Tensor) -> None:
        if is_edited:
            self.version = -1
            raise InputError(
                "An index tensor on the GPU was edited through `.data`, and the latest call has "
                "used its old values. Edit it directly, or pass a new tensor."
            )


def form_of(tensor: Tensor) -> tuple[Any, ...]:
    return tensor.shape, tensor.dtype, tensor.device


def checksum(tensor: Tensor) -> int:
    return zlib.crc32(tensor.contiguous().numpy().data)


@contextmanager
def building() -> Iterator[None]:
    """Enter the mode for making tensors that are kept, for autograd to save and kernels to read."""
    with compat.outside_func_transforms(), torch.inference_mode(False), torch.no_grad():
        yield


@uncompiled
def derived(tensors: Sequence[Tensor], key: Hashable, build: Callable[[], T]) -> T:
    """Remember `build()` for as long as `tensors` live unchanged. It must not refer to them.

    Only torch's own in-place operations are noticed, so the tensors should be this package's.
    """
    return _remembered(_Version, tensors, key, build)


@uncompiled
def derived_from_input(tensors: Sequence[Tensor], key: Hashable, build: Callable[..., T]) -> T:
    """Do as `derived` for a user's tensors, which are compared with a copy and given to `build`."""
    plain = [compat.unwrapped(tensor) for tensor in tensors]
    with compat.outside_func_transforms():
        return _remembered(_Snapshot, plain, key, lambda: build(*plain))


def _remembered(
    mark: type[_Version], tensors: Sequence[Tensor], key: Hashable, build: Callable[[], T]
) -> T:
    if (owner := id(tensors[0])) not in _entries:
        weakref.finalize(tensors[0], _entries.pop, owner, None)
    entries = _entries.setdefault(owner, {})
    marks, value = entries.get((key, len(tensors)), (None, None))
    if marks is None or not all(map(mark.matches, marks, tensors)):
        with building():
            value = build()
            entries[key, len(tensors)] = [mark(tensor) for tensor in tensors], value
    return value
