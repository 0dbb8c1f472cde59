"""Which of sixteen poses collide. Every query about a body in a scene goes through `collide`."""

from typing import Any, NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.bodies.kinematics import FLOATING, PRISMATIC
from brachis.compiled.jit import inline, inner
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
    sin_cos,
    spread,
    store,
    store_vector,
)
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
    subtract,
    transform,
)
from brachis.world.obstacles import Obstacles, within
from brachis.world.rig import Rig

# What a caller wants to know, as flags. With none, each lane's answer.
STOP_AT_FIRST = 1  # only whether any lane collides
LIST_HITS = 2  # every sphere that does, in `hits`
SWEPT = 4  # for all poses within `slack` of each lane's
WITH_BASE = 8  # also for the parts that never move

SELF_SHARE = 0.25  # links pass each other closely by design, so they get this share of a padding
MOST_HITS = 4096

# `other` is an obstacle if `other_part` is -1, and else a sphere of that part.
HIT = np.dtype([("part", "i4"), ("sphere", "i4"), ("other_part", "i4"), ("other", "i4")])


class Scratch(NamedTuple):
    """One thread's working memory. All but the last two are rows of lanes."""

    poses: Array  # input, a row a coordinate
    slack: Array  # input to SWEPT, a row a coordinate
    frames: Array  # twelve rows a segment
    bounds: Array  # four rows a part: its centre, and how far it may travel
    near: Array  # three rows a sphere
    chosen: Array
    hits: Array


class World(NamedTuple):
    """A body in a scene.

    Attributes:
        ignored: (P or 0, blocks), a bit for each obstacle that a part may touch.
        shift: (D,), taken off poses so that float32 stays precise far from the origin.
    """

    rig: Rig
    obstacles: Obstacles
    ignored: Array
    shift: Array
    scratch: Scratch


def new_scratch(rig: Rig) -> Scratch:
    size, spheres = rig.levers.shape[1], len(rig.spheres)
    rows = (size, size, 12 * len(rig.segments), 4 * len(rig.parts), 3 * spheres)
    poses, slack, frames, bounds, near = map(lane_array, rows)
    chosen, hits = np.zeros(spheres, np.int32), np.zeros(MOST_HITS, HIT)
    for axis in range(3):
        frames[4 * axis] = 1.0
    return Scratch(poses, slack, frames, bounds, near, chosen, hits)


@inline
def segment_frame(frames: Array, segment: int) -> Frame:
    row = 12 * segment
    x, y = load_vector(frames, row), load_vector(frames, row + 3)
    return x, y, load_vector(frames, row + 6), load_vector(frames, row + 9)


@inline
def sphere_centre(spheres: Array, sphere: int) -> Vector:
    return spheres[sphere, 0], spheres[sphere, 1], spheres[sphere, 2]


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
            sin, cos = sin_cos(amount)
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
def _overlapping(boxes: Array, block: int, low: Vector, high: Vector) -> int:
    """Which of a block of obstacles have boxes that meet this one."""
    under = subtract(load_vector(boxes, 6 * block), high)
    over = subtract(low, load_vector(boxes, 6 * block + 3))
    x, y, z = maximum(under[0], over[0]), maximum(under[1], over[1]), maximum(under[2], over[2])
    return maximum(maximum(x, y), z) < 0.0


@inline
def _against_obstacles(world: World, padding: Lanes, query: int) -> tuple[int, int]:
    rig, obstacles, scratch = world.rig, world.obstacles, world.scratch
    colliding, count = 0, 0
    for index in range(len(rig.parts)):
        part = rig.parts[index]
        frame = segment_frame(scratch.frames, part["segment"])
        centre = transform(frame, read_vector(part["centre"]))
        travel = _travel(rig.levers, index, scratch.slack) if query & SWEPT else spread(0.0)
        store_vector(scratch.bounds, 4 * index, centre)
        store(scratch.bounds, 4 * index + 3, travel)
        if part["segment"] == 0 and not query & WITH_BASE:
            continue
        grown = padding + travel
        radius = grown + part["radius"]
        x, y, z = centre
        low = (lowest(x - radius), lowest(y - radius), lowest(z - radius))
        high = (highest(x + radius), highest(y + radius), highest(z + radius))
        for block in range(len(obstacles.boxes) // 6):
            candidates = _overlapping(obstacles.boxes, block, low, high)
            if len(world.ignored):
                candidates &= ~world.ignored[index, block]
            while candidates:
                other = block * WIDTH + first_lane(candidates)
                candidates &= candidates - 1
                obstacle = obstacles.table[other]
                inverse = read_frame(obstacle["inverse"])
                settled = 0 if query & LIST_HITS else colliding
                if not within(obstacles, obstacle, transform(inverse, centre), radius) & ~settled:
                    continue
                local = compose(inverse, frame)
                for sphere in range(part["first"], part["last"]):
                    point = transform(local, sphere_centre(rig.spheres, sphere))
                    lanes = within(obstacles, obstacle, point, grown + rig.spheres[sphere, 3])
                    colliding |= lanes
                    if query & LIST_HITS and lanes:
                        count = _note(scratch.hits, count, index, sphere, -1, other)
                if query & STOP_AT_FIRST and colliding:
                    return colliding, count
    return colliding, count


@inline
def _choose_near(world: World, part: Any, centre: Vector, radius: Lanes, first: int) -> int:
    """List, from `first` on, the part's spheres that come within `radius` of `centre`."""
    spheres, scratch = world.rig.spheres, world.scratch
    frame = segment_frame(scratch.frames, part["segment"])
    for sphere in range(part["first"], part["last"]):
        point = transform(frame, sphere_centre(spheres, sphere))
        store_vector(scratch.near, 3 * first, point)
        scratch.chosen[first] = sphere
        first += _closer(point, centre, radius + spheres[sphere, 3]) != 0
    return first


@inline
def _against_itself(world: World, padding: Lanes, query: int, count: int) -> tuple[int, int]:
    rig, scratch = world.rig, world.scratch
    colliding = 0
    for pair in range(len(rig.pairs)):
        a, b = rig.pairs[pair, 0], rig.pairs[pair, 1]
        part_a, part_b = rig.parts[a], rig.parts[b]
        centre_a, centre_b = load_vector(scratch.bounds, 4 * a), load_vector(scratch.bounds, 4 * b)
        grown = padding + load(scratch.bounds, 4 * a + 3) + load(scratch.bounds, 4 * b + 3)
        if not _closer(centre_a, centre_b, grown + (part_a["radius"] + part_b["radius"])):
            continue
        if query & SWEPT:
            grown = padding + _travel(rig.levers, len(rig.parts) + pair, scratch.slack)
        middle = _choose_near(world, part_a, centre_b, grown + part_b["radius"], 0)
        if middle == 0:
            continue
        end = _choose_near(world, part_b, centre_a, grown + part_a["radius"], middle)
        for i in range(middle):
            sphere, point = scratch.chosen[i], load_vector(scratch.near, 3 * i)
            radius = grown + rig.spheres[sphere, 3]
            for j in range(middle, end):
                other = scratch.chosen[j]
                reach = radius + rig.spheres[other, 3]
                lanes = _closer(point, load_vector(scratch.near, 3 * j), reach)
                colliding |= lanes
                if query & LIST_HITS and lanes:
                    count = _note(scratch.hits, count, a, sphere, b, other)
        if query & STOP_AT_FIRST and colliding:
            break
    return colliding, count


@inner
def collide(world: World, padding: float, query: int) -> tuple[int, int]:
    """The lanes of `scratch.poses` with less clearance than `padding`, and the number of hits."""
    _place_segments(world.rig.segments, world.scratch.poses, world.scratch.frames)
    colliding, count = _against_obstacles(world, spread(padding), query)
    if query & STOP_AT_FIRST and colliding:
        return colliding, count
    with_itself, count = _against_itself(world, spread(padding * SELF_SHARE), query, count)
    return colliding | with_itself, count
