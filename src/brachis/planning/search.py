"""Finding a verified path: the reference's own, or else from one initial path after another."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.clock import TimeUpError
from brachis.compiled.lanes import WIDTH
from brachis.planning.optimiser import Candidate, finish, optimise
from brachis.planning.reference import Reference
from brachis.planning.task import Task
from brachis.planning.tree_path import tree_path, waypoints
from brachis.solvers.descent import escape, sensitive_coordinates
from brachis.solvers.sqp import settle
from brachis.solvers.stomp import Stomp
from brachis.spline import Path, even_moments
from brachis.terms.collision import Collision

MOST_PIECES = 200  # beyond which later attempts add no knots
MOST_RESOLUTION, BARE_RESOLUTION = 40.0, 6.0  # bare points slip through what would stop a sphere
FEW_JOINTS = 16  # up to which the tree search finishes sooner than STOMP
SPREAD, SAMPLES = 0.22, 9  # radians for each joint of an arm with seven
NUDGE = 0.1  # of the spread: a move that shows whether a coordinate bears on a collision
BRIEF, THOROUGH = 3, 25  # iterations without progress after which STOMP has stalled
ROUNDS, BRIEF_ROUNDS = 100_000, 20_000  # of a tree search
TRIES_OF_A_VALID_GUESS = 2
RIGID_ROUNDS = 40


class Solution(NamedTuple):
    """A verified path, where its initial path came from, and STOMP's cost at each iteration."""

    found: Candidate
    origin: str
    history: tuple[float, ...] = ()


class Start(NamedTuple):
    """An initial path. A higher `resolution` makes the SQP's steps smaller."""

    reference: Reference
    path: Path
    origin: str
    history: tuple[float, ...] = ()
    resolution: float = 1.0


def find_path(task: Task, attempts: int | None = None) -> Solution | None:
    """Tries ever harder until time runs out; or, given `attempts`, so many times and briefly."""
    problem, reference = task.problem, task.reference(task.ends[1])
    origin = "given" if problem.guess is not None else "model" if problem.model else "line"
    if task.is_local:
        for own, path, origin in task.local_starts(reference):
            if not (settled := optimise(task, own, path, task.terms())).violations:
                return Solution(settled, origin)
        if attempts is None:
            raise task.failure(reference)
        return None
    task.run.latest = reference.mean, []
    valid = (
        _valid_guess(task, reference) if problem.guess is not None else _as_it_is(task, reference)
    )
    # A robot's guess is shortened and smoothed, unless there are costs to lower from it.
    if valid and (problem.guess is None or problem.costs or not problem.body.rests):
        return Solution(valid, origin)
    starts = _starts(task, reference, origin, attempts, with_tree=problem.search and not valid)
    try:
        for start in islice(starts, TRIES_OF_A_VALID_GUESS if valid else None):
            if start and (found := _optimised(task, start)):
                return Solution(found, start.origin, start.history)
    except TimeUpError:
        if not valid:
            raise
    return valid and Solution(valid, origin)


def _as_it_is(task: Task, reference: Reference) -> Candidate | None:
    mean = reference.mean
    # One batch of poses usually shows that it is blocked.
    if task.checker and task.checker.touches(mean.at(even_moments(WIDTH))):
        return None
    if task.constrained and task.manifold:
        moments = np.union1d(even_moments(7), task.manifold.named)
        if (
            not task.manifold.violations(mean.at(moments), moments)[0].max()
            < task.accuracy.tolerance
        ):
            return None
    found = finish(task, reference, mean, task.terms())
    return None if found.violations else found


def _valid_guess(task: Task, reference: Reference) -> Candidate | None:
    for path in task.guesses(reference.mean.points[-1], reference.mean.duration):
        own = reference.on(reference.layout.cut_at(path.basis.knots))
        if not (found := finish(task, own, own.conditioned(path), task.terms())).violations:
            return found
    return None


def _starts(
    task: Task, reference: Reference, origin: str, attempts: int | None, with_tree: bool
) -> Iterator[Start | None]:
    problem, ends, with_tree = task.problem, task.ends, with_tree and task.checker is not None
    bare = task.checker is not None and not problem.body.is_solid
    # With few joints and no shape to keep, the tree goes first.
    shaped = origin != "line" or bool(task.conditions or task.dense) or len(ends[0]) > FEW_JOINTS
    shaped = shaped or bool(task.manifold and len(task.manifold.named) > FEW_JOINTS)
    for attempt in count() if attempts is None else range(attempts):
        task.run.deadline.check()
        if attempt and not with_tree and len(ends) > 2:
            reference = task.reference(ends[1 + attempt % (len(ends) - 1)])
        if attempt in (1, 3, 6) and len(reference.mean.basis.pieces) < (
            MOST_PIECES if attempt > 1 else 32
        ):
            reference = reference.on(reference.layout.refined())
        resolution = min(
            MOST_RESOLUTION, 1.4 ** min(attempt, 99) * (BARE_RESOLUTION if bare else 1)
        )
        near = reference.mean
        if problem.guess is not None:
            near = reference.conditioned(next(task.guesses(near.points[-1], near.duration)))
        if not with_tree or (attempt % 2 == 0 if shaped else attempt % 4 == 3):
            freed = _by_stomp(task, reference, near, attempt, BRIEF if with_tree else THOROUGH)
            yield freed and Start(reference, freed[0], origin, freed[1], resolution)
        keys = waypoints(task, reference, near) if problem.constraints else {}
        if with_tree:
            own = ends if len(ends) > 2 else near.points[:: len(near.points) - 1].copy()
            rounds = int((ROUNDS if attempts is None else BRIEF_ROUNDS) * resolution**2)
            if path := tree_path(task, reference.mean, own, keys, resolution, rounds):
                if len(ends) > 2 and (path.points[-1] != reference.mean.points[-1]).any():
                    reference = task.reference(path.points[-1].copy())
                if problem.constraints or problem.model or path.basis is not reference.mean.basis:
                    path = reference.conditioned(path)
                yield Start(reference, path, "tree", (), resolution)


def _by_stomp(
    task: Task, reference: Reference, path: Path, attempt: int, patience: int
) -> tuple[Path, tuple[float, ...]] | None:
    """Get a path onto the constraints, whatever it collides with, then out of collision."""
    size, mobility = path.size, task.problem.body.mobility
    spread = np.full(size, SPREAD * min(1, np.sqrt(7 / size))) * (
        1 if mobility is None else np.sqrt(mobility)
    )
    if task.constrained:
        reached = None if attempt else _on_constraints(task, reference, path)
        reached = reached or _on_constraints(
            task, reference, _shaken(task, reference, path, spread, attempt)
        )
        if reached is None:
            return None
        path = reached
    if task.checker is None:
        return path, ()
    manifold = task.manifold.manifold if task.manifold and task.constrained else None
    [collision] = task.collisions()
    if not task.problem.body.is_solid:  # most of a character is nowhere near the obstacle
        depths, size = partial(collision.costs, path.basis), float(spread.max())
        felt = sensitive_coordinates([depths], path.points, NUDGE * size)
        spread = spread * felt * np.sqrt(len(felt) / max(felt.sum(), 7)) if felt.any() else spread
    stomp = Stomp([collision], reference.prior, manifold, spread, SAMPLES, task.run.state)
    points, history = escape(stomp, path.points, task.run.deadline, patience)
    return path.with_points(points), tuple(history)


def _on_constraints(task: Task, reference: Reference, path: Path) -> Path | None:
    terms = [term for term in task.terms() if not isinstance(term, Collision)]
    schedule, deadline = task.schedule._replace(gain=np.inf), task.run.deadline
    path, settled = next(
        settle(path, reference.mean, reference.prior, terms, schedule, task.levers, deadline)
    )
    return path if settled else None


def _shaken(task: Task, reference: Reference, path: Path, spread: Array, attempt: int) -> Path:
    """`path` bent at random, off any singular pose at which it was stuck."""
    generator = np.random.default_rng([attempt, int(task.run.state[0])])
    bend = np.sin(np.pi * path.basis.centres)[:, None] ** 2
    amounts = generator.normal(size=path.size) * spread * min(3, 1 + attempt / 4)
    return reference.conditioned(path.with_points(path.points + bend * amounts))


def _optimised(task: Task, start: Start) -> Candidate | None:
    model, schedule, terms = task.problem.model, task.schedule, task.terms()
    if model or start.resolution != 1:  # a model's detour is worth keeping small
        schedule = schedule._replace(
            reach=schedule.reach / start.resolution, gain=schedule.gain / (25 if model else 1)
        )
    found = optimise(task, start.reference, start.path, terms, schedule)
    if found.violations:
        return None
    with suppress(TimeUpError):
        latest = found
        # Markers give way one by one. Their rigid groups follow, and are pushed until clear.
        for _ in range(RIGID_ROUNDS if model else 0):
            reference, poses = (
                latest.reference,
                latest.path.at(even_moments(latest.reference.layout.pieces + 1)),
            )
            if model is None or (rigid := model.restore(poses)) is poses:
                break
            mean = reference.conditioned(Path.through(rigid, latest.path.duration))
            if not (latest := finish(task, reference, mean, terms)).violations:
                return latest
            latest = optimise(task, reference._replace(mean=mean), mean, terms, task.schedule, 1)
    return found
