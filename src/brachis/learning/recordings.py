"""Recordings as they come, made into runs that can be learned from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import PurePath
from typing import Any, TypeAlias

import numpy as np

from brachis.arrays import Array, run_bounds
from brachis.bodies.retargeting import is_other_rig
from brachis.bodies.skeleton import Skeleton
from brachis.errors import InputError, listing, warn
from brachis.learning.character.rig import Bones
from brachis.learning.character.stance import centred
from brachis.matching import matched
from brachis.trajectory import Trajectory

Recordings: TypeAlias = Trajectory | Array | Iterable[Trajectory | Array]

SHORTEST_RUN = 5  # frames between two gaps; fewer show no motion
LEAST_USABLE = 0.02  # of all frames; with less, the gaps are reported
SUDDEN, FAR = 8.0, 0.1  # a jump, over the steps around it and over the body's radius
AROUND = 3  # steps on each side, whose median a jump there and back does not move
FRAMES_A_CHUNK = 2000  # bounds memory
SAMPLES = 400  # poses, which are enough to show a body's bones, feet and size


def checked(recordings: Recordings) -> list[Trajectory]:
    """The recordings as moving trajectories with no gaps, and their columns in one order."""
    takes = _listed(recordings)
    for index, take in enumerate(takes):
        _refuse_gaps(take, index)
    if not any(np.ptp(take.positions, axis=0).any() for take in takes):
        raise InputError("The recordings are motionless, so there is nothing to learn from them.")
    return takes


def runs_of(recordings: Recordings) -> list[Trajectory]:
    """The recordings' stretches without gaps and, for markers and skeletons, without jumps."""
    takes = _listed(recordings)
    kinds = {type(take.body).__name__ for take in takes if take.body}
    if len(kinds) > 1:
        raise InputError(f"The recordings are of different bodies: {' and '.join(sorted(kinds))}.")
    takes = _sharing_skeletons(takes)
    runs = [run for index, take in enumerate(takes) for run in _between_gaps(take, index)]
    frames = sum(map(len, takes))
    if sum(map(len, runs)) <= LEAST_USABLE * frames:
        missing = np.sum([np.isnan(take.positions).sum(axis=0) for take in takes], axis=0)
        raise InputError(
            "Gaps (NaN) leave too few whole poses to learn from: "
            f"{takes[0].names[missing.argmax()]} is missing in {missing.max():,} of {frames:,} "
            "frames. Fill the gaps with fill_gaps, or leave it out."
        )
    if takes[0].body and takes[0].body.is_captured:
        runs = [piece for run in runs for piece in _between_jumps(run)] or runs
    return checked(runs)


def _listed(recordings: Recordings) -> list[Trajectory]:
    alone = isinstance(recordings, Trajectory | str) or not isinstance(recordings, Iterable)
    if isinstance(recordings, np.ndarray):
        alone = recordings.ndim < 3 or _is_markers(recordings)
    given: Any = [recordings] if alone else recordings
    listed = list(enumerate(given))
    moving = [(index, each) for index, each in listed if not _is_held_pose(each)]
    takes = [_take(each, index) for index, each in moving or listed]
    if not takes:
        raise InputError("There are no recordings to learn from.")
    labels = [f"recording {index}" for index, _ in moving or listed]
    bodies, takes = [take.body for take in takes], matched(takes, labels)
    if others := [
        k for k, own in zip(labels, bodies, strict=True) if is_other_rig(own, takes[0].body)
    ]:
        warn(
            f"Files rest in different poses, or have different channels, so {listing(others)} had "
            "to be converted. Their own `positions` are not the model's: give a plan's ends as "
            "clips, such as take[10:11], or read them with body=model.body."
        )
    body = next((take.body for take in takes if take.body), None)
    return [
        Trajectory(take.positions, times=take.times, body=body) if body and not take.body else take
        for take in takes
    ]


def _sharing_skeletons(takes: list[Trajectory]) -> list[Trajectory]:
    """Alike skeletons as one, since building each file's tree would take longer than learning."""
    first: dict[Bones, Skeleton] = {}
    shared = []
    for take in takes:
        body = take.body
        if isinstance(body, Skeleton):
            body = first.setdefault(Bones(body), body)
        same = body is take.body
        shared.append(take if same else Trajectory(take.positions, times=take.times, body=body))
    return shared


def _is_held_pose(recording: Any) -> bool:
    """Libraries of clips have single poses among them, such as a T-pose."""
    return (
        isinstance(recording, Trajectory)
        and len(recording) == 1
        and bool(recording.body and recording.body.turns)
    )


def _take(recording: Any, index: int) -> Trajectory:
    if isinstance(recording, str | PurePath):
        raise InputError(
            f"recordings must be trajectories or arrays. Try bx.read({str(recording)!r})."
        )
    take = recording if isinstance(recording, Trajectory) else Trajectory(recording)
    if len(take) < 2:
        raise InputError(f"Recording {index} has one frame; a velocity needs two.")
    if take is not recording and not take.body:  # in a bare array, a NaN is likelier a mistake
        _refuse_gaps(take, index, " If it marks a gap, pass learn a Trajectory(array).")
    return take


def _refuse_gaps(
    take: Trajectory, index: int, advice: str = " Cut the gap out, or fill it with fill_gaps."
) -> None:
    sound = np.isfinite(take.positions.sum(axis=1))
    if not sound.all():
        frame = int(sound.argmin())
        column = int(np.isfinite(take.positions[frame]).argmin())
        raise InputError(
            f"Recording {index} holds {take.positions[frame, column]} at frame {frame}, in "
            f"{take.names[column]}.{advice}"
        )


def _is_markers(array: Array) -> bool:
    """Whether this is one take (T, P, 3) rather than several (N, T, 3): time is the smooth axis."""
    if array.shape[2:] != (3,) or len(array) < 2 or array.dtype.kind not in "fiu":
        return False
    some = array[:FRAMES_A_CHUNK]
    down, across = (np.nan_to_num(abs(np.diff(some, axis=axis))) for axis in (0, 1))
    return not across.size or down.mean() < across.mean()


def _between_jumps(run: Trajectory) -> list[Trajectory]:
    """Cut where a body teleports: after a T-pose in frame 0, at a splice, or as markers swap."""
    if len(run) < 2 * SHORTEST_RUN:
        return [run]
    chunks = (run[at : at + FRAMES_A_CHUNK + 1] for at in range(0, len(run) - 1, FRAMES_A_CHUNK))
    moves = (np.diff(chunk.points(), axis=0) for chunk in chunks)
    steps = np.sqrt(np.concatenate([np.einsum("tpk,tpk->t", each, each) for each in moves]))
    speeds = steps / np.diff(run.times)
    around = np.lib.stride_tricks.sliding_window_view(
        np.pad(speeds, AROUND, "reflect"), 2 * AROUND + 1
    )
    some = run[:: -(-len(run) // SHORTEST_RUN)].points()
    moving = np.ptp(some, axis=0).any(axis=1)  # a root at the origin is no part of the body's size
    size = np.linalg.norm(centred(some[0, moving | ~moving.any()]))
    jumps = np.flatnonzero((speeds > SUDDEN * np.median(around, axis=1)) & (steps > FAR * size))
    if not len(jumps):
        return [run]
    edges = [0, *(jumps + 1), len(run)]
    return [run[first:stop] for first, stop in pairwise(edges) if stop - first >= SHORTEST_RUN]


def _between_gaps(take: Trajectory, index: int) -> list[Trajectory]:
    whole = np.isfinite(take.positions.sum(axis=1))
    if whole.all():
        return [take]
    for frame, column in np.argwhere(np.isinf(take.positions))[:1]:
        raise InputError(
            f"Recording {index} is infinite at frame {frame}, in {take.names[column]}."
        )
    return kept_runs(take, whole)


def kept_runs(take: Trajectory, kept: Array) -> list[Trajectory]:
    """The stretches of frames that are `kept` (T,), and long enough to learn from."""
    return [take[first:stop] for first, stop in run_bounds(kept) if stop - first >= SHORTEST_RUN]


def sampled(runs: Sequence[Trajectory], later: int = 0) -> list[Array]:
    """About `SAMPLES` evenly spread poses in all, as one array (N, D) for each run that has any.

    `later` gives the poses that many frames after those.
    """
    return [run.positions[np.minimum(frames + later, -1)] for run, frames in _picks(runs)]


def sampled_runs(runs: Sequence[Trajectory]) -> list[Trajectory]:
    """The runs that those poses are from."""
    return [run for run, _ in _picks(runs)]


def _picks(runs: Sequence[Trajectory]) -> list[tuple[Trajectory, Array]]:
    """Frames count back from a run's end."""
    stops = np.cumsum([len(run) for run in runs])
    picks = np.unique(np.linspace(0, stops[-1] - 1, SAMPLES).astype(int))
    shares = np.split(picks, np.searchsorted(picks, stops[:-1]))
    return [
        (run, share - stop)
        for run, share, stop in zip(runs, shares, stops, strict=True)
        if len(share)
    ]
