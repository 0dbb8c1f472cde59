"""`Lanes`: sixteen float32 numbers that kernels compute with as if they were one.

Each operation is a single LLVM vector instruction, so a kernel written with them is vectorised
by construction: one register with AVX-512, two with AVX2, four with NEON. Plain numbers are
spread over all lanes. A comparison gives an integer with one bit a lane.

These functions exist only inside kernels.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from brachis.arrays import Array
from brachis.compiled.jit import inline

WIDTH = 16
Lanes: TypeAlias = Any

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_FLAGS = ir.VectorType(ir.IntType(1), WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)
_FUSE = ("contract",)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, _VECTOR)


def lane_array(*shape: int) -> Array:
    """Zeros of shape (*shape, WIDTH), aligned so that no load straddles two cache lines."""
    size = int(np.prod(shape)) * WIDTH
    spare = np.zeros(size + WIDTH, np.float32)
    skip = -spare.ctypes.data // 4 % WIDTH
    return spare[skip : skip + size].reshape(*shape, WIDTH)


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INDICES(None))


def _llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _binary(function: Any, result: Any, emit: Callable[..., Any]) -> None:
    """Define `function` for lanes with lanes, or lanes with a number."""
    type_callable(function)(lambda _: lambda a, b: result if _LANES in (a, b) else None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = (
            _spread(context, builder, *pair) for pair in zip(values, signature.args, strict=True)
        )
        return emit(builder, a, b)

    for pair in ((_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES)):
        lower_builtin(function, *pair)(lower)


def _unary(function: Any, result: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda a: result if a == _LANES else None)
    lower_builtin(function, _LANES)(lambda _, builder, __, values: emit(builder, values[0]))


def _primitive(result: Any, *kinds: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a kernel function from `emit(context, builder, argument types, *values)`."""

    def define(emit: Callable[..., Any]) -> Any:
        typers = (lambda: result, lambda a: result, lambda a, b: result, lambda a, b, c: result)
        type_callable(emit)(lambda _: typers[len(kinds)])
        lower_builtin(emit, *kinds)(
            lambda context, builder, signature, values: emit(
                context, builder, signature.args, *values
            )
        )
        return emit

    return define


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _below(builder: Any, a: Any, b: Any) -> Any:
    # Unordered, so that a NaN distance counts as too close.
    bits = builder.bitcast(builder.fcmp_unordered("<", a, b), ir.IntType(WIDTH))
    return builder.zext(bits, ir.IntType(64))


def _fold(builder: Any, vector: Any, pick: Callable[..., Any]) -> Any:
    for shift in (8, 4, 2, 1):
        swapped = _INDICES([lane ^ shift for lane in range(WIDTH)])
        vector = pick(builder, vector, builder.shuffle_vector(vector, vector, swapped))
    return builder.extract_element(vector, ir.IntType(32)(0))


def minimum(a: Lanes, b: Lanes) -> Lanes:
    """The smaller, lane by lane."""


def maximum(a: Lanes, b: Lanes) -> Lanes:
    """The larger, lane by lane."""


def sqrt(a: Lanes) -> Lanes:
    """The square root of each lane."""


def floor(a: Lanes) -> Lanes:
    """Each lane, or one float64, rounded down."""


def lowest(a: Lanes) -> Any:
    """The smallest lane."""


def highest(a: Lanes) -> Any:
    """The largest lane."""


_binary(operator.add, _LANES, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_binary(operator.sub, _LANES, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_binary(operator.mul, _LANES, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_binary(operator.truediv, _LANES, lambda builder, a, b: builder.fdiv(a, b, flags=_FUSE))
_binary(operator.lt, types.int64, _below)
_binary(minimum, _LANES, _smaller)
_binary(maximum, _LANES, _larger)
_unary(operator.neg, _LANES, lambda builder, a: builder.fneg(a))
_unary(abs, _LANES, lambda builder, a: _llvm(builder, "llvm.fabs.v16f32", _VECTOR, a))
_unary(sqrt, _LANES, lambda builder, a: _llvm(builder, "llvm.sqrt.v16f32", _VECTOR, a))
_unary(floor, _LANES, lambda builder, a: _llvm(builder, "llvm.floor.v16f32", _VECTOR, a))
type_callable(floor)(lambda _: lambda a: a if a == types.float64 else None)
lower_builtin(floor, types.float64)(
    lambda _, builder, __, values: _llvm(builder, "llvm.floor.f64", ir.DoubleType(), values[0])
)
_unary(lowest, types.float32, lambda builder, a: _fold(builder, a, _smaller))
_unary(highest, types.float32, lambda builder, a: _fold(builder, a, _larger))


def _row(context: Any, builder: Any, kinds: Any, array: Any, row: Any) -> Any:
    data = context.make_array(kinds[0])(context, builder, array).data
    index = context.cast(builder, row, kinds[1], types.int64)
    address = builder.gep(data, [builder.mul(index, index.type(WIDTH))])
    return builder.bitcast(address, _VECTOR.as_pointer())


@_primitive(_LANES, types.Array, types.Integer)
def load(context: Any, builder: Any, kinds: Any, array: Any, row: Any) -> Lanes:
    """load(array, row): a row of a C-ordered float32 array (N, WIDTH)."""
    return builder.load(_row(context, builder, kinds, array, row), align=4)


@_primitive(types.none, types.Array, types.Integer, _LANES)
def store(context: Any, builder: Any, kinds: Any, array: Any, row: Any, value: Any) -> Any:
    """store(array, row, lanes): the inverse of `load`."""
    builder.store(value, _row(context, builder, kinds, array, row), align=4)
    return context.get_dummy_value()


@_primitive(_LANES, types.Number)
def spread(context: Any, builder: Any, kinds: Any, number: Any) -> Lanes:
    """spread(number): the same in every lane."""
    return _spread(context, builder, number, kinds[0])


@_primitive(_LANES)
def lane_numbers(context: Any, builder: Any, kinds: Any) -> Lanes:
    """lane_numbers(): 0, 1, 2 and so on."""
    return _VECTOR([float(lane) for lane in range(WIDTH)])


@_primitive(_LANES, types.int64, types.Any, types.Any)
def where(context: Any, builder: Any, kinds: Any, mask: Any, a: Any, b: Any) -> Lanes:
    """where(mask, a, b): `a` in the lanes whose bit is set, else `b`."""
    flags = builder.bitcast(builder.trunc(mask, ir.IntType(WIDTH)), _FLAGS)
    chosen, other = _spread(context, builder, a, kinds[1]), _spread(context, builder, b, kinds[2])
    return builder.select(flags, chosen, other)


@_primitive(types.int64, types.int64)
def first_lane(context: Any, builder: Any, kinds: Any, mask: Any) -> Any:
    """first_lane(mask): the lowest bit that is set."""
    return builder.cttz(mask, ir.IntType(1)(0))


@inline
def load_vector(array: Array, row: int) -> tuple[Lanes, Lanes, Lanes]:
    """Three rows, from `row` on."""
    return load(array, row), load(array, row + 1), load(array, row + 2)


@inline
def store_vector(array: Array, row: int, vector: tuple[Lanes, Lanes, Lanes]) -> None:
    store(array, row, vector[0])
    store(array, row + 1, vector[1])
    store(array, row + 2, vector[2])


@inline
def where_vector(mask: int, a: Any, b: Any) -> tuple[Lanes, Lanes, Lanes]:
    return where(mask, a[0], b[0]), where(mask, a[1], b[1]), where(mask, a[2], b[2])
