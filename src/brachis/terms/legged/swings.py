"""A limb between its stances: an arc to guide it, and a ground plane to stay in front of."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from typing import Literal

import numpy as np

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.easing import smootherstep
from brachis.spline import Basis, Path
from brachis.terms.legged.ground import Ground, grounding
from brachis.terms.legged.stances import SAME_TIME, Limb, Stance
from brachis.terms.term import Rows, Term, Violation, peaks, rows

TOLERANCE = 4e-4  # metres by which a limb may dip behind its plane
SIGMA, LIFT_SIGMA, GUIDE_SIGMA = 5e-4, 2e-3, 0.03  # metres
PROBES_A_PIECE = 8
# The arcs that are tried over an obstacle, and what a metre of height and a whole delay count for,
# in points of the underside that lack room.
RISES, DELAYS = np.arange(0, 0.5, 0.015), (0.0, 0.1, 0.2, 0.3)
RISE_COST, DELAY_COST = 100, 30


@dataclass(frozen=True, eq=False)
class Arc:
    """A way from the frame `leaves` at the moment `first` to the frame `lands` at `last`.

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

    @cached_property
    def turn(self) -> Array:
        """(3,), the rotation vector from one frame to the other."""
        from scipy.spatial.transform import Rotation

        return Rotation.from_matrix(self.lands[:3, :3] @ self.leaves[:3, :3].T).as_rotvec()

    def along(self, moments: Array) -> Array:
        return (moments - self.first) / (self.last - self.first)

    def frames(self, moments: Array, lifted: bool = True) -> Array:
        """(T, 4, 4)."""
        from scipy.spatial.transform import Rotation

        along, move = self.along(moments), self.lands[:3, 3] - self.leaves[:3, 3]
        onward, climb = (
            smootherstep((along - self.delay) / (1 - 2 * self.delay))[:, None],
            move @ self.up,
        )
        frames = np.tile(self.leaves, (len(moments), 1, 1))
        frames[:, :3, :3] = (
            Rotation.from_rotvec(onward * self.turn).as_matrix() @ self.leaves[:3, :3]
        )
        frames[:, :3, 3] += onward * move
        if lifted:
            peak, rising = max(climb, 0) + self.lift, 0.5 - self.delay / 2
            height = peak * smootherstep(along / rising) + (climb - peak) * smootherstep(
                1 - (1 - along) / rising
            )
            frames[:, :3, 3] += (height[:, None] - onward * climb) * self.up
        return frames


def placed(frames: Array, points: Array) -> Array:
    """`points` (P, 3) in each of `frames` (T, 4, 4), as (T, P, 3)."""
    return points @ frames[:, :3, :3].mT + frames[:, None, :3, 3]


@dataclass(eq=False)
class Swinging(Term):
    """One `limb` of a `robot`, which is guided along `arcs` between its stances."""

    robot: Robot
    limb: Limb
    arcs: list[Arc]
    start: Array  # (4, 4), the limb's frame

    def route(self, moments: Array, lifted: bool = True) -> Array:
        """(T, 4, 4): where the limb is guided to."""
        frames = np.tile(self.start, (len(moments), 1, 1))
        for arc, until in zip(self.arcs, [*(arc.first for arc in self.arcs[1:]), 2], strict=False):
            within = (moments >= arc.first) & (moments < until)
            frames[within] = arc.frames(moments[within], lifted)
        return frames

    def linearise(self, path: Path) -> Iterator[Rows]:
        stances, tree, moments = self.limb.stances, self.robot.tree, path.basis.moments(2)
        moments = self.sites(moments[~np.any([s.holds(moments) for s in stances], axis=0)])
        if not len(moments):
            return
        poses, planes = path.at(moments), self._planes(path.basis, moments, "right")
        frames, twists = (
            tree.frames_of(poses, tree.index(self.limb.link)),
            tree.jacobian(poses, self.limb.link),
        )
        underside = np.array([stance.underside for stance in stances])[planes]
        points = placed(frames, underside[..., :3])
        levers = (points - frames[:, None, :3, 3])[..., None]
        slopes = twists[:, None, :3] + np.cross(twists[:, None, 3:], levers, axis=2)
        wanted = placed(self.route(moments), underside[..., :3]).reshape(len(moments), -1)
        flat = slopes.reshape(len(moments), -1, 1, path.size)
        yield rows(
            moments, points.reshape(wanted.shape), flat, wanted, wanted, GUIDE_SIGMA, required=False
        )

        soles = np.array([stance.sole for stance in stances])[planes]
        heights, up = _heights(frames, underside, soles), soles[:, :3, 2]
        rising = np.einsum("tk,tpkd->tpd", up, slopes)[:, :, None]
        loose = np.where(planes[:, None] < 0, np.inf, 1.0)
        yield rows(moments, heights, rising, 0, np.inf, SIGMA * loose)
        yield rows(
            moments,
            heights,
            rising,
            self._lifts(moments)[:, None],
            np.inf,
            LIFT_SIGMA * loose * self.weight,
        )

    def check(self, path: Path) -> Violation | None:
        probes, tree = path.basis.moments(PROBES_A_PIECE), self.robot.tree
        frames = tree.frames_of(path.at(probes), tree.index(self.limb.link))
        depths = np.zeros(len(probes))
        for side in ("left", "right"):  # a knot belongs to the pieces on both sides
            planes = self._planes(path.basis, probes, side)
            for index, stance in enumerate(self.limb.stances):
                over = frames[planes == index]
                heights = _heights(over, stance.outline, stance.sole).min(axis=1, initial=0)
                depths[planes == index] = np.maximum(depths[planes == index], -heights)
        if not (found := peaks(depths[:, None] - TOLERANCE, probes)):
            return None
        message = f"{self.limb.link} dips {1000 * depths.max():.2g} mm below the level it stands on"
        return Violation(message, probes[found[0]], depths.max(), self.limb.link, moments=found[2])

    def _planes(self, basis: Basis, moments: Array, side: Literal["left", "right"]) -> Array:
        """Whose plane holds at each moment. As for collisions, a piece goes by its middle."""
        pieces = np.searchsorted(basis.knots[1:-1], moments, side)
        return grounding(self.limb, basis.moments(2)[1::2])[pieces]

    def _lifts(self, moments: Array) -> Array:
        lifts = np.zeros(len(moments))
        for before, after in pairwise(self.limb.stances):
            inside = np.minimum(moments - before.last, after.first - moments)
            lifts += after.contact.lift * smootherstep(2 * inside / (after.first - before.last))
        return lifts


def _heights(frames: Array, balls: Array, soles: Array) -> Array:
    """How far (T, V) `balls` (..., V, 4), in `frames` (T, 4, 4), are in front of their planes."""
    up = soles[..., :3, 2]
    origins = np.vecdot(frames[:, :3, 3] - soles[..., :3, 3], up)
    return (
        np.matvec(balls[..., :3], np.vecmat(up, frames[:, :3, :3]))
        + origins[:, None]
        - balls[..., 3]
    )


def swinging(robot: Robot, limb: Limb, ground: Ground, ends: Array) -> Swinging:
    """The term for a limb of a robot that goes between the poses `ends` (2, D)."""
    frames, arcs = robot.tree.frames_of(ends[:2], robot.tree.index(limb.link)), []
    for before, after in pairwise([None, *limb.stances, None]):
        if (after.first if after else 1.0) - (before.last if before else 0.0) > SAME_TIME:
            arcs.append(_arc(before, after, frames, ground))
    return Swinging(robot, limb, arcs, frames[0])


def _arc(before: Stance | None, after: Stance | None, ends: Array, ground: Ground) -> Arc:
    """The lowest arc on which the limb's underside has the most room."""
    first, last = before.last if before else 0.0, after.first if after else 1.0
    stances = [stance for stance in (before, after) if stance]
    up = sum(stance.sole[:3, 2] for stance in stances) + 1e-9 * stances[0].sole[:3, 2]
    leaves, lands = (
        before.frame if before else ends[0],
        after.frame if after else ends[1],
    )
    lowest = Arc(first, last, leaves, lands, up / np.linalg.norm(up), stances[-1].contact.lift)
    corners, moments = stances[0].corners, np.linspace(first, last, 48)
    grid = np.array(list(product(np.linspace(0, 1, 12), np.linspace(0, 1, 5))))
    underside = corners[0] + grid @ (corners[[4, 2]] - corners[0])
    early, late = (ground.in_the_way(stances[end]) for end in (0, -1))

    def crowding(arc: Arc) -> int:
        ground.deadline.check()
        outward, inward = np.split(placed(arc.frames(moments), underside), 2)
        return int(early.touching(outward).sum() + late.touching(inward).sum())

    if not crowding(lowest):
        return lowest
    arcs = [replace(lowest, lift=lowest.lift + r, delay=d) for r, d in product(RISES, DELAYS)]
    return min(arcs, key=lambda arc: crowding(arc) + RISE_COST * arc.lift + DELAY_COST * arc.delay)
