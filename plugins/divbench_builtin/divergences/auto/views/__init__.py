"""A sample in the several coordinates that the models work in.

The maps are fitted to the pooled rows. Only the choice of a warp looks at which sample a row is
from, so a model that is fitted in them can still be judged on the rows that it left out.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from divbench.contracts import Array, Indices, Mask, Sample
from divbench.kernels import Binned
from divbench.toolkit import in_threads
from divbench_builtin.divergences.auto.views.deriving import Derivation
from divbench_builtin.divergences.auto.views.straightening import Straightening
from divbench_builtin.divergences.auto.views.surveying import Survey
from divbench_builtin.divergences.auto.views.warping import FARTHEST, NormalScores, Warp

# Zero counts as a column's origin, for quotients, if it lies within this many widths below it.
_NEAREST_ORIGIN = 30
_ROWS_KEPT = 5000


class Coordinates:
    """Every map, fitted to pooled rows that are in a random order.

    `numbers` are the columns that have a size: numbers, and categories of two levels.
    `continuous` and `positive` are positions among them.
    """

    def __init__(self, pooled: Sample, in_p: Mask) -> None:
        given, self._derivation = len(pooled.columns), Derivation(pooled, in_p)
        pooled = self._derivation(pooled)
        cells = pooled.values.size
        surveys = list(
            in_threads(partial(Survey, pooled, given), range(len(pooled.columns)), cells)
        )
        self.binnings = [coded for each in surveys for coded in each.binnings]
        self.groupings = [coded for each in surveys for coded in each.groupings]
        self.numbers = np.flatnonzero([bool(each.scale) for each in surveys])
        self.continuous = np.flatnonzero([each.has_density for each in surveys if each.scale])
        self._middles, self._widths = np.reshape([e.scale for e in surveys if e.scale], (-1, 2)).T
        self._fit_maps(pooled.values[:, self.numbers], in_p)
        self.learnt: dict[str, Any] = {}  # by models, from the pooled rows without their labels

    def _fit_maps(self, values: Array, in_p: Mask) -> None:
        filled = np.where(np.isnan(values), self._middles, values)
        raw = self._scaled(filled)
        self._scores = list(in_threads(NormalScores.of, filled.T, values.size))
        self._warps = list(
            in_threads(partial(Warp.of, in_p=in_p), raw.T[self.continuous], raw.size)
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

    def __call__(self, rows: Sample) -> Views:
        rows = self._derivation(rows)
        return Views(rows.values, rows.columns, rows=rows.rows, coordinates=self)

    def _scaled(self, filled: Array) -> Array:
        return np.asarray(np.clip((filled - self._middles) / self._widths, -FARTHEST, FARTHEST))

    def compute(self, name: str, views: Views) -> NDArray[Any]:
        """The view of this name, with a row for each of the sample's."""
        match name:
            case "filled":
                values = views.values[:, self.numbers]
                return np.where(np.isnan(values), self._middles, values)
            case "scaled":
                return self._scaled(views["filled"])
            case "normal":
                return _mapped(self._scores, views["filled"])
            case "raw":
                return views["scaled"][:, self.continuous]
            case "warped":
                return _mapped(self._warps, views["raw"])
            case "straight":
                return self._straightening(views["raw"])
            case "logs":
                shifted = views["filled"][:, self.positive] + self._log_offsets
                return np.asarray(np.log(np.maximum(shifted, self._least_positive)))
            case "bins" | "groups":
                coded = self.binnings if name == "bins" else self.groupings
                values = views.values[:, [each.source for each in coded]]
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


@dataclass(frozen=True, eq=False, kw_only=True)
class Views(Sample):
    """A sample that also gives, by name and computed once, its rows in other coordinates.

    Of every column with a size, with the median for a gap:
        "scaled" is only centred and scaled, and "normal" holds normal scores.
    Of the continuous ones:
        "raw" is scaled, "warped" has no skew or heavy tails, and "straight" no bends.
    Of the positive ones, "logs" holds logarithms.
    "bins" has the codes of the `binnings`, and "groups" those of the `groupings`.
    """

    coordinates: Coordinates
    computed: dict[str, NDArray[Any]] = field(default_factory=dict)
    # The views that these rows were taken from, and their positions there.
    source: tuple[Views, Indices] | None = None

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self.computed:
            if self.source:
                self.computed[name] = self.source[0][name].take(self.source[1], axis=0)
            else:
                self.computed[name] = self.coordinates.compute(name, self)
        return self.computed[name]

    @cached_property
    def binned(self) -> Binned:
        coded = self.coordinates.binnings
        sizes = np.array([each.coding.size for each in coded], np.intp)
        return Binned(self["bins"], sizes, np.array([each.ordered for each in coded], np.bool_))

    def complete(self) -> Views:
        """With every view computed, so that no two threads compute the same one."""
        for name in ("normal", "warped", "straight", "logs", "bins", "groups"):
            self[name]
        del self.computed["filled"]
        return self

    def take(self, rows: Indices | Mask) -> Views:
        whole, places = self.source or (self, np.arange(len(self)))
        return whole._at(places[rows])

    def followed_by(self, other: Sample) -> Views:
        """For two parts of one whole."""
        assert isinstance(other, Views)
        assert self.source
        assert other.source
        return self.source[0]._at(np.append(self.source[1], other.source[1]))

    def _at(self, places: Indices) -> Views:
        values, rows = self.values.take(places, axis=0), self.rows[places]
        return replace(self, values=values, rows=rows, computed={}, source=(self, places))
