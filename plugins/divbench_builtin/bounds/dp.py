"""`bayes-dp`: the bounds of Berisha, Wisler, Hero and Spanias (2016), with their sampling noise."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from divbench import BayesError, Context, Estimate, Estimator, InputError, NotApplicable, Sample
from divbench.contracts import Array, Indices
from divbench.toolkit import (
    Caveat,
    Labelled,
    error_bounds,
    estimated_rate,
    prepare_labelled,
    wilson,
)

_HALVINGS, _LARGEST_HALF = 40, 1000
_FEWEST_ROWS_TO_DIAGNOSE = 50
# A column is wild if one cell holds this share of its variance, and long-tailed if its
# interquartile range is under this many standard deviations. A normal column's is 1.35.
_WILD_SHARE, _NARROW_MIDDLE = 0.5, 0.4
_FEW_COLUMNS, _FEW_VALUES = 10, 10


def dp_bounds(
    X: Sample,
    y: Indices,
    context: Context,
    *,
    estimator: Estimator | None = None,
    standardize: bool = True,
    ties: str = "auto",
) -> BayesError:
    """From a minimum spanning tree, or from any `estimator` of `dp`."""
    if estimator is not None and estimator.measure != "dp":
        raise InputError(f"{estimator.name!r} is not an estimator of dp, so it gives no bounds")
    if X.subjects is not None and estimator is not None and not estimator.crossing_rate:
        raise InputError(f"{estimator.name} cannot allow for subjects; use bayes-auto or dp-mst")
    table = prepare_labelled(X, y, standardize=standardize, ties=ties, rng=context.rng)
    rows, classes = _Rows(table.X, table.y, X.take(table.rows).subjects, estimator), y.max() + 1
    rate = rows.crossing_rate(np.arange(len(table.y)), context)
    interval = rate.interval or rows.noise_interval(rate.value, context)
    least, most = (error_bounds(end, classes) for end in interval)
    notes = [*table.warnings, *rate.warnings]
    if len(table.y) >= _FEWEST_ROWS_TO_DIAGNOSE:
        if not (estimator and estimator.scale_free):
            notes += _blurred_distances(table, X)
        halves = rows.rates_of_halves(len(table.y) // 2, context.child("trend"))
        if halves and (on_half := error_bounds(sum(halves) / 2, classes)[1]) > most[1]:
            notes.append(
                f"on half the rows the upper bound is {on_half:.1%}, so the bounds are still"
                " falling and probably too high; more rows or fewer columns would help"
            )
    return BayesError(
        *error_bounds(rate.value, classes),
        lower_interval=(least[0], most[0]),
        upper_interval=(least[1], most[1]),
        warnings=tuple(notes),
    )


@dataclass(frozen=True)
class _Rows:
    X: Array
    y: Indices
    subjects: Indices | None
    estimator: Estimator | None

    def crossing_rate(self, rows: Indices, context: Context) -> Estimate:
        """Among these rows. With subjects it is a tree's, which joins no two rows of one."""
        from divbench.kernels import spanning_tree, spanning_tree_between

        X, y = self.X[rows], self.y[rows]
        if self.subjects is not None:
            ends = y[spanning_tree_between(X, self.subjects[rows])]
        elif self.estimator is None:
            ends = y[spanning_tree(X)]
        elif math.isfinite((rate := estimated_rate(self.estimator, X, y, context)).value):
            return rate
        else:
            raise NotApplicable(f"{self.estimator.name} gave no finite estimate on these rows")
        return Estimate(np.count_nonzero(ends[:, 0] != ends[:, 1]) / len(X))

    def noise_interval(self, rate: float, context: Context) -> tuple[float, float]:
        """A 95% interval for the crossing rate, from how much it differs between disjoint halves.

        A bootstrap would not do: its repeated rows are each other's nearest neighbours.
        """
        rows = len(self.y)
        half = min(rows // 2, _LARGEST_HALF)
        halvings = [self.rates_of_halves(half, context.child(i)) for i in range(_HALVINGS)]
        differences = [first - second for first, second in filter(None, halvings)]
        if len(differences) < _HALVINGS / 4:
            return 0.0, 1.0
        if self.subjects is not None:
            half = rows // 2  # it is half of the subjects, however few of their rows were used
        variance = float(np.mean(np.square(differences))) / 2 * half / rows
        share = min(max(rate, 0.0), 1.0)
        # Wilson's interval stays open at a rate of 0. Rows count for less as the variance grows.
        binomial = share * (1 - share)
        return wilson(share, min(rows, binomial / variance) if variance * binomial else rows)

    def rates_of_halves(self, size: int, context: Context) -> list[float]:
        """Of two random subsamples with no subject in common; none unless both have a rate."""
        order = context.rng.permutation(len(self.y))
        parts = [order[:size], order[size : 2 * size]]
        if self.subjects is not None:
            first = context.rng.permutation(np.unique(self.subjects))[::2]
            in_first = np.isin(self.subjects[order], first)
            parts = [order[in_first][:size], order[~in_first][:size]]
        if any(np.ptp(self.y[part]) == 0 for part in parts):
            return []
        try:
            return [self.crossing_rate(e, context.child(i)).value for i, e in enumerate(parts)]
        except NotApplicable:
            return []


def _blurred_distances(table: Labelled, given: Sample) -> list[str]:
    """A caveat where the distances between rows say little of what most rows hold."""
    rows, columns = table.X.shape
    squares = (table.X - table.X.mean(axis=0)) ** 2
    first, third = np.quantile(table.X, [0.25, 0.75], axis=0)
    is_wild = squares.max(axis=0) > _WILD_SHARE * squares.sum(axis=0)
    is_skewed = ~is_wild & (third - first < _NARROW_MIDDLE * np.sqrt(squares.mean(axis=0)))
    # In a rare flag or a category, no finer difference is lost.
    amounts = [
        column.name
        for column, values in zip(given.columns, given.values.T, strict=True)
        if column.levels is None and len(np.unique(values)) > _FEW_VALUES
    ]
    names, is_amount = np.array(table.columns), np.isin(table.columns, amounts)
    causes = [
        f"{cause} of column {str(names[found][0])!r}" + " and others" * int(found.sum() > 1)
        for cause, found in (
            ("one cell holds most of the variance", is_wild & is_amount),
            ("a long tail sets the scale", is_skewed & is_amount),
        )
        if found.any()
    ]
    if columns > max(_FEW_COLUMNS, math.sqrt(rows)):
        causes.append(f"{columns:,} columns are too many for {rows:,} rows")
    caveat = Caveat(
        "these bounds rest on distances between rows and may be far too high, as"
        f" {', and '.join(causes)}; the default estimator allows for that"
    )
    return [caveat] * bool(causes)
