"""What a body must keep clear of."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from types import MappingProxyType

import numpy as np

from brachis.arrays import as_list, finite, positive
from brachis.collision.obstacles import pack
from brachis.errors import InputError
from brachis.geometry.shapes import Mesh, Shape


class Scene:
    """Obstacles, prepared once for any number of plans and robots.

    Args:
        shapes: Boxes, spheres, cylinders, capsules, planes, meshes and point clouds.
        margin: Metres to stay clear of every obstacle. It does not apply between links.
        allowed: Pairs of names that may touch: a link and an obstacle, or two links.
        joint_values: Where the robot's joints stand, by name. It matters for those not planned.

    Attributes:
        names: Each shape's own name, or else its kind and index, such as "box 3".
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
        if not isinstance(joint_values, Mapping | None):
            raise InputError(f"joint_values must map names to numbers, not {joint_values!r}.")
        self._joint_values = {
            str(name): float(finite(value, f"The value of the joint {name!r}", ()))
            for name, value in (joint_values or {}).items()
        }
        self.names = tuple(
            shape.name or f"{type(shape).__name__.lower()} {index}"
            for index, shape in enumerate(self.shapes)
        )
        self.obstacles = pack(self.shapes, self.margin, np.zeros(3))
        self.has_meshes = any(isinstance(shape, Mesh) for shape in self.shapes)

    @property
    def joint_values(self) -> Mapping[str, float]:
        """Radians or metres by joint name, read-only."""
        return MappingProxyType(self._joint_values)

    def __repr__(self) -> str:
        return f"Scene({len(self.shapes)} obstacles)"


def check_scene(scene: object) -> None:
    """Refuse anything but a scene or None."""
    if scene is not None and not isinstance(scene, Scene):
        raise InputError(f"scene must be a bx.Scene, not a {type(scene).__name__}.")
