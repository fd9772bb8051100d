"""How well any classifier could do on a table, and on rows of another domain."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from divbench._support.context import Context
from divbench._support.errors import InputError, NotApplicable
from divbench._support.notes import Caveat
from divbench._support.stages import stage
from divbench.api.classes import Classes, check_subjects, checked_arrays, warnings_of_ids
from divbench.api.dp_bounds import error_bounds, shift_floor, shift_term, stacked_domains
from divbench.api.dp_checks import (
    FEWEST_TRUSTED_ROWS,
    doubts_about,
    finite_rate,
    noise_interval,
)
from divbench.api.reweighting import Reweighted
from divbench.catalog.registry import load_catalog
from divbench.contracts import Array, BayesError, Bound, Estimator
from divbench.data.frames.inputs import read_classified
from divbench.data.matched import Classified

DEFAULT_ESTIMATOR = "bayes-auto"
DEFAULT_DP_ESTIMATOR = "dp-mst"
DEFAULT_RATIO = "auto"


@dataclass(frozen=True)
class TargetError:
    """`upper` = `source` + `shift` bounds the target error of the source's best classifier.

    All of it assumes that the label follows the columns by the same rule in both domains.
    `shift_floor` is what `shift` averages under `dp-mst` at these sizes when nothing has shifted.
    `bounds` is what `bayes_error` gives for the source.

    If the estimator trained a classifier, `reweighted` is its held-out error on the source,
    weighted to resemble the target. `unlike` is the share of the target's rows that are unlike any
    in the source; from a half, `reweighted` is None. The 95% `reweighted_interval` allows for them.
    """

    upper: float
    source: float
    shift: float
    shift_floor: float
    warnings: tuple[str, ...]
    _: KW_ONLY
    reweighted: float | None = None
    reweighted_interval: tuple[float, float] | None = None
    unlike: float | None = None
    bounds: BayesError | None = None


def bayes_error(
    X: Any,
    y: Any,
    *,
    estimator: str | Bound | Estimator = DEFAULT_ESTIMATOR,
    standardize: bool = True,
    ties: str = "auto",
    missing: str = "refuse",
    subject: Any = None,
    seed: int = 0,
) -> BayesError:
    """Bound the Bayes error, E[1 - max over k of P(y = k | X)]: the least that any classifier has.

    X : an array or data frame of shape (rows, columns). y : a class for each row.
    estimator : by default, stacked classifiers; or any estimator of `dp`, for the bounds of
        Berisha, Wisler, Hero and Spanias (2016). Only those depend on `standardize`.
    missing : "refuse", "keep", "drop" or "impute".
    subject : a column's name, or an id for each row. The error is then that on new subjects.

    >>> from sklearn.datasets import load_wine
    >>> bayes_error(*load_wine(return_X_y=True)).upper < 0.1
    True
    """
    chosen, context = _chosen(estimator), Context(seed)
    table = read_classified(X, y, missing=missing, subject=subject, rng=context.rng)
    return _bounded(chosen, Classes.of(table, standardize, ties, context.rng), context)[0]


def target_error(
    X: Any,
    y: Any,
    X_target: Any,
    *,
    estimator: str | Bound | Estimator = DEFAULT_ESTIMATOR,
    standardize: bool = True,
    ties: str = "auto",
    missing: str = "refuse",
    subject: Any = None,
    seed: int = 0,
) -> TargetError:
    """The error on unlabelled rows `X_target` of a classifier learnt from `X` and `y`.

    The bound is the source's upper bound plus 2 sqrt(Dp(source, target)), after Berisha, Wisler,
    Hero and Spanias (2016). The estimate weights each of the source's held-out mistakes by
    target(x) / source(x). `X_target` has X's columns; the rest is as for `bayes_error`.

    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> target_error(X[::2], y[::2], X[1::2]).reweighted < 0.1
    True
    """
    if X_target is None:
        raise InputError("X_target is None; pass the target's rows, or use bayes_error")
    chosen, context = _chosen(estimator), Context(seed)
    rng = context.generator("domains")
    domains = read_classified(X, y, X_target, missing=missing, subject=subject, rng=rng)
    both = Classes.of(domains, standardize, ties, rng)
    assert both.arrays.X_target is not None
    source, target = both.arrays.X, both.arrays.X_target
    if both.sample.subjects is not None:
        # A subject's rows are each other's neighbours, which the tree would take for a shift.
        rng = context.generator("one row a subject")
        order = rng.permutation(len(source))
        source = source[order[np.unique(both.sample.subjects[order], return_index=True)[1]]]
    rows, sides = stacked_domains(source, target, context.generator("subsample"))
    by_dp = chosen if isinstance(chosen, Estimator) else _default_dp()
    between_domains = finite_rate(by_dp, rows, sides, context.child("domains"))
    shift = shift_term(between_domains.value)

    # Read without the target, so that the bounds are `bayes_error`'s.
    table = read_classified(X, y, missing=missing, subject=_of_source(subject), rng=context.rng)
    alone = Classes.of(table, standardize, ties, context.rng)
    bounds, mistakes = _bounded(chosen, alone, context)
    # The account of the ties in both tables covers the source's.
    on_source = [text for text in bounds.warnings if not text.startswith("ties=")]
    warnings = [*both.arrays.warnings, *on_source, *between_domains.warnings]
    found = TargetError(
        bounds.upper + shift, bounds.upper, shift, shift_floor(len(rows)), (), bounds=bounds
    )
    if found.upper >= 1:
        warnings.append(
            f"the bound on the target error is {found.upper:.2f}; at 1 or more it tells"
            " nothing. Columns that differ less between the domains would lower it"
        )
    if mistakes is not None:
        try:
            moved = _reweighted(domains, alone, mistakes, context.child("reweighting"))
        except NotApplicable as reason:
            warnings.append(f"no reweighted error, with the source as P and target as Q: {reason}")
        else:
            warnings += moved.warnings
            found = replace(
                found,
                reweighted=moved.error,
                reweighted_interval=moved.interval,
                unlike=moved.unlike,
            )
    return replace(found, warnings=tuple(dict.fromkeys(warnings)))


def parametric_bounds(
    X: Any,
    y: Any,
    bounds: Sequence[str | Bound] = ("bhattacharyya", "chernoff", "mahalanobis"),
    *,
    ties: str = "auto",
    seed: int = 0,
) -> dict[str, tuple[float, float] | NotApplicable]:
    """Each `Bound`'s (lower, upper) on the Bayes error of `y` given `X`, or why it has none."""
    context = Context(seed)
    sample = checked_arrays(read_classified(X, y, rng=context.rng), True, ties, context.rng)
    found: dict[str, tuple[float, float] | NotApplicable] = {}
    for bound in load_catalog().select_entrants(bounds, (Bound,)):
        try:
            found[bound.name] = bound(sample.X, sample.y, context)
        except NotApplicable as reason:
            found[bound.name] = reason
    return found


def _default_dp() -> Estimator:
    return load_catalog().select_entrants([DEFAULT_DP_ESTIMATOR], (Estimator,))[0]


def _chosen(wanted: str | Bound | Estimator) -> Bound | Estimator:
    """Of the estimators, only those of one measure give bounds."""
    found = load_catalog().entrant(wanted) if isinstance(wanted, str) else wanted
    measure = _default_dp().measure
    if isinstance(found, Bound) and found.takes_samples:
        return found
    if isinstance(found, Estimator) and found.measure == measure:
        return found
    raise InputError(
        f"{getattr(found, 'name', found)!r} is not an estimator of {measure}, or a bound that takes"
        f" samples; try {DEFAULT_ESTIMATOR} or {DEFAULT_DP_ESTIMATOR}"
    )


def _of_source(subject: Any) -> Any:
    """`subject` may hold an array of ids for each domain."""
    return subject[0] if isinstance(subject, tuple | list) and np.ndim(subject[0]) else subject


@stage("bounding the error")
def _bounded(
    chosen: Bound | Estimator, table: Classes, context: Context
) -> tuple[BayesError, Array | None]:
    """The bounds, and each row's held-out mistake if a classifier was trained."""
    y, subjects = table.arrays.y, table.sample.subjects
    if subjects is not None:
        check_subjects(table.arrays, subjects)
    unbounded = BayesError(
        0.0,
        1.0,
        baseline=float(1 - np.bincount(y).max() / len(y)),
        rows=len(y),
        columns=len(table.arrays.columns),
        classes=len(table.arrays.classes),
        warnings=(),
        subjects=None if subjects is None else len(np.unique(subjects)),
    )
    if isinstance(chosen, Bound):
        found, mistakes = _by_bound(chosen, table, unbounded, context)
    else:
        found, mistakes = _by_dp(chosen, table, unbounded, context), None
    doubts = warnings_of_ids(table.sample, y)
    if len(y) < FEWEST_TRUSTED_ROWS:
        doubts.append(f"{len(y)} rows are too few to trust these bounds")
    return replace(found, warnings=(*found.warnings, *doubts)), mistakes


def _by_bound(
    bound: Bound, table: Classes, unbounded: BayesError, context: Context
) -> tuple[BayesError, Array | None]:
    sample, y, order = table.in_content_order()
    found = bound.bounds(sample, y, context.child("classes"))
    mistakes = None
    if found.predictions is not None:
        mistakes = np.where(found.predictions < 0, np.nan, found.predictions != y)[
            np.argsort(order)
        ]
    bounds = replace(
        found,
        **{name: getattr(unbounded, name) for name in ("baseline", "rows", "classes", "subjects")},
        columns=len(np.unique(table.arrays.column_indices)),
        warnings=(*table.notes, *map(Caveat, found.warnings)),
        predictions=None,
    )
    return bounds, mistakes


def _by_dp(
    estimator: Estimator, table: Classes, unbounded: BayesError, context: Context
) -> BayesError:
    sample, subjects = table.arrays, table.sample.subjects
    if subjects is not None and estimator.crossing_rate is not _default_dp().crossing_rate:
        raise InputError(
            f"{estimator.name} cannot allow for subjects here; use {DEFAULT_ESTIMATOR} or"
            f" {DEFAULT_DP_ESTIMATOR}"
        )
    rate = finite_rate(estimator, sample.X, sample.y, context.child("classes"), subjects)
    interval = rate.interval or noise_interval(estimator, table, rate.value, context)
    lower, upper = error_bounds(rate.value, len(sample.classes))
    least, most = (error_bounds(end, len(sample.classes)) for end in interval)
    doubts = doubts_about(estimator, table, lower, most[1], context)
    return replace(
        unbounded,
        lower=lower,
        upper=upper,
        lower_interval=(least[0], most[0]),
        upper_interval=(least[1], most[1]),
        warnings=(*sample.warnings, *rate.warnings, *doubts),
        estimate=(lower + upper) / 2,
    )


@stage("reweighting to the target")
def _reweighted(
    domains: Classified, alone: Classes, mistakes: Array, context: Context
) -> Reweighted:
    _, in_domains, in_alone = np.intersect1d(domains.rows, alone.arrays.rows, return_indices=True)
    source, target = domains.matched.samples
    source = source.take(in_domains)
    units = np.arange(len(source)) if source.subjects is None else source.subjects
    fit = load_catalog().ratios[DEFAULT_RATIO](source, target, context)
    return Reweighted.of(mistakes[in_alone], units, fit)
