"""Inverse dynamics of a tree, by Newton and Euler's equations in the world's axes.

A wrench is a force, then its moment. Gravity pulls along the world's −z. States may be lanes.
"""

import numpy as np

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.compiled.jit import inline, inner
from brachis.compiled.vectors import (
    Vector,
    add,
    cross,
    dot,
    read_frame,
    read_vector,
    rotate,
    scale,
    subtract,
    unrotate,
)
from brachis.kinematics.forward import FIXED, FLOATING, PRISMATIC, REVOLUTE

GRAVITY = 9.81
MASS = np.dtype([("mass", "f8"), ("centre", "f8", (3,)), ("inertia", "f8", (3, 3))])
STILL = (0.0, 0.0, 0.0)


def mass_table(robot: Robot) -> Array:
    """Each link's `MASS` record."""
    table = np.empty(len(robot.masses), MASS)
    table["mass"], table["centre"] = robot.masses, robot.mass_centres
    table["inertia"] = robot.inertias
    return table


@inline
def read_at(array: Array, row: int, first: int) -> Vector:
    return array[row, first], array[row, first + 1], array[row, first + 2]


@inline
def write_at(array: Array, row: int, first: int, vector: Vector) -> None:
    array[row, first], array[row, first + 1], array[row, first + 2] = vector


@inline
def add_wrench(wrenches: Array, row: int, force: Vector, moment: Vector) -> None:
    write_at(wrenches, row, 0, add(read_at(wrenches, row, 0), force))
    write_at(wrenches, row, 3, add(read_at(wrenches, row, 3), moment))


@inline
def _turning(state: Array, order: int, at: int) -> Vector:
    """2 q⁽ⁿ⁾ q* / |q|², for the quaternion q at `at` and its derivative of this order."""
    real, imaginary = state[0, at + 3], read_at(state, 0, at)
    rate = read_at(state, order, at)
    product = subtract(scale(rate, real), scale(imaginary, state[order, at + 3]))
    return scale(
        add(product, cross(imaginary, rate)), 2 / (real * real + dot(imaginary, imaginary))
    )


@inline
def _times(matrix: Array, v: Vector) -> Vector:
    return (
        dot(read_at(matrix, 0, 0), v),
        dot(read_at(matrix, 1, 0), v),
        dot(read_at(matrix, 2, 0), v),
    )


@inner
def needed_wrenches(
    links: Array, masses: Array, state: Array, frames: Array, rates: Array, wrenches: Array
) -> Vector:
    """Write the wrench (L, 6) that each link needs, about the first link's origin.

    `state` (3, D) is a pose, its velocity and its acceleration, and `frames` are placed for it.
    Only the first link may float. `rates` (L, 9) is working memory. Returns the first moment of
    mass about the same origin.
    """
    centre, first_moment = read_frame(frames[0])[3], STILL
    for index in range(len(links)):
        link, body, frame = links[index], masses[index], read_frame(frames[index])
        parent, at = link["parent"], link["coordinate"]
        spin, spin_rate, push, lever = STILL, STILL, (0.0, 0.0, GRAVITY), STILL
        if parent >= 0:
            spin, spin_rate = read_at(rates, parent, 0), read_at(rates, parent, 3)
            lever = subtract(frame[3], read_frame(frames[parent])[3])
            carried = add(cross(spin_rate, lever), cross(spin, cross(spin, lever)))
            push = add(read_at(rates, parent, 6), carried)
        if link["kind"] == FLOATING:
            origin, square, stretch = read_frame(link["origin"]), 0.0, 0.0
            for k in range(at + 3, at + 7):
                square, stretch = (
                    square + state[0, k] * state[0, k],
                    stretch + state[0, k] * state[1, k],
                )
            spin = rotate(origin, _turning(state, 1, at + 3))
            spin_rate = rotate(origin, _turning(state, 2, at + 3))
            spin_rate = subtract(spin_rate, scale(spin, 2 * stretch / square))
            push = add(push, rotate(origin, read_at(state, 2, at)))
        elif link["kind"] != FIXED:
            axis = scale(rotate(frame, read_vector(link["axis"])), link["multiplier"])
            speed, gain = scale(axis, state[1, at]), scale(axis, state[2, at])
            if link["kind"] == PRISMATIC:
                push = add(push, add(gain, scale(cross(spin, speed), 2.0)))
            else:
                spin, spin_rate = add(spin, speed), add(spin_rate, add(gain, cross(spin, speed)))
        write_at(rates, index, 0, spin)
        write_at(rates, index, 3, spin_rate)
        write_at(rates, index, 6, push)

        force, moment = STILL, STILL
        if body["mass"] > 0:
            lever = rotate(frame, read_vector(body["centre"]))
            carried = add(cross(spin_rate, lever), cross(spin, cross(spin, lever)))
            force = scale(add(push, carried), body["mass"])
            spin, spin_rate = unrotate(frame, spin), unrotate(frame, spin_rate)
            gyroscopic = cross(spin, _times(body["inertia"], spin))
            moment = rotate(frame, add(_times(body["inertia"], spin_rate), gyroscopic))
            lever = add(lever, subtract(frame[3], centre))
            moment = add(moment, cross(lever, force))
            first_moment = add(first_moment, scale(lever, body["mass"]))
        write_at(wrenches, index, 0, force)
        write_at(wrenches, index, 3, moment)
    return first_moment


@inner
def add_efforts(links: Array, frames: Array, wrenches: Array, efforts: Array) -> None:
    """Add to `efforts` (D,) what the joints exert to supply `wrenches`, which are used up."""
    centre = read_frame(frames[0])[3]
    for index in range(len(links) - 1, -1, -1):
        link = links[index]
        force, moment = read_at(wrenches, index, 0), read_at(wrenches, index, 3)
        if link["parent"] >= 0:
            add_wrench(wrenches, link["parent"], force, moment)
        if link["kind"] == PRISMATIC or link["kind"] == REVOLUTE:
            frame = read_frame(frames[index])
            axis = scale(rotate(frame, read_vector(link["axis"])), link["multiplier"])
            moment = subtract(moment, cross(subtract(frame[3], centre), force))
            efforts[link["coordinate"]] += dot(axis, force if link["kind"] == PRISMATIC else moment)
