"""Permutation tests on the distances between all rows: MMD-FUSE, MMDAgg, median MMD and energy.

Each statistic takes labels of shape (draws, rows), true for P, and gives one value for each draw.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from divbench import NotApplicable
from divbench.contracts import Array, Mask
from divbench.kernels import decaying_sums, distance_matrix
from divbench.learn import permutation_p_value, shuffles

Singles = NDArray[np.float32]
Statistic = Callable[[Mask], Array]

MOST_ROWS = 10_000
_WIDTHS = 10  # for each of the Laplace and the Gaussian kernels
_REFERENCE_DRAWS = 2000
_LEAST_NEAR, _LEAST_FAR = 0.1, 0.3  # MMDAgg's floors, which take the columns' units to be near 1
_BAND_ROWS = 128


def mmd_fuse(p: Array, q: Array, rng: np.random.Generator) -> float:
    """Biggs, Schrab and Gretton's (2023) test: a soft maximum of MMD over 20 kernels."""
    return _p_value(fused_statistic(_pooled(p, q)), p, q, rng)


def mmd_agg(p: Array, q: Array, rng: np.random.Generator) -> float:
    """Schrab and others' (2023) test: the least p-value of MMD over 20 kernels.

    One set of permutations gives each kernel's p-value, and another judges the least of them. They
    reject at a fixed level; this is the lowest level at which they would.
    """
    mmds = aggregated_mmds(_pooled(p, q))
    reference = np.sort(mmds(shuffles(_labels(p, q), _REFERENCE_DRAWS, rng).T), axis=0)

    def surprise(in_p: Mask) -> Array:
        below = [np.searchsorted(*each) for each in zip(reference.T, mmds(in_p).T, strict=True)]
        return np.asarray(-np.log1p(_REFERENCE_DRAWS - np.max(below, axis=0)))

    return _p_value(surprise, p, q, rng)


def median_mmd(p: Array, q: Array, rng: np.random.Generator) -> float:
    """Gretton and others' (2012) test, with a Gaussian kernel as wide as the median distance."""
    pairs = _Pairs(_pooled(p, q), "euclidean")
    kernel = partial(_gaussian, width=float(np.median(pairs.positive())))
    return _p_value(partial(pairs.mmd, kernel), p, q, rng)


def energy(p: Array, q: Array, rng: np.random.Generator) -> float:
    """Szekely and Rizzo's (2004) test. Minus the distance is its kernel."""
    return _p_value(partial(_Pairs(_pooled(p, q), "euclidean").mmd, np.negative), p, q, rng)


def fused_statistic(rows: Array) -> Statistic:
    """log mean exp((n (n - 1))^1.5 MMD^2 / |K|) over the kernels K, with n the smaller size."""
    families = []
    for pairs, power, factor in (
        (_Pairs(rows, "cityblock"), 1, np.sqrt(2)),  # Laplace kernels
        (_Pairs(rows, "euclidean"), 2, 0.5),  # Gaussian ones
    ):
        low, high = np.quantile(pairs.positive(), [0.05, 0.95])
        rates = factor / np.linspace(low / 2, 2 * high, _WIDTHS) ** power
        families.append(partial(pairs.normed_mmds, power, rates))

    def statistic(in_p: Mask) -> Array:
        n = min(in_p[0].sum(), (~in_p[0]).sum())
        found = np.hstack([mmds(in_p) for mmds in families])
        return np.asarray(logsumexp((n * (n - 1.0)) ** 1.5 * found, axis=1, b=1 / found.shape[1]))

    return statistic


def aggregated_mmds(rows: Array) -> Statistic:
    """A column for each of MMDAgg's kernels, whose widths span the distances in equal ratios.

    The authors take the distances between the samples; the pooled ones keep the test exact.
    """
    families = []
    for pairs, power in (_Pairs(rows, "cityblock"), 1), (_Pairs(rows, "euclidean"), 2):
        near, low, far = np.quantile(pairs.distances(), [0, 0.05, 1])
        near = near if near >= _LEAST_NEAR else max(low, _LEAST_NEAR)
        rates = np.geomspace(near / 2, 2 * max(far, _LEAST_FAR), _WIDTHS) ** -power
        families.append(partial(pairs.normed_mmds, power, rates))
    # In single precision, labellings that tie but for rounding are equal.
    return lambda in_p: np.hstack([mmds(in_p) for mmds in families]).astype(np.float32)


class _Pairs:
    """The upper triangle of the distances, in bands of rows that fit the processor's cache."""

    def __init__(self, rows: Array, metric: Literal["cityblock", "euclidean"]) -> None:
        self._bands = {
            start: distance_matrix(rows[start : start + _BAND_ROWS], rows[start:], metric).astype(
                np.float32
            )
            for start in range(0, len(rows), _BAND_ROWS)
        }

    def distances(self) -> Singles:
        """One for each pair of rows. Sorting is quicker than the selection that quantiles need."""
        above = (b[~np.tri(*b.shape, dtype=np.bool_)] for b in self._bands.values())
        return np.sort(np.concatenate(list(above)))

    def positive(self) -> Singles:
        """Those above 0, or else a 1, since all widths are then alike."""
        distances = self.distances()
        return distances[distances > 0] if distances.any() else np.ones(1, np.float32)

    def mmd(self, kernel: Callable[[Singles], Singles], in_p: Mask) -> Array:
        """The unbiased squared MMD."""
        # Centring keeps single precision accurate.
        labels = np.ascontiguousarray(in_p.T) - np.float32(in_p[0].mean())
        quadratic, by_row = np.zeros(len(in_p)), np.zeros(len(labels))
        for start, band in self._bands.items():
            values, own = kernel(band), slice(start, start + len(band))
            values[:, : len(band)] = np.triu(values[:, : len(band)], 1)
            quadratic += np.einsum("ij,ij->j", values @ labels[start:], labels[own])
            by_row[own] += values.sum(axis=1)
            by_row[start:] += values.sum(axis=0)
        share, from_p, whole = in_p[0].mean(), in_p @ by_row, by_row.sum() / 2
        return _unbiased(quadratic + share * from_p - share**2 * whole, from_p, whole, in_p[0])

    def normed_mmds(self, power: int, rates: Array, in_p: Mask) -> Array:
        """The same over the kernel's norm, with a column for each exp(-rate * distance^power)."""
        within, by_row, squares = decaying_sums(self._bands.items(), power, rates, in_p)
        mmd = _unbiased(within, in_p @ by_row, by_row.sum(axis=0) / 2, in_p[0])
        return np.asarray(mmd / np.sqrt(2 * squares))


def _unbiased(within_p: Array, from_p: Array, whole: Array, in_p: Mask) -> Array:
    """From the kernel's sums over the pairs within P, over P's rows, and over all pairs."""
    n, m = float(in_p.sum()), float((~in_p).sum())
    across = from_p - 2 * within_p
    within_q = whole - within_p - across
    return 2 * (within_p / (n * (n - 1)) + within_q / (m * (m - 1)) - across / (n * m))


def _p_value(statistic: Statistic, p: Array, q: Array, rng: np.random.Generator) -> float:
    labels = _labels(p, q)
    return permutation_p_value(
        lambda in_p: {"mmd": statistic(in_p.T)}, labels, partial(shuffles, labels, rng=rng)
    )


def _labels(p: Array, q: Array) -> Mask:
    return np.arange(len(p) + len(q)) < len(p)


def _pooled(p: Array, q: Array) -> Array:
    if min(len(p), len(q)) < 2 or len(p) + len(q) > MOST_ROWS:
        raise NotApplicable(f"it needs 2 rows a side, and at most {MOST_ROWS:,} in all")
    return np.vstack([p, q])


def _gaussian(distances: Singles, width: float) -> Singles:
    exponents = np.square(distances) * np.float32(-0.5 / width**2)
    # The floor avoids subnormal numbers, which are slow.
    return np.exp(np.maximum(exponents, -40, out=exponents), out=exponents)
