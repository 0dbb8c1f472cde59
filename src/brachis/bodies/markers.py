"""Bare points in space."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from brachis.arrays import Array
from brachis.bodies.body import Body

if TYPE_CHECKING:
    from brachis.kinematics.tree import KinematicTree


class Markers(Body):
    """P named points. A pose is x, y and z of the first, then of the second, and so on."""

    is_points = True
    is_captured = True

    def __init__(self, point_names: Iterable[str]) -> None:
        self.point_names = tuple(point_names)
        self.names = tuple(f"{point}_{axis}" for point in self.point_names for axis in "xyz")

    def __repr__(self) -> str:
        return f"Markers({len(self.point_names)} points)"

    @cached_property
    def tree(self) -> KinematicTree:  # type: ignore[override]
        """Each marker on three slides, so that constraints and obstacles treat it as a link."""
        from brachis.kinematics.forward import PRISMATIC
        from brachis.kinematics.tree import KinematicTree, Link

        links = []
        for at, name in enumerate(self.names):
            axis = [float(at % 3 == k) for k in range(3)]
            label = self.point_names[at // 3] if at % 3 == 2 else name
            parent = at - 1 if at % 3 else -1
            links.append(Link(label, parent, kind=PRISMATIC, axis=axis, coordinate=at))
        return KinematicTree(links, len(links))

    def points(self, poses: Array) -> Array:
        return poses.reshape(*poses.shape[:-1], len(self.point_names), 3)

    def describe(self) -> dict[str, Any]:
        return {"point_names": list(self.point_names), "unitless": self.unitless}

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Markers:
        kind = UnitlessMarkers if description.get("unitless") else Markers
        return kind(description["point_names"])


class UnitlessMarkers(Markers):
    """The joints of a BVH's skeleton, as points."""

    unitless = True
