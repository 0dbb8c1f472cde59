"""The files of `brachis view`, told apart by what they hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import brachis as bx
from brachis.archive import open_archive
from brachis.arrays import Array
from brachis.cli.takes import read_frame, read_takes, split
from brachis.errors import FileError, InputError, PlanningError
from brachis.matching import matched
from brachis.planning.ends import at_the_end
from brachis.terms.constraint import Constraint
from brachis.terms.links import LinkConstraint

if TYPE_CHECKING:
    from brachis.view.motions import Shown

KINDS = {".urdf": "robot", ".xacro": "robot", ".srdf": "SRDF"} | dict.fromkeys(
    (".scene", ".pcd", ".ply", ".xyz"), "scene"
)
PROBLEM_KEYS = {"robot": ("robot", "urdf"), "SRDF": ("robot", "srdf"), "scene": ("scene", "file")}
LARGEST_PROBLEM = 2**18  # bytes; a larger JSON file is a motion
UNEXPLAINED = "This attempt failed, and is not safe to run. Its file does not say why."


class Inputs:
    """Motions, and what gives them their setting.

    Attributes:
        motions: By label.
        problem: The arguments of `plan`, or empty.
        files: All that were read.
        has_model_file: Whether a model was among those named.
    """

    def __init__(
        self,
        names: Sequence[str],
        keys: Sequence[str],
        rate: float | None,
        skeleton: Path | None,
        setting: Mapping[str, Any] | None = None,
    ) -> None:
        """`setting` holds the keys that options add to a problem's robot and scene."""
        self._setting = {"robot": {}, "scene": {}, **(setting or {})}
        self.files = [split(name)[0] for name in (*names, *keys)] + ([skeleton] if skeleton else [])
        self.motions: dict[str, Shown] = {}
        found: dict[str, Path] = {}
        for name in names:
            if (kind := _kind(Path(name))) == "motion":
                self.motions |= read_takes(name, rate=rate, skeleton=skeleton)
            elif found.setdefault(kind, Path(name)) != Path(name):
                raise InputError(f"Give one {kind}, not both {found[kind]} and {name}.")
        # Pages get passed on, so labels leave out the folders unless those tell files apart.
        short = {Path(label).name: take for label, take in self.motions.items()}
        self.motions = short if len(short) == len(self.motions) else self.motions
        frames = [read_frame(key, rate=rate, skeleton=skeleton) for key in keys]
        self._refuse_unused(
            found, [*self.motions.values(), *(take for take, _ in frames)], rate, skeleton
        )
        self.has_model_file = "model" in found
        self._label = found.get("problem", Path()).name
        self.problem = self._problem(found) if "problem" in found else {}
        self.model, self._body, self._scene = map(self.problem.get, ("model", "body", "scene"))
        if "model" in found:
            self.model = bx.Model.load(found["model"])
        if "robot" in found and not self.problem:
            self._body = self._robot(found["robot"], found.get("SRDF"))
        if "scene" in found and not self.problem:
            self._scene = self._read_scene(found["scene"])
        self._keys = [self._key(take, index) for take, index in frames]
        for label, take in self.motions.items():
            if isinstance(take, bx.Trajectory) and take.failure:
                self.motions[label] = take.failure.error(take)
            elif label.endswith(".failed.npz"):
                self.motions[label] = PlanningError(UNEXPLAINED, attempt=take)

    def solve(self, by_stomp: bool) -> None:
        """Plan the problem, and put the plan or the failure first among the motions."""
        outcome: Shown
        arguments: dict[str, Any] = self.problem | ({"search": False} if by_stomp else {})
        try:
            outcome = bx.plan(**arguments)
        except PlanningError as error:
            outcome, start = error, self.problem["start"]
            if error.attempt is None:
                error.attempt, error.time = bx.Trajectory([start], body=self._body), None
        self.motions = {self._label: outcome} | self.motions

    def shown(self) -> dict[str, Shown]:
        """The motions, of which there must be one."""
        if not self.motions:
            raise InputError(
                "None of these files holds a motion. A model alone has figures, such as "
                "--figure spectrum -o spectrum.png."
            )
        return self.motions

    def planned(self) -> dict[str, Shown]:
        """The motions that are plans, as opposed to recordings."""
        motions = self.motions.items()
        return {label: one for label, one in motions if getattr(one, "curve", True) is not None}

    def options(self) -> dict[str, Any]:
        """What the files say about the stage."""
        return {
            "body": self._body,
            "scene": self._scene,
            "constraints": self._constraints(),
            "keys": self._keys or None,
        }

    def _constraints(self) -> list[Constraint]:
        """The problem's own, and its goal if that is in task space."""
        goal = self.problem.get("goal")
        parts = goal if isinstance(goal, list) else [goal]
        targets: list[Constraint] = [one for one in parts if isinstance(one, LinkConstraint)]
        return [*self.problem.get("constraints", ()), *at_the_end(targets)]

    def _refuse_unused(
        self, found: dict[str, Path], takes: list[Any], rate: float | None, skeleton: Path | None
    ) -> None:
        robot, scene = self._setting["robot"], self._setting["scene"]
        lacking = {
            "--arg needs a xacro file": "arguments" in robot and "robot" not in found,
            "An SRDF needs its URDF": "SRDF" in found and "robot" not in found,
            "--package needs a robot or a scene": "packages" in robot
            and not found.keys() & {"robot", "scene"},
            "--frame needs a scene": "frames" in scene and "scene" not in found,
        }
        for message, lacks in lacking.items():
            if lacks and "problem" not in found:
                raise InputError(f"{message}, or a problem, among the files.")
        if skeleton and not any(
            file.suffix.lower() in (".amc", ".mot", ".sto") for file in self.files
        ):
            raise InputError("--skeleton needs an AMC, MOT or STO file among the files.")
        if rate is not None and all(take.source.timed and take.rate != rate for take in takes):
            raise InputError("--rate is for a file that states no times, and there is none here.")

    def _read_scene(self, file: Path) -> bx.Scene:
        """Its objects may lie in the frames of the given robot, or of a saved plan's."""
        bodies = [self._body, *(getattr(one, "body", None) for one in self.motions.values())]
        robot: Any = next((body for body in bodies if body and body.is_solid), None)
        packages = self._setting["robot"].get("packages")
        return bx.read_scene(file, robot, packages, **self._setting["scene"])

    def _key(self, take: bx.Trajectory, index: int) -> Array:
        """A key pose, with its columns in the order of whatever has the same names."""
        pose = take[index : index + 1]
        body = self._body
        standing = [bx.Trajectory(np.zeros((1, len(body.names))), body=body)] if body else []
        for other in *standing, *self.motions.values():
            if isinstance(other, bx.Trajectory) and sorted(other.names) == sorted(pose.names):
                return matched([other, pose])[1].positions[0]
        return pose.positions[0]

    def _problem(self, found: dict[str, Path]) -> dict[str, Any]:
        """A model, robot or scene among the files replaces the problem's own."""
        from brachis.io.problem.problem_file import ProblemReader

        given = {kind: str(path.absolute()) for kind, path in found.items()}
        changes: dict[str, Any] = {key: dict(keys) for key, keys in self._setting.items()}
        for kind, (section, key) in PROBLEM_KEYS.items():
            if kind in given:
                changes[section][key] = given[kind]
        changes = {key: keys for key, keys in changes.items() if keys}
        changes |= {"model": given["model"]} if "model" in given else {}
        reader = ProblemReader()
        problem = reader.read(found["problem"], changes)
        self.files += reader.files
        return problem

    def _robot(self, urdf: Path, srdf: Path | None) -> bx.Robot:
        """With the joints that the first motion names. Without a motion it is shown standing."""
        from brachis.bodies.assembly import neutral_pose

        robot = bx.Robot.from_urdf(urdf, srdf, **self._setting["robot"])
        if not self.motions:
            pose = neutral_pose(robot.tree, robot.lower, robot.upper)
            self.motions[urdf.name] = bx.Trajectory([pose], body=robot)
        names = getattr(next(iter(self.motions.values())), "names", ())
        if names != robot.names and set(names) <= set(robot.names):
            return bx.Robot.from_urdf(urdf, srdf, joints=names, **self._setting["robot"])
        return robot


def _kind(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix == ".npz" and path.is_file():
        with open_archive(path) as archive:
            return "model" if str(archive.get("format")) == "brachis model" else "motion"
    if suffix in (".yaml", ".yml"):
        return "problem" if _is_problem(path) else "scene"
    if suffix == ".json" and path.is_file() and path.stat().st_size < LARGEST_PROBLEM:
        with suppress(FileError):  # the motion's reader will say what is wrong
            return "problem" if _is_problem(path) else "motion"
    if path.name.lower().endswith(".srdf.xacro"):
        return "SRDF"
    return KINDS.get(suffix, "motion")


def _is_problem(path: Path) -> bool:
    from brachis.io.yaml_file import read_yaml

    contents = read_yaml(path)
    return isinstance(contents, dict) and any(
        str(key).lower() in ("start", "goal") for key in contents
    )
