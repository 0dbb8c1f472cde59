"""How near a body comes to things, and which way leads off."""

from typing import Any

import numpy as np

from brachis.arrays import Array
from brachis.collision.collide import (
    LIST_HITS,
    SELF_SHARE,
    World,
    collide,
    segment_frame,
    touch_of,
)
from brachis.collision.exact import Exact, sides
from brachis.collision.sweeps import load_poses
from brachis.compiled.jit import inline, inner, integer, kernel
from brachis.compiled.lanes import (
    WIDTH,
    Lanes,
    first_lane,
    load,
    load_vector,
    maximum,
    spread,
    sqrt,
    store,
    store_vector,
    where,
    where_vector,
)
from brachis.compiled.vectors import (
    Frame,
    Vector,
    add,
    compose,
    cross,
    dot,
    read_frame,
    read_vector,
    rotate,
    scale,
    seen_from,
    subtract,
    transform,
    unrotate,
)
from brachis.geometry.convex import triple
from brachis.geometry.distance import MEASURE, ROUGH, distance
from brachis.geometry.obstacles import signed_distance
from brachis.kinematics.forward import FLOATING, PRISMATIC

# A contact is eight rows of lanes: clearance, part, point and normal.
CLEARANCE, CARRIER, POINT, NORMAL, CONTACT_ROWS = 0, 1, 2, 5, 8
MOST_CONTACTS = 96
CARRIED = 0.4  # of a gap
HULLS_STEER = 0.002  # metres apart from which hulls are as good to steer by as what is in them


@inline
def _world_centre(world: World, part: int, sphere: int) -> Vector:
    frame = segment_frame(world.scratch.frames, world.model.parts[part]["segment"])
    return transform(frame, read_vector(world.model.spheres[sphere]["centre"]))


@inline
def _moved(before: Frame, after: Frame, ball: Any) -> float:
    """A bound on how far any point in `ball` goes, as its frame changes."""
    centre, turn = triple(ball["centre"], 0), 0.0
    shift = subtract(transform(after, centre), transform(before, centre))
    for axis in range(3):
        change = subtract(after[axis], before[axis])
        turn += dot(change, change) / 2
    return np.sqrt(dot(shift, shift)) + np.sqrt(turn) * ball["radius"]


@inner
def _measure_shapes(world: World, exact: Exact, hit: Any, up_to: float) -> None:
    """Fill the contact in `exact.lanes`. Beyond `up_to`, the clearance is infinite.

    Links such as a wrist's stay close in every pose. So while the two have moved by little of
    their gap, the last contact is carried along.
    """
    touch, lanes, rows = touch_of(hit), integer(hit["sphere"]), exact.lanes
    own, mode = touch.other_part >= 0, MEASURE | ROUGH
    up_to *= SELF_SHARE if own else 1.0
    store(rows, CLEARANCE, spread(np.inf))
    ball, none = world.model.spheres[world.model.parts[touch.part]["root"]], (0.0, 0.0, 0.0)
    measured, known, witness, facing = (none, none, none, none), 0.0, none, none
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        a, b = sides(exact, world.obstacles, world.scratch.frames, touch, lane)
        relative = seen_from(b.frame, a.frame)
        if not _moved(measured, relative, ball) < CARRIED * known:
            known, point, normal = distance(exact.solids, a, b, own, up_to, HULLS_STEER, mode)
            measured, facing = relative, unrotate(b.frame, normal)
            witness = unrotate(a.frame, subtract(point, a.frame[3]))
        drift = subtract(transform(relative, witness), transform(measured, witness))
        point, normal = transform(a.frame, witness), rotate(b.frame, facing)
        rows[CLEARANCE, lane] = known + dot(facing, drift) if known < up_to else np.inf
        for axis in range(3):
            rows[POINT + axis, lane], rows[NORMAL + axis, lane] = point[axis], normal[axis]


@inline
def _measure(
    world: World, exact: Exact | None, hit: Any, up_to: float
) -> tuple[Lanes, Vector, Vector]:
    """A hit's clearance, a point of its part, and the direction in which the clearance grows."""
    if exact is None:
        return measure_spheres(world, hit, up_to)
    _measure_shapes(world, exact, hit, up_to)
    rows = exact.lanes
    return load(rows, CLEARANCE), load_vector(rows, POINT), load_vector(rows, NORMAL)


@inline
def measure_spheres(world: World, hit: Any, up_to: float) -> tuple[Lanes, Vector, Vector]:
    centre = _world_centre(world, hit["part"], hit["sphere"])
    radius = world.model.spheres[hit["sphere"]]["radius"]
    if hit["other_part"] >= 0:
        apart = subtract(centre, _world_centre(world, hit["other_part"], hit["other"]))
        length = sqrt(dot(apart, apart))
        clearance = length - (radius + world.model.spheres[hit["other"]]["radius"])
        return clearance, centre, scale(apart, 1.0 / (length + 1e-12))
    obstacle = world.obstacles.table[hit["other"]]
    inverse = read_frame(obstacle["inverse"])
    local = transform(inverse, centre)
    gap, normal = signed_distance(world.obstacles, obstacle, local, spread(up_to + radius))
    return gap - radius, centre, unrotate(inverse, normal)


@inner
def nearest_contacts(world: World, up_to: float, query: int, keys: Array, contacts: Array) -> int:
    """For the poses in the lanes: the nearest contact of each group of parts with each thing.

    Fills `keys` (N, 3) with the group, the other part or -1, and the obstacle or -1; and
    `contacts` (N · CONTACT_ROWS, WIDTH). Returns how many there are.
    """
    count = 0
    for index in range(collide(world, up_to, query | LIST_HITS)[1]):
        hit = world.scratch.hits[index]
        part, other_part = world.model.parts[hit["part"]], hit["other_part"]
        obstacle = hit["other"] if other_part < 0 else -1
        clearance, centre, normal = _measure(world, world.exact, hit, up_to)
        if not clearance < np.inf:
            continue
        slot = count - 1
        while slot >= 0 and (
            keys[slot, 0] != part["group"]
            or keys[slot, 1] != other_part
            or keys[slot, 2] != obstacle
        ):
            slot -= 1
        if slot < 0:
            if count == len(keys):
                continue
            slot, count = count, count + 1
            keys[slot, 0], keys[slot, 1], keys[slot, 2] = part["group"], other_part, obstacle
            store(contacts, slot * CONTACT_ROWS + CLEARANCE, spread(np.inf))
        row = slot * CONTACT_ROWS
        nearer = clearance < load(contacts, row + CLEARANCE)
        store(contacts, row + CLEARANCE, where(nearer, clearance, load(contacts, row + CLEARANCE)))
        store(contacts, row + CARRIER, where(nearer, hit["part"], load(contacts, row + CARRIER)))
        for at, vector in ((row + POINT, centre), (row + NORMAL, normal)):
            store_vector(contacts, at, where_vector(nearer, vector, load_vector(contacts, at)))
    return count


@inline
def new_contacts(keys: Array) -> tuple[int, int]:
    """The shape of the `contacts` that go with `keys`."""
    return len(keys) * CONTACT_ROWS, WIDTH


@inline
def _add_to(gradients: Array, coordinate: int, amounts: Lanes) -> None:
    store(gradients, coordinate, load(gradients, coordinate) + amounts)


@inner
def add_gradients(
    world: World, contacts: Array, row: int, part: int, lanes: int, sign: float, gradients: Array
) -> None:
    """Add to some `lanes` of `gradients` (D, WIDTH): how fast a contact's point, riding on `part`,
    follows its normal."""
    frames, index = world.scratch.frames, world.model.parts[part]["segment"]
    none = spread(0.0)
    point = where_vector(lanes, load_vector(contacts, row + POINT), (none, none, none))
    normal = where_vector(
        lanes, scale(load_vector(contacts, row + NORMAL), sign), (none, none, none)
    )
    while index > 0:
        segment = world.model.segments[index]
        at, axis = segment["coordinate"], load_vector(frames, 12 * index + 6)
        torque = cross(subtract(point, load_vector(frames, 12 * index + 9)), normal)
        if segment["kind"] == FLOATING:
            base = compose(segment_frame(frames, segment["parent"]), read_frame(segment["origin"]))
            push, twist = unrotate(base, normal), unrotate(base, scale(torque, 2.0))
            imaginary = load_vector(world.scratch.poses, at + 3)
            turn = add(scale(twist, load(world.scratch.poses, at + 6)), cross(twist, imaginary))
            for k in range(3):
                _add_to(gradients, at + k, push[k])
                _add_to(gradients, at + 3 + k, turn[k])
            _add_to(gradients, at + 6, -dot(twist, imaginary))
        else:
            effort = dot(axis, normal) if segment["kind"] == PRISMATIC else dot(axis, torque)
            _add_to(gradients, at, effort * segment["multiplier"])
        index = segment["parent"]


@kernel
def penetrations(
    world: World, paths: Array, begin: int, end: int, padding: float, depths: Array
) -> None:
    """Fill `depths[:, begin:end]`: the metres by which each pose's contacts lack `padding`."""
    lanes, keys = np.empty((1, WIDTH), np.float32), np.empty((MOST_CONTACTS, 3), np.int64)
    contacts = np.empty(new_contacts(keys), np.float32)
    for k in range(len(paths)):
        for first in range(begin, end, WIDTH):
            count = load_poses(world, paths[k, :end], first)
            total = spread(0.0)
            for slot in range(nearest_contacts(world, padding, 0, keys, contacts)):
                wanted = padding if keys[slot, 1] < 0 else 0.0
                total = total + maximum(
                    wanted - load(contacts, slot * CONTACT_ROWS + CLEARANCE), 0.0
                )
            store(lanes, 0, total)
            for lane in range(count):
                depths[k, first + lane] = lanes[0, lane]


@kernel
def contacts_at(world: World, pose: Array, up_to: float, query: int) -> Array:
    """(N, 4) for one pose (1, D): each clearance, its part, and the other part or the obstacle."""
    keys = np.empty((MOST_CONTACTS, 3), np.int64)
    contacts = np.empty(new_contacts(keys), np.float32)
    load_poses(world, pose, 0)
    found = np.empty((nearest_contacts(world, up_to, query, keys, contacts), 4))
    for slot in range(len(found)):
        found[slot, 0] = contacts[slot * CONTACT_ROWS + CLEARANCE, 0]
        found[slot, 1] = contacts[slot * CONTACT_ROWS + CARRIER, 0]
        found[slot, 2], found[slot, 3] = keys[slot, 1], keys[slot, 2]
    return found
