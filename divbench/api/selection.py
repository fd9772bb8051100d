"""Choose the columns that predict a label, by any `Selector`."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from divbench._support.context import Context, metered
from divbench._support.errors import InputError
from divbench._support.notes import Caveat, Routine
from divbench._support.options import Options
from divbench._support.wording import counted
from divbench.api.labelled import LabelledTable, Seed, seeded
from divbench.api.methods import method_of, offered, with_options
from divbench.contracts import Estimator, Labels, Sample, Selection, Selector
from divbench.contracts.records import asks_for
from divbench.learn.stratified import strata
from divbench.learn.target_encoding import scaled, target_encoded

DEFAULT_METHOD = "select-auto"
_DEFAULT_FEATURES, _FEWEST_ROWS = 10, 4
# A target's column is grossly unlike the source's past this ratio of spreads, or this offset.
_GROSS_RATIO, _GROSS_OFFSET = 5, 3


def select_columns(
    X: Any,
    y: Any,
    n_features: int | None = None,
    *,
    X_target: Any = None,
    method: str | Selector | Estimator = DEFAULT_METHOD,
    subject: Any = None,
    folds: int = 5,
    standardize: bool = True,
    per_domain: bool = False,
    ties: str = "auto",
    missing: str = "keep",
    max_rows: int | None = None,
    seed: Seed = 0,
    **options: Any,
) -> Selection:
    """The columns of `X` that best predict `y`, which holds classes or numbers.

    n_features : how many. By default ten, or all where there are fewer.
    X_target : unlabelled rows of the domain to be predicted.
    method : any `Selector`, with or without "select-", or an estimator of a divergence, which
        then guides a forward search. `options`, such as `alpha`, go to it.
    subject : a column's name, or an id for each row. The columns are then for new subjects.
    folds : for a method that measures its steps on held-out rows; 0 skips that.
    standardize : scale the numbers by X's spread; with `per_domain`, each table's by its own.
    max_rows : use at most this many random rows. The builtin searches take 4000 by default.

    >>> X = np.random.default_rng(0).normal(size=(300, 6))
    >>> select_columns(X, 2 * X[:, 4] + X[:, 1], 2, method="l1").order.tolist()
    [4, 1]
    """
    for name, value in {"standardize": standardize, "per_domain": per_domain}.items():
        if not isinstance(value, bool | np.bool_):
            raise InputError(f"{name} must be True or False, not {value!r}")
    selector, context = with_options(method_of(Selector, method), **options), seeded(seed)
    selector = offered(selector, folds=folds, standardize=standardize, ties=ties)
    selector = replace(selector, per_domain=selector.per_domain or per_domain)
    reading = Options(missing=missing, subject=subject, ties=ties)
    table = LabelledTable.read(X, y, X_target, reading, context.rng, every_column=True)
    table.check_predictable()
    count = _number_to_choose(n_features, len(table.positions))
    notes = [*table.notes, *table.id_warnings()]
    if max_rows is not None:
        if not (isinstance(max_rows, Integral) and max_rows >= _FEWEST_ROWS):
            raise InputError(f"max_rows must be {_FEWEST_ROWS} or more, not {max_rows!r}")
        if asks_for("max_rows", selector.function):
            selector = with_options(selector, max_rows=max_rows)
        elif (rows := len(table.y)) > max_rows:
            notes.append(Routine(f"used a random {max_rows:,} of the {rows:,} rows (max_rows)"))
            table = table.take(np.sort(context.rng.permutation(rows)[:max_rows]))
            table.check_predictable()
    is_lone, phrase = table.lone_classes()
    if phrase:
        notes.append(Caveat(f"{phrase}, so it had no part in the choice"))
        table = table.take(~is_lone)
    if table.sample.subjects is not None and not selector.takes_samples:
        notes.append(Caveat(f"{selector.name} takes each row for a subject of its own"))

    values = np.nan_to_num(table.sample.values, nan=np.inf)
    varying = np.flatnonzero((values != values[0]).any(axis=0))
    if not len(varying):
        raise InputError("every column of X is constant, so there is nothing to choose")
    sample, target = table.sample.select(varying), table.target and table.target.select(varying)
    if target and not selector.per_domain:
        notes += _unlike_scales(sample, target)
    if selector.per_domain or (standardize and not selector.takes_samples):
        sample, target = scaled(sample, target, per_domain=selector.per_domain)
    steps = min(count, len(varying))
    found, _, said = metered(
        context, lambda own: run_selector(selector, sample, table.y, steps, target, own)
    )

    # Constant columns make up the count. They gain nothing, and change no other figure.
    order, rest = table.positions[varying[found.order]], (0, count - steps)
    order = np.append(order, np.delete(table.positions, varying))[:count]
    if steps < count:
        notes.append(f"only {steps} of the columns vary; the rest chosen are constant")
    figures = {
        name: np.pad(each, rest) if name == "gain" else np.pad(each, rest, "edge")
        for name, each in found.steps.items()
    }
    warnings = tuple(dict.fromkeys([*notes, *said, *found.warnings]))
    return replace(found, order=order, steps=figures, warnings=warnings)


def run_selector(
    entrant: Selector | Estimator,
    sample: Sample,
    y: Labels,
    count: int,
    target: Sample | None,
    context: Context,
) -> Selection:
    """`count` columns of a prepared sample, which the entrant gets in the form that it takes."""
    selector = method_of(Selector, entrant)
    y = y if selector.takes_numbers else strata(y)
    if selector.takes_samples:
        found = selector.selection(sample, y, count, target, context)
        order = found.order
    else:
        X, X_target, sources = target_encoded(sample, y, target)
        wanted = count + len(sources) - len(sample.columns)
        found = selector.selection(X.values, y, wanted, X_target and X_target.values, context)
        order = sources[found.order[:wanted]]
    first = np.sort(np.unique(order, return_index=True)[1])[:count]
    steps = {name: np.asarray(each)[first] for name, each in found.steps.items()}
    return replace(found, order=order[first], steps=steps)


def _number_to_choose(wanted: int | None, columns: int) -> int:
    if wanted is None:
        return min(_DEFAULT_FEATURES, columns)
    if not isinstance(wanted, Integral) or wanted < 1:
        raise InputError(f"n_features must be a whole number, 1 or more, not {wanted!r}")
    if wanted > columns:
        raise InputError(
            f"cannot choose {wanted} columns from a table with {columns} feature(s); there"
            f" {'is' if columns == 1 else 'are'} only {counted(columns, 'column')} to choose from"
        )
    return int(wanted)


def _unlike_scales(source: Sample, target: Sample) -> list[str]:
    moved = scaled(source, target)[1]
    assert moved is not None
    numbers = np.ma.masked_invalid(moved.values[:, ~source.is_category])
    ratio, offset = numbers.std(axis=0).filled(1), np.abs(numbers.mean(axis=0).filled(0))
    gross = (ratio > _GROSS_RATIO) | (ratio < 1 / _GROSS_RATIO) | (offset > _GROSS_OFFSET)
    if 2 * gross.sum() <= len(gross):
        return []
    return [
        f"the target's scale is grossly unlike the source's in {gross.sum():,} of {len(gross):,}"
        " columns; check that both have the same units and preprocessing (in a Pipeline, set"
        " transform_input=['X_target'])"
    ]
