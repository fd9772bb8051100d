"""Whether the rule by which a label follows from the inputs moved, and in which subgroups.

The divergence is I(sample; label | inputs). The subgroups are sought in the products of two
residuals given the inputs, the sample's and the label's, whose mean is 0 wherever the rule is
unchanged if either model is right (Shah and Peters 2020). A model's own predictions play no part:
they may have seen P's labels.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from divbench._support.arrays import Array, Mask
from divbench._support.context import Context
from divbench.api.diff.columns import FEWEST_ROWS_NAMED, Tally
from divbench.api.diff.conditions import BinnedColumns
from divbench.api.diff.contrast import Contrast
from divbench.api.diff.outcomes import Outcomes, with_column
from divbench.api.diff.score_tests import LEVEL, two_sided
from divbench.api.diff.subgroups import best_rule, can_search, confirmed
from divbench.data.sample import Sample
from divbench.kernels.rules import Rule, RuleSearch
from divbench.learn import Classes, Numbers, cross_fit

ALL_ROWS, MEAN = "all rows", "the mean of "

_ROUNDS = 3


@dataclass(frozen=True)
class LabelSubgroup:
    rule: str
    share_q: float
    outcome: str
    expected: float
    q: float


def with_labels(p: Sample, q: Sample, outcomes: Outcomes) -> tuple[Sample, Sample]:
    """The rows that have a label, with that as their last column and all others given."""
    labels = np.split(outcomes.labels, [len(p)])
    p, q = (
        replace(with_column(each, outcomes.column, own), given=each.names).take(~np.isnan(own))
        for each, own in zip((p, q), labels, strict=True)
    )
    return p, q


def label_subgroups(
    p: Sample, q: Sample, log_ratio: Array, context: Context, tables: int
) -> list[LabelSubgroup]:
    """For samples `with_labels`, and the inputs' log(p / q) at P's rows followed by Q's."""
    both, contrast = p.followed_by(q), Contrast.of(p, q, context.generator("diff labels"))
    inputs, column = replace(both.select(range(len(p.given))), given=()), both.columns[-1]
    y = both.values[:, -1]
    fit = cross_fit(inputs, Numbers(y) if column.levels is None else Classes(y), context)
    fitted = fit.predictions.reshape(len(y), -1)
    seen = y[:, None] if column.levels is None else 1.0 * (y[:, None] == np.arange(fitted.shape[1]))
    features = fitted[contrast.origin] / (fitted.std() or 1)
    weights = contrast.overlap_weights(log_ratio[contrast.origin], features - features.mean(axis=0))
    if not contrast.are_enough(weights > 0):
        return []
    everyone, contrast = contrast, contrast.weighted(weights)
    sides, residuals = contrast.sides, (seen - fitted)[contrast.origin]
    # Of several classes, the one that moved most on the searched rows; of two, the greater.
    searched = sides.take(contrast.searched)
    moves = [abs(searched.z_score(each[contrast.searched])) for each in residuals.T]
    k = 1 if len(moves) == 2 else int(np.argmax(moves * (seen.sum(axis=0) >= FEWEST_ROWS_NAMED)))
    outcome = f"{MEAN}{column.name}"
    if column.levels is not None:
        outcome = f"the share of {column.name} = {column.levels[k]}"

    rules = []
    if can_search(contrast):
        columns = zip(inputs.columns, inputs.values[contrast.origin].T, strict=True)
        rules = list(
            _rules([Tally.of(*each, sides) for each in columns], contrast, residuals[:, k], tables)
        )
    if two_sided(sides.z_score(residuals[:, k])) * len(moves) * tables <= LEVEL:
        rules.append((ALL_ROWS, np.ones(len(residuals), np.bool_)))
    found = []
    for rule, inside in rules:
        before, after = sides.take(inside).means(residuals[inside, k])
        rows = np.isin(everyone.origin, contrast.origin[inside])
        mean = everyone.sides.take(rows).means(seen[everyone.origin[rows], k])[1]
        expected = mean - (after - before)
        expected = expected if column.levels is None else min(max(expected, 0.0), 1.0)
        found.append(LabelSubgroup(rule, everyone.sides.means(rows)[1], outcome, expected, mean))
    return found


def _rules(
    tallies: Sequence[Tally], contrast: Contrast, residuals: Array, tables: int
) -> Iterator[tuple[str, Mask]]:
    """Each round looks among the rows that no earlier rule holds."""
    tallies = [each for each in tallies if np.count_nonzero(each.support) > 1]
    rows, sides = contrast.searched, contrast.sides
    columns, candidates = BinnedColumns(tallies, rows), []
    gradient, hessian = sides.residuals[rows] * residuals[rows], sides.residuals[rows] ** 2
    scale = np.sqrt(gradient @ gradient / hessian.sum()) or 1
    for _ in range(_ROUNDS):
        search = RuleSearch(columns.table, gradient / scale, hessian)
        if search.merit(rule := best_rule(search)) <= 0:
            break
        # A condition and its opposite have one merit, but the label moved in only one of them.
        first = rule.conditions[0]
        opposite = Rule((first._replace(bins=(~np.frombuffer(first.bins, np.bool_)).tobytes()),))
        holds = rule.holds(columns.table.codes)
        moves = [abs(gradient[each].sum()) / (hessian[each].sum() or 1) for each in (holds, ~holds)]
        if moves[0] < moves[1] and len(rule.conditions) == 1:
            rule, holds = opposite, ~holds
        candidates.append(columns.terms(rule))
        gradient = gradient - holds * hessian * gradient[holds].sum() / hessian[holds].sum()
    return confirmed(candidates, columns, contrast, residuals, tables)
