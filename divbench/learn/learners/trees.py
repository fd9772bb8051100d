"""Gradient-boosted trees (Friedman 2002) that can start from another model, and grow on demand."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.parallel import in_threads
from divbench.kernels import RuleSearch, grow_trees, sum_trees
from divbench.learn.features import Features
from divbench.learn.folds import Splits, held_out_folds
from divbench.learn.targets import Classes, Numbers, Target

_TREES_A_BATCH = 8
_RATE = 0.15
_RIDGE = 5.0
_ROW_SHARE, _COLUMN_SHARE = 0.6, 0.5
_FEWEST_OFFERED, _MOST_COLUMNS = 8, 60
_DEPTHS = (3, 7)
_ROWS_A_LEAF = 64
_MOST_BATCHES, _PATIENCE = 60, 2
_LEAST_GAIN, _LEAST_RELATIVE_GAIN = 0.5, 0.01


@dataclass(frozen=True)
class Trees:
    """As `grow_trees` leaves them, on a `view` of bins."""

    view: str
    columns: Indices
    masks: Mask
    leaves: Array

    def __call__(self, rows: Features) -> Array:
        return sum_trees(rows[self.view], self.columns, self.masks, self.leaves)


def boosted(
    features: Features,
    target: Target,
    splits: Splits,
    start: Array,
    rng: np.random.Generator,
    columns: Indices | None = None,
) -> tuple[list[Trees], Array] | None:
    """Boost each fold's scores `start` in step, for as long as the held-out loss falls.

    The trees see the given binned `columns`, or else any in coarser bins. Gives each fold's trees,
    and what they add to its scores.
    """
    view = "coarse bins" if columns is None else "bins"
    table, totals = features.binned(view), start + target.offset
    offers = [
        _telling_columns(features.take(rows), target.take(rows), own[rows])
        if columns is None
        else columns
        for own, (rows, _) in zip(start, splits, strict=True)
    ]
    depth = int(np.clip(math.ceil(math.log2(len(splits[0][0]) / _ROWS_A_LEAF)), *_DEPTHS))
    y = target.y / (target.unit if isinstance(target, Numbers) else 1.0)

    def grown(plan: tuple[int, Indices, int]) -> tuple[Indices, Mask, Array]:
        (fold, offered, seed), shape = plan, (_TREES_A_BATCH, 2**depth)
        rows, weights, is_logistic = splits[fold][0], target.weights, isinstance(target, Classes)
        if not is_logistic:
            weights = target.zeros()
            weights[rows] = target.take(rows).derivatives((totals[fold] - target.offset)[rows])[1]
        masks = np.zeros((*shape, table.sizes.max()), np.bool_)
        trees = np.zeros(shape, np.intp), masks, np.zeros(shape)
        data = table.codes, table.sizes, table.ordered, y, weights, is_logistic, totals[fold], rows
        grow_trees(*data, offered, _ROW_SHARE, seed, _RATE, _RIDGE, *trees)
        return trees

    held_out = held_out_folds(splits, len(target)), np.arange(len(target))
    first = least = target.loss(start[held_out])
    batches: list[list[tuple[Indices, Mask, Array]]] = []
    kept, best = 0, start
    while len(batches) < min(kept + (_PATIENCE if kept else 1), _MOST_BATCHES):
        # The random draws are made here, so that the folds can grow at once.
        plans = [(k, _offered(e, rng), int(rng.integers(2**62))) for k, e in enumerate(offers)]
        batches.append(list(in_threads(grown, plans, features.cells)))
        added = totals - target.offset - start
        # The stack may yet scale the trees down.
        loss = min(target.loss(start[held_out] + scale * added[held_out]) for scale in (0.5, 1))
        if loss < least - _LEAST_GAIN - _LEAST_RELATIVE_GAIN * (first - least):
            least, kept, best = loss, len(batches), added
    by_fold = zip(*batches[:kept], strict=True)
    trees = [Trees(view, *map(np.concatenate, zip(*each, strict=True))) for each in by_fold]
    return (trees, best) if kept else None


def _telling_columns(rows: Features, target: Target, scores: Array) -> Indices:
    if (count := len(rows.encoder.binnings)) <= _MOST_COLUMNS:
        return np.arange(count)
    search = RuleSearch(rows.binned(), *target.derivatives(scores))
    return np.sort(search.best_columns(_MOST_COLUMNS))


def _offered(columns: Indices, rng: np.random.Generator) -> Indices:
    """A row for each tree of a batch."""
    shuffled = rng.permuted(np.tile(columns, (_TREES_A_BATCH, 1)), axis=1)
    return np.sort(shuffled[:, : max(_FEWEST_OFFERED, int(_COLUMN_SHARE * len(columns)))], axis=1)
