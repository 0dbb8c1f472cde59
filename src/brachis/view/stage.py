"""Motions and obstacles, laid out for the page and for pictures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, numbers
from brachis.bodies.body import Body
from brachis.errors import InputError, unknown_name
from brachis.geometry.shapes import Plane, PointCloud
from brachis.terms.constraint import Constraint
from brachis.view.actor import Actor
from brachis.view.arrangement import most_complete, spread, stand_up
from brachis.view.checking import checked
from brachis.view.motions import Motions, as_points, labelled
from brachis.view.palette import CULPRIT, OBSTACLE, PLANE, nth
from brachis.view.solids import Solid, box_round, obstacle
from brachis.view.targets import targets_of

if TYPE_CHECKING:
    from brachis.collision.scene import Scene

MOST_MOTIONS = 64
ELEVATION, OBLIQUE = np.radians(20), np.radians(25)
OBSTACLE_OPACITY = 0.55
PLANES = "planes"


class Layout(TypedDict, total=False):
    """What every view of motions in space takes.

    Attributes:
        scene: Obstacles. Each motion is checked against them, and its violations are marked.
        body: What the poses mean, for motions that do not say, such as a CSV of joint angles.
        keys: Poses (K, D) to show faintly. By default, a plan's start, via poses and goal.
        traces: Names of the points whose paths are drawn. By default, those that travel furthest.
        overlay: Whether the motions share one place, or stand side by side. By default only plain
            vectors share one.
        up: "x", "y" or "z". By default z for robots, and for capture it is found from the take.
    """

    scene: Scene | None
    body: Body | None
    keys: ArrayLike | None
    traces: Sequence[str] | None
    overlay: bool | None
    up: str | None


class Options(Layout, total=False):
    """A `Layout`, and `constraints` that the motions are checked against. Targets are drawn."""

    constraints: Sequence[Constraint] | None


class Stage:
    """Actors on a floor, with z up.

    Attributes:
        azimuth, elevation: The direction from which they are best seen, in radians.
        flat: Whether everything lies in a level plane, and so is seen from above.
        notes: What the viewer should know.
    """

    def __init__(self, motions: Motions, options: Options) -> None:
        for name in options.keys() - Options.__annotations__.keys():
            raise unknown_name("option", name, Options.__annotations__)
        listed = labelled(motions, options.get("body"))
        if len(listed) > MOST_MOTIONS:
            raise InputError(
                f"At most {MOST_MOTIONS} motions can be shown, not {len(listed)}. "
                f"Pick some, such as {listed[0].label}."
            )
        self.scene, overlay = options.get("scene"), options.get("overlay")
        if self.scene is not None and not hasattr(self.scene, "shapes"):
            raise InputError(f"scene must be a bx.Scene, not a {type(self.scene).__name__}.")
        listed = [checked(motion, self.scene, options.get("constraints")) for motion in listed]
        plain = [motion.take.positions for motion in listed if motion.take.body is None]
        views = {
            size: as_points([poses for poses in plain if poses.shape[1] == size])
            for size in {poses.shape[1] for poses in plain}
        }
        self.actors = [
            Actor(motion, nth(at), None if motion.take.body else views[len(motion.take.names)])
            for at, motion in enumerate(listed)
        ]
        self.overlaid = len(plain) == len(listed) if overlay is None else overlay
        self.duration = max(motion.seconds for motion in listed)
        self._keys, traces = options.get("keys"), options.get("traces")
        self._traces = [traces] if isinstance(traces, str) else traces
        self._obstacles: dict[Actor, list[Solid]] = {}
        for actor in self.actors:
            if actor.body.is_points:
                actor.look.edges = most_complete(self.actors, actor).look.edges
        stand_up(self.actors, options.get("up"))
        self._aim()
        if not self.overlaid and len(self.actors) > 1:
            spread(self.actors, [self.outline([actor]) for actor in self.actors], self.azimuth)
        self.notes = [
            f"{size} coordinates, seen along their three principal axes."
            for size in views
            if size > 3
        ]
        self.notes += dict.fromkeys(note for actor in self.actors for note in actor.look.notes)

    def moving(self, actor: Actor, seconds: Array) -> list[Solid]:
        """The actor at `seconds` (T,) from the start. One that has finished holds its last pose."""
        return actor.moving((seconds / (actor.motion.seconds or 1)).clip(0, 1))

    def key_poses(self, actor: Actor) -> Array:
        """(K, D): the keys that were given, if they fit the actor's body; or else its plan's."""
        size = len(actor.motion.take.names)
        if self._keys is None:
            moments = actor.motion.key_moments
            return actor.motion.poses(moments) if len(moments) else np.zeros((0, size))
        poses = numbers(self._keys, "keys")
        sizes = [len(other.motion.take.names) for other in self.actors]
        if poses.size and (poses.ndim > 2 or poses.shape[-1:] not in [(size,) for size in sizes]):
            raise InputError(f"keys must have shape (K, {sizes[0]}), not {poses.shape}.")
        return np.atleast_2d(poses) if poses.shape[-1] == size else np.zeros((0, size))

    def keys(self, actor: Actor) -> list[Solid]:
        """The actor's key poses."""
        return actor.ghosts(self.key_poses(actor))

    def traced(self, actor: Actor) -> list[int]:
        """Which of the actor's points are traced. A name need belong to only one of the bodies."""
        if self._traces is None:
            return most_complete(self.actors, actor).far_travellers()
        known = {name for other in self.actors for name in other.look.names}
        own = [name for name in self._traces if name in actor.look.names or name not in known]
        return actor.indices(own)

    def traces(self, actor: Actor) -> list[Solid]:
        """The paths of the points that are `traced`."""
        return actor.traces(self.traced(actor))

    def targets(self, actor: Actor) -> list[Solid]:
        """Where the actor is asked to be."""
        solids = [one for goal in targets_of(actor.motion) for one in goal.solids(actor.look.size)]
        return list(map(actor.placed, solids))

    def obstacles(self, actor: Actor) -> list[Solid]:
        """The scene round an actor, with what it runs into in red."""
        if actor not in self._obstacles:
            self._obstacles[actor] = self._scenery(actor)
        return list(map(actor.placed, self._obstacles[actor]))

    def _scenery(self, actor: Actor) -> list[Solid]:
        if self.scene is None:
            return []
        sharing = self.actors if self.overlaid else [actor]
        culprits = {fault.obstacle for one in sharing for fault in one.motion.faults}
        low, high = box_round((actor.points() - actor.shift) @ actor.turn / actor.scale)
        reach = float(np.linalg.norm(high - low)) or 1.0
        solids = []
        for name, shape in zip(self.scene.names, self.scene.shapes, strict=True):
            if name in actor.motion.carried_names:
                continue
            group, colour = (PLANES, PLANE) if isinstance(shape, Plane) else ("obstacles", OBSTACLE)
            colour = CULPRIT if name in culprits else colour
            solid = obstacle(f"{group}/{name}", shape, colour, (low + high) / 2, reach)
            # Only an obstacle that could hide the body, or a collision, is see-through.
            thin = np.median(np.ptp(solid.surface.vertices, axis=0)) < 0.2 * actor.look.size
            opaque = (thin and name not in culprits) or isinstance(shape, PointCloud)
            opacity = 1.0 if opaque else OBSTACLE_OPACITY
            solids.append(replace(solid, opacity=opacity))
        return solids

    def surroundings(self, actor: Actor) -> list[Solid]:
        """An actor's keys, failure, targets and scene. Those that share a place share a scene."""
        shared = self.overlaid and actor is not self.actors[0]
        scene = [] if shared else self.obstacles(actor)
        return [*self.keys(actor), *actor.failure(), *self.targets(actor), *scene]

    def setting(self, actor: Actor) -> list[Solid]:
        """All that belongs to an actor and stands still."""
        return [*self.traces(actor), *self.surroundings(actor)]

    def outline(self, actors: Sequence[Actor]) -> Array:
        """Points (N, 3) that a view of these actors should hold: them, and the obstacles near."""
        parts = []
        for actor in actors:
            parts.append(np.vstack([actor.outline(), *map(Solid.corners, self.targets(actor))]))
            low, high = box_round(parts[-1])
            near = 0.3 * np.linalg.norm(high - low)
            bounded = [one for one in self.obstacles(actor) if not one.name.startswith(PLANES)]
            parts += [one.corners().clip(low - near, high + near) for one in bounded]
        return np.concatenate(parts)

    def floor(self, actors: Sequence[Actor]) -> float:
        """The height of the ground: zero if the actors stand about there, else just below them."""
        lowest, size = self.outline(actors)[:, 2].min(), max(actor.size for actor in actors)
        return float(0.0 if -0.03 * size < lowest < 0.3 * size else lowest)

    def _aim(self) -> None:
        """Look across the widest spread of the first motion, with the obstacles behind it."""
        first = self.actors[0]
        points = first.points().reshape(-1, 3)
        points = points[np.isfinite(points).all(axis=1)]
        self.flat = all(np.ptp(box_round(a.points())[:, 2]) < 1e-9 * a.size for a in self.actors)
        if self.flat:
            self.azimuth, self.elevation = -np.pi / 2, np.pi / 2 - 1e-3
            return
        level = points[:, 0] + 1j * points[:, 1]
        across = np.angle(np.square(level - level.mean()).sum()) / 2 + np.pi / 2
        choices = across + np.array([0, 0, np.pi, np.pi]) + OBLIQUE * np.array([-1, 1, -1, 1])
        clutter = self.outline([first]).mean(axis=0) - first.outline().mean(axis=0)
        behind = -(np.exp(-1j * choices) * complex(*clutter[:2])).real
        self.azimuth = float(choices[behind.argmax() if self.scene else 0])
        self.elevation = ELEVATION * (1.25 if first.body.is_solid else 0.7)


def grid_step(length: float) -> float:
    """A round length, of which about four make up `length`."""
    steps = 10 ** np.floor(np.log10(length / 4)) * np.array([1, 2, 5, 10])
    return float(steps[abs(np.log(steps * 4 / length)).argmin()])
