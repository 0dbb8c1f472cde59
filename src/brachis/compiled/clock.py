"""A deadline that compiling does not count against."""

import math
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, event
from numba.extending import intrinsic

SLICE = 0.05  # seconds, for which Ctrl-C may go unheard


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


def _now(_: Any) -> Any:
    """now(): `time.perf_counter` for kernels, by the C function that needs no GIL."""

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        def call(name: str, result: Any, *arguments: Any) -> Any:
            signature = ir.FunctionType(result, [argument.type for argument in arguments])
            function = cgutils.get_or_insert_function(builder.module, signature, name)
            return builder.call(function, arguments)

        if sys.version_info >= (3, 13):
            place = cgutils.alloca_once(builder, ir.IntType(64))
            call("PyTime_PerfCounterRaw", ir.IntType(32), place)
            nanoseconds = builder.load(place)
        else:
            nanoseconds = call("_PyTime_GetPerfCounter", ir.IntType(64))
        return builder.fmul(builder.sitofp(nanoseconds, ir.DoubleType()), ir.DoubleType()(1e-9))

    return types.float64(), emit


now: Any = intrinsic(_now)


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
        moment = time.perf_counter()
        if moment >= self._end and moment >= self._end + _spent.seconds:
            raise TimeUpError

    def slice(self) -> float:
        """The seconds for which a kernel may run before it hands back. Raises if there are none."""
        if (left := self.left()) <= 0:
            raise TimeUpError
        return min(left, SLICE)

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
