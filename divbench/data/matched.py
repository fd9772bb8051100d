"""Samples that have the same columns, with an account of how they were read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array, Indices
from divbench._support.errors import InputError, NotApplicable
from divbench._support.wording import counted, quoted
from divbench.data.arrangement import Arrangement, content_order
from divbench.data.columns import Column, LeftOut
from divbench.data.sample import Sample

# Squares of differences must not overflow.
LARGEST = 1e150


@dataclass(frozen=True)
class Matched:
    """One sample for each of `roles`, such as P and Q.

    positions : where each column is in the first table.
    unused : the tables' other columns that the user did not exclude.
    notes : what was done and noticed, graded as in `divbench._support.notes`.
    """

    samples: tuple[Sample, ...]
    roles: tuple[str, ...]
    positions: tuple[int, ...]
    unused: tuple[LeftOut, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.samples[0].columns

    @property
    def names(self) -> tuple[str, ...]:
        return self.samples[0].names

    @property
    def left_out(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.unused)

    @property
    def sides(self) -> Indices:
        """For each pooled row, the number of its sample."""
        return np.repeat(np.arange(len(self.samples)), [len(each) for each in self.samples])

    def pooled(self) -> Array:
        """A new matrix of all rows, one sample under the other."""
        return np.concatenate([each.values for each in self.samples])

    def joined(self) -> Sample:
        """All rows as one sample."""
        return reduce(Sample.followed_by, self.samples)

    def with_copies(self, codes: Indices | None) -> Matched:
        parts = [None] * len(self.samples) if codes is None else self.parted(codes)
        samples = (replace(s, copies=c) for s, c in zip(self.samples, parts, strict=True))
        return replace(self, samples=tuple(samples))

    def parted(self, pooled: NDArray[Any]) -> list[NDArray[Any]]:
        """Anything with an entry for each pooled row, cut into a part for each sample."""
        return np.split(pooled, np.cumsum([len(each) for each in self.samples])[:-1])

    def with_values(self, pooled: Array) -> Matched:
        parts = zip(self.samples, self.parted(pooled), strict=True)
        return replace(self, samples=tuple(replace(each, values=part) for each, part in parts))

    def take(self, pooled_mask: NDArray[np.bool_]) -> Matched:
        parts = zip(self.samples, self.parted(pooled_mask), strict=True)
        return replace(self, samples=tuple(each.take(part) for each, part in parts))

    def noting(self, notes: Sequence[str]) -> Matched:
        return replace(self, notes=(*self.notes, *notes))

    def in_level_order(self) -> Matched:
        """The same, with the commonest level first, so that the levels' names do not matter."""
        if not self.samples[0].is_category.any():
            return self
        pooled = Sample(self.pooled(), self.columns)
        levels = content_order(pooled, np.zeros(len(pooled), dtype=np.bool_))[1].levels
        arrange = Arrangement(np.arange(len(self.columns)), levels)
        return replace(self, samples=tuple(map(arrange, self.samples)))

    def check(self, *, missing_allowed: bool = True) -> None:
        """Refuse what no method can use: a single row, or a value that is infinite or vast."""
        for role, sample in zip(self.roles, self.samples, strict=True):
            if len(sample) < 2:
                raise NotApplicable(f"{role} has {counted(len(sample), 'row')}; it needs 2 or more")
            ends = (np.fmin, np.fmax) if missing_allowed else (np.minimum, np.maximum)
            if all(abs(e.reduce(sample.values, None, initial=0)) < LARGEST for e in ends):
                continue
            sizes = np.abs(sample.values)
            unusable = sizes >= LARGEST if missing_allowed else ~(sizes < LARGEST)
            if unusable.any():
                raise _unusable_value(sample, role, np.argwhere(unusable))


@dataclass(frozen=True)
class Classified:
    """A labelled table: the first of `matched.samples`, and perhaps a target as the second.

    y : for each of the first sample's rows, an index into `classes`.
    rows : where those rows are in the table and the labels that were passed.
    """

    matched: Matched
    y: Indices
    classes: NDArray[Any]
    rows: Indices


def _unusable_value(sample: Sample, role: str, cells: Indices) -> InputError:
    row, column = cells[0]
    value = sample.values[row, column]
    first = f"{value} in row {sample.rows[row]}, column {quoted(sample.names[column])}"
    if np.isfinite(value):
        return InputError(f"{role} has {first}, beyond the limit of {LARGEST:g}; rescale it")
    count = counted(len(cells), "non-finite value")
    fix = "set missing to 'keep', 'drop' or 'impute'" if np.isnan(value) else "drop or fill them"
    return InputError(f"{role} has {count} (NaN or infinite), first {first}; {fix}")
