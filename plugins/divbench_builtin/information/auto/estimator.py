"""Read the information in one way or several, keep the best held out, and bound the answer."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import entr, stdtr

from divbench import Column, Context, Estimate, NotApplicable, Sample
from divbench.contracts import Array
from divbench.learn import Gain, Pool, independence_p_value, plain_columns
from divbench.toolkit import Caveat
from divbench_builtin.information.auto.chain import as_sample, chained, side_by_side
from divbench_builtin.information.auto.contrastive import contrasted
from divbench_builtin.information.auto.testing import has_classes, residuals, tested_columns

_LEVEL, _Z = 0.05, 1.96
_FEWEST_UNITS, _FEW_UNITS = 20, 100
_MOST_ROWS, _MOST_COLUMNS, _MOST_COLUMNS_GIVEN = 100_000, 4000, 100
# The chain has two fits for each column of the side that it predicts.
_NARROW, _WIDEST_CHAIN, _WIDEST_QUICK_CHAIN = 6, 12, 30
_ROWS_TO_ORIENT_ON, _ROWS_A_LEVEL, _ROWS_OF_A_RARE_LEVEL = 2000, 10, 2
# How unfinished a reading must be, for a quick method and for a slow one to be tried as well.
_SLIGHTLY, _FAR = 0.7, 5.0
# The held-out gain's share of the level. Below the second, it leaves no need for the other test.
_GAIN_SHARE, _PLAIN = 0.05, 1e-3
# In log likelihood: what fits can gain by chance, and what they can fail to notice.
_CHANCE_GAIN, _FAINT_GAIN = 4.0, 6.0
# A pattern that no model could follow opens the interval from so many nats.
_MUCH_MISSED = 0.2

_Method = Callable[[], Gain]


@dataclass(frozen=True, order=True)
class _Reading:
    """The better of two has the greater `gain`, which is the held-out part of `value`.

    `unfinished` is what its models failed to follow, in standard errors.
    """

    gain: float
    value: float
    low: float
    high: float
    p_value: float
    unfinished: float


def estimate(x: Sample, y: Sample, z: Sample, context: Context) -> Estimate:
    x, y, z = _within_limits(x, y, z, context)
    x, y = _oriented(x, y, z, context)
    a, b = tested_columns(x, y, z, context)
    noise = _Noise(a, b, x, len(x.columns + y.columns + z.columns), context)
    readings: list[_Reading] = []
    for least, method in _methods(x, y, z, context):
        if not readings or max(readings).unfinished > least:
            readings.append(noise.read(method()))
    best = max(readings)

    p_value = min(each.p_value for each in readings) * len(readings) / _GAIN_SHARE
    if p_value > _PLAIN:
        given = plain_columns(z) if z.columns else None
        linear = given is not None and all(has_classes(each, z, context) for each in (x, y))
        shuffled = independence_p_value(
            a, b, x, context.generator("shuffles"), given, linear=linear
        )
        p_value = min(p_value, shuffled / (1 - _GAIN_SHARE), 1.0)
    if noise.units_are_too_few:
        context.warn(Caveat("too few of the rows are independent to tell a dependence from chance"))
        best, p_value = replace(best, high=math.inf), 1.0
    elif math.isinf(best.high):
        context.warn("the dependence is too strong or intricate to measure in full from these rows")
    entropy, most = min(_entropy(x), _entropy(y))
    value = min(max(best.value, 0.0), entropy)
    low = best.low - max(best.value - entropy, 0) if p_value <= _LEVEL else 0.0
    low = min(max(low, 0.0), value)
    high = best.high + _in_rare_levels(side_by_side(x, y), most)
    return Estimate(value, (low, max(min(high, most), value)), p_value)


def _within_limits(x: Sample, y: Sample, z: Sample, context: Context) -> list[Sample]:
    """The rows in a random order that does not depend on the one in which they came."""
    columns = len(x.columns) + len(y.columns)
    if columns > (most := _MOST_COLUMNS_GIVEN if z.columns else _MOST_COLUMNS):
        case = " beside the given ones" * bool(z.columns)
        raise NotApplicable(f"mi-auto takes at most {most:,} columns{case}, not {columns:,}")
    units = len(x) if x.groups is None else len(np.unique(x.groups))
    unit = "distinct rows" if x.subjects is None else "subjects"
    if units < _FEWEST_UNITS:
        raise NotApplicable(f"mi-auto needs {_FEWEST_UNITS} {unit}, not {units}")
    if units < max(_FEW_UNITS, columns):
        context.warn(
            f"{units:,} {unit} are few for {columns:,} columns: only a plain dependence can show,"
            " and there may be more than the interval allows"
        )
    rows = context.generator("rows").permutation(np.lexsort(side_by_side(x, y, z).values.T))
    if len(x) > _MOST_ROWS:
        which = "the first" if x.serial else "a random"
        context.warn(f"mi-auto used {which} {_MOST_ROWS:,} of the {len(x):,} rows")
        rows = rows[rows < _MOST_ROWS] if x.serial else rows[:_MOST_ROWS]
    return [each.take(rows) for each in (x, y, z)]


def _oriented(x: Sample, y: Sample, z: Sample, context: Context) -> tuple[Sample, Sample]:
    """With the side to predict second: the narrower, and then that with fewer values.

    Among a few numbers, noise may be simple one way only, so a quick trial of both decides.
    """
    y, x = sorted((y, x), key=lambda side: (len(side.columns), len(np.unique(side.values[:, 0]))))
    if len(x.columns) > _NARROW or any(math.isfinite(_entropy(side)[0]) for side in (x, y)):
        return x, y
    a, b, given = (each.take(np.arange(min(len(x), _ROWS_TO_ORIENT_ON))) for each in (x, y, z))

    def promise(features: Sample, target: Sample) -> float:
        gain = chained(features, target, given, context, quick=True)
        # A strong pattern that is left is one for the stack, and is always underestimated.
        ahead = 2 * gain.missed * (gain.missed > _MUCH_MISSED)
        return float(np.average(gain.terms, weights=target.weights)) + ahead

    return (x, y) if promise(a, b) >= promise(b, a) else (y, x)


def _methods(x: Sample, y: Sample, z: Sample, context: Context) -> Iterator[tuple[float, _Method]]:
    """In turn, each with how unfinished the best reading so far must be for it to be tried."""

    def chain(features: Sample, target: Sample) -> Gain:
        if z.columns:  # a link with the residuals is simpler than one with the columns
            features = side_by_side(features, as_sample(residuals(features, z, context)[0], z))
        return chained(features, target, z, context)

    is_narrow = len(y.columns) <= _NARROW or bool(z.columns)
    if is_narrow:
        yield 0, partial(chain, x, y)
    if not z.columns and len(y.columns) == 1 and not y.is_category[0]:
        distinct, codes = np.unique(y.values, return_inverse=True)
        if len(distinct) * _ROWS_A_LEVEL <= len(y):  # so its values may act as levels do
            column = Column("", tuple(map(str, distinct)))
            levels = replace(y, values=codes.astype(np.float64).reshape(-1, 1), columns=(column,))
            yield -1, partial(chained, x, levels, z, context, quick=True)
    if len(x.columns) == 1:
        yield _FAR if z.columns else _SLIGHTLY, partial(chain, y, x)
    if not z.columns:
        yield _SLIGHTLY, partial(contrasted, x, y, context)
    if not is_narrow and len(y.columns) <= _WIDEST_CHAIN:
        yield _FAR, partial(chain, x, y)
    elif not is_narrow and len(y.columns) <= _WIDEST_QUICK_CHAIN:
        yield _FAR, lambda: replace(chained(x, y, z, context, quick=True), above=math.inf)
    if 1 < len(x.columns) <= _NARROW:
        yield _FAR, partial(chain, y, x)


class _Noise:
    """How far chance moves a mean over these rows, which go by group, weight and time."""

    def __init__(self, a: Array, b: Array, rows: Sample, columns: int, context: Context) -> None:
        self._faint = _FAINT_GAIN + math.sqrt(2 * columns)
        in_time = b[np.argsort(rows.rows)]
        slowest = b[:, np.argmax(np.sum(in_time[1:] * in_time[:-1], axis=0)) * bool(rows.serial)]
        halves = np.argsort(np.argsort(slowest, kind="stable")) < len(b) // 2
        table = as_sample(a[:, :_WIDEST_QUICK_CHAIN], rows)
        self._pool, self._order = Pool.of_table(table, halves, context.generator("units"))
        self._weights = self._pool.weights[np.argsort(self._order)]
        self.units_are_too_few = self._pool.design.are_too_few

    def read(self, gain: Gain) -> _Reading:
        pool, weights, terms = self._pool, self._weights, gain.terms
        mean = float(np.average(terms, weights=weights))
        count = len(weights) ** 2 / float(weights @ weights)
        worth = min(count, pool.unit_count) if pool.table.groups is not None else count
        error = pool.standard_error(terms[self._order], np.zeros(len(terms), np.intp))
        # A gain that chance could give is no sign of more to come.
        correction = gain.correction * -math.expm1(-((max(mean, 0) * worth / _CHANCE_GAIN) ** 2))
        error = math.hypot(error, math.sqrt((2 * abs(gain.correction) + 2 / worth) / worth))
        value = mean + correction
        above = math.hypot(error, gain.above, self._faint / worth)
        # Held-out terms are related through their fits, which can double the mean's variance.
        score = (min(mean, value) - _CHANCE_GAIN / worth) / math.hypot(error, error, gain.below)
        return _Reading(
            mean,
            value,
            value - _Z * math.hypot(error, gain.below),
            math.inf if gain.missed > _MUCH_MISSED else max(value, 0) + _Z * above,
            float(stdtr(pool.unit_count - 1, -score)),
            math.inf if math.isinf(gain.above) else gain.missed / error,
        )


def _entropy(side: Sample) -> tuple[float, float]:
    """That of a discrete side's shares in the sample, and the most that it can be in truth."""
    cells = np.nan_to_num(side.values, nan=np.inf)
    codes = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
    counts, totals = np.bincount(codes), np.bincount(codes, side.weights)
    shares, unseen = totals / totals.sum(), np.mean(counts[codes] == 1)
    if not side.is_category.all() and len(counts) ** 2 > len(codes):
        return math.inf, math.inf
    entropy = float(entr(shares).sum())
    units = len(codes) if side.groups is None else len(np.unique(side.groups))
    spread = math.sqrt(shares @ (np.log(shares) + entropy) ** 2 / units + len(counts) / units**2)
    # The shares' entropy is low by (levels - 1) / 2n (Miller 1955), and by any unseen levels.
    most = entropy + (len(counts) - 1) / (2 * units) + unseen + _Z * spread
    return entropy, most if unseen else min(most, math.log(len(counts)))


def _in_rare_levels(table: Sample, most: float) -> float:
    """What levels with a row or two may tell, since no held-out row can show it (Good 1953)."""
    hidden = 0.0
    for column in table.values.T[table.is_category]:
        counts = np.unique(column, return_counts=True)[1]
        share = counts[counts <= _ROWS_OF_A_RARE_LEVEL].sum() / len(column)
        hidden = max(hidden, share * min(most, math.log(len(counts))))
    return hidden
