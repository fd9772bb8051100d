"""Folds in which each group of rows stays whole, and each stratum has its share."""

from __future__ import annotations

import numpy as np

from divbench._support.arrays import Indices

FOLDS = 5
# The rows that one fold's models train on, and the rows that they leave out.
Splits = list[tuple[Indices, Indices]]


def by_first_row(codes: Indices) -> Indices:
    """Numbered in order of first appearance, so that their names do not matter."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[inverse])


def held_out_folds(splits: Splits, rows: int) -> Indices:
    """The fold that leaves each row out."""
    folds = np.empty(rows, np.intp)
    for fold, (_, held_out) in enumerate(splits):
        folds[held_out] = fold
    return folds


def assign_folds(
    strata: Indices,
    groups: Indices | None = None,
    count: int = FOLDS,
    rng: np.random.Generator | None = None,
    *,
    in_runs: bool = False,
) -> Indices:
    """Each row's fold, from 0. Groups, numbered from 0, go to the folds in turn, or at random.

    Groups that span several strata form one of their own. `in_runs` keeps consecutive groups
    together, so that a series has few edges between folds.

    >>> assign_folds(np.array([0, 0, 0, 0, 1, 1]), np.array([0, 0, 1, 2, 3, 4]), 2)
    array([0, 0, 1, 0, 1, 0])
    """
    groups = np.arange(len(strata)) if groups is None else groups
    kinds = np.zeros(groups.max() + 1, np.intp)
    kinds[groups] = strata
    kinds[groups[kinds[groups] != strata]] = strata.max() + 1
    turns = np.arange(len(kinds)) if rng is None else rng.permutation(len(kinds))
    order = turns[np.argsort(kinds[turns], kind="stable")]
    in_turn = np.arange(len(kinds)) % count
    folds = np.empty_like(kinds)
    folds[order] = in_turn[np.lexsort([in_turn, kinds[order]])] if in_runs else in_turn
    return np.asarray(folds[groups])
