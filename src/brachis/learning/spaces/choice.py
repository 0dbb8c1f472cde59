"""The one place that picks a kind of space: for recordings, or for a model's file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.bodies.skeleton import Skeleton
from brachis.learning.character.feet import Feet
from brachis.learning.character.linkage import Linkage
from brachis.learning.character.stance import mean_pose, upright_axes
from brachis.learning.recordings import sampled
from brachis.learning.spaces.characters import Joints, MarkerCharacter, SkeletonCharacter, Stance
from brachis.learning.spaces.space import Space
from brachis.learning.spaces.vectors import Vectors
from brachis.trajectory import Trajectory

INSTANT = 2  # frames over which a foot's speed is taken
MOST_MARKERS = 1500  # more are learned as plain vectors: comparing all pairs would take too long
MANY_MARKERS = 100  # with more, a third of the sampled poses is searched for bones, to save time


def space_of(runs: Sequence[Trajectory]) -> Space:
    """What kind of body the runs show, and all that they show about it."""
    body, groups = runs[0].body, sampled(runs)
    later = np.concatenate(sampled(runs, INSTANT))
    if isinstance(body, Skeleton) and np.ptp(body.all_points(later), axis=1).any():
        stance, feet = _standing(list(map(body.all_points, groups)), body.all_points(later))
        lows, highs = ([pick(run.positions, axis=0) for run in runs] for pick in (np.min, np.max))
        ranges = np.column_stack([np.min(lows, axis=0), np.max(highs, axis=0)])
        return SkeletonCharacter(stance, feet, body, Joints(ranges, groups[0][0]))
    if body and body.is_points and 3 <= (count := len(body.point_names)) <= MOST_MARKERS:
        points = [body.points(poses) for poses in groups]
        linkage = Linkage.found_in(np.concatenate(points)[:: 3 if count > MANY_MARKERS else 1])
        if linkage is not None and len(set(linkage.members)) > count / 2:
            return MarkerCharacter(*_standing(points, body.points(later)), linkage)
    return Vectors.found_in(groups)


def stored_space(arrays: Mapping[str, Array], body: Body | None, sizes: dict[str, int]) -> Space:
    """The space in a model's file. `sizes` is as for `Stored.from_arrays`."""
    if isinstance(body, Skeleton) and "stance.axes" in arrays:
        sizes |= {"P": len(body.all_links), "A": 3}
        stance, feet = Stance.from_arrays(arrays, sizes), Feet.from_arrays(arrays, sizes)
        return SkeletonCharacter(stance, feet, body, Joints.from_arrays(arrays, sizes))
    if body and body.is_points and "stance.axes" in arrays:
        sizes |= {"P": len(body.point_names), "A": 3}
        stance, feet = Stance.from_arrays(arrays, sizes), Feet.from_arrays(arrays, sizes)
        return MarkerCharacter(stance, feet, Linkage.from_arrays(arrays, sizes))
    sizes |= {"P": sizes["D"], "A": 1}
    return Vectors.from_arrays(arrays, sizes)


def _standing(recordings: list[Array], later: Array) -> tuple[Stance, Feet]:
    axes = upright_axes(recordings)
    poses = np.concatenate(recordings) @ axes.T
    return Stance(axes, mean_pose(poses)), Feet.found_in(poses, later @ axes.T - poses)
