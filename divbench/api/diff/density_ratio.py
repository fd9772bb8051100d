"""The density ratio of two samples, for new rows."""

from __future__ import annotations

import math
import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from divbench._support.arrays import Array
from divbench._support.errors import unknown_name
from divbench._support.notes import caveats_in, ordinary
from divbench.api.diff.changes import percent
from divbench.api.diff.scoring import DEFAULT_RATIO, Scored, read_given
from divbench.api.estimate import Estimation, Missing
from divbench.catalog.registry import load_catalog
from divbench.contracts import Ratio
from divbench.data.frames.inputs import read_rows

# The samples barely overlap if Q's weights are worth less than this share of its rows, or if this
# share of P's rows would need a weight beyond the cap.
_LEAST_EFFECTIVE_SHARE, _MOST_UNCOVERED_SHARE = 0.05, 0.1


class DensityRatio(BaseEstimator):  # type: ignore[misc]
    """The ratio p(x) / q(x), and weights that make rows of **Q look like P**.

    For covariate shift, P is the target and Q the training set:

    >>> ratio = DensityRatio().fit(X_target, X_train)  # doctest: +SKIP
    >>> model.fit(X_train, y_train, sample_weight=ratio.weights(X_train))  # doctest: +SKIP

    ratio : the name of a registered `Ratio`, or one of your own.
    missing, seed : as for `estimate`.

    After `fit`:

    weights_ : of Q's own rows, each from models that never saw it; 0 for a dropped row.
    effective_sample_size_ : how many unweighted rows those are worth, sum(w)^2 / sum(w^2).
    uncovered_ : the share of P's rows that lie where Q has too few to stand in for them.

    Shimodaira (2000), "Improving predictive inference under covariate shift by weighting the
    log-likelihood function".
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
        read = read_given(p, q, subject, serial, self.missing, self.seed)
        estimation = Estimation(read, False, "auto", self.seed)
        fitted = estimation.pair.exact
        fit = ratio(fitted.samples[0], fitted.samples[1], estimation.context)
        self._log_ratio, self._columns = fit.log_ratio, fitted.columns
        self._cap = math.log(len(fit.q)) / 2
        # Where the samples part, every ratio in Q is near 0; the weights still average 1.
        self._offset = float(np.logaddexp.reduce(np.minimum(fit.q, self._cap)) - np.log(len(fit.q)))
        own = Scored(read, fitted, fit).log_ratios((len(p), len(q)))[1]
        self.weights_ = np.nan_to_num(self._weights(own))
        distinct = self._weights(fit.q)
        self.effective_sample_size_ = float(distinct.sum() ** 2 / (distinct @ distinct))
        self.uncovered_ = float(np.mean(fit.p > self._cap))

        notes = [*ordinary(fitted.notes), *caveats_in(fitted.notes)]
        if self.uncovered_ > _MOST_UNCOVERED_SHARE:
            notes.append(
                f"P and Q barely overlap: {percent(self.uncovered_)} of P's rows lie where Q has"
                " almost none, and no weights on Q can stand in for them"
            )
        elif self.effective_sample_size_ < _LEAST_EFFECTIVE_SHARE * len(fit.q):
            notes.append(
                f"P and Q barely overlap: weighted, Q's {len(fit.q):,} rows are worth about"
                f" {self.effective_sample_size_:,.0f}"
            )
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return self

    def log_ratio(self, X: Any) -> Array:
        """log(p / q) at each row of X, which has the samples' columns. Above 0, P is denser."""
        check_is_fitted(self)
        read = read_rows(X, self._columns)
        for note in read.notes:
            warnings.warn(note, stacklevel=2)
        return self._log_ratio(read.samples[0])

    def weights(self, X: Any) -> Array:
        """p / q at each row of X: weighted so, rows drawn as Q's were resemble P's.

        The ratio is capped at the square root of Q's number of rows (Ionides 2008, "Truncated
        importance sampling"), and scaled so that `weights_` has mean 1.
        """
        return self._weights(self.log_ratio(X))

    def _weights(self, log_ratio: Array) -> Array:
        return np.asarray(np.exp(np.minimum(log_ratio, self._cap) - self._offset))
