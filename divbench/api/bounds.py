"""How well any classifier could do on a table, and on rows of another domain."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from divbench._support.context import Context, metered
from divbench._support.errors import InputError, NotApplicable
from divbench._support.notes import Caveat, Routine
from divbench._support.options import Options
from divbench._support.stages import stage
from divbench.api.dp_bounds import estimated_rate, shift_floor, shift_term, stacked_domains
from divbench.api.labelled import LabelledTable
from divbench.api.methods import method_of, offered
from divbench.api.reweighting import reweighted_error
from divbench.catalog.registry import load_catalog
from divbench.contracts import BayesError, Bound, Estimator, Indices, Sample
from divbench.data import prepare_labelled
from divbench.data.copies import row_hashes
from divbench.learn.proportions import error_rate, wilson

DEFAULT_ESTIMATOR = "bayes-auto"
DEFAULT_DP_ESTIMATOR = "dp-mst"
DEFAULT_RATIO = "auto"
_FEWEST_TRUSTED_ROWS = 50
_UNLIKE_SHARE_TO_WARN_OF = 0.02


@dataclass(frozen=True)
class TargetError:
    """The error on a target domain of a classifier that was learnt on the source.

    upper : the bound `source` + `shift` + `rule` of Berisha, Wisler, Hero and Spanias (2016).
    shift_floor : what `shift` averages under `dp-mst` at these sizes when nothing has shifted.
    bounds : what `bayes_error` gives for the source.

    If the estimator trained a classifier:

    reweighted : its held-out error on the source, weighted to resemble the target. This is its
        error there if the label follows the columns by the same rule in both domains.
    unlike : the share of the target's rows that are unlike any in the source. From a half,
        `reweighted` is None. The 95% `reweighted_interval` allows for them.

    If the target has labels:

    observed, observed_interval : a classifier's error on those rows, and its 95% interval.
    rule : how far that exceeds the reweighted error, or else 0, as it is taken to be without them.
    """

    upper: float
    source: float
    shift: float
    shift_floor: float
    warnings: tuple[str, ...]
    _: KW_ONLY
    bounds: BayesError
    reweighted: float | None = None
    reweighted_interval: tuple[float, float] | None = None
    unlike: float | None = None
    observed: float | None = None
    observed_interval: tuple[float, float] | None = None
    rule: float = 0.0

    @property
    def is_informative(self) -> bool:
        """Whether `upper` is below the source's `baseline`, the error of guessing."""
        return self.upper < self.bounds.baseline


def bayes_error(
    X: Any,
    y: Any,
    *,
    estimator: str | Bound | Estimator = DEFAULT_ESTIMATOR,
    standardize: bool = True,
    ties: str = "auto",
    missing: str = "keep",
    subject: Any = None,
    seed: int = 0,
) -> BayesError:
    """Bound the Bayes error, E[1 - max over k of P(y = k | X)]: the least that any classifier has.

    X : an array or data frame of shape (rows, columns). y : a class for each row.
    estimator : any `Bound`, by default stacked classifiers; or any estimator of `dp`, for the
        bounds of Berisha, Wisler, Hero and Spanias (2016). The default ignores `standardize`.
    missing : "keep", "refuse", "drop" or "impute".
    subject : a column's name, or an id for each row. The error is then that on new subjects.

    >>> from sklearn.datasets import load_wine
    >>> bayes_error(*load_wine(return_X_y=True)).upper < 0.1
    True
    """
    options, bound, context = Options.among(locals()), method_of(Bound, estimator), Context(seed)
    return _bounds(bound, _read(X, y, None, options, context), options, context)


def target_error(
    X: Any,
    y: Any,
    X_target: Any,
    y_target: Any = None,
    *,
    estimator: str | Bound | Estimator = DEFAULT_ESTIMATOR,
    standardize: bool = True,
    ties: str = "auto",
    missing: str = "keep",
    subject: Any = None,
    seed: int = 0,
) -> TargetError:
    """The error on the rows `X_target` of a classifier learnt from `X` and `y`.

    `X_target` has X's columns. `y_target` has its labels, if they are known; some may be missing.
    The rest is as for `bayes_error`.

    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> found = target_error(X[::2], y[::2], X[1::2], y[1::2])
    >>> found.reweighted < 0.1 and found.observed < 0.1
    True
    """
    if X_target is None:
        raise InputError("X_target is None; pass the target's rows, or use bayes_error")
    options, bound, context = Options.among(locals()), method_of(Bound, estimator), Context(seed)
    table = _read(X, y, X_target, options, context)
    assert table.target is not None
    labels = None if y_target is None else table.target_codes(y_target, X_target)
    bounds = _bounds(bound, table, options, context)
    shift, floor, notes = _shift(table, estimator, options, context.child("domains"))
    found = TargetError(bounds.upper + shift, bounds.upper, shift, floor, (), bounds=bounds)

    classifier = bounds
    if labels is not None and (bounds.predict is None or bounds.predictions is None):
        classifier = _bounds(method_of(Bound, DEFAULT_ESTIMATOR), table, options, context)
    if classifier.predictions is not None:
        found = _with_reweighting(found, table, classifier.predictions != table.y, context)
    if labels is not None:
        found = _with_labels(found, table, labels, classifier)
    if not found.is_informative:
        notes.append(Routine("the paper's bound for the target tells nothing at this shift"))
    return replace(
        found, warnings=tuple(dict.fromkeys([*bounds.warnings, *found.warnings, *notes]))
    )


def _read(X: Any, y: Any, X_target: Any, options: Options, context: Context) -> LabelledTable:
    table = LabelledTable.read(X, y, X_target, options, context.rng)
    if table.classes is None:
        raise InputError(
            f"the label looks continuous: {len(np.unique(table.y)):,} different numbers in"
            f" {len(table.y):,} rows; bin it into classes, or declare it categorical"
        )
    table.check_predictable()
    return table.with_classes_by_content()


@stage("bounding the error")
def _bounds(bound: Bound, table: LabelledTable, options: Options, context: Context) -> BayesError:
    sample, y, notes = table.sample, table.y.astype(np.intp), [*table.notes]
    rows: Sample | Any = sample
    given, preparation = y, _preparation(options)
    if not bound.takes_samples:
        rng = context.generator("arrays")
        used = _one_row_a_subject(sample, rng)
        if len(used) < len(y):
            notes.append(Caveat(f"{bound.name} knows no subjects, so it got one row of each"))
        arrays = prepare_labelled(sample.take(used), y[used], rng=rng, **preparation)
        rows, given, notes = arrays.X, arrays.y, [*notes, *arrays.warnings]
    bound = offered(bound, **preparation)
    found, _, said = metered(context.child("classes"), lambda own: bound.bounds(rows, given, own))
    notes += [*said, *found.warnings, *table.id_warnings()]
    if phrase := table.lone_classes()[1]:
        notes.append(Caveat(f"{phrase}, which no classifier can learn from the others"))
    if len(y) < _FEWEST_TRUSTED_ROWS:
        notes.append(f"{len(y)} rows are too few to trust these bounds")
    if not bound.takes_samples:  # its classifier knows only the arrays
        found = replace(found, predictions=None, predict=None)
    return replace(
        found,
        warnings=tuple(dict.fromkeys(notes)),
        baseline=error_rate(y != np.bincount(y, sample.weights).argmax(), sample)[0],
        rows=len(y),
        columns=len(sample.columns),
        classes=int(y.max()) + 1,
        subjects=None if sample.subjects is None else len(np.unique(sample.subjects)),
    )


def _preparation(options: Options) -> dict[str, Any]:
    return {"standardize": options.standardize, "ties": options.ties}


def _one_row_a_subject(sample: Sample, rng: np.random.Generator) -> Indices:
    """A subject's rows are each other's neighbours, which a method must not take for evidence."""
    if sample.subjects is None:
        return np.arange(len(sample))
    order = rng.permutation(len(sample))
    return np.sort(order[np.unique(sample.subjects[order], return_index=True)[1]])


def _shift(
    table: LabelledTable, wanted: Any, options: Options, context: Context
) -> tuple[float, float, list[str]]:
    """The bound's term 2 sqrt(Dp(source, target)), its mean where nothing shifts, and warnings."""
    catalog = load_catalog()
    estimator = catalog.entrants.get(wanted) if isinstance(wanted, str) else wanted
    if not isinstance(estimator, Estimator):
        estimator = catalog.select_entrants([DEFAULT_DP_ESTIMATOR], (Estimator,))[0]
    source = table.take(_one_row_a_subject(table.sample, context.rng))
    arrays = prepare_labelled(
        source.sample, source.y, table.target, rng=context.rng, **_preparation(options)
    )
    assert arrays.X_target is not None
    rows, sides = stacked_domains(arrays.X, arrays.X_target, context.rng)
    rate = estimated_rate(estimator, rows, sides, context)
    if not np.isfinite(rate.value):
        raise NotApplicable(f"{estimator.name} gave no finite estimate on these rows")
    return shift_term(rate.value), shift_floor(len(rows)), list(rate.warnings)


@stage("reweighting to the target")
def _with_reweighting(
    found: TargetError, table: LabelledTable, mistakes: Any, context: Context
) -> TargetError:
    assert table.target is not None
    try:
        fit = load_catalog().ratios[DEFAULT_RATIO](table.sample, table.target, context)
    except NotApplicable as reason:
        warning = f"no reweighted error, with the source as P and target as Q: {reason}"
        return replace(found, warnings=(warning,))
    error, interval, unlike = reweighted_error(mistakes, table.sample, fit)
    caveat = Caveat(f"{unlike:.0%} of the target's rows are unlike any in the source")
    warnings = (caveat,) * (unlike >= _UNLIKE_SHARE_TO_WARN_OF)
    return replace(
        found, reweighted=error, reweighted_interval=interval, unlike=unlike, warnings=warnings
    )


def _with_labels(
    found: TargetError, table: LabelledTable, labels: Indices, classifier: BayesError
) -> TargetError:
    assert table.target is not None
    assert table.classes is not None
    assert classifier.predict is not None
    assert classifier.predictions is not None
    known = labels >= 0
    target, labels = table.target.take(known), labels[known]
    answers = classifier.predict(target)
    # A row that is also in the source gets the answer of a fit that had not seen it.
    hashes, own = row_hashes(table.sample.values), row_hashes(target.values)
    order = np.argsort(hashes)
    same = order[np.minimum(np.searchsorted(hashes, own, sorter=order), len(order) - 1)]
    answers = np.where(hashes[same] == own, classifier.predictions[same], answers)
    observed, rows = error_rate(answers != labels, target)
    interval, notes = wilson(observed, rows), list(found.warnings)
    if not known.all():
        notes.append(Caveat(f"{known.sum():,} of the target's {len(known):,} rows have a label"))
    if (new := np.mean(labels == len(table.classes))) > 0:
        notes.append(Caveat(f"{new:.1%} of the target's labels are classes that the source lacks"))
    expected = classifier.reached if found.reweighted is None else found.reweighted
    rule = max(observed - (expected or 0.0), 0.0)
    return replace(
        found,
        upper=max(found.upper + rule, interval[1]),
        observed=observed,
        observed_interval=interval,
        rule=rule,
        warnings=tuple(notes),
    )
