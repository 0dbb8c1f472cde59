"""The contact wrenches and joint efforts that carry out a motion.

With several contacts these are not unique, so each limb but the first has a wrench of its own
among the motion's coordinates. Whatever the body needs beyond those is shared out among all the
contacts. The equations of motion therefore hold at every instant of a stance, by construction.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.bodies.dynamics import (
    GRAVITY,
    STILL,
    add_efforts,
    add_wrench,
    needed_wrenches,
    read_at,
    write_at,
)
from brachis.compiled.borrowed import borrowed
from brachis.compiled.jit import inner, kernel
from brachis.compiled.lanes import WIDTH, in_lanes
from brachis.compiled.vectors import add, cross, read_frame, scale, subtract, unrotate
from brachis.kinematics.forward import place

LEVER = 0.1  # metres: wrenches are in units of the robot's weight, and its weight times this
NUDGE = 1e-6


@borrowed
class Carried(NamedTuple):
    """A tree with its masses, and its C limbs at T moments.

    Attributes:
        carriers: (C,) the limbs' links.
        soles: (T, C, 4, 4), where each stands.
        shares: (T, C), from 0 as a limb lands or leaves to 1 when it is firmly planted.
    """

    links: Array
    masses: Array
    weight: float
    carriers: Array
    soles: Array
    shares: Array


@inner
def _load(
    carried: Carried, t: int, state: Array, frames: Array, work: Array, wrenches: Array, out: Array
) -> None:
    """Fill `out`: each limb's wrench, what is left unsupplied, and the efforts."""
    links, weight, soles, shares = (
        carried.links,
        carried.weight,
        carried.soles[t],
        carried.shares[t],
    )
    count, origin = len(shares), read_frame(frames[0])[3]
    size = state.shape[1] - 6 * (count - 1)
    pivot = scale(
        needed_wrenches(links, carried.masses, state, frames, work, wrenches), GRAVITY / weight
    )
    force, moment, total = STILL, STILL, 0.0
    for index in range(len(links)):
        force, moment = (
            add(force, read_at(wrenches, index, 0)),
            add(moment, read_at(wrenches, index, 3)),
        )
    for limb in range(count):
        total += shares[limb]
    if total > 0:
        pivot = STILL
    for limb in range(count):
        lever, own_force, own_moment = subtract(read_frame(soles[limb])[3], origin), STILL, STILL
        if limb > 0:
            at = size + 6 * (limb - 1)
            own_force = scale(read_at(state, 0, at), shares[limb] * weight)
            own_moment = scale(read_at(state, 0, at + 3), shares[limb] * weight * LEVER)
        write_at(work, limb, 0, own_force)
        write_at(work, limb, 3, own_moment)
        force = subtract(force, own_force)
        moment = subtract(moment, add(own_moment, cross(lever, own_force)))
        if total > 0:
            pivot = add(pivot, scale(lever, shares[limb] / total))
    moment = subtract(moment, cross(pivot, force))

    for column in range(out.shape[1]):
        out[0, column] = 0.0
    if total == 0:
        write_at(out, 0, 6 * count, scale(force, 1 / weight))
        write_at(out, 0, 6 * count + 3, scale(moment, 1 / (weight * LEVER)))
    for limb in range(count if total > 0 else 0):
        sole, share = read_frame(soles[limb]), shares[limb] / total
        push = add(read_at(work, limb, 0), scale(force, share))
        twist = add(read_at(work, limb, 3), scale(moment, share))
        write_at(out, 0, 6 * limb, scale(unrotate(sole, push), 1 / weight))
        write_at(out, 0, 6 * limb + 3, scale(unrotate(sole, twist), 1 / (weight * LEVER)))
        twist = add(twist, cross(subtract(sole[3], origin), push))
        add_wrench(wrenches, carried.carriers[limb], scale(push, -1.0), scale(twist, -1.0))
    add_efforts(links, frames, wrenches, out[0, 6 * count + 6 :])


@kernel
def loads(carried: Carried, states: Array, orders: int) -> tuple[Array, Array]:
    """For `states` (T, 3, X): the loads (T, K), and their gradients (T, K, orders, X).

    The K loads are each limb's wrench in its sole's frame; in flight, the wrench about the centre
    of mass that nothing supplies; and the D efforts, in N m or N.
    """
    links, width, count = carried.links, states.shape[2], len(carried.carriers)
    size = width - 6 * (count - 1)
    values = np.empty((len(states), 6 * count + 6 + size))
    gradients = np.zeros((len(states), values.shape[1], orders, width))
    frames, work = np.zeros((len(links), 4, 4)), np.empty((len(links), 9))
    wrenches = np.empty((len(links), 6))
    for t in range(len(states)):
        place(links, states[t, 0], frames)
        _load(carried, t, states[t], frames, work, wrenches, values[t : t + 1])
    if orders:
        _differentiate(carried, states, size, values, gradients)
    return values, gradients


@kernel
def _differentiate(
    carried: Carried, states: Array, size: int, values: Array, gradients: Array
) -> None:
    """By forward differences, with another number nudged in each lane."""
    links, (_, count, orders, width) = carried.links, gradients.shape
    given, found = np.empty((3, width * WIDTH)), np.empty((1, count * WIDTH))
    state, frames = in_lanes(given), in_lanes(np.empty((len(links), 4, 4 * WIDTH)))
    work = in_lanes(np.empty((len(links), 9 * WIDTH)))
    wrenches, nudges = in_lanes(np.empty((len(links), 6 * WIDTH))), orders * width
    for t in range(len(states)):
        for first in range(0, nudges, WIDTH):
            for order in range(3):
                for d in range(width):
                    state[order, d] = states[t, order, d]
            for lane in range(min(WIDTH, nudges - first)):
                given[(first + lane) // width, (first + lane) % width * WIDTH + lane] += NUDGE
            if first < size + WIDTH:  # after that, the pose stays
                place(links, state[0], frames)
            _load(carried, t, state, frames, work, wrenches, in_lanes(found))
            for lane in range(min(WIDTH, nudges - first)):
                order, d = (first + lane) // width, (first + lane) % width
                for k in range(count if d < size or order == 0 else 0):
                    gradients[t, k, order, d] = (found[0, k * WIDTH + lane] - values[t, k]) / NUDGE
