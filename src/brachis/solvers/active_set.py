"""Conditioning the prior on rows, of which only some turn out to bind.

The likeliest change is pull + Σ λᵢ G[:, placeᵢ] gradientᵢ, for the prior's covariance G over
steps. Entry (i, j) of the system for λ is G[placeᵢ, placeⱼ] gradientᵢ · gradientⱼ. Inequalities
join it when violated and leave it when λ would turn negative, as in Lawson and Hanson's NNLS.
"""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.cholesky import add_multiple, factor_row, solve_factored
from brachis.compiled.jit import inline, kernel
from brachis.spline import locate

# Rows give a little, relative to the prior's variance. So redundant rows do no harm, and in a gap
# too narrow for both margins the path keeps to the middle.
EXACT_GIVE, BOUND_GIVE = 1e-8, 3e-4
NEGLIGIBLE = 5e-4
MOST_BOUNDS = 120


@inline
def _spread_from(covariance: Array, place: float, out: Array) -> None:
    step, u = locate(place, len(out))
    for t in range(len(out)):
        out[t] = covariance[step, t] + u * (covariance[step + 1, t] - covariance[step, t])


@kernel
def condition(
    covariance: Array, mobility: Array, rows: Array, gradients: Array, change: Array
) -> None:
    """Turn `change` (D, T), in place, from the unconstrained pull into the conditioned change.

    `mobility` (D,) scales the covariance for each coordinate.
    """
    count, size, exact, variance = len(rows), len(change), 0, 0.0
    for t in range(len(covariance)):
        variance = max(variance, covariance[t, t])
    wanted, short, free = np.empty(count), np.empty(count), np.empty(count, np.bool_)
    # Rows lie along the last axis, so that loops over them vectorise however few the coordinates.
    across, steps, beyond = np.empty((size, count)), np.empty(count, np.uint32), np.empty(count)
    for i in range(count):
        step, u = locate(rows[i]["place"], len(covariance))
        steps[i], beyond[i], free[i], wanted[i] = step, u, True, rows[i]["bound"]
        for d in range(size):
            across[d, i] = gradients[i, d] * mobility[d]
            wanted[i] -= gradients[i, d] * ((1 - u) * change[d, step] + u * change[d, step + 1])
        exact += rows[i]["exact"]
    room = min(count, exact + MOST_BOUNDS)
    columns, factor = np.empty((room, count)), np.empty((room, room))
    members, forces, trial = np.empty(room, np.int64), np.empty(room), np.empty(room)
    influence = np.empty(len(covariance))
    active = factored = next_exact = 0

    for _ in range(exact + 3 * MOST_BOUNDS):
        if active == room:
            break
        joining = -1
        if active < exact:
            while not rows[next_exact]["exact"]:
                next_exact += 1
            joining, next_exact = next_exact, next_exact + 1
        else:
            for i in range(count):
                short[i] = wanted[i]
            for k in range(active):
                add_multiple(short, -forces[k], columns[k])
            worst = NEGLIGIBLE
            for i in range(count):
                if short[i] > worst and free[i]:
                    joining, worst = i, short[i]
            if joining < 0:
                break
        _spread_from(covariance, rows[joining]["place"], influence)
        column = columns[active]
        for i in range(count):
            column[i] = 0.0
        for d in range(size):
            add_multiple(column, gradients[joining, d], across[d])
        for i in range(count):
            column[i] *= (1 - beyond[i]) * influence[steps[i]] + beyond[i] * influence[steps[i] + 1]
        members[active], forces[active], free[joining] = joining, 0.0, False
        active += 1

        while active >= exact:
            for k in range(factored, active):
                for j in range(k + 1):
                    factor[k, j] = columns[k, members[j]]
                factor_row(factor, k, variance * (EXACT_GIVE if k < exact else BOUND_GIVE))
            factored = active
            for k in range(active):
                trial[k] = wanted[members[k]]
            solve_factored(factor, active, trial)
            share, leaving = 1.0, -1
            for k in range(exact, active):
                if trial[k] < 0 and forces[k] < share * (forces[k] - trial[k]):
                    share, leaving = forces[k] / (forces[k] - trial[k]), k
            for k in range(active):
                forces[k] += share * (trial[k] - forces[k])
            if leaving < 0:
                break
            active, factored, free[members[leaving]] = active - 1, leaving, True
            members[leaving], forces[leaving] = members[active], forces[active]
            for i in range(count):
                columns[leaving, i] = columns[active, i]

    for k in range(active):
        _spread_from(covariance, rows[members[k]]["place"], influence)
        for d in range(size):
            add_multiple(change[d], forces[k] * across[d, members[k]], influence)
