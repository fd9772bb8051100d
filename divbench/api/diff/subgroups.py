"""Short rules whose rows set the samples apart: found on some rows, and confirmed on others."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from divbench._support.arrays import Array, Indices, Mask
from divbench.api.diff.additivity import MOST_WEIGHTED, log_ratios
from divbench.api.diff.columns import Marginal
from divbench.api.diff.conditions import BinnedColumns, Terms
from divbench.api.diff.contrast import Contrast, logits_given
from divbench.api.diff.score_tests import Sides, surprise, two_sided
from divbench.kernels.rules import Condition, Rule, RuleSearch
from divbench.learn import log_loss

MOST_COLUMNS = 60

_MOST_CONDITIONS = 3
_LEVEL = 0.01
_MOST_NAMED, _MOST_OF_ONE_COLUMN = 5, 3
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


@dataclass(frozen=True)
class Subgroup:
    rule: str
    share_p: float
    share_q: float


def subgroups(
    marginals: Sequence[Marginal], changed: int, contrast: Contrast, tables: int
) -> list[Subgroup]:
    """The first `changed` marginals are known to differ.

    Rules that say more than their columns do singly come first. The shares are of all rows.
    """
    marginals = [each for each in marginals if each.cells.any()][:MOST_COLUMNS]
    if not (marginals and can_search(contrast)):
        return []
    search = _Search(marginals, contrast.searched, contrast.sides.take(contrast.searched))
    joint, additive = search.longer_rules(min(changed, MOST_WEIGHTED, len(marginals)))
    candidates = [*joint, *search.single_rules(), *additive]
    found = confirmed(candidates, search.columns, contrast, np.ones(len(contrast.origin)), tables)
    return [Subgroup(rule, *contrast.sides.means(inside)) for rule, inside in found]


def can_search(contrast: Contrast) -> bool:
    return contrast.are_enough(contrast.searched) and contrast.are_enough(contrast.confirming)


def confirmed(
    candidates: Sequence[Terms],
    columns: BinnedColumns,
    contrast: Contrast,
    outcome: Array,
    tables: int,
) -> Iterator[tuple[str, Mask]]:
    """The distinct rules in which the samples' `outcome` differs otherwise than in the rest.

    Each comes with the rows that meet it. An outcome of 1 compares the numbers of those rows.
    """

    def z_score(inside: Mask, rows: Indices) -> float:
        return contrast.sides.take(rows).z_score(
            outcome[rows] * (inside[rows] - inside[rows].mean())
        )

    found: list[Mask] = []
    searched, confirming = contrast.searched, contrast.confirming
    for terms in candidates:
        holds = columns.holds(terms)
        kept = _needed(holds, confirming, z_score)
        inside = np.all([holds[j] for j in kept], axis=0)
        before, z = z_score(inside, searched), z_score(inside, confirming)
        # Bonferroni's correction covers every part of every rule, and the test is one-sided.
        tests = tables * len(candidates) * (2 ** len(terms) - 1)
        if before * z <= 0 or two_sided(z) / 2 * tests > _LEVEL:
            continue
        if len(found) < _MOST_NAMED and not any(_are_alike(inside, each) for each in found):
            found.append(inside)
            yield columns.text({j: terms[j] for j in kept}), inside


def _needed(
    holds: dict[int, Mask], rows: Indices, z_score: Callable[[Mask, Indices], float]
) -> list[int]:
    """The conditions that are left once those that narrow nothing down are dropped."""
    kept = list(holds)
    while len(kept) > 1:
        direction = np.sign(z_score(np.all([holds[j] for j in kept], axis=0), rows))
        merits = []
        for j in kept:
            others = rows[np.all([holds[k][rows] for k in kept if k != j], axis=0)]
            is_idle = holds[j][others].all()
            merits.append(-math.inf if is_idle else direction * z_score(holds[j], others))
        if min(merits) >= _NEEDED_Z:
            break
        del kept[int(np.argmin(merits))]
    return kept


def best_rule(search: RuleSearch, more_starts: Sequence[Rule] = ()) -> Rule:
    pairs = {search.improved(each, 2) for each in (*search.starts(_BEST_STARTS), *more_starts)}
    # Ties are broken by the rule itself, as a set's order changes from run to run.
    best = _first_best(search, sorted(pairs, key=lambda each: each.conditions))
    return search.improved(best, _MOST_CONDITIONS)


def _first_best(search: RuleSearch, rules: list[Rule]) -> Rule:
    """A rule and its opposite tie, and rounding must not choose between them."""
    return max(rules, key=lambda each: round(search.merit(each), 6))


def _are_alike(one: Mask, other: Mask) -> bool:
    """Nearly the same rows, or nearly all the others."""
    return any((each & other).sum() >= _SAME_ROWS * (each | other).sum() for each in (one, ~one))


class _Search:
    """Forward selection: each round looks for what a logistic model of the earlier ones misses."""

    def __init__(self, marginals: Sequence[Marginal], rows: Indices, sides: Sides) -> None:
        self.columns = BinnedColumns([each.tally for each in marginals], rows)
        self._marginals, self._rows, self._sides = marginals, rows, sides
        self._codes = self.columns.table.codes
        self._plain = self._given([])

    def single_rules(self) -> Iterator[Terms]:
        """The best condition of each of the best columns, or its opposite if that is rarer."""
        starts = self._plain.starts(2 * _MOST_OF_ONE_COLUMN)
        used: set[int] = set()
        for pair in zip(starts[::2], starts[1::2], strict=True):
            rule = min(pair, key=lambda each: each.holds(self._codes).sum())
            rule = _first_best(self._plain, [rule, self._best_bin(rule.conditions[0])])
            terms = self.columns.terms(rule)
            if self._plain.merit(rule) > 0 and not used & {*terms}:
                used |= {*terms}
                if len(used) <= _MOST_OF_ONE_COLUMN:
                    yield terms

    def longer_rules(self, changed: int) -> tuple[list[Terms], list[Terms]]:
        """Rules on several columns: those that say more than the columns do singly, and others."""
        used: set[int] = set()
        rules: list[Array] = []
        found: tuple[list[Terms], list[Terms]] = [], []
        for allowed_for, rounds in ((0, _EARLY_ROUNDS), (changed, _LATE_ROUNDS)):
            if rules and not used.issuperset(range(allowed_for)):
                used |= set(range(allowed_for))
            elif allowed_for:
                break
            for _ in range(rounds):
                search = self._given([*map(self._own_ratio, used), *rules])
                best = best_rule(search, self._halves() if len(rules) < 2 else ())
                if search.merit(best) <= 0:
                    break
                terms = self.columns.terms(best)
                holds = [
                    e.astype(np.float64) for e in self.columns.holds(terms, self._rows).values()
                ]
                inside = np.prod(holds, axis=0)
                used |= {*terms}
                if len(terms) > 1:
                    singly = [*map(self._own_ratio, used), *rules, *holds]
                    gain = self._loss(singly) - self._loss([*singly, inside])
                    found[2 * gain < _JOINT_EVIDENCE].append(terms)
                rules.append(inside)
        return found

    def _own_ratio(self, j: int) -> Array:
        marginal = self._marginals[j]
        cells = marginal.cells[marginal.tally.codes[self._rows]]
        return log_ratios(*self._sides.counts(cells))[cells]

    def _logits(self, features: list[Array]) -> Array:
        return logits_given(np.reshape(features, (-1, len(self._rows))).T, self._sides)

    def _loss(self, features: list[Array]) -> float:
        return float(self._sides.weights @ log_loss(self._logits(features), self._sides.in_p))

    def _given(self, features: list[Array]) -> RuleSearch:
        fitted, weights = expit(self._logits(features)), self._sides.weights
        gradient, hessian = self._sides.in_p - fitted, fitted * (1 - fitted)
        return RuleSearch(self.columns.table, weights * gradient, weights * hessian)

    def _best_bin(self, condition: Condition) -> Rule:
        """In the same column. No one threshold can pick out a point mass."""
        width = len(condition.bins)
        p, q = self._sides.counts(self._codes[:, condition.column], width)
        alone = np.arange(width) == surprise(p, q, p.sum(), q.sum()).argmax()
        return Rule((condition._replace(bins=alone.tobytes()),))

    def _halves(self) -> list[Rule]:
        """Starts for a rule that leaves each column's own distribution as it was."""
        starts, choices = [], math.log(2 * self._codes.shape[1])
        for j, codes in enumerate(self._codes.T[:_HALVED_STARTS]):
            below = np.cumsum(np.bincount(codes, minlength=self.columns.table.sizes.max()))
            lower = np.arange(len(below)) <= np.abs(below - len(codes) / 2).argmin()
            starts += [Rule((Condition(j, each.tobytes(), choices),)) for each in (lower, ~lower)]
        return starts
