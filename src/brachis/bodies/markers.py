"""Bare points in space."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self

from brachis.arrays import Array
from brachis.bodies.body import Body


class Markers(Body):
    """P named points. A pose is x, y and z of the first, then of the second, and so on."""

    def __init__(self, point_names: Iterable[str]) -> None:
        self.point_names = tuple(point_names)
        self.names = tuple(f"{point}_{axis}" for point in self.point_names for axis in "xyz")

    def __repr__(self) -> str:
        return f"Markers({len(self.point_names)} points)"

    def points(self, poses: Array) -> Array:
        return poses.reshape(*poses.shape[:-1], len(self.point_names), 3)

    def describe(self) -> dict[str, Any]:
        return {"point_names": list(self.point_names)}

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        return cls(description["point_names"])
