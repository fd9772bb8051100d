"""`select_columns` and `split_rows` as scikit-learn's selectors and cross-validators."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import narwhals as nw
import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from divbench._support.errors import InputError
from divbench._support.notes import ordinary
from divbench.api.labelled import Seed
from divbench.api.selection import select_columns
from divbench.api.splitting import representative_folds, split_rows
from divbench.contracts import Estimator, Indices, Mask, Sample, Splitter


class _Selector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass's parameters are those of `select_columns` for its `_method`."""

    __metadata_request__fit: ClassVar = {"X_target": True, "subject": True}
    _method: ClassVar[str]
    missing: str

    def fit(self, X: Any, y: Any, X_target: Any = None, subject: Any = None) -> Self:
        """Choose columns of `X` for the label `y`, and for unlabelled rows `X_target`.

        `X` is an array, a `Sample`, or a data frame, whose text is read as categories. `subject`
        is a column's name or an id for each row, and asks for columns that serve on new subjects.
        """
        if isinstance(X, Sample):
            self.n_features_in_ = len(X.columns)
            self.feature_names_in_ = np.array(X.names, dtype=object)
        elif _frame(X) is not None and y is not None:
            validate_data(self, X, y, skip_check_array=True)
        else:
            finite = self.missing == "refuse" or "allow-nan"
            checks = {"dtype": np.float64, "ensure_all_finite": finite}
            X = validate_data(self, X, y, ensure_min_samples=2, **checks)[0]
            if X_target is not None:
                X_target = check_array(X_target, input_name="X_target", **checks)
        options = self.get_params()
        options["seed"] = options.pop("random_state")
        found = select_columns(
            X, y, X_target=X_target, method=self._method, subject=subject, **options
        )
        self.order_, self.warnings_ = found.order, found.warnings
        self._keep(found.steps, found.useful)
        for text in ordinary(found.warnings):
            warnings.warn(text, UserWarning, stacklevel=2)
        return self

    def transform(self, X: Any) -> Any:
        """The chosen columns, whatever their types: an array, or the frame of `set_output`."""
        frame = _frame(X.to_frame() if isinstance(X, Sample) else X)
        if frame is None:
            return super().transform(X)
        validate_data(self, frame.to_native(), reset=False, skip_check_array=True)
        chosen = frame[:, self.get_support(indices=True).tolist()]
        own = getattr(self, "_sklearn_output_config", {})
        output = own.get("transform", get_config()["transform_output"])
        if output != "default":
            return chosen.to_pandas() if output == "pandas" else chosen.to_polars()
        columns = [each.to_numpy() for each in chosen.iter_columns()]
        if all(each.dtype.kind in "biuf" for each in columns):
            return np.column_stack(columns)
        return chosen.to_pandas().to_numpy(dtype=object)

    def _keep(self, steps: Any, useful: int | None) -> None:
        raise NotImplementedError

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self, "order_")
        return np.isin(np.arange(self.n_features_in_), self.order_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = self.missing != "refuse"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class AutoSelector(_Selector):
    """Add, one at a time, the column that most raises the held-out information about the label.

    The label holds classes or numbers. The parameters are those of `select_columns`.

    Attributes
    ----------
    order_ : the indices of the chosen columns, first choice first.
    warnings_ : everything noticed in the data. The serious ones are also issued as warnings.

    and, unless `folds` is 0,

    information_, gain_ : the nats after each choice, and how many of them that choice added.
    shift_ : how much of the information the shift to the target would cost; zeros without one.
    n_useful_ : how many of the columns help, net of that cost. It may be 0.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 8))
    >>> selector = AutoSelector(3).fit(X, X[:, 2] * X[:, 5] > 0)
    >>> sorted(selector.order_[: selector.n_useful_].tolist())
    [2, 5]
    """

    _method = "auto"

    def __init__(
        self,
        n_features: int | None = None,
        *,
        folds: int = 5,
        ties: str = "auto",
        missing: str = "keep",
        max_rows: int = 4000,
        random_state: Seed = 0,
    ) -> None:
        self.n_features = n_features
        self.folds = folds
        self.ties = ties
        self.missing = missing
        self.max_rows = max_rows
        self.random_state = random_state

    def _keep(self, steps: Any, useful: int | None) -> None:
        if useful is not None:
            self.information_, self.gain_ = steps["information"], steps["gain"]
            self.shift_, self.n_useful_ = steps.get("shift", np.zeros(len(self.order_))), useful


class DpSelector(_Selector):
    """Add, one at a time, the column that most lowers the Dp bound on the error.

    The criterion is the share of a spanning tree's edges that join different classes, plus
    `alpha` times the bound's term for the shift to `X_target`, where there is one. The other
    parameters are those of `select_columns`.

    Attributes
    ----------
    order_, warnings_ : as for `AutoSelector`.
    criterion_ : the criterion after each choice.
    shift_ : the shift term after each choice, before weighting; zeros without a target.
    shift_floor_ : what that term averages, for given columns, when nothing has shifted.
    """

    _method = "dp"

    def __init__(
        self,
        n_features: int | None = None,
        *,
        alpha: float = 1.0,
        standardize: bool = True,
        per_domain: bool = False,
        ties: str = "auto",
        missing: str = "keep",
        max_rows: int = 4000,
        random_state: Seed = 0,
    ) -> None:
        self.n_features = n_features
        self.alpha = alpha
        self.standardize = standardize
        self.per_domain = per_domain
        self.ties = ties
        self.missing = missing
        self.max_rows = max_rows
        self.random_state = random_state

    def _keep(self, steps: Any, useful: int | None) -> None:
        zeros = np.zeros(len(self.order_))
        self.criterion_, self.shift_ = steps["criterion"], steps.get("shift", zeros)
        self.shift_floor_ = float(steps.get("floor", zeros)[0])


class _Splitter(BaseCrossValidator, BaseEstimator):  # type: ignore[misc]
    # With scikit-learn's metadata routing on, this asks for `groups` to be passed.
    __metadata_request__split: ClassVar = {"groups": True}

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
        """The training and test rows of each split. X is an array, a data frame or a `Sample`."""
        for test in self._iter_test_indices(X, y, groups):
            yield np.delete(np.arange(len(X)), test), np.sort(test)


class RepresentativeSplit(_Splitter):
    """One stratified split whose test error is close to that of repeated cross-validation.

    Use it to estimate the cross-validated error in one fit. It reads every label to choose the
    rows, so its test part is not an untouched final test set. The parameters are those of
    `split_rows`.
    """

    def __init__(
        self,
        test_size: float = 0.125,
        *,
        method: str | Splitter | Estimator = "difficulty",
        random_state: Seed = 0,
    ) -> None:
        self.test_size = test_size
        self.method = method
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return 1

    def _iter_test_indices(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Indices]:
        found = split_rows(
            X,
            y,
            test_size=self.test_size,
            method=self.method,
            groups=groups,
            seed=self.random_state,
        )
        for text in ordinary(found.warnings):
            warnings.warn(text, UserWarning, stacklevel=3)
        yield found.test


class DensityPreservingKFold(_Splitter):
    """Stratified folds by Density Preserving Sampling: close rows go to different folds.

    `n_splits` is a power of two. `random_state` only breaks ties and fills missing values.
    Rows with equal `groups`, or else copies of a row, share a fold.
    """

    def __init__(self, n_splits: int = 8, *, random_state: Seed = 0) -> None:
        if n_splits not in [2**levels for levels in range(1, 32)]:
            raise InputError(f"n_splits must be 2, 4, 8 or another power of two, not {n_splits!r}")
        self.n_splits = n_splits
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return int(self.n_splits)

    def _iter_test_indices(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Indices]:
        yield from representative_folds(X, y, int(self.n_splits), groups, self.random_state)


def _frame(table: Any) -> nw.DataFrame[Any] | None:
    found = nw.from_native(table, eager_only=True, pass_through=True)
    return found if isinstance(found, nw.DataFrame) else None
