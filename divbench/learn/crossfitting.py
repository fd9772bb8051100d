"""Cross-fitting: score each row by a model of the density ratio that never saw it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.context import Context
from divbench._support.errors import NotApplicable
from divbench.data.sample import Sample
from divbench.learn.calibration import Calibration
from divbench.learn.pooling import FOLDS, Pool

LogRatio: TypeAlias = Callable[[Sample], Array]

_LARGEST_SCORE = 1000.0  # stands for infinity, where a model finds one density to be 0


@dataclass(frozen=True)
class RatioFit:
    """`p` and `q` hold log(p / q) at each sample's rows, from fits that left that row out.

    `log_ratio(sample)` scores new rows. `p_value` is for "same distribution", if there is one.
    """

    p: Array
    q: Array
    log_ratio: LogRatio
    _: KW_ONLY
    p_value: float | None = None


@dataclass(frozen=True)
class _MeanOfFolds:
    models: list[LogRatio]
    calibration: Calibration

    def __call__(self, rows: Sample | Array) -> Array:
        scores = [_scores(model, Sample.of(rows)) for model in self.models]
        return np.asarray(np.mean([self.calibration(each) for each in scores], axis=0))


def cross_fit(fit: Callable[..., Any], p: Sample, q: Sample, context: Context) -> RatioFit:
    """Call `fit(p, q, context=...)` on each fold's training rows, and calibrate its scores."""
    pool = Pool.of(p, q, context.generator("folds"))
    for name, units in zip("PQ", pool.design.counts, strict=True):
        if units < FOLDS:
            kind = "blocks" if pool.design.timelines else "subjects"
            raise NotApplicable(
                f"cross-fitting needs {FOLDS} independent {kind} in {name}, which has {units}"
            )
    # Not `pool.sample`: a model may know a column by its position, or levels by their order.
    rows = p.followed_by(q).take(pool.origin)
    if pool.unit_count < len(pool):
        rows = replace(rows, subjects=pool.units, serial=False)
    scores, models = np.empty(len(pool)), []
    for fold, (training, held_out) in enumerate(pool.splits()):
        in_p = pool.in_p[training]
        sides = rows.take(training[in_p]), rows.take(training[~in_p])
        models.append(fit(*sides, context=context.child("fold", fold)))
        scores[held_out] = _scores(models[-1], rows.take(held_out))
    calibration = Calibration.of(scores, pool)
    return RatioFit(
        *pool.by_sample(calibration(scores)),
        _MeanOfFolds(models, calibration),
        p_value=1.0 if pool.design.are_too_few else _p_value(scores, pool),
    )


def _scores(model: LogRatio, rows: Sample) -> Array:
    scores = np.asarray(model(rows), dtype=np.float64)
    if scores.shape != (len(rows),):
        raise ValueError(f"the ratio gave the shape {scores.shape} for {len(rows)} rows")
    if np.isnan(scores).any():
        raise ValueError("the ratio is NaN at some rows")
    return np.nan_to_num(scores, posinf=_LARGEST_SCORE, neginf=-_LARGEST_SCORE)


def _p_value(scores: Array, pool: Pool) -> float:
    """Two tests in each fold, whose model never saw its labels, with Bonferroni's correction.

    The folds' models share rows, so their z-scores are dependent. However that may be, the tail
    of their mean is at most e times the normal one (Pinelis 1998).
    """
    folds = [held_out for _, held_out in pool.splits()]
    means = np.mean([_z_scores(scores[i], pool.in_p[i], pool.units[i]) for i in folds], axis=0)
    return min(1.0, len(means) * math.e * math.erfc(means.max() / math.sqrt(2)) / 2)


def _z_scores(scores: Array, in_p: Mask, units: Indices) -> Array:
    """Of the ranks, which show a broad change, and the chances, which show one in a few rows."""
    _, codes, counts = np.unique(scores, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[codes]
    chances = np.tanh((scores - np.median(scores)) / 2)
    products = [(each - each.mean()) * (in_p - in_p.mean()) for each in (ranks, chances)]
    by_unit = np.array([np.bincount(units, each) for each in products])
    variances = np.sum(by_unit**2, axis=1)
    if len(np.unique(units)) == len(units):
        # That estimate is far too large for a few rows that stand apart; Wilcoxon's is not.
        variances[0] = min(variances[0], in_p.sum() * (~in_p).sum() * (len(units) + 1) / 12)
    return np.asarray(by_unit.sum(axis=1) / np.sqrt(np.where(variances > 0, variances, 1)))
