"""The sampling noise of bounds from a `dp` estimator, and signs of their bias."""

from __future__ import annotations

import math

import numpy as np

from divbench._support.context import Context
from divbench._support.errors import NotApplicable
from divbench._support.notes import Caveat
from divbench._support.wording import columns_named
from divbench.api.classes import Classes
from divbench.api.dp_bounds import error_bounds, estimated_rate
from divbench.contracts import Array, Estimate, Estimator, Indices
from divbench.data.preparation import Labelled
from divbench.learn.proportions import wilson
from divbench.learn.scores import standardised

FEWEST_TRUSTED_ROWS = 50
_HALVINGS = 40
_LARGEST_HALF = 1000
_MOST_ROWS_TO_CLASSIFY = 5000
_WILD_SHARE = 0.5
# Interquartile ranges, in standard deviations. A normal column's is 1.35.
_NARROW_MIDDLE = 0.4
_FEW_COLUMNS, _FEW_VALUES = 10, 10


def finite_rate(
    estimator: Estimator,
    X: Array,
    groups: Indices,
    context: Context,
    subjects: Indices | None = None,
) -> Estimate:
    """The crossing rate. With `subjects` it is a tree's, which joins no two rows of one subject."""
    if subjects is not None:
        from divbench.kernels.between_subjects import spanning_tree_between

        ends = groups[spanning_tree_between(X, subjects)]
        return Estimate(np.count_nonzero(ends[:, 0] != ends[:, 1]) / len(X))
    rate = estimated_rate(estimator, X, groups, context)
    if not math.isfinite(rate.value):
        raise NotApplicable(f"{estimator.name} gave no finite estimate on these rows")
    return rate


def noise_interval(
    estimator: Estimator, table: Classes, rate: float, context: Context
) -> tuple[float, float]:
    """A 95% interval for the crossing rate, from how much it differs between disjoint halves.

    A bootstrap would not do: its repeated rows are each other's nearest neighbours.
    """
    rows = len(table.sample)
    half = min(rows // 2, _LARGEST_HALF)
    halvings = [_halves(estimator, table, half, context.child(i)) for i in range(_HALVINGS)]
    gaps = [first - second for first, second in filter(None, halvings)]
    if len(gaps) < _HALVINGS / 4:
        return 0.0, 1.0
    if table.sample.subjects is not None:
        half = rows // 2  # it is half of the subjects, however few of their rows were used
    variance = float(np.mean(np.square(gaps))) / 2 * half / rows
    share = min(max(rate, 0.0), 1.0)
    # Wilson's interval stays open at a rate of 0. The rows count for less as the variance grows.
    effective = (
        min(rows, share * (1 - share) / variance) if variance * share * (1 - share) else rows
    )
    return wilson(share, effective)


def _halves(
    estimator: Estimator, table: Classes, size: int, context: Context
) -> tuple[float, float] | None:
    """The crossing rates of two random subsamples with no subject in common, if both have one."""
    X, y, subjects = table.arrays.X, table.arrays.y, table.sample.subjects
    order = context.rng.permutation(len(y))
    parts = [order[:size], order[size : 2 * size]]
    if subjects is not None:
        in_first = np.isin(subjects[order], context.rng.permutation(np.unique(subjects))[::2])
        parts = [order[in_first][:size], order[~in_first][:size]]
    if any(np.ptp(y[part]) == 0 for part in parts):
        return None
    try:
        first, second = (
            finite_rate(
                estimator, X[part], y[part], context.child(side), table.sample.take(part).subjects
            ).value
            for side, part in enumerate(parts)
        )
    except NotApplicable:
        return None
    return first, second


def doubts_about(
    estimator: Estimator, table: Classes, lower: float, at_most: float, context: Context
) -> list[str]:
    """Signs that bounds from this estimator are too high. `at_most` ends the upper's interval."""
    sample = table.arrays
    if len(sample.y) < FEWEST_TRUSTED_ROWS:
        return []
    # The linear classifier holds out single rows, which would flatter it on subjects.
    doubts = _beaten(sample, lower, context) if table.sample.subjects is None else []
    doubts = doubts or _still_falling(estimator, table, at_most, context)
    return doubts if estimator.scale_free else [*_blurred_distances(table), *doubts]


def _blurred_distances(table: Classes) -> list[str]:
    """A caveat where the distances between rows say little of what most rows hold."""
    sample, given = table.arrays, table.sample
    rows, columns = sample.X.shape
    # In a rare flag or a category, no finer difference is lost.
    sized = [
        column.name
        for column, values in zip(given.columns, given.values.T, strict=True)
        if column.levels is None and len(np.unique(values)) > _FEW_VALUES
    ]
    has_sizes = np.isin(sample.columns, sized)
    squares = (sample.X - sample.X.mean(axis=0)) ** 2
    first, third = np.quantile(sample.X, [0.25, 0.75], axis=0)
    deviations = np.sqrt(squares.mean(axis=0))
    is_wild = squares.max(axis=0) > _WILD_SHARE * squares.sum(axis=0)
    is_skewed = ~is_wild & (third - first < _NARROW_MIDDLE * deviations)
    is_wild, is_skewed = is_wild & has_sizes, is_skewed & has_sizes
    names, causes = np.array(sample.columns), []
    if is_wild.any():
        causes.append(f"one cell holds most of the variance of {columns_named(names[is_wild], 3)}")
    if is_skewed.any():
        causes.append(f"a long tail sets the scale of {columns_named(names[is_skewed], 3)}")
    if columns > max(_FEW_COLUMNS, math.sqrt(rows)):
        causes.append(f"{columns:,} columns are too many for {rows:,} rows")
    if not causes:
        return []
    return [
        Caveat(
            f"these bounds rest on distances between rows and may be far too high, as"
            f" {', and '.join(causes)}; the default estimator allows for that"
        )
    ]


def _still_falling(
    estimator: Estimator, table: Classes, at_most: float, context: Context
) -> list[str]:
    """The bounds hold in the limit of many rows. Warn if halving the rows shows it is far off."""
    sample = table.arrays
    rates = _halves(estimator, table, len(sample.y) // 2, context.child("trend"))
    on_half = error_bounds(sum(rates) / 2, len(sample.classes))[1] if rates else 0.0
    if on_half <= at_most:
        return []
    return [
        f"on half the rows the upper bound is {on_half:.1%}, so the bounds are still falling and"
        " probably too high; more rows or fewer columns would help"
    ]


def _beaten(sample: Labelled, lower: float, context: Context) -> list[str]:
    """Warn if a simple classifier does better than the lower bound allows."""
    rows = context.generator("check").permutation(len(sample.y))[:_MOST_ROWS_TO_CLASSIFY]
    error = _linear_error(sample.X[rows], sample.y[rows])
    if error >= lower:
        return []
    return [
        f"a linear classifier errs on {error:.1%} of held-out rows, under the lower bound of"
        f" {lower:.1%}, so the bounds are probably too high; more rows or fewer columns would help"
    ]


def _linear_error(X: Array, y: Indices) -> float:
    """The leave-one-out error of ridge regression on the labels, at a penalty fixed beforehand."""
    axes, lengths, _ = np.linalg.svd(standardised(X, negligible=0), full_matrices=False)
    kept = axes * lengths**2 / (lengths**2 + X.shape[1])
    targets = (y[:, None] == np.unique(y)).astype(np.float64)
    fitted = targets.mean(axis=0) + kept @ (axes.T @ targets)
    leverage = 1 / len(X) + np.sum(kept * axes, axis=1, keepdims=True)
    held_out = targets - (targets - fitted) / (1 - leverage)
    return float(np.mean(np.unique(y)[held_out.argmax(axis=1)] != y))
