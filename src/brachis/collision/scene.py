"""What a body must keep clear of."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from copy import copy
from functools import cached_property
from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, as_list, finite, positive
from brachis.collision.scene_robot import RobotState, attached_in
from brachis.errors import InputError, unknown_name
from brachis.geometry.obstacles import TRIANGLES, Obstacles, pack
from brachis.geometry.shapes import Shape


class Scene:
    """Obstacles, prepared once for any number of plans and robots.

    A scene never changes. `adding`, `moving` and `without` give new ones, which share its prepared
    meshes and clouds.

    Args:
        shapes: Boxes, spheres, cylinders, capsules, planes, meshes and point clouds.
        margin: Metres to stay clear of every obstacle. It does not apply between links.
        allowed: Pairs of names that may touch: a link and an obstacle, or two links.
        joint_values: Where the robot's joints stand, by name. It matters for those not planned.

    Attributes:
        attached: What MoveIt's file has the robot hold. It travels with `joint_values`.
    """

    def __init__(
        self,
        shapes: Iterable[Shape] = (),
        margin: float = 0.0,
        allowed: Iterable[tuple[str, str]] = (),
        joint_values: Mapping[str, float] | None = None,
    ) -> None:
        self.shapes = tuple(as_list(shapes))
        for index, shape in enumerate(self.shapes):
            if not isinstance(shape, Shape):
                raise InputError(f"Obstacle {index} must be a shape such as bx.Box, not {shape!r}.")
        self.margin = positive(margin, "margin", or_zero=True)
        self.allowed = tuple(tuple(as_list(pair)) for pair in as_list(allowed))
        for pair in self.allowed:
            if len(pair) != 2 or not all(isinstance(name, str) for name in pair):
                raise InputError(f"allowed must hold pairs of names, not {pair!r}.")
        if not (joint_values is None or isinstance(joint_values, Mapping)):
            raise InputError(f"joint_values must map names to numbers, not {joint_values!r}.")
        values = {
            str(name): float(finite(value, f"The value of the joint {name!r}", ()))
            for name, value in (joint_values or {}).items()
        }
        self.attached = attached_in(joint_values)
        self.joint_values = RobotState(values, self.attached)
        self.obstacles = pack(self.shapes, self.margin, np.zeros(3))
        self._anchored = [0.0, 0.0, 0.0], self.obstacles
        self.has_meshes = TRIANGLES in self.obstacles.table["kind"].tolist()

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Each shape's own name, or else its kind and index, such as "box 3"."""
        return tuple(_name(shape, index) for index, shape in enumerate(self.shapes))

    def obstacles_about(self, anchor: Array) -> Obstacles:
        """`obstacles` with `anchor` (3,) as their origin."""
        known, obstacles = self._anchored
        if (key := anchor.tolist()) != known:
            self._anchored = _, obstacles = key, pack(self.shapes, self.margin, anchor)
        return obstacles

    def adding(self, *shapes: Shape, allowed: Iterable[tuple[str, str]] = ()) -> Scene:
        """A new scene that also has these obstacles, and these pairs that may touch."""
        every, taken = list(self.shapes), set(self.names)
        for shape in shapes:
            if isinstance(shape, Shape) and not shape.name:
                # Sharing an earlier obstacle's name would share its allowed contacts.
                free = (_name(shape, index) for index in count(len(every)))
                shape = _named(shape, next(name for name in free if name not in taken), len(every))
                taken.add(_name(shape, len(every)))
            every.append(shape)
        return Scene(every, self.margin, [*self.allowed, *as_list(allowed)], self.joint_values)

    def moving(
        self, name: str, position: ArrayLike | None = None, quaternion_xyzw: ArrayLike | None = None
    ) -> Scene:
        """A new scene with this obstacle at a new position, in a new orientation, or both.

        Shapes that share the name move as one, so that the first of them takes the pose.
        """
        shapes, (first, *others) = list(self.shapes), self._indices(name)
        old = shapes[first]
        new = Shape(
            position=old.position if position is None else position,
            quaternion_xyzw=old.quaternion_xyzw if quaternion_xyzw is None else quaternion_xyzw,
            name=name,
        )
        shapes[first] = _posed(old, new)
        if others:
            change = new.frame @ np.linalg.inv(old.frame)
            for index in others:
                shapes[index] = shapes[index].at(change @ shapes[index].frame)
        return Scene(shapes, self.margin, self.allowed, self.joint_values)

    def without(self, *names: str) -> Scene:
        """A new scene without these obstacles or attached objects, and their allowed pairs.

        The other obstacles keep their names.
        """
        held = [one.shape.name for one in self.attached]
        gone = {index for name in names if name not in held for index in self._indices(name)}
        kept = [index for index in range(len(self.shapes)) if index not in gone]
        shapes = [_named(self.shapes[old], self.names[old], new) for new, old in enumerate(kept)]
        allowed = [(one, other) for one, other in self.allowed if not {one, other} & set(names)]
        attached = tuple(one for one in self.attached if one.shape.name not in names)
        return Scene(shapes, self.margin, allowed, RobotState(self.joint_values, attached))

    def _indices(self, name: str) -> list[int]:
        if name not in self.names:
            raise unknown_name("obstacle", name, list(dict.fromkeys(self.names)))
        return [index for index, each in enumerate(self.names) if each == name]

    def __repr__(self) -> str:
        return f"Scene({len(self.shapes)} obstacles)"


def _name(shape: Shape, index: int) -> str:
    return shape.name or f"{type(shape).__name__.lower()} {index}"


def _named(shape: Shape, name: str, index: int) -> Shape:
    """The shape, so that it is called `name` at this index."""
    return shape if _name(shape, index) == name else _altered(shape, name=name)


def _posed(shape: Shape, pose: Shape) -> Shape:
    return _altered(shape, position=pose.position, quaternion_xyzw=pose.quaternion_xyzw)


def _altered(shape: Shape, **checked: object) -> Shape:
    """As `dataclasses.replace`, but sharing the shape's large arrays."""
    altered = copy(shape)
    vars(altered).update(checked)
    return altered


def check_scene(scene: object) -> None:
    """Refuse anything but a scene or None."""
    if scene is not None and not isinstance(scene, Scene):
        raise InputError(f"scene must be a bx.Scene, not a {type(scene).__name__}.")
