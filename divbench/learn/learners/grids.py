"""Find a grid over a few binned columns in whose cells the residuals cluster, and fit its cells.

Greedy models miss a checkerboard or a parity, since no single column shows any of it.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench._support.parallel import in_threads
from divbench.kernels import Binned, RuleSearch, grid_evidence
from divbench.learn.features import Features
from divbench.learn.targets import Target

# The grids that are scanned, as (columns, bins of each).
_SHAPES = ((1, 32), (1, 128), (2, 4), (2, 8), (2, 16), (3, 2), (3, 4), (4, 2), (5, 2), (6, 2))
_MOST_SUBSETS = 1000  # of each shape
_MOST_PATTERNS = 2**20
_LEAST_EVIDENCE = 3.0  # beyond the log of the number of subsets
_CELL_PRECISION, _NEWTON_STEPS = 0.7, 5  # of a normal prior for each cell's score


@dataclass(frozen=True)
class Grid:
    """`coarse[k]` maps the bins of `columns[k]` to the grid's own, of which each has `bins`."""

    columns: Indices
    bins: int
    coarse: Indices

    def cells(self, features: Features) -> Indices:
        codes = np.take_along_axis(self.coarse, features["bins"].T[self.columns], axis=1)
        return np.asarray(self.bins ** np.arange(len(self.columns)) @ codes)

    def fit(self, features: Features, target: Target) -> CellScores:
        cells, scores = self.cells(features), np.zeros(self.bins ** len(self.columns))
        for _ in range(_NEWTON_STEPS):
            by_row = target.derivatives(scores[cells])
            gradient, hessian = (np.bincount(cells, each, len(scores)) for each in by_row)
            step = (gradient - _CELL_PRECISION * scores) / (hessian + _CELL_PRECISION)
            scores += np.clip(step, -2, 2)
        return CellScores(self, scores)


@dataclass(frozen=True)
class CellScores:
    grid: Grid
    scores: Array

    def __call__(self, rows: Features) -> Array:
        return self.scores[self.grid.cells(rows)]


@cache
def _subsets(count: int, order: int) -> Indices:
    return np.array(list(itertools.combinations(range(count), order)))


def telling_grid(
    table: Binned, residuals: Array, hessian: Array, rows: int, least: float
) -> Grid | None:
    """Where the first `rows`' residuals cluster most, if the log evidence is well over `least`."""
    promising = RuleSearch(table, residuals, residuals**2).best_columns()
    codes, residuals = table.codes[:rows], residuals[:rows]
    # Between the observed and the fitted variance, so that neither a region that is already
    # certain nor a few gross misses look like a pattern.
    derivatives = np.asarray(residuals + 0.5j * (residuals**2 + hessian[:rows]), np.complex128)
    counts = np.array([np.bincount(column, minlength=table.sizes.max()) for column in codes.T])
    shares_below = (counts.cumsum(axis=1) - counts / 2) / (len(codes) + 1e-6)

    def scanned(shape: tuple[int, int]) -> tuple[float, Grid | None]:
        order, bins = shape
        count = len(promising)
        while math.comb(count, order) > _MOST_SUBSETS:
            count -= 1
        if count < order:
            return -np.inf, None
        among = np.sort(promising[:count])
        subsets = _subsets(count, order)
        coarse = (shares_below * bins).astype(np.uint8)
        by_column = np.array([coarse[j].take(codes[:, j]) for j in among])
        sums = derivatives
        if bins**count <= _MOST_PATTERNS:  # rows that no subset tells apart are scanned as one
            patterns = bins ** np.arange(count) @ by_column
            _, first, which = np.unique(patterns, return_index=True, return_inverse=True)
            by_column = by_column.take(first, axis=1)
            sums = np.bincount(which, sums.real) + 1j * np.bincount(which, sums.imag)
        evidence = grid_evidence(by_column, bins, subsets, sums)
        columns = among[subsets[np.argmax(evidence)]]
        grid = Grid(columns, bins, coarse[columns].astype(np.intp))
        return evidence.max() - math.log(len(subsets)), grid

    best, found = max(in_threads(scanned, _SHAPES, table.codes.size), key=lambda each: each[0])
    return found if best > least + _LEAST_EVIDENCE else None
