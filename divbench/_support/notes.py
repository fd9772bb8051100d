"""Grades of what is said about a user's data. A plain string is an ordinary warning.

They are strings, so every grade travels in a result's `warnings`.
"""

from collections.abc import Iterable
from typing import Self


class _Graded(str):
    short: str

    def __new__(cls, text: str, short: str | None = None) -> Self:
        note = super().__new__(cls, text)
        note.short = short or text
        return note


class Routine(_Graded):
    """A step that most tables need. The `short` forms of all of them share one line."""


class Caveat(_Graded):
    """What could change the conclusion. Its `short` form is a sentence for the verdict."""


def routine_line(notes: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(note.short for note in notes if isinstance(note, Routine)))


def caveats_in(notes: Iterable[str]) -> tuple[str, ...]:
    """The sentences that belong beside a verdict."""
    found = dict.fromkeys(note.short for note in notes if isinstance(note, Caveat))
    return tuple(f"{text[0].upper()}{text[1:]}." for text in found)


def ordinary(notes: Iterable[str]) -> list[str]:
    """The warnings that are neither routine nor caveats."""
    return [note for note in dict.fromkeys(notes) if not isinstance(note, _Graded)]
