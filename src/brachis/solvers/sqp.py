"""Sequential quadratic programming, with the prior as its metric.

Each iteration linearises the terms, and steps to the likeliest path under the prior once that is
conditioned on their rows. Two back ends find it: one for few rows in many coordinates, and one for
many rows in few.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np

from brachis.arrays import Array
from brachis.compiled.clock import Deadline
from brachis.compiled.jit import lean
from brachis.solvers import active_set, banded_newton
from brachis.solvers.prior import Prior
from brachis.solvers.trust_region import SETTLED, STUCK, Schedule, advance, pull
from brachis.spline import Path
from brachis.terms.term import LOWER, SIGMA, UPPER, Rows, Term

FEW_ROWS = 150  # so many are cheap to factorise, whatever the coordinates
SHORT = 1 / 3  # of the longest step: after one this short the linearisation holds, so softness ends


def settle(
    path: Path,
    mean: Path,
    prior: Prior,
    terms: Sequence[Term],
    schedule: Schedule,
    levers: Array,
    deadline: Deadline,
) -> Iterator[tuple[Path, bool]]:
    """Yields the path each time that it has settled, with True; and last, if it gives up, False.

    Between two yields, the caller may change where and how firmly the terms are imposed.
    `levers` (D,) are metres for a unit of each coordinate.
    """
    progress, before = schedule.begin(), path.points
    softnesses = takewhile(
        lambda _: progress[0]["last_stride"] >= SHORT * schedule.stride, schedule.softness
    )
    for _ in range(schedule.iterations):
        softness = next(softnesses, 1.0)
        blocks, trouble = [], 0.0
        for term in terms:
            for rows in term.linearise(path):
                if rows.trouble > trouble:
                    trouble = rows.trouble
                if softness != term.weight and rows.required:
                    rows.table[:, SIGMA] *= softness / term.weight
                blocks += [rows] * bool(len(rows.table))
            deadline.check()
        points, change = path.points, np.empty(path.points.shape)
        if not (variance := pull(progress, trouble, before, points, mean.points, levers, change)):
            path = path.with_points(change)
            continue
        if blocks:
            change = _conditioned(prior, path, blocks, change, variance, deadline)
        state = advance(progress, trouble, softness <= 1, points, mean.points, levers, change)
        before, path = points, path.with_points(change)
        if state == SETTLED:
            yield path, True
        elif state == STUCK:
            break
    yield path, False


def _conditioned(
    prior: Prior, path: Path, blocks: list[Rows], change: Array, variance: float, deadline: Deadline
) -> Array:
    """The likeliest change, under a prior about `change` with this share of its `variance`."""
    tables, slopes, *_ = zip(*blocks, strict=True)
    table, shape = np.concatenate(tables) if len(tables) > 1 else tables[0], (1, change.shape[1])
    alike = all([gradients.shape[1:] == shape for gradients in slopes])  # noqa: C419
    if (len(table) > FEW_ROWS or not alike) and _suits_the_band(prior, table, blocks):
        change = banded_newton.condition(prior, path.duration, blocks, change, variance, deadline)
        return prior.project(change[None])[0]
    if not alike:
        slopes = tuple(np.pad(g, ((0, 0), (0, 0), (0, shape[1] - g.shape[2]))) for g in slopes)
    gradients = np.concatenate(slopes) if len(slopes) > 1 else slopes[0]
    variances = prior.variances if variance == 1 else variance * prior.variances
    pieces = prior.basis.pieces
    active_set.condition(pieces, *prior.factors, variances, path.duration, table, gradients, change)
    return prior.project(change[None], dense_only=True)[0] if prior.has_dense else change


def _suits_the_band(prior: Prior, table: Array, blocks: list[Rows]) -> bool:
    """By the multiplications that each back end needs, where both can do the job."""
    if any(rows.gradients.shape[1] > 1 for rows in blocks):
        return True
    if (exact := count_exact(table)) <= FEW_ROWS:
        return False
    size = len(banded_newton.coordinates_read(blocks))
    return exact**3 / 6 + exact**2 * size > prior.basis.count * size * (4 * size) ** 2


@lean
def count_exact(table: Array) -> int:
    count = 0
    for row in table:
        count += row[LOWER] == row[UPPER]
    return count
