"""What the selectors share: reading tables, checking options, and scikit-learn's interface."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from divbench._support.errors import InputError
from divbench._support.wording import columns_named
from divbench.contracts import Array, Indices, Mask, Sample
from divbench.data.frames.inputs import read_classified
from divbench.data.matched import Classified

_DEFAULT_FEATURES = 10


class ForwardSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass's `fit` sets `order_`."""

    __metadata_request__fit = {"X_target": True, "subject": True}  # noqa: RUF012

    n_features: int | None
    missing: str
    max_rows: int
    order_: Indices
    warnings_: tuple[str, ...]

    def _read(
        self, X: Any, y: Any, X_target: Any, subject: Any, rng: np.random.Generator
    ) -> Classified:
        """The tables with every column, except one that names the subjects."""
        if isinstance(X, Sample):
            self.n_features_in_ = len(X.columns)
            self.feature_names_in_ = np.array(X.names, dtype=object)
        elif hasattr(X, "columns") and y is not None:
            validate_data(self, X, y, skip_check_array=True)
            alone = set(X.columns) ^ set(getattr(X_target, "columns", X.columns))
            if alone := alone - {subject} if isinstance(subject, str) else alone:
                names = columns_named(sorted(map(str, alone)))
                raise InputError(f"X and X_target need the same columns, but only one has {names}")
        else:
            checks = {"dtype": np.float64, "ensure_all_finite": self._finite()}
            X, y = validate_data(self, X, y, ensure_min_samples=2, **checks)
            X_target = None if X_target is None else self._as_array(X_target)
        return read_classified(
            X, y, X_target, missing=self.missing, every_column=True, subject=subject, rng=rng
        )

    def _finite(self) -> bool | str:
        return self.missing == "refuse" or "allow-nan"

    def _as_array(self, X_target: Any) -> Array:
        target: Array = check_array(
            X_target, dtype=np.float64, ensure_all_finite=self._finite(), input_name="X_target"
        )
        if target.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {self.n_features_in_} columns but X_target has {target.shape[1]};"
                " both need the same columns"
            )
        return target

    def _check_max_rows(self, most: int) -> None:
        if not (isinstance(self.max_rows, Integral) and 4 <= int(self.max_rows) <= most):
            raise InputError(f"max_rows must be from 4 to {most:,}, not {self.max_rows!r}")

    def _number_to_choose(self, table: Classified) -> int:
        wanted, columns = self.n_features, len(table.matched.columns)
        if wanted is None:
            return min(_DEFAULT_FEATURES, columns)
        if not isinstance(wanted, Integral) or int(wanted) < 1:
            raise InputError(f"n_features must be a whole number, 1 or more, not {wanted!r}")
        if int(wanted) > columns:
            raise InputError(
                f"cannot choose {wanted} columns from a table with {columns} feature(s);"
                f" lower n_features to {columns} or fewer"
            )
        return int(wanted)

    def _set_order(self, chosen: Indices, table: Classified, count: int) -> list[str]:
        """Constant columns make up the `count`, and the warning that says so is returned."""
        constant = np.setdiff1d(table.matched.positions, chosen)[: count - len(chosen)]
        self.order_ = np.append(chosen, constant)
        warning = f"only {len(chosen)} of the columns vary; the rest chosen are constant"
        return [warning] if len(constant) else []

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "order_")
        return np.isin(np.arange(self.n_features_in_), self.order_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = self.missing != "refuse"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def varies(sample: Sample) -> Mask:
    """For each column; a gap counts as a value."""
    values = np.nan_to_num(sample.values, nan=np.inf)
    return np.asarray((values != values[0]).any(axis=0))


def check_candidates(candidates: Indices) -> None:
    if not len(candidates):
        raise InputError("every column of X is constant, so there is nothing to choose")
