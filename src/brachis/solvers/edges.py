"""Straight steps through free space, and shortening a polyline with them."""

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.collision.collide import World
from brachis.collision.sweeps import edge_is_free, edge_is_proven
from brachis.compiled.borrowed import borrowed
from brachis.compiled.jit import inline, inner, kernel
from brachis.compiled.random import uniform
from brachis.terms.projection import project, workspace_shape
from brachis.terms.residuals import Manifold

NEAR_MANIFOLD = 1e-2  # the SQP does the rest
MOST_CORNERS = 128
SHORTCUTS, PROJECTED_SHORTCUTS = 20, 6  # tries, and one more for each corner


@borrowed
class Edges(NamedTuple):
    """How a search steps. The final curve is always proven, so its edges need not be.

    Attributes:
        lower, upper: (D,), the box to sample from.
        density: (D,), collision checks for a unit change of each coordinate.
        weights: (D,), what each coordinate counts for in a distance.
        stride: The longest step. It is short enough for a chord to stay near a manifold.
        moment: Which constraints apply.
        proven: Whether edges that sampling finds free are then proven.
    """

    lower: Array
    upper: Array
    density: Array
    weights: Array
    stride: float
    moment: float
    proven: bool


@inline
def distance(a: Array, b: Array) -> float:
    square = 0.0
    for d in range(len(a)):
        square += (a[d] - b[d]) ** 2
    return np.sqrt(square)


@inline
def _blend(a: Array, b: Array, fraction: float, out: Array) -> None:
    for d in range(len(a)):
        out[d] = b[d] if fraction == 1 else a[d] + fraction * (b[d] - a[d])


@kernel
def workspace(manifold: Manifold | None) -> Array:
    if manifold is None:
        return np.empty((0, 0))
    return np.empty(workspace_shape(manifold))


@inner
def step_toward(
    world: World,
    manifold: Manifold | None,
    edges: Edges,
    origin: Array,
    target: Array,
    stride: float,
    reached: Array,
    work: Array,
) -> bool:
    """Go at most `stride` toward `target`, into `reached`. False if blocked, or no nearer."""
    square = 0.0
    for d in range(len(origin)):
        square += ((origin[d] - target[d]) * edges.weights[d]) ** 2
    if square == 0:
        return False
    share, gap = min(stride / np.sqrt(square), 1.0), distance(origin, target)
    _blend(origin, target, share, reached)
    if manifold is not None:
        if not project(manifold, reached, edges.moment, NEAR_MANIFOLD, work):
            return False
        gained = gap - distance(reached, target)
        if gained < 0.1 * share * gap or distance(origin, reached) > 1.5 * share * gap:
            return False
    free = edge_is_free(world, origin, reached, edges.density)
    return free and (not edges.proven or edge_is_proven(world, origin, reached))


@kernel
def lengths_along(path: Array) -> Array:
    """(N,), the length of a polyline up to each corner."""
    lengths = np.empty(len(path))
    lengths[0] = 0.0
    for corner in range(1, len(path)):
        lengths[corner] = lengths[corner - 1] + distance(path[corner - 1], path[corner])
    return lengths


@inline
def _point_at(path: Array, lengths: Array, length: float, out: Array) -> int:
    """Write the point so far along the polyline, and return the corner before it."""
    corner = 0
    while corner < len(lengths) - 2 and lengths[corner + 1] <= length:
        corner += 1
    fraction = (length - lengths[corner]) / max(lengths[corner + 1] - lengths[corner], 1e-300)
    _blend(path[corner], path[corner + 1], min(fraction, 1.0), out)
    return corner


@kernel
def spaced_along(path: Array, fractions: Array) -> Array:
    """The points (M, D) at these fractions of a polyline's length."""
    lengths, points = lengths_along(path), np.empty((len(fractions), path.shape[1]))
    for index in range(len(fractions)):
        _point_at(path, lengths, fractions[index] * lengths[-1], points[index])
        if fractions[index] >= 1:
            _blend(path[-1], path[-1], 1.0, points[index])
    return points


@kernel
def _spliced(path: Array, before: int, walk: Array, after: int) -> Array:
    """`path` with `walk` in place of the corners from `before` + 1 to `after`."""
    spliced = np.empty((len(path) + before - after + len(walk), path.shape[1]))
    for corner in range(len(spliced)):
        into = corner - before - 1
        source = (
            path[corner]
            if into < 0
            else walk[into]
            if into < len(walk)
            else path[after + 1 + into - len(walk)]
        )
        _blend(source, source, 1.0, spliced[corner])
    return spliced


@kernel
def shorten(
    world: World, manifold: Manifold | None, edges: Edges, path: Array, state: Array
) -> Array:
    """Replace random stretches of a polyline by more direct walks, where those are free."""
    size, work = path.shape[1], workspace(manifold)
    walk, target = np.empty((2 if manifold is None else MOST_CORNERS, size)), np.empty(size)
    stride = np.inf if manifold is None else edges.stride
    lengths = lengths_along(path)
    for _ in range((SHORTCUTS if manifold is None else PROJECTED_SHORTCUTS) + len(path)):
        # Reaching past the ends makes the ends themselves likely picks.
        begin, end = uniform(state) * 1.4 - 0.2, uniform(state) * 1.4 - 0.2
        begin, end = (
            max(min(begin, end), 0.0) * lengths[-1],
            min(max(begin, end), 1.0) * lengths[-1],
        )
        before, after = (
            _point_at(path, lengths, begin, walk[0]),
            _point_at(path, lengths, end, target),
        )
        if end - begin - distance(walk[0], target) < 0.01 * lengths[-1]:
            continue
        if manifold is not None:
            project(manifold, target, edges.moment, NEAR_MANIFOLD, work)
        count, walked = 1, 0.0
        while count < len(walk) and walked < end - begin and distance(walk[count - 1], target) > 0:
            last = walk[count - 1]
            if not step_toward(world, manifold, edges, last, target, stride, walk[count], work):
                walked = np.inf
                break
            count, walked = count + 1, walked + distance(last, walk[count])
        if walked < end - begin and distance(walk[count - 1], target) == 0:
            path = _spliced(path, before, walk[:count], after)
            lengths = lengths_along(path)
    return path
