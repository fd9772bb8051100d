"""Train/test splits that resemble the whole table, as scikit-learn splitters."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import BaseCrossValidator

from divbench._support.errors import InputError
from divbench.api.splitting.grouping import Groups, given_groups
from divbench.api.splitting.halving import density_preserving_folds
from divbench.api.splitting.methods import choose_test_rows, rows_and_classes
from divbench.contracts import Indices, Sample

Seed = int | np.random.Generator | np.random.RandomState | None


class _Splitter(BaseCrossValidator, BaseEstimator):  # type: ignore[misc]
    # With scikit-learn's metadata routing on, this asks for `groups` to be passed.
    __metadata_request__split: ClassVar = {"groups": True}

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
        """The training and test rows of each split. X is an array, a data frame or a `Sample`."""
        if not isinstance(X, Sample):
            yield from super().split(X, y, groups)
            return
        for test in self._iter_test_masks(X, y, groups):
            yield np.flatnonzero(~test), np.flatnonzero(test)


class RepresentativeSplit(_Splitter):
    """One stratified split whose test error is close to that of repeated cross-validation.

    Use it to estimate the cross-validated error in one fit. It reads every label to choose the
    rows, so its test part is not an untouched final test set.

    `test_size` is a share, or a whole number of rows. `method` is "difficulty" (match the losses of
    cheap probe classifiers), "kernel" (match each class's distribution; also what "difficulty"
    does without labels), "dps" (one fold of `DensityPreservingKFold`) or "random".

    Rows with equal `groups` stay on one side. Without `groups`, exact copies of a row do.
    """

    def __init__(
        self, test_size: float = 0.125, *, method: str = "difficulty", random_state: Seed = 0
    ) -> None:
        self.test_size = test_size
        self.method = method
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return 1

    def _iter_test_indices(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Indices]:
        rng = _generator(self.random_state)
        yield choose_test_rows(X, y, self.test_size, self.method, rng, groups)


class DensityPreservingKFold(_Splitter):
    """Stratified folds by Density Preserving Sampling: close rows go to different folds.

    `n_splits` is a power of two. `random_state` only breaks ties and fills missing values.
    Rows with equal `groups` share a fold.
    """

    def __init__(self, n_splits: int = 8, *, random_state: Seed = 0) -> None:
        if n_splits not in [2**levels for levels in range(1, 32)]:
            raise InputError(f"n_splits must be 2, 4, 8 or another power of two, not {n_splits!r}")
        self.n_splits = n_splits
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return int(self.n_splits)

    def _iter_test_indices(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Indices]:
        rng = _generator(self.random_state)
        rows, codes = rows_and_classes(X, y, rng)
        ids = given_groups(X, groups, len(rows))
        whole = None if ids is None else Groups.of(ids, rows, codes)
        if whole:
            rows, codes = whole.means, whole.classes
        if len(rows) < self.n_splits:
            raise InputError(
                f"{len(rows)} {'groups' if whole else 'rows'} cannot fill {self.n_splits} folds;"
                " lower n_splits"
            )
        folds = density_preserving_folds(rows, codes, int(self.n_splits).bit_length() - 1, rng)
        yield from map(whole.rows_of, folds) if whole else folds


def _generator(seed: Seed) -> np.random.Generator:
    if isinstance(seed, np.random.RandomState):
        return np.random.default_rng(seed.randint(2**31))
    return np.random.default_rng(seed)
