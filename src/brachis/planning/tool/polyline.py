"""The states that the tool must pass through, from where it starts, joined by straight lines."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.kinematics.euler import steady_signs
from brachis.planning.tool.outline import distinct, simplified
from brachis.planning.tool.tool import DIRECTION, FRAME, LEVER, POINT, Tool

# Shares of the tolerance.
SAME, SAG = 0.1, 0.03  # within which two points are one; by which a chord may miss its arc
VISIBLE = 0.4  # by which a point stands out from a smooth curve, to be a corner
NOISE = 1.5  # within which a point that lies off a chord is no corner, and adds no length
SHARP, REVERSAL = 0.2, 2.4  # radians of turning: any point is then a corner; the tool must stop
MOSTLY_TURNING = 0.3  # the tip's share of a move, below which the joints set its pace
MOST_POINTS = 4_000_000


class Polyline:
    """A point's *place* is how far along it lies, with turning counted by `LEVER`.

    Attributes:
        states, places: (N, size) and (N,). The first is the start's.
        metres: (N,), how far the tip has gone.
        numbers: (N,), where each lies among the user's points. A start before those is -1.
        corners, turns: The places at which the tool may have to stop, and the radians there.
        stops: Those at which it must.
        turning: (N - 1,), the segments on which the tool mostly turns, at the joints' own pace.
    """

    def __init__(self, tool: Tool) -> None:
        goal, tolerance = tool.goal, tool.goal.tolerance
        states = np.vstack([tool.states(tool.start[None]), tool.given()])
        if tool.size == FRAME:
            states[:, 3:] *= steady_signs(states[:, 3:])
        kept = distinct(states, SAME * tolerance)
        states, numbers = states[kept], np.maximum(kept - 1.0, -1)
        if len(states) < 2:
            raise InputError(
                f"{goal.label} goes nowhere: all its points are where the link starts."
            )
        if kept[1] > 1:
            numbers[0] = 0
        if tool.size == DIRECTION:
            opposed = np.vecdot(states[1:, 3:], states[:-1, 3:]) < -(1 - 1e-6) * LEVER**2
            if opposed.any():
                raise InputError(
                    f"{goal.label} turns the tool right round on the way to point "
                    f"{numbers[opposed.argmax() + 1]:.0f}, and does not say which way. Add a point "
                    "between, or check `axis` and `toward`."
                )
        if goal.smooth:
            states, numbers = _splined(states, numbers, SAG * tolerance)
        vertices, among = simplified(states, NOISE * tolerance)
        chords = np.diff(states[vertices], axis=0)
        places, metres = (_lengths(states[:, :n], vertices, among, chords) for n in (None, POINT))
        self.states, shares = _along_arcs(states, SAG * tolerance)
        self.places, self.metres, self.numbers = (
            np.interp(shares, np.arange(len(states)), each) for each in (places, metres, numbers)
        )
        stays = _stays(chords, tolerance)
        if numbers[0] < 0 == numbers[vertices[1]] < numbers[-1]:  # the way to the first point
            stays[0] |= np.linalg.norm(chords[0, :3]) < MOSTLY_TURNING * np.linalg.norm(chords[0])
        self.turning = stays[np.searchsorted(places[vertices[1:]], self.places[1:] - 1e-12)]
        turns, is_corner, is_stop = _corners(states, vertices, stays, tolerance)
        inner = places[vertices[1:-1]]
        self.corners, self.turns, self.stops = inner[is_corner], turns[is_corner], inner[is_stop]
        self.length, self.label = float(self.places[-1]), goal.label

    def at(self, places: Array) -> Array:
        """(M, size)."""
        return np.column_stack([np.interp(places, self.places, each) for each in self.states.T])

    def where(self, place: float) -> str:
        """In the user's terms."""
        number, metres = (np.interp(place, self.places, x) for x in (self.numbers, self.metres))
        x, y, z = self.at(np.array([place]))[0, :3].round(4) + 0.0
        nearest = max(round(number), 0)
        there = abs(np.interp(nearest, self.numbers, self.places) - place) < 2e-3
        point = f"at point {nearest}" if there else f"on the way to point {int(number + 1)}"
        return f"{point}, {metres:.4g} m along, at ({x:g}, {y:g}, {z:g})"


def _lengths(states: Array, vertices: Array, among: Array, chords: Array) -> Array:
    """(N,), along the `chords`. A little is along the points, so that it always rises."""
    ways = np.r_[0, np.linalg.norm(chords[:, : states.shape[1]], axis=1).cumsum()]
    raw = np.r_[0, np.linalg.norm(np.diff(states, axis=0), axis=1).cumsum()]
    return 0.98 * np.interp(among, np.arange(len(ways)), ways) + 0.02 * np.interp(
        raw, raw[vertices], ways
    )


def _stays(steps: Array, tolerance: float) -> Array:
    moves = np.linalg.norm(steps[:, :3], axis=1)
    return (moves < tolerance) & (moves < 0.05 * np.linalg.norm(steps, axis=1))


def _corners(states: Array, vertices: Array, stays: Array, tolerance: float) -> tuple[Array, ...]:
    """For the inner `vertices`: the radians of turning, which are corners, and which stops."""
    steps, chords = np.diff(states, axis=0), np.diff(states[vertices], axis=0)
    lengths, at = np.linalg.norm(steps, axis=1), vertices[1:-1]
    angles = np.minimum(_angles(steps)[at - 1], _angles(chords))
    sags = angles * np.minimum(lengths[at - 1], lengths[at]) / 8
    reverses = np.where(stays[1:], angles, _angles(chords[:, :3])) > REVERSAL
    stops = reverses | (stays[1:] != stays[:-1])
    return angles, stops | (angles > SHARP) | (sags > VISIBLE * tolerance), stops


def _angles(vectors: Array) -> Array:
    """(N - 1,), between each and the next."""
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-300)
    return 2 * np.arcsin((np.linalg.norm(np.diff(units, axis=0), axis=1) / 2).clip(0, 1))


def _divided(counts: Array) -> Array:
    """The ends, counted in segments, of so many parts of each."""
    at = np.r_[0, np.ceil(counts).clip(1).cumsum()]
    if at[-1] > MOST_POINTS:
        raise InputError("The ToolPath bends or turns too much for its tolerance. Raise that.")
    return np.interp(np.arange(at[-1] + 1), at, np.arange(len(at)))


def _along_arcs(states: Array, sag: float) -> tuple[Array, Array]:
    """With more points where the tool turns far, so that it does so at an even rate; and where
    each lies among the old ones."""
    if states.shape[1] == POINT:
        return states, np.arange(len(states))
    radius = LEVER * (2 if states.shape[1] == FRAME else 1)
    arcs = _angles(states[:, 3:])
    shares = _divided(arcs / np.sqrt(8 * sag / radius))
    segments = np.minimum(shares.astype(np.int64), len(arcs) - 1)
    ahead, arcs = (shares - segments)[:, None], arcs[segments, None] / np.pi
    finer = (1 - ahead) * states[segments] + ahead * states[segments + 1]
    ends = zip((1 - ahead, ahead), (states[segments, 3:], states[segments + 1, 3:]), strict=True)
    finer[:, 3:] = sum(share * np.sinc(share * arcs) * end for share, end in ends) / np.sinc(arcs)
    return finer, shares


def _splined(states: Array, numbers: Array, sag: float) -> tuple[Array, Array]:
    """Close points on a spline through the user's. The way to the first stays straight."""
    from scipy.interpolate import CubicSpline

    first = int(numbers[0] < 0)
    if len(own := states[first:].copy()) < 3:
        return states, numbers
    chords = np.linalg.norm(np.diff(own, axis=0), axis=1)
    closed, places = np.abs(own[-1] - own[0]).max() < 4 * sag, np.r_[0, chords.cumsum()]
    own[-1] = own[0] if closed else own[-1]
    spline = CubicSpline(places, own, bc_type="periodic" if closed else "not-a-knot")
    bends = np.linalg.norm(spline(places, 2), axis=1)
    shares = _divided(chords * np.sqrt(np.maximum(bends[1:], bends[:-1]) / (8 * sag)))
    finer = spline(np.interp(shares, np.arange(len(own)), places))
    if own.shape[1] > POINT:
        radius = np.linalg.norm(own[0, 3:])
        finer[:, 3:] *= radius / np.linalg.norm(finer[:, 3:], axis=1, keepdims=True)
    numbered = np.interp(shares, np.arange(len(own)), numbers[first:])
    return np.vstack([states[:first], finer]), np.r_[numbers[:first], numbered]
