"""Finding a verified path: the reference's own, or else from one initial path after another."""

from __future__ import annotations

from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from brachis.compiled.clock import TimeUpError
from brachis.compiled.lanes import WIDTH
from brachis.planning.initial_paths import Start, initial_paths
from brachis.planning.optimiser import Candidate, finish, optimise, restored
from brachis.planning.plain import is_plain, plain_path
from brachis.planning.reference import RAMP, Reference
from brachis.planning.task import Task
from brachis.spline import even_moments

TRIES_OF_A_VALID_GUESS = 2  # to shorten it, before it is returned as it is
FAITHFUL_GAIN = 0.002  # a model's detour is worth more iterations to keep small
RIGID_ROUNDS = 40


class Solution(NamedTuple):
    """A verified path, where its initial path came from, and STOMP's cost at each iteration."""

    found: Candidate
    origin: str
    history: tuple[float, ...] = ()


def find_path(task: Task, tries: int | None = None) -> Solution | None:
    """Tries ever harder until time runs out, or only so many times."""
    problem, run = task.problem, task.run
    checker = task.checker if task.ramp == RAMP and is_plain(problem) else None
    if checker and (plain := plain_path(problem, checker, task.ends, task.poses.ranges, run)):
        path, origin = plain
        return Solution(Candidate(task.reference(path.points[-1].copy()), path, []), origin)
    reference = task.reference(task.ends[1])
    if task.is_local:
        for own, path, origin in task.local_starts(reference):
            if task.tries_its_mean and (valid := _as_it_is(task, own)):
                return Solution(valid, origin)
            if not (settled := optimise(task, own, path, task.terms())).violations:
                return Solution(settled, origin)
        if tries is None:
            raise task.failure(reference)
        return None
    run.latest = (run.tried is problem and run.latest) or (reference.mean, [])
    valid = (_as_it_is if problem.guess is None else _valid_guess)(task, reference)
    # A robot's guess is shortened and smoothed, unless there are costs to lower from it.
    if valid and (problem.guess is None or problem.costs or not problem.body.rests):
        return Solution(valid, task.origin)
    starts = initial_paths(task, reference, with_tree=problem.search and not valid)
    with suppress(*[TimeUpError] * bool(valid)):
        for start in islice(starts, TRIES_OF_A_VALID_GUESS if valid else tries):
            found = _optimised(task, start) if start else None
            if start and found and not (valid and _is_too_slow(task, found, valid)):
                return Solution(found, start.origin, start.history)
    return valid and Solution(valid, task.origin)


def _as_it_is(task: Task, reference: Reference) -> Candidate | None:
    """The mean, if it is valid. One batch of poses usually shows that it is not."""
    mean, moments = reference.mean, even_moments(WIDTH)
    if task.checker and task.checker.touching(mean.at(moments)).any():
        return None
    if task.constrained and task.manifold:
        moments = np.union1d(moments[::3], task.manifold.named)
        if task.manifold.violations(mean.at(moments), moments)[0].max() > task.accuracy.tolerance:
            return None
    found = finish(task, reference, mean, task.terms())
    return None if found.violations else found


def _valid_guess(task: Task, reference: Reference) -> Candidate | None:
    for path in task.guesses(reference):
        if task.checker and task.checker.touching(path.at(even_moments(WIDTH))).any():
            continue
        own = reference.on(reference.layout.cut_at(path.basis.knots))
        if not (found := finish(task, own, own.conditioned(path), task.terms())).violations:
            return found
    return None


def _is_too_slow(task: Task, found: Candidate, guess: Candidate) -> bool:
    """Whether `found` is further than the guess from fitting a duration that was given."""
    seconds, others = task.problem.duration or np.inf, task.least_duration(guess.path)
    return task.least_duration(found.path) > max(seconds, others)


def _optimised(task: Task, start: Start) -> Candidate | None:
    schedule, terms = task.schedule, task.terms()
    if task.problem.model or start.resolution != 1:
        gain = FAITHFUL_GAIN if task.problem.model else schedule.gain
        schedule = schedule._replace(reach=schedule.reach / start.resolution, gain=gain)
    # A check passes only once every leg does, so each doubling of the legs gets one more.
    checks = task.checks + (len(task.anchors) - 1).bit_length() - 1
    latest = found = optimise(task, start.reference, start.path, terms, schedule, checks)
    if found.violations:
        return None
    # Markers give way one by one. Their rigid groups follow, and are pushed until clear.
    with suppress(TimeUpError):
        for _ in range(RIGID_ROUNDS):
            reference = latest.reference
            if (mean := restored(task, reference, latest.path)) is latest.path:
                break
            if not (latest := finish(task, reference, mean, terms)).violations:
                return latest
            latest = optimise(task, reference._replace(mean=mean), mean, terms, checks=1)
    return found
