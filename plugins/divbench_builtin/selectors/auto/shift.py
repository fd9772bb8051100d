"""What a target's shift would do to labelled rows."""

from __future__ import annotations

import numpy as np
from scipy.optimize import nnls

from divbench.contracts import Array, Indices, Sample
from divbench.toolkit import normal_scores

_REWEIGHTINGS = 20
# The source's shares of the classes count as much as a column whose classes are this far apart.
_PULL_OF_THE_SOURCE = 2
_PULL_TO_SUM_TO_ONE = 1000
_LEAST_SHARE = 0.01


def moved_rows(
    source: Sample, y: Indices, shares: Array, target: Sample, rng: np.random.Generator
) -> Array:
    """The source's values, changed as little as gives each column the target's distribution.

    A number keeps its quantile. Rows leave the levels that the target has fewer of for those that
    it has more of, and likewise for missing values. What a change from the source's `shares` of the
    classes explains is no shift.
    """
    weights = (_class_shares(source, y, shares, target) / np.bincount(y))[y]
    order, draws = rng.permutation(len(y)), rng.random((2, len(y)))
    moved = np.empty(source.values.shape)
    for j, is_category in enumerate(source.is_category):
        own, other = source.values[:, j], target.values[:, j]
        if is_category:
            moved[:, j] = _moved_levels(own, other, weights, draws)
            continue
        moved[:, j] = _moved_numbers(own, other, weights, order)
        if np.isnan(own).any() or np.isnan(other).any():
            missing = _moved_levels(1.0 * np.isnan(own), 1.0 * np.isnan(other), weights, draws)
            moved[missing == 1, j] = np.nan
    return moved


def _moved_numbers(own: Array, other: Array, weights: Array, order: Indices) -> Array:
    """With none missing unless the target has nothing else. `order` breaks ties."""
    known = np.sort(other[~np.isnan(other)])
    if not len(known):
        return np.full(len(own), np.nan)
    ranked = order[np.argsort(own[order], kind="stable")][: np.count_nonzero(~np.isnan(own))]
    quantiles = (np.cumsum(weights[ranked]) - weights[ranked] / 2) / (weights[ranked].sum() or 1)
    moved = known[order * len(known) // len(order)]
    moved[ranked] = known[np.minimum(quantiles * len(known), len(known) - 1).astype(np.intp)]
    return np.asarray(moved)


def _moved_levels(own: Array, other: Array, weights: Array, draws: Array) -> Array:
    levels, codes = np.unique(np.append(own, other), return_inverse=True)
    codes, others = np.split(codes, [len(own)])
    had = np.bincount(codes, weights, len(levels))
    wanted = np.bincount(others, minlength=len(levels)) / len(other)
    room = np.cumsum(np.maximum(wanted - had, 0))
    arrivals = levels[np.searchsorted(room, draws[1] * room[-1])]
    return np.where(draws[0] * had[codes] > wanted[codes], arrivals, own)


def _class_shares(source: Sample, y: Indices, own: Array, target: Sample) -> Array:
    """The mixture of the classes whose means are nearest to the target's, in absolute value.

    That distance lets a few columns move far. Where most have, or the classes look alike, the
    source's own shares are kept.
    """
    cells = np.nan_to_num(np.vstack([source.values, target.values]), nan=np.inf)
    for j in np.flatnonzero(source.is_category):
        levels, counts = np.unique(cells[:, j], return_counts=True)
        cells[:, j] = cells[:, j] == levels[counts.argmax()]
    scores, others = np.split(normal_scores(cells), [len(y)])
    means = np.column_stack([scores[y == k].mean(axis=0) for k in range(len(own))])
    wanted, shares = others.mean(axis=0), own
    noise = np.sqrt(1 / len(y) + 1 / len(target))
    pulls = np.vstack(
        [_PULL_OF_THE_SOURCE * np.eye(len(own)), np.full(len(own), _PULL_TO_SUM_TO_ONE)]
    )
    for _ in range(_REWEIGHTINGS):
        misfit = np.maximum(np.abs(means @ shares - wanted), noise)
        weight = 1 / np.sqrt(misfit * np.median(misfit))
        rows = np.vstack([weight[:, None] * means, pulls])
        shares = nnls(rows, np.append(weight * wanted, pulls @ own))[0]
    shares = np.maximum(shares, _LEAST_SHARE)
    return np.asarray(shares / shares.sum())
