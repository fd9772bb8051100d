"""Density Preserving Sampling (Budka and Gabrys): halve each class by parting close pairs."""

import math

import numpy as np

from divbench import Context, InputError
from divbench.contracts import Array, Indices
from divbench.kernels import certain_pairs, own_neighbours
from divbench.toolkit import count_of, rows_by_class

_LISTED = 12


def one_fold(X: Array, y: Indices, share: float, context: Context, fold: int | None) -> Indices:
    """That fold of 1 / `share`, or else a random one of those with the size asked for."""
    count, levels = count_of(share, len(y)), max(round(-math.log2(share)), 1)
    if abs(count - len(y) / 2**levels) >= 1:
        raise InputError("the method 'dps' needs a test size of 0.5, 0.25, 0.125, ...")
    rng = context.generator("ties")
    folds = context.shared(levels, lambda: density_preserving_folds(X, y, levels, rng))
    if fold is None:
        fold = int(context.rng.choice(np.flatnonzero([len(each) == count for each in folds])))
    return folds[fold]


def closest_pairs(X: Array) -> Indices:
    """The pairs made by taking the closest unused pair again and again, in that order."""
    free = np.arange(len(X))
    found = [np.empty((0, 2), dtype=np.intp)]
    while len(free) > 1:
        distances, nearest = own_neighbours(X[free], min(_LISTED, len(free) - 1))
        order = np.argsort(distances, axis=None, kind="stable")
        first, second = order // nearest.shape[1], nearest.ravel()[order]
        taken = certain_pairs(first, second, distances.ravel()[order], distances[:, -1].copy())
        found.append(free[np.column_stack([first[taken], second[taken]])])
        free = np.setdiff1d(free, found[-1])
    pairs = np.vstack(found)
    return pairs[np.argsort(np.sum((X[pairs[:, 0]] - X[pairs[:, 1]]) ** 2, axis=1), kind="stable")]


def _halves(X: Array, rows: Indices) -> tuple[Indices, Indices]:
    pairs = rows[closest_pairs(X[rows])]
    # The halves are equally large, so which way round leaves a pair farther from the halves that
    # it joins, in mean squared distance, depends only on the difference of their sums.
    imbalance = np.zeros(X.shape[1])
    for pair, difference in zip(pairs, X[pairs[:, 0]] - X[pairs[:, 1]], strict=True):
        if difference @ imbalance > 0:
            pair[:] = pair[::-1]
            imbalance -= difference
        else:
            imbalance += difference
    return np.concatenate([pairs[:, 0], np.setdiff1d(rows, pairs)]), pairs[:, 1]


def density_preserving_folds(
    X: Array, y: Indices, levels: int, rng: np.random.Generator
) -> list[Indices]:
    """2^levels folds of standardised rows. Their sizes differ by at most one, in each class too."""
    # Among many copies of a row, every copy would list the same few neighbours.
    X = X + rng.normal(scale=1e-9, size=X.shape)
    folds = [np.empty(0, dtype=np.intp)] * 2**levels
    for rows in rows_by_class(y):
        parts = [rows]
        for _ in range(levels):
            parts = [half for part in parts for half in _halves(X, part)]
        joined = zip(sorted(folds, key=len), sorted(parts, key=len, reverse=True), strict=True)
        folds = [np.concatenate(pair) for pair in joined]
    return folds
