"""From footsteps to a schedule of contacts, and the poses at its ends."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, as_list, finite, numbers, positive
from brachis.bodies.assembly import neutral_pose
from brachis.bodies.dynamics import GRAVITY
from brachis.bodies.robot import Robot
from brachis.bodies.soles import outline, patch
from brachis.errors import InputError, PlanningError, Reason, unknown_name
from brachis.planning.legged.motion import floats
from brachis.planning.legged.prior import carried_along
from brachis.planning.legged.stances import quaternion_of
from brachis.terms.legged import Contact
from brachis.terms.links import Pose
from brachis.terms.manifold import ConstraintSet

SETTLING = 0.8  # seconds on all feet before the first step, and after the last


@dataclass(frozen=True, eq=False)
class Footstep:
    """One foot moves, or several at once. If all do, that is a jump.

    Args:
        feet: A link, or several.
        by: How far, as (x, y) or (x, y, z) in the world's axes.
        to: In place of `by`, for one foot: where its link's origin lands, as (x, y) or (x, y, z).
        turn: Radians about the vertical.
        swing: Seconds off the ground. A jump rises g · swing² / 8.
        pause: Seconds on all feet, before the next step.
        lift: Metres by which the sole aims to clear the ground: 0.05, or in a jump its rise.
    """

    feet: str | Sequence[str]
    by: ArrayLike | None = None
    _: KW_ONLY
    to: ArrayLike | None = None
    turn: float = 0.0
    swing: float = 0.7
    pause: float = 0.3
    lift: float | None = None

    def moved(self, frames: Array) -> Array:
        """The feet's `frames` (F, 4, 4) after this step. They turn about their common centre."""
        if self.to is not None and (self.by is not None or len(frames) > 1):
            raise InputError("Footstep: `to` is for one foot, and takes the place of `by`.")
        given = self.by if self.to is None else self.to
        values = numbers((0, 0) if given is None else given, "Footstep").ravel()
        if len(values) not in (2, 3) or not np.isfinite(values).all():
            raise InputError(f"A footstep goes by or to (x, y) or (x, y, z), not {given!r}.")
        angle, centre = finite(self.turn, "Footstep: turn", ()), frames[:, :3, 3].mean(axis=0)
        step = np.eye(4)
        step[:2, :2] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
        step[:3, 3] = centre - step[:3, :3] @ centre
        step[: len(values), 3] += values - (0 if self.to is None else centre[: len(values)])
        return step @ frames


@dataclass(frozen=True, eq=False)
class Schedule:
    """The contacts, which it iterates over, with the `goal` (D,) and `duration` to plan with."""

    contacts: tuple[Contact, ...]
    goal: Array
    duration: float

    def __iter__(self) -> Iterator[Contact]:
        return iter(self.contacts)


def standing(
    robot: Robot, feet: Sequence[str], posture: ArrayLike | str | Mapping[str, float] | None = None
) -> Array:
    """A pose (D,) with the soles of `feet` on the plane z = 0.

    Args:
        posture: A pose, the name of a state, or the joints that are not at zero. Only the base's
            height is changed, so it must hold the soles level. Bend the knees, to walk.
    """
    pose = _pose(robot, {} if posture is None else posture)
    frames, heights = _frames(robot, pose, feet), []
    for foot, frame in zip(feet, frames, strict=True):
        heights.append((frame @ patch(outline(robot, foot), frame[2, :3])[0])[2, 3])
    pose[2] -= min(heights)
    return pose


def footsteps(
    robot: Robot, start: ArrayLike | str, feet: Sequence[str], steps: Iterable[Footstep]
) -> Schedule:
    """The contacts for taking `steps` in turn, from a pose `start` that stands on all its `feet`.

    The schedule's goal is the start's posture, over the places where the feet end.
    """
    pose, feet = _pose(robot, start), list(feet)
    places, lifts = [_frames(robot, pose, feet)], np.full(len(feet), Contact.lift)
    landed, stances, now, ready = np.zeros(len(feet)), [], 0.0, SETTLING
    for step in steps:
        if not isinstance(step, Footstep):
            raise InputError(f"steps must be bx.Footstep, not {step!r}.")
        moving = _indices(step.feet, feet)
        stances += [(foot, places[-1][foot], landed[foot], ready, lifts[foot]) for foot in moving]
        now = ready + positive(step.swing, "Footstep: swing")
        landed[moving], ready = now, now + positive(step.pause, "Footstep: pause")
        usual = GRAVITY * step.swing**2 / 8 if len(moving) == len(feet) else Contact.lift
        lifts[moving] = positive(usual if step.lift is None else step.lift, "lift", or_zero=True)
        places.append(places[-1].copy())
        places[-1][moving] = step.moved(places[-1][moving])
    duration = round(max(ready, now + SETTLING), 9)
    stances += [(f, places[-1][f], landed[f], duration, lifts[f]) for f in range(len(feet))]
    contacts = tuple(
        Contact(
            feet[foot],
            frame[:3, 3],
            quaternion_of(frame),
            during=(float(first / duration), float(last / duration)),
            lift=float(lift),
        )
        for foot, frame, first, last, lift in stances
    )
    near = carried_along(pose, np.stack(places, axis=1))[-1]
    return Schedule(contacts, _over(robot, near, contacts[-len(feet) :]), duration)


def _over(robot: Robot, near: Array, contacts: Sequence[Contact]) -> Array:
    held = [Pose(contact.link, contact.position, contact.quaternion_xyzw) for contact in contacts]
    manifold = ConstraintSet(held, robot, robot.names, near, (robot.lower, robot.upper))
    poses = near[None].copy()
    if not manifold.project(poses, 1.0)[0]:
        raise PlanningError(
            "The feet end too far apart, or too far turned, for the robot to stand on them all.",
            Reason.UNREACHABLE,
            time=1.0,
        )
    return robot.normalised(poses)[0]


def _indices(moving: str | Sequence[str], feet: list[str]) -> list[int]:
    names = as_list(moving)
    for name in names or [""]:
        if name not in feet:
            raise unknown_name("foot", name, feet)
    return sorted({feet.index(name) for name in names})


def _frames(robot: Robot, pose: Array, feet: Sequence[str]) -> Array:
    if isinstance(feet, str) or not len(feet):
        raise InputError(f"feet must be a list of links, not {feet!r}.")
    return robot.tree.frames(pose)[[robot.tree.index(foot) for foot in feet]]


def _pose(robot: Robot, given: ArrayLike | str | Mapping[str, float]) -> Array:
    if not (isinstance(robot, Robot) and floats(robot)):
        raise InputError("Only a robot with a floating base stands: read it with floating=True.")
    if isinstance(given, str):
        if given not in robot.states:
            raise unknown_name("state", given, robot.states)
        given = robot.states[given]
    elif isinstance(given, Mapping):
        values = dict(
            zip(robot.names, neutral_pose(robot.tree, robot.lower, robot.upper), strict=True)
        )
        for name in given.keys() - values.keys():
            raise unknown_name("joint", name, robot.names)
        given = list((values | dict(given)).values())
    return robot.normalised(finite(given, "The pose", (len(robot.names),)))
