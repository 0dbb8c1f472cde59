"""Links' shapes as the table that `distance` reads, and which of them meet in given poses."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import lean
from brachis.compiled.lanes import WIDTH, lane_array
from brachis.compiled.vectors import read_frame
from brachis.geometry.distance import WORK_SHAPE, Group, Solids, meet
from brachis.geometry.hulls import hull_of
from brachis.geometry.obstacles import pack
from brachis.geometry.shapes import Mesh, Shape


def pack_solids(shapes: Sequence[Shape], joined: Iterable[tuple[int, int]] = ()) -> Solids:
    """`joined` are the indices of the shapes that may touch each other."""
    packed, blocks = pack(shapes, 0.0, np.zeros(3)), [np.empty((0, WIDTH))]
    for row, shape in zip(packed.table, shapes, strict=True):
        if isinstance(shape, Mesh):
            corners, row["filling"] = hull_of(shape)
            # Its row's frame is at the middle of its box, which is also its hull's.
            corners = corners - (corners.min(axis=0) + corners.max(axis=0)) / 2
            rows = np.resize(corners, (-(-len(corners) // WIDTH), WIDTH, 3)).mT.reshape(-1, WIDTH)
            row["hull"], row["hull_rows"] = sum(map(len, blocks)), len(rows)
            blocks.append(rows)
    hulls = lane_array(sum(map(len, blocks)))
    hulls[:] = np.concatenate(blocks)
    keys = [key for a, b in joined for key in (a * len(shapes) + b, b * len(shapes) + a)]
    return Solids(packed, hulls, np.array(sorted(keys), np.int64), np.empty(WORK_SHAPE))


@lean
def mark_meeting(solids: Solids, pairs: Array, frames: Array, within: float, found: Array) -> None:
    """Fill `found` (N, K): whether `pairs` (K, 2) of shapes meet at `frames` (N, 2, 4, 4)."""
    for n in range(len(frames)):
        for k in range(len(pairs)):
            a = Group(solids.shapes, pairs[k, 0], pairs[k, 0] + 1, read_frame(frames[n, 0]))
            b = Group(solids.shapes, pairs[k, 1], pairs[k, 1] + 1, read_frame(frames[n, 1]))
            found[n, k] = meet(solids, a, b, True, within)
