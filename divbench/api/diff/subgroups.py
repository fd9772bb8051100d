"""Short rules whose rows are commoner in one sample: found on some rows, confirmed on others."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from divbench._support.arrays import Array, Indices, Mask
from divbench.api.diff.additivity import MOST_WEIGHTED, cell_log_ratios, logistic_fit
from divbench.api.diff.columns import Marginal
from divbench.api.diff.conditions import Bins
from divbench.api.diff.score_tests import Sides, surprise, two_sided
from divbench.kernels.rules import Binned, Condition, Rule, RuleSearch

_LEVEL = 0.01
_MOST_NAMED, _MOST_OF_ONE_COLUMN = 5, 3
_MOST_CONDITIONS = 3
_MOST_COLUMNS = 60
# Searches start from the best conditions of a few columns, and at first from the halves of more.
_BEST_STARTS, _HALVED_STARTS = 4, 24
# The first rounds allow for the columns that earlier rules used, and the last for all that changed.
_EARLY_ROUNDS, _LATE_ROUNDS = 3, 2
# The z-score by which a condition must narrow down the others, on the confirming rows.
_NEEDED_Z = 1.65
# The squared z-score beyond its columns' own changes that puts a rule before the others.
_JOINT_EVIDENCE = 6.0
# Two rules are one if this share of the rows in either are in both.
_SAME_ROWS = 0.7
_FEWEST_ROWS = 10

# For each of some columns, by position, the bins that a row must lie in.
Terms = dict[int, Mask]


@dataclass(frozen=True)
class Subgroup:
    rule: str
    share_p: float
    share_q: float


def subgroups(
    marginals: Sequence[Marginal],
    changed: int,
    sides: Sides,
    searched: Indices,
    confirming: Indices,
    tables: int,
) -> list[Subgroup]:
    """The first `changed` marginals are known to differ. No unit has rows in both sets of rows.

    Rules that say more than their columns do singly come first. The shares are of all rows.
    """
    marginals = [each for each in marginals if each.cells.any()][:_MOST_COLUMNS]
    counts = [np.bincount(sides.in_p[rows], minlength=2) for rows in (searched, confirming)]
    if not marginals or np.min(counts) < _FEWEST_ROWS:
        return []
    bins = [Bins.of(each.tally) for each in marginals]
    search = _Search(marginals, bins, searched, sides.in_p[searched])
    joint, additive = search.longer_rules(min(changed, MOST_WEIGHTED))
    candidates = [*joint, *search.single_rules(), *additive]
    found: list[tuple[Mask, Subgroup]] = []
    for terms in candidates:
        holds = {j: chosen[bins[j].of_entry][bins[j].tally.codes] for j, chosen in terms.items()}
        kept = _needed({j: each[confirming] for j, each in holds.items()}, sides.take(confirming))
        inside = np.all([holds[j] for j in kept], axis=0)
        before, z = (sides.take(rows).z_score(inside[rows]) for rows in (searched, confirming))
        # Bonferroni's correction covers every part of every rule, and the test is one-sided.
        tests = tables * len(candidates) * (2 ** len(terms) - 1)
        if before * z <= 0 or two_sided(z) / 2 * tests > _LEVEL:
            continue
        if any(_are_alike(inside, other) for other, _ in found):
            continue
        rule = " and ".join(bins[j].text(terms[j]) for j in kept)
        shares = (float(inside[side].mean()) for side in (sides.in_p, ~sides.in_p))
        found.append((inside, Subgroup(rule, *shares)))
    return [each for _, each in found[:_MOST_NAMED]]


def _needed(holds: dict[int, Mask], sides: Sides) -> list[int]:
    """The conditions that are left once those that narrow nothing down are dropped."""
    kept = list(holds)
    while len(kept) > 1:
        direction = np.sign(sides.z_score(np.all([holds[j] for j in kept], axis=0)))
        merits = []
        for j in kept:
            others = np.all([holds[k] for k in kept if k != j], axis=0)
            if not others.any() or holds[j][others].all():
                merits.append(-math.inf)
            elif 0 < sides.in_p[others].mean() < 1:
                merits.append(direction * sides.take(others).z_score(holds[j][others]))
            else:
                merits.append(0.0)
        if min(merits) >= _NEEDED_Z:
            break
        del kept[int(np.argmin(merits))]
    return kept


def _are_alike(one: Mask, other: Mask) -> bool:
    """Nearly the same rows, or nearly all the others."""
    return any((each & other).sum() >= _SAME_ROWS * (each | other).sum() for each in (one, ~one))


class _Search:
    """Forward selection: each round looks for what a logistic model of the earlier ones misses."""

    def __init__(
        self, marginals: Sequence[Marginal], bins: list[Bins], rows: Indices, in_p: Mask
    ) -> None:
        self._marginals, self._bins, self._rows, self._in_p = marginals, bins, rows, in_p
        # A number with gaps is entered twice, with them above its values and below.
        self._sources = [(j, 0) for j in range(len(bins))]
        self._sources += [
            (j, 1) for j, e in enumerate(bins) if e.tally.is_number and e.tally.has_gaps
        ]
        codes = [(self._codes(j) + turn) % bins[j].size for j, turn in self._sources]
        self._table = Binned(
            np.ascontiguousarray(np.transpose(codes), dtype=np.uint8),
            np.array([bins[j].size for j, _ in self._sources]),
            np.array([bins[j].tally.is_number for j, _ in self._sources]),
        )
        self._plain = self._given([])

    def single_rules(self) -> Iterator[Terms]:
        """The best condition of each of the best columns, or its opposite if that is rarer."""
        starts = self._plain.starts(2 * _MOST_OF_ONE_COLUMN)
        used: set[int] = set()
        for pair in zip(starts[::2], starts[1::2], strict=True):
            rule = min(pair, key=lambda each: each.holds(self._table.codes).sum())
            rule = max([rule, self._best_bin(rule.conditions[0])], key=self._plain.merit)
            terms = self._terms(rule)
            if self._plain.merit(rule) > 0 and not used & {*terms}:
                used |= {*terms}
                if len(used) <= _MOST_OF_ONE_COLUMN:
                    yield terms

    def longer_rules(self, changed: int) -> tuple[list[Terms], list[Terms]]:
        """Rules on several columns: those that say more than the columns do singly, and others."""
        columns: set[int] = set()
        rules: list[Array] = []
        found: tuple[list[Terms], list[Terms]] = [], []
        for allowed_for, rounds in ((0, _EARLY_ROUNDS), (changed, _LATE_ROUNDS)):
            if rules and not columns.issuperset(range(allowed_for)):
                columns |= set(range(allowed_for))
            elif allowed_for:
                break
            for _ in range(rounds):
                search = self._given([*map(self._own_ratio, columns), *rules])
                starts = search.starts(_BEST_STARTS)
                if len(rules) < 2:
                    starts += self._halves()
                pairs = {search.improved(each, 2) for each in starts}
                # Ties are broken by the rule itself, as a set's order changes from run to run.
                best = max(sorted(pairs, key=lambda each: each.conditions), key=search.merit)
                best = search.improved(best, _MOST_CONDITIONS)
                if search.merit(best) <= 0:
                    break
                terms = self._terms(best)
                inside = np.all([terms[j][self._codes(j)] for j in terms], axis=0)
                columns |= {*terms}
                if len(terms) > 1:
                    singly = [*map(self._own_ratio, columns), *rules]
                    singly += [terms[j][self._codes(j)].astype(np.float64) for j in terms]
                    gain = self._loss(singly) - self._loss([*singly, 1.0 * inside])
                    found[2 * gain < _JOINT_EVIDENCE].append(terms)
                rules.append(1.0 * inside)
        return found

    def _codes(self, j: int) -> Indices:
        return self._bins[j].of_entry[self._bins[j].tally.codes[self._rows]]

    def _own_ratio(self, j: int) -> Array:
        marginal = self._marginals[j]
        return cell_log_ratios(marginal.cells[marginal.tally.codes[self._rows]], self._in_p)

    def _logits(self, features: list[Array]) -> Array:
        design, rows = np.column_stack([np.ones(len(self._in_p)), *features]), len(self._in_p)
        return np.asarray(design @ logistic_fit(design, self._in_p, np.full(rows, 1 / rows)))

    def _loss(self, features: list[Array]) -> float:
        return float(np.logaddexp(0, self._logits(features) * np.where(self._in_p, -1, 1)).sum())

    def _given(self, features: list[Array]) -> RuleSearch:
        chances = expit(self._logits(features))
        return RuleSearch(self._table, self._in_p - chances, chances * (1 - chances))

    def _best_bin(self, condition: Condition) -> Rule:
        """In the same column. No one threshold can pick out a point mass."""
        codes, width = self._table.codes[:, condition.column], len(condition.bins)
        p, q = (np.bincount(codes, side, width) for side in (self._in_p, ~self._in_p))
        alone = np.arange(width) == surprise(p, q, p.sum(), q.sum()).argmax()
        return Rule((condition._replace(bins=alone.tobytes()),))

    def _halves(self) -> list[Rule]:
        """Starts for a rule that leaves each column's own distribution as it was."""
        starts = []
        for j, codes in enumerate(self._table.codes.T[:_HALVED_STARTS]):
            below = np.cumsum(np.bincount(codes, minlength=self._table.sizes.max()))
            lower = np.arange(len(below)) <= np.abs(below - len(codes) / 2).argmin()
            choices = math.log(2 * len(self._sources))
            starts += [Rule((Condition(j, each.tobytes(), choices),)) for each in (lower, ~lower)]
        return starts

    def _terms(self, rule: Rule) -> Terms:
        terms: Terms = {}
        for condition in rule.conditions:
            j, turn = self._sources[condition.column]
            chosen = np.roll(np.frombuffer(condition.bins, np.bool_)[: self._bins[j].size], -turn)
            terms[j] = terms.get(j, True) & chosen
        return {j: self._bins[j].shortened(chosen) for j, chosen in terms.items()}
