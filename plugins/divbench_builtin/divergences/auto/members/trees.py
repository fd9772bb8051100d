"""Gradient-boosted trees (Friedman 2002) that can start from another model, and grow on demand."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from divbench.contracts import Array, Indices, Mask, Sample
from divbench.kernels import Binned, RuleSearch, grow_trees, sum_trees
from divbench_builtin.divergences.auto.members.logistic import chances
from divbench_builtin.divergences.auto.views import Views

_TREES_A_BATCH = 8
_RATE = 0.15
_RIDGE = 5.0
_ROW_SHARE, _COLUMN_SHARE = 0.6, 0.5
_FEWEST_OFFERED, _MOST_COLUMNS = 8, 60
_MOST_BINS = 48  # of each ordered column, unless the columns are given
_DEPTHS = (3, 7)
_ROWS_A_LEAF = 64


@dataclass(frozen=True)
class Trees:
    """As `grow_trees` leaves them."""

    columns: Indices
    masks: Mask
    leaves: Array

    def __call__(self, rows: Sample) -> Array:
        assert isinstance(rows, Views)
        return sum_trees(rows["bins"], self.columns, self.masks, self.leaves)

    @classmethod
    def joined(cls, batches: Sequence[Trees]) -> Trees:
        parts = zip(*((e.columns, e.masks, e.leaves) for e in batches), strict=True)
        return cls(*map(np.concatenate, parts))


class Booster:
    """Fits what `logit` leaves unexplained, on the given binned `columns` or else on any."""

    def __init__(
        self,
        views: Views,
        in_p: Mask,
        logit: Array,
        rng: np.random.Generator,
        columns: Indices | None = None,
    ) -> None:
        table, self._in_p, self._logit, self._rng = views.binned, in_p, logit.copy(), rng
        merged = np.ones(len(table.sizes), np.intp)
        self._depth = int(np.clip(math.ceil(math.log2(len(in_p) / _ROWS_A_LEAF)), *_DEPTHS))
        if columns is None:
            chance = chances(logit)
            search = RuleSearch(table, in_p - chance, chance * (1 - chance))
            columns = np.sort(search.best_columns(_MOST_COLUMNS))
            merged[table.ordered] = -(-table.sizes[table.ordered] // _MOST_BINS)
        # For each column, the coarser bin of each bin. A gap, which is bin 0, keeps its own.
        self._coarse = -(-np.arange(table.sizes.max()) // merged[:, None])
        sizes = self._coarse[np.arange(len(merged)), table.sizes - 1] + 1
        self._coarse = np.minimum(self._coarse, sizes[:, None] - 1)
        codes = np.take_along_axis(self._coarse.T.astype(np.uint8), table.codes, axis=0)
        self._table = Binned(np.ascontiguousarray(codes), sizes, table.ordered)
        self._columns = columns

    def grow(self) -> Trees:
        """The next batch."""
        return self.planned()()

    def planned(self) -> Callable[[], Trees]:
        """`grow` with its random draws made, so that boosters on one generator can grow at once."""
        offered = self._rng.permuted(np.tile(self._columns, (_TREES_A_BATCH, 1)), axis=1)
        offered = offered[:, : max(_FEWEST_OFFERED, int(_COLUMN_SHARE * len(self._columns)))]
        return partial(self._grown, np.sort(offered, axis=1), int(self._rng.integers(2**62)))

    def _grown(self, offered: Indices, seed: int) -> Trees:
        table, shape = self._table, (_TREES_A_BATCH, 2**self._depth)
        masks = np.zeros((*shape, table.sizes.max()), np.bool_)
        trees = Trees(np.zeros(shape, np.intp), masks, np.zeros(shape))
        grow_trees(
            table.codes,
            table.sizes,
            table.ordered,
            self._in_p,
            self._logit,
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
