"""The interface that markers, skeletons and robots share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Self

from brachis.arrays import Array

if TYPE_CHECKING:
    from brachis.kinematics.tree import KinematicTree


class Body(ABC):
    """What the D coordinates of a pose mean.

    Attributes:
        tree: Has a link under each point's name.
        names: The D coordinates.
        point_names: The P points that a pose places in space.
        edges: Pairs of points that a drawing joins.
    """

    tree: KinematicTree
    names: tuple[str, ...]
    point_names: tuple[str, ...]
    edges: tuple[tuple[int, int], ...] = ()

    @abstractmethod
    def points(self, poses: Array) -> Array:
        """Poses (..., D) to points (..., P, 3)."""

    def interpolate(self, first: Array, second: Array, fractions: Array) -> Array:
        """The poses (N, D) that lie `fractions` (N,) of the way between two sets of poses."""
        return first + fractions[:, None] * (second - first)

    def normalised(self, poses: Array) -> Array:
        """Poses (..., D) with any quaternions brought back to unit length."""
        return poses

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Everything about the body, as values that JSON can hold."""

    @classmethod
    @abstractmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        """The inverse of `describe`."""
