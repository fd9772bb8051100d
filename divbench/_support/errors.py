"""Errors that are a message to the user, never a traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The request or its data cannot be used. The message names the cause and the fix."""


class NotApplicable(InputError):
    """This method cannot work on these samples. A benchmark records it apart from failures."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """An error for a name that is not among `known`, offering the nearest ones."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=3, cutoff=0)
    hint = f"; nearest: {', '.join(by_folded[near] for near in nearest)}" if nearest else ""
    return InputError(f"unknown {kind} {name!r}{hint}")


def describe(error: BaseException) -> str:
    """One line on an exception raised by someone else's code."""
    return " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")
