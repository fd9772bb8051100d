"""Random rows in the proportions of the classes `y`, which are 0, 1, 2, ..."""

import math

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench.learn.folds import assign_folds

_MOST_STRATA, _ROWS_A_STRATUM = 8, 20


def strata(y: Indices | Array) -> Indices:
    """Classes as they are, and floats as classes between their quantiles, with one for NaN."""
    if y.dtype.kind != "f":
        return y.astype(np.intp)
    count = min(max(len(y) // _ROWS_A_STRATUM, 2), _MOST_STRATA)
    _, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    middle_ranks = (np.cumsum(sizes) - sizes / 2)[codes]
    bins = np.where(np.isnan(y), count, middle_ranks * count // len(y))
    return np.unique(bins, return_inverse=True)[1]


def count_of(share: float, rows: int) -> int:
    """That share of the rows, rounded up as scikit-learn does."""
    return max(math.ceil(round(share * rows, 6)), 1)


def rows_by_class(y: Indices) -> list[Indices]:
    return np.split(np.argsort(y, kind="stable"), np.cumsum(np.bincount(y))[:-1])


def class_counts(y: Indices, count: int, rng: np.random.Generator) -> Indices:
    """`count` rows shared out by largest remainder, leaving at least one row of each class."""
    sizes = np.bincount(y)
    due = sizes * count / len(y)
    counts: Indices = np.minimum(due.astype(np.intp), sizes - 1)
    while short := count - counts.sum():
        open_classes = rng.permutation(np.flatnonzero(counts < sizes - 1))
        counts[open_classes[np.argsort((counts - due)[open_classes], kind="stable")[:short]]] += 1
    return counts


def random_rows(y: Indices, count: int, rng: np.random.Generator) -> Indices:
    """A random stratified sample."""
    drawn = zip(rows_by_class(y), class_counts(y, count, rng), strict=True)
    return np.concatenate([rng.choice(rows, size, replace=False) for rows, size in drawn])


def random_folds(y: Indices, folds: int, rng: np.random.Generator) -> list[Indices]:
    """The rows of each fold of a random stratified partition."""
    assigned = assign_folds(y, None, folds, rng)
    return [np.flatnonzero(assigned == fold) for fold in range(folds)]
