"""Summaries of many z-scores. The last axis runs over draws."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np

from divbench.learn.permutations import Singles, log_sum_exp

# From weights of shape (cells, draws) to named statistics, each of shape (draws,), or (k, draws)
# for k of a kind. Large values speak for a difference.
Family: TypeAlias = Callable[[Singles], Mapping[str, Singles]]

# A score's Bayes factor grows as exp(c z^2 / 2), with c = v / (1 + v) for effects of variance v.
_SHRINKAGE = 0.9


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
