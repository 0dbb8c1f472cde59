"""Where two clips are most alike, and how the second is moved to go on from the first."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.stance import level
from brachis.learning.regression.library import Library
from brachis.learning.spaces.characters import Character, SkeletonCharacter
from brachis.learning.spaces.space import Space
from brachis.learning.travel.posing import handle_of, moved
from brachis.solvers.geodesic.kernel_field import squared_distances
from brachis.trajectory import Trajectory

GLANCE = 0.1  # seconds before and after a frame, whose poses count in how alike it is to another
FEET = 4.0  # how much more a point of a foot counts, since it cannot be slid into place
TRIMMING = 0.1  # what cutting off a second costs, in squared units of the library
MOST_CUTS = 120  # that are tried in each clip


class Cut(NamedTuple):
    """A frame of each clip, and how far apart those are in the library's unit.

    A place p of the second, upright and as a complex number, comes to `turn`·p + `shift`.
    """

    first: int
    second: int
    distance: float
    turn: complex
    shift: complex


def can_move(space: Space) -> bool:
    """Whether a clip can be put anywhere on the floor."""
    if isinstance(space, SkeletonCharacter):
        return handle_of(space) is not None
    return isinstance(space, Character)


def best_cut(
    space: Space,
    library: Library,
    clips: tuple[Trajectory, Trajectory],
    frames: tuple[range, range],
    keen: float = 1.0,
) -> Cut:
    """The most alike of the `frames` of two clips, for one who is so `keen` to keep more."""
    chosen = [np.array(each[:: 1 + len(each) // MOST_CUTS]) for each in frames]
    times = [clip.times[own] for clip, own in zip(clips, chosen, strict=True)]
    ours, theirs = (
        _glanced(space, clip, own).reshape(len(own), -1, library.origin.shape[1])
        for clip, own in zip(clips, times, strict=True)
    )
    weights = np.ones(len(library.origin))
    if isinstance(space, Character):
        weights[space.feet.points] = FEET
    weights = np.tile(weights / (3 * weights.sum()), 3)
    turns, shifts = np.ones((len(ours), len(theirs)), complex), np.zeros((len(ours), len(theirs)))
    if can_move(space):
        (a, b), middles = _centred(ours, theirs, weights)
        products = (a * weights) @ b.conj().T
        turns = np.exp(1j * np.angle(products))
        shifts = middles[0][:, None] - turns * middles[1]
        squares = (abs(a) ** 2 @ weights)[:, None] + abs(b) ** 2 @ weights - 2 * abs(products)
        squares += _squares(ours[..., 2:], theirs[..., 2:], weights)
    else:
        squares = _squares(ours, theirs, weights)
    squares = squares.clip(min=0) * np.square(library.reduce).sum()
    trimmed = np.add.outer(times[0][-1] - times[0], times[1] - times[1][0])
    i, j = np.unravel_index((squares + keen * TRIMMING * trimmed).argmin(), squares.shape)
    distance = float(np.sqrt(squares[i, j]))
    return Cut(
        int(chosen[0][i]), int(chosen[1][j]), distance, complex(turns[i, j]), complex(shifts[i, j])
    )


def put(space: Space, clip: Trajectory, turn: complex, shift: complex) -> Trajectory:
    """`clip`, moved over the floor as a `Cut` says."""
    if (turn, shift) == (1, 0) or not isinstance(space, Character):
        return clip
    points = space.points(clip.positions)
    flat = turn * level(points) + shift
    if not isinstance(space, SkeletonCharacter):
        return clip.with_positions(space.world(np.dstack([flat.real, flat.imag, points[..., 2]])))
    poses = moved(space, clip.positions, np.full(len(clip), np.angle(turn)), flat[:, 0])
    return clip.with_positions(space.body.continued(poses, poses[0]))


def _glanced(space: Space, clip: Trajectory, times: Array) -> Array:
    """(N, 3, P, A): the points before, at and after each time. Beyond its ends, a clip coasts."""
    asked = times[:, None] + GLANCE * np.array([-1, 0, 1])
    inside = asked.clip(*clip.times[[0, -1]])
    return 2 * space.points(clip.at(inside)) - space.points(clip.at(2 * inside - asked))


def _centred(ours: Array, theirs: Array, weights: Array) -> tuple[list[Array], list[Array]]:
    middles = [level(each) @ weights for each in (ours, theirs)]
    pairs = zip((ours, theirs), middles, strict=True)
    return [level(each) - middle[:, None] for each, middle in pairs], middles


def _squares(ours: Array, theirs: Array, weights: Array) -> Array:
    a, b = ((each * np.sqrt(weights)[:, None]).reshape(len(each), -1) for each in (ours, theirs))
    return squared_distances(a, b)
