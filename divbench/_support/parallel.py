"""Spreading work over the cores, with a result that does not depend on their number."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Generic, TypeVar

from divbench._support.errors import InputError

T = TypeVar("T")

# On a smaller table NumPy's calls are so short that threads only queue for the interpreter.
_FEWEST_CELLS = 200_000
_JOBS_AHEAD_A_THREAD = 4
_is_in_a_job = ContextVar("is_in_a_job", default=False)
_limit_lock = threading.Lock()
_limits: list[Any] = []


def thread_count() -> int:
    """DIVBENCH_THREADS, or else the cores that this process may use."""
    if asked := os.environ.get("DIVBENCH_THREADS"):
        if not asked.isdecimal() or int(asked) < 1:
            raise InputError(f"DIVBENCH_THREADS must be a whole number from 1, not {asked!r}")
        return int(asked)
    return usable_cores()


def usable_cores() -> int:
    """Allowing for this process's affinity, and for a container's quota."""
    import joblib

    return int(joblib.cpu_count())


@contextmanager
def serial_algebra() -> Iterator[None]:
    """Whole jobs share the cores better than BLAS does, and its sums depend on its threads."""
    with _limit_lock:  # the limit is the process's, so the first sets it and the last lifts it
        _limits.append(_limits[0] if _limits else _libraries().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _limit_lock:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  # it has its own BLAS, and only one that is loaded is limited
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@dataclass(frozen=True)
class Job(Generic[T]):
    """Work that may have been started in advance. Ask for its result once."""

    work: Callable[[], T]
    future: Future[T] | None

    def result(self) -> T:
        return self.future.result() if self.future else self.work()

    def cancel(self) -> None:
        if self.future:
            self.future.cancel()


class Threads:
    """Runs jobs in the order in which they are started, for the length of a `with` block.

    With one core, inside another job, or for a table of few `cells`, a job runs only when its
    result is asked for. No thread outlives the block, so a fork has none to lose.
    """

    def __init__(self, cells: int | None = None) -> None:
        is_small = cells is not None and cells < _FEWEST_CELLS
        self.count = 1 if is_small or _is_in_a_job.get() else thread_count()
        self._pool = ThreadPoolExecutor(self.count) if self.count > 1 else None

    def __enter__(self) -> Threads:
        return self

    def __exit__(self, *error: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def start(self, work: Callable[[], T]) -> Job[T]:
        if not self._pool:
            return Job(work, None)
        context = copy_context()  # which holds NumPy's handling of overflow
        context.run(_is_in_a_job.set, True)
        return Job(work, self._pool.submit(lambda: context.run(work)))


def in_threads(
    function: Callable[[Any], T], items: Iterable[Any], cells: int | None = None
) -> Iterator[T]:
    """As `map`, over `Threads`."""
    running: deque[Job[T]] = deque()  # short, so that finished jobs cannot fill the memory
    with Threads(cells) as threads:
        for item in items:
            running.append(threads.start(partial(function, item)))
            if len(running) > _JOBS_AHEAD_A_THREAD * threads.count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
