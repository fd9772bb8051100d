"""Draw the training and test rows of the selection tasks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, permutations
from typing import TYPE_CHECKING

import numpy as np

from divbench import Column, Context, InputError, NotApplicable, Problem, Sample, Table
from divbench.contracts import Array, Dataset, Indices, Labels, Mask
from divbench_builtin.tasks.tables import sample_of

if TYPE_CHECKING:
    from pandas import DataFrame

_SCORED_COUNTS = (1, 2, 3, 5, 7, 10, 15, 20)


@dataclass(frozen=True)
class Trial:
    """Entrants see `X` and `y`, and across domains `X_test` too, but never `y_test`.

    The values are those of a `Sample` with these `columns`. Each of `counts` is a number of
    columns to score.
    """

    X: Array
    y: Labels
    X_test: Array
    y_test: Labels
    counts: tuple[int, ...]
    across_domains: bool
    columns: tuple[Column, ...]


def draw(problem: Problem, context: Context, *, across_domains: bool) -> list[Trial]:
    """One trial, or one for each ordered pair of domains.

    Each class of each domain is halved. One half gives up to `size` training rows, and the other
    up to `test_rows` test rows. A table with a `rare_share` has as many training rows in all.
    """
    table, rng, options = problem.dataset, context.rng, problem.parameters
    assert isinstance(table, Table)
    counts, frame = _counts(problem), table.load()
    sample, distinct = _features(table, frame)
    y, domains = frame[table.label].factorize(sort=True)[0], _domains(table, frame, across_domains)

    sizes = np.full(y.max() + 1, problem.size or len(y))
    if (rare := getattr(table, "rare_share", None)) and problem.size:
        shares = np.where(np.arange(2) == np.bincount(y).argmin(), rare, 1 - rare)
        sizes = np.round(2 * problem.size * shares).astype(np.intp)

    training, test = [], []
    for domain in np.unique(domains):
        rows = rng.permutation(np.flatnonzero(distinct & (domains == domain)))
        halves = [np.array_split(rows[y[rows] == label], 2) for label in np.unique(y)]
        firsts = np.concatenate([first[:n] for (first, _), n in zip(halves, sizes, strict=True)])
        training.append(firsts[np.bincount(y[firsts])[y[firsts]] > 1])  # no class of one row
        test.append(np.concatenate([second[: options["test_rows"]] for _, second in halves]))

    pairs = list(permutations(range(len(test)), 2)) if across_domains else [(0, 0)]
    pairs = [(a, b) for a, b in pairs if len(np.unique(y[training[a]])) > 1 and len(test[b]) > 1]
    if not pairs:
        raise NotApplicable("too few rows, classes or domains to train and test on")
    trials = []
    for source, target in rng.permutation(pairs)[: options.get("domain_pairs")]:
        # Shuffled, or the order of the unlabelled rows would give their classes away.
        fitted, tested = training[source], rng.permutation(test[target])
        classes, codes = np.unique(y[fitted], return_inverse=True)
        # A class that training lacks can only be got wrong.
        recoded = np.full(y.max() + 1, -1) - np.arange(y.max() + 1)
        recoded[classes] = np.arange(len(classes))
        labels = codes, recoded[y[tested]]
        trials.append(_trial(sample, (fitted, tested), labels, counts, across_domains))
    return trials


def draw_numbers(problem: Problem, context: Context) -> list[Trial]:
    """For a numeric label: up to `size` rows of one half, and `test_rows` of the other."""
    table = problem.dataset
    assert isinstance(table, Table)
    counts, frame = _counts(problem), table.load()
    if frame[table.label].dtype.kind not in "iuf":
        raise NotApplicable(f"the label {table.label!r} does not hold numbers")
    sample, distinct = _features(table, frame)
    y = frame[table.label].to_numpy(np.float64)
    rows = context.rng.permutation(np.flatnonzero(distinct & np.isfinite(y)))
    first, second = np.array_split(rows, 2)
    fitted, tested = first[: problem.size or None], second[: problem.parameters["test_rows"]]
    return [_trial(sample, (fitted, tested), (y[fitted], y[tested]), counts, False)]


def _trial(
    sample: Sample,
    rows: tuple[Indices, Indices],
    labels: tuple[Labels, Labels],
    counts: tuple[int, ...],
    across_domains: bool,
) -> Trial:
    """On the columns that vary among the training rows."""
    X, X_test = (sample.values[each] for each in rows)
    varying = np.fmax.reduce(X) > np.fmin.reduce(X)
    kept = tuple(compress(sample.columns, varying))
    return Trial(
        X[:, varying], labels[0], X_test[:, varying], labels[1], counts, across_domains, kept
    )


def fit_sizes(table: Dataset, sizes: Sequence[int], *, across_domains: bool) -> list[int]:
    """A size that no class can fill becomes 0, which stands for stratified halves."""
    assert isinstance(table, Table)
    frame = table.load()
    largest = frame.groupby([frame[table.label], _domains(table, frame, across_domains)]).size()
    return [size if 2 * size <= largest.max() else 0 for size in sizes]


def fit_rows(table: Dataset, sizes: Sequence[int]) -> list[int]:
    """The same for a numeric label."""
    assert isinstance(table, Table)
    return [size if 2 * size <= len(table.load()) else 0 for size in sizes]


def _counts(problem: Problem) -> tuple[int, ...]:
    for name, value in problem.parameters.items():
        if not isinstance(value, int) or value < 1:
            raise InputError(f"{name} must be a whole number, 1 or more, not {value!r}")
    fewest, most = problem.parameters["fewest"], problem.parameters["features"]
    return (*(count for count in _SCORED_COUNTS if fewest <= count < most), most)


def _features(table: Table, frame: DataFrame) -> tuple[Sample, Mask]:
    """And which rows to use: a copy of a training row among the test rows would flatter the SVM."""
    features = frame.drop(columns=table.roles)
    return sample_of(features, sort_levels=True), ~features.duplicated().to_numpy()


def _domains(table: Table, frame: DataFrame, across_domains: bool) -> Indices:
    if across_domains and table.domain:
        return frame[table.domain].factorize(sort=True)[0]
    return np.zeros(len(frame), dtype=np.intp)
