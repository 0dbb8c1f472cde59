"""Problem files: the arguments of `plan`, as YAML or JSON."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from brachis.errors import InputError
from brachis.files import PathLike
from brachis.io.dispatch import read
from brachis.io.problem.problem_goals import read_goal
from brachis.io.problem.problem_moves import read_constraint, read_moves
from brachis.io.problem.problem_parts import Locate, build_constraint, build_robot, build_scene
from brachis.io.problem.problem_poses import Poses
from brachis.io.problem.problem_schema import (
    ProblemSection,
    RobotSection,
    SceneSection,
    Section,
    listed,
)
from brachis.io.schema import naming, validated
from brachis.io.yaml_file import read_yaml
from brachis.trajectory import Trajectory

Part = TypeVar("Part")

SETTINGS = ("steps", "duration", "seed", "time_limit", "search", "variation", "speed")
SECTIONS: dict[str, type[Section]] = {"robot": RobotSection, "scene": SceneSection}
MOST_PARTS_KEPT = 16


def read_problem(path: PathLike) -> dict[str, Any]:
    """The keyword arguments for `plan` in a problem file. Paths in it start at its own folder."""
    return ProblemReader().read(path)


class ProblemReader(threading.local):
    """Reads problems, which share the robots, models, scenes and takes that they have in common.

    Each thread has its own.

    Attributes:
        files: Those that the last problem was made from.
    """

    def __init__(self) -> None:
        self.files: list[Path] = []
        self._parts: dict[str, tuple[Any, list[Path]]] = {}

    def read(self, path: PathLike, changes: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """A file's problem. `changes` replace its keys, or the keys within its robot and scene."""
        contents = read_yaml(path)
        with naming(path):
            if not isinstance(contents, dict):
                raise InputError("A problem file holds keys such as robot, start and goal.")
            problem = self.build(_changed(contents, changes or {}), Path(path).absolute().parent)
        self.files.append(Path(path))
        return problem

    def build(self, contents: Mapping[str, Any], folder: Path) -> dict[str, Any]:
        """The problem that a file in `folder` with these contents would hold."""
        section = validated(ProblemSection, contents)
        self.files = []

        def shared(key: str, recipe: object, make: Callable[[Locate], Part]) -> Part:
            with naming(key):
                return self._shared(repr([key, folder, recipe]), folder, make)

        def take(file: str, part: str | None, rate: float | None = None) -> Trajectory:
            key = repr([folder, file, part, rate])
            return self._shared(key, folder, lambda at: read(at(file), part=part, rate=rate))

        problem = {key: value for key, value in section.given().items() if key in SETTINGS}
        robot = model = None
        if described := section.robot:
            robot = shared("robot", described, lambda locate: build_robot(described, locate))
        if saved := section.model:
            from brachis.learning.model import Model

            model = shared("model", saved, lambda locate: Model.load(locate(saved)))
            problem["model"] = model
        if world := section.scene:
            world.packages = world.packages + (described.packages if described else [])
            recipe = [world.model_dump(), described or saved]
            learned: Any = model.body if model and model.body and model.body.is_solid else None
            problem["scene"] = shared(
                "scene", recipe, lambda at: build_scene(world, robot or learned, at)
            )
        named = robot or model
        poses = Poses(
            robot or (model.body if model else None),
            named.names if named else None,
            take,
            folder,
            problem["scene"].joint_values if world else {},
        )
        return _motion(section, poses, timed=robot is None) | problem

    def _shared(self, key: str, folder: Path, make: Callable[[Locate], Part]) -> Part:
        files: list[Path] = []

        def locate(written: str) -> Path:
            files.append(folder / Path(written.replace("\\", "/")).expanduser())
            return files[-1]

        # Putting a part back last keeps the ones in use, and lets the oldest go.
        kept = self._parts.pop(key, None)
        part, used = self._parts[key] = kept or (make(locate), files)
        if len(self._parts) > MOST_PARTS_KEPT:
            del self._parts[next(iter(self._parts))]
        self.files += used
        return part


def _changed(contents: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    replaced = {*changes, *["moves"] * ("goal" in changes)}
    changed = {key: value for key, value in contents.items() if str(key).lower() not in replaced}
    before = {str(key).lower(): value for key, value in contents.items()}
    for key, value in changes.items():
        old = before.get(key)
        if key in SECTIONS:
            value = _merged(_keyed(key, old), _keyed(key, value))
        if key == "constraints" and old is not None:
            value = old + value if isinstance(old, list) else old
        changed[key] = value
    return changed


def _keyed(section: str, written: Any) -> dict[str, Any]:
    if isinstance(written, dict):
        return {str(key).lower(): value for key, value in written.items()}
    key = SECTIONS[section].short.get(type(written))
    return {key: written} if key else {}


def _merged(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Named things, such as packages, are added. Another scene file replaces all obstacles."""
    stale = ("obstacles", "allowed") if "file" in new else ()
    merged = {key: value for key, value in old.items() if key not in stale}
    for key, value in new.items():
        both = isinstance(value, dict) and isinstance(old.get(key), dict)
        merged[key] = old[key] | value if both else value
        if key == "packages" and isinstance(kept := listed(old.get(key)), list):
            merged[key] = listed(value) + kept
    return merged


def _motion(section: ProblemSection, poses: Poses, timed: bool) -> dict[str, Any]:
    """The ends and the constraints. If `timed`, two frames of one take keep their timing."""
    with naming("start"):
        motion: dict[str, Any] = {"start": poses.start(section.start)}
    first, before = poses.source, poses.clip
    if (section.goal is None) == (not section.moves):
        raise InputError("It needs either the key 'goal' or 'moves'.")
    if section.moves:
        motion["goal"] = read_moves(section.moves, poses)
    else:
        with naming("goal"):
            motion["goal"] = read_goal(section.goal, poses)
    last = poses.source if getattr(motion["goal"], "shape", ()) == motion["start"].shape else None
    after, clip = poses.clip if last else None, None
    if first and last and first[0] is last[0] and first[1] < last[1]:
        clip = first[0][first[1] : last[1] + 1]
        rate_known = getattr(first[0].source, "timed", True) or first[0].rate != 1
        if timed and rate_known and section.duration is None:
            motion |= {"duration": clip.duration, "steps": len(clip)}

    def moment(rank: int, count: int) -> float:
        """A via pose's own moment, if it lies in the clip; otherwise an even share."""
        if clip and first and poses.source and poses.source[0] is first[0]:
            time = first[0].times[poses.source[1]]
            if clip.times[0] < time < clip.times[-1]:
                return float((time - clip.times[0]) / clip.duration)
        return (rank + 1) / (count + 1)

    untimed = [c for c in section.constraints if c.pose is not None and c.at is c.during is None]
    motion["constraints"] = []
    for index, entry in enumerate(section.constraints):
        with naming(f"constraints[{index}]"):
            values = read_constraint(entry, poses)
            if entry in untimed:
                values["at"] = moment([id(c) for c in untimed].index(id(entry)), len(untimed))
            motion["constraints"].append(build_constraint(entry.type, values))
    if poses.clips > bool(before) + bool(after):
        raise InputError(
            "Only the start and the goal may be several frames. Pick one, as in FILE:0."
        )
    motion |= {key: end for key, end in (("start", before), ("goal", after)) if end}
    return motion | ({"body": poses.body} if poses.body else {})
