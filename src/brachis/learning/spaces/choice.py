"""The one place that picks a kind of space: for recordings, or for a model's file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.bodies.skeleton import Skeleton
from brachis.bodies.upright import upright_axes
from brachis.kinematics.euler import wrapped
from brachis.learning.character.feet import Feet
from brachis.learning.character.helper_bones import rig_in
from brachis.learning.character.linkage import Linkage
from brachis.learning.character.rig import Rig
from brachis.learning.character.stance import mean_pose
from brachis.learning.character.turn_ranges import TurnRanges
from brachis.learning.recordings import sampled, sampled_runs
from brachis.learning.spaces.characters import Joints, MarkerCharacter, SkeletonCharacter, Stance
from brachis.learning.spaces.space import Space
from brachis.learning.spaces.vectors import Vectors
from brachis.trajectory import Trajectory

INSTANT = 2  # frames over which a foot's speed is taken
RANGE_POSES = 10_000  # in which the joints' ranges are found
MOST_MARKERS = 1500  # more are learned as plain vectors: comparing all pairs would take too long
MANY_MARKERS = 100  # with more, a third of the sampled poses is searched for bones, to save time


def space_of(runs: Sequence[Trajectory]) -> Space:
    """What kind of body the runs show, and all that they show about it."""
    body, groups = runs[0].body, sampled(runs)
    later = sampled(runs, INSTANT)
    if isinstance(body, Skeleton) and np.ptp(body.all_points(later[0]), axis=1).any():
        return _skeleton(body, runs, groups, later)
    if body and body.is_points and 3 <= (count := len(body.point_names)) <= MOST_MARKERS:
        points = [body.points(poses) for poses in groups]
        linkage = Linkage.found_in(np.concatenate(points)[:: 3 if count > MANY_MARKERS else 1])
        if linkage is not None and len(set(linkage.members)) > count / 2:
            return MarkerCharacter(
                *_standing(body, points, [*map(body.points, later)]), body, linkage
            )
    return Vectors.found_in(groups)


def stored_space(arrays: Mapping[str, Array], body: Body | None, sizes: dict[str, int]) -> Space:
    """The space in a model's file. `sizes` is as for `Stored.from_arrays`."""
    if isinstance(body, Skeleton) and "stance.axes" in arrays:
        sizes |= {"J": len(body.joints), "A": 3}
        rig = Rig.from_arrays(arrays, sizes)
        sizes["P"] = len(rig.joints) + len(rig.owners)
        stance, feet = Stance.from_arrays(arrays, sizes), Feet.from_arrays(arrays, sizes)
        has_turns = any(name.startswith("turnranges.") for name in arrays)
        turns = TurnRanges.from_arrays(arrays, sizes) if has_turns else None
        return SkeletonCharacter(stance, feet, body, rig, Joints.from_arrays(arrays, sizes), turns)
    if body and body.is_points and "stance.axes" in arrays:
        sizes |= {"P": len(body.point_names), "A": 3}
        stance, feet = Stance.from_arrays(arrays, sizes), Feet.from_arrays(arrays, sizes)
        return MarkerCharacter(stance, feet, body, Linkage.from_arrays(arrays, sizes))
    sizes |= {"P": sizes["D"], "A": 1}
    return Vectors.from_arrays(arrays, sizes)


def rig_of(body: Skeleton, runs: Sequence[Trajectory]) -> Rig:
    """The part of a skeleton that the runs show to be the character."""
    (lows, highs), poses = _extremes(runs), np.concatenate(sampled(runs))
    moved = (highs - lows).max(axis=0)
    # An angle that only flips between 180° and -180° has not turned.
    moved[body.is_angle & (moved > np.pi) & (abs(wrapped(poses - poses[0])).max(0) < 1e-4)] = 0
    return rig_in(body, poses, moved)


def _extremes(runs: Sequence[Trajectory]) -> Array:
    """(2, R, D), the least and the greatest value of each channel in each run."""
    return np.array([[pick(run.positions, 0) for run in runs] for pick in (np.min, np.max)])


def _skeleton(
    body: Skeleton, runs: Sequence[Trajectory], groups: list[Array], later: list[Array]
) -> SkeletonCharacter:
    lows, highs = _extremes(runs)
    ranges, poses = np.column_stack([lows.min(axis=0), highs.max(axis=0)]), np.concatenate(groups)
    rig = rig_of(body, runs)
    typical = np.where(body.is_angle, poses[0], np.median(poses, axis=0))
    none = np.zeros(0, int)
    blank = Stance(np.eye(3), np.zeros((0, 3))), Feet(none, none, none, 1.0)
    space = SkeletonCharacter(*blank, body, rig, Joints(ranges, typical))
    own = [
        space.fitted(run.body, some) for run, some in zip(sampled_runs(runs), groups, strict=True)
    ]
    stance, feet = _standing(
        body, *([*map(SkeletonCharacter.points, own, each)] for each in (groups, later))
    )
    every = 1 + sum(map(len, runs)) // RANGE_POSES
    turns = TurnRanges.found_in(body, np.concatenate([run.positions[::every] for run in runs]))
    return replace(space, stance=stance, feet=feet, turn_ranges=turns)


def _standing(body: Body, recordings: list[Array], later: list[Array]) -> tuple[Stance, Feet]:
    """From some points (N, P, 3) of each recording, and the same an instant later."""
    axes = upright_axes(recordings, body)
    poses = np.concatenate(recordings) @ axes.T
    moves = np.concatenate(later) @ axes.T - poses
    return Stance(axes, mean_pose(poses)), Feet.found_in(poses, moves, [*map(len, recordings)])
