"""The skeletons of ASF, BVH, glTF and FBX files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from brachis.arrays import Array, finite
from brachis.bodies.body import Body, Spheres
from brachis.bodies.flesh import Build
from brachis.bodies.joints import ASF_CHANNELS, BVH_CHANNELS, CHANNELS, Channels, Joint
from brachis.errors import InputError
from brachis.kinematics import euler

if TYPE_CHECKING:
    from brachis.kinematics.tree import KinematicTree


ROOT_MOBILITY = 0.003  # moving the root would drag planted feet
RIGID = 1e-14  # the mobility of a bone's length, and of a root that only places the body
PERSON = 1.7  # metres: the height for which margins and steps were chosen


class Skeleton(Body):
    """Joints whose channels are a pose's coordinates. Angles are in radians.

    Args:
        joints: Parents first, so the root is joint 0. Each gives one point, under its name.
        order: The joints' indices in the order of their columns, if not as listed.
        asf: The text of the ASF file, whose lengths are now metres.
        unitless: Whether its lengths are in an unknown unit, as a BVH's are, and not in metres.
        rest_xyzw: (J, 4), how a glTF or FBX file's own joints are turned in the world at rest.
        asset: That file as a .glb without animations: the mesh that its motions are written with.

    Attributes:
        shifts, turns: The `Channels` of each joint, which may be empty.
        rotations: The G `turns` that have three channels, and so can hold any rotation.
        rotation_columns, rotation_axes: Their columns and axes, (G, 3) each.
        limits: (D, 2) as the file states them, else infinite. Recordings often break them.
    """

    is_captured = True

    def __init__(
        self,
        joints: Iterable[Joint],
        order: Sequence[int] | None = None,
        asf: str | None = None,
        *,
        unitless: bool = False,
        rest_xyzw: Array | None = None,
        asset: bytes | None = None,
    ) -> None:
        self.joints = tuple(joints)
        self.order = tuple(range(len(self.joints)) if order is None else order)
        self.asf, self.unitless, self.asset = asf, unitless, asset
        shape = (len(self.joints), 4)
        self.rest_xyzw = None if rest_xyzw is None else finite(rest_xyzw, "rest_xyzw", shape)
        self.point_names = tuple(joint.name for joint in self.joints)
        self._check()
        self.edges = tuple(
            (joint.parent, index) for index, joint in enumerate(self.joints) if joint.parent >= 0
        )
        listed = [(index, name) for index in self.order for name in self.joints[index].channels]
        self.names = tuple(f"{self.joints[index].name}_{name}" for index, name in listed)
        columns = {channel: column for column, channel in enumerate(listed)}
        self.shifts = tuple(self._channels(index, columns, 0) for index in range(len(self.joints)))
        self.turns = tuple(self._channels(index, columns, 1) for index in range(len(self.joints)))
        self.rotations = tuple(turns for turns in self.turns if len(turns.axes) == 3)
        self.rotation_columns = np.array([r.columns for r in self.rotations], int).reshape(-1, 3)
        self.rotation_axes = np.array([r.axes for r in self.rotations], int).reshape(-1, 3)
        self.is_angle = np.array([CHANNELS.index(name) % 6 >= 3 for _, name in listed], bool)
        self.limits = np.tile([-np.inf, np.inf], (len(listed), 1))
        for index, joint in enumerate(self.joints):
            for name, limits in zip(joint.channels, joint.limits, strict=False):
                self.limits[columns[index, name]] = limits

    def __repr__(self) -> str:
        return f"Skeleton({len(self.joints)} joints, {len(self.names)} channels)"

    @cached_property
    def tree(self) -> KinematicTree:  # type: ignore[override]
        """A link under each point's name, and one at each End Site, as `<joint>_end`."""
        from brachis.bodies.skeleton_tree import build  # reading a file needs no Numba

        return build(self.joints, self.shifts, self.turns, self.names)

    @cached_property
    def point_links(self) -> Array:
        """Each point's index in `tree.links`."""
        return np.array([self.tree.index(name) for name in self.point_names])

    @cached_property
    def mobility(self) -> Array:
        mobility, joint = np.where(self.is_bone, RIGID, 1.0), self.build.root
        lacking = [True, True]
        while joint >= 0:
            for kind, channels in enumerate((self.shifts[joint], self.turns[joint])):
                mobility[list(channels.columns)] = ROOT_MOBILITY if lacking[kind] else RIGID
                lacking[kind] &= len(channels.columns) < 3
            joint = self.joints[joint].parent
        return mobility * np.where(self.is_angle | (mobility == RIGID), 1, self.unit**2)

    @cached_property
    def build(self) -> Build:
        return Build(self.joints)

    @cached_property
    def is_bone(self) -> Array:
        """(D,), true for the position channels below the root, which are the lengths of bones."""
        found, build = np.zeros(len(self.names), bool), self.build
        for shifts in self.shifts:
            found[list(shifts.columns)] = build.carried[shifts.joint] and shifts.joint != build.root
        return found

    @property
    def unit(self) -> float:
        return self.build.stature / PERSON or 1.0

    def extents(self, poses: Array, span: float) -> Array:
        longest = 1.25 * np.abs(poses).max(axis=0) + 0.01 * self.unit
        return np.where(self.is_bone, 2 ** np.ceil(np.log2(longest)), span)

    @cached_property
    def spheres(self) -> Spheres:
        """Along each bone, as thick as a limb in its place would be. Limbs may pass each other."""
        if not (bones := self.build.bones()):
            return super().spheres
        centres, radii = zip(*(bone.spheres() for bone in bones), strict=True)
        links = np.repeat(self.point_links[[bone.joint for bone in bones]], [*map(len, radii)])
        none = np.zeros((0, 2), int)
        return Spheres(links, np.concatenate(centres), np.concatenate(radii), none)

    def equivalents(self, poses: Array, near: Array) -> Array:
        found = self.interpolate(np.broadcast_to(near, poses.shape), poses, np.ones(len(poses)))
        # Only a wrap or a flip is worth the rounding; at gimbal lock, any split of a turn would do.
        far = np.abs(poses - near) > np.pi / 2
        far[:, self.rotation_columns] = far[:, self.rotation_columns].any(axis=2, keepdims=True)
        return np.where(far & (np.abs(found - poses) > 1e-6), found, poses)

    def continued(self, poses: Array, before: Array) -> Array:
        every, columns = np.vstack([before, poses]), self.rotation_columns
        found = np.where(self.is_angle, np.unwrap(every, axis=0), every)
        angles = euler.continuous(self.quaternions(every), self.rotation_axes)
        both = np.stack([angles, angles * (1, -1, 1) + np.pi])
        offsets = before[columns] - both[:, 0]
        both += (offsets - euler.wrapped(offsets))[:, None]
        apart = np.square(euler.wrapped(offsets)).sum(axis=-1, keepdims=True)
        found[:, columns] = np.where(apart[0] <= apart[1], both[0], both[1])
        return np.where(abs(found - every) < 1e-6, every, found)[1:]

    def points(self, poses: Array) -> Array:
        return self.tree.positions(poses, self.point_links)

    @cached_property
    def all_links(self) -> Array:
        """The `point_links`, and then the links at the End Sites."""
        sites = (
            link + 1 + np.arange(len(joint.end_sites))
            for link, joint in zip(self.point_links, self.joints, strict=True)
        )
        return np.concatenate([self.point_links, *sites])

    def all_points(self, poses: Array) -> Array:
        return self.tree.positions(poses, self.all_links)

    @property
    def stated_ranges(self) -> Array:
        return self.limits

    def quaternions(self, poses: Array) -> Array:
        """Poses (..., D) to the `rotations` as (..., G, 4): x, y, z, w in each joint's frame."""
        return euler.to_quaternions(poses[..., self.rotation_columns], self.rotation_axes)

    def with_quaternions(self, poses: Array, quaternions_xyzw: Array) -> Array:
        """A copy of poses (..., D) with these `rotations` (..., G, 4), in the nearest angles."""
        turned = np.array(poses, dtype=np.float64)
        turned[..., self.rotation_columns] = euler.from_quaternions(
            quaternions_xyzw, self.rotation_axes, turned[..., self.rotation_columns]
        )
        return turned

    def interpolate(self, first: Array, second: Array, fractions: Array) -> Array:
        """SLERP for `rotations`. Other angles take the shorter way, unless limits bar it."""
        change = second - first
        free = self.is_angle & (self.limits[:, 1] - self.limits[:, 0] >= 2 * np.pi)
        free[self.rotation_columns] = True
        straight = first + fractions[:, None] * np.where(free, euler.wrapped(change), change)
        ends = self.quaternions(first), self.quaternions(second)
        return self.with_quaternions(straight, euler.slerp(*ends, fractions[:, None, None]))

    def adopt(self, poses: Array, other: Body) -> Array:
        """Euler angles that another skeleton applies in another order are converted."""
        where = {name: column for column, name in enumerate(other.names)}
        origins = np.array([where[name] for name in self.names])
        adopted = poses[:, origins]
        theirs = {frozenset(turns.columns): turns for turns in other.turns}
        for turns in self.turns:
            their = theirs.get(frozenset(origins[list(turns.columns)].tolist()), turns)
            if their.axes == turns.axes:
                continue
            if len(turns.axes) < 3:
                name = self.point_names[turns.joint]
                raise InputError(f"The skeletons turn {name!r} about its two axes in either order.")
            turned = euler.to_quaternions(poses[:, [their.columns]], np.array([their.axes]))
            adopted[:, [turns.columns]] = euler.continuous(turned, np.array([turns.axes]))
        return adopted

    def describe(self) -> dict[str, Any]:
        joints = [asdict(joint) for joint in self.joints]
        return {
            "joints": joints,
            "order": list(self.order),
            "asf": self.asf,
            "unitless": self.unitless,
        } | ({} if self.rest_xyzw is None else {"rest_xyzw": self.rest_xyzw.tolist()})

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        joints = [Joint(**joint) for joint in description["joints"]]
        # Version 1 does not say, and there a skeleton without an ASF may be a BVH's.
        unitless = bool(description.get("unitless", description["asf"] is None))
        rest = description.get("rest_xyzw")
        return cls(
            joints, description["order"], description["asf"], unitless=unitless, rest_xyzw=rest
        )

    def _channels(self, index: int, columns: dict[tuple[int, str], int], kind: int) -> Channels:
        names = [n for n in self.joints[index].channels if CHANNELS.index(n) % 6 // 3 == kind]
        if kind and names and names[0] in ASF_CHANNELS:
            names.reverse()
        axes = tuple(CHANNELS.index(name) % 3 for name in names)
        return Channels(index, tuple(columns[index, name] for name in names), axes)

    def _check(self) -> None:
        count = len(self.joints)
        if sorted(self.order) != list(range(count)) or len(set(self.point_names)) < count:
            raise InputError("A skeleton's joints must each have their own name and place.")
        for index, joint in enumerate(self.joints):
            if not -1 <= joint.parent < index:
                raise InputError(f"Joint {joint.name!r} must come after its parent.")
            named = set(joint.channels)
            known = named <= set(ASF_CHANNELS) or named <= set(BVH_CHANNELS)
            if len(named) < len(joint.channels) or not known:
                raise InputError(f"Joint {joint.name!r} has a repeated or unknown channel.")
            vectors = [joint.offset, joint.tip, *joint.frame, *joint.end_sites]
            shape = (5 + len(joint.end_sites), 3)
            finite(vectors, f"The geometry of joint {joint.name!r}", shape)
