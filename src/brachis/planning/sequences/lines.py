"""A link's straight line, as a path of the joints."""

from __future__ import annotations

from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from brachis.arrays import Array, numbers
from brachis.easing import smoothstep
from brachis.errors import Reason
from brachis.planning.problem import Problem, Run
from brachis.planning.task import Task
from brachis.spline import Basis, Path, even_basis
from brachis.terms.links import Pose
from brachis.terms.manifold import ConstraintSet
from brachis.terms.term import Violation

OFF_LINE = np.array([5e-5, 5e-4])  # metres and radians, half of what is promised
PIECES, PROBES_A_PIECE = (4, 12, 36, 108), 4
EASED_PIECES = 2  # for each of the line's own
LEAST_LINE = 1e-6  # metres or radians


def shifted(frame: Array, by: ArrayLike, sign: float = 1.0) -> Array:
    """`frame`, moved by a vector in the world, or by a distance along its own z axis."""
    moved, way = frame.copy(), numbers(by, "by")
    moved[:3, 3] += sign * (way if way.ndim else way * frame[:3, 2])
    return moved


class Line:
    """`link` between two frames (4, 4), turning evenly. `problem` has the robot and the scene.

    Attributes:
        path: At a constant speed of the link.
    """

    path: Path

    def __init__(self, problem: Problem, run: Run, link: str, first: Array, last: Array) -> None:
        self.problem, self.run, self.link, self.first = problem, run, link, first
        self.way, self.turn = last[:3, 3] - first[:3, 3], np.zeros(3)
        if np.abs(last[:3, :3] - first[:3, :3]).max() > 1e-12:
            self.turn = Rotation.from_matrix(first[:3, :3].T @ last[:3, :3]).as_rotvec()
        self.length = float(np.linalg.norm(self.way))
        self.is_still = max(self.length, np.abs(self.turn).max()) < LEAST_LINE
        self._paths: dict[tuple[bool, bool], Path] = {}

    def trace(self, pose: Array, backward: bool = False) -> None:
        """Follow it from `pose`, at its first frame or else at its last. Raises where it cannot."""
        onto, order = (
            ConstraintSet([Pose(self.link)], self.problem.body, pose),
            -1 if backward else 1,
        )
        for pieces in PIECES:
            basis, targets = even_basis(pieces), onto.manifold.blocks["target"]
            poses, shares = np.tile(pose, (basis.count, 1)), basis.centres[::order]
            for index, frame in enumerate(self._frames(shares[1:]), 1):
                self.run.deadline.check()
                targets[:], poses[index] = frame, poses[index - 1]
                if not onto.project(poses[index : index + 1], 0.5)[0]:
                    raise self._stuck(poses[index - 1], poses[index], shares[index])
            self.path = Path(basis, basis.through(basis.centres, poses[::order].copy()), len(pose))
            if not (share := self._strays(self.path, basis.centres)):
                return
        raise self._error("it passes too near a singularity", share)

    def verified(self, stops: tuple[bool, bool]) -> Path:
        """The path, eased to rest at the ends where it `stops`."""
        if stops not in self._paths:
            path = self._eased(stops) if any(stops) else self.path
            for term in self.task.terms():
                if found := term.check(path):
                    message = f"On its straight line, {found.message}."
                    raise found.error(
                        message, Reason.UNREACHABLE, self.problem.trajectory(path, 1.0)
                    )
            self._paths[stops] = path
        return self._paths[stops]

    def progress(self, stops: tuple[bool, bool]) -> Path:
        """The share of the line that `verified` has covered."""
        basis = self.verified(stops).basis
        return Path(basis, _easing(basis, *stops)[:, None], 1)

    @cached_property
    def task(self) -> Task:
        start, goal = self.path.points[[0, -1]]
        return Task(self.problem._replace(start=start, goals=[goal], targets=[]), self.run)

    def _eased(self, stops: tuple[bool, bool]) -> Path:
        for finer in (EASED_PIECES, 4 * EASED_PIECES):
            basis = even_basis(finer * len(self.path.basis.pieces))
            easing = _easing(basis, *stops)
            shares = Path(basis, easing[:, None], 1).at(basis.centres)[:, 0]
            points = basis.through(basis.centres, self.path.at(shares))
            points[easing == 0], points[easing == 1] = self.path.points[[0, -1]]
            if not (share := self._strays(path := Path(basis, points, self.path.size), easing)):
                return path
        raise self._error("it passes too near a singularity", share)

    def _frames(self, shares: Array) -> Array:
        frames = np.tile(self.first, (len(shares), 1, 1))
        frames[:, :3, 3] += shares[:, None] * self.way
        if self.turn.any():
            frames[:, :3, :3] @= Rotation.from_rotvec(shares[:, None] * self.turn).as_matrix()
        return frames

    def _strays(self, path: Path, progress: Array) -> float:
        """The share of the line at which `path` is furthest from it, if that is too far; or 0."""
        moments, tree = path.basis.moments(PROBES_A_PIECE), self.problem.body.tree
        shares = Path(path.basis, progress[:, None], 1).at(moments)[:, 0]
        errors = np.square(
            tree.frames_of(path.at(moments), tree.index(self.link)) - self._frames(shares)
        )
        worst = np.maximum(
            errors[:, :3, 3].sum(axis=1) / OFF_LINE[0] ** 2,
            errors[:, :3, :3].sum(axis=(1, 2)) / 2 / OFF_LINE[1] ** 2,
        )
        return 0.0 if worst.max() <= 1 else max(float(shares[worst.argmax()]), 1e-9)

    def _stuck(self, last: Array, tried: Array, share: float) -> Exception:
        body = self.problem.body
        room = np.minimum(tried - body.ranges[0], body.ranges[1] - tried)
        joint = body.names[int(room.argmin())] if room.min() < 1e-6 else None
        return self._error(
            f"{joint} reaches its limit" if joint else "it is out of reach", share, joint
        )

    def _error(self, why: str, share: float, joint: str | None = None) -> Exception:
        place = ", ".join(f"{x:.3f}" for x in self.first[:3, 3] + share * self.way)
        what = f"{self.link} cannot keep to its straight line at ({place}): {why}"
        return Violation(what, share, link=self.link, joint=joint).error(
            f"{what}.", Reason.UNREACHABLE
        )


@cache
def _easing(basis: Basis, leaving: bool, arriving: bool) -> Array:
    """Control points (N,) from 0 to 1: an even pace, but for a stop at either end."""
    moments = basis.centres
    if not (leaving or arriving):
        return moments
    first, last = moments[2] * leaving, moments[-3] if arriving else 1.0
    shares = ((moments - first) / (last - first)).clip(0, 1)
    # As under a constant acceleration, where the timing will be much like that.
    if leaving and arriving:
        return smoothstep(shares)
    return shares**2 if leaving else 1 - (1 - shares) ** 2
