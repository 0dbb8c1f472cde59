"""Sequential quadratic programming, with the prior as its metric.

Each iteration linearises the terms, and steps to the likeliest path under the prior once that is
conditioned on their rows. Two back ends find it: one for few rows in many coordinates, and one for
many rows in few.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.clock import Deadline
from brachis.compiled.jit import inline, lean
from brachis.solvers import active_set, banded_newton
from brachis.solvers.prior import Prior
from brachis.spline import Path
from brachis.terms.term import LOWER, SIGMA, UPPER, Rows, Term

OVERPULL = 3.0  # contacts take up most of the pull toward the mean, so it may exceed the trust
GROWTH = 1.3  # of the trust region, in each iteration without trouble
TOO_FAR = 4.0  # trouble from which a long step is taken back by half, lest it has jumped a wall
FEEBLE = 0.25  # with under this share of the pull, a small gain does not show that it has settled
FEW_ROWS = 150  # so many are cheap to factorise, whatever the coordinates


class Schedule(NamedTuple):
    """How an SQP steps, and when it has settled."""

    patience: int  # iterations in trouble without progress, before it gives up
    iterations: int
    reach: float = np.inf  # metres that any part may move in a step, by levers that overstate it
    stride: float = np.inf  # the most that a coordinate changes in a step
    gain: float = -np.inf  # it has settled once a step saves less than this share of the energy,
    still: float = 0.0  # or moves no coordinate by this much
    softness: tuple[float, ...] = ()  # multiplies σ at first, while the linearisation is poor
    contraction: float = np.inf  # a step longer than this share of the last is an oscillation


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
    trust, damping, stride, least, waited = 1.0, 0.0, np.inf, np.inf, 0
    safe = None
    for iteration in range(schedule.iterations):
        softness = schedule.softness[iteration] if iteration < len(schedule.softness) else 1.0
        blocks, trouble = [], 0.0
        for term in terms:
            for rows in term.linearise(path):
                if rows.trouble > trouble:
                    trouble = rows.trouble
                if softness != term.weight and rows.required:
                    rows.table[:, SIGMA] *= softness / term.weight
                blocks += [rows] * bool(len(rows.table))
            deadline.check()
        if trouble > TOO_FAR and safe is not None and trust > 1:
            path, trust = path.with_points((path.points + safe) / 2), max(1.0, trust / 2)
            continue
        points, reach, before = path.points, schedule.reach * trust, stride
        safe = points if trouble < 1 else None
        change = np.empty(points.shape)
        pulled = _pull(points, mean.points, levers, OVERPULL * reach, 1 / (1 + damping), change)
        if blocks:
            change = _conditioned(prior, path, blocks, change, 1 / (1 + damping), deadline)
        stride, gain = _advance(points, mean.points, change, levers, reach, schedule.stride)
        path = path.with_points(change)
        if softness > 1:
            continue
        trust = trust * GROWTH if trouble < 1 else max(1.0, trust / GROWTH**2)
        if stride > max(schedule.contraction * before, schedule.still / 2):
            damping = 3 * damping + 1
        if trouble < 1 and (
            gain < schedule.gain * min(1, pulled / FEEBLE) or stride < schedule.still
        ):
            yield path, True
            safe = None
        waited = 0 if trouble < max(0.9 * least, 1) else waited + 1
        least = min(least, trouble)
        if waited == schedule.patience or not stride < np.inf:
            break
    yield path, False


def _conditioned(
    prior: Prior, path: Path, blocks: list[Rows], pull: Array, variance: float, deadline: Deadline
) -> Array:
    """The likeliest change, under a prior about `pull` whose covariance is scaled by `variance`."""
    tables, slopes, *_ = zip(*blocks, strict=True)
    table, shape = np.concatenate(tables) if len(tables) > 1 else tables[0], (1, pull.shape[1])
    alike = all([gradients.shape[1:] == shape for gradients in slopes])  # noqa: C419
    if (len(table) > FEW_ROWS or not alike) and _suits_the_band(prior, table, blocks):
        change = banded_newton.condition(prior, path.duration, blocks, pull, variance, deadline)
        return prior.project(change[None])[0]
    if not alike:
        slopes = tuple(np.pad(g, ((0, 0), (0, 0), (0, shape[1] - g.shape[2]))) for g in slopes)
    gradients = np.concatenate(slopes) if len(slopes) > 1 else slopes[0]
    variances = prior.variances if variance == 1 else variance * prior.variances
    pieces = prior.basis.pieces
    active_set.condition(pieces, *prior.factors, variances, path.duration, table, gradients, pull)
    return prior.project(pull[None], dense_only=True)[0] if prior.has_dense else pull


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


@inline
def _moves(change: Array, levers: Array) -> tuple[float, float]:
    """The most that `change` (N, X) moves a part, in metres, and a coordinate."""
    metres, stride = 0.0, 0.0
    for point in change:
        total = 0.0
        for d in range(len(levers)):
            total, stride = total + abs(point[d]) * levers[d], max(stride, abs(point[d]))
        metres = max(metres, total)
    return metres, stride


@lean
def _pull(
    points: Array, mean: Array, levers: Array, reach: float, share: float, change: Array
) -> float:
    """Fill `change` with a `share` of the way to `mean`, or as much as `reach` allows."""
    for i in range(len(points)):
        for d in range(points.shape[1]):
            change[i, d] = mean[i, d] - points[i, d]
    share = min(share, reach / max(_moves(change, levers)[0], 1e-300))
    for i in range(len(points)):
        for d in range(points.shape[1]):
            change[i, d] *= share
    return share


@lean
def _advance(
    points: Array, mean: Array, change: Array, levers: Array, reach: float, most: float
) -> tuple[float, float]:
    """Turn `change` into the next points. Returns its stride, and the share of energy it saves."""
    metres, stride = _moves(change, levers)
    share, saved, whole = 1 / max(1.0, metres / reach, stride / most), 0.0, 1e-12
    for i in range(len(points)):
        for d in range(points.shape[1]):
            change[i, d] = points[i, d] + share * change[i, d]
        for d in range(len(levers) if i else 0):
            wanted, rise = mean[i, d] - mean[i - 1, d], change[i, d] - change[i - 1, d]
            saved += (points[i, d] - points[i - 1, d] - wanted) ** 2 - (rise - wanted) ** 2
            whole += rise * rise
    return stride if whole < np.inf else np.inf, saved / (share * whole)
