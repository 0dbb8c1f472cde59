"""How far one pose is from meeting the nonlinear constraints, and the Jacobian of that."""

from typing import Any, NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.borrowed import borrowed
from brachis.compiled.callback import call_python
from brachis.compiled.jit import inline, lean
from brachis.compiled.vectors import (
    Frame,
    Vector,
    compose,
    dot,
    read_frame,
    scale,
    subtract,
    unrotate,
)
from brachis.kinematics.forward import add_jacobian, place

OFFSET, AXIS, ROTATION, COORDINATE, FUNCTION = range(5)
SAME_MOMENT = 1e-12


class Block(NamedTuple):
    """`count` rows that hold from moment `first` to `last`, with a norm of at most `tolerance`.

    The frame `local` on `link` is compared with the frame `target` on `base`, or in the world if
    that is -1, along the first `count` axes of the target. A COORDINATE block has a coordinate as
    its `link`, and the value in `target[0, 0]`. A FUNCTION block has the id of a Python function.
    """

    kind: int
    count: int  # type: ignore[assignment]
    first: float
    last: float
    tolerance: float
    link: int
    base: int = -1
    local: Array = np.eye(4)
    target: Array = np.eye(4)


BLOCK = np.dtype(
    list(
        zip(
            Block._fields,
            ["i8", "i8", "f8", "f8", "f8", "i8", "i8", "(4,4)f8", "(4,4)f8"],
            strict=True,
        )
    )
)
ROW = np.dtype([("error", "f8"), ("tolerance", "f8"), ("block", "i8")])


@borrowed
class Manifold(NamedTuple):
    """Blocks on a tree, with limits, and working memory for one plan.

    The first `lasting` blocks hold over intervals, and the rest at single moments, in order.
    `linearise` fills `rows` and `gradients`. A FUNCTION block's function reads `pose`, and fills
    the first rows of `given`: the Jacobian, with the values as its last column. It may leave out
    the Jacobian if the number after the pose is zero.
    """

    links: Array
    blocks: Array
    lasting: int
    lower: Array
    upper: Array
    rows: Array
    gradients: Array
    frames: Array
    twist: Array
    pose: Array
    given: Array


@inline
def _rotation_vector(turn: Frame) -> Vector:
    x, y, z = turn[0], turn[1], turn[2]
    sines = ((y[2] - z[1]) / 2, (z[0] - x[2]) / 2, (x[1] - y[0]) / 2)
    sin, cos = np.sqrt(dot(sines, sines)), (x[0] + y[1] + z[2] - 1) / 2
    if sin < 1e-9 and cos < 0:  # half a turn: the axis is any column of R + I that is not zero
        sines = (x[0] + 1, x[1], x[2]) if x[0] > -0.9 else (y[0], y[1] + 1, y[2])
        sines = sines if dot(sines, sines) > 0.1 else (z[0], z[1], z[2] + 1)
        return scale(sines, np.pi / np.sqrt(dot(sines, sines)))
    return scale(sines, np.arctan2(sin, cos) / max(sin, 1e-300))


@inline
def _swing(axis: Vector) -> Vector:
    """The rotation vector that takes +z to `axis`."""
    sin = np.sqrt(axis[0] * axis[0] + axis[1] * axis[1])
    angle = np.arctan2(sin, axis[2])
    return scale((-axis[1], axis[0], 0.0), angle / sin) if sin > 0 else (angle, 0.0, 0.0)


@inline
def _link_rows(manifold: Manifold, block: Any, pose: Array, row: int, size: int) -> None:
    frames, twist = manifold.frames, manifold.twist
    moving = compose(read_frame(frames[block["link"]]), read_frame(block["local"]))
    target = read_frame(block["target"])
    if block["base"] >= 0:
        target = compose(read_frame(frames[block["base"]]), target)
    if size:
        for k in range(6):
            for d in range(size):
                twist[k, d] = 0.0
        add_jacobian(manifold.links, pose, frames, block["link"], moving[3], 1.0, twist)
        add_jacobian(manifold.links, pose, frames, block["base"], moving[3], -1.0, twist)
    z = unrotate(target, moving[2])
    if block["kind"] == OFFSET:
        error, k = unrotate(target, subtract(moving[3], target[3])), 0
    elif block["kind"] == AXIS:
        error, k = _swing(z), 3
    else:
        turn = (unrotate(target, moving[0]), unrotate(target, moving[1]), z, z)
        error, k = _rotation_vector(turn), 3
    for axis in range(block["count"]):
        along = target[axis]
        manifold.rows[row + axis]["error"] = error[axis]
        for d in range(size):
            velocity = (twist[k, d], twist[k + 1, d], twist[k + 2, d])
            manifold.gradients[row + axis, d] = dot(along, velocity)


@lean
def linearise(manifold: Manifold, pose: Array, moment: float, with_gradients: bool) -> int:
    """Fill the rows that apply at a moment, and count them."""
    rows, gradients = manifold.rows, manifold.gradients
    row, placed = 0, False
    low, high = manifold.lasting, len(manifold.blocks)
    while low < high:
        middle = (low + high) // 2
        early = manifold.blocks[middle]["first"] + SAME_MOMENT < moment
        low, high = (middle + 1, high) if early else (low, middle)
    while high < len(manifold.blocks) and manifold.blocks[high]["first"] - SAME_MOMENT <= moment:
        high += 1
    for turn in range(manifold.lasting + high - low):
        index = turn if turn < manifold.lasting else turn - manifold.lasting + low
        block = manifold.blocks[index]
        if not block["first"] - SAME_MOMENT <= moment <= block["last"] + SAME_MOMENT:
            continue
        count = block["count"]
        if block["kind"] == FUNCTION:
            for d in range(len(pose)):
                manifold.pose[d] = pose[d]
            manifold.pose[-1] = with_gradients
            call_python(block["link"])
            for k in range(count):
                rows[row + k]["error"] = manifold.given[k, len(pose)]
                for d in range(len(pose)):
                    gradients[row + k, d] = manifold.given[k, d]
        elif block["kind"] == COORDINATE:
            rows[row]["error"] = pose[block["link"]] - block["target"][0, 0]
            for d in range(len(pose)):
                gradients[row, d] = d == block["link"]
        else:
            if not placed:
                place(manifold.links, pose, manifold.frames)
                placed = True
            _link_rows(manifold, block, pose, row, len(pose) * with_gradients)
        for k in range(row, row + count):
            rows[k]["tolerance"], rows[k]["block"] = block["tolerance"], index
        row += count
    return row
