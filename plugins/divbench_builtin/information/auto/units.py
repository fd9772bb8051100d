"""Which rows must stay in one fold, and count as one observation."""

from __future__ import annotations

import numpy as np

from divbench import Context, Sample
from divbench.contracts import Array, Indices

_STRETCHES = 40  # of rows in time order
# Repeats are copies only among so many distinct rows, with one side telling this share apart.
_FEWEST_DISTINCT, _TELLING_SHARE = 100, 0.8
# A row that makes up this share of the table is common in its own right, as all zeros may be.
_COMMON_SHARE, _FEW_COPIES = 0.01, 4


def cells(values: Array) -> Indices:
    """A code for each distinct row."""
    codes = np.unique(np.nan_to_num(values, nan=np.inf), axis=0, return_inverse=True)[1]
    return _by_first_appearance(codes.ravel())


def units_of(x: Sample, y: Sample, context: Context) -> Indices:
    """A code from 0 for each subject, stretch of time, or row with its copies."""
    if x.subjects is not None:
        return _by_first_appearance(x.subjects)
    if x.serial:
        return _by_first_appearance(np.argsort(np.argsort(x.rows)) * _STRETCHES // len(x))
    joint, each_its_own = cells(np.hstack([x.values, y.values])), np.arange(len(x))
    counts, rng = np.bincount(joint), context.generator("mi-auto copies")
    if not _FEWEST_DISTINCT <= len(counts) < len(x):
        return each_its_own
    if not any(_tells_rows_apart(side, len(counts), rng) for side in (x, y)):
        return each_its_own
    is_copied = counts < _COMMON_SHARE * len(x) + _FEW_COPIES
    if (copies := int(np.sum(counts[is_copied] - 1))) > _COMMON_SHARE * len(x):
        context.warn(f"mi-auto took {copies:,} repeated rows for copies, which add no evidence")
    return _by_first_appearance(np.where(is_copied[joint], len(x) + joint, each_its_own))


def _tells_rows_apart(side: Sample, distinct: int, rng: np.random.Generator) -> bool:
    """Whether chance would seldom repeat it. Among few values, repeats are the data."""
    if side.is_category.all() or cells(side.values).max() < _TELLING_SHARE * distinct:
        return False
    if max(len(np.unique(each)) for each in side.values.T) >= _TELLING_SHARE * distinct:
        return True
    by_chance = len(side) - 1 - cells(rng.permuted(side.values, axis=0)).max()
    return bool(by_chance < (1 - _TELLING_SHARE) * (len(side) - distinct))


def _by_first_appearance(codes: Indices) -> Indices:
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[inverse])
