"""A plan's contacts, worked out for one robot: where each limb stands, and when."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np

from brachis.arrays import Array, direction
from brachis.bodies.robot import Robot
from brachis.bodies.soles import outline, patch, rigid_with, seen_from
from brachis.errors import ConstraintError, Reason
from brachis.geometry.shapes import Shape
from brachis.planning.legged.motion import Basis
from brachis.terms.legged import Contact
from brachis.terms.links import Pose

SAME_TIME = 1e-6
SPACING, FLIGHT_SPACING = 0.08, 0.015  # the most seconds between knots
FLIGHT_REACHES = (0.06, 0.18, 0.36)  # seconds from a flight at which the spacing doubles
LEAST_PIECES = 8  # in a swing, and in the whole motion


@dataclass(frozen=True, eq=False)
class Stance:
    """One contact of one limb, from `first` to `last` seconds.

    Attributes:
        frame: (4, 4), the limb's link in the world.
        sole: (4, 4), in the world: the middle of the patch that it stands on, with z its normal.
        half: (2,), the patch's half length and width.
        corners: (8, 3) in the link's frame, of a box round the limb that rests on the patch.
    """

    contact: Contact
    first: float
    last: float
    frame: Array
    sole: Array
    half: Array
    corners: Array

    def holds(self, times: Array) -> Array:
        return (times >= self.first - SAME_TIME) & (times <= self.last + SAME_TIME)


@dataclass(frozen=True, eq=False)
class Limb:
    """A foot or hand: the solid `members` that are fixed to `link`, and its stances in order."""

    link: str
    members: list[str]
    stances: list[Stance]


def quaternion_of(frame: Array) -> Array:
    from scipy.spatial.transform import Rotation

    return Rotation.from_matrix(frame[:3, :3]).as_quat()


def limbs_of(robot: Robot, contacts: Sequence[Contact], ends: Array, duration: float) -> list[Limb]:
    """The limbs that make `contacts`, between the poses `ends` (2, D)."""
    groups: dict[str, list[Contact]] = {}
    for contact in sorted(contacts, key=lambda contact: contact.span):
        groups.setdefault(rigid_with(robot, contact.link)[0], []).append(contact)
    limbs, frames = [], robot.tree.frames(ends)
    for group in groups.values():
        link, stances = group[0].link, list[Stance]()
        balls, within = outline(robot, link), seen_from(robot, link)
        for contact in group:
            index = robot.tree.index(contact.link)
            frame = _target(contact, frames[:, index]) @ np.linalg.inv(within[index])
            stance = _stance(contact, frame, balls, duration)
            if stances and stance.first <= stances[-1].last + SAME_TIME:
                stance = _joined(stances.pop(), stance)
            stances.append(stance)
        solid = {part.link for part in robot.solids}.intersection(rigid_with(robot, link))
        limbs.append(Limb(link, sorted(solid), stances))
    return limbs


def _target(contact: Contact, ends: Array) -> Array:
    first, last = contact.span
    frame = ends[int(first > 0 and last == 1)].copy()
    if contact.quaternion_xyzw is not None:
        frame[:3, :3] = Shape(quaternion_xyzw=contact.quaternion_xyzw).frame[:3, :3]
    if contact.position is not None:
        frame[:3, 3] = contact.position
    return frame


def _stance(contact: Contact, frame: Array, balls: Array, duration: float) -> Stance:
    sole, half = patch(balls, direction(contact.normal, contact.label) @ frame[:3, :3])
    centres, radii = balls[:, :3] @ sole[:3, :3], balls[:, 3:]
    sides = zip((centres - radii).min(axis=0), (centres + radii).max(axis=0), strict=True)
    corners = np.array(list(product(*sides))) @ sole[:3, :3].T
    first, last = (moment * duration for moment in contact.span)
    return Stance(contact, first, last, frame, frame @ sole, half, corners)


def _joined(earlier: Stance, later: Stance) -> Stance:
    """Two contacts that meet in time are one, if they agree."""
    if (
        not np.allclose(earlier.sole, later.sole, 0, 1e-6)
        or earlier.contact.grip != later.contact.grip
    ):
        raise ConstraintError(
            f"{later.contact.label} leaves no time to come from {earlier.contact.label}.",
            Reason.CONSTRAINTS_CONFLICT,
            link=later.contact.link,
            constraint=later.contact.label,
            time=later.contact.span[0],
        )
    return replace(earlier, last=max(earlier.last, later.last))


def held_poses(limbs: Sequence[Limb], duration: float) -> list[Pose]:
    """Every stance, as the link constraint that keeps it still."""
    return [
        Pose(
            limb.link,
            stance.frame[:3, 3],
            quaternion_of(stance.frame),
            during=(stance.first / duration, stance.last / duration),
            name=stance.contact.label,
        )
        for limb in limbs
        for stance in limb.stances
    ]


def switches(limbs: Sequence[Limb], duration: float) -> Array:
    """The ends, and the times between them at which a contact is made or broken."""
    times = [time for limb in limbs for s in limb.stances for time in (s.first, s.last)]
    inner = np.sort([time for time in times if SAME_TIME < time < duration - SAME_TIME])
    return np.r_[0, inner[np.diff(inner, prepend=0) > SAME_TIME], duration]


def airborne(limbs: Sequence[Limb], times: Array) -> Array:
    """(T,): whether no limb is planted."""
    return ~np.any([stance.holds(times) for limb in limbs for stance in limb.stances], axis=0)


def basis_for(limbs: Sequence[Limb], duration: float, fineness: int) -> Basis:
    """Knots at every switch, and closer together wherever the motion is quick."""
    phases = switches(limbs, duration)
    flying = np.pad(airborne(limbs, (phases[:-1] + phases[1:]) / 2), 1)
    swings = [(a.last, b.first) for limb in limbs for a, b in pairwise(limb.stances)]
    borders, spacings = [0.0], []
    for index, (first, last) in enumerate(pairwise(phases)):
        within = [end - begin for begin, end in swings if begin < (first + last) / 2 < end]
        usual = min(SPACING, min([duration, *within]) / LEAST_PIECES)
        cuts = [np.array([last])]
        reaches = [reach for reach in FLIGHT_REACHES if reach < 0.45 * (last - first)]
        cuts += [first + np.array(reaches)] * bool(flying[index])
        cuts += [last - np.array(reaches)] * bool(flying[index + 2])
        for border in np.sort(np.concatenate(cuts)):
            middle = (borders[-1] + border) / 2
            after, before = (middle - first, last - middle)
            away = min(after if flying[index] else np.inf, before if flying[index + 2] else np.inf)
            close = FLIGHT_SPACING * 2 ** np.searchsorted(FLIGHT_REACHES, away)
            borders.append(border)
            spacings.append(min(usual, FLIGHT_SPACING if flying[index + 1] else close))
    return Basis(np.array(borders), np.array(spacings) / fineness)


def haste(basis: Basis, times: Array) -> Array:
    """(T, 1), from 1 up: how much closer than usual the knots are, as the motion must be quick."""
    widths = np.diff(basis.knots)[np.searchsorted(basis.knots[1:-1], times)]
    return np.maximum(SPACING / widths, 1)[:, None]
