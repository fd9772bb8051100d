"""`diff` for files: the pairs to compare, and their rows written back with their scores."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from divbench._support.errors import InputError
from divbench._support.notes import Caveat
from divbench._support.stages import in_turn
from divbench._support.wording import counted, listed, quoted
from divbench.api.diff.comparison import Settings, TablePair, check_names, compare
from divbench.api.diff.outcomes import Outcomes
from divbench.api.diff.result import Diffs, Scores
from divbench.data.frames.names import as_known
from divbench.data.frames.options import ColumnOptions
from divbench.data.matched import Matched
from divbench.data.precision import in_one_precision
from divbench.io.pairs import load_pair
from divbench.io.sources import Source, by_period, load, read_labels
from divbench.io.writers import write_extended


@dataclass(frozen=True)
class Files:
    """Each later source against the first, or the groups `by` a column of the last source.

    Groups are compared with the first source if there are two, and else with the first group.
    With `every`, they are the periods of a column of dates.
    """

    sources: Sequence[Source]
    options: ColumnOptions
    settings: Settings
    by: str | None = None
    groups: Sequence[str] = ()
    every: str | None = None
    max_rows: int | None = None

    def diffs(self) -> Diffs:
        names, pairs = self._grouped() if self._by else self._separate()
        settings, found = replace(self.settings, tables=len(names) - 1), {}
        for name in in_turn((each if len(names) > 2 else "", each) for each in names[1:]):
            each = compare(self._pair(*next(pairs), (names[0], name)), settings)
            if len(names) > 2:  # to keep P's scores against each table would take much memory
                each = replace(each, _scores=(Scores(0), each._scores[1]))
            found[name] = each
        in_time = self._by is not None and _rise(self._groups)
        return Diffs(found, in_time=in_time, are_levels=bool(self._by and not self.every))

    def write_rows(self, diffs: Diffs, path: Path) -> None:
        """Every input row as it was read, and then its table's name and its log ratio.

        The reference has one score for each other table, so beside several it gets none.
        """
        sheets = [each.sheet for each in self.sources]
        names = [np.full(len(sheet), None) for sheet in sheets]
        ratios = [np.full(len(sheet), np.nan) for sheet in sheets]
        if len(sheets) > 1:
            names[0][:] = diffs.reference
        for k, each in enumerate(diffs.values(), start=1):
            places = 0, min(k, len(sheets) - 1)
            for place, name, scores in zip(places, each.names, each._scores, strict=True):
                names[place][scores.rows], ratios[place][scores.rows] = name, scores.values.round(6)
        added = [{"sample": a, "log_ratio": b} for a, b in zip(names, ratios, strict=True)]
        write_extended(sheets, added, path)

    def _separate(self) -> tuple[list[str], Iterator[tuple[Matched, int]]]:
        """The tables' names, and for each Q the pair and the number of Q's source."""
        first, *others = self.sources
        names = [each.sheet.source for each in self.sources]
        if others:
            check_names(names[1:])

        def pair(*sources: Source) -> Matched:
            rows, seed = self.max_rows, self.settings.seed
            return load_pair(sources, self._options, by=None, groups=(), max_rows=rows, seed=seed)[
                0
            ]

        if not others:
            pair(first)  # which says how to split it
        return names, ((pair(first, each), k) for k, each in enumerate(others, start=1))

    def _grouped(self) -> tuple[list[str], Iterator[tuple[Matched, int]]]:
        *references, _ = self.sources
        groups, by = self._groups, self._by
        if len(references) + len(groups) < 2:
            raise InputError(
                f"column {quoted(by)} gives {counted(len(groups), self.every or 'group')}"
                f" ({listed(map(quoted, groups))}), and a comparison needs two"
            )
        try:
            check_names(groups[not references :])
        except InputError as error:
            fix = "use a longer period" if self.every else "choose some with --groups"
            dates = ", or cut dates with --every" * (not self.every)
            raise InputError(f"column {quoted(by)}: {error}; {fix}{dates}") from None
        loaded = load(
            [self._cut, *references],
            self._options,
            label=by,
            groups=groups,
            max_rows=self.max_rows,
            seed=self.settings.seed,
        )
        assert loaded.labels is not None
        (table, *others), codes = loaded.matched.samples, loaded.labels.codes
        names = [each.sheet.source for each in references]
        names += [f"{by} = {value}" for value in loaded.labels.values]
        reference = others[0] if references else table.take(codes == 0)
        unused = tuple(replace(each, missing=each.missing[::-1]) for each in loaded.matched.unused)
        matched = replace(loaded.matched, roles=("P", "Q"), unused=unused)
        return names, (
            (
                in_one_precision(replace(matched, samples=(reference, table.take(codes == k)))),
                len(references),
            )
            for k in range(not references, len(groups))
        )

    def _pair(self, matched: Matched, source: int, names: tuple[str, str]) -> TablePair:
        first, other = self.sources[0].sheet, self.sources[source].sheet
        headings = [*first.names, *other.names]
        roles = [self._by, self.options.subject, self.options.weights, *self.settings.aside]
        seen = {*matched.names, *matched.left_out, *as_known([*filter(None, roles)], first.names)}
        excluded = [e for j, e in enumerate(first.names) if e not in seen and not first.is_index(j)]
        if excluded and (self.options.exclude or self.options.columns):
            note = f"excluded, and so not compared: {listed(map(quoted, excluded), 10)}"
            matched = matched.noting([Caveat(note)])
        outcomes = self._outcomes and self._outcomes.of_rows((0, source), matched.samples)
        return TablePair(matched, names, (len(first), len(other)), outcomes, headings)

    @cached_property
    def _options(self) -> ColumnOptions:
        return replace(self.options, exclude=[*self.options.exclude, *self.settings.aside])

    @cached_property
    def _outcomes(self) -> Outcomes | None:
        label, sheets = self.settings.label, [each.sheet for each in self.sources]
        if label is None:
            return None
        return Outcomes.read(sheets, label, self.settings.prediction, self.options)

    @cached_property
    def _by(self) -> str | None:
        """A dataset by itself is split by its own label."""
        first, *others = self.sources
        return self.by or (None if others or first.domain or self.settings.label else first.label)

    @cached_property
    def _cut(self) -> Source:
        """The source that is divided, with periods in place of its dates."""
        assert self._by is not None
        source = self.sources[-1]
        return by_period(source, self._by, self.every, self.options) if self.every else source

    @cached_property
    def _groups(self) -> Sequence[str]:
        """Numbers and ISO dates rise. Others, such as months' names, stay as they first appear."""
        assert self._by is not None
        if self.groups:
            return self.groups[0].split(",") if len(self.groups) == 1 else self.groups
        labels = read_labels(self._cut.sheet, self._by, self.options)
        if _rise(labels.values):
            return labels.values
        codes, first = np.unique(labels.codes[labels.codes >= 0], return_index=True)
        return [labels.values[k] for k in codes[np.argsort(first)]]


def _rise(values: Sequence[str]) -> bool:
    """Whether they are numbers, or ISO dates or periods, in rising order."""
    if all(re.fullmatch(r"-?\d+(\.\d*)?", each) for each in values):
        return list(values) == sorted(values, key=float)
    return all(re.match(r"\d{4}-[\dQW]", e) for e in values) and list(values) == sorted(values)
