"""Running numbered tasks on all cores.

On Linux the workers are forks. They inherit robots, compiled code and lambdas, start in
milliseconds, and need no guard in the caller's script. Elsewhere forking is unsafe or absent, so
they are threads, which run side by side only inside compiled kernels.
"""

from __future__ import annotations

import gc
import os
import pickle
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from tempfile import TemporaryFile
from typing import Any, Generic, TypeVar

from numba.core.compiler_lock import global_compiler_lock
from threadpoolctl import threadpool_limits

from brachis.compiled.ahead import cores

Result = TypeVar("Result")

WORD = 8
# Results travel together, because pickling many at once costs far less for each.
SECONDS_A_MESSAGE = 0.02
# With protocol 5, each array would bring along objects for the garbage collector to track.
PROTOCOL = 4
CAN_FORK = sys.platform == "linux"


def on_all_cores(
    task: Callable[[int], Result], count: int
) -> Generator[tuple[int, Result], None, None]:
    """Each index below `count` with `task(index)`, in the order that they finish."""
    workers = min(cores(), count)
    if workers <= 1:
        yield from enumerate(map(task, range(count)))
        return
    with threadpool_limits(1):
        yield from (_in_forks if CAN_FORK else _in_threads)(task, count, workers)


def _in_threads(task: Callable[[int], Any], count: int, workers: int) -> Iterator[tuple[int, Any]]:
    """This thread works too. All take from one queue, since a future costs as much as a plan."""
    waiting, done = deque(range(count)), deque[tuple[int, Any]]()
    pool = ThreadPoolExecutor(workers - 1)

    def work() -> None:
        for index in _emptied(waiting):
            done.append((index, task(index)))

    try:
        others = [pool.submit(work) for _ in range(workers - 1)]
        for index in _emptied(waiting):
            yield index, task(index)
            yield from _emptied(done)
        for other in as_completed(others):
            yield from _emptied(done)
            other.result()
    finally:
        waiting.clear()
        pool.shutdown(wait=False)  # Ctrl-C need not wait for a long plan


def _emptied(queue: deque[Result]) -> Iterator[Result]:
    with suppress(IndexError):  # another thread may take the last at any moment
        while True:
            yield queue.popleft()


def _in_forks(task: Callable[[int], Any], count: int, workers: int) -> Iterator[tuple[int, Any]]:
    """This process works too. All take their tasks from one open file, whose position they share.

    Results come back through a file for each fork, so nobody waits for a lock or a full pipe,
    and a fork can die at any moment.
    """
    missing = set(range(count))

    def fresh(results: list[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
        for index, result in results:
            if index in missing:
                missing.remove(index)
                yield index, result

    with ExitStack() as stack:
        # A collection would write to every object, and so copy all the memory that forks share.
        if not gc.get_freeze_count():
            gc.freeze()
            stack.callback(gc.unfreeze)
        tickets = stack.enter_context(TemporaryFile())
        tickets.write(b"".join(index.to_bytes(WORD) for index in range(count)))
        tickets.flush()
        queue = tickets.fileno()
        os.lseek(queue, 0, os.SEEK_SET)
        forks: list[_Fork] = []
        with suppress(OSError):  # with no room for another process, those that exist do the work
            while len(forks) + 1 < workers and os.lseek(queue, 0, os.SEEK_CUR) < WORD * count:
                forks.append(_Fork(task, queue, stack.enter_context(TemporaryFile()).fileno()))
                stack.callback(forks[-1].stop)
        for turn, index in enumerate(_taken(queue)):
            yield from fresh([(index, task(index))])
            if forks:
                yield from fresh(forks[turn % len(forks)].results())
        for fork in forks:
            while missing:
                running = fork.running()
                yield from fresh(fork.results())
                if not running:
                    break
                time.sleep(0.0005)
    yield from ((index, task(index)) for index in sorted(missing))


def _taken(queue: int) -> Iterator[int]:
    while ticket := os.read(queue, WORD):
        yield int.from_bytes(ticket)


class _Fork(Generic[Result]):
    """A child process that does tasks from `queue`, and appends their results to `outbox`."""

    def __init__(self, task: Callable[[int], Result], queue: int, outbox: int) -> None:
        self._outbox, self._read = outbox, 0
        parent = os.getpid()
        _flush_output()
        with global_compiler_lock:  # a child would wait for ever on a lock of another thread's
            self._pid = os.fork()
        if self._pid:
            return
        try:
            done, due = [], 0.0
            for index in _taken(queue):
                done.append((index, task(index)))
                if time.monotonic() > due:
                    self._send(done)
                    done, due = [], time.monotonic() + SECONDS_A_MESSAGE
                    if os.getppid() != parent:
                        break
            self._send(done)
        finally:
            os._exit(0)

    def _send(self, results: list[tuple[int, Result]]) -> None:
        """Results that cannot be pickled are left for the parent to work out again."""
        _flush_output()
        with suppress(pickle.PicklingError, TypeError, AttributeError):
            message = pickle.dumps(results, PROTOCOL)
            os.write(self._outbox, len(message).to_bytes(WORD) + message)

    def results(self) -> list[tuple[int, Result]]:
        """Those that have arrived whole since the last call."""
        found = []
        while len(header := os.pread(self._outbox, WORD, self._read)) == WORD:
            message = os.pread(self._outbox, int.from_bytes(header), self._read + WORD)
            if len(message) < int.from_bytes(header):
                break
            self._read += WORD + len(message)
            with suppress(Exception):  # such as from a caller's error class with its own arguments
                found += pickle.loads(message)
        return found

    def running(self) -> bool:
        try:
            ended = not self._pid or os.waitpid(self._pid, os.WNOHANG)[0]
        except ChildProcessError:
            ended = True
        if ended:
            self._pid = 0
        return not ended

    def stop(self) -> None:
        if self.running():
            os.kill(self._pid, signal.SIGKILL)
            with suppress(ChildProcessError):
                os.waitpid(self._pid, 0)


def _flush_output() -> None:
    """Or a child would print again what its parent has buffered, and lose what it prints itself."""
    with suppress(AttributeError, OSError, ValueError):
        sys.stdout.flush()
