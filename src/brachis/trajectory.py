"""Poses over time."""

from __future__ import annotations

import copy
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from brachis import ports
from brachis.arrays import Array, finite, numbers, positive, whole
from brachis.bodies.body import Body
from brachis.bodies.markers import Markers, UnitlessMarkers
from brachis.curve import Curve
from brachis.errors import InputError, unknown_name
from brachis.files import PathLike

if TYPE_CHECKING:
    from brachis.bodies.carried import Carried

EVEN_WITHIN = 1e-3  # of a step


class Trajectory:
    """T poses of D coordinates, and their times.

    Args:
        positions: (T, D) vectors, or (T, P, 3) markers in metres. NaN marks a gap.
        rate: Poses a second. Give this or `times`; with neither, poses are a second apart.
        times: (T,) increasing seconds.
        names: The D coordinates, or the P markers. A body brings its own.
        body: What a pose means.
        curve: What `at` follows between poses. Without one it goes straight.

    Attributes:
        filled: (T, D), true where a value was made up to fill a gap; or None.
        uncertainty: (T, P) metres that 95% of the fills' errors are within; or None. It is 0 where
            a point was measured, and NaN in a gap. Plain vectors have (T, D), in their own units.
        events: The increasing times of each kind of event, such as "Left Foot Strike".
        source: What else the file held, which `write` puts back; or None.
        carried: The objects that a robot picks up and puts down on the way.
        paced: Whether its timing is part of the job, as a tool path's is, so `retime` leaves it.
        failure: For the best attempt of a plan that failed, why it did; or None.
        resampled: Whether its times are those of a rate that was asked for, which `write` keeps.
    """

    filled: Array | None = None
    uncertainty: Array | None = None
    failure: Any = None
    carried: tuple[Carried, ...] = ()
    resampled = paced = False
    source: Any = None

    def __init__(
        self,
        positions: ArrayLike,
        rate: float | None = None,
        *,
        times: ArrayLike | None = None,
        names: Sequence[str] | None = None,
        body: Body | None = None,
        curve: Curve | None = None,
    ) -> None:
        poses = numbers(positions, "positions")
        if poses.ndim == 3 and poses.shape[2] == 3 and poses.size:
            body = body or Markers(_named(names, poses.shape[1], "marker"))
            poses = poses.reshape(len(poses), -1)
        if poses.ndim != 2 or not poses.size:
            raise InputError(f"positions must have shape (T, D) or (T, P, 3), not {poses.shape}.")
        self.positions = poses
        self.times = _timed(len(poses), rate, times)
        self.names = _named(body.names if body else names, poses.shape[1], "x")
        self.body = body
        self.curve = curve
        self.events: dict[str, Array] = {}

    def __len__(self) -> int:
        return len(self.times)

    def __repr__(self) -> str:
        meaning = self.body or f"{len(self.names)} coordinates"
        return f"Trajectory({len(self)} poses, {self.duration:.3g} s, {meaning})"

    def __getitem__(self, frames: slice) -> Trajectory:
        """A clip, which keeps its times."""
        if not isinstance(frames, slice):
            raise InputError("Cut a clip with a slice, take[10:80]; a pose is take.positions[10].")
        clip = Trajectory(
            self.positions[frames],
            times=self.times[frames],
            names=self.names,
            body=self.body,
            curve=self.curve,
        )
        return clip.annotated_from(self, frames)

    def annotated_from(self, take: Trajectory, frames: slice | Array) -> Trajectory:
        """Take over what `take` knows of those of its `frames` that these poses stand for."""
        self.filled = None if take.filled is None else take.filled[frames]
        self.uncertainty = None if take.uncertainty is None else take.uncertainty[frames]
        self.source, self.carried, self.paced = take.source, take.carried, take.paced
        for name, times in take.events.items():
            if len(inside := np.asarray(times)[self.frames_at(times) >= 0]):
                self.events[name] = inside
        return self

    def frames_at(self, times: ArrayLike) -> Array:
        """The frame nearest to each time, or -1 for one over half a step outside the take."""
        asked, half = numbers(times, "times"), self.duration / max(len(self) - 1, 1) / 2
        frames = np.rint(np.interp(asked, self.times, np.arange(len(self)))).astype(int)
        return np.where(abs(asked - asked.clip(*self.times[[0, -1]])) <= half, frames, -1)

    def strides(self, event: str, until: str | None = None) -> list[Trajectory]:
        """A clip from each `event` to the next, or to the `until` that comes before the next.

        Both end frames are included. `take.strides("Left Foot Strike", "Left Foot Off")` gives
        the stance phases.
        """
        starts, ends = self._event_frames(event), self._event_frames(until or event)
        following = np.append(starts[1:], len(self))
        return [
            self[start : later[0] + 1]
            for start, limit in zip(starts, following, strict=True)
            if len(later := ends[(ends > start) & (ends <= limit)])
        ]

    @property
    def curve(self) -> Curve | None:
        """What `at` follows between poses. Editing `positions` or `times` leaves none."""
        return None if self.left_its_curve else self._curve

    @curve.setter
    def curve(self, curve: Curve | None) -> None:
        self._curve = curve
        if curve is not None:
            # An edit must not reach the curve, or another take, through an array that they share.
            self.positions, self.times = self.positions.copy(), self.times.copy()
            self._on_curve = self._checksum()

    @property
    def left_its_curve(self) -> bool:
        """Whether it had a curve, until its poses or times were edited in place."""
        return self._curve is not None and self._checksum() != self._on_curve

    @property
    def duration(self) -> float:
        """Seconds from the first pose to the last."""
        return float(self.times[-1] - self.times[0])

    @property
    def rate(self) -> float | None:
        """Poses a second, or None unless there are several, evenly timed."""
        if len(self) < 2:
            return None
        step = self.duration / (len(self) - 1)
        drift = self.times - self.times[0] - step * np.arange(len(self))
        return float(f"{1 / step:.12g}") if abs(drift).max() <= EVEN_WITHIN * step else None

    @property
    def point_names(self) -> tuple[str, ...]:
        return self.body.point_names if self.body else ()

    def points(self) -> Array:
        """The body's points, (T, P, 3), with NaN in gaps."""
        if self.body is None:
            raise InputError("These poses are plain vectors: they have no body, so no points.")
        return self.body.points(self.positions)

    def at(self, times: ArrayLike, derivative: int = 0) -> Array:
        """Poses (len(times), D) on the curve; one time gives one pose. The ends hold beyond.

        `derivative` 1 gives a plan's velocities and 2 its accelerations.
        """
        whole(derivative, "derivative", 0, 2)
        asked = numbers(times, "times")
        inside = finite(asked.ravel(), "times", (None,)).clip(self.times[0], self.times[-1])
        if (curve := self.curve) is not None:
            poses = curve.at(inside, derivative)
            if self.body and not derivative:
                poses = self.body.normalised(poses)
        elif derivative:
            raise InputError(
                "Only a plan has derivatives; a recording or an edited plan has no curve."
            )
        else:
            poses = self._between(inside)
        return poses.reshape(*asked.shape, len(self.names))

    def with_positions(self, positions: ArrayLike, filled: ArrayLike | None = None) -> Trajectory:
        """This take with other poses, (T, D) or (T, P, 3), and all else that its file held.

        `filled`, of the same shape, marks made-up values, beside those marked already.
        """
        edited = copy.copy(self)
        edited.events, edited.failure = dict(self.events), None
        edited.positions, edited.curve = self._shaped(positions, "positions"), None
        if filled is not None:
            marked = self._shaped(filled, "filled") != 0
            edited.filled = marked if self.filled is None else marked | self.filled
        return edited

    @property
    def track_names(self) -> tuple[str, ...]:
        """What is measured, or missing, as a whole: each marker, or else each coordinate."""
        return self.point_names if self.body and self.body.is_points else self.names

    def with_markers(self, names: Sequence[str]) -> Trajectory:
        """This take of markers with more of them after its own, as gaps."""
        if not isinstance(self.body, Markers):
            raise InputError("Only a take of markers can be given more. See as_markers().")
        wider, more = self.with_positions(self.positions), len(names)
        wider.body = type(self.body)([*self.point_names, *names]) if more else self.body
        wider.names = wider.body.names
        wider.positions = np.pad(self.positions, ((0, 0), (0, 3 * more)), constant_values=np.nan)
        if self.filled is not None:
            wider.filled = np.pad(self.filled, ((0, 0), (0, 3 * more)))
        if self.uncertainty is not None:
            gaps = np.full((len(self), more), np.nan)
            wider.uncertainty = np.hstack([self.uncertainty, gaps])
        return wider

    def as_markers(self) -> Trajectory:
        """The body's points as a take of markers."""
        if self.body and self.body.is_points:
            return self
        body = (UnitlessMarkers if self.body and self.body.unitless else Markers)(self.point_names)
        markers = Trajectory(self.points(), times=self.times, body=body)
        markers.uncertainty, markers.events = self.uncertainty, dict(self.events)
        return markers

    def write(
        self,
        path: PathLike,
        *,
        rate: float | None = None,
        unit: str | None = None,
        character: PathLike | None = None,
    ) -> None:
        """Save in the format that the extension names, resampled if a `rate` is given.

        `unit`, such as "cm", is that of a BVH's lengths, which glTF, C3D and TRC need.
        `character` is a glTF or FBX file, to whose mesh and animations a .glb or .gltf adds this.
        """
        ports.write_trajectory(self, path, rate=rate, unit=unit, character=character)

    def _event_frames(self, event: str) -> Array:
        if not self.events:
            raise InputError(
                "This take has no events. Set them like take.events['Strike'] = [0.4, 1.5], in s."
            )
        spellings = {name.lower(): name for name in self.events}
        name = event if event in self.events else spellings.get(str(event).lower())
        if name is None:
            raise unknown_name("event", event, self.events)
        frames = self.frames_at(self.events[name])
        return np.unique(frames[frames >= 0])

    def _checksum(self) -> int:
        times, positions = numbers(self.times, "times"), numbers(self.positions, "positions")
        return zlib.crc32(positions.data, zlib.crc32(times.data))

    def _shaped(self, values: ArrayLike, name: str) -> Array:
        array = numbers(values, name)
        count, size = self.positions.shape
        if array.shape not in ((count, size), (count, size / 3, 3)):
            raise InputError(f"{name} must have shape {(count, size)}, not {array.shape}.")
        return array.reshape(count, size)

    def _between(self, times: Array) -> Array:
        before = np.searchsorted(self.times, times, side="right") - 1
        poses = self.positions[before]
        # Frames that are hit exactly stay as they are, even beside a gap.
        off = times > self.times[before]
        first = before[off]
        fractions = (times[off] - self.times[first]) / (self.times[first + 1] - self.times[first])
        left, right = self.positions[first], self.positions[first + 1]
        if self.body:
            poses[off] = self.body.interpolate(left, right, fractions)
        else:
            poses[off] = left + fractions[:, None] * (right - left)
        return poses


def _named(names: Sequence[str] | None, count: int, stem: str) -> tuple[str, ...]:
    if names is None:
        return tuple(f"{stem}{index}" for index in range(count))
    if len(names) != count:
        raise InputError(f"There are {len(names)} names for {count} columns of positions.")
    return tuple(names)


def _timed(count: int, rate: float | None, times: ArrayLike | None) -> Array:
    if times is None:
        return np.arange(count) / positive(1 if rate is None else rate, "rate")
    if rate is not None:
        raise InputError("Give a rate or times, not both.")
    seconds = finite(times, "times", (count,))
    stalled = seconds[1:] <= seconds[:-1]
    if stalled.any():
        frame = int(stalled.argmax()) + 1
        raise InputError(f"times must increase, but frame {frame} is at {seconds[frame]:g} s.")
    return seconds
