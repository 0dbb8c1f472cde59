"""From footsteps to a schedule of contacts, and the poses at its ends."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import cycle, pairwise

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, as_list, finite, numbers, positive
from brachis.bodies.dynamics import GRAVITY
from brachis.bodies.robot import Robot
from brachis.compiled.clock import Deadline
from brachis.errors import InputError, unknown_name
from brachis.planning.legged.posture import frames_of, posture_of, standing_over
from brachis.terms.legged.constraints import Contact
from brachis.terms.legged.stances import limbs_of, quaternion_of

# In each footstep of a walk, the body goes at most these shares of its height ahead and aside, and
# turns by at most so many radians, if it has two feet. With more, they share the same stride.
AHEAD, ASIDE, TURN = 0.2, 0.07, 0.25
MOST_STEPS = 1000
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


def footsteps(
    robot: Robot,
    start: ArrayLike | str,
    feet: Sequence[str],
    steps: Iterable[Footstep] = (),
    *,
    to: ArrayLike | None = None,
    heading: float | None = None,
) -> Schedule:
    """The contacts for taking `steps` in turn, from a pose `start` that stands on all its `feet`.

    The schedule's goal is the start's posture, over the places where the feet end.

    Args:
        to: In place of `steps`, where the base is to stand, as (x, y) on level ground.
        heading: Radians from the world's x axis to the base's, at the end. By default the way that
            it walked, or for a few steps the way that it began.
    """
    pose = posture_of(robot, start)
    places, lifts = [frames_of(robot, pose, feet)], np.full(len(feet), Contact.lift)
    feet, steps = list(feet), as_list(steps)
    if to is not None or heading is not None:
        if steps:
            raise InputError("Give footsteps either `steps`, or `to` and `heading`.")
        steps = _walk(
            robot.tree.frames(pose)[0], dict(zip(feet, places[0], strict=True)), to, heading
        )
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
    limbs = limbs_of(robot, contacts[-len(feet) :], np.array([pose, pose]), Deadline(np.inf))
    return Schedule(contacts, standing_over(robot, pose, limbs), duration)


def _walk(
    base: Array, feet: dict[str, Array], to: ArrayLike | None, heading: float | None
) -> list[Footstep]:
    """Turn toward `to`, go there in a line and turn to `heading`; or if it is near, do all at once.

    Places and directions on the ground are complex numbers. Each foot in turn is put where it would
    stand if the body were a little further on.
    """
    origin, facing = complex(*base[:2, 3]), float(np.arctan2(base[1, 0], base[0, 0]))
    move = 0j if to is None else complex(*finite(to, "to", (2,))) - origin
    offsets = {
        name: (complex(*frame[:2, 3]) - origin) / np.exp(1j * facing)
        for name, frame in feet.items()
    }
    height, share = base[2, 3] - np.mean([frame[2, 3] for frame in feet.values()]), 2 / len(feet)
    way = facing + _turn(np.angle(move) - facing) if abs(move) > 2 * AHEAD * height else facing
    last = way if heading is None else way + _turn(float(finite(heading, "heading", ())) - way)
    legs = (
        [(0j, facing), (0j, way), (move, way), (move, last)]
        if way != facing
        else [(0j, facing), (move, way), (move, last)]
    )
    stations: list[tuple[complex, float]] = []
    for (begin, before), (end, after) in pairwise(legs):
        own = (end - begin) / np.exp(1j * before)
        needed = (
            max(
                abs(own.real) / (AHEAD * height),
                abs(own.imag) / (ASIDE * height),
                abs(after - before) / TURN,
            )
            / share
        )
        if len(stations) + needed > MOST_STEPS:
            raise InputError(f"That walk would take over {MOST_STEPS:,} steps.")
        count = math.ceil(needed - 1e-9)
        stations += [
            (begin + (end - begin) * k / count, before + (after - before) * k / count)
            for k in range(1, count + 1)
        ]
    # One side and then the other, from the back: the order in which a crawl is steadiest.
    side = 1 if (move / np.exp(1j * facing)).imag + height * (last - facing) >= 0 else -1
    order = sorted(feet, key=lambda name: (-side * offsets[name].imag > 0, offsets[name].real))
    turned, steps = dict.fromkeys(feet, facing), []
    for foot, (place, angle) in zip(cycle(order), stations + stations[-1:] * (len(feet) - 1)):
        spot = origin + place + offsets[foot] * np.exp(1j * angle)
        steps.append(Footstep(foot, to=(spot.real, spot.imag), turn=angle - turned[foot]))
        turned[foot] = angle
    return steps


def _turn(angle: float) -> float:
    return math.remainder(angle, 2 * math.pi)


def _indices(moving: str | Sequence[str], feet: list[str]) -> list[int]:
    names = as_list(moving)
    for name in names or [""]:
        if name not in feet:
            raise unknown_name("foot", name, feet)
    return sorted({feet.index(name) for name in names})
