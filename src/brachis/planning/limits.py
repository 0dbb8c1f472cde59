"""A cubic curve against a robot's position, velocity and acceleration limits, exactly."""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, lean
from brachis.spline import cubic_terms

ROUNDING = 1e-9


@inline
def _overshoot(
    poses: Array, slopes: Array, piece: int, d: int, lower: float, upper: float
) -> float:
    """How far one coordinate of one piece passes its limits where it turns round."""
    value, slope, square, cubic = cubic_terms(poses, slopes, piece, d)
    pivot = -square - np.copysign(np.sqrt(max(square * square - 3 * cubic * slope, 0.0)), square)
    worst = 0.0
    for u in (pivot / (3 * cubic), slope / pivot):
        if 0 < u < 1:
            turn = value + u * (slope + u * (square + u * cubic))
            worst = max(worst, lower - turn, turn - upper)
    return worst


@lean
def keep_inside(poses: Array, slopes: Array, lower: Array, upper: Array) -> tuple[float, int, int]:
    """Clip the poses; and where a piece passes a limit, flatten slopes until it does not.

    A piece lies between its Bézier points, so a slope of three times the room is safe. Returns the
    worst excess, with its step and coordinate.
    """
    worst, worst_step, joint = 0.0, 0, 0
    for d in range(len(lower)):
        piece, steep = 0, False
        for step in range(len(poses)):
            excess = max(lower[d] - poses[step, d], poses[step, d] - upper[d])
            if excess > worst:
                worst, worst_step, joint = excess, step, d
            poses[step, d] = min(max(poses[step, d], lower[d]), upper[d])
            steep |= abs(slopes[step, d]) > -3 * excess
        while steep and piece < len(poses) - 1:
            excess = _overshoot(poses, slopes, piece, d, lower[d], upper[d])
            if excess <= ROUNDING:
                piece += 1
                continue
            if excess > worst:
                worst, worst_step, joint = excess, piece, d
            before = slopes[piece, d], slopes[piece + 1, d]
            for step in (piece, piece + 1):
                room = 3 * min(poses[step, d] - lower[d], upper[d] - poses[step, d])
                slopes[step, d] = min(max(slopes[step, d], -room), room)
            changed = before != (slopes[piece, d], slopes[piece + 1, d])
            piece = max(piece - 1, 0) if changed else piece + 1  # the piece before shares a slope
    return worst, worst_step, joint


@lean
def shortest_step(
    poses: Array, slopes: Array, velocities: Array, accelerations: Array
) -> tuple[float, int]:
    """The fewest seconds a step that keep within these limits, and the joint that binds."""
    shortest = (0.0, 0)
    for d in range(poses.shape[1]):
        speed = bend = 0.0
        for piece in range(len(poses) - 1):
            _, slope, square, cubic = cubic_terms(poses, slopes, piece, d)
            speed = max(speed, abs(slope), abs(slopes[piece + 1, d]))
            bend = max(bend, abs(2 * square), abs(2 * square + 6 * cubic))
            if square * (square + 3 * cubic) < 0:  # the speed peaks inside the piece
                speed = max(speed, abs(slope - square * square / (3 * cubic)))
        needed = max(speed / velocities[d], np.sqrt(bend / accelerations[d]))
        if needed > shortest[0]:
            shortest = (needed, d)
    return shortest
