"""Check a request for a split, and hand it to the method asked for."""

import math
import numbers
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from divbench._support.errors import InputError
from divbench._support.wording import check_choice, counted, listed, quoted
from divbench.api.splitting.difficulty import difficulty_rows
from divbench.api.splitting.grouping import Groups, given_groups
from divbench.api.splitting.halving import density_preserving_folds
from divbench.api.splitting.matching import kernel_rows
from divbench.contracts import Array, Indices
from divbench.data.copies import copy_groups
from divbench.data.flattening import as_numbers
from divbench.data.frames.inputs import read_samples
from divbench.data.frames.labels import encode_labels
from divbench.data.ordering import in_content_order
from divbench.data.sample import Sample
from divbench.learn.stratified import random_rows

Method = Callable[[Array, Indices, int, np.random.Generator], Indices]

_FEWEST_GROUPS_TO_PROBE = 20


def _one_fold(X: Array, y: Indices, count: int, rng: np.random.Generator) -> Indices:
    levels = max(round(math.log2(len(y) / count)), 1)
    if abs(count - len(y) / 2**levels) >= 1:
        raise InputError("the method 'dps' needs a test size of 0.5, 0.25, 0.125, ...")
    folds = density_preserving_folds(X, y, levels, rng)
    # Their sizes differ by at most one row, and some have the size asked for.
    fitting = [fold for fold in folds if len(fold) == count]
    return fitting[rng.integers(len(fitting))]


METHODS: dict[str, Method] = {
    "difficulty": difficulty_rows,
    "difficulty-basic": partial(difficulty_rows, basic=True),
    "kernel": kernel_rows,
    "dps": _one_fold,
    "random": lambda X, y, count, rng: random_rows(y, count, rng),
}


def choose_test_rows(
    X: Any, y: Any, test_size: float, method: str, rng: np.random.Generator, groups: Any = None
) -> Indices:
    """The sorted test rows of a user's table; y may be None. Groups, or else copies, stay whole."""
    check_choice("method", method, tuple(METHODS))
    rows, codes = rows_and_classes(X, y, rng)
    count = _test_count(test_size, len(codes), int(codes.max()) + 1)
    ids = given_groups(X, groups, len(rows))
    if ids is None:
        ids = copy_groups(read_samples({"X": X}, missing="keep", rng=rng))
    if ids is None or len(np.unique(ids)) == len(ids):
        return np.sort(METHODS[method](rows, codes, count, rng))
    whole = Groups.of(ids, rows, codes)
    classes, share = whole.classes, test_size if test_size < 1 else count / len(rows)
    wanted = min(math.ceil(round(share * len(classes), 6)), len(classes) - int(classes.max()) - 1)
    if method.startswith("difficulty") and len(classes) < _FEWEST_GROUPS_TO_PROBE:
        method = "kernel"
    test = METHODS[method](whole.means, classes, max(wanted, 1), rng)
    return whole.rows_of(whole.resized(test, count, rng))


def rows_and_classes(X: Any, y: Any, rng: np.random.Generator) -> tuple[Array, Indices]:
    """Every row, as numbers of unit variance with gaps filled, and its class as 0, 1, 2, ..."""
    table = read_samples({"X": X}, missing="keep" if isinstance(X, Sample) else "impute", rng=rng)
    rows = as_numbers(table, rng, indicators=True).pooled()
    if not np.isfinite(rows).all():
        raise InputError("X has infinite values; replace them")
    codes = np.zeros(len(rows), dtype=np.intp) if y is None else _class_codes(y, len(rows))
    rows = rows[:, rows.max(axis=0) > rows.min(axis=0)]
    if not rows.size:  # all rows are alike, so any choice is as good as another
        return rng.normal(size=(len(codes), 1)), codes
    rows = rows - np.median(rows, axis=0)
    rows /= np.abs(rows).max(axis=0)  # so that squares neither overflow nor vanish
    rows = in_content_order(rows)
    return (rows - rows.mean(axis=0)) / rows.std(axis=0), codes


def _class_codes(y: Any, rows: int) -> Indices:
    if np.shape(y) not in ((rows,), (rows, 1)):
        raise InputError(f"y needs one label for each of X's {rows:,} rows, not {np.shape(y)}")
    classes, codes, _ = encode_labels(np.asarray(y).ravel())
    if len(lone := classes[np.bincount(codes) < 2]):
        names = listed((quoted(str(name)) for name in lone), limit=3)
        subject = f"class {names} has" if len(lone) == 1 else f"classes {names} each have"
        raise InputError(
            f"{subject} only 1 row, too few to split; merge or remove such classes, or split"
            " without a label"
        )
    return codes


def _test_count(test_size: float, rows: int, classes: int) -> int:
    """A share is rounded up, as scikit-learn does."""
    if isinstance(test_size, numbers.Integral) and test_size >= 1:
        count = int(test_size)
    elif isinstance(test_size, numbers.Real) and 0 < test_size < 1:
        count = max(math.ceil(round(test_size * rows, 6)), 1)
    else:
        raise InputError(
            f"a test size of {test_size!r} leaves a part empty; give a share between 0 and 1"
        )
    if rows - count < classes:
        emptied = "the training part empty" if count >= rows else "a class with no training rows"
        raise InputError(
            f"a test size of {test_size} takes {count:,} of {counted(rows, 'row')} and leaves"
            f" {emptied}; lower it"
        )
    return count
