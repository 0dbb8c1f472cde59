"""What a character's problem says of where it is to be, when, and how fast."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.pinning import Hold
from brachis.learning.character.stance import level
from brachis.learning.travel.ends import End, end_of
from brachis.learning.travel.graph import Graph
from brachis.learning.travel.request import Request
from brachis.learning.travel.signals import RATE
from brachis.learning.travel.terrain import Terrain
from brachis.planning.character.task import CharacterTask
from brachis.terms.character.root_path import RootPath
from brachis.terms.equations import REST
from brachis.terms.links import Pose, Position

WAYPOINT = 0.06  # statures by which a route may miss a place that the root is to pass
WALKING = 30.0  # statures a second squared, as in any walk; a few seconds of one may show less
NUDGE = 1e-4  # seconds


class Stops:
    """The start, the keys and the goal. A leg of the journey goes from one to the next.

    Attributes:
        moments, poses, points: (K,), (K, D) and (K, P, 3).
        holds: Points that are to be somewhere, in statures.
    """

    def __init__(self, task: CharacterTask, graph: Graph, terrain: Terrain | None) -> None:
        self.task, self.graph, self.terrain = task, graph, terrain
        inner = {moment: pose for moment, pose in task.keys.items() if 0 < moment < 1}
        self.moments = np.array([0.0, *inner, 1.0])
        self.poses = np.array([task.ends[0], *inner.values(), task.ends[1]])
        self.points = task.figure.points(self.poses)
        self.ends = [
            end_of(graph, points, self._velocity(moment, pose))
            for moment, pose, points in zip(self.moments, self.poses, self.points, strict=True)
        ]
        self.holds = self._holds()

    def request(self, leg: int, start: End, duration: float | None) -> Request:
        """For the leg from stop `leg`, at which the body is as `start` says."""
        task, goal, (first, last) = self.task, self.ends[leg + 1], self.moments[leg : leg + 2]
        holds = [each.within(first, last - first) for each in self.holds]
        holds = sorted((h for h in holds if 0 < h.first == h.last < 1), key=lambda h: h.first)
        passing = [(complex(level(each.place)), each.first) for each in holds]
        inner, tolerance = [level(each.place) for each in holds if not each.point], WAYPOINT
        paths = [each for each in task.problem.constraints if isinstance(each, RootPath)]
        if paths:
            corners, tolerance = paths[0].way(task.figure, task.ends[:2])
            cuts = [0]
            for end in self.ends[1:-1]:
                cuts.append(cuts[-1] + int(abs(corners[cuts[-1] :] - end.place).argmin()))
            inner = list(corners[cuts[leg] + 1 : [*cuts, len(corners) - 1][leg + 1]])
        way = np.array([start.place, *inner, goal.place]) if paths or inner else None
        variation = task.problem.variation
        return Request((start, goal), duration, way, self.terrain, variation, tolerance, passing)

    def greatest_acceleration(self) -> float:
        """Of a joint: in the recordings, and in the clips that the plan is to meet."""
        joints = len(self.task.space.rig.joints)
        most = max(self.graph.gait.accelerations[:joints].max(), WALKING)
        for clip in filter(None, self.task.problem.context):
            times = np.arange(clip.times[0], clip.times[-1] + 1e-9, 1 / RATE)
            changes = np.diff(self.task.figure.points(clip.at(times))[:, :joints], 2, axis=0)
            most = np.nanmax(RATE**2 * np.linalg.norm(changes, axis=-1), initial=most)
        return float(most)

    def _holds(self) -> list[Hold]:
        task, names, found = self.task, self.task.space.point_names, []
        for pin in task.problem.constraints:
            plain = isinstance(pin, Position | Pose) and not (pin.relative_to or np.any(pin.offset))
            if plain and isinstance(pin, Position | Pose) and pin.link in names:
                point = names.index(pin.link)
                given = None if pin.position is None else np.asarray(pin.position, float)
                place = self.points[0, point] if given is None else task.figure.seen(given)
                found.append(Hold(point, place, *pin.span))
        # A via of the root's own position channels says where it passes, too.
        sideways = abs(task.figure.slopes(self.poses[:1], 0)[0, :2]).max(axis=0) > 1e-9
        sideways &= ~task.space.body.is_angle
        for via in task.conditions:
            if not (via.order or via.is_key or np.isnan(via.values[sideways]).any()):
                pose = np.where(np.isnan(via.values), self.poses[0], via.values)
                found.append(Hold(0, task.figure.points(pose)[0], via.first, via.last))
        return found

    def _velocity(self, moment: float, pose: Array) -> Array | None:
        """(P, 3) statures a second, where a neighbouring motion or a constraint says."""
        task = self.task
        if moment in (0, 1) and (clip := task.problem.context[int(moment)]) and len(clip) > 1:
            step = min(1 / RATE, clip.duration) * (1 if moment else -1)
            times = clip.times[int(moment) - 1] + np.array([0, step])
            own, other = task.figure.points(clip.at(times))
            if np.isfinite(other).all():
                return (other - own) / step
        for each in task.conditions:
            given = each.order == 1 and each.first <= moment <= each.last and each.label != REST
            if given and not np.isnan(each.values).any():
                before, after = task.figure.points(pose + NUDGE * np.outer((-1, 1), each.values))
                return (after - before) / (2 * NUDGE)
        return None
