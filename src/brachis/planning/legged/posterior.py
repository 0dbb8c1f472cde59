"""The likeliest motion under a Gaussian prior that is conditioned on rows.

The prior is itself a set of rows. Each row reads four neighbouring control points, so the
posterior's precision is banded, and a solve is linear in the duration however many rows bind.
Inequalities count only where they are violated: Newton's method on that piecewise quadratic
energy, with an exact line search, finds which.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import kernel, lean
from brachis.planning.legged.demand import Rows
from brachis.planning.legged.motion import RESTING, SPAN, Motion

MOST_NEWTON_STEPS = 12
SETTLED = 0.01  # the share of the energy that a Newton step must save, for another to follow


def likeliest_change(motion: Motion, rows: Iterable[Rows]) -> Array:
    """The change (N + 3, X) of the control points. The end poses stay as they are."""
    from scipy.linalg.lapack import dpbsv
    from scipy.sparse import csr_array

    free = np.ones(motion.points.shape, bool)
    free[:RESTING, : motion.size] = free[-RESTING:, : motion.size] = False
    parts = zip(*(_spread(motion, free, block) for block in rows), strict=True)
    lengths, columns, entries, lower, upper = map(np.concatenate, parts)
    starts = np.r_[0, np.cumsum(lengths)].astype(np.int32)
    matrix = csr_array((entries, columns, starts), (len(lengths), free.size))

    precision = np.zeros((free.size, SPAN * motion.points.shape[1]))
    precision[:, 0] = ~free.ravel()
    change, values, counted = np.zeros(free.size), np.zeros(len(lower)), np.zeros(len(lower), bool)
    excess = values - values.clip(lower, upper)
    for _ in range(MOST_NEWTON_STEPS):
        binding = (excess != 0) | (lower == upper)
        _update(precision, starts, columns, entries, binding, counted)
        counted, band = binding, precision.copy()
        band[:, 0] *= 1 + 1e-13
        _, step, failed = dpbsv(band.T, -(excess @ matrix), lower=True, overwrite_ab=True)
        if failed:
            break
        rates = matrix @ step
        length = _best_length(values, rates, lower, upper)
        change += length * step
        values += length * rates
        energy, excess = excess @ excess, values - values.clip(lower, upper)
        same = (binding == ((excess != 0) | (lower == upper))).all()
        if same or (length > 0.5 and excess @ excess > (1 - SETTLED) * energy):
            break
    return change.reshape(free.shape)


def _spread(motion: Motion, free: Array, rows: Rows) -> tuple[Array, ...]:
    """A sparse matrix on the control points, and bounds on its product, in units of give."""
    first, weights = motion.basis.weights(rows.times)
    scales = np.ones(rows.values.shape) / rows.give
    kept = scales > 0
    lower, upper = (
        (bound - rows.values)[kept] * scales[kept] for bound in (rows.lower, rows.upper)
    )
    gradients = np.ascontiguousarray(rows.gradients)
    weights = np.ascontiguousarray(weights[:, rows.order :])
    return *_entries(first, weights, gradients, scales, free), lower, upper


@kernel
def _entries(
    first: Array, weights: Array, gradients: Array, scales: Array, free: Array
) -> tuple[Array, Array, Array]:
    """The length of each row with a scale, and all their columns and entries."""
    _, count, orders, width = gradients.shape
    lengths = np.zeros(np.count_nonzero(scales), np.int32)
    room = SPAN * np.count_nonzero(gradients) * (len(first) if len(gradients) == 1 else 1)
    columns, entries, used = np.empty(room, np.int32), np.empty(room), np.empty(width, np.int64)
    row = filled = 0
    for t in range(len(first)):
        for k in range(count):
            if scales[t, k] == 0:
                continue
            gradient, felt, before = gradients[min(t, len(gradients) - 1), k], 0, filled
            for d in range(width):
                used[felt], size = d, 0.0
                for order in range(orders):
                    size += abs(gradient[order, d])
                felt += size > 0
            for point in range(SPAN):
                for d in used[:felt]:
                    entry = 0.0
                    for order in range(orders):
                        entry += weights[t, order, point] * gradient[order, d]
                    if entry != 0 and free[first[t] + point, d]:
                        columns[filled] = (first[t] + point) * free.shape[1] + d
                        entries[filled] = entry * scales[t, k]
                        filled += 1
            lengths[row] = filled - before
            row += 1
    return lengths, columns[:filled], entries[:filled]


@lean
def _update(
    precision: Array, starts: Array, columns: Array, entries: Array, wanted: Array, counted: Array
) -> None:
    """Add the rows that are `wanted` to the band, and take off those that no longer are."""
    for row in range(len(wanted)):
        if wanted[row] != counted[row]:
            end = np.uint64(starts[row + 1])
            for i in range(np.uint64(starts[row]), end):
                band, entry = precision[columns[i]], entries[i] if wanted[row] else -entries[i]
                for j in range(i, end):
                    band[np.uint32(columns[j] - columns[i])] += entry * entries[j]


@lean
def _best_length(values: Array, rates: Array, lower: Array, upper: Array) -> float:
    """Where along `rates`, from 0 to 1, the energy is least. Its slope only rises."""
    short, long, length = 0.0, 1.0, 1.0
    for _ in range(24):
        slope = 0.0
        for row in range(len(values)):
            value = values[row] + length * rates[row]
            slope += (value - min(max(value, lower[row]), upper[row])) * rates[row]
        short, long = (length, long) if slope <= 0 else (short, length)
        if long - short <= 0.01 * long:
            break
        length = (short + long) / 2
    # Just past the minimum, so that the row which ends the descent is counted next time.
    return long
