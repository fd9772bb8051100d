"""Choose a table's test rows, by any `Splitter`."""

from __future__ import annotations

import numbers
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from divbench._support.context import Context, metered
from divbench._support.errors import InputError
from divbench._support.options import Options
from divbench._support.wording import counted, listed, quoted
from divbench.api.groups import Groups
from divbench.api.labelled import LabelledTable, Seed, seeded
from divbench.api.methods import method_of, short_name, with_options
from divbench.contracts import Array, Estimator, Indices, Sample, Splitter
from divbench.data.frames.labels import encode_labels
from divbench.data.indicators import as_numbers
from divbench.data.matched import Matched
from divbench.data.ordering import in_content_order
from divbench.learn.stratified import count_of, strata

DEFAULT_METHOD = "split-difficulty"
DEFAULT_WITHOUT_LABEL = "split-kernel"
DEFAULT_FOLDS = "split-dps"


@dataclass(frozen=True)
class Split:
    """The sorted positions of each part's rows. `classes` has each class's rows in both parts."""

    train: Indices
    test: Indices
    method: str
    classes: dict[Any, tuple[int, int]]
    warnings: tuple[str, ...]


def split_rows(
    X: Any,
    y: Any = None,
    *,
    test_size: float = 0.125,
    method: str | Splitter | Estimator = DEFAULT_METHOD,
    groups: Any = None,
    seed: Seed = 0,
) -> Split:
    """Training and test rows that both resemble the table `X`, and its classes or numbers `y`.

    test_size : a share, which is rounded up, or a whole number of rows.
    method : any `Splitter`, with or without "split-"; or an estimator of a divergence, for the
        least divergent of many random splits.
    groups : an id for each row; equal ones stay on one side. Without them, copies of a row do.

    >>> split_rows(np.arange(40.0), np.arange(40) % 2, test_size=0.25, method="kernel").classes
    {0: (15, 5), 1: (15, 5)}
    """
    splitter, context = method_of(Splitter, method), seeded(seed)
    whole = _read(X, y, groups, context)
    notes = list(whole.notes)
    if splitter.name == DEFAULT_METHOD and not strata(whole.y).any():
        splitter = method_of(Splitter, DEFAULT_WITHOUT_LABEL)
    is_lone, phrase = whole.lone_classes()
    if is_lone.all():
        raise InputError(f"{phrase}, too few to split; split without a label")
    if phrase:
        notes.append(f"{phrase}, which stays in the training part")
    table = whole.take(~is_lone)
    count = _test_count(test_size, strata(table.y))
    share = test_size if test_size < 1 else count / len(table.y)
    test, _, said = metered(context, lambda own: _test_rows(splitter, table, share, own))
    in_test = np.isin(np.arange(len(whole.y)), np.flatnonzero(~is_lone)[test])
    if in_test.all() or not in_test.any():
        raise ValueError(f"{splitter.name} chose {len(test):,} test rows of {len(in_test):,}")

    classes = {}
    if y is not None and whole.classes is not None:
        for k, name in enumerate(whole.classes.tolist()):
            own = in_test[whole.y == k]
            classes[name] = len(own) - int(own.sum()), int(own.sum())
        assert table.classes is not None
        if untested := [quoted(name) for name in table.classes.tolist() if not classes[name][1]]:
            notes.append(f"too rare to have a test row: {listed(untested, limit=5)}")
    train, test = np.flatnonzero(~in_test), np.flatnonzero(in_test)
    return Split(train, test, short_name(splitter), classes, (*notes, *said))


def representative_folds(X: Any, y: Any, count: int, groups: Any, seed: Seed) -> list[Indices]:
    """The test rows of `count` folds, which part the table."""
    context = seeded(seed)
    table = _read(X, y, groups, context)
    rows, classes = _standardised(table.sample, context.rng), strata(table.y)
    ids = table.sample.groups
    grouped = None if ids is None else Groups.of(ids, rows, classes)
    if grouped:
        rows, classes = grouped.means, grouped.classes
    if len(rows) < count:
        unit = "groups" if grouped else "rows"
        raise InputError(f"{len(rows)} {unit} cannot fill {count} folds; lower n_splits")
    splitter = method_of(Splitter, DEFAULT_FOLDS)
    folds = [
        with_options(splitter, fold=fold)(rows, classes, 1 / count, context)
        for fold in range(count)
    ]
    return list(map(grouped.rows_of, folds)) if grouped else folds


def _read(X: Any, y: Any, groups: Any, context: Context) -> LabelledTable:
    """With every row, and the `groups` as subjects. No label is one class."""
    rows = X.shape[0] if hasattr(X, "shape") else len(X)
    y, ties = np.zeros(rows, np.intp) if y is None else y, "auto" if groups is None else "raw"
    table = LabelledTable.read(X, y, None, Options(ties=ties), context.rng)
    if groups is None:
        return table
    if np.shape(groups) not in ((rows,), (rows, 1)):
        raise InputError(
            f"groups needs one id for each of X's {rows:,} rows, not {np.shape(groups)}"
        )
    try:
        subjects = encode_labels(np.asarray(groups).ravel())[1]
    except InputError:
        raise InputError("groups has missing ids; fill them or drop those rows") from None
    if not subjects.any():
        raise InputError("there is one subject or group in all, so none is left to test on")
    return replace(table, sample=replace(table.sample, subjects=subjects))


def _test_rows(splitter: Splitter, table: LabelledTable, share: float, context: Context) -> Indices:
    """Where rows form groups, the splitter chooses among the groups' mean rows."""
    rng, ids, classes = context.generator("table"), table.sample.groups, strata(table.y)
    rows = _standardised(table.sample, rng)
    by_numbers = splitter.takes_numbers and table.classes is None and np.isfinite(table.y).all()
    if ids is None or len(np.unique(ids)) == len(ids):
        return splitter(rows, table.y if by_numbers else classes, share, context)
    grouped = Groups.of(ids, rows, classes)
    y = grouped.mean_of(table.y) if by_numbers else grouped.classes
    most = (len(y) - strata(y).max() - 1) / len(y)
    test = splitter(grouped.means, y, min(share, most), context)
    return grouped.rows_of(grouped.resized(test, count_of(share, len(ids)), rng))


def _standardised(sample: Sample, rng: np.random.Generator) -> Array:
    """Every row as numbers of unit variance, with the columns in an order of their content."""
    table = Matched((sample,), ("X",), tuple(range(len(sample.columns))))
    rows = as_numbers(table, rng, indicators=True).pooled()
    if not np.isfinite(rows).all():
        raise InputError("X has infinite values; replace them")
    rows = rows[:, rows.max(axis=0) > rows.min(axis=0)]
    if not rows.size:  # all rows are alike, so any choice is as good as another
        return rng.normal(size=(len(sample), 1))
    rows = rows - np.median(rows, axis=0)
    rows /= np.abs(rows).max(axis=0)  # so that squares neither overflow nor vanish
    rows = in_content_order(rows)
    return np.asarray((rows - rows.mean(axis=0)) / rows.std(axis=0))


def _test_count(test_size: float, classes: Indices) -> int:
    rows = len(classes)
    if isinstance(test_size, numbers.Integral) and test_size >= 1:
        count = int(test_size)
    elif isinstance(test_size, numbers.Real) and 0 < test_size < 1:
        count = count_of(test_size, rows)
    else:
        raise InputError(
            f"a test size of {test_size!r} leaves a part empty; give a share between 0 and 1"
        )
    if rows - count <= classes.max():
        emptied = "the training part empty" if count >= rows else "a class with no training rows"
        raise InputError(
            f"a test size of {test_size} takes {count:,} of {counted(rows, 'row')} and leaves"
            f" {emptied}; lower it"
        )
    return count
