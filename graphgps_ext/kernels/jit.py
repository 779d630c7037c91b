"""How this package's loops are compiled and cached on disk."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

Function = Callable[..., Any]

# Without Numba's runtime nothing is allocated or reference-counted inside a loop.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}
_INTERNAL = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}

helper = numba.njit(**_OPTIONS, **_INTERNAL)
inlined = numba.njit(**_OPTIONS, **_INTERNAL, forceinline=True)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    # Numba notices changes to a function's own file only, not to the helpers it takes in.
    function.__qualname__ += f"_{_source_digest(function.__module__.split('.')[1])}"
    return numba.njit(**_OPTIONS, no_cfunc_wrapper=True, cache=True)(function)


@cache
def _source_digest(subpackage: str) -> str:
    sources = sorted((Path(__file__).parents[1] / subpackage).rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:8]


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into cache. An index out of range does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # read, keep close, data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(flag.type for flag in flags)])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, *flags])

    return numba.void(array, numba.int64), generate


@intrinsic
def claim(typing_context: Any, counter: Any) -> Any:
    """Return the next task number that no other thread has taken."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = context.make_array(counter)(context, builder, args[0]).data
        return builder.atomic_rmw("add", address, context.get_constant(numba.int64, 1), "monotonic")

    return numba.int64(counter), generate
