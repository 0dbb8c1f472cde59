"""What a legged motion must meet pose by pose: contacts, other constraints, and joint limits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from brachis.arrays import Array
from brachis.bodies.assembly import SECONDS_TO_FULL_SPEED
from brachis.bodies.robot import Robot
from brachis.planning.legged.demand import Demand, Flaw, Rows, worst_excess
from brachis.planning.legged.motion import BASE, Basis, Motion
from brachis.planning.legged.stances import haste
from brachis.terms.linear import Prescribed
from brachis.terms.manifold import ConstraintSet
from brachis.terms.projection import rows_at, worst_violation

# Metres or radians from a target, so a planted foot moves at most twice this in a stance.
TOLERANCE, HOPELESS = 3e-4, 5e-3
GIVE, EXACT_GIVE, LIMIT_GIVE = 3e-4, 1e-5, 2e-3
INSIDE_TOLERANCE = 0.85
LIMIT_MARGIN, RATE_SHARE = 0.01, 0.98


class Holding(Demand):
    """Planted limbs, link constraints and functions."""

    def __init__(self, constraints: ConstraintSet, basis: Basis) -> None:
        self.constraints, self._duration = constraints, basis.knots[-1]
        self._named = np.array(constraints.instants + constraints.borders) * self._duration
        self.times = np.unique(np.r_[basis.times(2), self._named].round(12)).clip(0, self._duration)
        blocks = constraints.manifold.blocks.copy()
        self._faces = [_faces(*block) for block in blocks[["count", "tolerance"]].tolist()]
        blocks["tolerance"] = 0  # which gives each error's parts, in place of its norm
        self._exact = constraints.manifold._replace(blocks=blocks)

    def rows(self, motion: Motion, softness: float) -> Iterator[Rows]:
        found = [
            rows_at(self._exact, pose, time / self._duration)
            for pose, time in zip(motion.poses(self.times), self.times, strict=True)
        ]
        rows, gradients = map(np.concatenate, zip(*found, strict=True))
        owners = np.repeat(self.times, [len(own) for own, _ in found])
        for block, (faces, reach) in enumerate(self._faces):
            mine = np.flatnonzero(rows["block"] == block).reshape(-1, faces.shape[1])
            times, values = owners[mine[:, 0]], rows["error"][mine] @ faces.T
            give = GIVE * np.sqrt(softness) / (self.firmness * haste(motion.basis, times))
            yield Rows(times, values, (faces @ gradients[mine])[:, :, None], -reach, reach, give)

    def flaw(self, motion: Motion, probes: Array) -> Flaw | None:
        probes, manifold = np.sort(np.r_[probes, self._named]), self.constraints.manifold
        pairs = np.repeat(motion.poses(probes)[:, None], 2, axis=1)
        still, moments = np.zeros(pairs.shape[1:]), probes[:, None] / self._duration
        amounts, blocks, _ = np.transpose(
            [
                worst_violation(manifold, pair, still, at)
                for pair, at in zip(pairs, moments, strict=True)
            ]
        )
        if not (found := worst_excess(amounts[:, None] - TOLERANCE, probes)):
            return None
        times, probe, _ = found
        label = self.constraints.labels[int(blocks[probe])]
        message = f"{label} is missed by {amounts[probe]:.3g}"
        return Flaw(times, message, {"constraint": label}, amounts[probe] > HOPELESS)


def _faces(count: int, tolerance: float) -> tuple[Array, float]:
    """The normals (F, count) and reach of a polytope inside the ball that an error must keep to.

    One tangent plane would not do: the error would slip round it from one iteration to the next.
    """
    if not tolerance or count > 3:
        return np.eye(count), INSIDE_TOLERANCE * tolerance / np.sqrt(count)
    normals = np.array(list(product((1, 0, -1), repeat=count)))[: 3**count // 2]
    return normals / np.linalg.norm(normals, axis=1, keepdims=True), INSIDE_TOLERANCE * tolerance


class Prescribing(Demand):
    """One `Via`, `Velocity` or `Acceleration`."""

    def __init__(self, constraint: Prescribed, names: Sequence[str], basis: Basis) -> None:
        self.constraint = constraint
        self._coordinates, self._values = constraint.select(names)
        self._span = np.array(constraint.span) * basis.knots[-1]
        self.times = self._within(basis.times(2))

    def rows(self, motion: Motion, softness: float) -> Iterator[Rows]:
        order, give = self.constraint.derivative, EXACT_GIVE * softness / self.firmness
        values = motion.states(self.times)[:, order, self._coordinates]
        picks = np.eye(motion.size)[None, self._coordinates, None]
        yield Rows(self.times, values, picks, self._values, self._values, give, order)

    def flaw(self, motion: Motion, probes: Array) -> Flaw | None:
        probes, label = self._within(probes), self.constraint.label
        values = motion.states(probes)[:, self.constraint.derivative, self._coordinates]
        misses = np.abs(values - self._values)
        if not (found := worst_excess(misses - EXACT_GIVE, probes)):
            return None
        message = f"{label} is missed by {misses.max():.3g}"
        return Flaw(found[0], message, {"constraint": label})

    def _within(self, times: Array) -> Array:
        return np.unique(times.clip(*self._span))


class Limiting(Demand):
    """The joints' ranges (`order` 0), speeds (1), or the accelerations that files state (2).

    Between two probes, a cubic and its derivatives stay within the range of their Bézier points.
    Those are what is checked, which covers the whole curve.
    """

    def __init__(self, robot: Robot, ranges: tuple[Array, Array], order: int, basis: Basis) -> None:
        self.names, self.order, self.times = robot.names, order, basis.times(2)
        # Where the files state no acceleration, the efforts are what limits it.
        stated = robot.acceleration_limits != robot.velocity_limits / SECONDS_TO_FULL_SPEED
        accelerations = np.where(stated, robot.acceleration_limits, np.inf)
        rates = robot.velocity_limits if order == 1 else accelerations
        lower, upper = (-rates, rates) if order else ranges
        self._joints = BASE + np.flatnonzero((upper - lower)[BASE:] < np.inf)
        self._lower, self._upper = lower[self._joints], upper[self._joints]

    def rows(self, motion: Motion, softness: float) -> Iterator[Rows]:
        times, order, lower, upper = self.times, self.order, self._lower, self._upper
        # An end may lie on a limit, so the margin grows from nothing there.
        room = LIMIT_MARGIN * np.minimum(times, times[-1] - times)[:, None].clip(0, 1) ** 3
        inset = (1 - RATE_SHARE) * upper if order else np.minimum(room, (upper - lower) / 2)
        give = LIMIT_GIVE * (upper if order else 1) * softness / self.firmness
        give = give / haste(motion.basis, times)
        values = motion.states(times)[:, order, self._joints]
        picks = np.eye(motion.size)[None, self._joints, None]
        yield Rows(times, values, picks, lower + inset, upper - inset, give, order)

    def flaw(self, motion: Motion, probes: Array) -> Flaw | None:
        states, order = motion.states(probes)[..., self._joints], self.order
        values, rates = states[:, order], states[:, order + 1] if order < 2 else 0 * states[:, 0]
        reach = np.diff(probes)[:, None] / (3 - order)
        hull = [values[:-1], values[:-1] + reach * rates[:-1], values[1:] - reach * rates[1:]]
        beyond = np.maximum(self._lower - np.min(hull, axis=0), np.max(hull, axis=0) - self._upper)
        if not (found := worst_excess(beyond - 1e-9, (probes[:-1] + probes[1:]) / 2)):
            return None
        name = self.names[self._joints[found[2]]]
        kind = ("range", "velocity limit", "acceleration limit")[order]
        return Flaw(found[0], f"{name} passes its {kind} by {beyond.max():.2g}", {"joint": name})
