"""What a long job is doing, for a command to show. Unwatched, a stage has no effect."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass
class Stage:
    """`done` of its `parts` are finished. They need not take equally long."""

    name: str
    parts: int = 1
    done: int = 0

    def advance(self, name: str) -> None:
        """Finish one part, and name the next."""
        self.name, self.done = name, self.done + 1


_under_way: ContextVar[list[Stage]] = ContextVar("stages")


@contextmanager
def watching() -> Iterator[list[Stage]]:
    """Gives a list that always holds this thread's open stages, outermost first."""
    token = _under_way.set([])
    try:
        yield _under_way.get()
    finally:
        _under_way.reset(token)


@contextmanager
def stage(name: str, parts: int = 1) -> Iterator[Stage]:
    begun, under_way = Stage(name, parts), _under_way.get([])
    under_way.append(begun)
    try:
        yield begun
    finally:
        under_way[:] = [each for each in under_way if each is not begun]


def in_parts(name: str, items: Iterable[T], count: int) -> Iterator[T]:
    """A stage with a part for making and using each of `count` items."""
    with stage(name, count) as begun:
        for item in items:
            yield item
            begun.advance(name)


def in_turn(named: Iterable[tuple[str, T]]) -> Iterator[T]:
    """A stage with a part for each item, under that item's name."""
    parts = list(named)
    with stage("", len(parts)) as begun:
        for done, (name, item) in enumerate(parts):
            begun.name, begun.done = name, done
            yield item
