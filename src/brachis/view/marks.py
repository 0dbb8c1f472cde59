"""What happens when in a motion, for the page's timeline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.errors import listing
from brachis.learning.gaps.frames import runs
from brachis.terms.legged.constraints import Contact
from brachis.trajectory import Trajectory
from brachis.view.actor import Actor
from brachis.view.footfalls import contacts

PASSES = 0.01  # of the body's size: how near a motion comes to a key pose that it passes through


class Mark(NamedTuple):
    """Something that holds from `first` to `last`, in the take's own seconds.

    Attributes:
        kind: Its lane on the timeline.
        names: The markers, joints or links that it is about.
    """

    kind: str
    first: float
    last: float
    text: str
    names: tuple[str, ...] = ()


def marks_of(actor: Actor, keys: Array) -> list[Mark]:
    """Everything that is known of an actor's motion, and when it passes `keys` (K, D)."""
    take = actor.motion.take
    marks = [*_faults(actor), *_gaps(take), *_fills(take), *_outliers(take)]
    marks += _keys(actor, keys)
    marks += _contacts(actor)
    for one in take.carried:
        if one.grasped <= take.times[-1] and one.released >= take.times[0]:
            text, until = f"{one.link} holds {one.shape.name}", min(one.released, take.times[-1])
            marks.append(Mark("grasp", one.grasped, until, text))
    for name, times in take.events.items():
        inside = np.ravel(times)[take.frames_at(np.ravel(times)) >= 0]
        marks += [Mark("event", time, time, name) for time in inside]
    return marks


def never_seen(take: Trajectory) -> list[str]:
    """The markers or coordinates that are one long gap."""
    return np.array(take.track_names)[_tracks(take, np.isnan(take.positions)).all(axis=0)].tolist()


def _tracks(take: Trajectory, flags: Array) -> Array:
    """Flags for coordinates (T, D), as flags for each of the `track_names`."""
    return flags.reshape(len(take), len(take.track_names), -1).max(axis=2)


def _spans(take: Trajectory, flags: Array) -> Iterator[tuple[Array, Array, str, tuple[str, ...]]]:
    """The frames, tracks, subject and point of each run of flags: by marker, or else by pose."""
    if take.body and take.body.is_points:
        for at, name in enumerate(take.track_names):
            yield from ((run, np.array([at]), name, (name,)) for run in runs(flags[:, at]))
        return
    for run in runs(flags.max(axis=1)):
        tracks = np.flatnonzero(flags[run].any(axis=0))
        names = listing([take.names[at] for at in tracks], 3)
        yield run, tracks, "The pose" if len(tracks) == len(take.names) else names, ()


def _over(take: Trajectory, kind: str, run: Array, text: str, names: tuple[str, ...]) -> Mark:
    return Mark(kind, take.times[run[0]], take.times[run[-1]], text, names)


def _gaps(take: Trajectory) -> Iterator[Mark]:
    missing = _tracks(take, np.isnan(take.positions))
    # Markers that are lost together, as when the subject leaves the room, make one mark.
    together = defaultdict(list)
    for run, _, subject, names in _spans(take, missing & ~missing.all(axis=0)):
        together[run[0], run[-1], bool(names)].append(subject)
    for (*ends, are_points), lost in together.items():
        text = f"{listing(lost, 3)} {'is' if len(lost) == 1 else 'are'} missing"
        yield _over(take, "gap", np.array(ends), text, tuple(lost) if are_points else ())


def _fills(take: Trajectory) -> Iterator[Mark]:
    if take.filled is None:
        return
    in_metres = take.body and take.body.is_points and not take.body.unitless
    filled = _tracks(take, take.filled & np.isfinite(take.positions))
    for run, tracks, subject, names in _spans(take, filled):
        text = f"{subject} is filled"
        if in_metres and take.uncertainty is not None:
            bound = 1e3 * np.fmax.reduce(take.uncertainty[run, tracks[0]])
            text += f", ±{bound:.1f} mm" if bound > 0 else ""
        yield _over(take, "fill", run, text, names)


def _outliers(take: Trajectory) -> Iterator[Mark]:
    if take.body and take.body.is_points and take.curve is None and len(take.point_names) > 1:
        from brachis import find_outliers

        for run, _, subject, names in _spans(take, find_outliers(take)):
            yield _over(
                take, "outlier", run, f"{subject} may be swapped, a spike or a ghost", names
            )


def _faults(actor: Actor) -> Iterator[Mark]:
    take = actor.motion.take
    for fault in actor.motion.faults:
        first, last = take.times[0] + take.duration * np.array([fault.first, fault.last])
        yield Mark("violation", first, last, fault.text, actor.blamed(fault))


def _contacts(actor: Actor) -> Iterator[Mark]:
    """Those that the constraints state, or else those that the motion suggests."""
    take, stated = (
        actor.motion.take,
        [c for c in actor.motion.constraints if isinstance(c, Contact)],
    )
    if actor.body.is_solid and stated:
        for one in stated:
            first, last = take.times[0] + take.duration * np.array(one.span)
            yield Mark("contact", first, last, f"{one.link} is in contact", (one.link,))
        return
    for name, down in contacts(actor).items():
        yield from (_over(take, "contact", run, f"{name} is down", (name,)) for run in runs(down))


def _keys(actor: Actor, keys: Array) -> Iterator[Mark]:
    take, moments = actor.motion.take, actor.motion.key_moments
    times = np.union1d(take.times, take.times[0] + take.duration * moments)
    points = actor.points(take.at(times)) if len(keys) else np.zeros(0)
    unused = np.ones(len(times), bool)  # a motion may end in the pose that it starts in
    for index, key in enumerate(keys):
        apart = np.fmax.reduce(np.linalg.norm(points - actor.points(key[None]), axis=-1), axis=1)
        near = apart < PASSES * actor.size
        if near.any():
            at = np.where(near, apart + ~unused * 1e-6 * actor.size, np.inf).argmin()
            unused[at] = False
            yield Mark("key", times[at], times[at], f"Key pose {index + 1}")
