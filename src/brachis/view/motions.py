"""Whatever a caller wants to see, as labelled trajectories."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.bodies.robot import Robot
from brachis.errors import InputError, PlanningError
from brachis.matching import embodied
from brachis.planning.failure import Target
from brachis.planning.result import Plan
from brachis.terms.constraint import Constraint
from brachis.terms.linear import Via
from brachis.trajectory import Trajectory

Shown: TypeAlias = Trajectory | Plan | PlanningError | Array
Motions: TypeAlias = Shown | Sequence[Shown] | Mapping[str, Shown]
"""One motion, a list of them, or a dictionary whose keys label them."""

UNTIMED_RATE, UNTIMED_LONGEST = 30.0, 10.0


class Fault(NamedTuple):
    """What is wrong with a motion from `first` to `last`, which are fractions of its duration."""

    text: str
    first: float
    last: float
    link: str | None = None
    obstacle: str | None = None
    joint: str | None = None
    constraint: str | None = None


@dataclass(frozen=True, eq=False)
class Motion:
    """A trajectory to show, which is the best attempt if there is a `failure`.

    Attributes:
        targets: Where it was to go, if it failed.
        constraints: What it is meant to keep to.
        violations: What a check against those, and the scene, has found.
        notes: What the viewer should know.
    """

    label: str
    take: Trajectory
    failure: PlanningError | None = None
    targets: tuple[Target, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    violations: tuple[Fault, ...] = ()
    notes: tuple[str, ...] = ()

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

    @property
    def carried_names(self) -> set[str]:
        return {str(one.shape.name) for one in self.take.carried}

    @property
    def faults(self) -> tuple[Fault, ...]:
        """Why it failed, if that is known, and then its `violations`."""
        failure, moment = self.failure, self.failed_at
        if failure is None or moment is None:
            return self.violations
        text = failure.violation.message if failure.violation else str(failure)
        culprits = failure.link, failure.obstacle, failure.joint, failure.constraint
        return Fault(text, moment, moment, *culprits), *self.violations

    @property
    def verdict(self) -> str:
        """In words, why it is not safe to run; or nothing."""
        words = [str(self.failure)] if self.failure else []
        if self.violations:
            first, more = self.violations[0], len(self.violations) - 1
            when = self.take.times[0] + first.first * self.take.duration
            words.append(f"It fails its check at {when:.2f} s: {first.text}.")
            words += [f"The check finds {more} more."] * bool(more)
        return " ".join(words)

    @property
    def key_moments(self) -> Array:
        """The fractions of its duration at which a plan was given its pose."""
        if (self.take.curve is None and self.failure is None) or len(self.take) < 3:
            return np.zeros(0)
        return np.unique([0, 1, *(one.span[0] for one in self.constraints if isinstance(one, Via))])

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
        return replace(_motion(label, shown.attempt), failure=shown)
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
    failure, targets = (
        (take.failure.error(take), take.failure.targets) if take.failure else (None, ())
    )
    return Motion(label, take, failure, targets)


def _embodied(motion: Motion, body: Body) -> Motion:
    take = motion.take
    if take.body is not None and not (body.is_solid and take.names == body.names):
        return motion
    if isinstance(take.body, Robot) and isinstance(body, Robot):
        body = _with_load_of(take.body, body)
    return replace(motion, take=embodied(take, body, motion.label))


def _with_load_of(saved: Robot, robot: Robot) -> Robot:
    """`robot`, holding what a saved plan's robot held. Each such thing is a link after its own."""
    names = saved.tree.link_names
    if names[: len(robot.tree.links)] != robot.tree.link_names:
        return robot
    for held in range(len(robot.tree.links), len(names)):
        shapes = [solid for solid in saved.solids if solid.link == names[held]]
        if len(shapes) == 1 and not shapes[0].file:
            touching = [names[link] for link, other in saved.unchecked if other == held]
            shape, link = shapes[0].shape(), names[saved.tree.links["parent"][held]]
            robot = robot.holding(replace(shape, name=names[held]), link, touching)
    return robot
