"""Every error and warning that brachis raises on purpose."""

from __future__ import annotations

import difflib
import sys
import warnings
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any

MOST_NAMES_LISTED = 40
MOST_NAMES_SHOWN = 12


class BrachisError(Exception):
    """The base of all our errors."""


class InputError(BrachisError, ValueError):
    """An argument is not what the call needs."""


class FileError(BrachisError):
    """A file cannot be read or written. The message names the file and the place in it."""


class MissingExtraError(BrachisError, ImportError):
    """An optional feature's packages are not installed."""


class BrachisWarning(UserWarning):
    """Something that is harmless, but worth knowing."""


class Reason(StrEnum):
    """Why a plan failed."""

    START_IN_COLLISION = "start_in_collision"
    GOAL_IN_COLLISION = "goal_in_collision"
    START_OUTSIDE_LIMITS = "start_outside_limits"
    GOAL_OUTSIDE_LIMITS = "goal_outside_limits"
    START_BREAKS_CONSTRAINT = "start_breaks_constraint"
    GOAL_BREAKS_CONSTRAINT = "goal_breaks_constraint"
    CONSTRAINTS_CONFLICT = "constraints_conflict"
    UNREACHABLE = "unreachable"
    DURATION_TOO_SHORT = "duration_too_short"
    UNBALANCED = "unbalanced"
    OUT_OF_TIME = "out_of_time"


class PlanningError(BrachisError):
    """No verified plan was found.

    Attributes:
        reason: What went wrong, for programs to test.
        link, obstacle, joint, constraint: The culprit's names, where they apply. In a
            self-collision, `obstacle` is the other link.
        time: When it goes wrong, as a fraction of the duration.
        attempt: The best `Trajectory` tried. It is not safe to run.
        violation: What is wrong with it, with the `amount`, where that is known.
    """

    def __init__(
        self,
        message: str,
        reason: Reason = Reason.OUT_OF_TIME,
        *,
        link: str | None = None,
        obstacle: str | None = None,
        joint: str | None = None,
        constraint: str | None = None,
        time: float | None = None,
        attempt: Any = None,
        violation: Any = None,
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.link = link
        self.obstacle = obstacle
        self.joint = joint
        self.constraint = constraint
        self.time = time
        self.attempt = attempt
        self.violation = violation


class ConstraintError(PlanningError, ValueError):
    """Constraints contradict each other or an end pose."""


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """The error for a name that does not exist, listing those that do, likeliest first."""
    names = list(valid)
    close = difflib.get_close_matches(str(name), names)
    ranked = close + [other for other in names if other not in close]
    listed = listing(ranked, MOST_NAMES_LISTED)
    return InputError(f"There is no {kind} named {name!r}. Valid names: {listed}.")


def listing(names: Sequence[str], most: int = MOST_NAMES_SHOWN) -> str:
    """The first names with commas between them, and a count of the rest."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more or "none"


def warn(message: str) -> None:
    """Issue a `BrachisWarning` from the line of the user's that called into brachis."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "brachis":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, BrachisWarning, stacklevel=level)
