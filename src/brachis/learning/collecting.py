"""Building a model's space and library from runs of poses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from brachis.arrays import Array
from brachis.bodies.markers import Markers
from brachis.bodies.skeleton import Skeleton
from brachis.errors import InputError
from brachis.learning.character import anatomy
from brachis.learning.character.feet import Feet
from brachis.learning.character.linkage import Linkage
from brachis.learning.character.stance import centred, facing, mean_pose, upright_axes
from brachis.learning.fermat.velocities import samples
from brachis.learning.recordings import FRAMES_A_CHUNK, quaternion_columns, sampled
from brachis.learning.regression.library import Library
from brachis.learning.spaces import (
    Joints,
    MarkerCharacter,
    SkeletonCharacter,
    Space,
    Stance,
    Vectors,
    placed,
    skeleton_points,
)
from brachis.trajectory import Trajectory

SAMPLES = 400
INSTANT = 2  # frames
MOST_MARKERS = 1500  # more are learned as plain vectors: comparing all pairs would take too long
MOST_AXES = 128
MOST_FRAMES = 24_000
FRAMES_A_TEMPO = 12
FEWEST_FRAMES = 33
# The library's unit of distance, as shares of a body's radius and of the poses' spread.
OF_RADIUS, OF_SPREAD = 0.32, 0.75
TRAVEL = 0.05  # how much a body's travel counts in its tempo, beside its change of pose
PIECE = 5.0  # tempos
MOST_NUMBERS = 4_000_000  # in the pieces that a character's cost is learned from


def space_of(runs: Sequence[Trajectory]) -> Space:
    """What kind of body the runs show, and all that they show about it."""
    body, groups = runs[0].body, sampled(runs, SAMPLES)
    later = np.concatenate(sampled(runs, SAMPLES, INSTANT))
    if isinstance(body, Skeleton) and np.ptp(skeleton_points(body, later), axis=1).any():
        stance, feet = _standing(
            [skeleton_points(body, poses) for poses in groups], skeleton_points(body, later)
        )
        lows, highs = ([pick(run.positions, axis=0) for run in runs] for pick in (np.min, np.max))
        ranges = np.column_stack([np.min(lows, axis=0), np.max(highs, axis=0)])
        return SkeletonCharacter(stance, feet, body, Joints(ranges, groups[0][0]))
    if isinstance(body, Markers) and 3 <= len(body.point_names) <= MOST_MARKERS:
        points = [body.points(poses) for poses in groups]
        linkage = Linkage.found_in(np.concatenate(points)[:: 1 + 2 * (len(body.names) > 300)])
        if linkage is not None and len(set(linkage.members)) > len(body.point_names) / 2:
            return MarkerCharacter(*_standing(points, body.points(later)), linkage)
    columns = quaternion_columns(np.concatenate(groups))
    if not len(columns):
        return Vectors()
    scatter = np.einsum("nqi,nqj->qij", *[np.concatenate(groups)[:, columns]] * 2)
    seeded = Vectors(columns, np.linalg.eigh(scatter)[1][None, :, :, -1])
    signed = np.concatenate([seeded.points(poses)[:, columns, 0] for poses in groups])
    return Vectors(columns, signed[::4])


def library_of(runs: Sequence[Trajectory], space: Space) -> Library:
    """The runs as evenly timed landmarks."""
    poses = np.concatenate([space.points(each) for each in sampled(runs, SAMPLES)])
    library = (
        _for_vectors(poses, space)
        if isinstance(space, Vectors)
        else _for_character(poses, space, runs[0])
    )
    tracks = [_landmarks(run, space, library) for run in runs]
    tempo = _tempo(runs, tracks, library.free)
    interval = max(tempo / FRAMES_A_TEMPO, sum(run.duration for run in runs) / MOST_FRAMES)
    counts = np.array(
        [min(len(run), max(round(run.duration / interval), FEWEST_FRAMES)) for run in runs]
    )
    frames = np.concatenate(list(map(_evenly, runs, tracks, counts)))
    centres = frames.mean(axis=1) if library.free else np.zeros((len(frames), 3))
    return replace(
        library,
        frames=(centred(frames) if library.free else frames).astype(np.float32),
        centres=centres,
        runs=np.column_stack([counts.cumsum() - counts, counts.cumsum() - 1]),
        intervals=np.array([run.duration for run in runs]) / (counts - 1),
        tempo=tempo,
    )


def pieces_of(runs: Sequence[Trajectory], space: Space, library: Library) -> list[Trajectory]:
    """What the cost is learned from: for a character, single motions, each seen from one place."""
    if isinstance(space, Vectors):
        return [Trajectory(space.points(run.positions)[..., 0], times=run.times) for run in runs]
    cuts = [piece for index, run in enumerate(runs) for piece in _cut(run, library, index)]
    every = 1 + sum(map(len, cuts)) * space.stance.template.size // MOST_NUMBERS
    return [
        Trajectory(placed(space, _own_points(piece, space)), times=piece.times)
        for piece in cuts[::every]
    ]


def _cut(run: Trajectory, library: Library, index: int) -> Iterator[Trajectory]:
    """A clip as it is, or a long take cut where it moves slowest."""
    first, last = library.runs[index]
    moves = np.square(np.diff(library.frames[first : last + 1], axis=0)).sum(axis=(1, 2))
    half = max(round(PIECE / 2 * library.tempo / library.intervals[index]), 1)
    rests = [0]
    while not library.clips[index] and rests[-1] + 4 * half < len(moves):
        earliest = rests[-1] + half
        rests.append(earliest + int(moves[earliest : earliest + 2 * half].argmin()))
    times = run.times[0] + np.array(rests) * library.intervals[index]
    frames = np.unique([*np.searchsorted(run.times, times), len(run) - 1])
    for start, stop in pairwise(frames):
        yield run[start : stop + 1]


def _standing(recordings: list[Array], later: Array) -> tuple[Stance, Feet]:
    axes = upright_axes(recordings)
    poses = np.concatenate(recordings) @ axes.T
    return Stance(axes, mean_pose(poses)), Feet.found_in(poses, later @ axes.T - poses)


def _for_vectors(poses: Array, space: Vectors) -> Library:
    origin = poses.mean(axis=0)
    offsets, gains = (poses - origin)[..., 0], np.ones(poses.shape[1])
    # A quaternion has no unit of its own: a third of a turn counts as the other columns' spread.
    others = np.delete(offsets, space.quaternions, axis=1)
    gains[space.quaternions] = np.sqrt(others.var(axis=0).sum()) or 1.0
    offsets = offsets * gains
    unit = OF_SPREAD * np.sqrt(offsets.var(axis=0).sum()) or 1.0
    axes = np.eye(len(gains)) if len(gains) <= MOST_AXES else _leading_axes(offsets)
    limbs, mirror = np.zeros(len(axes), np.int64), np.zeros((len(axes), len(axes)))
    return _empty(origin, axes * gains / unit, (axes / gains).T * unit, limbs, mirror)


def _leading_axes(offsets: Array) -> Array:
    variances, mixes = np.linalg.eigh(offsets @ offsets.T)
    kept = np.flatnonzero(variances > 1e-10 * variances[-1])[-MOST_AXES:]
    return (mixes[:, kept] / np.sqrt(variances[kept])).T @ offsets


def _for_character(
    poses: Array, space: MarkerCharacter | SkeletonCharacter, run: Trajectory
) -> Library:
    template = space.stance.template
    reduce, expand = anatomy.landmarks(poses)
    marks, mean = centred(reduce @ poses), centred(reduce @ template)
    radius = np.sqrt(np.square(marks).sum() / len(marks))
    spread = np.sqrt(np.square(marks @ facing(marks, mean) - mean).sum() / len(marks))
    unit = float(np.clip(3 * spread, 0.1 * OF_RADIUS * radius, OF_RADIUS * radius))
    names = run.point_names
    if isinstance(space, SkeletonCharacter):
        names = tuple(space.skeleton.tree.link_names[link] for link in space.ik.carried)
    mirror = reduce @ expand[anatomy.counterparts(names, poses, template)]
    limbs = anatomy.limbs(marks)
    return _empty(np.zeros_like(template), reduce / unit, expand * unit, limbs, mirror)


def _empty(origin: Array, reduce: Array, expand: Array, limbs: Array, mirror: Array) -> Library:
    frames = np.zeros((2, len(reduce), origin.shape[1]))
    runs, layout = np.array([[0, 1]]), (origin, reduce, expand, limbs, mirror)
    return Library(frames, np.zeros((2, 3)), runs, np.ones(1), *layout, 1.0)


def _own_points(run: Trajectory, space: Space) -> Array:
    """On the run's own skeleton, since with another's bones its feet would slide."""
    if isinstance(space, SkeletonCharacter) and isinstance(run.body, Skeleton):
        points = skeleton_points(run.body, run.positions)
        if (
            points.shape[1] == len(space.stance.template)
            and run.point_names == space.skeleton.point_names
        ):
            return points @ space.stance.axes.T
    return space.points(run.positions)


def _landmarks(run: Trajectory, space: Space, library: Library) -> Array:
    chunk = len(run) if isinstance(space, Vectors) and len(space.quaternions) else FRAMES_A_CHUNK
    return np.concatenate(
        [
            library.landmarks(_own_points(run[at : at + chunk], space))
            for at in range(0, len(run), chunk)
        ]
    )


def _tempo(runs: Sequence[Trajectory], tracks: list[Array], free: bool) -> float:
    """Seconds to move a unit: one over the speed at which most of the distance is covered."""
    distance = energy = 0.0
    for run, track in zip(runs, tracks, strict=True):
        if free:
            track = track - (1 - np.sqrt(TRAVEL)) * track.mean(axis=1, keepdims=True)
        for each in samples(Trajectory(track.reshape(len(run), -1), times=run.times)):
            distance += each.seconds @ np.sqrt(each.squared_speeds)
            energy += each.seconds @ each.squared_speeds
    if not energy:
        raise InputError("The recordings move no more than their noise; nothing can be learned.")
    return distance / energy


def _evenly(run: Trajectory, track: Array, count: int) -> Array:
    times = np.linspace(run.times[0], run.times[-1], count)
    even = Trajectory(track.reshape(len(run), -1), times=run.times).at(times)
    return even.reshape(count, *track.shape[1:])
