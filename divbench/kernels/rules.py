"""Search binned columns for the conjunctions whose rows stand out from the rest."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench.kernels.histograms import Codes, best_conditions, rows_inside

# What a squared z-score must gain for each nat of choice, by Bonferroni's rule.
PRICE_OF_CHOICE = 2.0
_MOST_CONDITIONS = 6
_TIE = 1e-6


@dataclass(frozen=True)
class Binned:
    """`codes` has shape (rows, columns). Column j has `sizes[j]` bins, which may be `ordered`.

    Rules are sought among the `searched` columns, or else among all.
    """

    codes: Codes
    sizes: Indices
    ordered: Mask
    searched: Indices | None = None


class Condition(NamedTuple):
    """A column lies in the bins marked in `bins`. `choices` is the log of how many were tried."""

    column: int
    bins: bytes
    choices: float

    def holds(self, codes: Codes) -> Mask:
        return np.frombuffer(self.bins, np.bool_).take(codes[:, self.column])


Conditions = tuple[Condition, ...]


@dataclass(frozen=True)
class Rule:
    """All of its conditions hold."""

    conditions: Conditions

    @property
    def choices(self) -> float:
        orders = math.lgamma(len(self.conditions) + 1)
        return max(sum([each.choices for each in self.conditions]) - orders, 1.0)

    def holds(self, codes: Codes) -> Mask:
        inside = np.ones(len(codes), np.bool_)
        for condition in self.conditions:
            inside &= condition.holds(codes)
        return inside


class RuleSearch:
    """Finds rules by the score test for adding them to a logistic model.

    `gradient` is each row's label less its fitted probability, and `hessian` the variance of that.
    A rule's merit is its squared z-score, less the price of the choices that led to it.
    """

    def __init__(self, table: Binned, gradient: Array, hessian: Array) -> None:
        self._table, hessian = table, hessian + 1e-9
        self._whole = float(hessian.sum())
        self._derivatives = np.empty(len(gradient), np.complex128)
        self._derivatives.real = gradient - hessian * (gradient.sum() / self._whole)
        self._derivatives.imag = hessian
        self._longer: dict[Conditions, tuple[Rule, float]] = {}
        self._rows = {Conditions(): (np.arange(len(gradient)), complex(0, self._whole))}
        self._columns = np.arange(len(table.sizes)) if table.searched is None else table.searched

    @cached_property
    def _single(self) -> tuple[Array, Array, Mask]:
        return self._search(())[:3]

    def column_merits(self) -> Array:
        """The merit of each column's best condition."""
        squared, choices, _ = self._single
        return squared - PRICE_OF_CHOICE * choices

    def best_columns(self, count: int | None = None) -> Indices:
        """By `column_merits`, the best first."""
        return np.argsort(-self.column_merits().round(6), kind="stable")[:count]

    def starts(self, count: int) -> list[Rule]:
        """The best single conditions, on so many columns, each followed by its opposite."""
        _, choices, masks = self._single
        return [
            Rule((Condition(j, bins.tobytes(), choices[j]),))
            for j in self.best_columns(count).tolist()
            for bins in (masks[j], ~masks[j])
        ]

    def grown(self, rule: Rule, most_conditions: int = _MOST_CONDITIONS) -> Rule:
        """Add conditions while the merit rises, and then revise each."""
        best = self.merit(rule)
        while len(rule.conditions) < most_conditions:
            longer, merit = self._extended(rule.conditions)
            if not merit > best + _TIE:
                break
            rule, best = longer, merit
        return self.revised(rule) if len(rule.conditions) > 1 else rule

    def revised(self, rule: Rule) -> Rule:
        """Replace or drop each condition in turn. A lone one only moves within its column."""
        if len(rule.conditions) > 1:
            best = self.merit(rule)
            for condition in rule.conditions:
                if others := tuple(each for each in rule.conditions if each != condition):
                    shorter = Rule(others), self.merit(Rule(others))
                    for trial, merit in (shorter, self._extended(others)):
                        if merit > best + _TIE:
                            rule, best = trial, merit
            return rule
        j, (_, choices, masks) = rule.conditions[0].column, self._single
        agree = masks[j].take(self._table.codes[:, j]) == rule.holds(self._table.codes)
        bins = masks[j] if agree.mean() >= 0.5 else ~masks[j]
        return Rule((Condition(j, bins.tobytes(), choices[j]),))

    def improved(self, rule: Rule, most_conditions: int = _MOST_CONDITIONS) -> Rule:
        """`grown`, until nothing changes."""
        while (better := self.grown(rule, most_conditions)) != rule:
            rule = better
        return rule

    def merit(self, rule: Rule) -> float:
        sums = self._inside(rule.conditions)[1]
        squared = sums.real**2 / (sums.imag * (1 - sums.imag / self._whole) + 1)
        return float(squared - PRICE_OF_CHOICE * rule.choices)

    def _inside(self, conditions: Conditions) -> tuple[Indices, complex]:
        """The rows, and the sum of their derivatives."""
        if conditions not in self._rows:
            rows, (column, bins, _) = self._inside(conditions[:-1])[0], conditions[-1]
            mask, codes = np.frombuffer(bins, np.bool_), self._table.codes
            self._rows[conditions] = rows_inside(codes, column, mask, rows, self._derivatives)
        return self._rows[conditions]

    def _extended(self, conditions: Conditions) -> tuple[Rule, float]:
        """With the best further condition, and the merit of that."""
        if conditions not in self._longer:
            squared, choices, masks, j = self._search(conditions)
            further = Condition(j, masks[j].tobytes(), choices.item(j))
            rule = Rule(tuple(sorted((*conditions, further))))
            self._longer[conditions] = rule, squared.item(j) - PRICE_OF_CHOICE * rule.choices
        return self._longer[conditions]

    def _search(self, conditions: Conditions) -> tuple[Array, Array, Mask, int]:
        """As `best_conditions`, among the rows that meet these."""
        table, rows = self._table, self._inside(conditions)[0]
        columns = table.codes, table.sizes, table.ordered, self._columns
        return best_conditions(*columns, rows, self._derivatives, self._whole, PRICE_OF_CHOICE)
