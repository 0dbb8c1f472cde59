"""The least distance from a body to obstacles and to itself, however far that is."""

import numpy as np

from brachis.arrays import Array
from brachis.collision.collide import (
    LIST_HITS,
    SELF_SHARE,
    WITH_BASE,
    World,
    collide,
    touch_of,
)
from brachis.collision.contacts import measure_spheres
from brachis.collision.exact import Exact, sides
from brachis.collision.sweeps import load_poses
from brachis.compiled.jit import integer, lean
from brachis.compiled.lanes import WIDTH, first_lane, highest, load, minimum, store
from brachis.geometry.distance import MEASURE, PRECISE, distance

FIRST_REACH, GROWTH, FARTHEST = 0.04, 2.5, 1e5  # metres within which things are looked for


def clearances(world: World, poses: Array) -> Array:
    """(N,) metres between surfaces, for `poses` (N, D). Infinite if nothing could collide."""
    least, pending = np.full(len(poses), np.inf), np.arange(len(poses))
    share, reach = SELF_SHARE if len(world.model.pairs) else 1.0, FIRST_REACH
    lanes = np.empty((1, WIDTH), np.float32)
    while len(pending) and reach < FARTHEST:
        found = least[pending]
        while not _lower(world, world.exact, poses[pending], reach, found, lanes):
            hits = np.zeros(4 * len(world.scratch.hits), world.scratch.hits.dtype)
            world = world._replace(scratch=world.scratch._replace(hits=hits))
        least[pending] = found
        pending, reach = pending[found > share * reach], GROWTH * reach
    return least


@lean
def _lower(
    world: World, exact: Exact | None, poses: Array, reach: float, least: Array, lanes: Array
) -> bool:
    """Lower `least` (N,) to what lies within `reach`. False if there are too many hits to list."""
    for first in range(0, len(poses), WIDTH):
        count = load_poses(world, poses, first)
        for lane in range(WIDTH):
            lanes[0, lane] = min(least[first + min(lane, count - 1)], reach)
        hits = collide(world, reach, WITH_BASE | LIST_HITS)[1]
        if hits == len(world.scratch.hits):
            return False
        for index in range(hits):
            hit = world.scratch.hits[index]
            if exact is None:
                nearest = load(lanes, 0)
                gaps = measure_spheres(world, hit, max(highest(nearest), 0.0))[0]
                store(lanes, 0, minimum(gaps, nearest))
            else:
                touch, near = touch_of(hit), integer(hit["sphere"])
                while near:
                    lane, own = first_lane(near), touch.other_part >= 0
                    near &= near - 1
                    a, b = sides(exact, world.obstacles, world.scratch.frames, touch, lane)
                    limit, mode = max(lanes[0, lane], 1e-9), MEASURE | PRECISE
                    gap = distance(exact.solids, a, b, own, limit, np.inf, mode)[0]
                    lanes[0, lane] = min(lanes[0, lane], gap)
        for lane in range(count):
            if lanes[0, lane] < np.float32(reach):
                least[first + lane] = lanes[0, lane]
    return True
