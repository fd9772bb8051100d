"""Permutation tests on the distances between all rows: MMD-FUSE, median MMD and energy."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from divbench import NotApplicable
from divbench.contracts import Array, Mask
from divbench.kernels import compiling_in_turn, decaying_sums

Singles = NDArray[np.float32]
Kernel = Callable[[Singles], Singles]

MOST_ROWS = 10_000
_FIRST_DRAWS, _DRAWS = 99, 999
_PLAINLY_LARGE = 0.2
_WIDTHS = 10
_BAND_ROWS = 128
_TIE = 1e-6


def mmd_fuse(p: Array, q: Array, rng: np.random.Generator) -> float:
    """Biggs, Schrab and Gretton's (2023) test: a soft maximum of MMD over 20 kernels."""
    return _p_value(fused_statistic(_pooled(p, q)), len(p), len(q), rng)


def median_mmd(p: Array, q: Array, rng: np.random.Generator) -> float:
    """Gretton et al.'s (2012) test, with a Gaussian kernel as wide as the median distance."""
    pairs = _Pairs(_pooled(p, q), "euclidean")
    kernel = partial(_gaussian, width=pairs.quantiles(0.5)[0])
    return _p_value(partial(pairs.mmd, kernel), len(p), len(q), rng)


def energy(p: Array, q: Array, rng: np.random.Generator) -> float:
    """Szekely and Rizzo's (2004) test. Minus the distance is its kernel."""
    pairs = _Pairs(_pooled(p, q), "euclidean")
    return _p_value(partial(pairs.mmd, np.negative), len(p), len(q), rng)


def fused_statistic(rows: Array) -> Callable[[Mask], Array]:
    """For each row of labels, log mean exp((n (n - 1))^1.5 MMD^2 / |K|), n the smaller size."""
    families = []
    for pairs, power, factor in (
        (_Pairs(rows, "cityblock"), 1, np.sqrt(2)),  # Laplace kernels
        (_Pairs(rows, "euclidean"), 2, 0.5),  # Gaussian ones
    ):
        low, high = pairs.quantiles(0.05, 0.95)
        families.append((pairs, power, factor / np.linspace(low / 2, 2 * high, _WIDTHS) ** power))

    def statistic(in_p: Mask) -> Array:
        n = min(in_p[0].sum(), (~in_p[0]).sum())
        found = np.hstack(
            [pairs.normed_mmds(power, rates, in_p) for pairs, power, rates in families]
        )
        return np.asarray(logsumexp((n * (n - 1.0)) ** 1.5 * found, axis=1, b=1 / found.shape[1]))

    return statistic


def warm_up() -> None:
    line = np.arange(2.0)[:, None]
    with compiling_in_turn():
        mmd_fuse(line, line + 0.5, np.random.default_rng(0))


class _Pairs:
    """The upper triangle of the distances, in bands of rows that fit the processor's cache."""

    def __init__(self, rows: Array, metric: Literal["cityblock", "euclidean"]) -> None:
        self._bands = {
            start: np.triu(cdist(rows[start : start + _BAND_ROWS], rows[start:], metric), 1).astype(
                "f"
            )
            for start in range(0, len(rows), _BAND_ROWS)
        }

    def quantiles(self, *shares: float) -> list[float]:
        """Of the distances that are not 0."""
        apart = np.concatenate([band[band > 0] for band in self._bands.values()])
        return list(map(float, np.quantile(apart if len(apart) else np.ones(1), shares)))

    def mmd(self, kernel: Kernel, in_p: Mask) -> Array:
        """The unbiased squared MMD for each row of labels."""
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


def _p_value(statistic: Callable[[Mask], Array], n: int, m: int, rng: np.random.Generator) -> float:
    observed = np.arange(n + m) < n

    def shuffled(count: int) -> Mask:
        return rng.permuted(np.tile(observed, (count, 1)), axis=1)

    values = statistic(np.vstack([observed, shuffled(_FIRST_DRAWS)]))
    threshold = values[0] - _TIE * np.abs(values).max()
    if (rough := float(np.mean(values >= threshold))) > _PLAINLY_LARGE:
        return rough
    values = np.append(values, statistic(shuffled(_DRAWS - _FIRST_DRAWS)))
    return min(float(np.mean(values >= threshold)), _PLAINLY_LARGE)


def _pooled(p: Array, q: Array) -> Array:
    if min(len(p), len(q)) < 2 or len(p) + len(q) > MOST_ROWS:
        raise NotApplicable(f"it needs 2 rows a side, and at most {MOST_ROWS:,} in all")
    return np.vstack([p, q])


def _gaussian(distances: Singles, width: float) -> Singles:
    exponents = np.square(distances) * np.float32(-0.5 / width**2)
    # The floor avoids subnormal numbers, which are slow.
    return np.exp(np.maximum(exponents, -40, out=exponents), out=exponents)
