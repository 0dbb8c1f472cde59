"""From a rough path to a verified one. Nothing becomes a plan without passing `verify`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from brachis.planning.knots import pieces_for
from brachis.planning.reference import Reference
from brachis.planning.task import Task
from brachis.solvers.sqp import settle
from brachis.solvers.trust_region import Schedule
from brachis.spline import Path, even_moments
from brachis.terms.limits import Ranges
from brachis.terms.poses import PoseConstraints
from brachis.terms.term import Term, Violation

REFINEMENTS = 2  # times that the knots are doubled, for a curve that strays between them
MOST_CLIPPED = 5e-3  # radians outside a range, from which control points are simply moved inside
PROJECTION_PASSES, EXACT = 4, 1e-9


class Candidate(NamedTuple):
    """A path on its reference's knots, and each term that it breaks. With none, it is verified."""

    reference: Reference
    path: Path
    violations: list[tuple[Term, Violation]]


def verify(task: Task, reference: Reference, path: Path, terms: Sequence[Term]) -> Candidate:
    """Every term's own check. A search needs only the first failure, and a local solver all."""
    found: list[tuple[Term, Violation]] = []
    for term in (reference.equations, *terms):
        if violation := term.check(path):
            found.append((term, violation))
            # A search's later attempts are wilder, and fail in ways that say less.
            if task.is_local or violation.obstacle or not (task.run.latest or ((), ()))[1]:
                task.run.latest = path, [violation for _, violation in found]
            if not task.is_local or term is reference.equations:
                break
    return Candidate(reference, path, found)


def optimise(
    task: Task,
    reference: Reference,
    path: Path,
    terms: Sequence[Term],
    schedule: Schedule | None = None,
    checks: int | None = None,
) -> Candidate:
    """Run the SQP from `path`. Where a check then fails, impose that term there too, and go on."""
    task.run.latest = task.run.latest or (path, [])
    schedule, left = schedule or task.schedule, checks or task.checks
    mean, prior, deadline = reference.mean, reference.prior, task.run.deadline
    for latest, settled in settle(path, mean, prior, terms, schedule, task.levers, deadline):
        found, left = finish(task, reference, latest, terms), left - 1
        hopeless = task.is_local and any(violation.is_hopeless for _, violation in found.violations)
        if hopeless or not (found.violations and settled and left):
            break
        for term, violation in found.violations:
            term.insist(violation)
    return found


def finish(
    task: Task,
    reference: Reference,
    path: Path,
    terms: Sequence[Term],
    refinements: int = REFINEMENTS,
) -> Candidate:
    """Put `path` exactly on its constraints and inside its ranges, and verify it."""
    exact = next(
        (t for t in terms if isinstance(t, PoseConstraints) and t.accuracy.exact_at_poses), None
    )
    layout, steps = reference.layout, task.problem.steps
    if exact and exact.constraints.manifold.lasting and layout.pieces % (steps - 1):
        reference = reference.on(layout._replace(pieces=pieces_for(steps, layout.pieces)))
    while True:
        if path.basis is not reference.mean.basis:
            task.run.deadline.check()
            path = reference.conditioned(path)
        projected = _projected(task, reference, path, exact) if exact else path
        if isinstance(projected, Violation):
            task.run.latest = path, [projected]
            return Candidate(reference, path, [(exact or Term(), projected)])
        projected = reference.equations.with_ends(projected)
        found = verify(task, reference, projected, terms)
        if not found.violations:
            return found
        (term, violation), *others = found.violations
        if isinstance(term, Ranges) and violation.amount < MOST_CLIPPED and not others:
            inside = verify(task, reference, clipped(task, reference, projected), terms)
            if not (inside.violations and task.is_local):
                return inside
        if not (exact and refinements and violation.coarse):
            return found
        reference, path = reference.on(reference.layout.refined()), projected
        refinements -= 1


def restored(task: Task, reference: Reference, path: Path) -> Path:
    """`path`, with what its model holds rigid made so again; or else the same path."""
    if not (model := task.problem.model):
        return path
    rigid = model.restore(poses := path.at(even_moments(reference.layout.pieces + 1)))
    return path if rigid is poses else reference.conditioned(Path.through(rigid, path.duration))


def clipped(task: Task, reference: Reference, path: Path) -> Path:
    """A curve lies in the hull of its control points."""
    points = path.points.copy()
    poses, loose = points[:, : path.size], reference.prior.loose[:, : path.size]
    poses[loose] = poses.clip(*task.poses.ranges)[loose]
    return path.with_points(points)


def _projected(
    task: Task, reference: Reference, path: Path, term: PoseConstraints
) -> Path | Violation:
    """`path`, with each pose that is sampled or named projected onto the manifold."""
    constraints, prior, deadline = term.constraints, reference.prior, task.run.deadline
    moments = even_moments(reference.layout.pieces + 1 if constraints.manifold.lasting else 2)[1:-1]
    if constraints.named:  # meet those smoothly first: a pose that moved alone would be a kink
        moments = np.union1d(moments.round(13), np.round(constraints.named, 13))
        schedule = task.schedule._replace(gain=-np.inf, still=1e-6, iterations=PROJECTION_PASSES)
        path = next(settle(path, path, prior, [term], schedule, task.levers, deadline))[0]
    deadline.check()
    frozen, interpolate = prior.interpolation(moments)
    plain = not len(reference.layout.required) and not prior.has_dense and len(moments) < 200
    for _ in range(1 if plain else PROJECTION_PASSES):
        deadline.check()
        poses = path.at(moments)
        moved = poses.copy()
        stuck = ~(constraints.project(moved, moments, frozen) | frozen.any(axis=1))
        if stuck.any():
            moment = float(moments[stuck.argmax()])
            label = constraints.labels_at(moment)[-1]
            return term.check(path) or Violation(f"{label} is missed", moment, constraint=label)
        if np.abs(moved - poses).max(initial=0) < EXACT:
            break
        path = path.with_points(path.points + interpolate(moved - poses))
    return path
