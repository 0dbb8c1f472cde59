"""Whatever a caller wants to see, as labelled trajectories."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.errors import InputError, PlanningError
from brachis.matching import embodied
from brachis.planning.result import Plan
from brachis.trajectory import Trajectory

Shown: TypeAlias = Trajectory | Plan | PlanningError | Array
Motions: TypeAlias = Shown | Sequence[Shown] | Mapping[str, Shown]
"""One motion, a list of them, or a dictionary whose keys label them."""

UNTIMED_RATE, UNTIMED_LONGEST = 30.0, 10.0


@dataclass(frozen=True, eq=False)
class Motion:
    """A trajectory to show, which is the best attempt if there is a `failure`."""

    label: str
    take: Trajectory
    failure: PlanningError | None = None

    @property
    def untimed(self) -> bool:
        """Whether its poses are a second apart only because nobody gave a rate."""
        take = self.take
        stated = take.source.timed if take.source else take.curve is not None
        return take.rate == 1 and not stated

    @property
    def seconds(self) -> float:
        """How long it plays for."""
        if self.untimed:
            return float(np.clip(self.take.duration / UNTIMED_RATE, 1, UNTIMED_LONGEST))
        return self.take.duration

    @property
    def failed_at(self) -> float | None:
        """When it goes wrong, as a fraction of its own duration."""
        if self.failure is None or self.failure.time is None:
            return None
        # A bad start, goal or via pose is reported as the step from the start to that pose.
        return 1.0 if len(self.take) == 2 else self.failure.time

    def poses(self, fractions: Array) -> Array:
        """(N, D) at `fractions` (N,) of its duration."""
        return self.take.at(self.take.times[0] + fractions * self.take.duration)


def labelled(motions: Motions, body: Body | None = None) -> list[Motion]:
    """The motions, each with `body` as the meaning of its poses if it has none of its own."""
    if isinstance(motions, Mapping):
        pairs = [(str(label), shown) for label, shown in motions.items()]
    elif isinstance(motions, list | tuple):
        pairs = [(f"{_kind(shown)} {at + 1}", shown) for at, shown in enumerate(motions)]
    else:
        pairs = [(_kind(motions), motions)]  # type: ignore[list-item]
    if not pairs:
        raise InputError("There is no motion to show.")
    listed = [_motion(label, shown) for label, shown in pairs]
    return [motion if body is None else _embodied(motion, body) for motion in listed]


def as_points(takes: Sequence[Array]) -> tuple[Array, Array]:
    """The origin (D,) and axes (3, D) that show plain vectors (T, D) as a point in space.

    Up to three coordinates are taken as they are. More are seen along their principal axes.
    """
    size = takes[0].shape[1]
    if size <= 3:
        return np.zeros(size), np.eye(3, size)
    poses = np.concatenate(takes)
    poses = poses[np.isfinite(poses).all(axis=1)]
    if not len(poses):
        raise InputError("Every pose has a gap (NaN), so there is nothing to draw.")
    origin = poses.mean(axis=0)
    axes = np.linalg.svd(poses[:: 1 + len(poses) // 500] - origin, full_matrices=False)[2][:3]
    return origin, np.pad(axes, ((0, 3 - len(axes)), (0, 0)))


def _kind(shown: object) -> str:
    if isinstance(shown, PlanningError):
        return "failed attempt"
    return "plan" if isinstance(shown, Plan) else "motion"


def _motion(label: str, shown: object) -> Motion:
    if isinstance(shown, PlanningError):
        if shown.attempt is None:
            raise InputError(f"This plan failed before it tried any motion: {shown}")
        return Motion(label, shown.attempt, shown)
    if isinstance(shown, np.ndarray):
        shown = Trajectory(shown)
    take = shown.trajectory if isinstance(shown, Plan) else shown
    if not isinstance(take, Trajectory):
        raise InputError(
            f"{label} must be a Trajectory, a Plan, a PlanningError or an array, not a "
            f"{type(shown).__name__}. Open a file with bx.read."
        )
    if np.isinf(take.positions).any() or np.isnan(take.positions).all():
        raise InputError(f"{label} has infinite values, or only gaps, so it cannot be drawn.")
    return Motion(label, take)


def _embodied(motion: Motion, body: Body) -> Motion:
    take = motion.take
    if take.body is not None and not (body.is_solid and take.names == body.names):
        return motion
    return replace(motion, take=embodied(take, body, motion.label))
