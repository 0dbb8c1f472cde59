"""Where a journey begins or ends, as the motion graph sees it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.stance import level
from brachis.learning.travel.carrier import seen_from
from brachis.learning.travel.graph import SNIPPET, Graph
from brachis.learning.travel.legs import SLOW
from brachis.learning.travel.signals import RATE

FLAT = 0.025  # statures: if all points of the feet are this near to standing, the body is at rest
LINGERING = 0.4  # of a stroll: so it is, if it looks like a frame that is slower
HURRIED = 0.3  # statures a second: the speed of a first or last snippet that costs 1 at a rest
UNSEEN = 2.0  # a pose with no velocity says less, so it counts for more


class End(NamedTuple):
    """A pose on its carrier.

    Attributes:
        points, velocities: (P, 3), along the carrier's axes. The velocities may be unknown.
        pace: The carrier's velocity along its own axes; zero if the body `rests`.
    """

    place: complex
    heading: float
    points: Array
    velocities: Array | None
    pace: complex
    rests: bool

    def costs(self, graph: Graph, frames: Array) -> Array:
        """(N,), of meeting it with each snippet at one of its `frames` (N,)."""
        rates = 0 * self.points if self.velocities is None else self.velocities
        own = graph.metric.features(self.points[None], rates[None]).astype(np.float32)
        if self.velocities is not None and not self.rests:
            return np.square(graph.features[frames] - own).sum(axis=1)
        size = graph.metric.poses.shape[1]
        misfits = np.square(graph.features[frames, :size] - own[:, :size]).sum(axis=1)
        return UNSEEN * misfits + self.rests * (graph.speeds / HURRIED) ** 2


def end_of(graph: Graph, points: Array, velocities: Array | None) -> End:
    """For points (P, 3) on the floor. Its carrier lies as that of the frame most like it."""
    gait, recorded = graph.gait, graph.gait.frames
    best, place, heading, misfit = _nearest(recorded.points[graph.firsts], points, gait.weights)
    move = complex(*graph.nodes["move"][best, :2])
    pace = move * RATE / SNIPPET
    if velocities is None:
        level_footed = np.ptp(points[gait.feet, 2] - gait.standing) < FLAT
        still = len(gait.stills) and _nearest(gait.stills, points, gait.weights)[3] < misfit
        rests = bool(level_footed or still or abs(pace) < LINGERING * graph.stroll)
    else:
        rests = bool(np.linalg.norm(velocities[[0, *gait.feet]], axis=1).max() < SLOW)
    if rests:  # a walker leans, and its feet trail
        heading = _nearest(gait.mean[None], points, gait.weights)[2]
        place, pace = level(points[0]) - level(gait.mean[0]) * np.exp(1j * heading), 0j
    carrier = np.array([place]), np.array([heading])
    if velocities is not None:
        velocities = seen_from(velocities[None], np.zeros(1), carrier[1])[0]
        pace += level(velocities[0] - recorded.velocities[graph.firsts[best], 0]) * (not rests)
    if 0 < abs(pace) < LINGERING * graph.stroll:  # its sway says nothing of where it is going
        pace = abs(pace)
    return End(place, heading, seen_from(points[None], *carrier)[0], velocities, pace, rests)


def _nearest(poses: Array, points: Array, weights: Array) -> tuple[int, complex, float, float]:
    """Which of `poses` (N, P, 3) lies best on `points` (P, 3): where, how turned, how badly."""
    flat, middle = level(poses), level(points) @ weights
    middles, turns = flat @ weights, flat.conj() @ (weights * (level(points) - middle))
    misfits = (abs(flat) ** 2 + (poses[..., 2] - points[:, 2]) ** 2) @ weights - abs(middles) ** 2
    misfits -= 2 * abs(turns)
    best = int(misfits.argmin())
    heading = float(np.angle(turns[best]))
    return best, middle - middles[best] * np.exp(1j * heading), heading, float(misfits[best])
