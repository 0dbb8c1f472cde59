"""Forward kinematics and Jacobians of a tree, in float64."""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, inner, kernel, lean
from brachis.compiled.trigonometry import FLOAT64_SERIES, sin_cos
from brachis.compiled.vectors import (
    Frame,
    Vector,
    about_axis,
    add,
    compose,
    cross,
    from_quaternion,
    read_frame,
    read_vector,
    rotate,
    scale,
    subtract,
    transform,
    write_frame,
)

FIXED, REVOLUTE, PRISMATIC, FLOATING = range(4)

LINK = np.dtype(
    [
        ("parent", "i8"),
        ("origin", "f8", (4, 4)),
        ("kind", "i8"),
        ("axis", "f8", (3,)),
        ("coordinate", "i8"),
        ("multiplier", "f8"),
        ("offset", "f8"),
    ],
    align=True,
)


@inline
def _joint_frame(links: Array, frames: Array, index: int) -> Frame:
    """The world frame of a link's joint, before the joint moves."""
    link = links[index]
    origin = read_frame(link["origin"])
    if link["parent"] < 0:
        return origin
    return compose(read_frame(frames[link["parent"]]), origin)


@inner
def place(links: Array, pose: Array, frames: Array) -> None:
    """Write each link's world transform for one pose (D,) into `frames` (L, 4, 4)."""
    for index in range(len(links)):
        link = links[index]
        frame = _joint_frame(links, frames, index)
        at, axis = link["coordinate"], read_vector(link["axis"])
        if link["kind"] == FLOATING:
            x, y, z = from_quaternion(pose[at + 3], pose[at + 4], pose[at + 5], pose[at + 6])
            frame = compose(frame, (x, y, z, (pose[at], pose[at + 1], pose[at + 2])))
        elif link["kind"] != FIXED:
            amount = link["multiplier"] * pose[at] + link["offset"]
            if link["kind"] == PRISMATIC:
                frame = (frame[0], frame[1], frame[2], transform(frame, scale(axis, amount)))
            else:
                sin, cos = sin_cos(amount, FLOAT64_SERIES)
                x, y, z, origin = frame
                if axis[0] == 0 and axis[1] == 0:  # as most are, in a fifth of the work
                    sin = sin * axis[2]
                    x, y = add(scale(x, cos), scale(y, sin)), subtract(scale(y, cos), scale(x, sin))
                else:
                    x, y, z = about_axis(axis, cos, sin)
                    x, y, z = rotate(frame, x), rotate(frame, y), rotate(frame, z)
                frame = x, y, z, origin
        write_frame(frames[index], frame)
        frames[index, 3, 3] = 1.0


@inline
def _add_column(jacobian: Array, column: int, linear: Vector, angular: Vector) -> None:
    for row in range(3):
        jacobian[row, column] += linear[row]
        jacobian[row + 3, column] += angular[row]


@inner
def add_jacobian(
    links: Array, pose: Array, frames: Array, index: int, point: Vector, sign: float, out: Array
) -> None:
    """Add `sign` times the Jacobian (6, D) of a world `point` that rides on link `index`."""
    still = (0.0, 0.0, 0.0)
    while index >= 0:
        link = links[index]
        frame, at = read_frame(frames[index]), link["coordinate"]
        lever = subtract(point, frame[3])
        if link["kind"] == FLOATING:
            joint = _joint_frame(links, frames, index)
            x, y, z, w = pose[at + 3], pose[at + 4], pose[at + 5], pose[at + 6]
            gain = 2 * sign / (x * x + y * y + z * z + w * w)
            # ω = 2 q̇ q* / |q|², one column for each component of q̇.
            turns = ((w, z, -y), (-z, w, x), (y, -x, w), (-x, -y, -z))
            for k in range(3):
                _add_column(out, at + k, scale(joint[k], sign), still)
            for k in range(4):
                spin = scale(rotate(joint, turns[k]), gain)
                _add_column(out, at + 3 + k, cross(spin, lever), spin)
        elif link["kind"] != FIXED:
            axis = scale(rotate(frame, read_vector(link["axis"])), sign * link["multiplier"])
            if link["kind"] == PRISMATIC:
                _add_column(out, at, axis, still)
            else:
                _add_column(out, at, cross(axis, lever), axis)
        index = link["parent"]


@lean
def place_batch(links: Array, poses: Array, frames: Array) -> None:
    """Poses (N, D) to `frames` (N, L, 4, 4)."""
    for n in range(len(poses)):
        place(links, poses[n], frames[n])


@kernel
def locate_batch(links: Array, poses: Array, chosen: Array, points: Array) -> None:
    """Poses (N, D) to the origins `points` (N, P, 3) of the `chosen` (P,) links."""
    frames = np.zeros((len(links), 4, 4))
    for n in range(len(poses)):
        place(links, poses[n], frames)
        for p in range(len(chosen)):
            for k in range(3):
                points[n, p, k] = frames[chosen[p], k, 3]


@kernel
def jacobian_batch(links: Array, poses: Array, index: int, jacobians: Array) -> None:
    """Add the Jacobians of one link's origin at poses (N, D) to `jacobians` (N, 6, D)."""
    frames = np.zeros((len(links), 4, 4))
    for n in range(len(poses)):
        place(links, poses[n], frames)
        add_jacobian(
            links, poses[n], frames, index, read_frame(frames[index])[3], 1.0, jacobians[n]
        )
