"""The real shapes have the last word wherever the spheres round them touch something."""

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.borrowed import borrowed
from brachis.compiled.jit import copied, inline, inner
from brachis.compiled.lanes import first_lane
from brachis.compiled.vectors import Frame, rotate
from brachis.geometry.convex import shifted, triple
from brachis.geometry.distance import ROUGH, Group, Solids, distance
from brachis.geometry.obstacles import Obstacles

# Metres, by the levers, that a part may go from an end before it must have left what it rests on.
LEAVING = 0.01
# The columns of a resting contact: the part, the other part or -1, the obstacle or -1; a small move
# that would free the part, in the other's frame; the end's pose; and the pair's levers.
KEY, LIFT, POSE = 0, 3, 6
# A limit is a stretch's travel, and splitting a stretch costs less than looking into hulls. So a
# hull answers for a convex mesh from SHORT metres on, and for any from LONG, or if it has a share.
SHORT, LONG, HULL_SHARE = 0.001, 0.02, 0.25
LIMITS = 8  # the row of `Exact.lanes` that says how much clearance each lane needs


@borrowed
class Exact(NamedTuple):
    """A body's real shapes, in their segments' frames.

    Attributes:
        parts: (P, 3), each part's segment, and the rows of `solids` that it has, from and to.
        resting: (R, 6 + 2 D), the contacts at the ends of a motion.
        lanes: One thread's memory: a contact's rows, then `LIMITS`.
    """

    solids: Solids
    parts: Array
    resting: Array
    lanes: Array


class Touch(NamedTuple):
    """A part, and the other part or else the obstacle that it may touch. The unused one is -1."""

    part: int
    other_part: int
    obstacle: int


@inline
def _frame(frames: Array, segment: int, lane: int) -> Frame:
    column, row = frames[:, lane], 12 * segment
    x, y = triple(column, row), triple(column, row + 3)
    return x, y, triple(column, row + 6), triple(column, row + 9)


@copied
def sides(
    exact: Exact, obstacles: Obstacles, frames: Array, touch: Touch, lane: int
) -> tuple[Group, Group]:
    """The shapes of both, as they stand in one lane."""
    shapes, own = exact.solids.shapes, exact.parts[touch.part]
    first = Group(shapes, own[1], own[2], _frame(frames, own[0], lane))
    if touch.other_part < 0:
        return first, Group(obstacles, touch.obstacle, touch.obstacle + 1, _frame(frames, 0, lane))
    other = exact.parts[touch.other_part]
    return first, Group(shapes, other[1], other[2], _frame(frames, other[0], lane))


@inline
def lifted(group: Group, offset: tuple[float, float, float]) -> Group:
    return Group(group.shapes, group.first, group.last, shifted(group.frame, offset))


@inline
def _rests(row: Array, touch: Touch, poses: Array, lane: int, limit: float) -> bool:
    """Whether this resting contact is theirs, and the lane is still near its end."""
    if row[KEY] != touch.part or row[KEY + 1] != touch.other_part or row[KEY + 2] != touch.obstacle:
        return False
    for d in range(len(poses)):
        limit += abs(poses[d, lane] - row[POSE + d]) * row[POSE + len(poses) + d]
    return limit < LEAVING


@inner
def confirm(
    exact: Exact,
    obstacles: Obstacles,
    poses: Array,
    frames: Array,
    touch: Touch,
    lanes: int,
    mode: int,
    first_only: bool,
) -> int:
    """Those of `lanes` in which the real shapes lack their `LIMITS`.

    Near an end, a part that rests on something is clear if it would be so when lifted as it had
    to be at that end.
    """
    found, own = 0, touch.other_part >= 0
    while lanes and not (found and first_only):
        lane = first_lane(lanes)
        lanes &= lanes - 1
        a, b = sides(exact, obstacles, frames, touch, lane)
        limit = np.float64(exact.lanes[LIMITS, lane])
        good = -np.inf if limit > LONG else HULL_SHARE * limit
        rough = ROUGH if limit > SHORT else 0
        near = distance(exact.solids, a, b, own, limit, good, mode | rough)[0] < limit
        for row in exact.resting:
            if near and _rests(row, touch, poses, lane, limit):
                raised = lifted(a, rotate(b.frame, triple(row, LIFT)))
                near = distance(exact.solids, raised, b, own, limit, np.inf, 0)[0] < limit
        found |= near << lane
    return found
