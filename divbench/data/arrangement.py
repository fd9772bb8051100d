"""An order for a sample's rows, columns and levels that depends on its content alone.

A randomised method that starts from it gives one result however the table was sorted, whatever
its units, and whatever its columns and levels are called. The order comes from hashes: of each
value's rank or frequency, then of the rows that hold it (colour refinement).
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.parallel import in_threads
from divbench.data.columns import Column
from divbench.data.ordering import distinct_and_codes
from divbench.data.sample import Sample

Hashes = NDArray[np.uint64]
_Codes = NDArray[np.int32]  # narrow, as every column's are held at once

# Odd multipliers with well-spread bits, from Steele, Lea and Flood's (2014) SplitMix generator.
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SHIFT = np.uint64(31)
_HASHES_IN_CACHE = 32_768


@dataclass(frozen=True)
class Arrangement:
    """In the new order: the columns' positions, and each category column's old codes."""

    columns: Indices
    levels: dict[int, Indices]

    def __call__(self, sample: Sample) -> Sample:
        """Any sample with the same columns, with those and their levels in this order."""
        values = sample.values.take(self.columns, axis=1)
        columns = [sample.columns[j] for j in self.columns]
        for j, source in enumerate(self.columns.tolist()):
            if (order := self.levels.get(source)) is not None:
                names, codes = columns[j].levels or (), _coded(values[:, j], columns[j])[0]
                values[:, j] = np.append(np.argsort(order), np.nan)[codes]
                columns[j] = Column(columns[j].name, tuple(names[k] for k in order))
        return replace(sample, values=values, columns=tuple(columns))


def content_order(sample: Sample, in_p: Mask) -> tuple[Indices, Arrangement]:
    """The order of the pooled rows, and of their columns and levels: the commonest level first."""
    given = zip(sample.values.T, sample.columns, strict=True)
    coded = list(in_threads(lambda each: _coded(*each), given, sample.values.size))
    if sample.subjects is not None:
        subjects = np.unique(sample.subjects, return_inverse=True)[1]
        coded.append((subjects.astype(np.int32), mixed(np.ones(subjects.max() + 1, np.intp))))
    rows = mixed(in_p)
    for _ in range(3 if sample.is_category.any() or sample.subjects is not None else 2):
        refined, column_hashes, level_hashes = mixed(rows), [], []
        for hashes, whole, cells in in_threads(partial(_refined, rows), coded, sample.values.size):
            level_hashes.append(hashes)
            column_hashes.append(whole)
            refined += cells
        rows = refined
    levels = {
        j: np.lexsort([hashes[:-1], -np.bincount(codes, minlength=len(hashes))[:-1]])
        for j, ((codes, _), hashes) in enumerate(zip(coded, level_hashes, strict=True))
        if j < len(sample.columns) and sample.columns[j].levels is not None
    }
    columns = np.argsort(np.array(column_hashes[: len(sample.columns)]), kind="stable")
    return np.argsort(rows, kind="stable"), Arrangement(columns, levels)


def levels_by_frequency(sample: Sample, order: Indices) -> dict[int, Indices]:
    """Each category's codes: the commonest first, and then by their first rows in this `order`."""
    levels = {}
    for j in np.flatnonzero(sample.is_category).tolist():
        codes = _coded(sample.values[:, j], sample.columns[j])[0].take(order)
        size = len(sample.columns[j].levels or ()) + 1
        first = np.full(size, len(codes))
        np.minimum.at(first, codes, np.arange(len(codes)))
        levels[j] = np.lexsort([first[:-1], -np.bincount(codes, minlength=size)[:-1]])
    return levels


def _refined(rows: Hashes, column: tuple[_Codes, Hashes]) -> tuple[Hashes, np.uint64, Hashes]:
    """Given the rows' hashes: those of a column's values, of the whole column, and of its cells."""
    codes, hashes = column[0].astype(np.intp), column[1].copy()
    np.add.at(hashes, codes, rows)
    hashes = mixed(hashes)
    cells = hashes[codes]
    whole = cells.sum()
    has_few_values = 2 * len(hashes) < len(codes)
    return hashes, whole, mixed(hashes + whole)[codes] if has_few_values else mixed(cells + whole)


def _coded(values: Array, column: Column) -> tuple[_Codes, Hashes]:
    """Each row's code, and a first hash for each code. Numbers have an order, and levels none."""
    if column.levels is None:
        distinct, codes = distinct_and_codes(values)
        return codes.astype(np.int32), mixed(np.arange(2, len(distinct) + 2))
    missing = len(column.levels)
    return np.fmin(values, missing).astype(np.int32), mixed(np.arange(missing + 1) == missing)


def mixed(numbers: Hashes | Indices | Mask) -> Hashes:
    """A hash of each number."""
    hashes = numbers.astype(np.uint64)
    for first in range(0, len(hashes), _HASHES_IN_CACHE):
        part = hashes[first : first + _HASHES_IN_CACHE]
        part += _INCREMENT
        for multiplier in (_MULTIPLIER, _INCREMENT):
            part *= multiplier
            part ^= part >> _SHIFT
    return hashes
