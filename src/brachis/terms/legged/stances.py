"""A plan's contacts, worked out for one robot: where each limb stands, and when."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from brachis.arrays import Array, direction
from brachis.bodies.robot import Robot
from brachis.bodies.soles import outline, patch, rigid_with, seen_from
from brachis.compiled.clock import Deadline
from brachis.errors import ConstraintError, Reason
from brachis.geometry.shapes import Shape
from brachis.kinematics.forward import FIXED, FLOATING
from brachis.terms.legged.constraints import Contact
from brachis.terms.links import LinkConstraint, Pose, Position

SAME_TIME = 1e-8
TILT = 0.4  # about the radians by which a shin leans in a stride
FEWEST_JOINTS = 5  # a limb with fewer cannot hold its end's orientation, so it stands on a point


@dataclass(frozen=True, eq=False)
class Stance:
    """One contact of one limb, from the moment `first` to `last`.

    Attributes:
        frame: (4, 4), the limb's link in the world.
        sole: (4, 4), in the world: the middle of the patch that it stands on, with z its normal.
        half: (2,), the patch's half length and width.
        corners: (8, 3) in the link's frame, of a box round the limb that rests on the patch.
        underside: (U, 4), centres and radii in the link's frame: that box's lower corners, or the
            one ball that a point foot rolls on.
        outline: (V, 4), likewise, with all of the limb in their hull.
    """

    contact: Contact
    first: float
    last: float
    frame: Array
    sole: Array
    half: Array
    corners: Array
    underside: Array
    outline: Array

    def holds(self, moments: Array) -> Array:
        return (moments >= self.first - SAME_TIME) & (moments <= self.last + SAME_TIME)


@dataclass(frozen=True, eq=False)
class Limb:
    """A foot or hand: the solid `members` that are fixed to `link`, and its stances in order."""

    link: str
    members: list[str]
    stances: list[Stance]


def quaternion_of(frame: Array) -> Array:
    from scipy.spatial.transform import Rotation

    return Rotation.from_matrix(frame[:3, :3]).as_quat()


def limbs_of(
    robot: Robot, contacts: Sequence[Contact], ends: Array, deadline: Deadline
) -> list[Limb]:
    """The limbs that make `contacts`, between the poses `ends` (2, D)."""
    groups: dict[str, list[Contact]] = {}
    for contact in sorted(contacts, key=lambda contact: contact.span):
        groups.setdefault(rigid_with(robot, contact.link)[0], []).append(contact)
    limbs, frames = [], robot.tree.frames(ends)
    for group in groups.values():
        link, stances = group[0].link, list[Stance]()
        balls, within = outline(robot, link), seen_from(robot, link)
        on_a_point = _joints_above(robot, link) < FEWEST_JOINTS
        for contact in group:
            deadline.check()
            index = robot.tree.index(contact.link)
            frame = _target(contact, frames[:, index]) @ np.linalg.inv(within[index])
            stance = _stance(contact, frame, balls, on_a_point)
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


def _stance(contact: Contact, frame: Array, balls: Array, on_a_point: bool) -> Stance:
    sole, half = patch(balls, direction(contact.normal, contact.label) @ frame[:3, :3])
    centres, radii = balls[:, :3] @ sole[:3, :3], balls[:, 3:]
    sides = zip((centres - radii).min(axis=0), (centres + radii).max(axis=0), strict=True)
    corners = np.array(list(product(*sides))) @ sole[:3, :3].T
    box = np.pad(corners, ((0, 0), (0, 1)))
    if not on_a_point:
        return Stance(contact, *contact.span, frame, frame @ sole, half, corners, box[::2], box)
    ball = _rolling_ball(balls, sole)
    sole[:3, 3] = ball[:3] - ball[3] * sole[:3, 2]
    return Stance(contact, *contact.span, frame, frame @ sole, 0 * half, corners, ball[None], balls)


def _rolling_ball(balls: Array, sole: Array) -> Array:
    """(4,): the ball that most nearly reaches as far down as `balls` do, while they tilt."""
    downs = np.array([(x, y, -1) for x, y in product((0, -TILT, TILT), repeat=2)]) @ sole[:3, :3].T
    downs = np.c_[downs / np.linalg.norm(downs, axis=1, keepdims=True), np.ones(len(downs))]
    reaches = (downs @ balls.T).max(axis=1)
    centre = np.linalg.lstsq(downs, reaches)[0][:3]
    return np.append(centre, reaches[0] - downs[0, :3] @ centre)


def _joints_above(robot: Robot, link: str) -> int:
    index, count = robot.tree.index(link), 0
    while index >= 0:
        count += robot.tree.links["kind"][index] not in (FIXED, FLOATING)
        index = robot.tree.links["parent"][index]
    return count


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


def held_in_place(limbs: Sequence[Limb]) -> list[LinkConstraint]:
    """Every stance, as the link constraint that keeps it still. A point foot is free to turn."""
    held: list[LinkConstraint] = []
    for limb, stance in [(each, stance) for each in limbs for stance in each.stances]:
        frame, during, name = stance.frame, (stance.first, stance.last), stance.contact.label
        if len(stance.underside) > 1:
            held.append(
                Pose(limb.link, frame[:3, 3], quaternion_of(frame), during=during, name=name)
            )
        else:
            centre = stance.underside[0, :3]
            place = frame[:3, :3] @ centre + frame[:3, 3]
            held.append(Position(limb.link, place, offset=centre, during=during, name=name))
    return held


def switches(limbs: Sequence[Limb]) -> Array:
    """The ends, and the moments between them at which a contact is made or broken."""
    moments = [moment for limb in limbs for s in limb.stances for moment in (s.first, s.last)]
    inner = np.sort([moment for moment in moments if SAME_TIME < moment < 1 - SAME_TIME])
    return np.r_[0, inner[np.diff(inner, prepend=0) > SAME_TIME], 1]


def airborne(limbs: Sequence[Limb], moments: Array) -> Array:
    """(T,): whether no limb is planted."""
    return ~np.any([stance.holds(moments) for limb in limbs for stance in limb.stances], axis=0)
