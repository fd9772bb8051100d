"""Compare two samples, or several with one."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, fields, replace
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from divbench._support.arrays import Array
from divbench._support.errors import InputError, NotApplicable
from divbench._support.notes import Caveat, Routine
from divbench._support.options import Missing, Options, Ties
from divbench._support.stages import stage
from divbench._support.wording import counted, quoted
from divbench.api.diff.changes import percent
from divbench.api.diff.contrast import MOSTLY_UNCOVERED, NO_OVERLAP
from divbench.api.diff.copies import share_of_copies
from divbench.api.diff.findings import DEFAULT_RATIO, ColumnFinding, Findings
from divbench.api.diff.label_shift import LabelShift, LabelSubgroup
from divbench.api.diff.outcomes import Outcomes
from divbench.api.diff.outlines import outline
from divbench.api.diff.page import MOST_ROWS
from divbench.api.diff.pairs import Pair
from divbench.api.diff.performance import Performance, performance
from divbench.api.diff.result import Diff, Diffs, Scores
from divbench.api.diff.score_tests import LEVEL, two_sided
from divbench.api.diff.subgroups import Subgroup
from divbench.api.diff.verdicts import differs, is_open
from divbench.api.estimate import Estimation, Result, choose_estimators
from divbench.catalog.registry import PluginPaths, load_catalog
from divbench.data.frames.inputs import read_samples, sheet_of
from divbench.data.matched import Matched
from divbench.data.sample import Sample
from divbench.learn.pooling import FEWEST_ROWS

DEFAULT_ESTIMATOR = "js-auto"
MOST_TABLES = 200

_MOST_DRAWN = 24
_LAST_PERMUTATION = 0.002  # a p-value below this had no more extreme permutation
_NOTABLY_UNCOVERED = 0.02
_QUOTED = re.compile(r"""(?<!\w)('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")


def diff(
    p: Any,
    q: Any,
    *,
    given: str | Sequence[str] | None = None,
    weights: Any = None,
    label: str | None = None,
    prediction: str | None = None,
    subject: Any = None,
    serial: bool | None = None,
    standardize: bool = False,
    ties: Ties = "auto",
    missing: Missing = "keep",
    seed: int = 0,
    plugins: PluginPaths = (),
) -> Diff:
    """Say how sample `q` differs from sample `p`: overall, in which columns and in which rows.

    One cross-fitted model of log(p / q) gives the Jensen-Shannon divergence, (KL(p, m) + KL(q, m))
    / 2 with m = (p + q) / 2 (Lin, 1991, IEEE Trans. Inf. Theory 37), and each row's score.

    p, q : arrays of shape (n, d) and (m, d), or data frames.
    label : the column that a model predicts. `q` may lack it.
    prediction : the column with that model's output: an amount, a class, or the probability of
        the greater of two classes.

    The other options are those of `estimate`. See `Diff` for what it holds. A notebook shows it as
    a page.

    >>> rows = np.random.default_rng(0).normal(50, 5, size=(600, 2))
    >>> diff(rows[:300], rows[300:] + [0, 20]).columns["change"][0]
    'median 50.1 to 70.1 (a shift of about +20)'
    """
    options = Options.among(locals())
    found = compare(_read(p, q, "Q", options), options)
    refuse_if_none_is_estimated([found])
    return found


def diff_many(
    p: Any,
    tables: Mapping[Any, Any],
    *,
    given: str | Sequence[str] | None = None,
    weights: Any = None,
    label: str | None = None,
    prediction: str | None = None,
    subject: Any = None,
    serial: bool | None = None,
    standardize: bool = False,
    ties: Ties = "auto",
    missing: Missing = "keep",
    seed: int = 0,
    plugins: PluginPaths = (),
) -> Diffs:
    """`diff` of each of the named `tables` from `p`, with Bonferroni's correction for their number.

    `subject` and `weights` are each a column's name, or an array for `p` followed by one for each
    table. A table that is too small does not stop the others: it is among the result's `unjudged`.

    >>> rows = np.random.default_rng(0).normal(size=(3, 100, 1))
    >>> diff_many(rows[0], {"May": rows[1], "June": rows[2] + 2}).above(0.02)
    ['June']
    """
    options = Options.among(locals())
    if not isinstance(tables, Mapping):
        raise InputError("tables must be a dict from names to tables, as in {'March': frame}")
    check_names([str(name) for name in tables])
    by_table = zip(
        tables.items(),
        _for_each_pair("subject", subject, len(tables)),
        _for_each_pair("weights", weights, len(tables)),
        strict=True,
    )
    found = {}
    for (name, q), ids, own in by_table:
        try:
            pair = _read(p, q, str(name), replace(options, subject=ids, weights=own))
            found[str(name)] = compare(pair, options, len(tables))
        except InputError as error:
            raise type(error)(f"with {name} as Q: {error}") from None
    refuse_if_none_is_estimated(list(found.values()))
    return Diffs(found)


def check_names(names: list[str]) -> list[str]:
    """Of the tables to compare with one reference."""
    if not 1 <= len(names) <= MOST_TABLES:
        raise InputError(
            f"from 1 to {MOST_TABLES} tables or groups can be compared with the first,"
            f" not {len(names):,}"
        )
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"the table {repeated[0]} is named twice")
    return names


def refuse_if_none_is_estimated(diffs: Sequence[Diff]) -> None:
    if all(each.estimate.problem for each in diffs):
        p, q = diffs[0].names
        which = f"with {p} as P and {q} as Q: " * ((p, q) != ("P", "Q"))
        raise NotApplicable(f"{which}{diffs[0].unjudged}")


@dataclass(frozen=True)
class TablePair:
    """P and Q as they were read, from tables of these `lengths`.

    `quotable` is what a note on the page may quote, besides the columns' names in `matched`.
    """

    matched: Matched
    names: tuple[str, str]
    lengths: tuple[int, int]
    outcomes: Outcomes | None = None
    quotable: Sequence[str] = ()


def compare(pair: TablePair, options: Options, tables: int = 1) -> Diff:
    """The error rates hold for so many `tables`. If it cannot be done, that is a `problem`."""
    try:
        if (fewest := min(map(len, pair.matched.samples))) < FEWEST_ROWS:
            whose = "P's " * (fewest < len(pair.matched.samples[1]))
            verb = "is" if fewest == 1 else "are"
            raise NotApplicable(f"{whose}{counted(fewest, 'row')} {verb} too few to judge")
        return _compare(pair, options, tables)
    except NotApplicable as error:
        p, q = pair.matched.samples
        estimate = Result(
            math.nan,
            estimator=DEFAULT_ESTIMATOR,
            measure="js",
            rows=(len(p), len(q)),
            columns=p.names,
            problem=str(error),
        )
        return _diff(pair, estimate, str(error))


def _compare(pair: TablePair, options: Options, tables: int) -> Diff:
    with stage("estimating js", parts=4 + (pair.outcomes is not None)) as progress:
        (estimator,) = choose_estimators([DEFAULT_ESTIMATOR], options.plugins)
        matched = pair.matched
        if pair.outcomes is not None:
            pair.outcomes.check(matched.names)
            matched = pair.outcomes.order_settled(matched)
        estimation = Estimation(matched, options)
        estimate, context = _among(estimation.run(estimator), tables), estimation.context
        if estimate.problem:
            raise NotApplicable(estimate.problem)
        p, q = estimation.matched.samples
        fit = load_catalog(options.plugins).ratios[DEFAULT_RATIO](p, q, context)  # from the memo

        progress.advance("comparing columns")
        findings = Findings(estimation, tables, fit.stack.pool if fit.stack else None)
        outlines = {each.name: outline(each.tally) for each in findings.changed[:_MOST_DRAWN]}

        progress.advance("seeking subgroups")
        found: dict[str, Any] = {}
        notes: list[str] = []
        if differs(estimate):
            additive = findings.additive_js()
            found["explained"] = (
                round(additive / estimate.value, 6) if additive < estimate.value else 1.0
            )
        rules = findings.subgroups() if differs(estimate) or findings.changed else []

        progress.advance("seeking copies")
        copies = share_of_copies(p, q, context.generator("diff copies"))

        if pair.outcomes is not None:
            progress.advance("modelling the label")
            ratios = filter(None, [fit, findings.given_ratio])  # of all the inputs together
            log_ratio = np.sum([np.append(each.p, each.q) for each in ratios], axis=0)
            if (alone := np.mean(log_ratio[len(p) :] < -math.log(NO_OVERLAP))) > _NOTABLY_UNCOVERED:
                notes.append(
                    Caveat(
                        f"{percent(alone)} of Q's rows have inputs unlike any of P's, and about the"
                        " label or the model nothing can be told there"
                    )
                )
            found |= _on_outcomes(estimation, estimate, pair.outcomes, log_ratio, tables)

    read = pair.matched.samples
    pair = replace(pair, quotable=[*pair.quotable, *findings.common_levels()])
    return replace(
        _diff(pair, estimate, _why_unjudged(estimate, found.get("label_shift"), findings), notes),
        columns=_frame(findings.columns, ColumnFinding),
        pairs=_frame(findings.pairs, Pair),
        subgroups=_frame(rules, Subgroup),
        copies=copies or 0.0,
        can_tell_copies=copies is not None,
        _scores=(Scores(pair.lengths[0], p.rows, fit.p), Scores(pair.lengths[1], q.rows, fit.q)),
        _least_left_out=findings.least_left_out,
        _outlines=outlines,
        _telling_rows=(_telling(read[0], fit.p, 1), _telling(read[1], fit.q, -1)),
        **found,
    )


def _on_outcomes(
    estimation: Estimation, estimate: Result, outcomes: Outcomes, log_ratio: Array, tables: int
) -> dict[str, Any]:
    """The fields of a `Diff` that concern the label and the prediction."""
    (p, q), context, name = estimation.matched.samples, estimation.context, outcomes.column.name
    found: dict[str, Any] = {"label": name}
    in_p, in_q = (int(each.sum()) for each in np.split(~np.isnan(outcomes.labels), [len(p)]))
    if in_p < FEWEST_ROWS:
        raise NotApplicable(f"P's {counted(in_p, 'label')} are too few to judge")
    if outcomes.predictions is not None:
        found["performance"] = _frame(performance(p, q, outcomes, log_ratio, context), Performance)
    if in_q >= FEWEST_ROWS:
        shift = LabelShift(p, q, outcomes, log_ratio, context)
        result = replace(estimate, rows=shift.rows, columns=(*p.names, name), given=p.names)
        found["label_shift"] = _among(replace(result, **vars(shift.estimate())), tables)
        if differs(found["label_shift"]):
            found["label_subgroups"] = _frame([*shift.subgroups(tables)], LabelSubgroup)
    return found


def _diff(
    pair: TablePair, estimate: Result, unjudged: str | None, notes: Sequence[str] = ()
) -> Diff:
    """With no findings."""
    names = {quoted(e) for e in (*pair.matched.names, *pair.matched.left_out, *pair.quotable)}
    return Diff(
        estimate=estimate,
        columns=_frame([], ColumnFinding),
        pairs=_frame([], Pair),
        subgroups=_frame([], Subgroup),
        label_subgroups=_frame([], LabelSubgroup),
        unjudged=unjudged,
        names=pair.names,
        given=pair.matched.samples[0].given,
        shareable_notes=tuple(_without_cells(each, names) for each in (*estimate.warnings, *notes)),
        _scores=(Scores(pair.lengths[0]), Scores(pair.lengths[1])),
    )


def _without_cells(note: str, names: set[str]) -> str:
    """With a blank for all that it quotes, but for these names."""

    def blanked(text: str) -> str:
        return _QUOTED.sub(lambda found: found[0] if found[0] in names else "(a value)", text)

    if isinstance(note, Caveat | Routine):
        return type(note)(blanked(note), blanked(note.short))
    return blanked(note)


def _why_unjudged(estimate: Result, label_shift: Result | None, findings: Findings) -> str | None:
    if findings.uncovered > MOSTLY_UNCOVERED:
        return "most rows have no overlap with P's in the given columns, and cannot be judged"
    if not findings.can_test:
        return f"the {estimate.unit}s are too few to judge"
    if is_open(estimate):
        return "js could be anything, so the rows are too few to judge"
    return "the label's rule cannot be judged" if label_shift and is_open(label_shift) else None


def _among(estimate: Result, tables: int) -> Result:
    """With the p-value and the interval that hold for so many tables at once.

    The root of js is about normal, so the lower end moves on that scale. Where the permutations
    ran out, that normal tail takes over from their p-value.
    """
    if tables == 1 or estimate.p_value is None or estimate.interval is None:
        return estimate
    value, (low, high), quantile = estimate.value, estimate.interval, NormalDist().inv_cdf
    z, z_among = (quantile(1 - LEVEL / 2 / each) for each in (1, tables))
    p_value, error = estimate.p_value, (math.sqrt(value) - math.sqrt(low)) / z
    if p_value < _LAST_PERMUTATION and error > 0:
        p_value = min(p_value, two_sided(math.sqrt(value) / error))
    p_value = min(p_value * tables, 1.0)
    low = max(math.sqrt(value) - z_among * error, 0.0) ** 2 if p_value <= LEVEL else 0.0
    high = min(value + (high - value) * z_among / z, math.log(2))
    return replace(estimate, interval=(low, high), p_value=p_value)


def _read(p: Any, q: Any, name: str, options: Options) -> TablePair:
    # The scores follow the rows as they are passed, wherever a `Sample` has them from.
    p, q = (replace(e, rows=np.arange(len(e))) if isinstance(e, Sample) else e for e in (p, q))
    matched = read_samples({"P": p, "Q": q}, replace(options, exclude=options.outcomes))
    sheets = [sheet_of("P", p), sheet_of("Q", q)] if options.outcomes else []
    if outcomes := Outcomes.read(sheets, options):
        outcomes = outcomes.of_rows((0, 1), matched.samples)
    headings = [each for each in (options.subject, options.weights) if isinstance(each, str)]
    return TablePair(matched, ("P", name), (len(p), len(q)), outcomes, headings)


def _for_each_pair(option: str, passed: Any, tables: int) -> list[Any]:
    if passed is None or isinstance(passed, str):
        return [passed] * tables
    if len(passed) != 1 + tables:
        raise InputError(
            f"{option} takes a column's name, or an array for p and one for each table"
        )
    return [(passed[0], each) for each in passed[1:]]


def _frame(records: Sequence[Any], kind: type) -> pd.DataFrame:
    types = {each.name: float if each.type == "float" else str for each in fields(kind)}
    return pd.DataFrame(map(astuple, records), columns=list(types)).astype(types)


def _telling(sample: Sample, log_ratio: Array, sign: int) -> pd.DataFrame:
    """The rows most typical of their own sample, after their place and their score."""
    chosen = np.argsort(-sign * log_ratio, kind="stable")[:MOST_ROWS]
    frame = sample.take(chosen).to_frame()
    frame.insert(0, "log ratio", log_ratio[chosen].round(2), allow_duplicates=True)
    frame.insert(0, "row", sample.rows[chosen] + 1, allow_duplicates=True)
    return frame
