"""Whether any contact forces can carry out a motion, which holds none of its own."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.planning.checks.motion import Motion
from brachis.terms.legged.balance import Balancing
from brachis.terms.term import Violation

PROBE_STEP, PROBES_AT_ONCE = 0.01, 100  # seconds
ALLOWANCE = 0.01  # of the weight, or of an effort limit: a plan's own probes lie elsewhere


def imbalance(motion: Motion, term: Balancing) -> Violation | None:
    """The worst, with the load shared among the limbs as well as it can be at each probe."""
    seconds, size = motion.path.duration, motion.path.size
    probes = np.linspace(0, 1, 2 + int(seconds / PROBE_STEP))
    states = np.zeros((len(probes), 3, size + 6 * (len(term.limbs) - 1)))
    for order in range(3):
        states[:, order, :size] = motion.smooth.at(motion.first + seconds * probes, order)
    for first in range(0, len(probes) if len(term.limbs) > 1 else 0, PROBES_AT_ONCE):
        part = slice(first, first + PROBES_AT_ONCE)
        states[part, 0, size:] = _best_wrenches(term, probes[part], states[part], size)
    found = term.judge(probes, states, ALLOWANCE)
    return found and motion.in_seconds(found, motion.timed)


def _best_wrenches(term: Balancing, probes: Array, states: Array, size: int) -> Array:
    """(T, X - size). Strains are linear in the wrenches, so a linear program lowers the worst."""
    from scipy.optimize import linprog
    from scipy.sparse import block_diag

    strains, units = term.strains(probes, states), np.eye(states.shape[2])[size:]
    slopes = [term.strains(probes, states + np.outer((1, 0, 0), x)) - strains for x in units]
    blocks = np.stack([*slopes, -np.ones(strains.shape)], axis=2)
    # No share of the load is more than a thousand times the weight, and the worst is at least 0.
    bounds = np.tile([*[(-1e3, 1e3)] * len(units), (0, np.inf)], (len(probes), 1))
    worst = np.tile(np.eye(len(units) + 1)[-1], len(probes))
    solved = linprog(worst, block_diag(blocks, "csr"), -strains.ravel(), bounds=bounds)
    return solved.x.reshape(len(probes), -1)[:, :-1] if solved.success else states[:, 0, size:]
