"""A glTF asset in memory: its JSON, and the arrays in its buffer views."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.io.source import check_size

COMPONENTS = {5120: "<i1", 5121: "<u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
CODES = {np.dtype(kind): code for code, kind in COMPONENTS.items()}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}
VERTICES, INDICES = 34962, 34963  # a buffer view's target


@contextmanager
def intact(place: str) -> Iterator[None]:
    """Report JSON that lacks a property, or has one of the wrong kind, as damage at `place`."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{place} is damaged: {error} is missing or not known.") from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"{place} is damaged: {error}.") from None


@dataclass(eq=False)
class Document:
    """The JSON as the file has it, unknown parts included, and the bytes of each buffer view.

    `notes` say what was odd about the file.
    """

    json: dict[str, Any]
    views: list[Any] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def copy(self) -> Document:
        """One whose lists may be changed. The objects in them are shared."""
        lists = {key: list(value) for key, value in self.json.items() if isinstance(value, list)}
        return Document(self.json | lists, list(self.views))

    def all(self, kind: str) -> list[dict[str, Any]]:
        """The objects of a `kind`, such as "nodes"."""
        return self.json.get(kind, [])

    def index(self, kind: str, index: Any) -> int:
        """`index`, if there is such an object."""
        if type(index) is not int or not 0 <= index < len(self.all(kind)):
            raise InputError(f"It refers to {kind}[{index!r:.20}], and has {len(self.all(kind))}.")
        return index

    def get(self, kind: str, index: Any) -> dict[str, Any]:
        return self.json.get(kind, [])[self.index(kind, index)]

    def add(self, kind: str, entry: dict[str, Any]) -> int:
        """Append an object, and give its index."""
        self.json.setdefault(kind, []).append(entry)
        return len(self.json[kind]) - 1

    def add_view(self, data: bytes, target: int | None = None) -> int:
        self.views.append(data)
        return self.add("bufferViews", {"target": target} if target else {})

    def add_array(
        self, values: Array, kind: str, *, bounds: bool = False, target: int | None = None
    ) -> int:
        """Append an accessor of a `kind` such as "VEC3". Real numbers become 32-bit."""
        stored = values.astype("<f4" if values.dtype.kind == "f" else values.dtype)
        stored = stored.reshape(-1, WIDTHS[kind])
        accessor: dict[str, Any] = {
            "bufferView": self.add_view(stored.tobytes(), target),
            "componentType": CODES[stored.dtype],
            "count": len(stored),
            "type": kind,
        }
        if bounds:
            accessor |= {"min": stored.min(axis=0).tolist(), "max": stored.max(axis=0).tolist()}
        return self.add("accessors", accessor)

    def array(self, index: Any) -> Array:
        """An accessor's elements (N, width). Normalised integers become the reals they mean."""
        accessor = self.get("accessors", index)
        with intact(f"Accessor {index}"):
            kind = np.dtype(COMPONENTS[accessor["componentType"]])
            shape = accessor["count"], WIDTHS[accessor["type"]]
            if shape[0] < 1:
                raise ValueError("it has no elements")
            check_size(*shape)
            stored = "bufferView" in accessor
            values = self._elements(accessor, shape, kind) if stored else np.zeros(shape, kind)
            if sparse := accessor.get("sparse"):
                count, indices = sparse["count"], sparse["indices"]
                rows = self._elements(indices, (count, 1), COMPONENTS[indices["componentType"]])
                values = values.copy()
                values[rows[:, 0]] = self._elements(sparse["values"], (count, shape[1]), kind)
            if accessor.get("normalized") and kind.kind != "f":
                return np.maximum(values / np.iinfo(kind).max, -1)
            return values

    def _elements(self, where: dict[str, Any], shape: tuple[int, int], kind: Any) -> Array:
        view, size = where["bufferView"], np.dtype(kind).itemsize
        stride = self.get("bufferViews", view).get("byteStride") or size * shape[1]
        offset, data = where.get("byteOffset", 0), self.views[view]
        end = offset + stride * (shape[0] - 1) + size * shape[1]
        if offset < 0 or stride < size * shape[1] or end > len(data):
            raise ValueError(f"its {shape[0]:,} elements do not fit in buffer view {view}")
        return np.ndarray(shape, kind, data, offset, (stride, size))
