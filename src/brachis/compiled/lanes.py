"""`Lanes`: sixteen numbers that kernels compute with as if they were one.

Each operation is a single LLVM vector instruction, so a kernel written with them is vectorised
by construction: in float32, one register with AVX-512, two with AVX2, four with NEON. Plain
numbers are spread over all lanes. A comparison gives an integer with one bit a lane.

These functions exist only inside kernels.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typeconv import Conversion
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable

from brachis.arrays import Array
from brachis.compiled.jit import inline

WIDTH = 16
Lanes: TypeAlias = Any

_FLAGS = ir.VectorType(ir.IntType(1), WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)
_FUSE = ("contract",)


class _Lanes(types.Type):
    def __init__(self, number: Any) -> None:
        self.number = number
        super().__init__(name=f"Lanes{number.bitwidth}")

    def can_convert_from(self, _: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Number) else None


_SINGLE = _Lanes(types.float32)


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        number = manager.lookup(kind.number).get_value_type()
        super().__init__(manager, kind, ir.VectorType(number, WIDTH))


def lane_array(*shape: int) -> Array:
    """Zeros of shape (*shape, WIDTH), aligned so that no load straddles two cache lines."""
    size = math.prod(shape) * WIDTH
    spare = np.zeros(size + WIDTH, np.float32)
    skip = -spare.ctypes.data // 4 % WIDTH
    return spare[skip : skip + size].reshape(*shape, WIDTH)


@lower_cast(types.Number, _Lanes)
def _spread(context: Any, builder: Any, kind: Any, lanes: _Lanes, value: Any) -> Any:
    number = context.cast(builder, value, kind, lanes.number)
    empty = context.get_value_type(lanes)(ir.Undefined)
    first = builder.insert_element(empty, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INDICES(None))


def _among(*kinds: Any) -> _Lanes | None:
    """The one type of lanes among these, if the rest are numbers."""
    found = {kind for kind in kinds if not isinstance(kind, types.Number)}
    return found.pop() if len(found) == 1 and isinstance(min(found), _Lanes) else None


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, value: Any) -> Any:
        is_vector = isinstance(value.type, ir.VectorType)
        number = (value.type.element if is_vector else value.type).intrinsic_name
        symbol = f"llvm.{name}.{f'v{WIDTH}' * is_vector}{number}"
        signature = ir.FunctionType(value.type, [value.type])
        function = cgutils.get_or_insert_function(builder.module, signature, symbol)
        return builder.call(function, [value])

    return emit


def _binary(functions: list[Any], emit: Callable[..., Any], result: Any = None) -> None:
    """Define `functions` for lanes with lanes, or lanes with a number."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs, lanes = zip(values, signature.args, strict=True), _among(*signature.args)
        return emit(builder, *(context.cast(builder, *pair, lanes) for pair in pairs))

    for function in functions:
        type_callable(function)(lambda _: lambda a, b: _among(a, b) and (result or _among(a, b)))
        for pair in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
            lower_builtin(function, *pair)(lower)


def _unary(function: Any, emit: Callable[..., Any], folds: bool = False) -> None:
    type_callable(function)(lambda _: lambda a: _among(a) and (a.number if folds else a))
    lower_builtin(function, _Lanes)(lambda _, builder, __, values: emit(builder, values[0]))


def _primitive(typer: Callable[..., Any], *kinds: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a kernel function from `emit(context, builder, signature, *values)`."""

    def define(emit: Callable[..., Any]) -> Any:
        type_callable(emit)(lambda _: typer)
        lower_builtin(emit, *kinds)(
            lambda context, builder, signature, values: emit(context, builder, signature, *values)
        )
        return emit

    return define


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _sum(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b, flags=_FUSE)


def _below(builder: Any, a: Any, b: Any) -> Any:
    # Unordered, so that a NaN distance counts as too close.
    bits = builder.bitcast(builder.fcmp_unordered("<", a, b), ir.IntType(WIDTH))
    return builder.zext(bits, ir.IntType(64))


def _folding(pick: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        for shift in (8, 4, 2, 1):
            swapped = _INDICES([lane ^ shift for lane in range(WIDTH)])
            vector = pick(builder, vector, builder.shuffle_vector(vector, vector, swapped))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return emit


def minimum(a: Lanes, b: Lanes) -> Lanes:
    """The smaller, lane by lane."""


def maximum(a: Lanes, b: Lanes) -> Lanes:
    """The larger, lane by lane."""


def sqrt(a: Lanes) -> Lanes:
    """The square root of each lane, or of one float64."""


def floor(a: Lanes) -> Lanes:
    """Each lane, or one float64, rounded down."""


def lowest(a: Lanes) -> Any:
    """The smallest lane."""


def highest(a: Lanes) -> Any:
    """The largest lane."""


def summed(a: Lanes) -> Any:
    """The sum of the lanes."""


_binary([operator.add, operator.iadd], _sum)
_binary([operator.sub, operator.isub], lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_binary([operator.mul, operator.imul], lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_binary(
    [operator.truediv, operator.itruediv], lambda builder, a, b: builder.fdiv(a, b, flags=_FUSE)
)
_binary([operator.lt], _below, types.int64)
_binary([operator.gt], lambda builder, a, b: _below(builder, b, a), types.int64)
_binary([minimum], _smaller)
_binary([maximum], _larger)
_unary(operator.neg, lambda builder, a: builder.fneg(a))
_unary(abs, _llvm("fabs"))
_unary(sqrt, _llvm("sqrt"))
_unary(floor, _llvm("floor"))
for _function in (sqrt, floor):
    type_callable(_function)(lambda _: lambda a: a if a == types.float64 else None)
    lower_builtin(_function, types.float64)(
        lambda _, builder, __, values, name=_function.__name__: _llvm(name)(builder, *values)
    )
_unary(lowest, _folding(_smaller), folds=True)
_unary(highest, _folding(_larger), folds=True)
_unary(summed, _folding(_sum), folds=True)


def _row(context: Any, builder: Any, kinds: Any, array: Any, row: Any) -> Any:
    data = context.make_array(kinds[0])(context, builder, array).data
    index = context.cast(builder, row, kinds[1], types.int64)
    address = builder.gep(data, [builder.mul(index, index.type(WIDTH))])
    return builder.bitcast(address, context.get_value_type(_Lanes(kinds[0].dtype)).as_pointer())


@_primitive(lambda array, row: _Lanes(array.dtype), types.Array, types.Integer)
def load(context: Any, builder: Any, signature: Any, array: Any, row: Any) -> Lanes:
    """load(array, row): a row of a C-ordered array (N, WIDTH)."""
    return builder.load(_row(context, builder, signature.args, array, row), align=4)


@_primitive(lambda array, row, value: types.none, types.Array, types.Integer, _Lanes)
def store(context: Any, builder: Any, signature: Any, array: Any, row: Any, value: Any) -> Any:
    """store(array, row, lanes): the inverse of `load`."""
    builder.store(value, _row(context, builder, signature.args, array, row), align=4)
    return context.get_dummy_value()


def _viewed(array: Any) -> Any:
    whole = types.Array(_Lanes(array.dtype), array.ndim, "C", aligned=False)
    return whole if array.layout == "C" else None


@_primitive(_viewed, types.Array)
def in_lanes(context: Any, builder: Any, signature: Any, array: Any) -> Array:
    """in_lanes(array): a view (..., N) of an array (..., N · WIDTH), whose items are lanes.

    A kernel that was written for numbers, and does not branch on them, then serves sixteen.
    """
    source = context.make_array(signature.args[0])(context, builder, array)
    view, width = context.make_array(signature.return_type)(context, builder), ir.IntType(64)(WIDTH)
    shape, strides = (
        cgutils.unpack_tuple(builder, each) for each in (source.shape, source.strides)
    )
    shape[-1], strides[-1] = builder.udiv(shape[-1], width), builder.mul(source.itemsize, width)
    data = builder.bitcast(source.data, view.data.type)
    context.populate_array(
        view, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=source.meminfo
    )
    return impl_ret_borrowed(context, builder, signature.return_type, view._getvalue())


@_primitive(lambda number: _SINGLE, types.Number)
def spread(context: Any, builder: Any, signature: Any, number: Any) -> Lanes:
    """spread(number): the same in every lane, in float32."""
    return context.cast(builder, number, signature.args[0], _SINGLE)


@_primitive(lambda: _SINGLE)
def lane_numbers(context: Any, builder: Any, signature: Any) -> Lanes:
    """lane_numbers(): 0, 1, 2 and so on."""
    return context.get_value_type(_SINGLE)([float(lane) for lane in range(WIDTH)])


@_primitive(lambda mask, a, b: _among(a, b) or _SINGLE, types.int64, types.Any, types.Any)
def where(context: Any, builder: Any, signature: Any, mask: Any, *values: Any) -> Lanes:
    """where(mask, a, b): `a` in the lanes whose bit is set, else `b`."""
    flags = builder.bitcast(builder.trunc(mask, ir.IntType(WIDTH)), _FLAGS)
    pairs = zip(values, signature.args[1:], strict=True)
    return builder.select(flags, *(context.cast(builder, *p, signature.return_type) for p in pairs))


@_primitive(lambda mask: types.int64, types.int64)
def first_lane(context: Any, builder: Any, signature: Any, mask: Any) -> Any:
    """first_lane(mask): the lowest bit that is set."""
    return builder.cttz(mask, ir.IntType(1)(0))


@inline
def whole_lanes(count: int) -> int:
    """The least multiple of `WIDTH` that is not below `count`."""
    return (count + WIDTH - 1) // WIDTH * WIDTH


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
