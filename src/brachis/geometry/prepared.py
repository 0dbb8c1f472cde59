"""The hierarchies of meshes and clouds, built once for as long as a shape with their data lives."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np

from brachis.arrays import Array
from brachis.geometry.hierarchy import NODE, build_hierarchy
from brachis.geometry.shapes import Mesh, PointCloud, Shape


@dataclass(eq=False)
class Prepared:
    """A hierarchy about `centre`, within `half` of it, and a copy of the arrays it was made of."""

    source: list[Array]
    centre: Array
    half: Array
    nodes: Array
    corners: Array
    last_joined: tuple[list[Array], Array, Array] | None = None


_by_shape: WeakKeyDictionary[Shape, Prepared] = WeakKeyDictionary()
_by_sample: WeakValueDictionary[tuple[bytes, ...], Prepared] = WeakValueDictionary()


def prepare(shape: Mesh | PointCloud) -> Prepared:
    """The shape's hierarchy, in its own frame.

    An earlier one is used only if all its data compares equal, so it is never out of date.
    """
    fields = (shape.vertices, shape.faces) if isinstance(shape, Mesh) else (shape.points,)
    source = [np.asarray(array) for array in fields]
    sample = tuple(array[:: 1 + len(array) // 16].tobytes() for array in source)
    for found in (_by_shape.get(shape), _by_sample.get(sample)):
        if found and all(map(np.array_equal, found.source, source)):
            break
    else:
        items = source[0][source[1]] if isinstance(shape, Mesh) else source[0][:, None]
        low, high = items.min(axis=(0, 1)), items.max(axis=(0, 1))
        centre, copies = (low + high) / 2, [array.copy() for array in source]
        found = Prepared(copies, centre, (high - low) / 2, *build_hierarchy(items - centre))
    _by_shape[shape] = _by_sample[sample] = found
    return found


def joined(parts: Sequence[Prepared]) -> tuple[Array, Array]:
    """The parts' nodes in one array, and their corners in another."""
    if not parts:
        return np.zeros(0, NODE), np.zeros((0, 3), np.float32)
    if len(parts) == 1:
        return parts[0].nodes, parts[0].corners
    nodes, last = [part.nodes for part in parts], parts[0].last_joined
    if last is None or list(map(id, last[0])) != list(map(id, nodes)):
        # As bytes, since NumPy copies records one field at a time.
        all_nodes = np.concatenate([each.view(np.uint8) for each in nodes]).view(NODE)
        last = nodes, all_nodes, np.concatenate([part.corners for part in parts])
        parts[0].last_joined = last
    return last[1:]
