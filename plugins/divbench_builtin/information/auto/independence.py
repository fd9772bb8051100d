"""A test of independence by cross-products of features, which needs no fit."""

from __future__ import annotations

import numpy as np
from scipy.stats import rankdata

from divbench.contracts import Array, Indices
from divbench.toolkit import standardised
from divbench_builtin.information.auto.sides import Side

_DRAWS, _MOST_ROWS = 399, 8000
_MOST_COLUMNS, _MOST_CURVES, _WAVES = 60, 30, 24


def p_value(x: Side, y: Side, units: Indices, rng: np.random.Generator) -> float:
    """From the largest cross-product, and from sums of squares over each family of features.

    Chance is simulated by shuffling Y. One row stands for each unit, which keeps that exact.
    """
    rows = np.unique(units, return_index=True)[1][:_MOST_ROWS]
    families = [_families(side, rows, rng) for side in (x, y)]
    a, b = (np.hstack(each, dtype=np.float32) for each in families)
    starts = [np.cumsum([0, *(len(z.T) for z in each[:-1])]) for each in families]
    statistics = []
    for draw in range(1 + _DRAWS):
        squares = (a.T @ (b[rng.permutation(len(b))] if draw else b)) ** 2
        sums, peaks = (
            how.reduceat(how.reduceat(squares, starts[0]), starts[1], axis=1)
            for how in (np.add, np.maximum)
        )
        statistics.append([*np.diagonal(sums), sums.sum(), peaks[0, 0], peaks.max()])
    # The statistics are joined by summing 1 / p, for the data and for each shuffle alike.
    evidence = np.sum(1 / rankdata(-np.array(statistics), "max", axis=0), axis=1)
    return float(np.mean(evidence >= evidence[0]))


def _families(side: Side, rows: Indices, rng: np.random.Generator) -> list[Array]:
    """Columns, the radius, curves, and random Fourier features (Rahimi and Recht, 2007)."""
    scores = side.scores[rows]
    rates = rng.normal(size=(len(scores.T), _WAVES)) * np.geomspace(0.5, 3, _WAVES)
    waves = np.cos(scores @ rates / np.sqrt(len(scores.T)) + rng.uniform(0, 2 * np.pi, _WAVES))
    columns = side.broad_scores[rows, -_MOST_COLUMNS:]
    families = columns, side.radius[rows], side.curves[rows, :_MOST_CURVES], waves
    return [standardised(each) for each in families]
