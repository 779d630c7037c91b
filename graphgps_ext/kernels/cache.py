"""Sharing what is derived from a batch's index tensors among all the layers that see them."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary, WeakIdRef

T = TypeVar("T")

_entries = WeakIdKeyDictionary()


class _Snapshot:
    """Tells whether a tensor is still the one it was, with the values it had."""

    def __init__(self, tensor: Tensor) -> None:
        self.reference = WeakIdRef(tensor)
        # Tensors made in inference mode do not count their changes.
        self.state = tensor.clone() if tensor.is_inference() else tensor._version

    def matches(self, tensor: Tensor) -> bool:
        if self.reference() is not tensor:
            return False
        if isinstance(self.state, Tensor):
            return torch.equal(self.state, tensor)
        return self.state == tensor._version


@torch.compiler.disable
def derived(tensors: Sequence[Tensor], key: Hashable, build: Callable[[], T]) -> T:
    """`build()`, remembered for as long as `tensors` live unchanged. It must not refer to them."""
    entries = _entries.setdefault(tensors[0], {})
    snapshots, value = entries.get((key, len(tensors)), (None, None))
    if snapshots is None or not all(map(_Snapshot.matches, snapshots, tensors)):
        with torch.inference_mode(False), torch.no_grad():
            value = build()
        entries[key, len(tensors)] = [_Snapshot(tensor) for tensor in tensors], value
    return value
