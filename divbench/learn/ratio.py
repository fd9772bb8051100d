"""The density ratio of two samples, as the log odds that a row is P's."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench._support.context import Context
from divbench.data.sample import Sample
from divbench.learn.folds import FOLDS
from divbench.learn.pooling import check_sizes

if TYPE_CHECKING:
    from divbench.learn.crossfit import CrossFit
    from divbench.learn.features import Features
    from divbench.learn.targets import Target

LogRatio: TypeAlias = Callable[[Sample], Array]

_LARGEST_SCORE = 1000.0  # stands for infinity, where a model finds one density to be 0
# Bonferroni's share of the level for the permutation test; the fitted models get the rest.
_PERMUTATION_SHARE = 0.9
_SMALLEST_BY_PERMUTATION = 1e-3


@dataclass(frozen=True)
class RatioFit:
    """`p` and `q` hold log(p / q) at each sample's rows, from fits that left that row out.

    `log_ratio(sample)` scores new rows. `p_value` is for "same distribution", if there is one.
    `stack` is the fit behind them, to P's rows followed by Q's. For samples that are `given` some
    columns, the ratios are conditional, and `given` is the fit to those columns alone.
    """

    p: Array
    q: Array
    log_ratio: LogRatio
    _: KW_ONLY
    p_value: float | None = None
    stack: CrossFit | None = None
    given: RatioFit | None = None


def fit_ratio(
    p: Sample,
    q: Sample,
    context: Context,
    given: RatioFit | None = None,
    model: Callable[..., Any] | None = None,
) -> RatioFit:
    """By the default learners, or by a stack of one: `model(p, q, context=...)`."""
    from divbench.learn.crossfit import cross_fit
    from divbench.learn.learners import Learner
    from divbench.learn.targets import Classes

    check_sizes(p, q)
    both = _with_mean_weight_one(p).followed_by(_with_mean_weight_one(q))
    target = Classes(np.arange(len(both)) < len(p), fixed_sizes=True)
    start = given.stack if given else None
    learners = model and [
        Learner("model", _OutsideModel(model, given), raced=False, calibrated=False)
    ]
    stack = cross_fit(both, target, context, start=start, learners=learners)
    p_value = _by_scores(stack) if model else _by_stack(stack, context)
    scorer = replace(stack.scorer, start=None)
    at_p, at_q = np.split(stack.added, [len(p)])
    return RatioFit(at_p, at_q, scorer, p_value=p_value, stack=stack, given=given)


def _with_mean_weight_one(side: Sample) -> Sample:
    return (
        side if side.weights is None else replace(side, weights=side.weights / side.weights.mean())
    )


@dataclass(frozen=True, eq=False)
class _OutsideModel:
    """A model of the ratio as a learner. It may ignore weights, so its rows are drawn by them."""

    fit: Callable[..., Any]
    given: RatioFit | None

    def __call__(self, rows: Features, target: Target, context: Context) -> _Checked:
        sample, rng = replace(rows.sample, weights=None, given=()), context.generator("draws")
        ends = np.floor(np.cumsum(target.weights) + rng.random()).astype(np.intp)
        drawn = np.repeat(np.arange(len(sample)), np.diff(ends, prepend=0))
        if len(np.unique(drawn)) < len(drawn) and sample.groups is None:
            sample = replace(sample, copies=np.arange(len(sample)))
        sides = (sample.take(drawn[target.y[drawn] == side]) for side in (1, 0))
        return _Checked(
            self.fit(*sides, context=context), self.given.log_ratio if self.given else None
        )


@dataclass(frozen=True)
class _Checked:
    """A model's scores, less those of the columns that are given."""

    model: LogRatio
    given: LogRatio | None

    def __call__(self, rows: Features) -> Array:
        scores = np.asarray(self.model(sample := rows.sample), dtype=np.float64)
        if scores.shape != (len(rows),):
            raise ValueError(f"the ratio gave the shape {scores.shape} for {len(rows)} rows")
        if np.isnan(scores).any():
            raise ValueError("the ratio is NaN at some rows")
        scores = np.nan_to_num(scores, posinf=_LARGEST_SCORE, neginf=-_LARGEST_SCORE)
        return scores - self.given(sample) if self.given else scores


def _by_stack(stack: CrossFit, context: Context) -> float:
    """Permutations find faint differences, and the models find clear ones of any shape."""
    from divbench._support.parallel import serial_algebra
    from divbench.learn import two_sample_p_value

    if stack.target.start is not None:  # permutations would undo the conditions
        return stack.information.p_value
    by_models = stack.information.p_value / (1 - _PERMUTATION_SHARE)
    if by_models < _SMALLEST_BY_PERMUTATION or stack.pool.design.are_too_few:
        return min(by_models, 1.0)
    with serial_algebra():
        by_permutation = two_sample_p_value(stack.pool, context.generator("permutations"))
    return min(1.0, by_models, by_permutation / _PERMUTATION_SHARE)


def _by_scores(stack: CrossFit) -> float:
    """Two score tests in each fold, whose model never saw it, with Bonferroni's correction.

    The folds' models share rows, so their z-scores are dependent. However that may be, the tail
    of their mean is at most e times the normal one (Pinelis 1998).
    """
    if stack.pool.design.are_too_few:
        return 1.0
    folds, units = stack.folds, stack.units
    parts = [np.flatnonzero(folds == fold) for fold in range(FOLDS) if (folds == fold).any()]
    z = np.mean([_z_scores(stack.added[i], stack.target.take(i), units[i]) for i in parts], axis=0)
    return min(1.0, len(z) * math.e * math.erfc(z.max() / math.sqrt(2)) / 2)


def _z_scores(scores: Array, target: Target, units: Indices) -> Array:
    """Of the ranks, which show a broad change, and of the odds, which show one in a few rows."""
    _, codes, counts = np.unique(scores, return_inverse=True, return_counts=True)
    summaries = np.array([(np.cumsum(counts) - counts / 2)[codes], np.tanh(scores / 2)])
    gradient, hessian = target.derivatives(target.zeros())
    summaries -= (summaries @ hessian / hessian.sum())[:, None]
    by_unit = np.array([np.bincount(units, each * gradient) for each in summaries])
    variances = np.sum(by_unit**2, axis=1)
    if len(np.unique(units)) == len(units):
        # That estimate is far too large for a few rows that stand apart; Wilcoxon's is not.
        variances[0] = min(variances[0], summaries[0] ** 2 @ (hessian * target.weights))
    return np.asarray(by_unit.sum(axis=1) / np.sqrt(np.where(variances > 1e-12, variances, 1)))
