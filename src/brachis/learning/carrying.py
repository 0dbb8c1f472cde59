"""A demonstration carried over to other ends, and bent through keys that it does not pass."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.compiled.clock import Deadline
from brachis.curve import Curve
from brachis.learning.demonstrations import recognised
from brachis.learning.hand_paths import with_hand_carried
from brachis.learning.inbetween import inbetween
from brachis.learning.motion_model import Inbetween
from brachis.learning.regression.request import Request, Velocities
from brachis.learning.segment import Knowledge
from brachis.learning.spaces.vectors import Vectors
from brachis.spline import Path, even_moments

FINE = 257  # poses of the demonstration, from which its clock is taken
SLOW = 0.1  # of the mean speed: below this, a pause begins
CURVED, STRAIGHT = 0.9, 0.98  # chord over length: from a shape to keep, to a plain reach
SETTLING = 0.1  # of the duration, in which the effect of an end's velocity dies away


def carried(
    known: Knowledge,
    keys: Array,
    at: Array,
    steps: int,
    duration: float | None,
    velocities: Velocities,
    variation: int | None,
    body: Body | None,
    deadline: Deadline,
) -> Inbetween | None:
    """The motion through `keys` (K, D), if they ask for a demonstration where it was not shown.

    It is the regression's motion between ends that it knows, bent onto the keys.
    """
    space, library = known.space, known.library
    if not (isinstance(space, Vectors) and library and library.clips.any()):
        return None
    if not known.settings.correction or (keys[1:] == keys[:-1]).all(axis=1).any():
        return None  # a law of motion holds anywhere, and a pose that is asked for twice is held
    points = space.points(keys[:, None])[:, 0]  # each quaternion with its recorded sign
    marks = library.landmarks(points)
    is_moving = np.array([each is not None and each.any() for each in velocities])
    found = recognised(library, known.settings.familiar, marks[..., 0], duration, is_moving)
    if found is None:
        return None
    shifts, duration = found[0], duration or found[1]
    ends = (points[[0, -1]] - library.moves(shifts[..., None]))[..., 0]
    ends = space.restored(ends[[0, 0, 1, 1]])[1:3]  # which leaves the outer two alone
    shown = inbetween(
        known, ends, at[[0, -1]], FINE, duration, (None, None), variation, [], deadline
    )
    targets = keys.copy()  # with the demonstration's signs, for their quaternions
    agreement = (keys * Path.through(shown.positions).at(at))[:, space.quaternions].sum(
        axis=2, keepdims=True
    )
    targets[:, space.quaternions] *= np.where(agreement < 0, -1, 1)
    moved = _bent(shown.positions, library.reduce, at, targets)
    if body and body.is_solid:
        moved = with_hand_carried(body, shown.positions, moved, at, targets, _bent)
    bent = Path.through(moved)
    motion = bent.at(fractions := even_moments(steps))
    for end, velocity in enumerate(velocities):
        if velocity is not None:
            wanted = velocity * shown.duration
            wanted[space.quaternions] *= np.where(agreement[-end] < 0, -1, 1)
            since, change = abs(fractions - end), wanted - bent.at(np.array([float(end)]), 1)[0]
            motion += np.outer(
                (fractions - end) * (1 - since) ** 2 * np.exp(-since / SETTLING), change
            )
    inner, rows = np.nonzero(np.isclose(at[:, None], fractions, 0, 1e-9))
    motion[rows] = targets[inner]
    poses = space.posed(motion[..., None], keys[[0, -1]], fractions, 1.0, [])
    targets[:, space.quaternions] *= np.where(agreement[0] < 0, -1, 1)
    distance = np.sqrt(library.windows(Request(marks[[0, -1]], None), known.settings).squares.min())
    return Inbetween(poses, targets, shown.duration, float(distance / known.settings.familiar))


def _bent(motion: Array, reduce: Array, at: Array, keys: Array) -> Array:
    """An evenly timed motion (T, D), moved onto `keys` (K, D) at the fractions `at` (K,).

    The move is spread evenly over the time in which the motion moves, so a pause stays one. The
    straighter a motion, the more it is only scaled and turned instead, as a plain reach should be.
    """
    marks = motion @ reduce.T
    steps = np.linalg.norm(np.diff(marks, axis=0), axis=1) + 1e-12
    chord, asked = (np.linalg.norm(reduce @ (each[-1] - each[0])) for each in (motion, keys))
    straight = np.interp(chord / steps.sum(), (CURVED, STRAIGHT), (0, 1))
    if asked < chord:  # or a short reach would waver as much as the long one did
        motion = motion - straight * (1 - asked / chord) * (motion - motion[0])
    moving = np.tanh(steps / (SLOW * steps.mean()))
    ticks = (1 - straight) * moving / moving.sum() + straight * steps / steps.sum()
    clock = np.r_[0, (ticks + 1e-9).cumsum()]
    passing, shifts = (
        np.interp(at, even_moments(len(motion)), clock),
        keys - Path.through(motion).at(at),
    )
    # The harmonic mean of two secants is a slope that overshoots no key.
    secants = np.diff(shifts, axis=0) / np.diff(passing)[:, None]
    before, after = np.vstack([secants[:1], secants]), np.vstack([secants, secants[-1:]])
    agree = before * after > 0
    slopes = agree * 2 * before * after / np.where(agree, before + after, 1)
    bent = motion + Curve(passing, shifts, slopes).at(clock)
    return _within_its_ends(bent, motion) if len(keys) == 2 else bent


def _within_its_ends(bent: Array, shown: Array) -> Array:
    """A coordinate that was shown going one way stops at its ends, and never passes them.

    Otherwise a hand that came down early, onto a table, would sink into a higher one.
    """
    old, new = shown[-1] - shown[0], bent[-1] - bent[0]
    direct = (abs(old) > CURVED * abs(np.diff(shown, axis=0)).sum(axis=0)) & (old * new > 0)
    own, even = ((x - x[0])[:, direct] / move[direct] for x, move in ((shown, old), (bent, new)))
    moments = even_moments(len(bent))[:, None]
    for side in 1, -1:
        beyond = side * even - (side * own).max(axis=0)
        width = (
            4 * moments * (1 - moments) * beyond.max(axis=0).clip(0) + 1e-12
        )  # rounds the corner
        even -= side * (beyond.clip(0) + (width - abs(beyond)).clip(0) ** 2 / (4 * width))
    bent[:, direct] = bent[0, direct] + even * new[direct]
    return bent
