"""Which of sixteen poses collide. Every query about a body in a scene goes through `collide`.

Spheres rule out most contacts for all poses at once. Where they only stand round real shapes, those
are then asked, one pose at a time. A body that is all spheres compiles without that step.
"""

from typing import Any, NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.collision.exact import LIMITS, Exact, Touch, confirm
from brachis.collision.sphere_model import SphereModel
from brachis.compiled.borrowed import borrowed
from brachis.compiled.jit import inline, inner, integer
from brachis.compiled.lanes import (
    WIDTH,
    Lanes,
    first_lane,
    highest,
    lane_array,
    load,
    load_vector,
    lowest,
    maximum,
    spread,
    store,
    store_vector,
)
from brachis.compiled.trigonometry import FLOAT32_SERIES, sin_cos
from brachis.compiled.vectors import (
    Frame,
    Vector,
    add,
    compose,
    dot,
    from_quaternion,
    read_frame,
    read_vector,
    scale,
    seen_from,
    subtract,
    transform,
)
from brachis.geometry.distance import ROUGH
from brachis.geometry.obstacles import Obstacles, within
from brachis.kinematics.forward import FLOATING, PRISMATIC

# What a caller wants to know, as flags. With none, each lane's answer.
STOP_AT_FIRST = 1  # only whether any lane collides
LIST_HITS = 2  # every sphere that does, in `hits`
SWEPT = 4  # for all poses within `slack` of each lane's
WITH_BASE = 8  # also for the parts that never move
SEARCHING = 16  # a mesh that is all but convex may count as its hull

SELF_SHARE = 0.25  # links pass each other closely by design, so they get this share of a padding
MOST_HITS = 4096

# `other` is an obstacle if `other_part` is -1, and else a sphere of that part. With real shapes
# there is one hit for all of a pair's spheres, and `sphere` holds the lanes in which they touch.
HIT = np.dtype([("part", "i4"), ("sphere", "i4"), ("other_part", "i4"), ("other", "i4")])


@borrowed
class Scratch(NamedTuple):
    """One thread's working memory. All but the last are rows of lanes."""

    poses: Array  # input, a row a coordinate
    slack: Array  # input to SWEPT, a row a coordinate
    frames: Array  # twelve rows a segment
    bounds: Array  # four rows a part: the centre and radius of a sphere round all that it may touch
    hits: Array


@borrowed
class World(NamedTuple):
    """A body in a scene.

    Attributes:
        ignored: (P or 0, blocks), a bit for each obstacle that a part may touch.
        shift: (D,), taken off poses so that float32 stays precise far from the origin.
        exact: The real shapes, or None if those are the spheres.
    """

    model: SphereModel
    obstacles: Obstacles
    ignored: Array
    shift: Array
    scratch: Scratch
    exact: Exact | None


def new_scratch(model: SphereModel) -> Scratch:
    size = model.levers.shape[1]
    poses, slack, frames, bounds = map(
        lane_array, (size, size, 12 * len(model.segments), 4 * len(model.parts))
    )
    for axis in range(3):
        frames[4 * axis] = 1.0
    return Scratch(poses, slack, frames, bounds, np.zeros(MOST_HITS, HIT))


@inline
def segment_frame(frames: Array, segment: int) -> Frame:
    row = 12 * segment
    x, y = load_vector(frames, row), load_vector(frames, row + 3)
    return x, y, load_vector(frames, row + 6), load_vector(frames, row + 9)


@inline
def _place_segments(segments: Array, poses: Array, frames: Array) -> None:
    for index in range(1, len(segments)):
        segment = segments[index]
        frame = compose(segment_frame(frames, segment["parent"]), read_frame(segment["origin"]))
        x, y, z, origin = frame
        at = segment["coordinate"]
        amount = load(poses, at) * segment["multiplier"] + segment["offset"]
        if segment["kind"] == PRISMATIC:
            origin = add(origin, scale(z, amount))
        elif segment["kind"] == FLOATING:
            qx, qy, qz = load_vector(poses, at + 3)
            x, y, z = from_quaternion(qx, qy, qz, load(poses, at + 6))
            x, y, z, origin = compose(frame, (x, y, z, load_vector(poses, at)))
        else:
            sin, cos = sin_cos(amount, FLOAT32_SERIES)
            x, y = add(scale(x, cos), scale(y, sin)), subtract(scale(y, cos), scale(x, sin))
        store_vector(frames, 12 * index, x)
        store_vector(frames, 12 * index + 3, y)
        store_vector(frames, 12 * index + 6, z)
        store_vector(frames, 12 * index + 9, origin)


@inline
def _travel(levers: Array, row: int, slack: Array) -> Lanes:
    total = spread(0.0)
    for coordinate in range(levers.shape[1]):
        total = total + load(slack, coordinate) * levers[row, coordinate]
    return total


@inline
def _closer(a: Vector, b: Vector, distance: Lanes) -> int:
    gap = subtract(a, b)
    return dot(gap, gap) < distance * distance


@inline
def _note(hits: Array, count: int, part: int, sphere: int, other_part: int, other: int) -> int:
    if count == len(hits):
        return count
    hit = hits[count]
    hit["part"], hit["sphere"], hit["other_part"], hit["other"] = part, sphere, other_part, other
    return count + 1


@inline
def touch_of(hit: Any) -> Touch:
    other_part = integer(hit["other_part"])
    return Touch(integer(hit["part"]), other_part, integer(hit["other"] if other_part < 0 else -1))


@inline
def _is_exact(exact: Exact | None) -> bool:
    if exact is None:  # noqa: SIM103, since Numba prunes only a branch
        return False
    return True


@inline
def _repeats(world: World, query: int) -> int:
    """The lanes that ask the same as the last, as those of a short batch do."""
    poses, slack, differing = world.scratch.poses, world.scratch.slack, 0
    for d in range(len(poses)):
        differing |= spread(0.0) < abs(load(poses, d) - poses[d, WIDTH - 1])
        if query & SWEPT:
            differing |= spread(0.0) < abs(load(slack, d) - slack[d, WIDTH - 1])
    return ~differing & (1 << WIDTH) - 1


@inline
def _refine(
    world: World,
    exact: Exact | None,
    touch: Touch,
    lanes: int,
    grown: Lanes,
    query: int,
    count: int,
) -> tuple[int, int]:
    """Of the `lanes` in which spheres touch, those in which the shapes do; or else list them."""
    if exact is None:
        return lanes, count
    scratch, repeats = world.scratch, _repeats(world, query)
    copies = repeats & repeats - 1
    lanes &= ~copies
    if query & LIST_HITS:
        return 0, _note(scratch.hits, count, touch.part, lanes, touch.other_part, touch.obstacle)
    store(exact.lanes, LIMITS, grown)
    mode = integer(ROUGH if query & SEARCHING else 0)
    first_only = query & STOP_AT_FIRST != 0
    lanes = confirm(
        exact, world.obstacles, scratch.poses, scratch.frames, touch, lanes, mode, first_only
    )
    return lanes | (copies if lanes & repeats else 0), count


@inline
def _overlapping(boxes: Array, block: int, low: Vector, high: Vector) -> int:
    """Which of a block of obstacles have boxes that meet this one."""
    under = subtract(load_vector(boxes, 6 * block), high)
    over = subtract(low, load_vector(boxes, 6 * block + 3))
    x, y, z = maximum(under[0], over[0]), maximum(under[1], over[1]), maximum(under[2], over[2])
    return maximum(maximum(x, y), z) < 0.0


@inline
def _against_obstacles(world: World, padding: Lanes, query: int) -> tuple[int, int]:
    model, obstacles, scratch = world.model, world.obstacles, world.scratch
    colliding, count = 0, 0
    for index in range(len(model.parts)):
        part = model.parts[index]
        frame = segment_frame(scratch.frames, part["segment"])
        root = model.spheres[part["root"]]
        centre = transform(frame, read_vector(root["centre"]))
        travel = _travel(model.levers, index, scratch.slack) if query & SWEPT else spread(0.0)
        store_vector(scratch.bounds, 4 * index, centre)
        store(scratch.bounds, 4 * index + 3, travel + padding * (SELF_SHARE / 2) + root["radius"])
        if part["segment"] == 0 and not query & WITH_BASE:
            continue
        grown = padding + travel
        radius = grown + root["radius"]
        x, y, z = centre
        low = (lowest(x - radius), lowest(y - radius), lowest(z - radius))
        high = (highest(x + radius), highest(y + radius), highest(z + radius))
        for block in range(len(obstacles.boxes) // 6):
            candidates = _overlapping(obstacles.boxes, block, low, high)
            if len(world.ignored):
                candidates &= ~world.ignored[index, block]
            candidates &= (1 << min(WIDTH, len(obstacles.table) - block * WIDTH)) - 1
            while candidates:
                other = block * WIDTH + first_lane(candidates)
                candidates &= candidates - 1
                obstacle = obstacles.table[other]
                inverse = read_frame(obstacle["inverse"])
                sphere, end = integer(part["root"]), part["root"] + root["size"]
                suspects = 0
                while sphere < end:
                    ball = model.spheres[sphere]
                    point = transform(inverse, transform(frame, read_vector(ball["centre"])))
                    lanes = within(obstacles, obstacle, point, grown + ball["radius"])
                    lanes &= -1 if query & LIST_HITS else ~colliding
                    lanes &= ~suspects
                    if lanes and ball["size"] == 1 and _is_exact(world.exact):
                        suspects |= lanes
                    elif lanes and ball["size"] == 1:
                        colliding |= lanes
                        if query & STOP_AT_FIRST:
                            return colliding, count
                        if query & LIST_HITS:
                            count = _note(scratch.hits, count, index, sphere, -1, other)
                    sphere += 1 if lanes else ball["size"]
                if suspects:
                    touch = Touch(index, integer(-1), other)
                    lanes, count = _refine(world, world.exact, touch, suspects, grown, query, count)
                    colliding |= lanes
                    if lanes and query & STOP_AT_FIRST:
                        return colliding, count
    return colliding, count


@inline
def _next_touching(
    spheres: Array, sphere: int, end: int, point: Vector, radius: Lanes, finest: float, wanted: int
) -> tuple[int, int]:
    """The next sphere before `end`, a leaf or no larger than `finest`, that meets a ball."""
    while sphere < end:
        ball = spheres[sphere]
        lanes = _closer(point, read_vector(ball["centre"]), radius + ball["radius"]) & wanted
        if lanes and (ball["size"] == 1 or ball["radius"] <= finest):
            return sphere, lanes
        sphere += 1 if lanes else ball["size"]
    return end, 0


@inline
def _against_itself(
    world: World, padding: Lanes, query: int, colliding: int, count: int
) -> tuple[int, int]:
    model, scratch = world.model, world.scratch
    for pair in range(len(model.pairs)):
        a, b = model.pairs[pair, 0], model.pairs[pair, 1]
        sphere, first = integer(model.parts[a]["root"]), integer(model.parts[b]["root"])
        centre_a, centre_b = load_vector(scratch.bounds, 4 * a), load_vector(scratch.bounds, 4 * b)
        if not _closer(
            centre_a, centre_b, load(scratch.bounds, 4 * a + 3) + load(scratch.bounds, 4 * b + 3)
        ):
            continue
        grown = padding
        if query & SWEPT:
            grown = padding + _travel(model.levers, len(model.parts) + pair, scratch.slack)
        frame_a = segment_frame(scratch.frames, model.parts[a]["segment"])
        relative = seen_from(segment_frame(scratch.frames, model.parts[b]["segment"]), frame_a)
        last, end = sphere + model.spheres[sphere]["size"], first + model.spheres[first]["size"]
        suspects = 0
        while sphere < last:
            ball = model.spheres[sphere]
            point, radius = transform(relative, read_vector(ball["centre"])), grown + ball["radius"]
            wanted, finest = (
                (-1 if query & LIST_HITS else ~colliding) & ~suspects,
                ball["radius"] * (ball["size"] > 1),
            )
            other, lanes = _next_touching(model.spheres, first, end, point, radius, finest, wanted)
            descend = lanes != 0
            while lanes and ball["size"] == 1:
                if _is_exact(world.exact):
                    suspects, wanted = suspects | lanes, wanted & ~lanes
                else:
                    colliding |= lanes
                    if query & STOP_AT_FIRST:
                        return colliding, count
                    if not query & LIST_HITS:
                        wanted = ~colliding
                    count = _note(scratch.hits, count, a, sphere, b, other)
                other, lanes = _next_touching(
                    model.spheres, other + 1, end, point, radius, 0.0, wanted
                )
            sphere += 1 if descend else ball["size"]
        if suspects:
            touch = Touch(integer(a), integer(b), integer(-1))
            lanes, count = _refine(world, world.exact, touch, suspects, grown, query, count)
            colliding |= lanes
            if lanes and query & STOP_AT_FIRST:
                return colliding, count
    return colliding, count


@inner
def collide(world: World, padding: float, query: int) -> tuple[int, int]:
    """The lanes of `scratch.poses` with less clearance than `padding`, and the number of hits."""
    _place_segments(world.model.segments, world.scratch.poses, world.scratch.frames)
    colliding, count = _against_obstacles(world, spread(padding), query)
    if query & STOP_AT_FIRST and colliding:
        return colliding, count
    return _against_itself(world, spread(padding * SELF_SHARE), query, colliding, count)
