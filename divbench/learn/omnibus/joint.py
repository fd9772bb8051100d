"""Statistics of how the columns vary together."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from divbench._support.arrays import Array, Indices
from divbench.learn.omnibus.columns import standardised, uniform_ranks
from divbench.learn.omnibus.statistics import Family, as_one_square, peak, total
from divbench.learn.permutations import Relabelling, Singles

# Pooled moments only choose features, so this many rows tell enough.
MOMENT_ROWS = 10_000
_LEAST_SHRINKAGE = 1e-3
_MOST_PAIRS = 500
_MOST_CURVED_PAIRS = 100
_PAIRS_AT_ONCE = 64
_COPULA_WAVES = (4, 6)
_MOST_COPULAS, _MOST_COPULA_COLUMNS = 6, 100


@dataclass(frozen=True)
class Correlations:
    """The eigenvalues and axes of the correlations, shrunk as by Schafer and Strimmer (2005)."""

    matrix: Array
    values: Array
    axes: Array

    @classmethod
    def of(cls, z: Singles) -> Correlations:
        some = z[:MOMENT_ROWS].astype(np.float64)
        matrix = some.T @ some / len(some)
        apart = ~np.eye(len(matrix), dtype=np.bool_)
        noise = ((1 - np.minimum(matrix[apart] ** 2, 1)) ** 2).sum() / len(some)
        shrinkage = np.clip(noise / max((matrix[apart] ** 2).sum(), 1e-12), _LEAST_SHRINKAGE, 1)
        values, axes = np.linalg.eigh(matrix)
        return cls(matrix, (1 - shrinkage) * values + shrinkage, axes)

    def power(self, exponent: float) -> Singles:
        """-1/2 whitens the columns, and -1 leaves of each what the others do not predict."""
        return np.asarray((self.axes * self.values**exponent) @ self.axes.T, dtype=np.float32)


def radii(z: Singles, white: Singles) -> Array:
    """The ranks of each row's distance from the centre, plain and Mahalanobis's."""
    squares = [np.einsum("ij,ij->i", each, each, dtype=np.float64) for each in (z, white)]
    # Rounded, so that equal distances tie on every processor.
    return np.column_stack(
        [uniform_ranks(np.rint(1000 * each).astype(np.intp)) for each in squares]
    )


def overall(z: Singles, radius_ranks: Array, labels: Relabelling) -> Family:
    """A common drift of the columns, and the rows' distance from the centre and its spread."""
    radius = ndtri(radius_ranks).astype(np.float32)
    scorer = labels.scorer(np.column_stack([z.sum(axis=1), radius, radius**2]))

    def statistics(weights: Singles) -> dict[str, Singles]:
        squares = (scorer @ weights) ** 2
        return {"drift": squares[0], "radius": peak(squares[1:3]), "kurtosis": peak(squares[3:])}

    return statistics


def correlations(white: Singles, pooled: Array, labels: Relabelling) -> Family:
    """Products of two whitened columns."""
    first, second = np.triu_indices(len(pooled), 1)
    scorer, log_prior = _products(white, pooled, first, second, _MOST_PAIRS, labels)

    def statistics(weights: Singles) -> dict[str, Singles]:
        squares = (scorer @ weights) ** 2
        return {
            "correlation, dense": total(squares),
            "correlation, sparse": peak(squares, log_prior),
        }

    return statistics


def curved_dependence(z: Singles, labels: Relabelling) -> Family:
    """Products of one column's size with another column, or with its size."""
    d = z.shape[1]
    both = np.hstack([z, standardised(np.abs(z))])
    some = both[:MOMENT_ROWS].astype(np.float64)
    first, second = np.triu_indices(2 * d, 1)
    curved = (second >= d) & (second - first != d)
    scorer, log_prior = _products(
        both, some.T @ some / len(some), first[curved], second[curved], _MOST_CURVED_PAIRS, labels
    )
    return lambda weights: {"curved": peak((scorer @ weights) ** 2, log_prior)}


def copulas(untied: Singles, labels: Relabelling) -> Family:
    """Smooth tests of the joint ranks of the two columns that depend most on each other in the
    pool, and of a few more pairs (after Kallenberg and Ledwina 1999)."""
    most = _COPULA_WAVES[-1]
    frequencies = np.pi * np.arange(1, most + 1, dtype=np.float32)
    waves = np.cos(untied[:, :_MOST_COPULA_COLUMNS, None] * frequencies)
    d = waves.shape[1]
    some = waves[:MOMENT_ROWS].reshape(-1, d * most).astype(np.float64)
    dependence = ((some.T @ some) ** 2).reshape(d, most, d, most).sum(axis=(1, 3))
    pairs = np.column_stack(np.triu_indices(d, 1))
    chosen = pairs[np.argsort(-dependence[tuple(pairs.T)], kind="stable")[:_MOST_COPULAS]]
    products = (waves[:, i, :, None] * waves[:, j, None, :] for i, j in chosen)
    scorer = np.vstack([labels.scorer(each.reshape(len(each), -1)) for each in products])

    def statistics(weights: Singles) -> dict[str, Singles]:
        squares = ((scorer @ weights) ** 2).reshape(len(chosen), most, most, -1)
        sums = [as_one_square(squares[:, :k, :k].sum(axis=(1, 2)), k * k) for k in _COPULA_WAVES]
        return {"copula": peak(np.vstack(sums))}

    return statistics


def _products(
    columns: Singles, pooled: Array, first: Indices, second: Indices, most: int, labels: Relabelling
) -> tuple[Singles, Singles]:
    """The scorer of the pairs that correlate most in the pool, and a prior that favours those.

    A correlation that differs between the samples is seldom 0 in the pool, which has no labels.
    """
    evidence = np.round(min(len(columns), MOMENT_ROWS) * pooled[first, second] ** 2 / 2, 3)
    chosen = np.argsort(-evidence, kind="stable")[:most]
    parts = np.array_split(chosen, -(-len(chosen) // _PAIRS_AT_ONCE))
    scorers = [
        labels.scorer(columns.take(first[part], axis=1) * columns.take(second[part], axis=1))
        for part in parts
    ]
    log_prior = np.minimum(evidence[chosen], np.log(len(first)))
    return np.vstack(scorers), log_prior[:, None].astype(np.float32)
