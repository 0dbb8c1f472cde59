"""Whether a character's problem is within one window of its recordings, or is a journey."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.stance import level
from brachis.learning.travel.carrier import headings_of
from brachis.learning.travel.graph import TURN
from brachis.learning.travel.journey import graph_for
from brachis.learning.travel.legs import SLOW
from brachis.learning.travel.signals import frames_in
from brachis.planning.character.floor import terrain_of
from brachis.planning.character.task import MOST_JUDGED, CharacterTask, is_character
from brachis.planning.character.travel import BRIEF, OWN, REPLANTED, SEARCHED, TravelTask
from brachis.planning.problem import Problem, Run
from brachis.terms.character.root_path import RootPath

SHUFFLE, SLIDE = 0.2, 0.06  # statures that the body, and its slowest foot, move without a step
FAR = 30.0  # statures, which no window covers
# Of the recordings' share of frames with a planted foot: what a window needs to pass as it is, and
# what it needs of feet that are only slow, to show that it steps and does not glide.
PLANTED, STEPPING = 0.85, 0.5
# Of the body's speed: a foot that is faster is not planted; or, in a brief gap, not meant to be.
DRIFT, LAGGING = 0.45, 0.7
LEAP, FALLING = 0.08, 2.0  # feet so many statures up, under hips that fall so hard, are in a jump
HIPS = 0.08  # statures: the radius of what cannot be swung out of an obstacle's way


def character_task(problem: Problem, run: Run) -> CharacterTask | None:
    """None unless it is for a skeleton, and its model is of one."""
    if not is_character(problem):
        return None
    task = CharacterTask(problem, run)
    if any(isinstance(each, RootPath) for each in problem.constraints):
        graph = graph_for(task.model.known)
        return TravelTask(problem, run, graph, [SEARCHED], None) if graph else None
    if problem.guess is None and len(task.legs) > 1 and (ways := _ways(task)):
        graph = graph_for(task.model.known)
        return TravelTask(problem, run, graph, ways, task.own) if graph else task
    return task


def _ways(task: CharacterTask) -> list[str]:
    """What to try in turn; or nothing, if the windows' own motion will do."""
    mean, learned, feet = task.own.mean, task.own.learned, task.space.feet
    corners = level(task.figure.points(task.given)[:, 0])
    if abs(corners - corners[0]).max() > FAR:
        return [SEARCHED]
    poses = mean.at(frames_in(min(mean.duration, MOST_JUDGED)))
    points = task.figure.points(poses)
    places, headings = level(points[:, 0]), headings_of(points, task.space.stance.template)
    turned = abs(np.angle(np.exp(1j * (headings[-1] - headings[0]))))
    moves = np.linalg.norm(np.diff(points[:, feet.points], axis=0), axis=-1).min(axis=1)
    if (way := max(abs(places - places[0]).max(), TURN * turned)) < SHUFFLE and moves.sum() < SLIDE:
        return []
    if _is_blocked(task, poses, places):
        return [SEARCHED]
    speed = max(abs(np.diff(places)).sum(), way) / mean.duration
    rate = len(moves) / mean.duration
    changes = rate**2 * np.diff(points[:, : len(task.space.rig.joints)], 2, axis=0)
    heights = (points[1:, feet.points, 2] - feet.standing / feet.height).min(axis=1)
    leaping = (heights > LEAP) & (np.append(changes[:, 0, 2], 0) < -FALLING)
    slowest = rate * moves * ~leaping
    planted = (slowest < min(SLOW, DRIFT * speed)).mean()
    brief = (task.problem.duration or np.inf) <= BRIEF
    if (brief and planted >= PLANTED) or not (graph := graph_for(task.model.known)):
        return []
    usual, most = graph.planted_share(speed), graph.gait.accelerations[: changes.shape[1]].max()
    smooth = np.linalg.norm(changes, axis=-1).max() <= most
    known = brief or bool(learned and learned.novelty <= 1 and smooth)
    if known and planted >= PLANTED * usual:
        return []
    stepping = (slowest < (LAGGING if brief else DRIFT) * speed).mean()
    if known and stepping >= STEPPING * usual and way >= SHUFFLE:
        return [REPLANTED, SEARCHED, *[OWN] * bool(planted >= STEPPING * usual)]
    return [SEARCHED, OWN] if planted >= PLANTED * usual or way < SHUFFLE else [SEARCHED]


def _is_blocked(task: CharacterTask, poses: Array, places: Array) -> bool:
    """Whether it hits something that is over the root's way, and not just in an arm's."""
    scene = task.problem.scene
    if not (
        scene
        and task.checker
        and task.checker.touching(poses).any()
        and (graph := graph_for(task.model.known))
    ):
        return False
    if not (terrain := terrain_of(scene, task.space, task.figure, graph.gait, poses[0])):
        return False
    over, under = terrain.columns(places, HIPS)
    return bool(np.isfinite(over).any() or np.isfinite(under).any())
