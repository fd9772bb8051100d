"""The density of one number, with no form assumed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import digamma

from divbench._support.arrays import Array

_BINS = 512
_WIDTHS = np.geomspace(1.5, 48, 6)  # in bins
_KNEE = 2.0  # beyond this many spreads, the bins grow in proportion to the distance
_MARGIN = 0.5
_BROAD_SHARE = 0.01
_WINDOW_POWER = 0.4
_TAPER = 6  # a window reaches only one part in so many of the way to the nearer end


def half_window(rows: int, units: int) -> int:
    """How many rows a spacing reaches on each side, where they come from so many units."""
    return max(round(rows / units * units**_WINDOW_POWER), 2)


def log_densities(values: Array, weights: Array, reach: int) -> Array:
    """At each value, from the spacing of its neighbours in order (Vasicek 1976).

    A window of k gaps holds a probability whose logarithm has the mean psi(k) - psi(n + 1). So the
    entropy has next to no bias, at sharp edges too, as windows shrink towards the ends.
    """
    order, n = np.argsort(values), len(values)
    places = np.arange(n)
    half = np.clip(np.minimum(places, places[::-1]) // _TAPER, 1, reach)
    low, high = np.maximum(places - half, 0), np.minimum(places + half, n - 1)
    ordered, totals = values[order], np.append(0, np.cumsum(weights[order] / weights.mean()))
    mean_weights = (totals[high + 1] - totals[low]) / (high + 1 - low)
    widths = np.maximum(
        ordered[high] - ordered[low], np.finfo(float).eps * np.abs(ordered) + 1e-300
    )
    found = np.empty(n)
    found[order] = digamma(np.arange(1, 2 * reach + 1))[high - low - 1] - digamma(n + 1)
    found[order] += np.log(np.maximum(mean_weights, 1e-12)) - np.log(widths)
    return found


@dataclass(frozen=True)
class Shape:
    """A smooth density g of residuals with a spread of about 1, tabulated with its derivative."""

    start: float
    step: float
    log_density: Array
    slope: Array

    @classmethod
    def of(cls, residuals: Array, weights: Array) -> Shape:
        """A kernel estimate, at the width with the best leave-one-out likelihood."""
        axis = np.arcsinh(residuals / _KNEE)
        grid, step = np.linspace(axis.min() - _MARGIN, axis.max() + _MARGIN, _BINS, retstep=True)
        counts = np.bincount(np.rint((axis - grid[0]) / step).astype(np.intp), weights, _BINS)
        smooths = np.array([gaussian_filter1d(counts, each) for each in _WIDTHS])
        broad = _BROAD_SHARE * (smooths[-1] + counts.mean())
        others = np.maximum(smooths - 1 / (_WIDTHS[:, None] * np.sqrt(2 * np.pi)), 0)
        logs = np.log(smooths[np.argmax(np.log(others + broad) @ counts)] + broad)
        logs -= np.log(np.cosh(grid))
        return cls(grid[0], float(step), logs, np.gradient(logs, _KNEE * np.sinh(grid)))

    def __call__(self, residuals: Array) -> tuple[Array, Array]:
        """log g, up to a constant, and its derivative."""
        places = np.clip((np.arcsinh(residuals / _KNEE) - self.start) / self.step, 0, _BINS - 1.001)
        below = places.astype(np.intp)
        logs, slopes = (
            each[below] + np.diff(each)[below] * (places - below)
            for each in (self.log_density, self.slope)
        )
        return logs, slopes
