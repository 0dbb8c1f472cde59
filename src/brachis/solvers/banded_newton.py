"""Conditioning the prior on any number of rows, in few coordinates.

Each row reads four neighbouring control points, so the posterior's precision is banded, and a solve
is linear in the knots however many rows bind, but cubic in the coordinates. Inequalities count only
where they are violated: Newton's method on that piecewise quadratic energy, with an exact line
search, finds which.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from brachis.arrays import Array
from brachis.compiled import wide_band
from brachis.compiled.cholesky import add_multiple
from brachis.compiled.clock import Deadline
from brachis.compiled.jit import kernel, lean
from brachis.compiled.lanes import WIDTH
from brachis.solvers.prior import Prior
from brachis.spline import SPAN, weights_at
from brachis.terms.term import LOWER, MOMENT, ORDER, SIGMA, UPPER, Rows

MOST_NEWTON_STEPS = 12
IMMOBILE = 1e-6  # of the greatest σ: a coordinate with less, such as a bone's length, is left out
SETTLED = 0.01  # the share of the energy that a Newton step must save, for another to follow


def coordinates_read(blocks: Sequence[Rows]) -> Array:
    """The coordinates that any row depends on. The prior couples no others to them."""
    return np.unique(np.concatenate([np.flatnonzero(r.gradients.any(axis=(0, 1))) for r in blocks]))


def condition(
    prior: Prior,
    duration: float,
    blocks: Sequence[Rows],
    pull: Array,
    variance: float,
    deadline: Deadline,
) -> Array:
    """The likeliest change (N, X), under the prior about `pull`, widened by `variance`."""
    read, result = coordinates_read(blocks), pull.copy()
    read = read[prior.scales[read] > IMMOBILE * prior.scales.max()]
    matrix, lower, upper = _system(prior, duration, blocks, read, pull[:, read], variance, deadline)
    size, rows = matrix.shape[1], (matrix.indptr, matrix.indices, matrix.data)
    precision = wide_band.new_tiles(size, SPAN * len(read))
    factor, padded = np.empty_like(precision), np.zeros(len(precision) * WIDTH)
    step = padded[:size]
    change, values, counted = np.zeros(size), np.zeros(len(lower)), np.zeros(len(lower), bool)
    excess = values - values.clip(lower, upper)
    for _ in range(MOST_NEWTON_STEPS):
        deadline.check()
        binding = (excess != 0) | (lower == upper)
        wide_band.add_rows(precision, *rows, 1.0 * binding - counted)
        deadline.check()
        if not wide_band.factorise(precision, size, factor):
            break
        counted, step[:] = binding, -(excess @ matrix)
        wide_band.solve(factor, padded)
        rates = matrix @ step
        length = _best_length(values, rates, lower, upper)
        change += length * step
        values += length * rates
        energy, excess = excess @ excess, values - values.clip(lower, upper)
        same = (binding == ((excess != 0) | (lower == upper))).all()
        if same or (length > 0.5 and excess @ excess > (1 - SETTLED) * energy):
            break
    result[:, read] = change.reshape(len(pull), -1)
    return result


def _system(
    prior: Prior,
    duration: float,
    blocks: Sequence[Rows],
    read: Array,
    pull: Array,
    variance: float,
    deadline: Deadline,
) -> tuple[Any, Array, Array]:
    """A sparse matrix of the prior's rows and the blocks', and their bounds, all in units of σ."""
    from scipy.sparse import csr_array

    lengths, own_columns, own_entries, wanted = _prior_entries(prior, read, pull, variance)
    filled, parts = len(own_entries), [(lengths, wanted, wanted)]
    room = filled + SPAN * len(read) * sum(len(rows.table) for rows in blocks)
    columns, entries = np.empty(room, np.int32), np.empty(room)
    columns[:filled], entries[:filled] = own_columns, own_entries
    for table, gradients, *_ in blocks:
        deadline.check()
        free = columns[filled:], entries[filled:]
        lengths = _write_entries(prior.basis.pieces, duration, table, gradients, read, *free)
        lower, upper = (table[:, [LOWER, UPPER]] / table[:, [SIGMA]]).T
        parts.append((lengths, lower, upper))
        filled += lengths.sum()
    lengths, lower, upper = map(np.concatenate, zip(*parts, strict=True))
    starts, shape = np.r_[0, np.cumsum(lengths)].astype(np.int32), (len(lengths), pull.size)
    return csr_array((entries[:filled], columns[:filled], starts), shape), lower, upper


def _prior_entries(prior: Prior, read: Array, pull: Array, variance: float) -> tuple[Array, ...]:
    """The prior as rows of the same form: R · change = R · pull."""
    count, size = pull.shape
    factors = prior.firm_factors[prior.factors[1][read]].swapaxes(0, 1)
    entries = factors / np.sqrt(variance * prior.variances[read])[:, None]
    columns = np.arange(pull.size).reshape(count, size, 1) + size * np.arange(SPAN)
    inside = columns < pull.size
    wanted = (entries * np.pad(pull, ((0, SPAN), (0, 0))).ravel()[columns]).sum(axis=2).ravel()
    return inside.sum(axis=2).ravel(), columns[inside], entries[inside], wanted


@kernel
def _write_entries(
    pieces: Array,
    duration: float,
    table: Array,
    gradients: Array,
    read: Array,
    columns: Array,
    entries: Array,
) -> Array:
    """Fill `columns` and `entries` with the rows, one after another. Returns their lengths."""
    count, orders, width = gradients.shape
    lengths, used = np.empty(count, np.int64), np.empty(len(read), np.int64)
    weights, slopes = np.empty((orders, SPAN)), np.empty((orders, len(read)))
    first = filled = 0
    for row in range(count):
        gradient, felt = gradients[row], 0
        known = row and table[row, MOMENT] == table[row - 1, MOMENT]
        for k in range(0 if known and table[row, ORDER] == table[row - 1, ORDER] else orders):
            order = int(table[row, ORDER]) + k
            first, found = weights_at(pieces, table[row, MOMENT], order)
            for point in range(SPAN):
                weights[k, point] = found[point] / duration**order
        for place in range(len(read)):
            used[felt], size = place, 0.0
            for k in range(orders if read[place] < width else 0):
                slopes[k, felt] = gradient[k, read[place]]
                size += abs(slopes[k, felt])
            felt += size > 0
        before, gain = filled, 1 / table[row, SIGMA]
        for point in range(SPAN):
            own, places, size = entries[filled:], columns[filled:], 0.0
            for at in range(felt):
                own[at], places[at] = 0.0, (first + point) * len(read) + used[at]
            for k in range(orders):
                add_multiple(own[:felt], weights[k, point] * gain, slopes[k])
                size += abs(weights[k, point])
            filled += felt if size > 0 else 0
        lengths[row] = filled - before
    return lengths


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
