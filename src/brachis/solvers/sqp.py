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
from brachis.terms.term import LOWER, MOMENT, SIGMA, UPPER, Rows, Term

FEW_ROWS = 150  # so many are cheap to factorise, whatever the coordinates
SHORT = 1 / 3  # of the longest step: after one this short, and out of trouble, softness ends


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
    now = progress[0]  # a view
    softnesses = takewhile(
        lambda _: now["last_stride"] >= SHORT * schedule.stride or not now["was_safe"],
        schedule.softness,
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
                if prior.give and rows.required:  # or a short, stiff leg would overpower its rows
                    keys, shares = prior.give
                    rows.table[:, SIGMA] *= shares[np.searchsorted(keys, rows.table[:, MOMENT])]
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
    mixes_orders = not alike and any(gradients.shape[1] > 1 for gradients in slopes)
    exact = count_exact(table) if len(table) > FEW_ROWS else 0
    if not (mixes_orders or _suits_the_band(prior, exact, blocks)):
        if not alike:
            slopes = tuple(np.pad(g, ((0, 0), (0, 0), (0, shape[1] - g.shape[2]))) for g in slopes)
        gradients, found = np.concatenate(slopes) if len(slopes) > 1 else slopes[0], change.copy()
        variances = prior.variances if variance == 1 else variance * prior.variances
        fits = active_set.condition(
            prior.basis.pieces, *prior.factors, variances, path.duration, table, gradients, found
        )
        if fits or not _suits_the_band(prior, len(table), blocks):
            return prior.project(found[None], dense_only=True)[0] if prior.has_dense else found
    change = banded_newton.condition(prior, path.duration, blocks, change, variance, deadline)
    return prior.project(change[None])[0]


def _suits_the_band(prior: Prior, binding: int, blocks: list[Rows]) -> bool:
    """By the multiplications that each back end needs, if so many rows bind."""
    if binding <= FEW_ROWS:
        return False
    size = len(banded_newton.coordinates_read(blocks))
    return binding**3 / 6 + binding**2 * size > prior.basis.count * size * (4 * size) ** 2


@lean
def count_exact(table: Array) -> int:
    count = 0
    for row in table:
        count += row[LOWER] == row[UPPER]
    return count
