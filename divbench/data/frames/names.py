"""Match columns by name: between tables, and with the names that a user types."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from divbench._support.errors import InputError, unknown_name
from divbench._support.wording import counted, fold
from divbench.data.frames.sheet import Sheet

# For each table, the column's position in it, or None.
Positions = list[int | None]


def match_columns(
    sheets: Sequence[Sheet], aside: int | None
) -> tuple[dict[str, Positions], list[str]]:
    """Every column of any table by name, in the first table's order, and notes.

    A table without a header is matched by position; it may lack the first table's column `aside`.
    """
    matched: dict[str, Positions] = {name: [j] for j, name in enumerate(sheets[0].names)}
    notes = []
    for done, sheet in enumerate(sheets[1:], start=1):
        names = as_known(sheet.names, list(matched))
        if sheet.headings is None or sheets[0].headings is None:
            names = _by_position(sheets[0], sheet, aside)
            if sheet.headings or sheets[0].headings:
                notes.append("only one table has a header, so columns are matched by position")
        for positions in matched.values():
            positions.append(None)
        for j, name in enumerate(names):
            matched.setdefault(name, [None] * (done + 1))[done] = j
    return matched, notes


def find_column(wanted: str, names: Sequence[str], role: str = "column") -> str:
    (name,) = as_known([wanted.strip()], names)
    if name not in names:
        raise unknown_name(role, wanted, names)
    return name


def find_columns(wanted: Iterable[str], names: Sequence[str]) -> set[str]:
    """The columns meant by names, globs, and lists of them joined by commas."""
    found = set()
    for item in wanted:
        for part in [item] if fold(item) in map(fold, names) else filter(None, item.split(",")):
            (literal,) = as_known([part.strip()], names)
            globbed = [name for name in names if fnmatchcase(fold(name), fold(part))]
            found.update(
                globbed if globbed and literal not in names else [find_column(part, names)]
            )
    return found


def as_known(names: Sequence[str], known: Sequence[str]) -> list[str]:
    """`names`, each spelt as in `known` where just one of those differs only in case or spacing."""
    exact, by_fold = set(known), {fold(name): name for name in known}
    in_known, in_names = Counter(map(fold, known)), Counter(map(fold, names))
    return [
        by_fold[key] if name not in exact and in_known[key] == in_names[key] == 1 else name
        for name, key in zip(names, map(fold, names), strict=True)
    ]


def _by_position(first: Sheet, other: Sheet, aside: int | None) -> list[str]:
    if len(other.names) == len(first.names):
        return first.names
    if aside is not None and len(other.names) == len(first.names) - 1:
        return [name for j, name in enumerate(first.names) if j != aside]
    raise InputError(
        f"{first.source} has {counted(len(first.names), 'column')} but {other.source} has"
        f" {len(other.names)}; without headers on both they need the same columns in the same order"
    )
