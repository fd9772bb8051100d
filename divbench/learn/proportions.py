"""Intervals for an error rate."""

from __future__ import annotations

import math

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench.data.sample import Sample

Z = 1.96


def wilson(share: float, rows: float, z: float = Z) -> tuple[float, float]:
    """Wilson's (1927) interval for a share of independent rows, which stays open at 0 and 1."""
    pull = z**2 / rows
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + each) / (1 + pull) for each in (-reach, reach))
    return max(low, 0.0), min(high, 1.0)


def error_rate(mistakes: Mask, sample: Sample) -> tuple[float, float]:
    """The weighted share of the sample's rows that are `mistakes`, and its `effective_rows`."""
    groups = np.arange(len(sample)) if sample.groups is None else sample.groups
    rate = float(np.average(mistakes, weights=sample.weights))
    return rate, effective_rows(mistakes.astype(np.float64), groups, sample.weights)


def effective_rows(mistakes: Array, units: Indices, weights: Array | None = None) -> float:
    """How many independent rows would fix the mean of these 0/1 `mistakes` equally well.

    Rows of one unit, such as a subject, may err together. One imagined unit that errs throughout
    keeps a handful of faultless subjects from passing for as many rows as they have.

    Korn and Graubard (1998), "Confidence intervals for proportions with small expected number of
    positive counts estimated from survey data".
    """
    weights = np.ones(len(mistakes)) if weights is None else weights
    weights = weights / weights.sum()
    share, sizes = weights @ mistakes, np.bincount(units, weights)
    count, imagined = np.count_nonzero(sizes), sizes @ sizes
    variance = np.sum(np.bincount(units, weights * (mistakes - share)) ** 2)
    rows = (share * (1 - share) + imagined) / (variance + imagined**2)
    return float(min(rows, 1 / (weights @ weights)) * max(count - 1, 1) / count)
