"""`join` and `loop`: cut clips where they are alike, and plan the motion across the cut."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.learning.character.stance import level
from brachis.learning.model import Model
from brachis.learning.spaces.characters import Character, SkeletonCharacter
from brachis.learning.spaces.space import Space
from brachis.learning.travel.ends import end_of
from brachis.learning.travel.journey import graph_for, straight_on
from brachis.matching import matched
from brachis.planning.character.cuts import Cut, best_cut, can_move, put
from brachis.planning.character.task import figure_of
from brachis.planning.context import clips_at_ends
from brachis.planning.planner import plan
from brachis.spline import even_moments
from brachis.trajectory import Trajectory

LEEWAY, SHARE = 1.5, 0.4  # the most that is cut off either end: seconds, and a share of the clip
BLEND = 0.25  # seconds on either side of a cut that are planned anew
CONTEXT = 0.2  # seconds of each clip that the plan is given
ALIKE = 0.6  # of the library's unit: frames that are further apart need a motion between them
ON_THE_SPOT, STRAIGHT = 0.1, 0.15  # statures and radians: a loop that moves or turns less does not
KEEN = 5.0  # how much more a loop minds what is cut, since what is left is all that it has
FEWEST = 6  # frames of a clip


def join(first: Trajectory, second: Trajectory, *, model: Model) -> Trajectory:
    """`first` and then `second` as one take, at the first one's rate.

    Up to 1.5 s is cut from the end of one and the beginning of the other, where they are most
    alike, and the motion between them is planned. A character's second clip is moved and turned, to
    go on from there. To keep the clips whole and in place, use `plan(first, second)`.

    Raises:
        PlanningError: If no sound motion leads from one to the other.
    """
    for name, clip in ("first", first), ("second", second):
        _check(name, clip, model)
    first, space = _prepared(first, model)
    first, second = matched([first, second], ["the first clip", "the second clip"])
    second = _even(second, first.rate or 1, first)
    ours, theirs = (_leeway(clip) for clip in (first, second))
    frames = range(len(first) - ours, len(first)), range(theirs)
    cut = best_cut(space, model.known.library, (first, second), frames)  # type: ignore[arg-type]
    before, between, after = _bridged(first, second, cut, model, space)
    return _take(first, [before.positions, between[1:], after.positions[1:]])


def loop(clip: Trajectory, *, model: Model) -> Trajectory:
    """Most of `clip`, as a take that ends as it begins: in the same pose, at the same velocity.

    A character that travels ends further on, so a player that adds up the root's motion can repeat
    it. One that stays on the spot ends on its first frame exactly.

    Raises:
        PlanningError: If no sound motion leads back to the beginning.
    """
    _check("clip", clip, model)
    clip, space = _prepared(clip, model)
    reach = _leeway(clip)
    frames = range(len(clip) - reach, len(clip)), range(reach)
    cut = best_cut(space, model.known.library, (clip, clip), frames, KEEN)  # type: ignore[arg-type]
    if isinstance(space, Character) and can_move(space):
        here = level(space.points(clip.positions[cut.second])).mean()
        there = cut.turn * here + cut.shift
        if abs(np.angle(cut.turn)) < STRAIGHT:
            stays = abs(there - here) < ON_THE_SPOT * space.feet.height
            cut = cut._replace(turn=1, shift=0 if stays else there - here)
    before, between, after = _bridged(clip, clip, cut, model, space, (cut.first - cut.second) // 3)
    return _take(clip, [before.positions[len(clip) - len(after) :], between[1:]])


def _bridged(
    first: Trajectory, second: Trajectory, cut: Cut, model: Model, space: Space, most: int = 10**9
) -> tuple[Trajectory, Array, Trajectory]:
    """What is kept of `first`, the poses from its last to the next, and the rest of `second`."""
    rate, duration, (i, j, _, turn, shift) = first.rate or 1, None, cut
    if cut.distance < ALIKE:
        blend = min(max(round(BLEND * rate), 1), most)
        early, late = min(blend, i - 1), min(blend, len(second) - 2 - j)
        i, j, duration = i - early, j + late, (early + late) / rate
    else:
        i, j = max(i, 1), min(j, len(second) - 2)
        turn, shift = _steps_on(first[: i + 1], second[j:], model, space) or (turn, shift)
    before, after = first[: i + 1], put(space, second[j:], turn, shift)
    context = max(round(CONTEXT * rate), 1) + 1
    motion = plan(before[-context:], after[:context], model=model, duration=duration).trajectory
    moments = even_moments(max(round(motion.duration * rate), 1) + 1)
    return before, motion.at(moments * motion.duration), after


def _steps_on(
    before: Trajectory, after: Trajectory, model: Model, space: Space
) -> tuple[complex, complex] | None:
    """The turn and shift that put `after` as far ahead as the cheapest steps go, if any do."""
    if not (isinstance(space, SkeletonCharacter) and (graph := graph_for(model.known))):
        return None
    figure, rate = figure_of(space), before.rate or 1
    (last, at_start), (at_goal, later) = map(
        figure.points, (before.positions[-2:], after.positions[:2])
    )
    start = end_of(graph, at_start, rate * (at_start - last))
    goal = end_of(graph, at_goal, rate * (later - at_goal))
    if (start.rests and goal.rests) or (place := straight_on(graph, start, goal)) is None:
        return None
    turn = np.exp(1j * (start.heading - goal.heading))
    return turn, (place - turn * goal.place) * space.feet.height


def _check(name: str, clip: object, model: object) -> None:
    if not isinstance(model, Model) or model.known.library is None:
        raise InputError(f"model must be one that bx.learn made, not {model!r}.")
    if not isinstance(clip, Trajectory):
        raise InputError(
            f"{name} must be a Trajectory, as bx.read gives, not {type(clip).__name__}."
        )
    if len(clip) < FEWEST:
        raise InputError(f"{name} has {len(clip)} frames, and needs {FEWEST} to be cut.")
    for frame, column in np.argwhere(~np.isfinite(clip.positions))[:1]:
        raise InputError(
            f"{name} has a gap at frame {frame}, in {clip.names[column]}. Fill it with fill_gaps."
        )


def _prepared(clip: Trajectory, model: Model) -> tuple[Trajectory, Space]:
    """`clip` at an even rate, in the model's order; and the space in which the model sees it."""
    body, (own, _) = clips_at_ends(clip, None, model.body, model)
    assert own
    if len(own.names) != len(model.names):
        raise InputError(
            f"The clip has {len(own.names)} coordinates, and the model {len(model.names)}."
        )
    own = _even(own, own.rate or 1 / float(np.median(np.diff(own.times))), own)
    return own, model.known.space.fitted(body, own.positions[:: 1 + len(own) // 32])


def _even(clip: Trajectory, rate: float, like: Trajectory) -> Trajectory:
    """`clip` at `rate`, on the body of `like`."""
    times = np.arange(max(int(clip.duration * rate + 1e-3) + 1, FEWEST)) / rate
    poses = clip.positions if clip.rate == rate else clip.at(clip.times[0] + times)
    even = Trajectory(poses, rate, names=like.names, body=like.body)
    even.source = like.source
    return even


def _leeway(clip: Trajectory) -> int:
    return max(min(round(LEEWAY * (clip.rate or 1)), int(SHARE * len(clip))), 1)


def _take(like: Trajectory, parts: list[Array]) -> Trajectory:
    """The parts in a row, each in angles that run on from the last."""
    for index in range(1, len(parts) if like.body else 0):
        parts[index] = like.body.continued(parts[index], parts[index - 1][-1])  # type: ignore[union-attr]
    take = Trajectory(np.concatenate(parts), like.rate, names=like.names, body=like.body)
    take.source = like.source
    return take
