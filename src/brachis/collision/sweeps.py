"""Whether poses, straight edges and whole curves are free of collision."""

import numpy as np

from brachis.arrays import Array
from brachis.collision.collide import SEARCHING, STOP_AT_FIRST, SWEPT, WITH_BASE, World, collide
from brachis.compiled.clock import now
from brachis.compiled.jit import inline, inner, kernel, lean
from brachis.compiled.lanes import (
    WIDTH,
    first_lane,
    lane_numbers,
    load,
    maximum,
    spread,
    sqrt,
    store,
)
from brachis.geometry.obstacles import ROUNDING_ERROR
from brachis.kinematics.forward import FLOATING
from brachis.spline import PIECE, cubic_terms

FREE, COLLIDES, UNFINISHED = range(3)
ALL_BATCHES = 2**62
FINE = 2.0**-6
FINEST = 2.0**-22  # of a piece: a stretch this short that cannot be cleared is a collision
DEEPEST = 4 * WIDTH * 24


@inner
def load_poses(world: World, poses: Array, first: int) -> int:
    """Put poses from `first` on into the lanes, repeating the last. Returns how many were left."""
    count = min(WIDTH, len(poses) - first)
    for d in range(len(world.shift)):
        for lane in range(WIDTH):
            world.scratch.poses[d, lane] = poses[first + min(lane, count - 1), d] - world.shift[d]
    return count


@lean
def mark_colliding(world: World, poses: Array, colliding: Array) -> int:
    """Flag in `colliding` (N,) each of `poses` (N, D) that collides, and count them."""
    total = 0
    for first in range(0, len(poses), WIDTH):
        count = load_poses(world, poses, first)
        lanes = collide(world, 0.0, WITH_BASE)[0]
        for lane in range(count):
            colliding[first + lane] = lanes >> lane & 1
            total += lanes >> lane & 1
    return total


@inner
def edge_is_free(world: World, a: Array, b: Array, density: Array) -> bool:
    """Try about `density` · |b − a| poses after `a`, each batch spread over the whole edge."""
    samples = 0.0
    for d in range(len(a)):
        samples += density[d] * abs(b[d] - a[d])
    batches = int(samples) // WIDTH + 1
    for batch in range(batches):
        fractions = (lane_numbers() + (1.0 - batch / batches)) * (1.0 / WIDTH)
        for d in range(len(a)):
            store(world.scratch.poses, d, fractions * (b[d] - a[d]) + (a[d] - world.shift[d]))
        if collide(world, 0.0, STOP_AT_FIRST | SEARCHING)[0]:
            return False
    return True


@kernel
def new_stretches(pieces: Array, first: float, last: float) -> Array:
    """The list for `certify`. A row is a stretch's middle and half width; row 0 counts them."""
    stretches, count = np.empty((int(last - first) + 2 + DEEPEST, 2)), 0
    for piece in range(int(first), int(np.ceil(last))):
        if pieces[piece]["width"] > 0:
            low, high, count = max(piece, first), min(piece + 1, last), count + 1
            stretches[count, 0], stretches[count, 1] = (low + high) / 2, (high - low) / 2
    stretches[0, 0] = count
    return stretches


@inline
def _widen_quaternions(world: World) -> None:
    """A quaternion shorter than 1 turns further for the same change."""
    for segment in world.model.segments:
        if segment["kind"] == FLOATING:
            square, slack = spread(0.0), spread(0.0)
            for d in range(segment["coordinate"] + 3, segment["coordinate"] + 7):
                square = square + load(world.scratch.poses, d) * load(world.scratch.poses, d)
                slack = slack + load(world.scratch.slack, d)
            shortest = maximum(sqrt(square) - slack, 1e-6)
            for d in range(segment["coordinate"] + 3, segment["coordinate"] + 7):
                store(world.scratch.slack, d, load(world.scratch.slack, d) / shortest)


@kernel
def certify(
    world: World, pieces: Array, points: Array, stretches: Array, seconds: float, most: int
) -> tuple[int, float]:
    """Prove a spline free of collision, or find the place, in pieces, where it is not.

    Within h of a stretch's middle, a coordinate strays at most |q′|h + |q″|h²/2 + |q‴|h³/6. The
    levers turn that into a distance for each link and pair of links. A stretch is clear if its
    middle is clear by that distance; otherwise it is split. After `seconds`, or `most` batches,
    this returns UNFINISHED, and can be called again.
    """
    todo = int(stretches[0, 0])
    taken = np.empty((WIDTH, 2))
    deadline = now() + seconds
    for batch in range(most):
        if todo == 0 or (batch and now() > deadline):
            break
        count = min(WIDTH, todo)
        for lane in range(WIDTH):
            row = todo - min(lane, count - 1)
            middle, h = stretches[row, 0], stretches[row, 1]
            taken[lane, 0], taken[lane, 1] = middle, h
            piece = int(middle)
            u = middle - piece
            for d in range(len(world.shift)):
                value, slope, square, cubic = cubic_terms(pieces, points, piece, d)
                value += u * (slope + u * (square + u * cubic)) - world.shift[d]
                slope, square = slope + u * (2 * square + 3 * u * cubic), square + 3 * u * cubic
                stray = h * (abs(slope) + h * (abs(square) + h * abs(cubic)))
                world.scratch.poses[d, lane] = value
                world.scratch.slack[d, lane] = stray * 1.001 + abs(value) * (ROUNDING_ERROR / 4)
        todo -= count
        _widen_quaternions(world)
        unproven = collide(world, 0.0, SWEPT)[0]
        if unproven and not FINE < taken[0, 1] < 0.5:  # a plain hit needs no splitting to show
            hit = collide(world, 0.0, STOP_AT_FIRST)[0]
            if hit:
                return COLLIDES, taken[first_lane(hit), 0]
        for lane in range(count - 1, -1, -1):
            if unproven >> lane & 1:
                middle, h = taken[lane, 0], taken[lane, 1]
                if h < FINEST:
                    return COLLIDES, middle
                for quarter in (-0.75, -0.25, 0.25, 0.75):
                    todo += 1
                    stretches[todo, 0], stretches[todo, 1] = middle + quarter * h, h / 4
    stretches[0, 0] = todo
    return (UNFINISHED, stretches[todo, 0]) if todo else (FREE, 0.0)


@kernel
def edge_is_proven(world: World, a: Array, b: Array) -> bool:
    """Whether a modest effort proves the straight edge free."""
    pieces, points = np.zeros(1, PIECE), np.zeros((4, len(a)))
    pieces[0]["blend"][1, 1] = 1.0  # a straight piece, from the first control point to the second
    pieces[0]["width"] = 1.0
    for d in range(len(a)):
        points[0, d], points[1, d] = a[d], b[d]
    stretches = new_stretches(pieces, 0.0, 1.0)
    return certify(world, pieces, points, stretches, np.inf, 64)[0] == FREE
