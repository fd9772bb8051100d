"""The density ratio of two samples, for new rows, and weights that balance them."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from divbench._support.arrays import Array
from divbench._support.errors import unknown_name
from divbench._support.notes import caveats_in, ordinary
from divbench._support.options import Missing, Options
from divbench.api.diff.changes import percent
from divbench.api.diff.columns import FEWEST_ROWS_NAMED
from divbench.api.diff.findings import DEFAULT_RATIO
from divbench.api.estimate import Estimation
from divbench.catalog.registry import load_catalog
from divbench.contracts import Ratio
from divbench.data.contrasts import effective_count
from divbench.data.frames.inputs import read_rows, read_samples
from divbench.data.sample import Sample

# The samples barely overlap if Q's weights are worth less than this share of its rows, or if this
# share of P's rows would need a weight beyond the cap.
_LEAST_EFFECTIVE_SHARE, _MOST_UNCOVERED_SHARE = 0.05, 0.1
# The first of these penalties is taken that keeps this share of the weights' effective size.
_PENALTIES, _KEPT_SHARE = (0.001, 0.01, 0.1, 1.0, 10.0), 0.25
_MOST_LEVELS = 50


class DensityRatio(BaseEstimator):  # type: ignore[misc]
    """The ratio p(x) / q(x), and weights that make rows of **Q look like P**.

    For covariate shift, P is the target and Q the training set. The fitted ratio is multiplied by
    the exponential of a linear function that makes Q's weighted means P's, as far as the overlap
    allows (Hainmueller 2012, "Entropy balancing for causal effects").

    >>> target, training = np.random.default_rng(0).normal([[[0.5]], [[0]]], size=(2, 200, 2))
    >>> weights = DensityRatio().fit(target, training).weights(training)
    >>> bool(abs(np.average(training, axis=0, weights=weights) - target.mean(axis=0)).max() < 0.01)
    True

    ratio : the name of a registered `Ratio`, or one of your own.
    missing, seed : as for `estimate`.

    After `fit`:

    weights_ : of Q's own rows, each from models that never saw it; 0 for a dropped row.
    balance_ : a frame of each `column`'s difference in means, in pooled standard deviations,
        `before` and `after` those weights. A category has that of its least balanced level.
    effective_sample_size_ : how many unweighted rows they are worth, sum(w)^2 / sum(w^2).
    uncovered_ : the share of P's rows that lie where Q has too few to stand in for them.
    """

    def __init__(
        self, ratio: str | Ratio = DEFAULT_RATIO, *, missing: Missing = "keep", seed: int = 0
    ) -> None:
        self.ratio = ratio
        self.missing = missing
        self.seed = seed

    def fit(self, p: Any, q: Any, *, subject: Any = None, serial: bool = False) -> Self:
        """From arrays of shape (n, d) and (m, d), or data frames. Warns if they barely overlap."""
        ratio, known = self.ratio, load_catalog().ratios
        if not isinstance(ratio, Ratio):
            if ratio not in known:
                raise unknown_name("ratio", str(ratio), known)
            ratio = known[ratio]
        options = Options(missing=self.missing, seed=self.seed, subject=subject, serial=serial)
        estimation = Estimation(read_samples({"P": p, "Q": q}, options), options)
        target, source = estimation.matched.samples
        fit = ratio(target, source, estimation.context)
        self._log_ratio, self._columns = fit.log_ratio, source.columns
        self._cap = math.log(len(source)) / 2
        self._moments = _Moments.of(target, source)
        features, goal = self._moments(source), self._moments(target).mean(axis=0)
        # The mean of the folds' models is not the held-out one, so each gets its own tilt.
        self._tilt = _tilt(fit.log_ratio(source), features, goal, self._cap)
        own = _capped(fit.q + features @ _tilt(fit.q, features, goal, self._cap), self._cap)
        own /= own.mean()
        self.weights_ = np.zeros(len(q))
        self.weights_[np.arange(len(q)) if len(source) == len(q) else source.rows] = own
        self.effective_sample_size_ = effective_count(own)
        self.uncovered_ = float(np.mean(fit.p > self._cap))
        gaps = (np.abs(np.average(features, 0, each) - goal)[1:] for each in (None, own))
        by_feature = pd.DataFrame(
            {"column": self._moments.names, "before": next(gaps), "after": next(gaps)}
        )
        self.balance_ = by_feature.groupby("column", sort=False).max().reset_index()

        notes = [*ordinary(estimation.matched.notes), *caveats_in(estimation.matched.notes)]
        if self.uncovered_ > _MOST_UNCOVERED_SHARE:
            notes.append(
                f"P and Q barely overlap: {percent(self.uncovered_)} of P's rows lie where Q has"
                " almost none, and no weights on Q can stand in for them"
            )
        elif self.effective_sample_size_ < _LEAST_EFFECTIVE_SHARE * len(source):
            notes.append(
                f"P and Q barely overlap: weighted, Q's {len(source):,} rows are worth about"
                f" {self.effective_sample_size_:,.0f}"
            )
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return self

    def log_ratio(self, X: Any) -> Array:
        """log(p / q) at each row of X, which has the samples' columns. Above 0, P is denser."""
        return self._log_ratio(self._read(X))

    def weights(self, X: Any) -> Array:
        """The balanced p / q at each row of X: weighted so, rows drawn as Q's resemble P's.

        They average 1 over Q, and are softly capped at the square root of its number of rows
        (Ionides 2008, "Truncated importance sampling").
        """
        rows = self._read(X)
        return _capped(self._log_ratio(rows) + self._moments(rows) @ self._tilt, self._cap)

    def _read(self, X: Any) -> Sample:
        check_is_fitted(self)
        read = read_rows(X, self._columns)
        for note in read.notes:
            warnings.warn(note, stacklevel=3)
        return read.samples[0]


def _capped(log_weights: Array, cap: float) -> Array:
    return np.asarray(math.exp(cap) * expit(log_weights - cap))


def _tilt(log_ratio: Array, features: Array, goal: Array, cap: float) -> Array:
    """The coefficients whose capped weights give the features the means `goal`.

    They minimise the convex dual of Deville and Särndal's (1992) bounded calibration. Its penalty
    leaves each mean short by that multiple of its coefficient, and spares the constant.
    """

    def solved(used: int, penalty: float) -> tuple[Array, float]:
        penalties, own = penalty * (np.arange(used) > 0), features[:, :used]

        def dual(tilt: Array) -> tuple[float, Array]:
            scores = log_ratio + own @ tilt
            value = math.exp(cap) * np.logaddexp(0, scores - cap).mean() - goal[:used] @ tilt
            gradient = _capped(scores, cap) @ own / len(own) - goal[:used]
            return value + penalties @ tilt**2 / 2, gradient + penalties * tilt

        tilt = minimize(dual, np.zeros(used), jac=True, method="L-BFGS-B").x
        tilt = np.pad(tilt, (0, len(goal) - used))
        return tilt, effective_count(_capped(log_ratio + features @ tilt, cap))

    plain, worth = solved(1, 0.0)
    balanced = (solved(len(goal), each) for each in _PENALTIES)
    return next((tilt for tilt, left in balanced if left >= _KEPT_SHARE * worth), plain)


@dataclass(frozen=True)
class _Moments:
    """A constant, and then each number, common level and missing mark in pooled deviations.

    Numbers are not warped as they are for the learners, since their own means must agree.
    """

    levels: list[Array]
    names: list[str]
    centres: Array
    spreads: Array

    @classmethod
    def of(cls, p: Sample, q: Sample) -> _Moments:
        levels, names = [], []
        for column, values in zip(p.columns, np.vstack([p.values, q.values]).T, strict=True):
            marked = values if column.levels is not None else values[np.isnan(values)]
            distinct, counts = np.unique(marked, return_counts=True)
            common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
            levels.append(distinct[common[counts[common] >= FEWEST_ROWS_NAMED]])
            names += [column.name] * (len(levels[-1]) + (column.levels is None))
        raw = [np.ma.masked_invalid(np.column_stack([*_raw(each, levels)])) for each in (p, q)]
        spreads = np.sqrt(np.mean([each.var(axis=0).filled(0) for each in raw], axis=0))
        return cls(levels, names, raw[0].mean(axis=0).filled(0), np.where(spreads > 0, spreads, 1))

    def __call__(self, rows: Sample) -> Array:
        """A missing number is put at P's mean, so that it moves no mean."""
        scaled = (np.column_stack([*_raw(rows, self.levels)]) - self.centres) / self.spreads
        return np.column_stack([np.ones(len(rows)), np.nan_to_num(scaled)])


def _raw(rows: Sample, levels: list[Array]) -> Iterator[Array]:
    yield np.empty((len(rows), 0))
    for column, values, own in zip(rows.columns, rows.values.T, levels, strict=True):
        if column.levels is None:
            yield values
        yield 1.0 * np.where(np.isnan(own), np.isnan(values)[:, None], values[:, None] == own)
