"""Shortening and smoothing a path while it stays clear of obstacles and on its constraints.

Each iteration linearises whatever is near, and takes the likeliest step under the prior that is
conditioned on it.
"""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.collision.checker import Surroundings
from brachis.compiled.cholesky import add_multiple
from brachis.compiled.clock import Deadline
from brachis.compiled.jit import inline, kernel
from brachis.solvers.active_set import condition
from brachis.solvers.band import Band
from brachis.solvers.conditioner import Conditioner
from brachis.solvers.rows import ROW, add_constraints, add_contacts, add_limits
from brachis.spline import spline_slopes
from brachis.terms.manifold import ConstraintSet

MARGIN = 0.012  # metres of clearance to aim for
HORIZON = 0.045  # metres within which obstacles are taken into account
TRUST = 0.6  # metres that any part may move in one iteration, by the levers, which overstate it
SETTLED = 0.05  # the share of energy gained in an iteration, below which we stop
NEAR_ENOUGH = 0.03  # a violation that the last step and the final projection can remove
OVERPULL = 3.0  # contacts take up most of the pull toward the mean, so it may exceed the trust
STEPS_A_CONSTRAINT = 4
GROWTH = 1.3
ROOM = 1024
MOST_ITERATIONS = 60
PATIENCE = 6


class Tightener:
    """Pulls paths toward `mean` (T, D).

    `mobility` (D,) says how readily each coordinate gives way. `caution`, from 1 upward, makes the
    steps smaller.
    """

    def __init__(
        self,
        mean: Array,
        prior: Band,
        limits: tuple[Array, Array],
        surroundings: Surroundings | None,
        conditioner: Conditioner,
        mobility: Array,
        caution: float,
    ) -> None:
        self.mean, self.prior, self.limits, self.mobility = mean, prior, limits, mobility
        self.surroundings, self.conditioner = surroundings, conditioner
        steps, size = mean.shape
        self._places = np.arange(1.0, steps - 1)
        # Without a body in a scene, a step's size is judged by the root of the coordinates' count.
        levers = surroundings.levers if surroundings else np.full(size, 0.3 / np.sqrt(size))
        self._costs = levers * (caution / TRUST)
        room = ROOM
        if nonlinear := conditioner.nonlinear:
            self._moments = _moments_to_hold(nonlinear, steps)
            room += len(self._moments) * len(nonlinear.manifold.rows)
        self._rows, self._gradients = np.empty(room, ROW), np.empty((room, size))

    def watch(self, place: float) -> None:
        """Look for contacts more densely round a place, in steps, where the curve touched."""
        nearby = np.floor(place) + (np.arange(15) + 0.5) / 5 - 1
        self._places = np.r_[self._places, place, nearby].clip(0, len(self.mean) - 1)

    def tighten(self, path: Array, deadline: Deadline, settled: float = SETTLED) -> bool:
        """Improve `path` in place. False if it stays in collision or off its constraints."""
        rows, gradients = self._rows, self._gradients
        linear, nonlinear = self.conditioner.linear, self.conditioner.nonlinear
        least_trouble, waited, trust = np.inf, 0, 1.0
        for _ in range(MOST_ITERATIONS):
            slopes = spline_slopes(path, self.conditioner.at_rest)
            count, violation, clearance = 0, 0.0, 0.0
            if nonlinear:
                count, violation = add_constraints(
                    nonlinear.manifold, path, slopes, self._moments, rows, gradients, count
                )
            if self.surroundings:
                count, clearance = add_contacts(
                    self.surroundings.world,
                    path,
                    slopes,
                    self._places,
                    MARGIN,
                    HORIZON,
                    rows,
                    gradients,
                    count,
                )
            trouble = max(violation / NEAR_ENOUGH, -clearance / (MARGIN / 2))
            costs = self._costs / trust
            gain = _step(
                self.prior,
                self.mobility,
                self.mean,
                path,
                self.limits,
                costs,
                rows,
                gradients,
                count,
            )
            if linear:  # the prior holds only the equations that bind every coordinate
                linear.meet(path)
            trust = trust * GROWTH if trouble < 1 else max(1.0, trust / GROWTH**2)
            if trouble < 1 and gain < settled:
                return True
            waited = 0 if trouble < max(0.9 * least_trouble, 1) else waited + 1
            least_trouble = min(least_trouble, trouble)
            if waited == PATIENCE or deadline.passed():
                break
        return trouble < 1


def _moments_to_hold(nonlinear: ConstraintSet, steps: int) -> Array:
    """The prior is smooth, so a constraint held every few steps nearly holds between them."""
    borders = [m + side / steps for m in nonlinear.borders for side in (-1, 0, 1)]
    regular = np.linspace(0, 1, steps // STEPS_A_CONSTRAINT + 1)[1:-1]
    return np.concatenate([regular, nonlinear.instants, borders]).clip(0, 1)


@inline
def _overreach(change: Array, costs: Array, allowance: float) -> float:
    """How many times too long a change (D, T) is; at least 1."""
    most = 1.0
    for t in range(change.shape[1]):
        total = 0.0
        for d in range(len(costs)):
            total += abs(change[d, t]) * costs[d]
        most = max(most, total / allowance)
    return most


@inline
def _energy(path: Array, mean: Array, share: float) -> float:
    """Σ‖Δ(path − share · mean)‖²."""
    total = 0.0
    for t in range(1, len(path)):
        for d in range(path.shape[1]):
            total += (path[t, d] - path[t - 1, d] - share * (mean[t, d] - mean[t - 1, d])) ** 2
    return total


@kernel
def _step(
    prior: Band,
    mobility: Array,
    mean: Array,
    path: Array,
    limits: tuple[Array, Array],
    costs: Array,
    rows: Array,
    gradients: Array,
    count: int,
) -> float:
    """Move `path` by one conditioned step, and return the share of its energy that this saved."""
    lower, upper = limits
    steps, size = path.shape
    change = np.empty((size, steps))
    for d in range(size):
        for t in range(steps):
            change[d, t] = 0.0
        for t in range(1, steps - 1):
            add_multiple(change[d], mean[t, d] - path[t, d], prior.pull[t])
    share = 1 / _overreach(change, costs, OVERPULL)
    for d in range(size):
        for t in range(steps):
            change[d, t] *= share
    count = add_limits(path, lower, upper, 0.2, rows, gradients, count)
    condition(prior.covariance, mobility, rows[:count], gradients, change)
    share, before = 1 / _overreach(change, costs, 1.0), _energy(path, mean, 1.0)
    for t in range(1, steps - 1):
        for d in range(size):
            path[t, d] = min(max(path[t, d] + share * change[d, t], lower[d]), upper[d])
    return (before - _energy(path, mean, 1.0)) / (share * _energy(path, mean, 0.0) + 1e-12)
