"""Cutting a kernel's work into shares for the cores."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from divbench._support.parallel import in_threads

T = TypeVar("T")

_SECONDS_PER_SHARE = 0.01


def in_shares(work: Callable[[int, int], T], items: int, seconds: float) -> Iterator[T]:
    """The results of `work(first, step)`, in order; each takes share `first` of `step`.

    The shares depend on the guess at the `seconds` of all the work, never on the threads, so
    sums are added in one order everywhere. Short shares also let Ctrl-C through.
    """
    step = max(1, min(items, int(seconds / _SECONDS_PER_SHARE)))
    if step == 1:
        return iter([work(0, 1)])
    return in_threads(lambda first: work(first, step), range(step))


def run_shares(work: Callable[[int, int], object], items: int, seconds: float) -> None:
    """`in_shares` for work that writes its results in place."""
    list(in_shares(work, items, seconds))


def in_runs(work: Callable[[int, int], T], items: int, seconds: float) -> list[T]:
    """The results of `work(start, stop)`, where each share is a run of consecutive items."""

    def run(share: int, shares: int) -> T:
        return work(items * share // shares, items * (share + 1) // shares)

    return list(in_shares(run, items, seconds))
