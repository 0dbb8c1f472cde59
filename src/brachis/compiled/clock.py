"""A deadline that compiling does not count against."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event


class _Spent(threading.local):
    seconds = 0.0
    depth = 0


_spent = _Spent()


class _Stopwatch(event.Listener):
    """Numba holds one lock while it compiles or loads its cache. This times it, per thread."""

    def on_start(self, _: Any) -> None:
        if _spent.depth == 0:
            _spent.seconds -= time.perf_counter()
        _spent.depth += 1

    def on_end(self, _: Any) -> None:
        _spent.depth -= 1
        if _spent.depth == 0:
            _spent.seconds += time.perf_counter()


event.register("numba:compiler_lock", _Stopwatch())


class TimeUpError(Exception):
    """Unwinds whatever is under way when a deadline passes."""


class Deadline:
    """A moment `seconds` of working time from now."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.perf_counter() - _spent.seconds + seconds

    def left(self) -> float:
        return self._end - time.perf_counter() + _spent.seconds

    def passed(self) -> bool:
        return self.left() <= 0

    def check(self) -> None:
        now = time.perf_counter()
        if now >= self._end and now >= self._end + _spent.seconds:
            raise TimeUpError

    @contextmanager
    def shortened(self, share: float) -> Iterator[None]:
        """Meanwhile it passes after this share of what is left."""
        end = self._end
        self._end -= (1 - share) * self.left() if end < math.inf else 0
        try:
            yield
        finally:
            self._end = end

    def extend(self, seconds: float) -> None:
        """Let it pass `seconds` from now."""
        self._end = time.perf_counter() - _spent.seconds + seconds
