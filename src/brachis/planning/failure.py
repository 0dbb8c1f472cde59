"""Why a plan failed, kept with its best attempt so that a saved one still says."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from brachis.errors import InputError, PlanningError, Reason
from brachis.trajectory import Trajectory

if TYPE_CHECKING:
    from brachis.planning.problem import Problem
    from brachis.terms.constraint import Constraint

Target: TypeAlias = tuple[str, tuple[float, float, float]]


@dataclass(frozen=True)
class Failure:
    """What a `PlanningError` says, and the problem's `targets`: names, and places in the world.

    Attributes:
        fault: The message of its violation, or else its own.
    """

    message: str
    reason: Reason
    fault: str
    time: float | None
    link: str | None
    obstacle: str | None
    joint: str | None
    constraint: str | None
    targets: tuple[Target, ...]

    def error(self, attempt: Trajectory) -> PlanningError:
        """The error again."""
        from brachis.terms.term import Violation

        culprit = {key: getattr(self, key) for key in ("link", "obstacle", "joint", "constraint")}
        if self.time is None:
            return PlanningError(self.message, self.reason, attempt=attempt, **culprit)
        return Violation(self.fault, self.time, **culprit).error(self.message, self.reason, attempt)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Failure:
        from pydantic import TypeAdapter, ValidationError

        try:
            failure = TypeAdapter(cls).validate_json(text)
        except ValidationError as error:
            raise InputError(
                f"The stored failure is damaged: {error.errors()[0]['msg']}."
            ) from None
        places = [place for _, place in failure.targets]
        if not (np.isfinite(places).all() and 0 <= (failure.time or 0) <= 1):
            raise InputError("The stored failure is damaged: its time or a target is out of range.")
        return failure


def recorded(error: PlanningError, problem: Problem, *targets: Target) -> PlanningError:
    """`error`, with its attempt's `failure` set. For a target out of reach, that is the start.

    The `targets` of an earlier call are kept, as when one move of several has failed.
    """
    if error.attempt is None and (targets or error.reason == Reason.UNREACHABLE):
        error.attempt = Trajectory([problem.start], body=problem.body)
    if error.attempt is not None:
        goals = [target for alternative in problem.targets for target in alternative]
        targets += error.attempt.failure.targets if error.attempt.failure else ()
        error.attempt.failure = Failure(
            str(error),
            error.reason,
            error.violation.message if error.violation else str(error),
            None if error.time is None else float(error.time),
            error.link,
            error.obstacle,
            error.joint,
            error.constraint,
            tuple(dict.fromkeys(targets + targets_in([*goals, *problem.constraints]))),
        )
    return error


def targets_in(constraints: Iterable[Constraint]) -> tuple[Target, ...]:
    """Those that put a link at a place in the world."""
    from brachis.terms.links import Pose, Position

    return tuple(
        (one.label, tuple(np.asarray(one.position, float).tolist()))
        for one in constraints
        if isinstance(one, Position | Pose) and one.position is not None and not one.relative_to
    )
