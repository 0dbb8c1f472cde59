"""A model's motion through key poses."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.compiled.clock import Deadline
from brachis.learning.character.pinning import Hold
from brachis.learning.motion_model import Inbetween
from brachis.learning.regression.request import Approach, Velocities
from brachis.learning.segment import Knowledge, Segment
from brachis.trajectory import Trajectory

SETTLING = 0.5  # tempos in which the effect of an end's velocity dies away
MOST_FRAMES = 512  # that a rate may ask for; a spline through these gives the rest
HOLD = 1.0  # seconds, when nothing moves and the model has no tempo
SAME_TIME = 2.0**-30  # of the duration
# An end that is asked for at under this share of its windows' speed says nothing of the motion's
# shape. The planner slows the motion there.
HALTING = 0.3
NUDGE = 1e-6  # seconds
# Tempos of context that give the velocity at an end, and the motion before that.
LAGS = np.array([1 / 6, 0.75])


def inbetween(
    known: Knowledge,
    keys: Array,
    at: Array,
    steps: int,
    duration: float | None,
    velocities: Velocities,
    variation: int | None,
    holds: list[Hold],
    deadline: Deadline,
    context: tuple[Trajectory | None, Trajectory | None] = (None, None),
    rate: float | None = None,
) -> Inbetween:
    """The motion through `keys` (K, D) at fractions `at` (K,), with no kink at any of them."""
    points, shares = known.space.points(keys), np.diff(at)
    wanted = [_point_velocity(known, keys, end, velocities[end]) for end in (0, -1)]
    shown = [_approach(known, keys, end, context[end]) for end in (0, -1)]
    wanted[1:1] = shown[1:1] = [None] * (len(keys) - 2)
    held = (keys[1:] == keys[:-1]).all(axis=1)
    random = None if variation is None else np.random.default_rng(variation)

    def segments(total: float | None) -> list[Segment]:
        approaches = [
            seen if own is None else Approach(np.zeros(1), own[None])
            for own, seen in zip(wanted, shown, strict=True)
        ]
        return [
            Segment(
                known,
                keys[k : k + 2],
                points[k : k + 2],
                None if total is None else total * share,
                (approaches[k], approaches[k + 1]),
                random,
                deadline,
            )
            for k, share in enumerate(shares)
        ]

    parts = segments(duration)
    for end in (0, -1):
        velocity = wanted[end] if known.settings.correction else None
        if velocity is not None and _is_halting(velocity, parts[end].slopes()[end]):
            wanted[end] = None
            parts = segments(duration)
    if duration is None:
        natural = sum(part.duration for part, still in zip(parts, held, strict=True) if not still)
        tempo = known.library.tempo if known.library else HOLD
        duration = float(natural / shares[~held].sum()) if natural else tempo
        if len(parts) > 1 or not natural:
            parts = segments(duration)
    if rate:
        frames = max(round(duration * rate), 1)
        duration = frames / rate
        steps = max(steps, 1 + min(frames * -(-(steps - 1) // frames), MOST_FRAMES))
    for end in (0, -1):
        if wanted[end] is None and (seen := shown[end]):
            wanted[end] = _at_the_end(seen)
    slopes = _shared_slopes(parts, held, wanted) if known.settings.correction else {}
    fractions, passed = np.linspace(0, 1, steps), keys.copy()
    positions = np.empty((steps, keys.shape[1]))
    owners = np.searchsorted(at[1:-1], fractions - SAME_TIME)
    for k, part in enumerate(parts):
        deadline.check()
        asked = ((fractions[owners == k] - at[k]) / shares[k]).clip(0, 1)
        local, rows = _frames(asked, known.space.fewest_frames)
        own = [each.within(at[k], shares[k]) for each in holds]
        poses = _poses(part, passed[k : k + 2], local, held[k], slopes.get(k), own)
        positions[owners == k], passed[k + 1] = poses[rows], poses[-1]
    novelty = max(part.distance for part in parts) / known.settings.familiar
    return Inbetween(positions, passed, duration, novelty)


def _is_halting(velocity: Array, own: Array) -> bool:
    return bool(np.linalg.norm(velocity) < HALTING * np.linalg.norm(own))


def _frames(asked: Array, fewest: int) -> tuple[Array, Array]:
    """Enough distinct fractions from 0 to 1, and where among them those `asked` for are."""
    extra = np.linspace(0, 1, 2 if len(asked) >= fewest else fewest)
    wanted = np.concatenate([extra[[0, -1]], asked, extra])
    _, firsts, rows = np.unique(np.rint(wanted / SAME_TIME), return_index=True, return_inverse=True)
    return wanted[firsts], rows[2 : 2 + len(asked)]


def _point_velocity(
    known: Knowledge, keys: Array, end: int, velocity: Array | None
) -> Array | None:
    if velocity is None:
        return None
    moved = keys.copy()
    moved[end] += NUDGE * velocity
    return (known.space.points(moved)[end] - known.space.points(keys)[end]) / NUDGE


def _approach(known: Knowledge, keys: Array, end: int, clip: Trajectory | None) -> Approach | None:
    """From the frames of a clip that ends on the start, or begins with the goal, up to any gap."""
    if clip is None or known.library is None:
        return None
    outward = slice(1, None) if end else slice(-2, None, -1)
    lags, poses = abs(clip.times[outward] - clip.times[-1 - end]), clip.positions[outward]
    lags = lags[: np.searchsorted(lags, LAGS[-1] * known.library.tempo) + 1]
    lags = lags[np.isfinite(poses[: len(lags)]).all(axis=1).cumprod() > 0]
    if not len(lags):
        return None
    frames = np.unique(abs(lags - LAGS[:, None] * known.library.tempo).argmin(axis=1))
    moved = np.tile(keys, (len(frames), 1, 1))
    moved[:, end] = poses[frames]
    moves = known.space.points(moved)[:, end] - known.space.points(keys)[end]
    return Approach(lags[frames], (1 if end else -1) * moves / lags[frames, None, None])


def _at_the_end(approach: Approach) -> Array:
    """The velocity (P, A) at the end itself, if it changes steadily."""
    (near, far), (first, second) = approach.lags[[0, -1]], approach.velocities[[0, -1]]
    return first + (first - second) * near / ((far - near) or 1.0)


def _shared_slopes(
    parts: list[Segment], held: Array, wanted: list[Array | None]
) -> dict[int, Array]:
    """For each segment, the changes (2, P, A) of its end velocities that join it to the rest."""
    if len(parts) == 1 and wanted[0] is None and wanted[1] is None:
        return {}
    own = np.array([part.slopes() * ~still for part, still in zip(parts, held, strict=True)])
    # A short segment knows its velocity best, and a hold is sure of it.
    trust = np.where(held, 1e9, 1) / [part.duration for part in parts]
    before, after = trust[:-1, None, None], trust[1:, None, None]
    shared = own.copy()
    shared[:-1, 1] = shared[1:, 0] = (before * own[:-1, 1] + after * own[1:, 0]) / (before + after)
    for end in (0, -1):
        if wanted[end] is not None:
            shared[end, end] = wanted[end]
    return dict(enumerate(shared - own))


def _poses(
    part: Segment,
    ends: Array,
    fractions: Array,
    held: bool,
    changes: Array | None,
    holds: list[Hold],
) -> Array:
    if (
        held
        and not holds
        and (changes is None or abs(changes).max() < 1e-6 * abs(part.points).max())
    ):
        return np.tile(ends[0], (len(fractions), 1))
    known = part.known
    motion = np.repeat(part.points[:1], len(fractions), 0) if held else part.at(fractions)
    tempos = part.duration / known.library.tempo if known.library else 1.0
    if changes is not None:
        since = np.column_stack([fractions, 1 - fractions])
        effects = since * (1 - since) ** 2 * np.exp(-since * tempos / SETTLING) * (1, -1)
        motion += np.tensordot(effects * part.duration, changes, 1)
    return known.space.posed(motion, ends, fractions, tempos, holds)
