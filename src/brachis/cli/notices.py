"""Warnings on the command line: each is one plain line, printed once and kept for `--json`."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from brachis.errors import BrachisWarning

_printed: list[str] = []
_held: ContextVar[list[str] | None] = ContextVar("held", default=None)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """For the length of a command, send every `BrachisWarning` to `announce`."""
    _printed.clear()
    with warnings.catch_warnings(action="always", category=BrachisWarning):
        usual = warnings.showwarning

        def show(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
            if issubclass(category, BrachisWarning):
                announce([" ".join(str(message).splitlines())])
            else:
                usual(message, category, *place, **more)

        warnings.showwarning = show
        yield


@contextmanager
def held_warnings() -> Iterator[list[str]]:
    """Collect this thread's warnings unprinted: a worker cannot know what others have printed."""
    held: list[str] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def announce(messages: Iterable[str]) -> None:
    """Print those of `messages` that are new."""
    held = _held.get()
    known = _printed if held is None else held
    for message in messages:
        if message not in known:
            known.append(message)
            if held is None:
                print(f"brachis: warning: {message}", file=sys.stderr)


def announced() -> list[str]:
    """The command's warnings so far."""
    return list(_printed)
