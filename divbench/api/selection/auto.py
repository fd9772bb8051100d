"""Forward selection of the columns that tell most about the class of unseen rows."""

from __future__ import annotations

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np

from divbench._support.errors import InputError
from divbench._support.notes import Routine
from divbench._support.stages import in_parts
from divbench.api.classes import Classes, check_subjects, warnings_of_ids
from divbench.api.selection.assessment import assess
from divbench.api.selection.base import ForwardSelector, check_candidates, varies
from divbench.api.selection.coordinates import Coordinates
from divbench.api.selection.forward import forward
from divbench.api.selection.moving import moved_rows
from divbench.api.selection.posterior import classes_in_turn
from divbench.contracts import Array, Indices, Sample

_MOST_ROWS = 1_000_000


class AutoSelector(ForwardSelector):
    """Add, one at a time, the column that most raises the held-out information about the class.

    With C classes weighted equally, the information in columns S is

        log C + mean over classes of the mean of log p(class | S),

    where p comes from a kernel ridge regression that has not seen the row. Up to sampling noise it
    is a lower bound on their mutual information with the class (Barber and Agakov 2003), in nats.

    Parameters
    ----------
    n_features : how many columns to choose. By default ten, or all where there are fewer.
    folds : the search is repeated without each of this many folds, to measure `information_` on
        rows that did not choose the columns. 0 skips that, and gives the same columns sooner.
    ties : "auto" counts copied rows once, "raw" keeps them, and "refuse" refuses any tie.
    missing : "keep", "refuse", "drop" or "impute". A column may be chosen for its gaps.
    max_rows : use at most this many random rows, taken from the classes in turn.
    random_state : the seed of those rows, the folds and the kernel's landmarks.

    Attributes
    ----------
    order_ : the indices of the chosen columns, first choice first.
    warnings_ : everything noticed in the data. The serious ones are also issued as warnings.

    and, unless `folds` is 0,

    information_, gain_ : the information after each choice, and how much that choice added.
    loss_ : log C less the information, which is the balanced log loss.
    shift_ : how much of the information the shift to the target would cost; zeros without one.
    n_useful_ : how many of the columns help, net of that cost. It may be 0.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 8))
    >>> selector = AutoSelector(3).fit(X, X[:, 2] * X[:, 5] > 0)
    >>> sorted(selector.order_[: selector.n_useful_].tolist())
    [2, 5]
    """

    information_: Array
    gain_: Array
    loss_: Array
    shift_: Array
    n_useful_: int

    def __init__(
        self,
        n_features: int | None = None,
        *,
        folds: int = 5,
        ties: str = "auto",
        missing: str = "keep",
        max_rows: int = 4000,
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
    ) -> None:
        self.n_features = n_features
        self.folds = folds
        self.ties = ties
        self.missing = missing
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: Any, y: Any, X_target: Any = None, subject: Any = None) -> Self:
        """Choose columns of `X` for the classes `y`, and for unlabelled rows `X_target`.

        `X` is an array of shape (rows, columns), a `Sample`, or a data frame, whose text is read
        as categories. `subject` is a column's name or an id for each row, and asks for the columns
        that would serve on new subjects.
        """
        rng = np.random.default_rng(self.random_state)
        table = self._read(X, y, X_target, subject, rng)
        count = self._number_to_choose(table)
        self._check_max_rows(_MOST_ROWS)
        if not (isinstance(self.folds, Integral) and (self.folds == 0 or int(self.folds) >= 2)):
            raise InputError(f"folds must be 0, or a whole number from 2, not {self.folds!r}")
        classes = Classes.of(table, True, self.ties, rng)
        serious, notes = warnings_of_ids(classes.sample, classes.arrays.y), list(classes.notes)
        if (total := len(classes.sample)) > self.max_rows:
            notes.append(Routine(f"used {self.max_rows:,} of the {total:,} rows (max_rows)"))
        rows, candidates = self._coordinates(classes, table.matched.samples[1:], rng)

        steps = min(count, len(candidates))
        fits = in_parts("choosing columns", forward(rows, steps, rng), steps)
        chosen = candidates[[fit.columns[-1] for fit in fits]]
        serious += self._set_order(np.array(table.matched.positions)[chosen], table, count)
        if self.folds:
            found = assess(rows, steps, int(self.folds), rng)
            self.information_, self.shift_ = (
                np.pad(each, (0, count - steps), "edge")
                for each in (found.information, found.shift)
            )
            self.gain_ = np.diff(self.information_, prepend=0)
            self.loss_ = np.log(rows.classes) - self.information_
            self.n_useful_ = found.useful
        self.warnings_ = (*notes, *serious)
        for text in serious:
            warnings.warn(text, UserWarning, stacklevel=2)
        return self

    def _coordinates(
        self, classes: Classes, targets: tuple[Sample, ...], rng: np.random.Generator
    ) -> tuple[Coordinates, Indices]:
        """Of the rows to use, and of the columns that vary in them, whose indices come second."""
        y, names = classes.arrays.y, classes.arrays.classes
        if self.max_rows < 2 * len(names):
            raise InputError(f"max_rows must allow two rows for each of {len(names):,} classes")
        if classes.sample.subjects is not None:
            check_subjects(classes.arrays, classes.sample.subjects)
        used = np.sort(classes_in_turn(y, rng)[: self.max_rows])
        sample = classes.sample.take(used)
        candidates = np.flatnonzero(varies(sample))
        check_candidates(candidates)
        sample, moved = sample.select(candidates), None
        for target in targets:
            target = target.take(rng.permutation(len(target))[: self.max_rows]).select(candidates)
            moved = moved_rows(sample, y[used], np.bincount(y) / len(y), target, rng)
        return Coordinates.of(sample, y[used], moved), candidates
