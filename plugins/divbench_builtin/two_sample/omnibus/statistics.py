"""Summaries of many z-scores, and the joining of many summaries. The last axis runs over draws."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from divbench.contracts import Array
from divbench_builtin.two_sample.omnibus.relabelling import Singles

# From weights of shape (cells, draws) to named statistics, each of shape (draws,), or (k, draws)
# for k of a kind. Large values speak for a difference.
Family: TypeAlias = Callable[[Singles], Mapping[str, Singles]]
_Float = TypeVar("_Float", np.float32, np.float64)

# A score's Bayes factor grows as exp(c z^2 / 2), with c = v / (1 + v) for effects of variance v.
_SHRINKAGE = 0.9
_TAIL = 0.2
# A statistic that varies less than this, for its size, is constant but for rounding.
_ROUNDING = 1e-4
_NEGLIGIBLE = -50


def total(squares: Singles) -> Singles:
    """For a small change in many of the features."""
    return np.asarray(squares.sum(axis=0))


def peak(squares: Singles, log_prior: Singles | float = 0) -> Singles:
    """For a change in one or a few of the features: a soft maximum."""
    return log_sum_exp(_SHRINKAGE / 2 * squares + log_prior)


def as_one_square(chi_squared: Singles, degrees: int) -> Singles:
    """About the squared z-score that is as rare (Wilson and Hilferty 1931)."""
    variance = 2 / (9 * degrees)
    return np.asarray(np.maximum(np.cbrt(chi_squared / degrees) - 1 + variance, 0) ** 2 / variance)


def log_sum_exp(values: NDArray[_Float]) -> NDArray[_Float]:
    largest = values.max(axis=0)
    # The floor avoids subnormal numbers, which are slow.
    return np.asarray(largest + np.log(np.exp(np.maximum(values - largest, -60)).sum(axis=0)))


def surprise(statistics: Singles) -> Array:
    """-log p, up to a constant, by an exponential tail fitted to each row's largest values.

    Unlike a rank it tells far from farther. It treats all draws alike, so a permutation test stays
    exact. A row that does not vary gets a value too low to count.
    """
    values = statistics.astype(np.float64)
    tail = np.sort(values, axis=1)[:, -int(_TAIL * values.shape[1]) :]
    start, scale = tail[:, :1], tail.mean(axis=1, keepdims=True) - tail[:, :1]
    varies = scale > _ROUNDING * (1 + np.abs(start))
    return np.where(varies, (values - start) / np.where(varies, scale, 1), _NEGLIGIBLE)
