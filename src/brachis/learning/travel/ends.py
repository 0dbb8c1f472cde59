"""Where a journey begins or ends, as the motion graph sees it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.stance import level
from brachis.learning.travel.gait import seen_from
from brachis.learning.travel.graph import Graph
from brachis.learning.travel.legs import SLOW

FLAT = 0.02  # statures above where they stand, within which all points of the feet are at rest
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
    weights, rests = gait.weights, (points[gait.feet, 2] - gait.standing).max() < FLAT
    if velocities is not None:
        rests = bool(np.linalg.norm(velocities[[0, *gait.feet]], axis=1).max() < SLOW)
    poses = gait.mean[None] if rests else recorded.points[graph.firsts]
    flat, own = level(poses), level(points) - level(points) @ weights
    middles = flat @ weights
    turns = flat.conj() @ (weights * own)
    misfits = (abs(flat) ** 2 + (poses[..., 2] - points[:, 2]) ** 2) @ weights - abs(middles) ** 2
    best = int((misfits - 2 * abs(turns)).argmin())
    heading = float(np.angle(turns[best]))
    place = level(points) @ weights - middles[best] * np.exp(1j * heading)
    if rests:  # a walker leans, and its feet trail
        place = level(points[0]) - level(gait.mean[0]) * np.exp(1j * heading)
    carrier = np.array([place]), np.array([heading])
    move, pace = graph.nodes["move"][best], 0j
    if velocities is not None:
        velocities = seen_from(velocities[None], np.zeros(1), carrier[1])[0]
    if not rests:
        pace = complex(*move[:2]) / np.hypot(*move[:2]).clip(1e-9) * graph.speeds[best]
        if velocities is not None:
            pace += level(velocities[0] - recorded.velocities[graph.firsts[best], 0])
    return End(place, heading, seen_from(points[None], *carrier)[0], velocities, pace, bool(rests))
