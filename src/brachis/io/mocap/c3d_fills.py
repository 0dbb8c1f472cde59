"""Which samples of a C3D file were filled, kept in a parameter group of our own.

The format's mark for them, a residual of zero, is also what many exporters give every sample.
So BRACHIS:FILLED lists each filled gap: its marker's index in BRACHIS:LABELS, its first and last
times in seconds, and its largest uncertainty in metres, or -1. Past 255 gaps it goes on in FILLED2
and so on. Times and names stay true if another program crops the file or reorders its points.
"""

from __future__ import annotations

from itertools import count

import numpy as np

from brachis.arrays import Array
from brachis.errors import warn
from brachis.io.mocap.c3d_file import C3d
from brachis.io.mocap.c3d_parameters import FLOAT, MOST_ENTRIES, part_key
from brachis.io.sampling import frame_times
from brachis.learning.gaps.frames import runs
from brachis.trajectory import Trajectory

GROUP = "BRACHIS"
FILLED = f"{GROUP}:FILLED"
MOST_GAPS = 20 * MOST_ENTRIES  # 80 of the 127 kB that all parameters share


def record(c3d: C3d, take: Trajectory) -> None:
    """List the filled gaps of a take of markers in the parameters of the file that it becomes."""
    c3d.parameters.drop(GROUP)
    if take.filled is None or not take.filled.any():
        return
    filled = take.filled.reshape(len(take), -1, 3).max(axis=2)
    markers = np.flatnonzero(filled.any(axis=0))
    times = frame_times(c3d.first + np.arange(len(take)), c3d.rate)
    bounds = np.full(filled.shape, -1.0) if take.uncertainty is None else take.uncertainty
    gaps = [
        (at, *times[run[[0, -1]]], np.nan_to_num(bounds[run, marker], nan=-1).max())
        for at, marker in enumerate(markers)
        for run in runs(filled[:, marker])
    ]
    table = _merged(np.array(gaps))
    c3d.parameters.put_texts(f"{GROUP}:LABELS", [take.point_names[at] for at in markers])
    for part, first in enumerate(range(0, len(table), MOST_ENTRIES), 1):
        c3d.parameters.put(part_key(FILLED, part), FLOAT, table[first : first + MOST_ENTRIES])


def recall(c3d: C3d, indices: Array, take: Trajectory) -> None:
    """Set `filled` and `uncertainty` on the take of the points `indices`, if the file lists any."""
    columns = {name: at for at, name in enumerate(take.point_names)}
    markers = dict(enumerate(map(columns.get, c3d.parameters.texts(f"{GROUP}:LABELS"))))
    if not markers:
        return
    filled, bounds = np.zeros((len(take), len(indices)), bool), np.zeros((len(take), len(indices)))
    for part in count(1):
        table = c3d.parameters.numbers(part_key(FILLED, part))
        if not len(table):
            break
        for at, first, last, bound in table[: len(table) // 4 * 4].reshape(-1, 4):
            if (marker := markers.get(at)) is not None:
                span = slice(
                    *take.times.searchsorted([first - 0.5 / c3d.rate, last + 0.5 / c3d.rate])
                )
                filled[span, marker], bounds[span, marker] = True, bound if bound >= 0 else np.nan
    filled &= c3d.points[:, indices, 3] == 0  # or it has since been measured, or deleted
    take.filled = np.repeat(filled, 3, axis=1)
    take.uncertainty = np.where(
        np.isnan(take.points()[..., 0]), np.nan, np.where(filled, bounds, 0)
    )


def _merged(table: Array) -> Array:
    """The gaps (N, 4), with a marker's closest ones joined if there is no room for all."""
    if len(table) <= MOST_GAPS:
        return table
    warn(
        f"A C3D has room to list {MOST_GAPS:,} filled gaps, and there are {len(table):,}. Some "
        "measured samples between close gaps may read back as filled. An .npz keeps them apart."
    )
    apart = np.where(np.diff(table[:, 0]), np.inf, table[1:, 1] - table[:-1, 2])
    starts = np.append(0, np.sort(apart.argsort()[1 - MOST_GAPS :]) + 1)
    return np.column_stack([table[starts, :2], np.maximum.reduceat(table[:, 2:], starts)])
