"""The entrants that study a labelled table, and what they return.

`y` holds classes as the integers 0, 1, 2, ... Only an entrant with `takes_numbers` is also given
a numeric label, as floats. A function's further keyword parameters are its options.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array, Indices
from divbench._support.context import Context
from divbench.contracts.entrants import Entrant
from divbench.contracts.records import with_context
from divbench.data.sample import Sample

Labels: TypeAlias = NDArray[Any]  # integers for classes, and floats for numbers


@dataclass(frozen=True)
class BayesError:
    """Estimated bounds on the error rate of the best possible classifier.

    A `Bound` gives what it knows of these:

    lower_interval, upper_interval : 95% intervals for each bound's sampling noise. They leave out
        its bias, unless the estimator's own intervals allow for that.
    estimate : a best guess, by default halfway between the bounds.
    reached : a classifier's error on rows that it had not seen, if one was trained.
    predictions : that classifier's answer for each row, from a fit without the row.
    predict : its answers for a `Sample` of new rows.

    `bayes_error` adds these:

    baseline : the error of always answering with the largest class.
    rows, columns, classes, subjects : how many were used.
    """

    lower: float
    upper: float
    _: KW_ONLY
    lower_interval: tuple[float, float] = (0.0, 1.0)
    upper_interval: tuple[float, float] = (0.0, 1.0)
    estimate: float = math.nan
    reached: float | None = None
    predictions: Indices | None = field(default=None, repr=False, compare=False)
    predict: Callable[[Sample], Indices] | None = field(default=None, repr=False, compare=False)
    warnings: tuple[str, ...] = ()
    baseline: float = math.nan
    rows: int = 0
    columns: int = 0
    classes: int = 0
    subjects: int | None = None

    def __post_init__(self) -> None:
        if not self.lower <= self.upper:
            raise ValueError(f"the lower bound, {self.lower:g}, is above the upper, {self.upper:g}")
        if math.isnan(self.estimate):
            object.__setattr__(self, "estimate", (self.lower + self.upper) / 2)


@dataclass(frozen=True, eq=False)
class Bound(Entrant):
    """`function(X, y)` gives (lower, upper) bounds on the Bayes error, or a `BayesError`.

    With `takes_samples`, X is a `Sample`, with its categories, missing values and groups.
    """

    function: Callable[..., tuple[float, float] | BayesError]
    _: KW_ONLY
    takes_samples: bool = False

    def __call__(self, X: Array | Sample, y: Indices, context: Context) -> tuple[float, float]:
        found = self.bounds(X, y, context)
        return found.lower, found.upper

    def bounds(self, X: Array | Sample, y: Indices, context: Context) -> BayesError:
        rows = Sample.of(X) if self.takes_samples else X
        found = with_context(self.function)(rows, y, context=context)
        if isinstance(found, BayesError):
            return found
        lower, upper = found
        return BayesError(float(lower), float(upper))


@dataclass(frozen=True, eq=False)
class Selection:
    """The indices of some columns, best first.

    steps : named figures, each with a value for every column in `order`; `legend` explains them.
    useful : how many of the first columns clearly help, if the method can tell.
    """

    order: Indices
    _: KW_ONLY
    steps: Mapping[str, Array] = field(default_factory=dict)
    legend: str = ""
    useful: int | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Selector(Entrant):
    """`function(X, y, n_features, X_target)` gives column indices, best first, or a `Selection`.

    `X_target` holds unlabelled rows of the domain to be predicted, or is None. `per_domain` asks
    for each domain to be standardised by itself, for the selection and the classifier after it.
    With `takes_samples`, X and X_target are `Sample`s, in which a category is one column.
    """

    function: Callable[..., Sequence[int] | Indices | Selection]
    _: KW_ONLY
    per_domain: bool = False
    takes_samples: bool = False
    takes_numbers: bool = False

    def __call__(
        self,
        X: Array | Sample,
        y: Labels,
        n_features: int,
        X_target: Array | Sample | None,
        context: Context,
    ) -> Indices:
        return self.selection(X, y, n_features, X_target, context).order

    def selection(
        self,
        X: Array | Sample,
        y: Labels,
        n_features: int,
        X_target: Array | Sample | None,
        context: Context,
    ) -> Selection:
        if self.takes_samples:
            X, X_target = Sample.of(X), None if X_target is None else Sample.of(X_target)
        found = with_context(self.function)(X, y, n_features, X_target, context=context)
        found = found if isinstance(found, Selection) else Selection(np.asarray(found))
        order, columns = found.order.astype(np.intp), (X.values if isinstance(X, Sample) else X)[0]
        valid = np.intersect1d(order[:n_features], np.arange(len(columns)))
        if order.ndim != 1 or len(valid) < n_features:
            raise ValueError(
                f"{self.name} must give {n_features} different column indices below {len(columns)}"
            )
        return replace(found, order=order)


@dataclass(frozen=True, eq=False)
class Splitter(Entrant):
    """`function(X, y, test_size)` gives the indices of the test rows; `test_size` is a share.

    Without `takes_numbers`, a numeric label comes as classes between its quantiles.
    """

    function: Callable[..., Sequence[int] | Indices]
    _: KW_ONLY
    takes_numbers: bool = False

    def __call__(self, X: Array, y: Labels, test_size: float, context: Context) -> Indices:
        test = np.asarray(with_context(self.function)(X, y, test_size, context=context), np.intp)
        if test.ndim != 1 or len(np.intersect1d(test, np.arange(len(X)))) < len(test):
            raise ValueError(f"{self.name}'s test rows must be distinct indices into X")
        return test
