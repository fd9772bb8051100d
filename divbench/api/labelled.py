"""A table with its label, which holds classes or numbers, for `bounds`, `select` and `split`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from divbench._support.context import Context
from divbench._support.errors import InputError
from divbench._support.notes import Routine
from divbench._support.options import Options
from divbench._support.wording import columns_named, listed, quoted
from divbench.contracts import Array, Column, Indices, Labels, Mask, Sample
from divbench.data.arrangement import content_order
from divbench.data.exact_samples import exact_classes
from divbench.data.frames.inputs import amounts_in, read_classified
from divbench.data.matched import Matched
from divbench.data.preparation import arrays_of_classes
from divbench.learn.stratified import strata

Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None


@dataclass(frozen=True)
class LabelledTable:
    """`y` indexes `classes`, or holds numbers if those are None.

    target : unlabelled rows of another domain, with the same columns.
    positions : where each of the sample's columns is in the table that was given.
    """

    sample: Sample
    y: Labels
    classes: NDArray[Any] | None
    target: Sample | None
    positions: Indices
    notes: tuple[str, ...]

    @classmethod
    def read(
        cls, X: Any, y: Any, X_target: Any, options: Options, rng: np.random.Generator, **how: bool
    ) -> LabelledTable:
        """With every row, and the copies marked. The arguments are those of `read_classified`."""
        numbers = amounts_in(y)
        classes = y if numbers is None else strata(numbers)
        table = read_classified(X, classes, X_target, options, rng, **how)
        if numbers is not None:  # a copy has the same number, not only the same stratum
            values, codes = np.unique(numbers[table.rows], return_inverse=True)
            table = replace(table, y=codes, classes=values)
        if options.ties == "refuse":
            arrays_of_classes(table, False, options.ties, rng)
        table = exact_classes(table, options.ties)
        sample, *targets = table.matched.samples
        present, codes = np.unique(table.y, return_inverse=True)
        note = Routine("read the label as numbers, not as classes")
        return cls(
            sample,
            codes if numbers is None else numbers[table.rows],
            table.classes[present] if numbers is None else None,
            targets[0] if targets else None,
            np.array(table.matched.positions),
            (*table.matched.notes, *[note] * (numbers is not None)),
        )

    def take(self, rows: Indices | Mask) -> LabelledTable:
        """Some of the rows, without the classes that are then empty."""
        taken = replace(self, sample=self.sample.take(rows), y=self.y[rows])
        if self.classes is None:
            return taken
        present, codes = np.unique(taken.y, return_inverse=True)
        return replace(taken, y=codes, classes=self.classes[present])

    def with_classes_by_content(self) -> LabelledTable:
        """The same, with the classes in an order that their names do not affect."""
        assert self.classes is not None
        columns = (*self.sample.columns, Column("", tuple(map(str, self.classes))))
        labelled = Sample(np.column_stack([self.sample.values, self.y]), columns)
        arrangement = content_order(labelled, np.zeros(len(labelled), np.bool_))[1]
        order = arrangement.levels[len(columns) - 1]
        return replace(self, y=np.argsort(order)[self.y], classes=self.classes[order])

    def lone_classes(self) -> tuple[Mask, str]:
        """The rows of classes that cannot be both learnt and tested, and a phrase that names them.

        Such a class has one row, not counting copies, or one subject.
        """
        if self.classes is None:
            return np.zeros(len(self.y), np.bool_), ""
        y, groups = self.y.astype(np.intp), self.sample.groups
        is_lone = np.bincount(y if groups is None else np.unique([y, groups], axis=1)[0]) < 2
        names = listed(map(quoted, self.classes[is_lone]), 3)
        which = f"class {names} has" if is_lone.sum() == 1 else f"classes {names} each have"
        unit = "row" if self.sample.subjects is None else "subject"
        return is_lone[y], f"{which} only one {unit}" * bool(is_lone.any())

    def check_predictable(self) -> None:
        """Refuse a label on which no prediction can be tested, and values too vast to square."""
        for role, each in {"X": self.sample, "X_target": self.target}.items():
            if each is not None:
                Matched((each,), (role,), ()).check()
        if self.classes is None:
            if not np.isfinite(self.y).all():
                raise InputError("y has missing or non-finite labels; drop those rows")
            return
        if len(self.classes) < 2:
            raise InputError(
                f"the label has one class, {quoted(self.classes[0])}; it needs two or more"
            )
        is_lone, phrase = self.lone_classes()
        if len(np.unique(self.y[~is_lone])) < 2:
            raise InputError(f"{phrase}, which leaves under two classes to learn and test")

    def target_codes(self, y_target: Any, X_target: Any) -> Indices:
        """The target's classes: -1 where missing, and one past the last for any that is new."""
        import pandas as pd

        assert self.target is not None
        assert self.classes is not None
        rows = len(X_target)
        if np.shape(y_target) not in ((rows,), (rows, 1)):
            raise InputError(f"y_target needs one label for each of X_target's {rows:,} rows")
        given = X_target.rows if isinstance(X_target, Sample) else np.arange(rows)
        labels = np.asarray(y_target, dtype=object).ravel()[np.isin(given, self.target.rows)]
        code_of = {name: code for code, name in enumerate(self.classes.tolist())}
        codes = np.array([-1 if pd.isna(e) else code_of.get(e, len(code_of)) for e in labels])
        if not np.isin(codes, np.arange(len(code_of))).any():
            raise InputError(
                "none of the target's labels is among the source's classes,"
                f" {listed(map(quoted, self.classes), 3)}; spell them alike, or leave them out"
            )
        return codes

    def id_warnings(self) -> list[str]:
        """A warning if the table has an id that gives the label away."""
        ids = [
            column.name
            for column, values in zip(self.sample.columns, self.sample.values.T, strict=True)
            if column.levels is None and _looks_like_id(values) and _sorts(values, strata(self.y))
        ]
        if not ids:
            return []
        return [
            f"{columns_named(ids)}: looks like a row id and gives the label away, which makes it"
            " seem easier to predict than it is; leave it out"
        ]


def seeded(seed: Seed) -> Context:
    """For a `random_state` of scikit-learn's kind."""
    if isinstance(seed, int | np.integer):
        return Context(int(seed))
    return Context(int(np.random.default_rng(seed).integers(2**31)))


def _looks_like_id(column: Array) -> bool:
    """Whole numbers that never repeat, and are in order or too crowded for that to be chance."""
    if (column != np.round(column)).any() or len(np.unique(column)) < len(column):
        return False
    in_order = len(np.unique(np.sign(np.diff(column)))) == 1
    return bool(in_order or np.ptp(column) < len(column) ** 2 / 20)


def _sorts(column: Array, y: Indices) -> bool:
    """Whether, in the column's order, the class changes under half as often as by chance."""
    changes = np.count_nonzero(np.diff(y[np.argsort(column, kind="stable")]))
    by_chance = len(y) * (1 - np.sum((np.bincount(y) / len(y)) ** 2))
    return bool(changes < by_chance / 2)
