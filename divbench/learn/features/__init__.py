"""A typed table in the several coordinates that the learners work in.

The maps are fitted to all rows. Only the choice of a warp looks at the target, and very little, so
a model that is fitted in them can still be judged on the rows that it left out.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.parallel import in_threads
from divbench.data.arrangement import Arrangement
from divbench.data.sample import Sample
from divbench.kernels import Binned
from divbench.learn.features.bends import Straightening
from divbench.learn.features.derived import Derivation
from divbench.learn.features.survey import Survey
from divbench.learn.features.warps import FARTHEST, NormalScores, Warp

# Zero counts as a column's origin, for quotients, if it lies within this many widths below it.
_NEAREST_ORIGIN = 30
_ROWS_KEPT = 5000
_MOST_COARSE_BINS = 48
MOST_INDICATORS, _FEWEST_ROWS_OF_A_LEVEL = 40, 3  # of each category
# Scaled values are drawn in beyond about this many widths, so that no wild cell sets a variance.
_KNEE = 5.0


class Encoder:
    """Every map, fitted to rows that are in a random order. Call it on any rows for `Features`.

    `halves` divides the rows by their target. With `arrange`, columns and levels are first put in
    that order, and derived columns are added.

    `numbers` are the columns that have a size: numbers, and categories of two levels.
    `continuous` and `positive` are positions among them. `sparse` are the columns with many rare
    values. `sources` gives the column behind each
    column of the view "matrix".

    >>> rows = Sample.of([[1.0, 0.0], [2.0, 1.0], [np.nan, 1.0], [4.0, 1.0]])
    >>> Encoder(rows).sources
    array([0, 0, 1])
    """

    def __init__(
        self, rows: Sample, halves: Mask | None = None, arrange: Arrangement | None = None
    ) -> None:
        halves = np.arange(len(rows)) % 2 == 0 if halves is None else halves
        given, pooled = len(rows.columns), rows
        self._steps: list[Callable[[Sample], Sample]] = []
        if arrange is not None:
            pooled = arrange(rows)
            self._steps = [arrange, Derivation(pooled, halves)]
            pooled = self._steps[-1](pooled)
        self.is_category = pooled.is_category
        cells = pooled.values.size
        surveys = list(
            in_threads(partial(Survey, pooled, given), range(len(pooled.columns)), cells)
        )
        self.binnings = [coded for each in surveys for coded in each.binnings]
        self.is_ordered = np.array([each.ordered for each in self.binnings], np.bool_)
        sizes = np.array([each.coding.size for each in self.binnings], np.intp)
        self._merged = np.where(self.is_ordered, -(-sizes // _MOST_COARSE_BINS), 1)
        self.bin_counts = {"bins": sizes, "coarse bins": self._coarse(sizes - 1) + 1}
        self.groupings = [coded for each in surveys for coded in each.groupings]
        self.sparse = np.flatnonzero([each.has_rare_values for each in surveys])
        self.numbers = np.flatnonzero([bool(each.scale) for each in surveys])
        self.continuous = np.flatnonzero([each.has_density for each in surveys if each.scale])
        self._middles, self._widths = np.reshape([e.scale for e in surveys if e.scale], (-1, 2)).T
        self._fit_maps(pooled.values[:, self.numbers], halves)
        self._plan_matrix(pooled.values[:, :given])
        self.learnt: dict[str, Any] = {}  # by learners, from all rows without their target

    def _fit_maps(self, values: Array, halves: Mask) -> None:
        filled = np.where(np.isnan(values), self._middles, values)
        raw = self._scaled(filled)
        self._scores = list(in_threads(NormalScores.of, filled.T, values.size))
        self._warps = list(
            in_threads(partial(Warp.of, halves=halves), raw.T[self.continuous], raw.size)
        )
        self.first_rows = raw[:_ROWS_KEPT, self.continuous]
        self._straightening = Straightening.of(self.first_rows)
        least = filled.min(axis=0)
        self.value_counts = np.array([len(each.knots) for each in self._scores], np.intp)
        many = self.value_counts > 2
        self.positive = np.flatnonzero(
            many & (least >= 0) & (least < _NEAREST_ORIGIN * self._widths)
        )
        self._least_positive = np.where(filled > 0, filled, np.inf).min(axis=0)[self.positive]
        self._log_offsets = self._least_positive * (least[self.positive] == 0)

    def _plan_matrix(self, values: Array) -> None:
        self._amounts = np.flatnonzero((self.value_counts > 2) & (self.numbers < values.shape[1]))
        amounts, marks = self.numbers[self._amounts].tolist(), []
        for j, column in enumerate(values.T):
            missing = np.isnan(column)
            marks += [(j, np.nan)] * bool(missing.any())
            if j not in amounts:
                levels, counts = np.unique(column[~missing], return_counts=True)
                most = 1 if len(levels) < 3 else MOST_INDICATORS
                common = np.argsort(-counts, kind="stable")[:most]
                marks += [(j, levels[k]) for k in common if counts[k] >= _FEWEST_ROWS_OF_A_LEVEL]
        self._marked_values = np.array([value for _, value in marks])
        self.sources = np.array([*amounts, *(j for j, _ in marks)], np.intp)

    def __call__(self, rows: Sample) -> Features:
        derived = rows
        for step in self._steps:
            derived = step(derived)
        return Features(self, len(rows), {"values": derived.values}, rows)

    def _scaled(self, filled: Array) -> Array:
        return np.asarray(np.clip((filled - self._middles) / self._widths, -FARTHEST, FARTHEST))

    def _coarse(self, bins: Indices) -> Indices:
        """Bin 0, of missing values, stays alone."""
        return np.asarray((bins + self._merged - 1) // self._merged)

    def compute(self, name: str, features: Features) -> NDArray[Any]:
        """The view of this name, with a row for each of the sample's."""
        match name:
            case "filled":
                values = features["values"][:, self.numbers]
                return np.where(np.isnan(values), self._middles, values)
            case "scaled":
                return self._scaled(features["filled"])
            case "normal":
                return _mapped(self._scores, features["filled"])
            case "raw":
                return features["scaled"][:, self.continuous]
            case "warped":
                return _mapped(self._warps, features["raw"])
            case "straight":
                return self._straightening(features["raw"])
            case "logs":
                shifted = features["filled"][:, self.positive] + self._log_offsets
                return np.asarray(np.log(np.maximum(shifted, self._least_positive)))
            case "marks":
                cells = features["values"][:, self.sources[len(self._amounts) :]]
                marks_missing = np.isnan(cells) & np.isnan(self._marked_values)
                return np.asarray(marks_missing | (cells == self._marked_values))
            case "matrix":
                amounts = features["normal"].copy()
                amounts[:, self.continuous] = features["warped"]
                return np.hstack([amounts[:, self._amounts], features["marks"]])
            case "normal matrix":
                return np.hstack([features["normal"][:, self._amounts], features["marks"]])
            case "plain matrix":
                amounts = _KNEE * np.arcsinh(features["scaled"][:, self._amounts] / _KNEE)
                return np.hstack([amounts, features["marks"]])
            case "coarse bins":
                return self._coarse(features["bins"]).astype(np.uint8, order="C")
            case "bins" | "groups":
                coded = self.binnings if name == "bins" else self.groupings
                values = features["values"][:, [each.source for each in coded]]
                kind = np.uint8 if name == "bins" else np.int32
                return _mapped([each.coding for each in coded], values, kind)
        raise KeyError(name)


def _mapped(
    maps: Sequence[Callable[[Array], NDArray[Any]]], columns: Array, kind: type = np.float64
) -> NDArray[Any]:
    mapped: NDArray[Any] = np.empty(columns.shape, kind)
    for j, column in enumerate(
        in_threads(lambda j: maps[j](columns[:, j]), range(len(maps)), columns.size)
    ):
        mapped[:, j] = column
    return mapped


@dataclass(frozen=True, eq=False)
class Features:
    """Rows that give, by name and computed once, each of these views of themselves.

    Of every column with a size, with the median for a missing value:
        "scaled" is only centred and scaled, and "normal" holds normal scores.
    Of the continuous ones:
        "raw" is scaled, "warped" has no skew or heavy tails, and "straight" no bends.
    Of the positive ones, "logs" holds logarithms.
    "bins" has the codes of the `binnings`, "coarse bins" fewer of them where they are ordered, and
    "groups" those of the `groupings`.
    "matrix" has the numbers without their skew, "plain matrix" with it, and "normal matrix" as
    normal scores. All go on with the "marks": a 0/1 column for each common level, and for each
    column's missing values.
    """

    encoder: Encoder
    length: int
    computed: dict[str, NDArray[Any]]
    # The sample behind them, or the features that they were taken from and their positions there.
    source: Sample | tuple[Features, Indices]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self.computed:
            if isinstance(self.source, Sample):
                self.computed[name] = self.encoder.compute(name, self)
            else:
                self.computed[name] = self.source[0][name].take(self.source[1], axis=0)
        return self.computed[name]

    @property
    def sample(self) -> Sample:
        """The rows as they were given."""
        source = self.source
        return source if isinstance(source, Sample) else source[0].sample.take(source[1])

    @property
    def cells(self) -> int:
        return len(self) * len(self.encoder.is_category)

    def binned(self, view: str = "bins") -> Binned:
        return Binned(self[view], self.encoder.bin_counts[view], self.encoder.is_ordered)

    def take(self, rows: Indices) -> Features:
        return Features(self.encoder, len(rows), {}, (self, rows))
