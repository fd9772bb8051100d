"""A label and a model's predictions of it, read apart from the inputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench._support.errors import InputError
from divbench._support.options import Options
from divbench._support.wording import listed, quoted
from divbench.data.columns import Column
from divbench.data.dependence import alike_columns, settle_dependence
from divbench.data.frames.cells import SheetColumn
from divbench.data.frames.kinds import Feature, judge
from divbench.data.frames.names import find_column, find_columns
from divbench.data.frames.sheet import Sheet
from divbench.data.matched import Matched
from divbench.data.sample import Sample
from divbench.learn.pooling import FEWEST_ROWS
from divbench.learn.scores import standardised

_MOST_NUMBERED_CLASSES = 20
# A model may predict a class that no label has, in up to this share of the rows.
_STRAY_SHARE = 0.01
_CLEARLY = 3.0  # standard errors


@dataclass(frozen=True)
class Outcomes:
    """For the rows of one table after another, which begin at `starts`; NaN where missing.

    `labels` are amounts, or index the `column`'s levels. So do the `predictions`, unless they
    `are_probabilities` of the second of two levels.
    """

    column: Column
    labels: Array
    starts: Indices
    predictions: Array | None = None
    are_probabilities: bool = False

    @classmethod
    def read(cls, sheets: Sequence[Sheet], options: Options) -> Outcomes | None:
        """Only the first table needs the label. None if no label is named."""
        if options.label is None:
            return None
        label, prediction = find_column(options.label, sheets[0].names), options.prediction
        cells = [SheetColumn.named(sheet, label, options.na) for sheet in sheets]
        labelled = [each for each in cells if each is not None]
        has_label = np.repeat([each is not None for each in cells], [*map(len, sheets)])
        starts = np.cumsum([0, *map(len, sheets)])
        is_categorical = label in find_columns(options.categorical, sheets[0].names)
        y = _read(labelled, options, categorical=is_categorical)
        known = np.unique(y.values[~np.isnan(y.values)])
        if len(known) < 2 or np.count_nonzero(~labelled[0].missing) < FEWEST_ROWS:
            raise InputError(
                f"the label {quoted(label)} needs two different values, and {FEWEST_ROWS} rows"
                f" of {sheets[0].source} that have one"
            )
        scored = [] if prediction is None else _predictions(sheets, prediction, label, options)
        guess = _read(scored, options) if scored else Feature(y.column, np.empty(0))
        made = np.unique(guess.values[~np.isnan(guess.values)])
        are_few = len(known) <= _MOST_NUMBERED_CLASSES and not (known % 1).any()
        are_words, are_whole = y.column.levels is not None, not (made % 1).any()
        if len(known) == 2 or (are_few and are_whole):
            y = _read(labelled, options, categorical=True)
        labels = np.full(starts[-1], np.nan)
        labels[has_label] = y.values
        if not scored:
            return cls(y.column, labels, starts)
        misfit = f"the prediction {quoted(scored[0].name)} does not fit the label {quoted(label)}"
        is_number = guess.column.levels is None
        if y.column.levels is None:
            low, high = np.nanquantile(labels, [0.05, 0.95])
            if not is_number or made[-1] < low or made[0] > high:
                span = " to ".join(map(y.column.describe, (low, high)))
                raise InputError(f"{misfit}, which holds amounts, mostly from {span}")
            return cls(y.column, labels, starts, guess.values)
        are_shares = len(known) == 2 and is_number and 0 <= made[0] <= made[-1] <= 1
        if are_shares and (are_words or not are_whole):
            return cls(y.column, labels, starts, guess.values, not are_whole)
        return cls(y.column, labels, starts, _as_classes(labelled, scored, y, options, misfit))

    def of_rows(self, tables: Sequence[int], samples: Sequence[Sample]) -> Outcomes:
        """Those of the samples' rows, where each sample is from the table of that number."""
        parts = [self.starts[k] + each.rows for k, each in zip(tables, samples, strict=True)]
        rows = np.concatenate(parts)
        predictions = None if self.predictions is None else self.predictions[rows]
        starts = np.cumsum([0, *map(len, parts)])
        return replace(self, labels=self.labels[rows], starts=starts, predictions=predictions)

    def check(self, inputs: Sequence[str]) -> None:
        """Refuse a label among the inputs, and predictions that are clearly reversed in P."""
        name, levels = quoted(self.column.name), self.column.levels
        if self.column.name in inputs:
            raise InputError(f"{name} cannot be both the label and a given column")
        if self.predictions is None or levels is None or len(levels) != 2:
            return
        pairs = np.column_stack([self.labels, self.predictions])[: self.starts[1]]
        pairs = pairs[(pairs <= 1).all(axis=1)]
        if len(pairs) and standardised(pairs).prod(axis=1).sum() < -_CLEARLY * len(pairs) ** 0.5:
            raise InputError(
                f"the prediction does not fit the label {name}: it rises with"
                f" {quoted(levels[0])}, but must be that of {quoted(levels[1])}; give 1 minus it"
            )

    def order_settled(self, matched: Matched) -> Matched:
        """Marked as independent rows, if sorting by the label explains why neighbours are alike."""
        if matched.samples[0].serial is not None:
            return matched
        labels = np.split(self.labels, self.starts[1:-1])
        whole = [
            with_column(each, self.column, own)
            for each, own in zip(matched.samples, labels, strict=True)
        ]
        return matched if alike_columns(whole) else settle_dependence(matched, serial=False)


def with_column(sample: Sample, column: Column, values: Array) -> Sample:
    values = np.column_stack([sample.values, values])
    return replace(sample, values=values, columns=(*sample.columns, column))


def _read(cells: Sequence[SheetColumn], options: Options, *, categorical: bool = False) -> Feature:
    found = judge(cells, wanted=True, categorical=categorical, keep_case=options.keep_case)
    assert isinstance(found, Feature)  # as it was wanted
    return found


def _predictions(
    sheets: Sequence[Sheet], name: str, label: str, options: Options
) -> list[SheetColumn]:
    name, found = find_column(name, sheets[0].names), []
    if name == label:
        raise InputError(f"{quoted(name)} cannot be both the label and the prediction")
    for sheet in sheets:
        if (cells := SheetColumn.named(sheet, name, options.na)) is None or cells.missing.all():
            raise InputError(f"{sheet.source} has no predictions in a column {quoted(name)}")
        found.append(cells)
    return found


def _as_classes(
    labelled: list[SheetColumn],
    scored: list[SheetColumn],
    y: Feature,
    options: Options,
    misfit: str,
) -> Array:
    """Each prediction's place among the label's levels, or one beyond them."""
    assert y.column.levels is not None
    together, count = _read([*labelled, *scored], options, categorical=True), len(y.column.levels)
    of_labels, of_predictions = np.split(np.nan_to_num(together.values, nan=-1), [len(y.values)])
    places = np.append(np.full(len(together.column.levels or ()), count), np.nan)
    places[of_labels.astype(np.intp)] = y.values
    found = places[of_predictions.astype(np.intp)]
    if np.mean(found == count) > _STRAY_SHARE * np.mean(found >= 0):
        stray = together.column.describe(of_predictions[np.argmax(found == count)])
        other = f", or the probability of {quoted(y.column.levels[1])}" * (count == 2)
        raise InputError(
            f"{misfit}: it holds {quoted(stray)}, but must be one of"
            f" {listed(map(quoted, y.column.levels))}{other}"
        )
    return np.asarray(found)
