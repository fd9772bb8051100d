"""Check and prepare a labelled table for bounds on the error of classifying it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from divbench._support.errors import InputError
from divbench._support.wording import columns_named, listed, quoted
from divbench.contracts import Array, Column, Indices, Sample
from divbench.data.arranging import content_order
from divbench.data.matched import Classified
from divbench.data.preparation import Labelled, arrays_of_classes

_MOST_FRACTIONAL_CLASSES = 10
_MOST_SPARSE_NUMBERED_CLASSES = 20
_ON_WHAT_IS_LEFT_OUT = ("ties=auto collapsed", "left out constant")


@dataclass(frozen=True)
class Classes:
    """A labelled table without its copied rows: as it was given, and as plain `arrays`.

    `notes` are those of the arrays' warnings that apply to `sample` too.
    """

    sample: Sample
    arrays: Labelled
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls, table: Classified, standardize: bool, ties: str, rng: np.random.Generator
    ) -> Classes:
        arrays = checked_arrays(table, standardize, ties, rng)
        sample = table.matched.samples[0].take(np.searchsorted(table.rows, arrays.rows))
        left_out = [note for note in arrays.warnings if note.startswith(_ON_WHAT_IS_LEFT_OUT)]
        return cls(sample, arrays, (*table.matched.notes, *left_out))

    def in_content_order(self) -> tuple[Sample, Indices, Indices]:
        """The sample and labels, in an order that depends on content alone; and that order."""
        sample, label = self.sample, Column("", tuple(map(str, self.arrays.classes)))
        values = np.column_stack([sample.values, self.arrays.y])
        labelled = replace(sample, values=values, columns=(*sample.columns, label))
        order, arrange = content_order(labelled, np.zeros(len(sample), np.bool_))
        labelled = arrange(labelled).take(order)
        is_label = arrange.columns == len(sample.columns)
        y = labelled.values[:, is_label][:, 0].astype(np.intp)
        return labelled.select(np.flatnonzero(~is_label)), y, order


def checked_arrays(
    table: Classified, standardize: bool, ties: str, rng: np.random.Generator
) -> Labelled:
    """The table as plain arrays, refusing labels that are not usable classes."""
    sample = arrays_of_classes(table, standardize, ties, rng)
    _check_classes(sample)
    return sample


def warnings_of_ids(sample: Sample, y: Indices) -> list[str]:
    """A warning if the table has an id that gives the label away."""
    ids = [
        column.name
        for column, values in zip(sample.columns, sample.values.T, strict=True)
        if column.levels is None and _looks_like_id(values) and _sorts_the_classes(values, y)
    ]
    if not ids:
        return []
    return [
        f"{columns_named(ids)}: looks like a row id and gives the label away, which makes the"
        " classes seem easier to separate than they are; leave it out"
    ]


def check_subjects(sample: Labelled, subjects: Indices) -> None:
    """Refuse a class that cannot be both learnt from one subject and tested on another."""
    counts = np.bincount(np.unique([sample.y, subjects], axis=1)[0])
    if len(alone := sample.classes[counts < 2]):
        which = "class {} has" if len(alone) == 1 else "classes {} each have"
        raise InputError(
            f"{which.format(listed(map(quoted, alone), 3))} only one subject, so nothing shows how"
            " a new one is classified; drop it or merge it with another class"
        )


def _check_classes(sample: Labelled) -> None:
    classes = sample.classes
    if len(classes) < 2:
        raise InputError(f"the label has one class, {quoted(classes[0])}; it needs two or more")
    alone = classes[np.bincount(sample.y) < 2]
    if _looks_continuous(classes, some_alone=len(alone) > 0):
        raise InputError(
            f"the label looks continuous: {len(classes):,} different numbers in"
            f" {len(sample.y):,} rows; bin it into classes, or choose another column"
        )
    if len(alone):
        which = "class {} has" if len(alone) == 1 else "classes {} each have"
        raise InputError(
            f"{which.format(listed(map(quoted, alone), 3))} only one row, not counting copies;"
            " drop it or merge it with another class"
        )


def _looks_continuous(classes: Any, *, some_alone: bool) -> bool:
    try:
        numbers = classes.astype(np.float64)
    except (TypeError, ValueError):
        return False
    if (numbers == np.round(numbers)).all():
        return some_alone and len(numbers) > _MOST_SPARSE_NUMBERED_CLASSES
    return len(numbers) > (3 if some_alone else _MOST_FRACTIONAL_CLASSES)


def _looks_like_id(column: Array) -> bool:
    """Whole numbers that never repeat, and are in order or too crowded for that to be chance."""
    if (column != np.round(column)).any() or len(np.unique(column)) < len(column):
        return False
    in_order = len(np.unique(np.sign(np.diff(column)))) == 1
    return bool(in_order or np.ptp(column) < len(column) ** 2 / 20)


def _sorts_the_classes(column: Array, y: Indices) -> bool:
    changes = np.count_nonzero(np.diff(y[np.argsort(column, kind="stable")]))
    by_chance = len(y) * (1 - np.sum((np.bincount(y) / len(y)) ** 2))
    return bool(changes < by_chance / 2)
