"""Counting what a GPU would be asked to do, on CPU tensors, and pricing it."""

import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from unittest import mock

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import flop_registry

OPERATION_SECONDS, WAIT_SECONDS, FLOPS = 10e-6, 30e-6, 20e12
FACTOR_FLOPS = 2e12
# The size or value of their result is needed on the host. `lift_fresh` is a copy from it.
WAITING = {
    *("_local_scalar_dense", "equal", "nonzero", "masked_select", "bincount", "lift_fresh"),
    *("_unique2", "unique_dim", "unique_consecutive"),
}
ALLOCATIONS = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}


@dataclass
class Count:
    names: Counter = field(default_factory=Counter)
    waits: int = 0
    flops: int = 0
    factor_flops: int = 0
    peak_bytes: int = 0

    @property
    def operations(self) -> int:
        return self.names.total()

    @property
    def seconds(self) -> float:
        arithmetic = self.flops / FLOPS + self.factor_flops / FACTOR_FLOPS
        return self.operations * OPERATION_SECONDS + self.waits * WAIT_SECONDS + arithmetic


def waits_for_host(name: str, args: tuple, kwargs: dict) -> bool:
    if name in ("index", "index_put", "index_put_"):
        return any(index is not None and index.dtype == torch.bool for index in args[1])
    return name in WAITING or (name == "repeat_interleave" and not kwargs.get("output_size"))


class Counting(TorchDispatchMode):
    def __init__(self, count: Count) -> None:
        super().__init__()
        self.count, self.live = count, weakref.WeakKeyDictionary()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs, count, packet = kwargs or {}, self.count, function.overloadpacket
        out, name = function(*args, **kwargs), packet.__name__
        count.waits += waits_for_host(name, args, kwargs)
        if name in ALLOCATIONS:
            out.data.untyped_storage().fill_(0)  # Kernels that are only counted write nothing.
        elif not function.is_view and name not in ("_local_scalar_dense", "_unsafe_view"):
            count.names[name] += 1
        if name == "linalg_inv_ex":
            count.factor_flops += 2 * args[0].numel() * args[0].size(-1)
        elif name in ("bmm", "baddbmm", "baddbmm_") and out.dtype == torch.float64:
            count.factor_flops += 2 * out.numel() * args[-1].size(1)
        elif packet in flop_registry:
            shapes = {key: value for key, value in kwargs.items() if key != "out"}
            count.flops += flop_registry[packet](*args, **shapes, out_val=out)
        given = [x.untyped_storage() for x in tree_leaves((args, kwargs)) if isinstance(x, Tensor)]
        for tensor in tree_leaves(out):
            if isinstance(tensor, Tensor) and (storage := tensor.untyped_storage()) not in given:
                self.live[storage] = storage.nbytes()
        count.peak_bytes = max(count.peak_bytes, sum(self.live.values()))
        return out


@contextmanager
def counting_reads(count: Count) -> Iterator[None]:
    """On a CPU tensor these never reach the dispatcher."""

    def counted(name: str) -> Callable:
        method = getattr(Tensor, name)

        def read(tensor: Tensor, *args, **kwargs):
            count.waits += 1
            return method(tensor, *args, **kwargs)

        return read

    with mock.patch.multiple(Tensor, tolist=counted("tolist"), cpu=counted("cpu")):
        yield


@contextmanager
def counting_launches(count: Count) -> Iterator[None]:
    """Triton's kernels are counted and not run."""
    from triton.runtime import KernelInterface

    def launch(kernel, grid, *operands, **options) -> None:
        count.names[f"triton.{kernel.fn.__name__}"] += 1

    def launcher(kernel, grid):
        return partial(launch, kernel, grid)

    with mock.patch.object(KernelInterface, "__getitem__", launcher):
        yield


def count_work(work: Callable[[], object]) -> Count:
    """The second call counts, as in training."""
    for count in Count(), Count():
        verdicts = mock.patch("graphgps_ext.kernels.deferred.read", id)  # They are read late.
        with verdicts, counting_launches(count), counting_reads(count), Counting(count):
            work()
    return count
