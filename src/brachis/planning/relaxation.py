"""Planning without the constraints that may not bind, so that one which does not changes nothing.

A search is random, and a model is asked afresh for each key. So with one more constraint, even one
that the plan already met, either could answer with quite another motion.
"""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from brachis.errors import PlanningError
from brachis.planning.optimiser import finish, optimise
from brachis.planning.problem import Problem
from brachis.planning.reference import RAMP
from brachis.planning.search import Solution
from brachis.planning.task import Task
from brachis.terms.constraint import Constraint
from brachis.terms.equations import Equations
from brachis.terms.legged.constraints import Legged
from brachis.terms.linear import Prescribed, Via
from brachis.terms.projection import rows_at

AMONG = np.array([0.618, 0.382])  # a pose between the ends that no symmetry makes singular
NEAR = 0.01  # of a motion's extent: a constraint that it misses by less only nudges it


def relaxed(task: Task) -> Problem | None:
    """The problem with only the constraints that are sure to bind; or None if all are."""
    problem = task.problem
    if not problem.constraints or problem.lead_in or not task.relaxes:
        return None
    kept: set[Constraint] = {c for c in problem.constraints if isinstance(c, Legged)}
    at_ends = [c for c in problem.constraints if isinstance(c, Prescribed) and c.at in (0, 1)]
    if problem.body.rests and any(c.derivative and np.any(c.values) for c in at_ends):
        kept.update(at_ends)
    # An exact constraint over an interval binds, unless no coordinate can change it.
    if task.manifold and not task.is_local:
        manifold, owners = task.manifold.manifold, task.manifold.owners
        for first, last in {constraint.span for constraint in owners[: manifold.lasting]}:
            rows, gradients = rows_at(manifold, AMONG @ task.ends[:2], (first + last) / 2)
            felt = (rows["tolerance"] == 0) & (np.abs(gradients).max(axis=1) > 1e-9)
            kept.update(owners[block] for block in rows["block"][felt] if block < manifold.lasting)
    loose = set(problem.constraints) - kept
    if not loose:
        return None
    # Keys shape a model's motion most, so they are let go last.
    keys = {c for c in loose if isinstance(c, Via) and c.coordinates is None}
    kept |= keys if problem.model and keys != loose else set()
    return problem._replace(constraints=[c for c in problem.constraints if c in kept])


def adopted(task: Task, rough: Solution) -> Solution | None:
    """`rough`, moved onto the task's other constraints, if it all but meets them."""
    path, learned = rough.found.path, rough.found.reference.learned
    poses, goal = path.points[:, : path.size], path.points[-1, : path.size].copy()
    near = NEAR * float(np.linalg.norm(np.ptp(poses, axis=0)))
    equations = Equations(task.all_conditions(goal), task.dense, path.basis, path.duration)
    misses = np.linalg.norm(equations.residuals(path)[0], axis=1) * RAMP**equations.table.orders
    for residuals, each in zip(equations.dense_residuals(path), task.dense, strict=True):
        misses = np.append(
            misses, np.abs(residuals) / np.abs(each.matrix).sum(axis=(1, 2)).clip(1e-300)
        )
    terms = task.terms()
    if misses.max() > near or any(
        v.amount > near for t in task.terms(collisions=False) if (v := t.check(path))
    ):
        return None
    with suppress(PlanningError):
        reference = task.reference(goal, path, learned)
        found = finish(task, reference, reference.mean, terms)
        if found.violations:
            found = optimise(task, reference, reference.mean, terms)
        if not found.violations:
            return rough._replace(found=found)
    return None
