"""Which subject each row comes from, given a column's name or arrays of ids."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from divbench._support.arrays import Indices
from divbench._support.errors import InputError
from divbench._support.notes import Routine
from divbench._support.wording import counted, quoted
from divbench.data.dependence import Dependence
from divbench.data.frames.cells import SheetColumn
from divbench.data.frames.labels import categories_of, spellings_of
from divbench.data.frames.sheet import Sheet
from divbench.data.matched import Matched
from divbench.data.sample import Sample

# Ids repeat if this share of the rows have one that is not theirs alone, and several ids do so.
_REPEATING_SHARE, _FEWEST_REPEATING = 0.2, 2


def column_of_ids(ids: Any, sample: Sample, role: str) -> SheetColumn:
    if np.shape(ids) not in ((len(sample),), (len(sample), 1)):
        raise InputError(
            f"subject needs one id for each of {role}'s {len(sample):,} rows,"
            f" not the shape {np.shape(ids)}"
        )
    return SheetColumn(Sheet(role, ["subject"], Sheet.of_cells(role, ids).columns), 0)


def repeating_ids(in_each: Sequence[SheetColumn | None], *, has_flags: bool) -> Dependence | None:
    """A caveat if a column of ids repeats within a table. Across tables, row numbers do too."""
    columns = list(filter(None, in_each))
    if in_each[0] is None or in_each[0].sheet.is_index(in_each[0].index):
        return None
    sizes = np.concatenate([np.bincount(spellings_of([each])[1] + 1)[1:] for each in columns])
    shared = sizes[sizes > 1]
    if len(shared) < _FEWEST_REPEATING or shared.sum() < _REPEATING_SHARE * sizes.sum():
        return None
    name = columns[0].name
    option = f"--subject {shlex.quote(name)}" if has_flags else f"subject={name!r}"
    return Dependence(
        f"the values of {quoted(name)} repeat, in {sizes.mean():.3g} rows each on average: if they"
        " name subjects, the rows are not independent and this overstates the evidence;"
        f" use {option}"
    )


def with_subjects(matched: Matched, ids: Sequence[SheetColumn], keep_case: bool) -> Matched:
    """The samples with their subjects. In a later sample with no `ids`, each row is a new one."""
    found, name = categories_of(ids, keep_case=keep_case), quoted(ids[0].name)
    count, notes = len(found.values), [note for note in found.warnings if "merged" in note]
    if count < 2:
        raise InputError(
            f"{name} holds {'one subject' if count else 'no ids'} in all, so nothing can be said"
            " about new subjects; name the column that tells them apart"
        )
    if unknown := int(np.count_nonzero(found.codes < 0)):
        # They may be one subject's, and to count them as many would overstate the evidence.
        notes.append(f"took the {counted(unknown, 'row')} with no {name} for one more subject")
    codes: Indices = np.where(found.codes < 0, count, found.codes)
    codes = np.append(codes, count + 1 + np.arange(len(matched.sides) - len(codes)))
    parts = zip(matched.samples, matched.parted(codes), strict=True)
    samples = tuple(replace(sample, subjects=part) for sample, part in parts)
    return replace(matched, samples=samples).noting(
        [Routine(f"{name} names {count:,} subjects"), *notes]
    )
