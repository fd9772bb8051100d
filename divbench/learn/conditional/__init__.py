"""The distribution of one column of any kind, given a table.

A column of numbers has two parts. Its missing values and point masses are classes, beside one class
for all the rest, and the rest have a density.

densities   the cross-fitted density of a continuous column
regression  its location and scale, on one fold
shapes      the density of what those leave
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.context import Context
from divbench._support.parallel import serial_algebra
from divbench.data.sample import Sample
from divbench.learn.conditional.densities import DensityFit, fit_density
from divbench.learn.crossfit import CrossFit, cross_fit
from divbench.learn.features import Encoder
from divbench.learn.learners.tables import Tables
from divbench.learn.pooling import Pool
from divbench.learn.proportions import Z
from divbench.learn.targets import Classes

_POINT_MASS_SHARE = 0.1
_FEWEST_VALUES, _FEWEST_ROWS = 6, 15  # for a density
# The stack has a score for each row and class, so among many classes and few columns, tables do.
_MANY_CLASSES, _FEW_COLUMNS = 30, 6
_ROWS_A_LEVEL = 10  # for a number's values to act as levels
# The standard error of a correction, as a share of it.
_DOUBT_OF_THEORY, _DOUBT_OF_EXPERIENCE = 0.25, 0.6
# Of what a sparse table shows only if taken at face value, this share may be real.
_DOUBT_OF_COUNTS = 0.2
_LEAST_TERMS = 5  # that a location is taken to need


@dataclass(frozen=True)
class Gain:
    """What some features tell of a column beyond what others did, in nats. Gains can be added.

    terms : each row's held-out log likelihood ratio.
    correction : by how much their mean falls short of the information.
    below, above : the standard error of that, each way.
    missed : how much of the correction is for patterns that the models could not follow.
    """

    terms: Array
    correction: float = 0.0
    below: float = 0.0
    above: float = 0.0
    missed: float = 0.0

    def __add__(self, other: Gain) -> Gain:
        return Gain(
            self.terms + other.terms,
            self.correction + other.correction,
            math.hypot(self.below, other.below),
            math.hypot(self.above, other.above),
            self.missed + other.missed,
        )


@dataclass(frozen=True)
class ColumnFit:
    """`gain` is that over the start, or else over the column's own distribution.

    `residuals` has a row for each of the table's. If the fit is right, the features say nothing of
    their means. Only a category's commonest levels have any.
    """

    gain: Gain
    residuals: Array
    classes: _ClassFit | None
    density: DensityFit | None

    @property
    def shortfall(self) -> float:
        """Roughly the information about the residuals that the models have yet to reach."""
        unreached = fit.shortfall + fit.missed + fit.blurred if (fit := self.density) else 0.0
        return unreached + (self.classes.shortfall if self.classes else 0.0)


def fit_column(
    features: Sample,
    column: Sample,
    context: Context,
    start: ColumnFit | None = None,
    *,
    quick: bool = False,
) -> ColumnFit:
    """Cross-fit the distribution of a sample's one `column`, given the `features` of its rows.

    `start` is a fit of that column to some of these features, in a context with the same seed.
    A `quick` fit does without the stack. Every weight must be above 0.

    >>> x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    >>> fit = fit_column(Sample.of(x), Sample.of(x + noise / 10), Context(0))
    >>> round(fit.gain.terms.mean().item(), 1)  # log(101) / 2
    2.3
    """
    values = column.values[:, 0]
    labels, is_continuous = _parts(values, bool(column.is_category[0]))
    gain, residuals, classes, density = Gain(np.zeros(len(values))), [], None, None
    if is_continuous.any():
        before = start.density if start else None
        with serial_algebra():
            rows = features.take(is_continuous)
            density = fit_density(rows, values[is_continuous], context, before, quick=quick)
        share = float(np.average(is_continuous, weights=features.weights))
        terms, own = np.zeros((2, len(values)))
        terms[is_continuous] = density.log_ratios - (before.log_ratios if before else 0)
        own[is_continuous] = 0 if density.is_exact else density.residuals
        gain = Gain(terms, *(share * each for each in _corrections(density, before)))
        residuals.append(own[:, None])
    if labels.any():
        classes, added = _fit_classes(
            features, labels, context, start.classes if start else None, quick
        )
        gain += added
        # Where the features never mistake a level, its residuals are the model's errors alone.
        residuals.append(classes.residuals * (np.abs(classes.residuals).max(axis=0) > 1 / 2))
    return ColumnFit(gain, np.hstack(residuals), classes, density)


def _parts(values: Array, is_category: bool) -> tuple[Indices, Mask]:
    """Each row's class, numbered from the commonest down, and whether it has a density."""
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    is_spread = ~np.isnan(distinct) & (counts <= max(_POINT_MASS_SHARE * len(values), 2))
    if is_category or is_spread.sum() < _FEWEST_VALUES or counts @ is_spread < _FEWEST_ROWS:
        is_spread[:] = False
    merged = np.where(is_spread[codes], -1, codes)
    _, first, labels, sizes = np.unique(
        merged, return_index=True, return_inverse=True, return_counts=True
    )
    return np.argsort(np.lexsort([first, -sizes]))[labels], is_spread[codes]


def _corrections(fit: DensityFit, start: DensityFit | None) -> tuple[float, float, float, float]:
    """The last four fields of a `Gain`. What the start missed makes the gain too large."""
    start = start or replace(
        fit, correction=0.0, shortfall=0.0, missed=0.0, blurred=0.0, is_exact=False
    )
    if fit.log_ratios is start.log_ratios:  # so a pattern that the start missed is still there
        start = replace(start, missed=min(fit.missed, start.missed))
    additive, stacked = fit.correction - start.correction, fit.shortfall - start.shortfall
    blurred = fit.blurred - start.blurred
    doubt = math.hypot(_DOUBT_OF_THEORY * blurred, _DOUBT_OF_EXPERIENCE * stacked)
    own, starts = math.hypot(fit.correction, fit.missed), math.hypot(start.correction, start.missed)
    # An error in the location that costs a Gaussian s nats costs uniform noise about the root of s.
    at_edges = fit.boxiness * math.sqrt(own + fit.shortfall + _LEAST_TERMS / len(fit.errors))
    above = math.hypot(doubt, own, stacked / 2, start.shortfall, at_edges)
    return (
        additive + stacked + blurred + fit.missed - start.missed,
        math.hypot(doubt, own / 2, starts / 2, _DOUBT_OF_THEORY * start.shortfall),
        math.inf if fit.is_exact and not start.is_exact else above,
        max(fit.missed, start.missed) + stacked,
    )


@dataclass(frozen=True)
class _ClassFit:
    """`log_ratios` and their `shortfall` are those over the classes' shares."""

    log_ratios: Array
    shortfall: float
    residuals: Array
    stack: CrossFit | None = None


def _fit_classes(
    features: Sample, labels: Indices, context: Context, start: _ClassFit | None, quick: bool
) -> tuple[_ClassFit, Gain]:
    """By the stack or, where they can do as well, by its tables of counts alone."""
    target, weights = Classes(labels), features.weights
    listed = np.arange(min(target.count - 1, _MANY_CLASSES))
    indicators = (labels[:, None] == listed) * 1.0
    shares = np.average(indicators, 0, weights)
    start = start or _ClassFit(np.zeros(len(labels)), 0.0, indicators - shares)
    if not features.columns:
        return start, Gain(np.zeros(len(labels)))

    def mean_gain(fit: _ClassFit) -> float:
        return float(np.average(fit.log_ratios - start.log_ratios, weights=weights))

    is_narrow = len(features.columns) <= _FEW_COLUMNS
    is_one_table = len(features.columns) == 1 and features.is_category[0]
    if quick or is_one_table or (is_narrow and target.count > _MANY_CLASSES):
        pool, order = Pool.of_table(features, target.halves, context.generator("folds"))
        back, rows = np.argsort(order), Encoder(pool.sample)(pool.sample)
        evidence = pool.weights * len(pool) / (pool.weights @ pool.weights)
        tables = Tables.of(
            rows, target.take(order).weighted(evidence), pool.units, every_column=is_narrow
        )
        fitted = tables.probabilities(rows, listed)[back]
        fit = _ClassFit(tables.log_ratios[back], tables.correction, indicators - fitted)
        below, missed = _DOUBT_OF_EXPERIENCE * math.hypot(fit.shortfall, start.shortfall), 0.0
        # Tables see a number only in bins, unless its values repeat as levels do.
        values = np.array([len(np.unique(each)) for each in features.values.T])
        are_levels = features.is_category | (values * _ROWS_A_LEVEL <= len(labels))
        is_whole = is_narrow and are_levels.all()
        above = math.hypot(below, _DOUBT_OF_COUNTS * tables.excess) if is_whole else math.inf
    else:
        stack = cross_fit(features, target, context, start=start.stack)
        found = stack.information
        terms = stack.log_likelihoods + stack.target.losses(target.zeros())
        fit = _ClassFit(
            terms + (start.log_ratios if start.stack else 0),
            found.correction + (start.shortfall if start.stack else 0),
            indicators - stack.predictions[:, listed],
            stack,
        )
        noise, missed = stack.standard_error(terms), found.is_unfinished * found.value
        below, above = (
            math.sqrt(max((abs(end - found.value) / Z) ** 2 - noise**2, 0))
            for end in (found.low, found.high)
        )
    fit = fit if mean_gain(fit) > 0 or fit.stack else start
    terms = fit.log_ratios - start.log_ratios
    return fit, Gain(terms, fit.shortfall - start.shortfall, below, above, missed)
