"""A stand-in for a GPU: tensors that claim another device, and keep their numbers on the CPU.

As on a GPU, an operation that mixes devices fails. Each read by the host is recorded with the
package's file that caused it. A process cannot remove the device again.
"""

import traceback
from pathlib import Path
from unittest import mock

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

NAME = "elsewhere"
TAKE_BOTH = {"_to_copy", "copy_", "index", "index_put", "index_put_", "_index_put_impl_"}
WAITING = {"_local_scalar_dense", "equal", "nonzero", "bincount", "_unique2"}
reads = []


def note_read():
    ours = [frame for frame in traceback.extract_stack() if "/graphgps_ext/" in frame.filename]
    reads.append(Path(ours[-1].filename).name if ours else None)


class Elsewhere(Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, inner):
        layout = {"strides": inner.stride(), "storage_offset": inner.storage_offset()}
        self = Tensor._make_wrapper_subclass(
            cls, inner.shape, dtype=inner.dtype, device=f"{NAME}:0", **layout
        )
        self.inner = inner
        return self

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return run(function, args, kwargs or {})


def run(function, args, kwargs):
    name, tensors = function.overloadpacket.__name__, tree_leaves((args, kwargs))
    tensors = [x for x in tensors if isinstance(x, Tensor)]
    away = any(isinstance(x, Elsewhere) for x in tensors)
    mixed = away and any(not isinstance(x, Elsewhere) and x.dim() for x in tensors)
    if mixed and (name not in TAKE_BOTH or not (name == "copy_" or isinstance(args[0], Elsewhere))):
        raise RuntimeError(f"{name} got tensors on two devices")
    goal = kwargs.get("device")
    ends_away = away if goal is None else goal.type == NAME
    masks = name.startswith("index") and any(x.dtype == torch.bool for x in tensors[1:])
    if away and (name in WAITING or masks or not ends_away):
        note_read()
    if not (away or ends_away):
        return function(*args, **kwargs)
    inner_args, inner_kwargs = tree_map_only(Elsewhere, lambda x: x.inner, (args, kwargs))
    if goal is not None:
        inner_kwargs["device"] = torch.device("cpu")
    out = function(*inner_args, **inner_kwargs)
    if not ends_away or (name == "copy_" and not isinstance(args[0], Elsewhere)):
        return out
    wrapped = tree_map_only(Tensor, Elsewhere, out)
    return return_and_correct_aliasing(function, args, kwargs, wrapped)


class Factories(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return run(function, args, kwargs or {})


def install():
    """From now on, Fabric's device is the stand-in."""
    _setup_privateuseone_for_python_backend(NAME)
    torch._C._set_only_lift_cpu_tensors(True)
    torch.autograd.set_multithreading_enabled(False)  # The setting above is for this thread only.
    device = torch.device(NAME, 0)
    strategy = "lightning_fabric.strategies.SingleDeviceStrategy.root_device"
    mock.patch(strategy, device).start()
    mock.patch("lightning_fabric.accelerators.CPUAccelerator.setup_device").start()
    Factories().__enter__()
