"""A model's metrics on P and on Q, and what Q's rows would show if the label's rule were P's.

Each metric is a mean of one loss L a row. With m(x) a cross-fitted model of E[L | x] on P, and w
the ratio q / p,

    expected = mean over Q of m(x) + w-weighted mean over P of (L - m(x)),

which is right if either m or w is (Robins, Rotnitzky and Zhao 1994). The second term is noisy, so
it is shrunk towards its value under the root of w (Shimodaira 2000). The AUC is made linear in the
labels by its placement values (DeLong, DeLong and Clarke-Pearson 1988).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit, stdtrit

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.context import Context
from divbench.api.diff.outcomes import Outcomes, with_column
from divbench.api.diff.score_tests import LEVEL
from divbench.data.columns import Column
from divbench.data.contrasts import effective_count
from divbench.data.sample import Sample
from divbench.data.units import Units
from divbench.learn import Classes, Numbers, cross_fit

_EPSILON = float(np.finfo(float).eps)  # scikit-learn's least probability
_LEAST_PROBABILITY = 1e-4  # as a feature


@dataclass(frozen=True)
class Performance:
    metric: str
    p: float
    expected: float
    low: float
    high: float
    q: float


@dataclass(frozen=True)
class _Metric:
    """`losses` and their `fitted` values are for P's rows followed by Q's.

    `observed` gives the metric on some rows, and `scale` turns a mean loss into it.
    """

    name: str
    losses: Array
    fitted: Array
    most: float = math.inf
    scale: Callable[[float], float] = float
    observed: Callable[[Mask], float] | None = None


def performance(
    p: Sample, q: Sample, outcomes: Outcomes, log_ratio: Array, context: Context
) -> list[Performance]:
    """`outcomes` and `log_ratio`, which is log(p / q), are for P's rows followed by Q's."""
    assert outcomes.predictions is not None
    both, groups = p.followed_by(q), Units.of(p, q).codes
    weights = np.ones(len(both)) if both.weights is None else both.weights
    is_scored = ~np.isnan(outcomes.predictions) & (weights > 0)
    is_labelled, in_p = is_scored & ~np.isnan(outcomes.labels), np.arange(len(both)) < len(p)
    source, target = is_labelled & in_p, is_scored & ~in_p

    def modelled(column: Column, prediction: Array, y: Array, *, is_amount: bool) -> Array:
        """E[y | x] at every row, from P's labels alone."""
        rows = with_column(replace(both, given=()), column, prediction)
        goal = Numbers(y[source]) if is_amount else Classes(y[source])
        fit, means = cross_fit(rows.take(source), goal, context, assess=False), np.zeros(len(both))
        for where, found in ((source, fit.predictions), (target, fit.predict(rows.take(target)))):
            means[where] = found if is_amount else found[:, 1]
        return means

    transfer = _Transfer.of(source, target, weights, groups, log_ratio)
    found = []
    for metric in _metrics(outcomes, modelled, weights, source, target):
        observed = metric.observed or _mean_of(metric, weights)
        seen = is_labelled & ~in_p
        after = observed(seen) if seen.any() else math.nan
        expected, low, high = (
            metric.scale(min(max(each, 0), metric.most)) for each in transfer(metric)
        )
        found.append(Performance(metric.name, observed(source), expected, low, high, after))
    return found


def _mean_of(metric: _Metric, weights: Array) -> Callable[[Mask], float]:
    return lambda rows: metric.scale(np.average(metric.losses[rows], weights=weights[rows]))


def _metrics(
    outcomes: Outcomes, modelled: Callable[..., Array], weights: Array, source: Mask, target: Mask
) -> Iterator[_Metric]:
    y, predicted = outcomes.labels, outcomes.predictions
    assert predicted is not None
    if outcomes.column.levels is None:
        errors = np.abs(y - predicted)
        sizes = np.maximum(modelled(outcomes.column, predicted, errors, is_amount=True), 0)
        squares = (weights * errors**2)[source].sum() / ((weights * sizes**2)[source].sum() or 1)
        yield _Metric("mae", errors, sizes)
        yield _Metric("rmse", errors**2, squares * sizes**2, scale=math.sqrt)
    elif not outcomes.are_probabilities:
        hits = 1.0 * (y == predicted)
        classes = replace(outcomes.column, levels=(*outcomes.column.levels, ""))
        yield _Metric("accuracy", hits, modelled(classes, predicted, hits, is_amount=False), 1)
    else:
        logits = logit(np.clip(predicted, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
        m = modelled(Column(outcomes.column.name), logits, y, is_amount=False)

        def linear(if_0: Array, if_1: Array) -> tuple[Array, Array]:
            return if_0 + y * (if_1 - if_0), if_0 + m * (if_1 - if_0)

        def auc(rows: Mask) -> float:
            return _placements(predicted, np.where(rows, y, 0), weights * rows)[0]

        says_1 = (predicted > 0.5).astype(np.float64)
        yield _Metric("accuracy", *linear(1 - says_1, says_1), 1)
        yield _Metric(
            "auc", *linear(*_placements(predicted, m, weights * target)[1:]), 1, float, auc
        )
        clipped = np.clip(predicted, _EPSILON, 1 - _EPSILON)
        yield _Metric("log_loss", *linear(-np.log1p(-clipped), -np.log(clipped)))


def _placements(scores: Array, y: Array, weights: Array) -> tuple[float, Array, Array]:
    """The AUC of labels or probabilities `y`, and each row's term in it if it is 0 and if 1."""
    codes, share = np.unique(scores, return_inverse=True)[1], np.average(y, weights=weights)
    if not 0 < share < 1:
        return math.nan, scores * math.nan, scores * math.nan
    zeros, ones = (np.bincount(codes, weights * each) / (weights @ each) for each in (1 - y, y))
    beaten, beaten_by = np.cumsum(zeros) - zeros / 2, 1 - np.cumsum(ones) + ones / 2
    auc = float(ones @ beaten)
    return auc, auc + (beaten_by[codes] - auc) / (1 - share), auc + (beaten[codes] - auc) / share


@dataclass(frozen=True)
class _Transfer:
    """Weights that add up to 1 over P's labelled rows, made like Q's, and over Q's own rows.

    `own_weights` are P's as given. `uncovered` is the share of Q's rows that lie where P has too
    few to stand in for them.
    """

    source: Mask
    target: Mask
    source_weights: Array
    own_weights: Array
    target_weights: Array
    groups: Indices
    uncovered: float

    @classmethod
    def of(
        cls, source: Mask, target: Mask, weights: Array, groups: Indices, log_ratio: Array
    ) -> _Transfer:
        cap = math.log(source.sum()) / 2  # Ionides (2008)
        own = weights[source] * np.exp(np.clip(-log_ratio[source], -50, cap))
        other = weights[target] / weights[target].sum()
        uncovered = float(other @ (-log_ratio[target] > cap))
        return cls(source, target, own / own.sum(), weights[source], other, groups, uncovered)

    def __call__(self, metric: _Metric) -> tuple[float, float, float]:
        """The expected mean loss, and a 95% interval for the one that Q's labels would give."""
        losses, weights = metric.losses[self.source], self.source_weights
        residuals = losses - metric.fitted[self.source]
        flattened = np.sqrt(weights * self.own_weights) / np.sqrt(weights * self.own_weights).sum()
        changes = np.bincount(self.groups[self.source], (weights - flattened) * residuals)
        trust = changes.sum() ** 2 / (changes.sum() ** 2 + changes @ changes or 1)
        correction = flattened @ residuals + trust * changes.sum()
        expected = self.target_weights @ metric.fitted[self.target] + correction
        by_group = np.bincount(self.groups[self.source], weights * (residuals - correction))
        n = effective_count(np.bincount(self.groups[self.source], weights))
        m = effective_count(np.bincount(self.groups[self.target], self.target_weights))
        # Q's labels are as noisy, group for group, as P's are where Q's rows lie.
        noise = math.sqrt(by_group @ by_group * (1 + n / m) * n / max(n - 1, 1))
        margin = stdtrit(max(n - 1, 1), 1 - LEVEL / 2) * noise
        least, most = np.quantile(losses, [LEVEL / 2, 1 - LEVEL / 2])
        low = expected - margin - self.uncovered * max(expected - least, 0)
        return expected, low, expected + margin + self.uncovered * max(most - expected, 0)
