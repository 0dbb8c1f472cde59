"""Paths for the SQP to start from, each found with more effort than the last."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.planning.reference import Reference
from brachis.planning.task import Task
from brachis.planning.tree_path import Effort, along, tree_legs, waypoints, with_knots_for
from brachis.solvers.descent import escape, sensitive_coordinates
from brachis.solvers.sqp import settle
from brachis.solvers.stomp import Stomp
from brachis.spline import Path

# After so many failures of the SQP the knots are doubled, if there are fewer than so many.
REFINEMENTS = {1: 32, 3: 200, 6: 200}
MOST_RESOLUTION, BARE_RESOLUTION = 40.0, 6.0  # bare points slip through what would stop a sphere
FEW_JOINTS = 16  # up to which the tree search finishes sooner than STOMP
SPREAD, SAMPLES = 0.22, 9  # radians for each joint of an arm with seven
NUDGE = 0.1  # of the spread: a move that shows whether a coordinate bears on a collision
BRIEF, THOROUGH = 3, 25  # iterations without progress after which STOMP has stalled
# A search that is stuck is better begun again, with shorter steps among smaller obstacles. These
# strides, leeways and rounds take turns. The rounds grow, and on a manifold each costs more.
SEARCHES = (0.9, 0.0, 20_000), (0.4, 0.02, 6_000), (0.2, 0.01, 6_000)
MORE_ROUNDS, PROJECTED_ROUNDS = 1.25, 0.4


class Start(NamedTuple):
    """An initial path and its origin. A higher `resolution` makes the SQP's steps smaller."""

    reference: Reference
    path: Path
    origin: str
    history: tuple[float, ...]
    resolution: float


def initial_paths(task: Task, reference: Reference, with_tree: bool) -> Iterator[Start | None]:
    """Without end. None stands for a try that came to nothing."""
    problem, ends, with_tree = task.problem, task.ends, with_tree and task.checker is not None
    base = BARE_RESOLUTION if task.checker and not problem.body.is_solid else 1.0
    # With few joints and no shape to keep, the tree goes first.
    held = len(task.manifold.named) if task.manifold else 0
    shaped = task.origin != "line" or task.conditions or max(held, len(ends[0])) > FEW_JOINTS
    failures = 0
    for attempt in count():
        by_stomp = not with_tree or (attempt % 2 == 0 if shaped else attempt % 4 == 3)
        for by_tree in [False] * by_stomp + [True] * with_tree:
            task.run.deadline.check()
            if attempt and not with_tree and len(ends) > 2:
                reference = task.reference(ends[1 + attempt % (len(ends) - 1)])
            resolution = min(MOST_RESOLUTION, base * 1.4 ** min(failures, 99))
            if by_tree:
                stride, leeway, rounds = SEARCHES[attempt % len(SEARCHES)]
                share = MORE_ROUNDS ** min(attempt, 40) * (
                    PROJECTED_ROUNDS if task.constrained else 1
                )
                start = _by_tree(
                    task, reference, Effort(stride, leeway, int(share * rounds), resolution)
                )
            else:
                start = _by_stomp(task, reference, attempt, with_tree, resolution)
            yield start
            if start:
                failures += 1
                if len(reference.mean.basis.pieces) < REFINEMENTS.get(failures, 0):
                    reference = reference.on(reference.layout.refined())
        if not with_tree and problem.constraints:
            waypoints(task, reference, reference.mean)  # raises if one cannot be reached


def _by_tree(task: Task, reference: Reference, effort: Effort) -> Start | None:
    problem, mean, several = task.problem, reference.mean, len(task.ends) > 2
    keys = waypoints(task, reference, _near(task, reference)) if problem.constraints else {}
    ends = task.ends if several else mean.points[:: len(mean.points) - 1].copy()
    if not (legs := tree_legs(task, ends, keys, effort)):
        return None
    if several and (legs[-1][-1] != mean.points[-1]).any():
        reference = task.reference(legs[-1][-1].copy())
    if keys:
        reference = with_knots_for(
            reference, legs, np.array([*keys]), task.levers, effort.resolution
        )
    path = along(reference.mean, legs, [*keys])
    if problem.constraints or problem.model or several:
        path = reference.conditioned(path)
    return Start(reference, path, "tree", (), effort.resolution)


def _by_stomp(
    task: Task, reference: Reference, attempt: int, brief: bool, resolution: float
) -> Start | None:
    """Get a path onto the constraints, whatever it collides with, then out of collision."""
    path, body, run = _near(task, reference), task.problem.body, task.run
    # Many joints share a move. A chain's outer ones have little leverage, so each needs more.
    spread = np.full(path.size, SPREAD * min(1, 7 / path.size) ** (0.25 if body.is_solid else 0.5))
    spread *= 1 if body.mobility is None else np.sqrt(body.mobility)
    if task.constrained:
        reached = None if attempt else _on_constraints(task, reference, path)
        shaken = partial(_shaken, task, reference, path, spread, attempt)
        if not (reached := reached or _on_constraints(task, reference, shaken())):
            return None
        path = reached
    history: list[float] = []
    if collision := task.collision():
        if not body.is_solid:  # most of a character is nowhere near the obstacle
            depths = partial(collision.costs, path.basis)
            if (felt := sensitive_coordinates([depths], path.points, NUDGE * spread.max())).any():
                spread *= felt * np.sqrt(len(felt) / max(felt.sum(), 7))
        stomp = Stomp([collision], reference.prior, task.tangent, spread, SAMPLES, run.state)
        points, history = escape(stomp, path.points, run.deadline, BRIEF if brief else THOROUGH)
        path = path.with_points(points)
    return Start(reference, path, task.origin, tuple(history), resolution)


def _near(task: Task, reference: Reference) -> Path:
    guess = next(task.guesses(reference), None)
    return reference.conditioned(guess) if guess else reference.mean


def _on_constraints(task: Task, reference: Reference, path: Path) -> Path | None:
    terms, schedule = task.terms(collisions=False), task.schedule._replace(gain=np.inf)
    mean, prior, deadline = reference.mean, reference.prior, task.run.deadline
    path, settled = next(settle(path, mean, prior, terms, schedule, task.levers, deadline))
    return path if settled else None


def _shaken(task: Task, reference: Reference, path: Path, spread: Array, attempt: int) -> Path:
    """`path` bent at random, off any singular pose at which it was stuck."""
    generator = np.random.default_rng([attempt, int(task.run.state[0])])
    bend = np.sin(np.pi * path.basis.centres)[:, None] ** 2
    amounts = generator.normal(size=path.size) * spread * min(6, 2 + attempt / 2)
    return reference.conditioned(path.with_points(path.points + bend * amounts))
