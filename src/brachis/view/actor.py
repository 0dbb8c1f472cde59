"""One motion on the stage: its body, key poses, traces, and the place where it fails."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.bodies.markers import Markers
from brachis.bodies.robot import Robot
from brachis.bodies.skeleton import Skeleton
from brachis.bodies.upright import upright_axes
from brachis.errors import InputError, unknown_name
from brachis.io.gltf.mesh import skinned_meshes
from brachis.view.cargo import cargo
from brachis.view.looks import Look, MarkerLook, SkeletonLook
from brachis.view.motions import Fault, Motion
from brachis.view.palette import BLACK, CULPRIT, FILLED, NEUTRAL, Colour, mixed
from brachis.view.parts import Part
from brachis.view.robot_look import RobotLook
from brachis.view.skins import SkinLook
from brachis.view.solids import Solid, balls, lines

SAMPLES = 240
MOST_TRACES = 4
TANGLED = 3.0  # a trace this many times as long as the space it fills would hide the body
GHOST = 0.28  # the opacity of a key pose


def look_of(body: Body, poses: Array) -> Look:
    """The look of a body that takes `poses` (T, D)."""
    if isinstance(body, Robot):
        return RobotLook(body, poses)
    if not isinstance(body, Skeleton):
        return MarkerLook(body, poses)
    meshes = skinned_meshes(body)
    return SkinLook(body, poses, meshes) if meshes else SkeletonLook(body, poses)


class Actor:
    """A motion with a look. All that it returns is in the stage's frame, where z is up.

    Args:
        projection: For plain vectors, the origin (D,) and axes (3, D) that make them a point.

    Attributes:
        share_missing: How much of the take is gaps.
        turn, scale, shift: From the motion's own frame to the stage's.
    """

    def __init__(self, motion: Motion, colour: Colour, projection: tuple[Array, Array] | None):
        self.motion, self.colour, self.projection = motion, colour, projection
        self.body = motion.take.body or Markers(["position"])
        take = motion.take
        # Frames that were recorded, since a moment between two is lost to a gap in either.
        picks = np.unique(np.linspace(0, len(take) - 1, SAMPLES).round().astype(int))
        self._times = take.times[picks]
        if take.curve or (len(take) < SAMPLES and np.isfinite(take.positions).all()):
            self._times = np.linspace(take.times[0], take.times[-1], SAMPLES)
        poses = take.at(self._times)
        self._poses, self.share_missing = self.drawn(poses), np.isnan(take.positions).mean()
        if not np.isfinite(self.body.points(self._poses)).all(axis=-1).any():
            raise InputError(f"{motion.label} is all gaps (NaN), so it cannot be drawn.")
        self.look = look_of(self.body, self._poses)
        self._points = self.look.points(self._poses)
        self.turn, self.scale, self.shift = self._upright(), 1.0, np.zeros(3)

    @property
    def size(self) -> float:
        return self.look.size * self.scale

    @property
    def travels(self) -> bool:
        """Whether the whole body moves about, unlike an arm on its base or a lone point."""
        spans = (np.fmax.reduce(self._points) - np.fmin.reduce(self._points))[self.look.core]
        return len(spans) > 3 and bool(np.nanmin(spans.max(axis=1)) > 0.05 * self.look.size)

    def points(self, poses: Array | None = None) -> Array:
        """(T, P, 3) in `poses` (T, D), or all through the motion."""
        own = self._points if poses is None else self.look.points(self.drawn(poses))
        return own @ (self.scale * self.turn.T) + self.shift

    def outline(self) -> Array:
        """Points (N, 3) that tell how far the body reaches, all through the motion."""
        return self._outline @ (self.scale * self.turn.T) + self.shift

    @cached_property
    def _outline(self) -> Array:
        moments = self._times[:: 1 + len(self._times) // 12, None]
        solids = [part.solid() for moment in moments for part in self.parts(moment)]
        points = np.concatenate([self._points.reshape(-1, 3), *(one.corners() for one in solids)])
        return points[np.isfinite(points).all(axis=1)]

    def placed(self, solid: Solid) -> Solid:
        """A solid of the motion's own world, on the stage."""
        return solid.moved(self.turn, self.scale, self.shift)

    def posed(self, poses: Array, colour: Colour) -> list[Solid]:
        """The body in `poses` (T, D)."""
        parts = self.look.parts(self.drawn(poses), colour)
        return [self.placed(part.solid()) for part in parts]

    def parts(self, times: Array, colour: Colour | None = None) -> list[Part]:
        """All that moves, at the take's own `times` (T,) and in its own world."""
        take, carried = self.motion.take, self.motion.carried_names
        parts = self.look.parts(self.drawn(take.at(times)), colour or self.colour)
        # What the robot holds at first is a link of it, and may yet be put down.
        return [*(part for part in parts if part.name not in carried), *cargo(take, times)]

    def moving(self, fractions: Array) -> list[Solid]:
        """The body at `fractions` (T,) of the motion."""
        take = self.motion.take
        moments = take.times[0] + fractions * take.duration
        solids = [self.placed(part.solid()) for part in self.parts(moments)]
        if take.body and take.body.is_points and take.filled is not None and take.filled.any():
            frames = take.frames_at(moments)
            made_up = take.filled[frames].reshape(len(frames), -1, 3).any(axis=-1, keepdims=True)
            centres = np.where(made_up, self.points(take.at(moments)), np.nan)
            solids.append(balls("filled", centres, 1.3 * solids[0].scales.max(), FILLED))
        return solids

    def ghosts(self, poses: Array, colour: Colour | None = None) -> list[Solid]:
        """The body, faintly, in each of `poses` (K, D)."""
        return [
            replace(solid, name=f"key pose {index + 1}/{solid.name}", opacity=GHOST)
            for index, pose in enumerate(poses)
            for solid in self.posed(pose[None], colour or self.colour)
        ]

    def blamed(self, fault: Fault) -> tuple[str, ...]:
        """The links that a fault is in."""
        culprits = [fault.link, fault.obstacle]
        if fault.joint in self.body.names and self.body.is_solid:
            driven = self.body.tree.links["coordinate"] == self.body.names.index(fault.joint)
            culprits += [self.body.point_names[link] for link in np.flatnonzero(driven)]
        own = {*self.look.names, *self.motion.carried_names}
        return tuple(name for name in culprits if name and name in own)

    @property
    def worst_at(self) -> float | None:
        """The fraction of its duration that shows its first fault, if it has any."""
        faults = self.motion.faults
        return (faults[0].first + faults[0].last) / 2 if faults else None

    def failure(self) -> list[Solid]:
        """The pose in which the motion fails, with the links at fault in red."""
        if self.worst_at is None:
            return []
        named = self.blamed(self.motion.faults[0])
        colour = NEUTRAL if named else CULPRIT
        take = self.motion.take
        parts = self.parts(take.times[:1] + self.worst_at * take.duration, colour)
        solids = [self.placed(part.solid(named)) for part in parts]
        return [
            replace(
                solid,
                name=f"where it fails/{solid.name}",
                opacity=1.0 if np.equal(solid.colours, CULPRIT).all(axis=-1).any() else 0.45,
                scales=solid.scales * 1.002,  # so that the moving body does not flicker through it
            )
            for solid in solids
        ]

    def traces(self, chosen: Sequence[int]) -> list[Solid]:
        """The paths of those of its `points`."""
        colour, paths = mixed(self.colour, BLACK, 0.2), self.points().swapaxes(0, 1)
        return [
            lines(f"traces/{self.look.names[at]}", paths[[at]], 0.0032 * self.size, colour)
            for at in chosen
            if len(self._points) > 1
        ]

    def indices(self, names: Sequence[str]) -> list[int]:
        """Where the named points stand in `points`."""
        for name in names:
            if name not in self.look.names:
                raise unknown_name("point", name, self.look.names)
        return [self.look.names.index(name) for name in names]

    def far_travellers(self, tangled: float = TANGLED) -> list[int]:
        """The points with the longest paths, leaving out those that follow another closely."""
        points = self._points
        travel = np.nansum(np.linalg.norm(np.diff(points, axis=0), axis=-1), axis=0)
        travel[np.setdiff1d(range(len(travel)), self.look.core)] = -1
        if self.body.is_solid:  # only the ends of its limbs
            travel[[parent for parent, _ in self.body.edges]] = -1
        filled = np.linalg.norm(np.fmax.reduce(points) - np.fmin.reduce(points), axis=-1)
        furthest = int(travel.argmax())
        if len(travel) > 1 and travel[furthest] > tangled * filled[furthest]:
            return []
        chosen = [furthest]
        for at in np.argsort(-travel)[1:] if len(travel) > 1 else ():
            if len(chosen) == MOST_TRACES or travel[at] <= 0.7 * travel[furthest]:
                break
            gaps = np.linalg.norm(points[:, chosen] - points[:, [at]], axis=-1)
            if (np.fmax.reduce(gaps) > 0.4 * self.look.size).all():
                chosen.append(int(at))
        return chosen

    def drawn(self, poses: Array) -> Array:
        """Poses (T, D) as its look takes them."""
        if self.projection is None:
            return poses
        origin, axes = self.projection
        return (poses - origin) @ axes.T

    def _upright(self) -> Array:
        """Robots and lone points have z up, and glTF has y. Otherwise the recording tells."""
        if isinstance(self.body, Skeleton) and self.body.asset:
            return np.roll(np.eye(3), 1, axis=0)
        points = self._points[:, self.look.core]
        points = points[np.isfinite(points).all(axis=-1).any(axis=-1)]
        if self.body.is_solid or points.shape[1] < 4:
            return np.eye(3)
        middles = np.nanmean(points, axis=1, keepdims=True)
        whole = np.where(np.isnan(points), middles, points)
        return upright_axes([whole], self.body) if np.ptp(whole, axis=1).any() else np.eye(3)
