"""Named tuples of arrays that kernels read where Python keeps them.

Numba would unpack every array of a tuple on entry, and pass all their shapes and strides from
kernel to kernel: some 200 words for a body in a scene. A borrowed tuple is one pointer. Its items
are read as `PyTuple_GET_ITEM` and `PyArray_DATA` do, while the caller keeps them alive.
"""

from __future__ import annotations

import hashlib
from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

Fields = TypeVar("Fields", bound=type)

_WORD, _BYTES = ir.IntType(64), ir.IntType(8).as_pointer()
# Offsets in bytes: of a tuple's items, a float's value, and an array's data, shape and strides.
_ITEMS, _VALUE = tuple.__basicsize__, object.__basicsize__
_DATA, _SHAPE, _STRIDES = _VALUE, _VALUE + 16, _VALUE + 24
_PLAIN = {float: types.float64, int: types.int64, bool: types.boolean, type(None): types.none}


class _Borrowed(types.Type):
    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        self.fields = fields
        super().__init__(f"{name}_{hashlib.sha256(repr(fields).encode()).hexdigest()[:12]}")


register_model(_Borrowed)(models.OpaqueModel)
unbox(_Borrowed)(lambda _, value, __: NativeValue(value))


def borrowed(kind: Fields) -> Fields:
    """For a named tuple of arrays, Python's own numbers, None and other borrowed tuples.

    Kernels read its fields by name. They cannot make one, nor return it or its arrays.
    """

    @typeof_impl.register(kind)
    def _(value: Any, context: Any) -> Any:
        fields = {}
        for name, item in value._asdict().items():
            found = fields[name] = _PLAIN.get(type(item)) or typeof_impl(item, context)
            if not (
                type(item) in _PLAIN
                or isinstance(item, float)
                or isinstance(found, types.Array | _Borrowed)
            ):
                raise TypeError(f"{kind.__name__}.{name} cannot be a {type(item).__name__}.")
        return _Borrowed(kind.__name__, fields)

    return kind


@infer_getattr
class _Attributes(AttributeTemplate):
    key = _Borrowed

    def generic_resolve(self, kind: _Borrowed, name: str) -> Any:  # type: ignore[override]
        return kind.fields.get(name)


def _read(builder: Any, address: Any, offset: int, kind: Any) -> Any:
    """A load that LLVM may share and hoist, since nothing changes it during the call."""
    place = builder.gep(address, [_WORD(offset)], inbounds=True)
    value = builder.load(builder.bitcast(place, kind.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_getattr_generic(_Borrowed)
def _field(context: Any, builder: Any, owner: _Borrowed, value: Any, name: str) -> Any:
    kind = owner.fields[name]
    item = _read(builder, value, _ITEMS + 8 * list(owner.fields).index(name), _BYTES)
    if isinstance(kind, types.Array):
        return _array(context, builder, kind, item)
    if kind == types.float64:
        return _read(builder, item, _VALUE, ir.DoubleType())
    if kind in (types.int64, types.boolean):  # this takes no lock, for an int or a bool
        number = context.get_python_api(builder).long_as_longlong(item)
        return context.cast(builder, number, types.int64, kind)
    return item


def _array(context: Any, builder: Any, kind: Any, item: Any) -> Any:
    def sizes(offset: int) -> list[Any]:
        address = _read(builder, item, offset, _BYTES)
        return [_read(builder, address, 8 * axis, _WORD) for axis in range(kind.ndim)]

    element = context.get_data_type(kind.dtype)
    shape, strides = sizes(_SHAPE), [_WORD(context.get_abi_sizeof(element))]
    itemsize = strides[0]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    context.populate_array(
        array,
        data=_read(builder, item, _DATA, element.as_pointer()),
        shape=shape,
        strides=cgutils.pack_array(builder, strides if kind.layout == "C" else sizes(_STRIDES)),
        itemsize=itemsize,
        meminfo=None,
    )
    return array._getvalue()
