"""A limb between its stances: an arc to guide it, and a ground plane to stay in front of."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.planning.legged.demand import Demand, Flaw, Rows, worst_excess
from brachis.planning.legged.ground import Ground, grounding, touching
from brachis.planning.legged.motion import Basis, Motion
from brachis.planning.legged.stances import SAME_TIME, Limb, Stance

TOLERANCE = 4e-4  # metres by which a limb may dip behind its plane
GIVE, LIFT_GIVE, GUIDE_GIVE = 5e-4, 2e-3, 0.03
# The arcs that are tried over an obstacle, and what a metre of height and a whole delay count for,
# in points of the underside that lack room.
RISES, DELAYS = np.arange(0, 0.5, 0.015), (0.0, 0.1, 0.2, 0.3)
RISE_COST, DELAY_COST = 100, 30


def eased(along: Array) -> Array:
    """From 0 to 1, with no slope or curvature at either end."""
    along = np.clip(along, 0, 1)
    return along**3 * (10 - along * (15 - 6 * along))


@dataclass(frozen=True, eq=False)
class Arc:
    """A way from the frame `leaves` at `first` seconds to the frame `lands` at `last`.

    It rises along `up` to `lift` above the higher of the two. The shares `delay` of its time,
    at either end, are spent going straight up and down.
    """

    first: float
    last: float
    leaves: Array
    lands: Array
    up: Array
    lift: float
    delay: float = 0.0

    def along(self, times: Array) -> Array:
        return (times - self.first) / (self.last - self.first)

    def frames(self, times: Array, lifted: bool = True) -> Array:
        """(T, 4, 4)."""
        from scipy.spatial.transform import Rotation

        along, move = self.along(times), self.lands[:3, 3] - self.leaves[:3, 3]
        onward, climb = eased((along - self.delay) / (1 - 2 * self.delay))[:, None], move @ self.up
        turn = Rotation.from_matrix(self.lands[:3, :3] @ self.leaves[:3, :3].T).as_rotvec()
        frames = np.tile(self.leaves, (len(times), 1, 1))
        frames[:, :3, :3] = Rotation.from_rotvec(onward * turn).as_matrix() @ self.leaves[:3, :3]
        frames[:, :3, 3] += onward * move
        if lifted:
            peak, rising = max(climb, 0) + self.lift, 0.5 - self.delay / 2
            height = peak * eased(along / rising) + (climb - peak) * eased(1 - (1 - along) / rising)
            frames[:, :3, 3] += (height[:, None] - onward * climb) * self.up
        return frames


def placed(frames: Array, points: Array) -> Array:
    """`points` (P, 3) in each of `frames` (T, 4, 4), as (T, P, 3)."""
    return points @ frames[:, :3, :3].mT + frames[:, None, :3, 3]


class Swinging(Demand):
    """One limb of a robot that goes between the poses `ends` (2, D)."""

    def __init__(self, robot: Robot, limb: Limb, ground: Ground, ends: Array, basis: Basis) -> None:
        self.tree, self.limb, self._knots = robot.tree, limb, basis.knots
        self._link, duration = robot.tree.index(limb.link), basis.knots[-1]
        self._ends = self.tree.frames(ends)[:, self._link]
        self.arcs: list[Arc] = []
        for before, after in zip([None, *limb.stances], [*limb.stances, None], strict=True):
            first, last = before.last if before else 0.0, after.first if after else duration
            if last - first > SAME_TIME:
                self.arcs.append(self._arc(first, last, before, after, ground))
        planes = [grounding(limb, time, duration) for time in basis.times(2)[1::2]]
        self._grounded = np.array([stance is not None for stance in planes])
        self._soles = np.array([(stance or limb.stances[0]).sole for stance in planes])
        self._corners = np.array([(stance or limb.stances[0]).corners for stance in planes])
        times = basis.times(2)
        self.times = times[~np.any([stance.holds(times) for stance in limb.stances], axis=0)]

    def route(self, times: Array, lifted: bool = True) -> Array:
        """(T, 4, 4): where the limb is guided to."""
        frames = np.tile(self._ends[0], (len(times), 1, 1))
        for arc in self.arcs:
            later = times >= arc.first
            frames[later] = arc.frames(times[later], lifted)
        return frames

    def rows(self, motion: Motion, softness: float) -> Iterator[Rows]:
        times, poses = self.times, motion.poses(self.times)
        if not len(times):
            return
        pieces = np.searchsorted(self._knots[1:-1], times, side="right")
        frames, twists = (
            self.tree.frames(poses)[:, self._link],
            self.tree.jacobian(poses, self.limb.link),
        )
        underside = self._corners[pieces, ::2]
        points = placed(frames, underside)
        levers = (points - frames[:, None, :3, 3])[..., None]
        slopes = twists[:, None, :3] + np.cross(twists[:, None, 3:], levers, axis=2)
        wanted = placed(self.route(times), underside).reshape(len(times), -1)
        flat = slopes.reshape(len(times), -1, 1, motion.size)
        # The guide leads while the other rows are still soft.
        yield Rows(
            times, points.reshape(wanted.shape), flat, wanted, wanted, GUIDE_GIVE / softness**0.5
        )

        heights = self._heights(points, pieces)
        rising = np.einsum("tk,tpkd->tpd", self._soles[pieces, :3, 2], slopes)[:, :, None]
        loose = np.where(self._grounded[pieces, None], softness, np.inf)
        yield Rows(times, heights, rising, 0, np.inf, GIVE * loose / self.firmness)
        yield Rows(times, heights, rising, self._lifts(times)[:, None], np.inf, LIFT_GIVE * loose)

    def flaw(self, motion: Motion, probes: Array) -> Flaw | None:
        frames = self.tree.frames(motion.poses(probes))[:, self._link]
        depths = np.full(len(probes), -np.inf)
        for side in ("left", "right"):  # a knot belongs to the pieces on both sides
            pieces = np.searchsorted(self._knots[1:-1], probes, side=side)
            lowest = self._heights(placed(frames, self._corners[pieces]), pieces).min(axis=1)
            depths = np.maximum(depths, np.where(self._grounded[pieces], -lowest, -np.inf))
        if not (found := worst_excess(depths[:, None] - TOLERANCE, probes)):
            return None
        message = f"{self.limb.link} dips {1000 * depths.max():.2g} mm below the level it stands on"
        return Flaw(found[0], message, {"link": self.limb.link})

    def _heights(self, points: Array, pieces: Array) -> Array:
        soles = self._soles[pieces]
        return np.matvec(points - soles[:, None, :3, 3], soles[:, :3, 2])

    def _lifts(self, times: Array) -> Array:
        lifts = np.zeros(len(times))
        for before, after in zip(self.limb.stances, self.limb.stances[1:], strict=False):
            inside = np.minimum(times - before.last, after.first - times)
            lifts += after.contact.lift * eased(2 * inside / (after.first - before.last))
        return lifts

    def _arc(
        self, first: float, last: float, before: Stance | None, after: Stance | None, ground: Ground
    ) -> Arc:
        """The lowest arc on which the limb's underside has the most room."""
        stances = [stance for stance in (before, after) if stance]
        up = sum(stance.sole[:3, 2] for stance in stances) + 1e-9 * stances[0].sole[:3, 2]
        leaves, lands = (
            before.frame if before else self._ends[0],
            after.frame if after else self._ends[1],
        )
        lowest = Arc(first, last, leaves, lands, up / np.linalg.norm(up), stances[-1].contact.lift)
        corners, times = stances[0].corners, np.linspace(first, last, 48)
        grid = np.array(list(product(np.linspace(0, 1, 12), np.linspace(0, 1, 5))))
        underside = corners[0] + grid @ (corners[[4, 2]] - corners[0])
        early, late = (ground.in_the_way(stances[end]) for end in (0, -1))

        def crowding(arc: Arc) -> int:
            outward, inward = np.split(placed(arc.frames(times), underside), 2)
            return int(touching(early, outward).sum() + touching(late, inward).sum())

        if not crowding(lowest):
            return lowest
        arcs = [replace(lowest, lift=lowest.lift + r, delay=d) for r, d in product(RISES, DELAYS)]
        return min(
            arcs, key=lambda arc: crowding(arc) + RISE_COST * arc.lift + DELAY_COST * arc.delay
        )
