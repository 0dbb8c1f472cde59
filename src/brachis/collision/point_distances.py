"""How far bare points are from obstacles, for searches that have no pose yet."""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import lean
from brachis.compiled.lanes import WIDTH, lane_array, load_vector, minimum, spread, store
from brachis.compiled.vectors import read_frame, transform
from brachis.geometry.obstacles import Obstacles, signed_distance


def point_distances(obstacles: Obstacles, points: Array, reach: float) -> Array:
    """(N,) for `points` (N, 3), and at most `reach`. Meshes and clouds have no inside."""
    distances = np.empty(len(points))
    _measure(obstacles, np.ascontiguousarray(points), reach, lane_array(4), distances)
    return distances


@lean
def _measure(
    obstacles: Obstacles, points: Array, reach: float, lanes: Array, distances: Array
) -> None:
    for first in range(0, len(points), WIDTH):
        count = min(WIDTH, len(points) - first)
        for lane in range(WIDTH):
            for axis in range(3):
                lanes[axis, lane] = points[first + min(lane, count - 1), axis]
        batch, least = load_vector(lanes, 0), spread(reach)
        for obstacle in obstacles.table:
            local = transform(read_frame(obstacle["inverse"]), batch)
            least = minimum(least, signed_distance(obstacles, obstacle, local, spread(reach))[0])
        store(lanes, 3, least)
        for lane in range(count):
            distances[first + lane] = lanes[3, lane]
