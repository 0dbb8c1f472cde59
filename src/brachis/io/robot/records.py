"""A URDF as plain records."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from brachis.arrays import Array
from brachis.geometry.solids import Geometry

PLANAR_PARTS = ("x", "y", "theta")


@dataclass
class UrdfJoint:
    """A joint.

    Attributes:
        limits: For each kind of limit that a file gives, its value and source.
        whole: The planar joint that this is a part of, if any.
    """

    name: str
    kind: str
    parent: str
    child: str
    origin: Array = field(default_factory=lambda: np.eye(4))
    axis: Array = field(default_factory=lambda: np.array([1.0, 0.0, 0.0]))
    limits: dict[str, tuple[float, str]] = field(default_factory=dict)
    leader: str | None = None
    multiplier: float = 1.0
    offset: float = 0.0
    whole: str = ""

    @property
    def is_free(self) -> bool:
        return self.kind != "fixed" and not self.leader

    def limit(self, kind: str) -> float:
        """Infinite if no file gives it."""
        return self.limits.get(kind, (-math.inf if kind == "lower" else math.inf,))[0]

    def narrows(self, kind: str, value: float, by: float = 0.0) -> bool:
        return value > self.limit(kind) + by if kind == "lower" else value < self.limit(kind) - by

    def set(self, kind: str, value: float, source: str) -> None:
        self.limits[kind] = value, source

    def narrow(self, kind: str, value: float, source: str) -> None:
        if self.narrows(kind, value):
            self.set(kind, value, source)


@dataclass
class UrdfLink:
    """A link. Its inertia is about its centre of mass, in the link's axes."""

    collisions: list[Geometry] = field(default_factory=list)
    visuals: list[Geometry] = field(default_factory=list)
    mass: float = 0.0
    mass_centre: Array = field(default_factory=lambda: np.zeros(3))
    inertia: Array = field(default_factory=lambda: np.zeros((3, 3)))


@dataclass
class Urdf:
    """Links with parents first, joints in the file's order, and the joint above each link."""

    name: str
    links: dict[str, UrdfLink]
    joints: dict[str, UrdfJoint]
    above: dict[str, UrdfJoint]

    def parts(self, joint: str) -> list[str]:
        """The three joints that stand for a planar one. Any other name stands for itself."""
        parts = [f"{joint}_{part}" for part in PLANAR_PARTS]
        return (
            parts if parts[0] in self.joints and self.joints[parts[0]].whole == joint else [joint]
        )
