"""Many plans at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, as_completed
from contextlib import closing
from functools import partial
from typing import Any, TypeAlias

from brachis.errors import InputError
from brachis.planning.forked import on_all_cores
from brachis.planning.planner import plan
from brachis.planning.result import Plan
from brachis.trajectory import Trajectory

Problem: TypeAlias = Mapping[str, Any]
Outcome: TypeAlias = Plan | Exception

# An executor gets problems in parcels, so that a robot is sent and prepared once for several.
LEAST_PARCELS = 64
LARGEST_PARCEL = 64


def plan_many(problems: Iterable[Problem], executor: Executor | None = None) -> list[Outcome]:
    """For each problem, in order, its `Plan` or the error that `plan` raised.

    Each problem carries its own seed, so the answers do not depend on how the work is split,
    unless a `time_limit` runs out.

    Args:
        problems: Dictionaries of `plan`'s arguments, `start` and `goal` among them.
        executor: Any `concurrent.futures` executor, such as a Dask client's `get_executor()`.
            By default the work is shared among this machine's cores.
    """
    listed = list(problems)
    for index, problem in enumerate(listed):
        if not isinstance(problem, Mapping):
            raise InputError(
                f"Problem {index} must be a dictionary of plan's arguments, "
                f"not a {type(problem).__name__}."
            )
    if executor is None:
        with closing(on_all_cores(lambda index: _solve(listed[index]), len(listed))) as results:
            outcomes = dict(results)
    elif hasattr(executor, "get_executor"):
        return plan_many(listed, executor.get_executor())
    elif isinstance(executor, Executor):
        size = max(1, min(len(listed) // LEAST_PARCELS, LARGEST_PARCEL))
        outcomes = dict(_in_parcels(executor, listed, range(len(listed)), size))
    else:
        raise InputError(f"executor must be a concurrent.futures.Executor, not {executor!r}.")
    for index, problem in enumerate(listed):
        if (motion := _motion(outcomes[index])) is not None and motion.body is None:
            motion.body = _given_body(problem)
    return [outcomes[index] for index in range(len(listed))]


def _given_body(problem: Problem) -> Any:
    return problem.get("body") or getattr(problem.get("model"), "body", None)


def _motion(outcome: Outcome) -> Trajectory | None:
    motion = outcome.trajectory if isinstance(outcome, Plan) else getattr(outcome, "attempt", None)
    return motion if isinstance(motion, Trajectory) else None


def _solve(problem: Problem) -> Outcome:
    """The outcome without the caller's own body, which would be slow to send back."""
    outcome: Outcome
    try:
        outcome = plan(**problem)
    except Exception as error:
        outcome = error
    if (motion := _motion(outcome)) is not None and motion.body is _given_body(problem):
        motion.body = None
    return outcome


def _solve_all(problems: Sequence[Problem]) -> list[Outcome]:
    return [_solve(problem) for problem in problems]


def _in_parcels(
    executor: Executor, problems: Sequence[Problem], indices: Sequence[int], size: int
) -> Iterator[tuple[int, Outcome]]:
    """A parcel that fails as a whole is sent again in singles, so only its culprit fails."""
    parcels: dict[Future[list[Outcome]], Sequence[int]] = {}
    again: list[int] = []
    try:
        for first in range(0, len(indices), size):
            parcel = indices[first : first + size]
            try:
                # Inside a partial, the problems are hidden from Dask's search for nested tasks.
                future = executor.submit(partial(_solve_all, [problems[i] for i in parcel]))
            except Exception as error:
                future = Future()
                future.set_exception(error)
            parcels[future] = parcel
        for future in as_completed(parcels):
            try:
                yield from zip(parcels[future], future.result(), strict=True)
            except Exception as error:
                if size == 1:
                    yield parcels[future][0], error
                else:
                    again += parcels[future]
    finally:
        for future in parcels:
            if not future.done():
                future.cancel()
    if again:
        yield from _in_parcels(executor, problems, again, 1)
