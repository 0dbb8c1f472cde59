"""Conditioning the prior on rows of which only a few bind, in any number of coordinates.

The likeliest change is pull + Σ λᵢ G aᵢ, for the prior's covariance G and the rows aᵢ that bind.
Rows join the system for λ when they are violated, and leave it when λ would change its sign, as in
Lawson and Hanson's NNLS. The cost is cubic in the rows that bind, and linear in the coordinates.
"""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.cholesky import add_multiple, factor_row, solve_factored
from brachis.compiled.jit import inline, inner, integer, kernel
from brachis.spline import weights_at
from brachis.terms.term import LOWER, MOMENT, ORDER, SIGMA, UPPER

NEGLIGIBLE = 0.5  # σ by which a row may be violated and stay out
MOST_BOUNDS = 120  # that bind at once


@inner
def _covariance_times(factor: Array, first: int, weights: Array, out: Array) -> None:
    """Fill `out` (N,) with R⁻¹R⁻ᵀ times one row. `factor` has R's diagonal inverted."""
    for i in range(len(out)):
        out[i] = weights[i - first] if 0 <= i - first < 4 else 0.0
    a, b, c = 0.0, 0.0, 0.0
    for i in range(first, len(out)):
        y = (out[i] - a) * factor[i, 0]
        out[i], a, b, c = y, b + factor[i, 1] * y, c + factor[i, 2] * y, factor[i, 3] * y
    a, b, c = 0.0, 0.0, 0.0
    for i in range(len(out) - 1, -1, -1):
        rest = out[i] - factor[i, 2] * b - factor[i, 3] * c
        a, b, c = (rest - factor[i, 1] * a) * factor[i, 0], a, b
        out[i] = a


@inline
def _same_site(table: Array, i: int, j: int) -> bool:
    return j >= 0 and table[i, MOMENT] == table[j, MOMENT] and table[i, ORDER] == table[j, ORDER]


@kernel
def condition(
    pieces: Array,
    factors: Array,
    groups: Array,
    variances: Array,
    duration: float,
    table: Array,
    gradients: Array,
    change: Array,
) -> bool:
    """Turn `change` (N, X), in place, from the unconstrained pull into the conditioned change.

    Coordinate x has the covariance `variances[x]` · R⁻¹R⁻ᵀ, with R from `factors[groups[x]]`.
    Returns False if more bounds would bind than there is room for.
    """
    count, size, exact = len(table), gradients.shape[2], 0
    first, weights = np.empty(count, np.uint64), np.empty((count, 4))
    reached, now, free = np.empty(count), np.empty(count), np.empty(count, np.bool_)
    # Rows lie along the last axis, so that loops over them vectorise however few the coordinates.
    across, mixed = np.empty((size, count)), np.empty(count)
    for i in range(count):
        order = integer(table[i, ORDER])
        at, row = weights_at(pieces, table[i, MOMENT], order)
        first[i], free[i], total, rate = at, True, 0.0, 1 / duration**order if order else 1.0
        for j in range(4):
            weights[i, j] = row[j] * rate
        for d in range(size):
            early = row[0] * change[at, d] + row[1] * change[at + 1, d]
            late = row[2] * change[at + 2, d] + row[3] * change[at + 3, d]
            total += gradients[i, 0, d] * (early + late) * rate
        for d in range(size):
            across[d, i] = gradients[i, 0, d] * variances[d]
        reached[i], exact = total, exact + (table[i, LOWER] == table[i, UPPER])
    room = min(count, exact + MOST_BOUNDS)
    columns, factor = np.empty((room, count)), np.empty((room, room))
    members, forces, trial = np.empty(room, np.int64), np.empty(room), np.empty(room)
    sides, influence = np.empty(count, np.int64), np.empty(len(change))
    shared, site = np.empty((len(factors), count)), -1
    active = factored = next_exact = 0

    for _ in range(exact + 3 * MOST_BOUNDS):
        if active == room:
            break
        joining = -1
        if active < exact:
            while table[next_exact, LOWER] != table[next_exact, UPPER]:
                next_exact += 1
            joining, sides[next_exact], next_exact = next_exact, LOWER, next_exact + 1
        else:
            for i in range(count):
                now[i] = reached[i]
            for k in range(active):
                add_multiple(now, forces[k], columns[k])
            worst = 0.0
            for i in range(count):
                miss = max(table[i, LOWER] - now[i], now[i] - table[i, UPPER])
                if miss > worst and free[i] and miss > NEGLIGIBLE * table[i, SIGMA]:
                    joining, worst = i, miss
            if joining < 0:
                break
            sides[joining] = LOWER if now[joining] < table[joining, LOWER] else UPPER
        column = columns[active]
        for i in range(count):
            column[i] = 0.0
        # Rows at one site follow each other, and share the covariance with every other site.
        for group in range(0 if _same_site(table, joining, site) else len(factors)):
            _covariance_times(factors[group], integer(first[joining]), weights[joining], influence)
            for i in range(count):
                at, w = first[i], weights[i]
                early = w[0] * influence[at] + w[1] * influence[at + np.uint64(1)]
                late = w[2] * influence[at + np.uint64(2)] + w[3] * influence[at + np.uint64(3)]
                shared[group, i] = early + late
        site = joining
        for group in range(len(factors)):
            for i in range(count):
                mixed[i] = 0.0
            for d in range(size):
                if groups[d] == group and gradients[joining, 0, d] != 0:
                    add_multiple(mixed, gradients[joining, 0, d], across[d])
            for i in range(count):
                column[i] += mixed[i] * shared[group, i]
        members[active], forces[active], free[joining] = joining, 0.0, False
        active += 1

        while active >= exact:
            for k in range(factored, active):
                for j in range(k + 1):
                    factor[k, j] = columns[k, members[j]]
                factor_row(factor, k, table[members[k], SIGMA] ** 2)
            factored = active
            for k in range(active):
                trial[k] = table[members[k], sides[members[k]]] - reached[members[k]]
            solve_factored(factor, active, trial)
            share, leaving = 1.0, -1
            for k in range(exact, active):
                wrong = trial[k] < 0 if sides[members[k]] == LOWER else trial[k] > 0
                if wrong and forces[k] / (forces[k] - trial[k]) < share:
                    share, leaving = forces[k] / (forces[k] - trial[k]), k
            for k in range(active):
                forces[k] += share * (trial[k] - forces[k])
            if leaving < 0:
                break
            active, factored, free[members[leaving]] = active - 1, leaving, True
            members[leaving], forces[leaving] = members[active], forces[active]
            for i in range(count):
                columns[leaving, i] = columns[active, i]

    pushes = np.zeros(size)
    for k in range(active):
        i = members[k]
        for d in range(size):
            pushes[d] += forces[k] * across[d, i]
        if k + 1 < active and _same_site(table, i, members[k + 1]):
            continue
        for group in range(len(factors)):
            _covariance_times(factors[group], integer(first[i]), weights[i], influence)
            for point in range(len(change)):
                for d in range(size):
                    change[point, d] += influence[point] * pushes[d] * (groups[d] == group)
        for d in range(size):
            pushes[d] = 0.0
    return active < exact + MOST_BOUNDS
