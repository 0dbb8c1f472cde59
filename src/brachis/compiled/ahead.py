"""Compiling on other cores. Numba does one thing at a time, but processes share its cache."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

# Each waits for a kernel from one of some packages to be missing from the cache.
_waiting: list[tuple[tuple[str, ...], Sequence[str], list[subprocess.Popen[bytes]]]] = []


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def compiling_ahead(jobs: Sequence[str], packages: tuple[str, ...] = ("",)) -> Iterator[None]:
    """Meanwhile, once a kernel of `packages` must be compiled, idle cores take these `jobs`.

    Those are functions of `brachis.compiling`. The processes are stopped at the end.
    """
    helpers: list[subprocess.Popen[bytes]] = []
    before, _waiting[:] = _waiting.copy(), [(packages, jobs, helpers)]
    try:
        yield
    finally:
        _waiting[:] = before
        for helper in helpers:
            helper.kill()
            helper.wait()


def missed(module: str) -> None:
    """A kernel of this module is not in the cache."""
    if _waiting and module.removeprefix("brachis.").startswith(_waiting[0][0]):
        (_, jobs, helpers), quiet = _waiting.pop(), subprocess.DEVNULL
        count = min(cores() - 1, len(jobs))
        for first in range(count):
            command = [sys.executable, "-P", "-m", "brachis.compiling", *jobs[first::count]]
            with suppress(OSError):
                helpers.append(subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet))


if sys.platform != "win32":  # where workers are forked, no core is idle
    os.register_at_fork(after_in_child=_waiting.clear)
