"""Labels and categories: cells that name one of a few values."""

from __future__ import annotations

import difflib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from divbench._support.arrays import Indices
from divbench._support.errors import InputError
from divbench._support.notes import Routine
from divbench._support.wording import fold, listed, quoted
from divbench.data.columns import Category
from divbench.data.frames.cells import SheetColumn

_SHORT_CODE = re.compile(r"[A-Z]{2,4}")


@dataclass(frozen=True)
class Categories:
    """`codes` index `values`, or are -1 where missing, for the rows of one table after another."""

    values: tuple[str, ...]
    codes: Indices
    warnings: tuple[str, ...]


def categories_of(columns: Sequence[SheetColumn], *, keep_case: bool = False) -> Categories:
    """The values of one column of several tables, in an order that the rows do not affect."""
    name, (spellings, found) = columns[0].name, spellings_of(columns)
    are_flags = all(each.lower() in ("false", "true", "0", "1") for each in spellings)
    if all(column.is_typed_category for column in columns) and not are_flags:
        values = sorted(spellings, key=lambda each: (Category.key(each), each))
        place = {value: code for code, value in enumerate(values)}
        return Categories(tuple(values), np.array([*map(place.get, spellings), -1])[found], ())
    if not _na_is_a_code(columns, spellings):
        return _merged(name, spellings, found, keep_case)
    spellings, found = spellings_of([replace(each, never_missing=["NA"]) for each in columns])
    merged = _merged(name, spellings, found, keep_case)
    other = "blank it" if columns[0].sheet.lines is None else "pass --na NA"
    note = Routine(f"read 'NA' in {quoted(name)} as a code like the others (if missing, {other})")
    return replace(merged, warnings=(*merged.warnings, note))


def spellings_of(columns: Sequence[SheetColumn]) -> tuple[list[str], Indices]:
    """The distinct texts, and for each row the index of its own, or -1 where it is missing."""
    text = pa.chunked_array(
        [chunk for column in columns for chunk in pa.chunked_array(column.text).chunks],
        pa.large_string(),
    )
    spellings = text.drop_null().unique()
    found = np.asarray(pc.index_in(text, spellings).fill_null(-1), dtype=np.intp)
    return spellings.to_pylist(), found


def _na_is_a_code(columns: Sequence[SheetColumn], others: list[str]) -> bool:
    """Among EU and APAC, NA is North America, unless the user has said that it is missing."""
    if any(token.strip().lower() == "na" for token in columns[0].na):
        return False
    codes = sum(bool(_SHORT_CODE.fullmatch(each)) for each in others)
    return 2 * codes > len(others) and any(
        pc.any(pc.equal(column.written, "NA")).as_py() for column in columns
    )


def encode_labels(labels: NDArray[Any]) -> tuple[NDArray[Any], Indices, tuple[str, ...]]:
    """Classes, codes and warnings for an array of objects or strings. Spellings stay apart."""
    import pandas as pd

    codes, classes = pd.factorize(labels, sort=True)
    if (codes < 0).any():
        raise InputError("y has missing labels; drop those rows")
    alike = defaultdict(list)
    for name in map(str, classes):
        alike[fold(name)].append(quoted(name))
    warnings = tuple(
        f"the labels {listed(names)} differ only in case or spacing, but count as separate classes"
        for names in alike.values()
        if len(names) > 1
    )
    return np.asarray(classes), codes, warnings


def _merged(name: str, spellings: list[str], found: Indices, keep_case: bool) -> Categories:
    counts = np.bincount(found[found >= 0], minlength=len(spellings))
    alike = defaultdict(list)
    # A level is named by its commonest spelling, but a code such as 02134 keeps its zero.
    ranks = [
        (not re.match(r"0\d", text), -n, text) for text, n in zip(spellings, counts, strict=True)
    ]
    for i in sorted(range(len(spellings)), key=ranks.__getitem__):
        alike[Category.key(spellings[i], keep_case=keep_case)].append(i)
    groups = [alike[key] for key in sorted(alike)]
    recode = np.full(len(spellings) + 1, -1, dtype=np.intp)
    for code, group in enumerate(groups):
        recode[group] = code
    merged = [" = ".join(quoted(spellings[i]) for i in group) for group in groups if len(group) > 1]
    warning = f"column {quoted(name)}: merged the spellings {listed(merged, limit=3)}"
    values = tuple(spellings[group[0]] for group in groups)
    warnings = [warning] if merged else []
    if slips := _slips(values, [int(counts[group].sum()) for group in groups]):
        warnings.append(
            f"column {quoted(name)} may have typing slips, kept apart: {listed(slips, 3)}"
        )
    return Categories(values, recode[found], tuple(warnings))


def _slips(values: Sequence[str], counts: Sequence[int]) -> list[str]:
    """Rare values that are nearly a common one, such as 'control.' beside 'control'."""
    if len(values) > 100:
        return []
    slips = []
    for value, count in zip(values, counts, strict=True):
        if count <= 3 and not any(map(str.isdigit, value)):  # codes are alike by design
            common = [other for other, n in zip(values, counts, strict=True) if n >= 10 * count]
            near = difflib.get_close_matches(value, common, n=1, cutoff=0.8)
            slips += [f"{quoted(value)} beside {quoted(other)}" for other in near]
    return slips
