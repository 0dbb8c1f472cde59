"""An account of a filling, gap by gap."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from brachis.learning.gaps.filler import Method
from brachis.learning.gaps.filling import Filling
from brachis.learning.gaps.frames import runs

LEFT, KEPT, REMOVED = "not filled", "kept as measured", "removed"


class Span(NamedTuple):
    """Frames of one marker or coordinate that had the same problem, and were treated alike.

    Attributes:
        problem: "gap", "swap", "spike" or "ghost".
        first, last: Counted from 0, and both included.
        share_missing: Of all the marker's frames in the take, before filling.
        error: The largest uncertainty in these frames, in `unit`; None if they were not filled.
    """

    name: str
    problem: str
    first: int
    last: int
    share_missing: float
    method: str
    error: float | None
    unit: str


def spans(done: Filling) -> Iterator[Span]:
    """Every gap and fault of the chosen markers, by marker and then by time."""
    take, faults = done.take, done.faults
    assert take.uncertainty is not None
    scale, unit = (1e3, "mm") if take.body and not take.body.unitless else (1.0, "")
    own_bounds = done.names == (take.point_names or take.names)  # a joint's are its points'
    refilled = faults.spikes | faults.ghosts
    problems = {
        "gap": done.missing,
        "swap": faults.swaps & ~refilled,
        "spike": faults.spikes,
        "ghost": faults.ghosts,
    }
    for at in np.flatnonzero(done.chosen):
        found, methods, share = [], done.methods[:, at], float(done.missing[:, at].mean())
        for problem, flags in problems.items():
            for run in (*runs(flags[:, at] & (methods > 0)), *runs(flags[:, at] & (methods == 0))):
                method, error = Method(int(np.bincount(methods[run]).argmax())), None
                words = method.name.lower().replace("_", " ")
                if method == Method.NONE:
                    words = LEFT if problem == "gap" else REMOVED if done.left[run[0], at] else KEPT
                elif method != Method.SWAPPED_BACK:
                    bounds = take.uncertainty[run, at] if own_bounds else take.uncertainty[run]
                    error = scale * float(np.nan_to_num(bounds).max())
                place = int(run[0]), int(run[-1])
                found.append(Span(done.names[at], problem, *place, share, words, error, unit))
        yield from sorted(found, key=lambda span: span.first)
