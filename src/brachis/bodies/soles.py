"""The true shape of a foot or hand, and the flat patch on which it stands."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.bodies.assembly import neutral_pose
from brachis.bodies.robot import Robot
from brachis.errors import InputError
from brachis.geometry.hulls import hull_of
from brachis.geometry.link_pairs import rigid_bodies
from brachis.geometry.solids import Geometry

FLAT_WITHIN = 0.002  # metres above the lowest point that still count as the sole
STATIONS = 48


def hull_balls(solid: Geometry) -> Array:
    """Balls (V, 4), centre and radius in the link's frame, with the solid's convex hull."""
    if solid.kind == "sphere":
        return np.array([[*solid.position, solid.size[0]]])
    if solid.mesh:
        points = hull_of(solid.mesh)[0]
    else:
        points = np.unique(solid.triangles().reshape(-1, 3).round(12), axis=0)
    return np.c_[points, np.zeros(len(points))]


def rigid_with(robot: Robot, link: str) -> list[str]:
    """The links that are fixed to `link`, itself among them."""
    bodies = rigid_bodies(robot.tree)
    mine = bodies[robot.tree.index(link)]
    return [name for name, body in zip(robot.tree.link_names, bodies, strict=True) if body == mine]


def seen_from(robot: Robot, link: str) -> Array:
    """(L, 4, 4): for the links that are fixed to `link`, their frames in its own."""
    frames = robot.tree.frames(neutral_pose(robot.tree, robot.lower, robot.upper))
    return np.linalg.solve(frames[robot.tree.index(link)], frames)


def outline(robot: Robot, link: str) -> Array:
    """Balls (V, 4) in the frame of `link`, with the convex hull of all that is fixed to it."""
    members, frames, parts = rigid_with(robot, link), seen_from(robot, link), []
    for solid in robot.real_shapes[0]:
        if solid.link in members:
            balls, frame = hull_balls(solid), frames[robot.tree.index(solid.link)]
            parts.append(np.c_[balls[:, :3] @ frame[:3, :3].T + frame[:3, 3], balls[:, 3]])
    if not parts:
        raise InputError(
            f"{link} has no collision geometry to stand on, nor has a link fixed to it."
        )
    return np.concatenate(parts)


def patch(balls: Array, up: Array) -> tuple[Array, Array]:
    """The largest rectangle in the underside of `balls` (V, 4), where `up` (3,) is a unit vector.

    Returns its frame (4, 4), whose z axis is `up` and whose x axis is the first of the link's that
    lies well across that; and its half length and width.
    """
    along = np.eye(3)[int(abs(up[0]) > 0.7)]
    across = np.cross(up, along) / np.linalg.norm(np.cross(up, along))
    frame = np.eye(4)
    frame[:3, :3] = np.c_[np.cross(across, up), across, up]
    points = balls[:, :3] @ frame[:3, :3]
    heights = points[:, 2] - balls[:, 3]
    low, high = _inscribed(points[heights <= heights.min() + FLAT_WITHIN, :2])
    frame[:3, 3] = frame[:3, :3] @ np.append((low + high) / 2, heights.min())
    return frame, (high - low) / 2


def _corners(points: Array) -> Array:
    """Those of `points` (N, 2) on their convex hull, in turn; or all, if they span no area."""
    from scipy.spatial import ConvexHull, QhullError

    try:
        return points[ConvexHull(points).vertices]
    except QhullError:
        return points


def _inscribed(points: Array) -> tuple[Array, Array]:
    """Two corners of a large upright rectangle within the convex hull of `points` (N, 2)."""
    x, y = _corners(points).T
    stations = np.linspace(x.min(), x.max(), STATIONS)
    # The hull's section at a station reaches as far as the edges that cross it.
    along, next_x, next_y = stations[:, None], np.roll(x, -1), np.roll(y, -1)
    crosses = (np.minimum(x, next_x) <= along) & (along <= np.maximum(x, next_x))
    crossings = y + (along - x) / np.where(next_x == x, 1, next_x - x) * (next_y - y)
    bottom = crossings.min(axis=1, where=crosses, initial=np.inf)
    top = crossings.max(axis=1, where=crosses, initial=-np.inf)
    floors, ceilings = np.maximum.outer(bottom, bottom), np.minimum.outer(top, top)
    lengths, widths = stations - stations[:, None], ceilings - floors
    # The added millimetre lets an edge, which has no area, keep its length.
    areas = np.where((lengths >= 0) & (widths >= 0), (lengths + 1e-3) * (widths + 1e-3), -1)
    back, front = np.unravel_index(areas.argmax(), areas.shape)
    return (
        np.array([stations[back], floors[back, front]]),
        np.array([stations[front], ceilings[back, front]]),
    )
