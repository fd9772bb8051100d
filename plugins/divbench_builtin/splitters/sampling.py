"""A random stratified split, or the least divergent of many (Budka, Gabrys and Musial 2011)."""

import math

import numpy as np

from divbench import Context, Estimator, NotApplicable
from divbench.contracts import Array, Indices
from divbench.toolkit import count_of, prepare_labelled, random_rows

_CANDIDATES = 400


def random_split(
    X: Array, y: Indices, test_size: float, context: Context, *, estimator: Estimator | None = None
) -> Indices:
    """With an `estimator`, each class gets the test rows that are nearest to its training rows."""
    test = random_rows(y, count_of(test_size, len(y)), context.rng)
    if estimator is None:
        return test
    X = prepare_labelled(X, y, keep_copies=True, rng=context.rng).X
    for label in np.flatnonzero(np.bincount(y[test]) > 1):
        rows, places = np.flatnonzero(y == label), np.flatnonzero(y[test] == label)
        least = math.inf
        for _ in range(_CANDIDATES):
            held, rest = np.split(context.rng.permutation(rows), [len(places)])
            # A context of its own, or the memo would keep the work on every candidate.
            value = estimator(X[rest], X[held], Context(int(context.rng.integers(2**32)))).value
            if 0 <= value < least:  # the study discards negative estimates
                least, test[places] = value, held
        if least == math.inf:
            raise NotApplicable(f"{estimator.name} gave no finite estimate of 0 or more")
    return test
