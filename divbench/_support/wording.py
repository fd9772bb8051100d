"""Small pieces of the messages about data."""

import unicodedata
from collections.abc import Iterable, Sequence

from divbench._support.errors import InputError

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[str], limit: int = 6) -> str:
    items = list(items)
    if len(items) <= limit + 1:
        return ", ".join(items)
    return f"{', '.join(items[:limit])} and {len(items) - limit:,} more"


def quoted(cell: object) -> str:
    text = str(cell)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def columns_named(names: Iterable[str], limit: int = 6) -> str:
    names = list(names)
    return f"column{'' if len(names) == 1 else 's'} {listed(map(quoted, names), limit)}"


def check_choice(option: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"{option} must be one of {', '.join(choices)}, not {value!r}")


def fold(text: str) -> str:
    """`text` without the differences of case, spacing and Unicode form that people overlook."""
    visible = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    return " ".join(visible.casefold().split())
