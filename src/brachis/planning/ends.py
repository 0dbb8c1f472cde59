"""The poses that a plan must touch: checking them, and finding those given only in task space."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from brachis.arrays import Array, numbers
from brachis.collision.scene import Scene
from brachis.errors import ConstraintError, InputError, PlanningError, Reason
from brachis.planning.request import Request
from brachis.terms.constraint import Constraint
from brachis.terms.function import Function
from brachis.terms.links import LinkConstraint
from brachis.terms.manifold import ConstraintSet
from brachis.trajectory import Trajectory

LIMIT_TOLERANCE = 1e-5
END_TOLERANCE = 1e-4  # by which a pose that the user gives may miss a constraint
SEEDS, SEED_ROUNDS, GOALS_KEPT = 16, 64, 8

REASONS = {
    "start": (
        Reason.START_OUTSIDE_LIMITS,
        Reason.START_IN_COLLISION,
        Reason.START_BREAKS_CONSTRAINT,
    ),
    "goal": (Reason.GOAL_OUTSIDE_LIMITS, Reason.GOAL_IN_COLLISION, Reason.GOAL_BREAKS_CONSTRAINT),
    "via pose": (Reason.CONSTRAINTS_CONFLICT,) * 3,
}


def checked_ends(request: Request, goal: Any, scene: Scene | None) -> Array:
    """(1 + G, D): the start, then the goals that are fit to plan to, nearest first."""
    start = request.start
    targets = [goal] if isinstance(goal, Constraint) else goal
    if isinstance(targets, list | tuple) and targets and isinstance(targets[0], Constraint):
        request.surround(scene, start[None])
        ends = np.vstack([start, _reach(request, list(targets))])
    else:
        ends = np.array([start, *_listed(request, goal)])
    if request.robot and request.robot.tree.quaternions:
        _turn_the_short_way(request, request.robot.tree.quaternions, ends[1:])
    request.surround(scene, ends)

    faults = _faults(request, ends, [0.0] + [1.0] * (len(ends) - 1))
    if faults[0] or all(faults[1:]):
        raise faults[0] or faults[1]  # type: ignore[misc]
    if request.keys:
        for fault in _faults(request, np.array(list(request.keys.values())), list(request.keys)):
            if fault:
                raise fault
    if len(ends) > 2:
        ends = ends[[fault is None for fault in faults]]
        ends = ends[np.argsort(np.linalg.norm(ends - start, axis=1), kind="stable")]
    if request.robot:
        lower, upper = request.limits
        request.limits = np.minimum(lower, ends.min(axis=0)), np.maximum(upper, ends.max(axis=0))
    return ends


def _turn_the_short_way(request: Request, quaternions: tuple[slice, ...], goals: Array) -> None:
    """Give each via pose's and goal's quaternions the sign that is nearer the pose before."""
    before = request.start
    for moment in sorted(request.keys):
        pose = request.pose(request.keys[moment], f"the via pose at {moment:g}")
        for part in quaternions:
            pose[part] *= np.copysign(1, pose[part] @ before[part])
        request.replace_key(moment, pose)
        before = pose
    for part in quaternions:
        goals[goals[:, part] @ before[part] < 0, part] *= -1


def _listed(request: Request, goal: Any) -> list[Array]:
    size = len(request.start)
    several = not isinstance(goal, str) and numbers(goal, "goal").shape[1:] == (size,)
    goals = [request.pose(pose, "goal") for pose in (goal if several else [goal])]
    if not goals or len(goals[0]) != size:
        raise InputError(f"goal must have shape ({size},) like start, but has {np.shape(goal)}.")
    return goals


def _faults(request: Request, poses: Array, moments: list[float]) -> list[PlanningError | None]:
    lower, upper = request.limits
    outside = np.maximum(lower - poses, poses - upper).max(axis=1) > LIMIT_TOLERANCE
    colliding = request.surroundings.colliding(poses) if request.surroundings else outside
    return [
        _fault(request, poses[index], moment, outside[index], colliding[index])
        if request.nonlinear or outside[index] or colliding[index]
        else None
        for index, moment in enumerate(moments)
    ]


def _fault(
    request: Request, pose: Array, moment: float, outside: bool, colliding: bool
) -> PlanningError | None:
    role = {0.0: "start", 1.0: "goal"}.get(moment, "via pose")
    beyond_limits, in_collision, off_constraint = REASONS[role]
    subject = f"The {role}" + (f" at {moment:g}" if 0 < moment < 1 else "")
    found: dict[str, Any] = {
        "time": moment,
        "attempt": Trajectory([request.start, pose], body=request.body),
    }
    if outside:
        lower, upper = request.limits
        at = int(np.maximum(lower - pose, pose - upper).argmax())
        return PlanningError(
            f"{subject} is outside the limits: {request.names[at]} is at {pose[at]:g}, "
            f"and may go from {lower[at]:g} to {upper[at]:g}.",
            beyond_limits,
            joint=request.names[at],
            **found,
        )
    if colliding and request.surroundings and (contact := request.surroundings.contact(pose)):
        link, obstacle, clearance = contact
        message = (
            f"{subject} is in collision: {link} overlaps {obstacle} by {-1e3 * clearance:.2f} mm"
        )
        scene = request.surroundings.scene
        message += ", counting the margin." if scene.margin and obstacle in scene.names else "."
        if obstacle not in scene.names:
            message += " If they may touch, disable the pair in an SRDF or allow it in the scene."
        return PlanningError(message, in_collision, link=link, obstacle=obstacle, **found)
    if request.nonlinear:
        amount, label = request.nonlinear.violation(pose, moment)
        if not amount <= END_TOLERANCE:
            message = f"{subject} breaks {label} by {amount:.3g}. Move it, or add a tolerance."
            return ConstraintError(message, off_constraint, constraint=label, **found)
    return None


def _reach(request: Request, targets: list[Any]) -> Array:
    """Inverse kinematics: poses that meet the targets and whatever else holds at the end."""
    if not all(isinstance(target, LinkConstraint | Function) for target in targets):
        raise InputError("A goal in task space is made of link constraints, such as bx.Pose.")
    final = [replace(target, at=1.0, during=None, name=target.label) for target in targets]
    final += [c for c in request.constraints if c.span[1] == 1]
    poses, free = poses_on(request, request.constraint_set(final), 1.0, request.start)
    if not len(poses):
        raise PlanningError(
            f"No pose inside the limits was found that reaches {targets[0].label}.",
            Reason.UNREACHABLE if not request.deadline.passed() else Reason.OUT_OF_TIME,
            link=getattr(targets[0], "link", None),
            constraint=targets[0].label,
            time=1.0,
        )
    return poses[free][:GOALS_KEPT] if free.any() else poses[:1]


def poses_on(
    request: Request, constraints: ConstraintSet, moment: float, near: Array
) -> tuple[Array, Array]:
    """Poses (N, D) that meet a moment's constraints, nearest first, and which are free (N,).

    It stops at the first round with a free one. Seeds spread from `near` to the whole range.
    """
    request.state += 1
    generator = np.random.default_rng(request.state)
    lower, upper = sampling_box(request, near[None])
    poses, free = np.empty((0, len(near))), np.empty(0, bool)
    for round_ in range(SEED_ROUNDS):
        shares = np.linspace(0 if round_ == 0 else 0.5, 1, SEEDS)[:, None] ** 2
        seeds = near + shares * (generator.uniform(lower, upper, (SEEDS, len(near))) - near)
        poses = np.vstack([seeds[constraints.project(seeds, moment)], poses[:1]])
        poses = poses[np.argsort(np.linalg.norm(poses - near, axis=1))]
        poses = request.body.normalised(poses) if request.body else poses
        free = (
            ~request.surroundings.colliding(poses)
            if request.surroundings
            else np.ones(len(poses), bool)
        )
        if free.any() or request.deadline.passed():
            break
    return poses, free


def sampling_box(request: Request, poses: Array, reach: float = 1.0) -> tuple[Array, Array]:
    """The limits; or where there are none, a box that reaches well beyond `poses` (N, D)."""
    lower, upper = request.limits
    if np.isfinite(upper - lower).all():
        return lower, upper
    least, most = poses.min(axis=0), poses.max(axis=0)
    beyond = np.full(len(lower), reach * max(np.pi, (most - least).max()))
    for part in request.robot.tree.quaternions if request.robot else ():
        beyond[part] = 0.5
    return np.where(lower > -np.inf, lower, least - beyond), np.where(
        upper < np.inf, upper, most + beyond
    )
