"""Compare two samples, or several with one."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, fields, replace
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.context import Context
from divbench._support.errors import InputError
from divbench._support.stages import stage
from divbench.api.diff.additivity import additive_js
from divbench.api.diff.changes import change_in_words
from divbench.api.diff.columns import Marginal, Tally
from divbench.api.diff.copies import share_of_copies
from divbench.api.diff.outlines import outline
from divbench.api.diff.page import MOST_ROWS
from divbench.api.diff.pairs import Link, changed_links
from divbench.api.diff.result import Diff, Diffs
from divbench.api.diff.score_tests import LEVEL, Sides, holm
from divbench.api.diff.scoring import DEFAULT_RATIO, Scored, read_given
from divbench.api.diff.subgroups import Subgroup, subgroups
from divbench.api.estimate import (
    Estimation,
    Missing,
    Result,
    Ties,
    choose_estimators,
    refuse_if_none_applies,
)
from divbench.catalog.registry import PluginPaths, load_catalog
from divbench.data.matched import Matched
from divbench.data.sample import Sample
from divbench.learn.pooling import Pool

DEFAULT_ESTIMATOR = "js-auto"
MOST_TABLES = 200

# Rows a side: for the columns and the subgroups' shares, and for the models and searches.
_MOST_TALLIED, _MOST_MODELLED = 200_000, 20_000
_SEARCHED_FOLDS = 3  # of the pool's five; the others confirm
_MOST_DRAWN = 24


def diff(
    p: Any,
    q: Any,
    *,
    subject: Any = None,
    serial: bool = False,
    standardize: bool = False,
    ties: Ties = "auto",
    missing: Missing = "keep",
    seed: int = 0,
    plugins: PluginPaths = (),
) -> Diff:
    """Say how sample `q` differs from sample `p`: overall, in which columns and in which rows.

    One cross-fitted model of log(p / q) gives the Jensen-Shannon divergence, (KL(p, m) + KL(q, m))
    / 2 with m = (p + q) / 2 (Lin, 1991, IEEE Trans. Inf. Theory 37), and each row's score.

    p, q : arrays of shape (n, d) and (m, d), or data frames. They and the options are those of
        `estimate`, except that gaps are kept by default.

    See `Diff` for what it holds. A notebook shows it as a page.

    >>> diff(last_year, this_year).columns.head()  # doctest: +SKIP
    """
    settings = Settings(standardize, ties, seed, plugins)
    matched = read_given(p, q, subject, serial, missing, seed)
    return compare(matched, ("P", "Q"), (len(p), len(q)), settings)


def diff_many(
    p: Any,
    tables: Mapping[Any, Any],
    *,
    subject: Any = None,
    serial: bool = False,
    standardize: bool = False,
    ties: Ties = "auto",
    missing: Missing = "keep",
    seed: int = 0,
    plugins: PluginPaths = (),
) -> Diffs:
    """`diff` of each of the named `tables` from `p`, with Bonferroni's correction for their number.

    `subject` is a column's name, or an array of ids for `p` followed by one for each table.

    >>> diff_many(reference, dict(list(later.groupby("month")))).to_frame()  # doctest: +SKIP
    """
    if not isinstance(tables, Mapping):
        raise InputError("tables must be a dict from names to tables, as in {'March': frame}")
    check_names([str(name) for name in tables])
    subjects = [subject] * len(tables)
    if subject is not None and not isinstance(subject, str):
        if len(subject) != 1 + len(tables):
            raise InputError("subject takes a column's name, or ids for p and then for each table")
        subjects = [(subject[0], each) for each in subject[1:]]
    settings, found = Settings(standardize, ties, seed, plugins, len(tables)), {}
    for (name, q), ids in zip(tables.items(), subjects, strict=True):
        try:
            matched = read_given(p, q, ids, serial, missing, seed)
            found[str(name)] = compare(matched, ("P", str(name)), (len(p), len(q)), settings)
        except InputError as error:
            raise type(error)(f"with {name} as Q: {error}") from None
    return Diffs(found)


def check_names(names: Sequence[str]) -> None:
    """Of the tables to compare with one reference."""
    if not 1 <= len(names) <= MOST_TABLES:
        raise InputError(
            f"from 1 to {MOST_TABLES} tables or groups can be compared with the first,"
            f" not {len(names):,}"
        )
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"the table {repeated[0]} is named twice")


@dataclass(frozen=True)
class Settings:
    """`tables` is how many comparisons the error rates must cover."""

    standardize: bool
    ties: str
    seed: int
    plugins: PluginPaths
    tables: int = 1


def compare(
    matched: Matched, names: tuple[str, str], lengths: tuple[int, int], settings: Settings
) -> Diff:
    """`lengths` are the inputs' numbers of rows, of which the samples may hold only some."""
    with stage("estimating js", parts=5) as progress:
        estimate, scored = _fit(matched, settings)
        progress.advance("comparing columns")
        context = Context(settings.seed)
        pool = _pool(scored.fitted, context.generator("diff pool"))
        sides, modelled = Sides(pool.in_p, pool.units), _first_rows(pool.in_p, _MOST_MODELLED)
        marginals, p_values = _marginals(pool, sides, matched.names, settings.tables)
        count = int(np.count_nonzero(p_values <= LEVEL))
        changed = marginals[:count]

        progress.advance("seeking pairs and subgroups")
        explained, links, rules = None, [], []
        differs = estimate.p_value is not None and estimate.p_value <= LEVEL
        if differs:
            in_p, folds = pool.in_p[modelled], pool.folds[modelled]
            additive = additive_js(changed, marginals[count:], modelled, in_p, folds)
            additive = max([additive, *(each.js for each in changed)])
            explained = round(additive / estimate.value, 6) if additive < estimate.value else 1.0
            tallies = [each.tally for each in marginals]
            links = changed_links(tallies, modelled, sides.take(modelled), settings.tables)
        if differs or changed:
            is_searched = pool.folds[modelled] < _SEARCHED_FOLDS
            searched, confirming = modelled[is_searched], modelled[~is_searched]
            rules = subgroups(marginals, count, sides, searched, confirming, settings.tables)

        progress.advance("seeking copies")
        p, q = matched.samples
        copies = share_of_copies(scored.p_without_repeats(), q, context.generator("diff copies"))

        progress.advance("scoring rows")
        log_ratio = scored.log_ratios(lengths)

    changes = [change_in_words(each.tally) for each in changed] + [""] * (len(marginals) - count)
    columns = [
        (each.tally.column.name, each.js, p_value, change)
        for each, p_value, change in zip(marginals, p_values.tolist(), changes, strict=True)
    ]
    return Diff(
        estimate=estimate,
        explained=explained,
        columns=pd.DataFrame(columns, columns=["column", "js", "p_value", "change"]),
        pairs=_frame(links, Link),
        subgroups=_frame(rules, Subgroup),
        log_ratio=log_ratio,
        copies=copies,
        names=names,
        _outlines={each.tally.column.name: outline(each.tally) for each in changed[:_MOST_DRAWN]},
        _telling_rows=(_telling(p, log_ratio[0], 1), _telling(q, log_ratio[1], -1)),
    )


def _fit(matched: Matched, settings: Settings) -> tuple[Result, Scored]:
    """The estimator and the ratio share one fit, through the context's memo."""
    (estimator,) = choose_estimators([DEFAULT_ESTIMATOR], settings.plugins)
    estimation = Estimation(matched, settings.standardize, settings.ties, settings.seed)
    estimate = estimation.run(estimator)
    refuse_if_none_applies([estimate])
    fitted = estimation.pair.exact
    ratio = load_catalog(settings.plugins).ratios[DEFAULT_RATIO]
    fit = ratio(fitted.samples[0], fitted.samples[1], estimation.context)
    if settings.standardize:  # changes are told in the table's own units
        fitted = replace(estimation.pair, standardize=False).exact
    return _among(estimate, settings.tables), Scored(matched, fitted, fit)


def _among(estimate: Result, tables: int) -> Result:
    """With the p-value and the interval that hold for so many tables at once."""
    if tables == 1 or estimate.p_value is None or estimate.interval is None:
        return estimate
    value, (low, high), quantile = estimate.value, estimate.interval, NormalDist().inv_cdf
    stretch = quantile(LEVEL / 2 / tables) / quantile(LEVEL / 2)
    p_value = min(estimate.p_value * tables, 1.0)
    low = max(value - stretch * (value - low), 0.0) if p_value <= LEVEL else 0.0
    high = min(value + stretch * (high - value), math.log(2))
    return replace(estimate, interval=(low, high), p_value=p_value)


def _pool(fitted: Matched, rng: np.random.Generator) -> Pool:
    p, q = (
        each.take(np.sort(rng.permutation(len(each))[:_MOST_TALLIED]))
        if len(each) > _MOST_TALLIED
        else each
        for each in fitted.samples
    )
    return Pool.of(p, q, rng)


def _first_rows(in_p: Mask, most: int) -> Indices:
    return np.sort(np.concatenate([np.flatnonzero(side)[:most] for side in (in_p, ~in_p)]))


def _marginals(
    pool: Pool, sides: Sides, names: Sequence[str], tables: int
) -> tuple[list[Marginal], Array]:
    """With their adjusted p-values: those that changed first, each kind by its divergence."""
    found = [
        Marginal.of(Tally.of(column, values, pool.in_p), sides)
        for column, values in zip(pool.sample.columns, pool.sample.values.T, strict=True)
    ]
    p_values = np.minimum(holm([each.p_value for each in found]) * tables, 1)
    if pool.design.are_too_few:  # the estimate's caveat says so
        p_values[:] = 1
    found = [e if p <= LEVEL else e.unchanged() for e, p in zip(found, p_values, strict=True)]
    places = {name: j for j, name in enumerate(names)}
    by_place = [places[each.tally.column.name] for each in found]
    by_size = [-round(each.js, 9) for each in found]
    order = np.lexsort(np.array([by_place, by_size, p_values > LEVEL]))
    return [found[j] for j in order], p_values[order]


def _frame(records: Sequence[Any], kind: type) -> pd.DataFrame:
    types = {each.name: float if each.type == "float" else str for each in fields(kind)}
    return pd.DataFrame(map(astuple, records), columns=list(types)).astype(types)


def _telling(sample: Sample, log_ratio: Array, sign: int) -> pd.DataFrame:
    """The rows most typical of their own sample, after their place and their score."""
    chosen = sample.take(np.argsort(-sign * log_ratio[sample.rows], kind="stable")[:MOST_ROWS])
    frame = chosen.to_frame()
    frame.insert(0, "log ratio", log_ratio[chosen.rows].round(2), allow_duplicates=True)
    frame.insert(0, "row", chosen.rows + 1, allow_duplicates=True)
    return frame
