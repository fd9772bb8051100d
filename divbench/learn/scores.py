"""Columns as z-scores, and as normal scores."""

from __future__ import annotations

import numpy as np

from divbench._support.arrays import Array


def standardised(values: Array, *, by: Array | None = None, negligible: float = 1e-12) -> Array:
    """(values - mean) / standard deviation, of each column of `by`, or else of `values` itself.

    A column whose deviation is `negligible` or less is only centred. The default suits computed
    values, where that much is rounding error; give 0 for data in unknown units.
    """
    by = values if by is None else by
    if not len(by):
        return values
    mean = np.where(np.ptp(by, axis=0) > 0, by.mean(axis=0), by[0])  # a mean is rounded
    deviation = (by - mean).std(axis=0)
    return np.asarray((values - mean) / np.where(deviation > negligible, deviation, 1))


def normal_scores(values: Array) -> Array:
    """Each column's ranks as standard normal quantiles. Equal values share a score."""
    from scipy.special import ndtri

    scores = np.empty(values.shape)
    for j, column in enumerate(values.T):
        _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        scores[:, j] = ndtri((np.cumsum(counts) - counts / 2) / len(column))[codes]
    return standardised(scores)
