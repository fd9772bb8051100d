"""Gradient-boosted trees (Friedman 2002) that can start from another model, and grow on demand."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.parallel import in_threads
from divbench.kernels import Binned, RuleSearch, grow_trees, sum_trees
from divbench.learn.features import Features
from divbench.learn.targets import Classes, Numbers, Target

_TREES_A_BATCH = 8
_RATE = 0.15
_RIDGE = 5.0
_ROW_SHARE, _COLUMN_SHARE = 0.6, 0.5
_FEWEST_OFFERED, _MOST_COLUMNS = 8, 60
_MOST_BINS = 48  # of each ordered column, unless the columns are given
_DEPTHS = (3, 7)
_ROWS_A_LEAF = 64
_MOST_BATCHES, _PATIENCE = 60, 2
_LEAST_GAIN, _LEAST_RELATIVE_GAIN = 0.5, 0.01


@dataclass(frozen=True)
class Trees:
    """As `grow_trees` leaves them."""

    columns: Indices
    masks: Mask
    leaves: Array

    def __call__(self, rows: Features) -> Array:
        return sum_trees(rows["bins"], self.columns, self.masks, self.leaves)

    @classmethod
    def joined(cls, batches: Sequence[Trees]) -> Trees:
        parts = zip(*((e.columns, e.masks, e.leaves) for e in batches), strict=True)
        return cls(*map(np.concatenate, parts))


def boosted(
    features: Features,
    target: Target,
    splits: list[tuple[Indices, Indices]],
    start: Array,
    rng: np.random.Generator,
    columns: Indices | None = None,
) -> list[Trees] | None:
    """Boost each fold's scores `start` in step, for as long as the held-out loss falls."""

    def booster(fold: int) -> _Booster:
        rows = splits[fold][0]
        return _Booster(features.take(rows), target.take(rows), start[fold, rows], rng, columns)

    boosters = list(in_threads(booster, range(len(splits)), features.cells))
    held_out = [features.take(rows) for _, rows in splits]
    base, added = target.zeros(), target.zeros()
    for scores, (_, rows) in zip(start, splits, strict=True):
        base[rows] = scores[rows]
    first = least = target.loss(base)
    batches: list[list[Trees]] = []
    kept = 0
    while len(batches) < min(kept + (_PATIENCE if kept else 1), _MOST_BATCHES):
        plans = [each.planned() for each in boosters]
        batches.append(list(in_threads(lambda grow: grow(), plans, features.cells)))
        for trees, part, (_, rows) in zip(batches[-1], held_out, splits, strict=True):
            added[rows] += trees(part)
        # The stack may yet scale the trees down.
        loss = min(target.loss(base + scale * added) for scale in (0.5, 1))
        if loss < least - _LEAST_GAIN - _LEAST_RELATIVE_GAIN * (first - least):
            least, kept = loss, len(batches)
    return [Trees.joined(each) for each in zip(*batches[:kept], strict=True)] or None


class _Booster:
    """Fits what `scores` leave unexplained, on the given binned `columns` or else on any."""

    def __init__(
        self,
        features: Features,
        target: Target,
        scores: Array,
        rng: np.random.Generator,
        columns: Indices | None,
    ) -> None:
        table, self._target, self._rng = features.binned, target, rng
        self._totals = scores + target.offset
        merged = np.ones(len(table.sizes), np.intp)
        self._depth = int(np.clip(math.ceil(math.log2(len(target) / _ROWS_A_LEAF)), *_DEPTHS))
        if columns is None:
            search = RuleSearch(table, *target.derivatives(scores))
            columns = np.sort(search.best_columns(_MOST_COLUMNS))
            merged[table.ordered] = -(-table.sizes[table.ordered] // _MOST_BINS)
        # For each column, the coarser bin of each bin. Bin 0, of missing values, stays alone.
        self._coarse = -(-np.arange(table.sizes.max()) // merged[:, None])
        sizes = self._coarse[np.arange(len(merged)), table.sizes - 1] + 1
        self._coarse = np.minimum(self._coarse, sizes[:, None] - 1)
        codes = np.take_along_axis(self._coarse.T.astype(np.uint8), table.codes, axis=0)
        self._table = Binned(np.ascontiguousarray(codes), sizes, table.ordered)
        self._columns = columns

    def planned(self) -> Callable[[], Trees]:
        """Grows a batch. Its random draws are made now, so that boosters can grow at once."""
        offered = self._rng.permuted(np.tile(self._columns, (_TREES_A_BATCH, 1)), axis=1)
        offered = offered[:, : max(_FEWEST_OFFERED, int(_COLUMN_SHARE * len(self._columns)))]
        return partial(self._grown, np.sort(offered, axis=1), int(self._rng.integers(2**62)))

    def _grown(self, offered: Indices, seed: int) -> Trees:
        table, shape = self._table, (_TREES_A_BATCH, 2**self._depth)
        masks = np.zeros((*shape, table.sizes.max()), np.bool_)
        trees = Trees(np.zeros(shape, np.intp), masks, np.zeros(shape))
        target, y, weights = self._target, self._target.y.astype(np.float64), self._target.weights
        if isinstance(target, Numbers):
            y, weights = y / target.unit, target.derivatives(self._totals - target.offset)[1]
        grow_trees(
            table.codes,
            table.sizes,
            table.ordered,
            y,
            weights,
            isinstance(target, Classes),
            self._totals,
            offered,
            _ROW_SHARE,
            seed,
            _RATE,
            _RIDGE,
            trees.columns,
            trees.masks,
            trees.leaves,
        )
        return replace(trees, masks=np.take_along_axis(masks, self._coarse[trees.columns], axis=2))
