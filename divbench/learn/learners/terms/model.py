"""A generalised linear model of terms and random effects, which grows and is refitted."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from divbench._support.arrays import Array
from divbench.kernels import Floats, Rule, RuleSearch, step_effects, weighted_products
from divbench.learn.features import Features
from divbench.learn.learners.terms.effects import Effects
from divbench.learn.learners.terms.factors import Factors, Term
from divbench.learn.solvers import (
    INTERCEPT_VARIANCE,
    VARIANCE_RANGE,
    Posterior,
    fit_linear,
    times,
)
from divbench.learn.targets import Target

_MOST_SWEEPS = 8
_TOLERANCE = 0.5  # of the summed log loss
_MOST_GROWTH = 1.05
# A term of its own leaves once its squared z-score falls below this.
_LEAST_SQUARED_Z = 5.0
# A rule shows in each of its columns alone, so those that show least need not be searched again.
_MOST_SEARCHED_COLUMNS = 120


@dataclass(frozen=True)
class FittedTerms:
    terms: list[Term]
    coefficients: Array
    effects: list[Effects]

    def __call__(self, rows: Features) -> Array:
        factors = Factors(rows)
        scores = times(self.coefficients, factors.of_terms(self.terms))
        return np.asarray(sum((each(factors) for each in self.effects), scores))


@dataclass
class _Family:
    """Random effects that share a prior variance."""

    members: list[Effects]
    variance: float


class Model:
    """The terms are fitted together by Newton's method, in turn with each set of effects."""

    def __init__(self, features: Features, target: Target) -> None:
        self.factors, self.target = Factors(features), target
        self.terms: list[Term] = [()]
        self._families: list[_Family] = []
        self._settled: set[Rule] = set()  # searched again, and not moved
        self._groups, self._design = np.zeros(1, np.intp), self.factors.of_terms(self.terms)
        self._fit = Posterior(np.zeros(1), np.array([INTERCEPT_VARIANCE]))
        self._effects_sum = target.zeros()
        self._unfinished: Array | None = None  # the penalised gradient of the coefficients
        self._null_loss = target.loss(target.zeros())
        self._step_terms()
        self._binned = features.binned()
        if len(self._binned.sizes) > _MOST_SEARCHED_COLUMNS:
            searched = np.sort(self.rule_search().best_columns(_MOST_SEARCHED_COLUMNS))
            self._binned = replace(self._binned, searched=searched)

    @property
    def effects(self) -> list[Effects]:
        return [each for family in self._families for each in family.members]

    def fitted(self) -> FittedTerms:
        return FittedTerms(self.terms, self._fit.coefficients, self.effects)

    def rule_search(self) -> RuleSearch:
        """For rules that match the residuals."""
        return RuleSearch(self._binned, self.gradient, self.hessian)

    def squared_z(self) -> Array:
        return np.asarray(self._fit.coefficients**2 / self._fit.covariance.diagonal())

    def add_terms(self, terms: list[Term], variances: Array) -> None:
        """As one group if there is one variance, or else as a group each."""
        fit = self._fit
        groups = len(fit.variances) + np.arange(len(terms)) % len(variances)
        self.terms, self._groups = self.terms + terms, np.append(self._groups, groups)
        self._design = np.vstack([self._design, self.factors.of_terms(terms)])
        coefficients = np.append(fit.coefficients, np.zeros(len(terms)))
        self._fit = Posterior(coefficients, np.append(fit.variances, variances))
        self._step_terms()
        self._keep_up()

    def add_effects(self, effects: list[Effects], variance: float) -> None:
        self._families.append(_Family(effects, float(variance)))
        self._step(self._families[-1])
        self._keep_up()

    def gain(self) -> float:
        """The log likelihood beyond that of no terms."""
        return self._null_loss - self.target.loss(self._scores)

    def refit(self, every_rule: bool = False) -> None:
        if every_rule:
            self._settled.clear()
        self._converge()
        if self._move_rules() | self._drop_weak_terms():
            self._converge()

    def score_tests(self, values: Floats) -> tuple[Array, Array, Array]:
        """The scores of new terms, with the fitted terms free to adjust; and two matrices, whose
        product is the part of the new terms' Hessian that the fitted ones explain.

        `values` has a row for each term, and may have a first axis over separate sets of them.
        """
        if self._unfinished is None:
            pull = self._fit.coefficients / self._fit.variances[self._groups]
            self._unfinished = times(self.gradient, self._design.T) - pull
        flat, sets = values.reshape(-1, values.shape[-1]), values.shape[:-1]
        cross = weighted_products(self._design, self.row_weights, flat).T.reshape(*sets, -1)
        explained = cross @ self._fit.covariance
        scores = times(self.gradient, flat.T).reshape(sets)
        return scores - explained @ self._unfinished, explained, cross

    def _update(self) -> None:
        self._scores = self._terms_sum + self._effects_sum
        self.gradient, self.hessian = self.target.derivatives(self._scores)
        self._unfinished = None

    def _keep_up(self) -> None:
        """A number's Hessian grows as its residuals shrink, and old weights would pass anything."""
        for _ in range(_MOST_SWEEPS):
            if not self.hessian.sum() > _MOST_GROWTH * self.row_weights.sum():
                return
            self._step_terms()

    def _converge(self) -> None:
        before = self.target.loss(self._scores)
        for _ in range(_MOST_SWEEPS):
            self._step_terms()
            for family in self._families:
                self._step(family)
            loss = self.target.loss(self._scores)
            if abs(before - loss) < _TOLERANCE:
                return
            before = loss

    def _step_terms(self) -> None:
        rest = self._effects_sum
        self._fit = fit_linear(self._design, self.target, self._fit, self._groups, 1, rest)
        # The tests of new terms keep this step's weights, and so can use its covariance.
        self.row_weights = self._fit.row_weights.astype(np.float32)
        self._terms_sum = self._fit.scores
        self._update()

    def _step(self, family: _Family) -> None:
        squares = freedom = 0.0
        for effects in family.members:
            before = effects(self.factors)
            sums = effects.sums(self.factors, self.gradient, self.hessian)
            own_squares, own_freedom = step_effects(effects.values, sums, family.variance)
            squares, freedom = squares + own_squares, freedom + own_freedom
            self._effects_sum += effects(self.factors) - before
            self._update()
        family.variance = float(np.clip(squares / max(freedom, 1e-9), *VARIANCE_RANGE))

    def _move_rules(self) -> bool:
        """Search again for each rule's conditions, given everything else in the model."""
        moved = False
        for k, term in enumerate(self.terms):
            if len(term) == 1 and isinstance(rule := term[0], Rule) and rule not in self._settled:
                weight = self._fit.coefficients[k]
                without = self._scores - weight * self._design[k]
                search = RuleSearch(self._binned, *self.target.derivatives(without))
                found = search.grown(rule) if len(rule.conditions) > 1 else search.revised(rule)
                if found == rule:
                    self._settled.add(rule)
                    continue
                inside = self.factors[found]
                gain = self.target.loss(self._scores) - self.target.loss(without + weight * inside)
                if gain > found.choices - rule.choices + 1e-6:
                    self.terms[k], self._design[k], moved = (found,), inside, True
                    self._terms_sum = times(self._fit.coefficients, self._design)
                    self._update()
        return moved

    def _drop_weak_terms(self) -> bool:
        """Backward elimination, by the quadratic approximation."""
        coefficients, covariance = self._fit.coefficients, self._fit.covariance
        alone = (np.bincount(self._groups)[self._groups] == 1) & (self._groups > 0)
        kept = np.ones(len(coefficients), np.bool_)
        while (judged := np.flatnonzero(alone & kept)).size:
            squared = coefficients[judged] ** 2 / covariance.diagonal()[judged]
            if squared.min() > _LEAST_SQUARED_Z:
                break
            k = judged[np.argmin(squared)]
            kept[k], pull = False, covariance[k] / covariance[k, k]
            coefficients, covariance = (
                coefficients - pull * coefficients[k],
                covariance - np.outer(pull, covariance[k]),
            )
        if kept.all():
            return False
        self.terms = [term for term, stays in zip(self.terms, kept, strict=True) if stays]
        self._groups, self._design = self._groups[kept], self._design[kept]
        self._fit = Posterior(coefficients[kept], self._fit.variances)
        return True
