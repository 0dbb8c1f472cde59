"""`ik`: the valid poses that put links where they are wanted."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, finite, numbers, whole
from brachis.bodies.body import Body
from brachis.collision.scene import Scene
from brachis.compiled.clock import Deadline
from brachis.compiled.interrupts import interruptible
from brachis.compiled.random import random_state
from brachis.errors import InputError
from brachis.planning.ends import LIMIT_TOLERANCE, checker_for
from brachis.planning.robot_state import standing_in
from brachis.solvers.inverse_kinematics import Solver
from brachis.terms.constraint import Constraint
from brachis.terms.goals import AnyOf, read_goal
from brachis.terms.limits import most_outside
from brachis.terms.links import Pose
from brachis.terms.manifold import ConstraintSet
from brachis.terms.residuals import OFFSET, ROTATION

SOLUTIONS, MOST_SOLUTIONS = 8, 1000
TARGETS_AT_ONCE = 1024  # so that memory stays small, and Ctrl-C is seen
BATCHED = {"position": (OFFSET, 3), "quaternion_xyzw": (ROTATION, 4)}


@interruptible
def ik(
    robot: Body,
    target: Constraint | list[Constraint] | AnyOf,
    *,
    scene: Scene | None = None,
    near: ArrayLike | str | None = None,
    count: int | None = None,
    seed: int = 0,
) -> Any:
    """Distinct poses (N, D) that meet `target`, inside the limits and free of collision.

    They come nearest to `near` first. N is 0 if none was found.

    Args:
        target: A link constraint such as `Pose`; a list of them, which must all hold; or `AnyOf`.
            A `position` (M, 3) or `quaternion_xyzw` (M, 4) makes a batch of M targets. The result
            is then a list of M such arrays.
        scene: Obstacles to keep clear of.
        near: A pose (D,), a state's name or, for a batch, poses (M, D). By default the middle of
            the ranges. It gives whatever the target leaves out.
        count: The most poses for each target. By default 8, or in a batch 1.
        seed: The same seed gives the same poses.
    """
    body, near, target = standing_in(robot, scene, near, target)
    given, alternatives = read_goal(body, target, "target")
    if given and not isinstance(target, AnyOf):
        raise InputError("target must be a link constraint such as bx.Pose, a list, or bx.AnyOf.")
    batches = [_Batch(targets) for targets in alternatives]
    nearby = _nearby(body, near)
    sizes = {size for batch in batches for size in batch.sizes}
    if len(sizes := sizes | set(nearby.shape[:-1])) > 1:
        raise InputError(f"The arrays of a batch must be of one length, not {sorted(sizes)}.")
    usual = 1 if sizes else SOLUTIONS
    count = usual if count is None else whole(count, "count", 1, MOST_SOLUTIONS)
    state, size = random_state(whole(seed, "seed", 0, 2**64 - 1)), max(sizes, default=1)
    if not size:
        return []
    nearby = nearby + np.zeros((size, 1))
    checker = checker_for(body, scene, np.vstack([nearby, *given]) if given else nearby)
    found = [batch.solved(body, checker, nearby, count, state) for batch in batches]
    given = [pose for pose in given if most_outside(pose[None], *body.ranges) <= LIMIT_TOLERANCE]
    given = [pose for pose in given if not (checker and checker.unfit_ends(pose[None])[0])]
    if len(found) != 1 or given:
        empty = np.empty((0, len(body.names)))
        merged = (np.vstack([empty, *given, *(each[at] for each in found)]) for at in range(size))
        found = [[_nearest(*pair, count) for pair in zip(merged, nearby, strict=True)]]
    return found[0] if sizes else found[0][0]


class _Batch:
    """Constraints that must hold together, some of whose arguments may be arrays of M."""

    def __init__(self, targets: list[Any]) -> None:
        self.arrays: dict[tuple[Constraint, int], Array] = {}
        self.first: list[Constraint] = []
        poses = [
            (one.link, one.relative_to, *np.ravel(one.offset))
            for one in targets
            if isinstance(one, Pose) and not one.tolerance
        ]
        if len(set(poses)) < len(poses):
            raise InputError(
                "The targets in a list must all hold at once, but these are poses of one link. For "
                "a batch, give one Pose arrays of positions and quaternions; for a choice, AnyOf."
            )
        for target in targets:
            arrays = {}
            for field, (_, width) in BATCHED.items():
                value, name = getattr(target, field, None), f"{target.label}: {field}"
                if value is not None and numbers(value, name).ndim == 2:
                    arrays[field] = finite(value, name, (None, width))
            if arrays:
                target = replace(target, **{key: np.eye(BATCHED[key][1])[-1] for key in arrays})
            self.first.append(target)
            self.arrays |= {(target, BATCHED[key][0]): rows for key, rows in arrays.items()}
        self.sizes = {len(rows) for rows in self.arrays.values()}

    def solved(self, body: Body, checker: Any, near: Array, count: int, seed: Array) -> list[Array]:
        constraints, found = ConstraintSet(self.first, body, near[0]), list[Array]()
        solver, never = Solver(body, constraints, checker), Deadline(np.inf)
        for first in range(0, len(near), TARGETS_AT_ONCE):
            part = slice(first, first + TARGETS_AT_ONCE)
            targets = self._targets(body, constraints, near[part], part)
            poses, counts, _ = solver.solve(near[part], count, seed, never, targets=targets)
            found += [rows[:kept] for rows, kept in zip(poses, counts.tolist(), strict=True)]
        return found

    def _targets(self, body: Body, constraints: ConstraintSet, near: Array, part: slice) -> Array:
        """(M, B, 4, 4), each block's target."""
        blocks, owners = constraints.manifold.blocks, constraints.owners
        targets = blocks["target"] + np.zeros((len(near), 1, 1, 1))
        if any(map(_is_left_out, owners)) and (len(near) > 1 or part.start):
            for pose, rows in zip(near, targets, strict=True):
                rows[:] = ConstraintSet(self.first, body, pose).manifold.blocks["target"]
        for index, key in enumerate(zip(owners, blocks["kind"].tolist(), strict=True)):
            if key in self.arrays and key[1] == OFFSET:
                targets[:, index, :3, 3] = self.arrays[key][part]
            elif key in self.arrays:
                targets[:, index, :3, :3] = _matrices(self.arrays[key][part], key[0].label)
        return targets


def _is_left_out(target: Constraint) -> bool:
    return any(getattr(target, field, 0) is None for field in (*BATCHED, "point"))


def _matrices(quaternions: Array, label: str) -> Array:
    from scipy.spatial.transform import Rotation

    if (np.linalg.norm(quaternions, axis=1) < 1e-12).any():
        raise InputError(f"{label}: a quaternion must not be zero.")
    return Rotation.from_quat(quaternions).as_matrix()


def _nearby(body: Body, near: Any) -> Array:
    """(D,), or (M, D) for a batch."""
    if near is None:
        middle = np.where(np.isinf(body.ranges).any(axis=0), 0.0, body.ranges).mean(axis=0)
        for part in body.unit_quaternions:
            middle[part] = (0, 0, 0, 1)
        return middle.clip(*body.ranges)
    if numbers(near, "near").shape[1:] == (len(body.names),):
        return body.normalised(finite(near, "near", (None, len(body.names))))
    return body.pose(near, "near")


def _nearest(poses: Array, near: Array, count: int) -> Array:
    poses = np.unique(poses, axis=0)
    return poses[np.linalg.norm(poses - near, axis=1).argsort()[:count]]
