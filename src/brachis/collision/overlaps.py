"""By how much the real shapes overlap at one pose: the shortest move found that parts them."""

from itertools import product

import numpy as np

from brachis.arrays import Array
from brachis.collision.collide import LIST_HITS, SELF_SHARE, WITH_BASE, World, collide, touch_of
from brachis.collision.exact import KEY, LIFT, Exact, Touch, lifted, sides
from brachis.collision.sweeps import load_poses
from brachis.compiled.jit import inner, integer, lean
from brachis.compiled.lanes import WIDTH
from brachis.compiled.vectors import Vector, scale, unrotate
from brachis.geometry.convex import triple
from brachis.geometry.distance import MEASURE, Group, Solids, distance, meet
from brachis.geometry.obstacles import TRIANGLES

PRECISION = 2e-6  # metres
FARTHEST = 1e4
_CUBE = np.array([way for way in product((0.0, 1.0, -1.0), repeat=3) if any(way)])
WAYS = _CUBE / np.linalg.norm(_CUBE, axis=1, keepdims=True)


@inner
def _way_out(solids: Solids, a: Group, b: Group, own: bool, room: float, most: float) -> Vector:
    """A move of `a` that leaves `room`, along the normal or `WAYS`; infinite beyond `most`."""
    gap, _, normal = distance(solids, a, b, own, room, np.inf, MEASURE)
    best = (np.inf, np.inf, np.inf)
    for trial in range(-1, len(WAYS) if most > 0 else -1):
        way, low, high = normal if trial < 0 else triple(WAYS[trial], 0), 0.0, most
        if trial < 0:
            high = min(room - gap + PRECISION, most)
        while meet(solids, lifted(a, scale(way, high)), b, own, room):
            if high == most:
                break
            low, high = high, min(2 * high, most)
        else:
            while high - low > PRECISION:
                middle = (low + high) / 2
                blocked = meet(solids, lifted(a, scale(way, middle)), b, own, room)
                low, high = (middle, high) if blocked else (low, middle)
            best, most = scale(way, high), 0.99 * high
    return best


@lean
def overlaps(
    world: World, exact: Exact, pose: Array, room: float, most: float, found: Array
) -> int:
    """For a pose (1, D), list in `found` (N, 6) what lacks `room`, as `Exact.resting` does.

    The list ends at a pair that no move of up to `most` metres parts. Its move is infinite.
    """
    load_poses(world, pose, 0)
    hits = collide(world, room / SELF_SHARE, WITH_BASE | LIST_HITS)[1]
    table, parts = world.obstacles.table, len(exact.parts)
    count = 0
    # A link may lie inside a mesh and far from its surface, so meshes are tried with every part.
    for index in range(hits + parts * len(table)):
        if index < hits:
            touch = touch_of(world.scratch.hits[index])
            if touch.other_part < 0 and table[touch.obstacle]["kind"] == TRIANGLES:
                continue
        else:
            touch = Touch((index - hits) % parts, integer(-1), (index - hits) // parts)
            block, bit = touch.obstacle // WIDTH, touch.obstacle % WIDTH
            if table[touch.obstacle]["kind"] != TRIANGLES or (
                len(world.ignored) and world.ignored[touch.part, block] >> bit & 1
            ):
                continue
        a, b = sides(exact, world.obstacles, world.scratch.frames, touch, 0)
        if meet(exact.solids, a, b, touch.other_part >= 0, room):
            move = _way_out(exact.solids, a, b, touch.other_part >= 0, room, min(most, FARTHEST))
            stuck = move[0] == np.inf
            move = move if stuck else unrotate(b.frame, move)
            for k in range(3):
                found[count, KEY + k], found[count, LIFT + k] = touch[k], move[k]
            count += 1
            if stuck:
                break
    return count


@lean
def mark_overlapping(
    world: World, exact: Exact, poses: Array, room: float, most: float, found: Array, flags: Array
) -> None:
    """Also flag each of `poses` (N, D) in which no move of up to `most` metres leaves `room`."""
    for index in range(len(poses)):
        if not flags[index]:
            count = overlaps(world, exact, poses[index : index + 1], room, most, found)
            flags[index] = count > 0 and found[count - 1, LIFT] == np.inf
