"""Poses as people name them: values, values by name, a robot's state, or a frame of a file."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from brachis.arrays import Array, finite
from brachis.bodies.body import Body
from brachis.bodies.placing import DEFAULT, START
from brachis.bodies.retargeting import is_other_rig, retargeted, stands_in
from brachis.bodies.robot import Robot
from brachis.errors import InputError, unknown_name
from brachis.io.frame_names import frame_index, only_frame, split
from brachis.io.problem.problem_schema import FrameSection
from brachis.io.schema import validated
from brachis.matching import columns_of, logged_values
from brachis.planning.robot_state import in_scene, named_pose, named_start, require_unmoved
from brachis.trajectory import Trajectory

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
NUMBERS = re.compile(rf"[\[(]?\s*{NUMBER}(?:(?:\s*[,;]\s*|\s+){NUMBER})*\s*[\])]?")


class Poses:
    """Reads the poses of one problem. The first file fills in the body and names if none is known.

    Attributes:
        source: The take and the index that the last pose came from, if it came from a file.
        clip: The frames that it stands for, if several were named: up to the start, or from a goal.
        clips: How many poses did so.
    """

    def __init__(
        self,
        body: Body | None,
        names: tuple[str, ...] | None,
        read_take: Callable[..., Trajectory],
        folder: Path,
        scene_values: Mapping[str, float],
    ) -> None:
        self.body, self.names, self._read_take, self._folder = body, names, read_take, folder
        self.source: tuple[Trajectory, int] | None = None
        self.clip: Trajectory | None = None
        self.clips = 0
        self._settled = bool(body and body.is_solid)
        self._scene_values = scene_values
        self._start: Array | None = None

    def start(self, written: Any) -> Array:
        """The first pose, which is read first and may place a robot's unplanned joints."""
        self._start = self.read(written)
        if self.body:
            # `plan` says what is to be said of the scene's values.
            free = {j.name for j in self.body.unplanned_joints if j.source == DEFAULT}
            self.body = in_scene(
                self.body, {n: v for n, v in self._scene_values.items() if n in free}
            )
        return self._start

    def table(self, file: str) -> Trajectory:
        """A file of the problem's whose rows need no times."""
        return self._read_take(file, None, rate=1)

    def _place(self, values: Mapping[str, float], teller: str) -> None:
        """Heed a pose's values for unplanned joints."""
        if self.body and self._start is None:
            self.body = self.body.told(values, START, teller)
        elif self.body:
            require_unmoved(self.body, values, teller)

    def read(self, written: Any) -> Array:
        """One pose (D,)."""
        self.source = self.clip = None
        if isinstance(written, str):
            written = self._meaning(written.strip())
            if isinstance(written, tuple):
                return self._frame(*written)
        if isinstance(written, dict):
            if "file" in written:
                place = validated(FrameSection, written)
                frames = None if place.frame is None else (place.frame, place.frame)
                return self._frame(place.file, place.part, frames)
            written = self._by_name(written)
        if isinstance(written, int | float):
            written = [written]
        if isinstance(written, list) and not all(isinstance(x, int | float | str) for x in written):
            raise InputError("A pose's values must be a flat list of numbers.")
        pose = finite(written, "The pose", (None,))
        if self.names and len(pose) != len(self.names):
            raise InputError(
                f"The pose has {len(pose)} values, but needs {len(self.names)}, "
                f"from {self.names[0]} to {self.names[-1]}."
            )
        return pose

    def _meaning(self, text: str) -> Any:
        """Values, or a tuple of file, part and frames."""
        states = self.body.states if self.body else {}
        if text in states:
            return self._state(self.body, text)  # type: ignore[arg-type]
        if NUMBERS.fullmatch(text):
            return re.findall(NUMBER, text)
        file, part, frames = split(text, self._folder)
        if file.suffix or frames:
            return str(file), part, frames
        if states:
            raise unknown_name("state", text, states)
        raise InputError(f"{text!r} is not a list of values, FILE:FRAME, or a state of an SRDF.")

    def _state(self, robot: Robot, name: str) -> Array:
        if self._start is not None:
            return named_pose(robot, name, self._start)
        self.body, pose = named_start(robot, name, self._scene_values)
        return pose

    def _by_name(self, values: dict[str, Any]) -> list[Any]:
        self.names = self.names or tuple(map(str, values))
        unplanned = self.body.unplanned if self.body else {}
        for name in values:
            if name not in self.names and name not in unplanned:
                raise unknown_name("coordinate", name, [*self.names, *unplanned])
        given = {
            name: float(finite(values[name], name, ())) for name in unplanned if name in values
        }
        self._place(given, "The pose")
        if missing := [name for name in self.names if name not in values]:
            raise InputError(f"The pose has no value for {', '.join(missing[:10])}.")
        return [values[name] for name in self.names]

    def _frame(self, file: str, part: str | None, frames: tuple[int, int] | None) -> Array:
        take = self._read_take(file, part)
        label = f"{file}:{part}" if part else file
        if frames and frames[0] != frames[1]:
            first, last = (frame_index(take, frame, label) for frame in frames)
            if first > last:
                raise InputError(f"{label} asks for frames {first} to {last}, which run backward.")
            self.clip, self.clips = take[first : last + 1], self.clips + 1
            frames = (last, last) if self._start is None else (first, first)
        index = only_frame(take, frames, label)
        self.source = take, index
        self.names = self.names or take.names
        # The plan is for whoever is in the first pose, who need not be the one the model learned.
        fits = take.names == self.names and stands_in(take.body, self.body)
        if not self._settled and take.body and fits:
            self.body = take.body
        self._settled = True
        if self.body and self.body.is_solid:
            columns = columns_of(take.names, self.body, file)
            logged = {
                name: logged_values(take, name, columns)[index] for name in self.body.unplanned
            }
            self._place(
                {n: v for n, v in logged.items() if np.isfinite(v)}, f"Frame {index} of {file}"
            )
            pose = take.positions[index, [columns[name] for name in self.body.names]]
        else:
            pose = self._in_order(take, take.positions[index], file)
        if np.isnan(pose).any():
            name = self.names[int(np.isnan(pose).argmax())]
            raise InputError(f"Frame {index} of {file} has a gap in {name}.")
        return pose

    def _in_order(self, take: Trajectory, pose: Array, file: str) -> Array:
        names = self.names or ()
        if is_other_rig(self.body, take.body):
            return retargeted(pose[None], take.body, self.body)[0]
        unnamed = tuple(f"x{index}" for index in range(len(names))) in (names, take.names)
        if take.names == names or (unnamed and len(pose) == len(names)):
            return pose
        columns = {name: column for column, name in enumerate(take.names)}
        if missing := [name for name in names if name not in columns]:
            raise InputError(f"{file} has no values for {', '.join(missing[:10])}.")
        if self.body and take.body:
            return self.body.adopt(pose[None], take.body)[0]
        return pose[[columns[name] for name in names]]
