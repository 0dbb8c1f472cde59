"""How far each iteration of the SQP steps, and when it has settled."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, lean

OVERPULL = 3.0  # contacts take up most of the pull toward the mean, so it may exceed the trust
GROWTH = 1.3  # of the trust region, in each iteration without trouble
TOO_FAR = 4.0  # trouble from which a long step is taken back by half, lest it has jumped a wall
FEEBLE = 0.25  # with under this share of the pull, a small gain does not show that it has settled
GOING, SETTLED, STUCK = range(3)


class Schedule(NamedTuple):
    """How an SQP steps, and when it has settled."""

    patience: int  # iterations in trouble without progress, before it gives up
    iterations: int
    reach: float = np.inf  # metres that any part may move in a step, by levers that overstate it
    stride: float = np.inf  # the most that a coordinate changes in a step
    gain: float = -np.inf  # it has settled once a step saves less than this share of the energy,
    still: float = 0.0  # or moves no coordinate by this much
    contraction: float = np.inf  # a step longer than this share of the last is an oscillation
    softness: tuple[float, ...] = ()  # multiplies σ at first, while the linearisation is poor

    def begin(self) -> Array:
        """(1,) of `PROGRESS`, before the first iteration."""
        return np.array([(*self[:-1], *_AT_FIRST.values())], PROGRESS)


_AT_FIRST = {
    "trust": 1.0,  # multiplies the reach
    "damping": 0.0,
    "pulled": 0.0,  # the share of the way to the mean that this iteration tries for
    "last_stride": np.inf,
    "least_trouble": np.inf,
    "waited": 0,  # iterations in trouble since that last fell
    "was_safe": False,  # whether the path before the last step was out of trouble
}
PROGRESS = np.dtype([(name, "f8") for name in (*Schedule._fields[:-1], *_AT_FIRST)])


@inline
def _moves(change: Array, levers: Array) -> tuple[float, float]:
    """The most that `change` (N, X) moves a part, in metres, and a coordinate."""
    metres, stride = 0.0, 0.0
    for i in range(len(change)):
        total = 0.0
        for d in range(len(levers)):
            total, stride = total + abs(change[i, d]) * levers[d], max(stride, abs(change[i, d]))
        metres = max(metres, total)
    return metres, stride


@lean
def pull(
    progress: Array,
    trouble: float,
    before: Array,
    points: Array,
    mean: Array,
    levers: Array,
    change: Array,
) -> float:
    """Fill `change` (N, X) with as much of the way from `points` to `mean` as is trusted.

    Returns the share of the prior's variance to condition it under. Or else zero, if the last step
    went too far: `change` then holds the points halfway back to those from `before` it.
    """
    now = progress[0]
    retreats = trouble > TOO_FAR and now["was_safe"] > 0 and now["trust"] > 1
    for i in range(len(points)):
        for d in range(points.shape[1]):
            change[i, d] = (
                (points[i, d] + before[i, d]) / 2 if retreats else mean[i, d] - points[i, d]
            )
    if retreats:
        now["trust"] = max(1.0, now["trust"] / 2)
        return 0.0
    variance, reach = 1 / (1 + now["damping"]), OVERPULL * now["reach"] * now["trust"]
    share = min(variance, reach / max(_moves(change, levers)[0], 1e-300))
    for i in range(len(points)):
        for d in range(points.shape[1]):
            change[i, d] *= share
    now["pulled"], now["was_safe"] = share, trouble < 1
    return variance


@lean
def advance(
    progress: Array,
    trouble: float,
    counts: bool,
    points: Array,
    mean: Array,
    levers: Array,
    change: Array,
) -> int:
    """Turn the conditioned `change` into the next points. If the step `counts`, judge it."""
    now = progress[0]
    metres, stride = _moves(change, levers)
    share = 1 / max(1.0, metres / (now["reach"] * now["trust"]), stride / now["stride"])
    saved, whole = 0.0, 1e-12
    for i in range(len(points)):
        for d in range(points.shape[1]):
            change[i, d] = points[i, d] + share * change[i, d]
        for d in range(len(levers) if i else 0):
            wanted, rise = mean[i, d] - mean[i - 1, d], change[i, d] - change[i - 1, d]
            saved += (points[i, d] - points[i - 1, d] - wanted) ** 2 - (rise - wanted) ** 2
            whole += rise * rise
    oscillates = stride > max(now["contraction"] * now["last_stride"], now["still"] / 2)
    now["last_stride"] = stride if whole < np.inf else np.inf
    if not counts:
        return GOING
    if not whole < np.inf:
        return STUCK
    now["trust"] = now["trust"] * GROWTH if trouble < 1 else max(1.0, now["trust"] / GROWTH**2)
    now["damping"] = 3 * now["damping"] + 1 if oscillates else now["damping"]
    now["waited"] = 0.0 if trouble < max(0.9 * now["least_trouble"], 1.0) else now["waited"] + 1
    now["least_trouble"] = min(now["least_trouble"], trouble)
    gains = saved / (share * whole) >= now["gain"] * min(1.0, now["pulled"] / FEEBLE)
    if trouble < 1 and (not gains or stride < now["still"]):
        now["was_safe"] = False
        return SETTLED
    return STUCK if now["waited"] == now["patience"] else GOING
