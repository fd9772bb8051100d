"""What every record has, and how its functions are called."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from fnmatch import fnmatchcase
from typing import Any, TypeVar

import numpy as np

from divbench._support.context import Context, about
from divbench._support.errors import InputError

T = TypeVar("T")


def grid_name(name: str) -> str:
    """An entrant's name without its parameters: "kl-mine" for "kl-mine[k=3]"."""
    return name.partition("[")[0]


def is_named(name: str, pattern: str) -> bool:
    """Whether `pattern` is this name, that of its grid, or a glob that matches either."""
    return name == pattern or fnmatchcase(name, pattern) or fnmatchcase(grid_name(name), pattern)


def asks_for(name: str, function: Callable[..., object]) -> bool:
    """Whether `function` has a parameter of this name."""
    try:
        return name in inspect.signature(function).parameters
    except ValueError:  # compiled functions may have no signature
        return False


def with_context(function: Callable[..., T]) -> Callable[..., T]:
    """`function` as one that always takes `context`, and that may scribble on its arrays."""
    asks = asks_for("context", function)

    def call(*arguments: Any, context: Context) -> T:
        copies = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
        return function(*copies, context=about(context, *arguments)) if asks else function(*copies)

    return call


@dataclass(frozen=True, eq=False)
class Record:
    """What every registered thing has.

    Stored results are reused while `revision`, and that of each of `parts`, stays the same.
    Without a revision, a record is identified by its source code.
    """

    name: str
    _: KW_ONLY
    description: str = ""
    revision: int | str | None = None
    parts: tuple[Record, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"a {type(self).__name__} needs a name, not {self.name!r}")

    def with_parts(self) -> list[Record]:
        """Itself, its parts, theirs, and so on."""
        return [self, *(each for part in self.parts for each in part.with_parts())]
