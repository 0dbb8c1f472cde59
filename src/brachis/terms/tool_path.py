"""A path in space, for a tool to follow at one speed."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, direction, finite, numbers, positive
from brachis.errors import InputError
from brachis.terms.links import ORIGIN

MOST_POINTS = 2_000_000
LEAST_TOLERANCE, LEAST_SPEED = 1e-6, 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class ToolPath:
    """A goal: take `link` through `positions` (N, 3) at `speed` metres a second.

    The path begins where the link starts, and goes straight to the first point if that is
    elsewhere. Without orientations the tool keeps the direction that it starts with, if it can,
    and tilts otherwise.

    Args:
        quaternion_xyzw: The link's orientation: (4,), or (N, 4) at each point.
        toward: In its place, where the tool points: (3,) or (N, 3). It may spin about that.
        spin: Let it spin with `quaternion_xyzw` too, which then only says where it points.
        axis: The direction of the tool, in the link's own frame.
        offset: The tool's tip, in that frame.
        relative_to: The link in whose frame the path is given. By default, the world.
        smooth: Join the points by a cubic spline. By default, straight lines join them.
        tolerance: Metres by which it may stray, as to round a corner. It may be turned by ten
            times as many radians.
    """

    link: str
    positions: ArrayLike
    quaternion_xyzw: ArrayLike | None = None
    _: KW_ONLY
    speed: float
    toward: ArrayLike | None = None
    spin: bool = False
    axis: ArrayLike = (0.0, 0.0, 1.0)
    offset: ArrayLike = ORIGIN
    relative_to: str | None = None
    smooth: bool = False
    tolerance: float = 1e-4

    def __post_init__(self) -> None:
        points = finite(np.atleast_2d(numbers(self.positions, "positions")), "positions", (None, 3))
        if not 0 < len(points) <= MOST_POINTS:
            raise InputError(f"A ToolPath has 1 to {MOST_POINTS:,} points, not {len(points):,}.")
        if self.quaternion_xyzw is not None and self.toward is not None:
            raise InputError("ToolPath: give quaternion_xyzw or toward, not both.")
        for name, least in (("speed", LEAST_SPEED), ("tolerance", LEAST_TOLERANCE)):
            if positive(getattr(self, name), f"ToolPath: {name}") < least:
                raise InputError(f"ToolPath: {name} must be at least {least:g}.")
        vars(self).update(
            positions=points,
            quaternion_xyzw=_units(self.quaternion_xyzw, "quaternion_xyzw", len(points), 4),
            toward=_units(self.toward, "toward", len(points), 3),
            axis=direction(self.axis, "ToolPath: axis"),
            offset=finite(self.offset, "ToolPath: offset", (3,)),
        )

    def __repr__(self) -> str:
        return f"ToolPath({self.link!r}, {np.shape(self.positions)[0]} points)"

    @property
    def label(self) -> str:
        return f"ToolPath of {self.link}"


def _units(value: ArrayLike | None, name: str, count: int, size: int) -> Array | None:
    """(count, size) unit vectors, from one or from as many."""
    if value is None:
        return None
    rows = numbers(value, name)
    rows = finite(rows, f"ToolPath: {name}", (size,) if rows.ndim < 2 else (count, size))
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    if (lengths < 1e-12).any():
        raise InputError(f"ToolPath: {name} must not be zero, as at point {lengths.argmin()}.")
    return rows / lengths + np.zeros((count, 1))
