"""Screen every curve, product, quotient and rule for the few that match a model's residuals."""

from __future__ import annotations

import math

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench.kernels import PRICE_OF_CHOICE, Floats, Rule, weighted_products
from divbench.learn.learners.terms.factors import (
    LINE,
    PLAIN_SHAPES,
    RELATED_SHAPES,
    Curve,
    Quotient,
    Term,
)
from divbench.learn.learners.terms.model import Model

_LENGTH = 24  # of each list
_RULE_STARTS = 3
_MOST_PARENTS, _MOST_RELATIVES = 12, 6
_PARENT_SQUARED_Z = 6
_QUOTIENTS_A_ROUND = 2
# A column's curves are so alike that they count as this many choices.
_DISTINCT_CURVES = 3
# Bonferroni's rule would ask for 2, but candidates are correlated.
_PRICE_OF_LIKE_CHOICES = 1.7


def hurdle(log_choices: float) -> float:
    """The squared z-score that the best of so many candidates must beat; 2 is Akaike's price."""
    return 2 + _PRICE_OF_LIKE_CHOICES * log_choices


class Shortlist:
    """Screens each candidate as if the fitted terms could not adjust to it."""

    def __init__(self, model: Model, columns: Indices) -> None:
        self._model, self._columns = model, columns.tolist()
        features = model.factors.features
        self.curves = model.factors.curves(PLAIN_SHAPES, self._columns).reshape(-1, len(features))
        self._names = [Curve(shape, j) for shape in PLAIN_SHAPES for j in self._columns]
        self._squares = self.curves**2
        self._positive = np.flatnonzero(np.isin(features.encoder.positive, columns))
        self._quotients: dict[tuple[int, int], Quotient] = {}
        self._starts = model.rule_search().starts(_RULE_STARTS)
        self._quotient_curves()

    def additive(self) -> dict[Term, float]:
        """Curves and conditions of one column, each with its hurdle."""
        found = _with_hurdles(self._model.rule_search().starts(_LENGTH // 2)[::2])
        if d := len(self._columns):
            found |= self._products([()], self._model.factors.ones[None], _DISTINCT_CURVES * d)
        return found

    def interactions(self) -> dict[Term, float]:
        """Rules, quotients and products, each with its hurdle."""
        model, d = self._model, len(self._columns)
        search = model.rule_search()
        found = _with_hurdles([search.grown(each) for each in self._starts])
        if not d:
            return found
        found |= self._quotient_curves()
        # Any two columns may interact. Anything richer must build on a term that earned its place.
        if parents := self._parents():
            values = model.factors.of_terms(parents)
            tried = _DISTINCT_CURVES * d * len(parents)
            found |= self._products(parents, values, tried)
        lines: list[Term] = [(Curve(LINE, j),) for j in self._columns]
        return found | self._products(lines, self.curves[:d], d * (d + 1) / 2, symmetric=True)

    def _products(
        self, parents: list[Term], values: Floats, tried: float, symmetric: bool = False
    ) -> dict[Term, float]:
        """The best products of a parent and a column's curve, or if `symmetric`, another parent."""
        model = self._model
        curves, squares = (values, values**2) if symmetric else (self.curves, self._squares)
        spread = weighted_products(squares if symmetric else values**2, model.hessian, squares)
        scores = weighted_products(values, model.gradient, curves) ** 2 / (spread + 1e-3)
        scores = np.triu(scores) if symmetric else scores
        places = (divmod(place, len(curves)) for place in _largest(scores, _LENGTH))
        terms = [(*parents[parent], self._names[curve]) for parent, curve in places]
        return dict.fromkeys(terms, hurdle(math.log(tried + 3)))

    def _parents(self) -> list[Term]:
        """The clearest terms of one or two factors, and other curves of their columns."""
        squared_z, terms = self._model.squared_z(), self._model.terms
        clearest = [k for k in _largest(squared_z, len(terms)) if squared_z[k] > _PARENT_SQUARED_Z]
        earned = [terms[k] for k in clearest if 1 <= len(terms[k]) <= 2][:_MOST_PARENTS]
        curves = (factor for term in earned for factor in term if not isinstance(factor, Rule))
        columns = list(dict.fromkeys(curve.column for curve in curves))[:_MOST_RELATIVES]
        relatives: list[Term] = [(Curve(shape, j),) for j in columns for shape in RELATED_SHAPES]
        return list(dict.fromkeys(earned + relatives))

    def _quotient_curves(self) -> dict[Term, float]:
        """Curves of the quotients whose logarithms match the residuals, or once did."""
        model, count = self._model, len(self._positive)
        if count < 2:
            return {}
        logs = model.factors.features["logs"][:, self._positive]
        logs = logs - np.average(logs, axis=0, weights=model.hessian + 1e-9)
        score, gram = model.gradient @ logs, (logs.T * model.hessian) @ logs
        own = gram.diagonal()
        spread = own[:, None] + own - 2 * gram + 1e-6 * (own[:, None] + own) + 1e-9
        squared = np.triu((score[:, None] - score) ** 2 / spread)
        needed = hurdle(math.log(count * (count - 1) / 2 * _DISTINCT_CURVES))
        for place in _largest(squared, _QUOTIENTS_A_ROUND):
            over, under = self._positive[list(divmod(place, count))].tolist()
            if squared.flat[place] > needed / 2 and (over, under) not in self._quotients:
                self._quotients[over, under] = Quotient.of(model.factors.features, over, under)
        quotients = self._quotients.values()
        return {(Curve(shape, each),): needed for each in quotients for shape in PLAIN_SHAPES}


def grown_rules(model: Model) -> dict[Term, float]:
    """Rules alone, each with its hurdle."""
    search = model.rule_search()
    return _with_hurdles([search.grown(each) for each in search.starts(_RULE_STARTS)])


def _with_hurdles(rules: list[Rule]) -> dict[Term, float]:
    return {(rule,): PRICE_OF_CHOICE * rule.choices for rule in rules}


def _largest(values: Array, count: int) -> list[int]:
    """The flat positions of the largest values, largest first."""
    flat = values.ravel()
    least = np.partition(flat, -count)[-count] if len(flat) > count else -np.inf
    places = np.flatnonzero(flat >= least)
    return list(places[np.argsort(-flat[places], kind="stable")][:count].tolist())
