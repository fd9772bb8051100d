"""Monotone maps of one numeric column, fitted to the pooled rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtri

from divbench._support.arrays import Array, Mask
from divbench.kernels import places_among

_ROWS_TO_CHOOSE_ON = 2000
_FEWEST_ROWS_A_SIDE = 5
_MOST_KNOTS = 4096
_NORMAL_90_PERCENT_WIDTH = 3.29
# Values beyond this many widths are pulled in, to keep the moments well conditioned.
FARTHEST = 1e4
# In widths: how far a logarithm's pole lies beyond the last value, and where arcsinh bends.
_OFFSETS = np.geomspace(1e-3, 10, 13)
_KNEES = np.geomspace(0.03, 3, 5)


def robust_scale(pooled: Array) -> tuple[Array, Array]:
    """Each column's median, and a width that is its standard deviation if it is Gaussian."""
    low, middle, high = np.quantile(pooled, [0.05, 0.5, 0.95], axis=0)
    width = np.where(high > low, (high - low) / _NORMAL_90_PERCENT_WIDTH, np.ptp(pooled, axis=0))
    return middle, np.where(width > 0, width, 1)


@dataclass(frozen=True)
class NormalScores:
    """Ranks as standard normal quantiles, interpolated for new values. Ties share a score."""

    knots: Array
    scores: Array

    @classmethod
    def of(cls, column: Array) -> NormalScores:
        knots, counts = np.unique(column, return_counts=True)
        scores = ndtri((np.cumsum(counts) - counts / 2) / len(column))
        scores -= np.average(scores, weights=counts)
        scores /= np.sqrt(np.average(scores**2, weights=counts)) or 1
        if len(knots) > _MOST_KNOTS:
            # Evenly spaced in the scores, so that the tails keep every knot.
            kept = np.unique(
                np.searchsorted(scores, np.linspace(scores[0], scores[-1], _MOST_KNOTS))
            )
            knots, scores = knots[kept], scores[kept]
        return cls(knots, scores)

    def __call__(self, column: Array) -> Array:
        """As `np.interp`, which is slow on values that are not in order."""
        if len(self.knots) == 1:
            return np.full(len(column), self.scores[0])
        column = column.clip(self.knots[0], self.knots[-1])
        places = places_among(self.knots[1:], column)
        share = (column - self.knots.take(places)) / np.diff(self.knots).take(places)
        return np.asarray(self.scores.take(places) + share * np.diff(self.scores).take(places))


@dataclass(frozen=True)
class Warp:
    """A logarithm or an inverse sinh that takes out a column's skew or tails, then standardises."""

    kind: Literal["none", "right", "left", "both"]
    edge: float = 0.0
    softness: float = 1.0
    mean: float = 0.0
    deviation: float = 1.0

    @classmethod
    def of(cls, column: Array, halves: Mask) -> Warp:
        """The warp that makes both halves likeliest as Gaussians. Judging them apart keeps a wide
        shift from passing for a lack of normality. The rows must be in a random order."""
        low, high = float(column.min()), float(column.max())
        x, side = column[:_ROWS_TO_CHOOSE_ON], halves[:_ROWS_TO_CHOOSE_ON]
        if min(side.sum(), (~side).sum()) < _FEWEST_ROWS_A_SIDE:
            side = np.arange(len(x)) % 2 == 0
        warps = [cls("none"), *(cls("right", low, each) for each in _OFFSETS)]
        warps += [cls("left", high, each) for each in _OFFSETS]
        warps += [cls("both", 0.0, each) for each in _KNEES]
        # In single precision, whose logarithm is vectorised.
        right, left = (np.log(e + _OFFSETS[:, None], dtype=np.float32) for e in (x - low, high - x))
        root = np.sqrt(x**2 + _KNEES[:, None] ** 2)
        both = np.copysign(np.log((np.abs(x) + root) / _KNEES[:, None], dtype=np.float32), x)
        warped, slopes = np.vstack([x, right, left, both]), (right, left, np.log(root, dtype="f4"))
        log_likelihood = -np.concatenate([[0], *(each.sum(1, np.float64) for each in slopes)])
        log_likelihood[0] += np.log(len(x))  # the others have a parameter or two more
        for rows in (side, ~side):
            means, squares = (each @ rows / rows.sum() for each in (warped, warped**2))
            log_likelihood -= rows.sum() * np.log(np.maximum(squares - means**2, 1e-12)) / 2
        best = warps[int(np.argmax(log_likelihood))]
        values = best(column)
        return replace(best, mean=float(values.mean()), deviation=float(values.std()) or 1.0)

    def __call__(self, column: Array) -> Array:
        if self.kind == "right":
            column = np.log(np.maximum(column - self.edge, 0) + self.softness)
        elif self.kind == "left":
            column = -np.log(np.maximum(self.edge - column, 0) + self.softness)
        elif self.kind == "both":
            column = np.arcsinh(column / self.softness)
        return (column - self.mean) / self.deviation
