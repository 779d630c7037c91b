"""A vector of 16 numbers as a Numba type, which LLVM maps to the machine's SIMD registers.

Arithmetic and comparisons work lane by lane, and a scalar operand is repeated in every lane.
Numba does not vectorise short gather loops by itself, and loses to torch without this.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy import ndarray

from graphgps_ext.kernels.jit import inlined

LANES = 16

# For annotations: these exist only inside compiled code.
Lanes = Any
Pointer = Any

_INT = ir.IntType(32)
_INDICES = ir.VectorType(_INT, LANES)


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


MASK = LanesType(types.boolean)


def _instruction(result: Any, operands: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """Return what `intrinsic` expects, for the code of `emit(context, builder, *values)`."""
    return result(*operands), lambda context, builder, _, values: emit(context, builder, *values)


def _repeat(builder: Any, scalar: Any) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    first = builder.insert_element(blank, scalar, _INT(0))
    return builder.shuffle_vector(first, blank, _INDICES(None))


def _coerce(context: Any, builder: Any, value: Any, given: Any, lanes: LanesType) -> Any:
    """Convert `value`, a scalar or lanes of any float type, as the type `lanes`."""
    if not isinstance(given, LanesType):
        return _repeat(builder, context.cast(builder, value, given, lanes.dtype))
    if given == lanes:
        return value
    convert = builder.fpext if lanes.dtype == types.float64 else builder.fptrunc
    return convert(value, context.get_value_type(lanes))


def _call_llvm(builder: Any, name: str, vector: Any, result: Any, *values: Any) -> Any:
    suffix = f"v{LANES}{vector.element.intrinsic_name}" + (".p0" if "masked" in name else "")
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def _common_type(*operands: Any) -> LanesType:
    """Return the widest of the vector operands. Scalars never widen a result."""
    vectors = [operand for operand in operands if isinstance(operand, LanesType)]
    return max(vectors, key=lambda vector: vector.dtype == types.float64)


def _define(operators: list[Any], emit: Callable[..., Any], result: Any = None) -> Any:
    @intrinsic
    def apply(typing_context: Any, a: Any, b: Any) -> Any:
        lanes = _common_type(a, b)

        def generate(context: Any, builder: Any, x: Any, y: Any) -> Any:
            x, y = _coerce(context, builder, x, a, lanes), _coerce(context, builder, y, b, lanes)
            return emit(builder, x, y)

        return _instruction(result or lanes, (a, b), generate)

    def select(a, b):  # type: ignore[no-untyped-def]  # Numba compares it with the lambda's.
        if isinstance(a, LanesType) or isinstance(b, LanesType):
            return lambda a, b: apply(a, b)
        return None

    for symbol in operators:
        overload(symbol, jit_options={"forceinline": True})(select)
    return apply


_FUSE = ("contract",)  # Lets LLVM join a product and a sum into one instruction.
_define([operator.add, operator.iadd], lambda ir, x, y: ir.fadd(x, y, flags=_FUSE))
_define([operator.sub, operator.isub], lambda ir, x, y: ir.fsub(x, y, flags=_FUSE))
_define([operator.mul, operator.imul], lambda ir, x, y: ir.fmul(x, y, flags=_FUSE))
_define([operator.truediv], lambda ir, x, y: ir.fdiv(x, y))
_define([operator.le], lambda ir, x, y: ir.fcmp_ordered("<=", x, y), MASK)
_define([operator.gt], lambda ir, x, y: ir.fcmp_ordered(">", x, y), MASK)
_define([operator.and_, operator.iand], lambda ir, x, y: ir.and_(x, y))
maximum = _define([], lambda ir, x, y: ir.select(ir.fcmp_ordered(">", x, y), x, y))


def _unary(name: str) -> Any:
    @intrinsic
    def apply(typing_context: Any, lanes: Any) -> Any:
        return _instruction(
            lanes, (lanes,), lambda _, builder, x: _call_llvm(builder, name, x.type, x.type, x)
        )

    return apply


absolute = _unary("fabs")
square_root = _unary("sqrt")


@intrinsic
def like(typing_context: Any, model: Any, value: Any) -> Any:
    """Return `value` as lanes of the precision of `model`: an array, lanes, or a pointer."""
    element = model.dtype
    lanes = element if isinstance(element, LanesType) else LanesType(element)
    return _instruction(
        lanes, (model, value), lambda context, ir, _, x: _coerce(context, ir, x, value, lanes)
    )


@intrinsic
def where(typing_context: Any, mask: Any, a: Any, b: Any) -> Any:
    lanes = _common_type(a, b)

    def generate(context: Any, builder: Any, chosen: Any, x: Any, y: Any) -> Any:
        x, y = _coerce(context, builder, x, a, lanes), _coerce(context, builder, y, b, lanes)
        return builder.select(chosen, x, y)

    return _instruction(lanes, (mask, a, b), generate)


@intrinsic
def any_lane(typing_context: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, chosen: Any) -> Any:
        return cgutils.is_not_null(builder, builder.bitcast(chosen, ir.IntType(LANES)))

    return _instruction(types.boolean, (mask,), generate)


@intrinsic
def lane_sum(typing_context: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, x: Any) -> Any:
        for step in (8, 4, 2, 1):
            partners = _INDICES([lane ^ step for lane in range(LANES)])
            x = builder.fadd(x, builder.shuffle_vector(x, x, partners))
        return builder.extract_element(x, _INT(0))

    return _instruction(lanes.dtype, (lanes,), generate)


def _window(context: Any, builder: Any, kinds: tuple[Any, ...], *values: Any) -> Any:
    """Return the address that puts `array[index]` in `lane`, and the lanes of its last axis."""
    (array, index, _), (data, at, lane) = kinds, values
    view = context.make_array(array)(context, builder, data)
    parts = zip(cgutils.unpack_tuple(builder, at), index)
    indices = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    indices[-1] = builder.sub(indices[-1], lane)
    address = cgutils.get_item_pointer(context, builder, array, view, indices)
    room = builder.sub(cgutils.unpack_tuple(builder, view.shape)[-1], indices[-1])
    low, high = (_repeat(builder, builder.trunc(bound, _INT)) for bound in (lane, room))
    every = _INDICES(list(range(LANES)))
    inside = builder.icmp_signed(">=", every, low), builder.icmp_signed("<", every, high)
    return address, builder.and_(*inside)


@intrinsic
def load_at(typing_context: Any, array: Any, index: Any, lane: Any) -> Any:
    """Load `array[index]` and the rest of its last axis into lanes from `lane` on, or else 0."""
    lanes, kinds = LanesType(array.dtype), (array, index, types.intp)

    def generate(context: Any, builder: Any, *values: Any) -> Any:
        address, inside = _window(context, builder, kinds, *values)
        vector = context.get_value_type(lanes)
        operands = builder.bitcast(address, vector.as_pointer()), _INT(4), inside, vector(None)
        return _call_llvm(builder, "masked.load", vector, vector, *operands)

    return _instruction(lanes, kinds, generate)


@intrinsic
def store_at(typing_context: Any, array: Any, index: Any, lane: Any, lanes: Any) -> Any:
    """Do the reverse of `load_at`, rounding to the array's type."""
    kinds = array, index, types.intp

    def generate(context: Any, builder: Any, *values: Any) -> Any:
        address, inside = _window(context, builder, kinds, *values[:-1])
        x = _coerce(context, builder, values[-1], lanes, LanesType(array.dtype))
        address = builder.bitcast(address, x.type.as_pointer())  # Up to LLVM 14, it has a type.
        _call_llvm(builder, "masked.store", x.type, ir.VoidType(), x, address, _INT(4), inside)
        return context.get_dummy_value()

    return _instruction(types.none, (*kinds, lanes), generate)


@inlined
def load(array: ndarray, index: tuple[int, ...]) -> Lanes:
    return load_at(array, index, 0)


@inlined
def store(array: ndarray, index: tuple[int, ...], lanes: Lanes) -> None:
    store_at(array, index, 0, lanes)


@intrinsic
def lane_numbers(typing_context: Any) -> Any:
    vector = ir.VectorType(ir.FloatType(), LANES)
    return _instruction(LanesType(types.float32), (), lambda *_: vector(list(range(LANES))))


def _pointer_to(element: Callable[[Any], Any]) -> Any:
    @intrinsic
    def apply(typing_context: Any, array: Any) -> Any:
        result = types.CPointer(element(array.dtype))

        def generate(context: Any, builder: Any, value: Any) -> Any:
            data = context.make_array(array)(context, builder, value).data
            return builder.bitcast(data, context.get_value_type(result))

        return _instruction(result, (array,), generate)

    return apply


pointer = _pointer_to(lambda dtype: dtype)
"""An array's memory, indexed without Numba's test for negative indices."""
lanes_pointer = _pointer_to(LanesType)
"""An [n, 16] array as n vectors. It must be aligned to the size of one vector."""
