"""One labelled table, and its classifiers' errors on any split of it."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from divbench import Context, InputError, NotApplicable, Pair, Problem
from divbench.contracts import Array, Indices
from divbench.toolkit import class_counts, prepare_labelled, random_folds, random_rows
from divbench_builtin.tasks.sampling.design import CLASSIFIER_SETS, FOLDS, LEVELS


@dataclass(frozen=True)
class Samples:
    """Standardised rows, and the random choices that every entrant shares.

    `held_out[c]` has one row for each random split: the indices of class c's test rows.
    `fold_errors` has a row for each fold of repeated cross-validation, keyed as in `fold_keys`;
    each fold is also a random stratified split.
    """

    X: Array
    y: Indices
    held_out: list[Indices]
    fold_keys: list[bytes]
    fold_errors: Array
    classifiers: tuple[str, ...]
    draws: int
    keep_negative: bool

    def errors(self, test: Indices, context: Context) -> Array:
        """Each classifier's error on these rows when trained on the rest, worked out once."""
        if (key := _key(test)) in self.fold_keys:
            return np.asarray(self.fold_errors[self.fold_keys.index(key)])
        work = partial(_errors, self.X, self.y, test, self.classifiers)
        return context.shared(("errors", key), work)


def _key(test: Indices) -> bytes:
    return np.sort(test).tobytes()


def _errors(X: Array, y: Indices, test: Indices, classifiers: tuple[str, ...]) -> Array:
    import sklearn

    from divbench_builtin.tasks.sampling.classifiers import CLASSIFIERS

    X_train, y_train = np.delete(X, test, axis=0), np.delete(y, test)
    unchecked = sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
    # Collinear columns and unconverged fits are part of the experiment.
    with unchecked, warnings.catch_warnings(action="ignore"):
        models = (CLASSIFIERS[name]().fit(X_train, y_train) for name in classifiers)
        return np.array([np.mean(model.predict(X[test]) != y[test]) for model in models])


def draw(problem: Problem, context: Context) -> Samples:
    parameters = problem.parameters
    X, y = _rows(problem, context.generator("rows"))
    prepared = prepare_labelled(X, y, keep_copies=True, rng=context.generator("ties"))
    X, y = prepared.X, prepared.y
    rng, fold_rng = context.generator("splits"), context.generator("folds")
    splits = range(_at_least(LEVELS, "splits", parameters))
    held_out = [
        np.array([rng.choice(np.flatnonzero(y == label), count, replace=False) for _ in splits])
        for label, count in enumerate(class_counts(y, -(-len(y) // FOLDS), rng))
    ]
    repeats = range(_at_least(1, "cv_repeats", parameters))
    if not isinstance(parameters["keep_negative"], bool):
        raise InputError("keep_negative is true or false")
    classifiers = _classifiers(str(parameters["classifiers"]))
    draws = _at_least(1, "draws", parameters)
    folds = [fold for _ in repeats for fold in random_folds(y, FOLDS, fold_rng)]
    distinct = {_key(fold): fold for fold in folds}
    errors = {key: _errors(X, y, fold, classifiers) for key, fold in distinct.items()}
    return Samples(
        X,
        y,
        held_out,
        fold_keys=[_key(fold) for fold in folds],
        fold_errors=np.array([errors[_key(fold)] for fold in folds]),
        classifiers=classifiers,
        draws=draws,
        keep_negative=parameters["keep_negative"],
    )


def _rows(problem: Problem, rng: np.random.Generator) -> tuple[Array, Indices]:
    dataset, size = problem.dataset, problem.size
    if isinstance(dataset, Pair):
        half = min(size // 2, dataset.max_size or size)
        X, y = np.concatenate(dataset.sample(rng, half, half)), np.repeat([0, 1], half)
    else:
        frame = dataset.load()
        y = np.unique(frame[dataset.label], return_inverse=True)[1]
        X = frame.drop(columns=dataset.roles).to_numpy(float)
        # The study cut only the much larger tables: it kept all 1143 rows of one.
        if len(y) > 1.25 * size and len(y) - size > y.max():
            kept = np.sort(random_rows(y, size, rng))
            X, y = X[kept], y[kept]
    splittable = np.bincount(y)[y] > 1
    X, y = X[splittable], y[splittable]
    if len(y) < 2 * FOLDS or np.ptp(y) == 0:
        raise NotApplicable(f"the task needs {2 * FOLDS} rows, in two classes of two or more rows")
    return X, y


def _at_least(lowest: int, name: str, parameters: Mapping[str, Any]) -> int:
    value = parameters[name]
    if not isinstance(value, int) or value < lowest:
        raise InputError(f"{name} is a whole number of at least {lowest}, not {value!r}")
    return value


def _classifiers(wanted: str) -> tuple[str, ...]:
    known = {name: (name,) for each in CLASSIFIER_SETS.values() for name in each} | CLASSIFIER_SETS
    names = [name.strip() for name in wanted.split(",")]
    for name in set(names) - known.keys():
        raise InputError(f"unknown classifier {name!r}; choose among {', '.join(known)}")
    return tuple(dict.fromkeys(each for name in names for each in known[name]))
