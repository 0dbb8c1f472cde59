"""Lowering costs by STOMP, from one verified path to the next."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import TypeAlias

import numpy as np

from brachis.arrays import Array
from brachis.compiled.clock import TimeUpError
from brachis.planning.optimiser import clipped, finish, optimise, restored
from brachis.planning.reference import smoothness
from brachis.planning.search import Solution
from brachis.planning.task import Task
from brachis.solvers.descent import descend, near_manifold, sensitive_coordinates
from brachis.solvers.stomp import Stomp
from brachis.spline import Basis, Path, even_moments
from brachis.terms.collision import Collision
from brachis.terms.costs import SampledCost, excess_over
from brachis.terms.term import Term

SAMPLES = 15
SPREAD = 0.15  # of the path's extent
# Coordinates that no cost seems to read get this share of the noise; or if there are many, none.
IDLE_SPREAD, MANY_COORDINATES = 0.1, 16
PADDING = 0.003  # metres from an obstacle within which samples are steered away
PROBES_A_PIECE = 4  # at which a learned cost is taken, so that a path cannot step over a wall
SAME_COST = 1.02
LOCAL_ITERATIONS, LOCAL_SHARES = 60, (1.0, 0.5, 0.2)

Steps: TypeAlias = Iterator[tuple[Solution, float]]


def lower_costs(task: Task, solution: Solution, terms: list[Term]) -> Solution:
    """A verified path that costs no more than `solution`'s, under `terms`."""
    problem, deadline, (reference, path, _) = task.problem, task.run.deadline, solution.found
    moments, model, history = even_moments(problem.steps), problem.model, list[float]()
    names = (getattr(cost, "__name__", type(cost).__name__) for cost in problem.costs)
    users = [
        SampledCost(cost, f"costs[{index}] ({name})", path, moments, deadline)
        for index, (cost, name) in enumerate(zip(problem.costs, names, strict=True))
    ]
    with suppress(TimeUpError):
        objective: list[Term] = [*users]
        if model and reference.learned:
            probes = path.basis.moments(PROBES_A_PIECE) if model.is_geodesic else moments
            shape = (
                Path.through(reference.learned.positions) if model.is_geodesic else reference.mean
            )
            least, now = model.step_costs(np.array([shape.at(probes), path.at(probes)])).sum(axis=1)
            if not users and now <= SAME_COST * least:
                return solution
            learned = excess_over(model.step_costs, least)
            objective.append(SampledCost(learned, "the model's cost", path, probes, deadline))
        size = sum(np.abs(term.costs(path.basis, path.points[None])).sum() for term in objective)
        if collision := task.collision():
            objective.append(_Nearer(collision, path, size))
        explored = reference
        if task.is_local:  # its own prior is too stiff to wander far
            stiffness = smoothness(path.points.shape[1], None, True)
            explored = reference.on(reference.layout._replace(stiffness=stiffness))
        spread = _spread(task, path, users)
        stomp = Stomp(objective, explored.prior, task.tangent, spread, SAMPLES, task.run.state)
        lower = _lower_then_restore if task.is_local else _lower_verified
        for best, cost in lower(task, solution, stomp, terms):
            solution = best
            history.append(cost)
    return solution._replace(history=tuple(history))


def _lower_verified(task: Task, solution: Solution, stomp: Stomp, terms: list[Term]) -> Steps:
    """Each step that is taken is verified."""
    (reference, path, _), body = solution.found, task.problem.body

    def accept(points: Array) -> Array | None:
        moved = restored(task, reference, clipped(task, reference, path.with_points(points)))
        if body.unit_quaternions:
            unit = path.basis.fit(lambda moments: body.normalised(moved.at(moments)))
            moved = reference.conditioned(path.with_points(unit))
        found = finish(task, reference, moved, terms, 0)
        return None if found.violations else found.path.points

    for points, cost in descend(stomp, path.points, reference.mean.points, accept):
        yield solution._replace(found=solution.found._replace(path=path.with_points(points))), cost


def _lower_then_restore(task: Task, solution: Solution, stomp: Stomp, terms: list[Term]) -> Steps:
    """No sample is balanced by chance. So STOMP shapes a mean, and the SQP then follows it."""
    reference, path, _ = solution.found

    def accept(points: Array) -> Array | None:
        inside = clipped(task, reference, path.with_points(points))
        return near_manifold(stomp, path.points, inside.points) if task.tangent else inside.points

    steps = descend(stomp, path.points, path.points, accept)
    points, first = next(steps)
    yield solution, first
    for points, _ in islice(steps, LOCAL_ITERATIONS):  # noqa: B007
        task.run.deadline.check()
    for share in LOCAL_SHARES:
        mean = reference.conditioned(path.with_points(path.points + share * (points - path.points)))
        found = optimise(task, reference._replace(mean=mean), path, task.terms())
        cost = float(stomp.costs(found.path.points[None]).sum())
        if not found.violations and cost < first:
            yield solution._replace(found=found), cost
            return


def _spread(task: Task, path: Path, users: list[SampledCost]) -> Array:
    """(X,): noise goes to the coordinates that the costs read."""
    poses, mobility = path.at(even_moments(task.problem.steps)), task.problem.body.mobility
    extent, moving = float(np.linalg.norm(np.ptp(poses, axis=0))) or 1.0, np.ones(path.size, bool)
    if users:
        felt = sensitive_coordinates([user.of_poses for user in users], poses, SPREAD * extent)
        moving = felt if felt.any() else moving
    idle = IDLE_SPREAD * (path.size <= MANY_COORDINATES)
    spread = np.where(moving, 1, idle) * (SPREAD * extent / np.sqrt(moving.sum()))
    spread *= 1 if mobility is None else np.sqrt(mobility / mobility[moving].max())
    return np.pad(spread, (0, path.points.shape[1] - path.size))


class _Nearer(Term):
    """A cost of `size` for each PADDING by which a path comes nearer to things than `path` does."""

    def __init__(self, collision: Collision, path: Path, size: float) -> None:
        self.collision, self.size, collision.padding = collision, size, PADDING
        self.allowed = collision.costs(path.basis, path.points[None])

    def costs(self, basis: Basis, points: Array) -> Array:
        return self.size / PADDING * (self.collision.costs(basis, points) - self.allowed).clip(0)
