"""Score tests of "same distribution", calibrated by permutation. No model is fitted."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array, Indices

_BLOCKS = 2500
_MOST_UNEVEN = 50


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


class Shuffles:
    """Compares the samples' means of features with what shuffling their labels gives.

    Rows with equal `ids` are copies, and count once. To keep the cost linear, large samples are
    shuffled in equal blocks, and a sample that dwarfs the other is thinned.
    """

    def __init__(
        self, in_p: NDArray[np.bool_], ids: Indices, draws: int, rng: np.random.Generator
    ) -> None:
        order = rng.permutation(len(ids))
        distinct = order[np.sort(np.unique(ids[order], return_index=True)[1])]
        sides = [distinct[in_p[distinct]], distinct[~in_p[distinct]]]
        sides = [side[: _MOST_UNEVEN * max(min(map(len, sides)), 1)] for side in sides]
        size = 1 + sum(map(len, sides)) // _BLOCKS
        p, q = (side[: len(side) - len(side) % size].reshape(-1, size) for side in sides)
        self._blocks = np.vstack([p, q])
        labels = standardised(np.repeat([1.0, 0.0], [len(p), len(q)])).astype(np.float32)
        self._labels = np.vstack([labels, rng.permuted(np.tile(labels, (draws, 1)), axis=1)])

    def squared_scores(self, features: Array) -> Array:
        """Squared z-scores, of shape (1 + draws, features): row 0 is the data, the rest chance."""
        sums = standardised(features[self._blocks].sum(axis=1)).astype(np.float32)
        return np.asarray(self._labels @ sums, dtype=np.float64) ** 2 / len(sums)
