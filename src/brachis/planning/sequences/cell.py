"""A robot, what it holds and what stands round it, at one point of a sequence."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from brachis.arrays import Array
from brachis.bodies.carried import Carried
from brachis.bodies.robot import Robot
from brachis.collision.scene import Scene
from brachis.errors import InputError, unknown_name
from brachis.geometry.shapes import Plane, PointCloud, Shape
from brachis.geometry.solids import Geometry, as_one
from brachis.trajectory import Trajectory

DECIMALS = 7  # to which a grip is rounded, so that the same one gives the same robot
MOST_HOLDERS_KEPT = 32

_holders: WeakKeyDictionary[Robot, dict[tuple, Robot]] = WeakKeyDictionary()
_bare: WeakKeyDictionary[Robot, Robot] = WeakKeyDictionary()


class Held(NamedTuple):
    """The arguments of `Robot.holding`."""

    shape: Shape
    link: str
    touching: tuple[str, ...]
    mass: float
    frame: Array

    @property
    def grip(self) -> Array:
        return self.frame @ self.shape.frame

    @property
    def key(self) -> tuple:
        form = Geometry.from_shape("", self.shape).fingerprint()
        return self.shape.name, form, *self[1:4], (self.frame + 0.0).tobytes()


class Cell:
    """`bare` holds nothing, and `scene` has no attached objects. It is not changed once made."""

    def __init__(
        self, bare: Robot, held: tuple[Held, ...], scene: Scene, moved: tuple = ()
    ) -> None:
        self.bare, self.held, self.scene, self._moved = bare, held, scene, moved

    @classmethod
    def of(cls, robot: Robot, scene: Scene | None) -> Cell:
        """For a robot that holds the scene's attached objects already."""
        scene = scene or Scene()
        if scene.attached:
            scene = Scene(scene.shapes, scene.margin, scene.allowed, dict(scene.joint_values))
        if not robot.held:
            return cls(robot, (), scene)
        bare = _bare.get(robot) or _bare.setdefault(robot, robot.empty_handed())
        cell = cls(bare, tuple(_held(robot, name) for name in robot.held), scene)
        cell.robot = robot
        return cell

    @cached_property
    def robot(self) -> Robot:
        """With all that it holds. Planners pack each robot once, so these are kept."""
        if not self.held:
            return self.bare
        known = _holders.setdefault(self.bare, {})
        if (robot := known.get(key := self.key[0])) is None:
            if len(known) >= MOST_HOLDERS_KEPT:
                known.clear()
            robot = self.bare
            for shape, link, touching, mass, frame in self.held:
                robot = robot.holding(shape, link, touching, mass=mass, frame=frame)
            known[key] = robot
        return robot

    @cached_property
    def key(self) -> tuple:
        """The same for cells of one sequence that are alike."""
        return tuple(one.key for one in self.held), self._moved

    def obstacle(self, name: str) -> Shape:
        """The shapes of that name, as one."""
        pairs = zip(self.scene.shapes, self.scene.names, strict=True)
        if not (pieces := [shape for shape, own in pairs if own == name]):
            if any(one.shape.name == name for one in self.held):
                raise InputError(f"The robot holds {name!r} already.")
            raise unknown_name("obstacle", name, list(dict.fromkeys(self.scene.names)))
        if any(isinstance(piece, Plane | PointCloud) for piece in pieces):
            raise InputError(f"{name!r} is a plane or a cloud, which a robot cannot hold.")
        return as_one(pieces).at(pieces[0].frame if len(pieces) == 1 else None, name)

    def in_hand(self, name: str) -> Held:
        if not (found := [one for one in self.held if one.shape.name == name]):
            held = ", ".join(str(one.shape.name) for one in self.held) or "nothing"
            raise InputError(f"The robot cannot release {name!r}: it then holds {held}.")
        return found[0]

    def frame_of(self, link: str, pose: Array) -> Array:
        return self.robot.tree.frames(pose)[self.robot.tree.index(link)]

    def grasping(
        self, shape: Shape, link: str, grip: Array, touching: tuple[str, ...], mass: float
    ) -> Cell:
        """With `shape` out of the scene, and at `grip` in the frame of `link`."""
        held = Held(shape.at(), link, touching, mass, grip.round(DECIMALS))
        return Cell(self.bare, (*self.held, held), self._without(str(shape.name)), self._moved)

    def releasing(self, name: str, frame: Array) -> Cell:
        """With that object in the scene, at `frame`."""
        gone = self.in_hand(name)
        held = tuple(one for one in self.held if one is not gone)
        moved = *self._moved, name, (frame.round(DECIMALS - 2) + 0.0).tobytes()
        return Cell(self.bare, held, self.scene.adding(gone.shape.at(frame)), moved)

    def after(self, carried: Iterable[Carried], time: float) -> Cell:
        """As a motion leaves it that has `carried` these, up to `time`."""
        cell = self
        for one in carried:
            if one.grasped <= time:
                name = str(one.shape.name)
                cell = Cell(
                    cell.bare, tuple(h for h in cell.held if h.shape.name != name), cell.scene
                )
                cell = cell.grasping(one.shape, one.link, one.grip, one.touching, one.mass)
                cell = cell.releasing(name, one.put) if one.released <= time else cell
        return cell

    def phases(self, take: Trajectory) -> list[tuple[Cell, float, float]]:
        """As it is from each of a motion's grasps and releases to the next, with those times."""
        ends = take.times[[0, -1]]
        changes = np.ravel([(one.grasped, one.released) for one in take.carried])
        times = np.unique(np.r_[ends, changes].clip(*ends)).tolist()
        spans = zip(times, times[1:] or times, strict=False)
        return [(self.after(take.carried, first), first, last) for first, last in spans]

    def _without(self, name: str) -> Scene:
        """Its allowed contacts stay, as it goes on under the same name."""
        scene = self.scene
        if name not in scene.names:
            return scene
        allowed = [pair for pair in scene.allowed if name in pair]
        return scene.without(name).adding(allowed=allowed) if allowed else scene.without(name)


def _held(robot: Robot, name: str) -> Held:
    index, links = robot.tree.index(name), robot.tree.link_names
    shape = next(solid for solid in robot.solids if solid.link == name).shape()
    touching = tuple(
        links[a] for (a, b), why in robot.unchecked.items() if (b, why) == (index, "held")
    )
    own = robot.tree.links[index]
    mass = float(robot.masses[index])
    return Held(
        shape.at(shape.frame, name), links[own["parent"]], touching, mass, np.array(own["origin"])
    )
