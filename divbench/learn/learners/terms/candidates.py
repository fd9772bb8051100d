"""The steps that a model of terms can take, and the searches that propose them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import combinations, takewhile, tee
from typing import NamedTuple, Protocol

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench.kernels import Floats, Rule, weighted_products
from divbench.learn.features.codings import MOST_BINS
from divbench.learn.learners.screening import most_telling
from divbench.learn.learners.terms.effects import VARIANCES, Effects, Groupings
from divbench.learn.learners.terms.factors import (
    HARMONICS,
    LINE,
    RISING_SHAPES,
    SHARED_SHAPES,
    Curve,
    Term,
)
from divbench.learn.learners.terms.model import Model
from divbench.learn.learners.terms.shortlist import hurdle

_MOST_SINGLE_TERMS = 12  # in one step
_MERIT_DIGITS = 3  # so that equal terms tie, in single precision
_BLOCK_VARIANCES = np.geomspace(1e-4, 100, 19)
_SHARED_HURDLE = 4.0
_MOST_CURVED_COLUMNS = 40
_MOST_PAIRED_CATEGORIES = 5
_FEWEST_VALUES_OF_A_CURVE = 4


class Candidate(Protocol):
    merit: float

    def test(self) -> None:
        """Set `merit` for the model as it now is."""

    def take(self, runner_up: float) -> None:
        """Add it to the model. `runner_up` is the merit of the next best."""


def _floored(information: Array) -> Array:
    """Keeps a term that the model already spans from passing on rounding errors."""
    return 1.001 * information + 0.01


class _Step(NamedTuple):
    term: int
    size: float
    merit: float


class SingleTerms:
    """Forward selection, as in Friedman's (1991) adaptive splines, by the quadratic approximation.

    `merit` is the best term's, and `total_merit` that of all that would be chosen.
    """

    def __init__(self, model: Model, hurdles: dict[Term, float]) -> None:
        self._model, self._terms = model, list(hurdles)
        self._hurdles = np.array(list(hurdles.values()))
        self._values = model.factors.of_terms(self._terms)
        self._squares = self._values**2
        self.test()

    def test(self) -> None:
        self._later = self._forward()
        self.merit = next((step.merit for step in self._steps()), 0.0)

    @property
    def total_merit(self) -> float:
        return sum(step.merit for step in self._steps())

    def take(self, runner_up: float) -> None:
        steps = self._steps()
        taken = [next(steps), *takewhile(lambda step: step.merit >= runner_up, steps)]
        chosen, sizes, _ = zip(*taken, strict=True)
        self._hurdles[list(chosen)] = np.inf
        self._model.add_terms([self._terms[k] for k in chosen], np.square(sizes))

    def _steps(self) -> Iterator[_Step]:
        """From the first. Each is worked out once, and only if it is asked for."""
        self._later, steps = tee(self._later)
        return steps

    def _forward(self) -> Iterator[_Step]:
        model, values, weights = self._model, self._values, self._model.row_weights
        score, explained, cross = model.score_tests(values)
        by_row = np.array([weights, model.hessian, model.gradient**2], np.float32)
        whole, expected, observed = weighted_products(by_row, model.factors.ones, self._squares)
        # A score that rests on a few rows is noisier than the model says (Huber 1967).
        noise = np.maximum(observed / (expected + 1e-9), 1)
        information = _floored(whole) - np.einsum("ij,ij->i", explained, cross) + 0.1
        directions = np.zeros((_MOST_SINGLE_TERMS, len(score)))
        for direction in directions:
            merits = score**2 / information / noise - self._hurdles
            k = int(merits.round(_MERIT_DIGITS).argmax())
            if merits[k] <= 0:
                return
            yield _Step(k, size := score[k] / information[k], merits[k])
            left = values @ (values[k] * weights) - cross @ explained[k]
            left -= directions[:, k] @ directions
            direction[:] = left / math.sqrt(information[k])
            score = score - left * size
            information = np.maximum(information - direction**2, 0.1)
            information[k] = np.inf  # what is left of it is rounding, which must not pass again


def _block_gains(model: Model, values: Floats) -> Array:
    """Twice the log Bayes factor of terms with one prior variance, for each that is tried."""
    score, explained, cross = model.score_tests(values)
    sets = values.reshape(-1, *values.shape[-2:])
    gram = np.array([weighted_products(each, model.row_weights, each) for each in sets])
    gram = gram.reshape(*score.shape, -1)
    covariance = np.where(np.eye(gram.shape[-1]), _floored(gram), gram) - explained @ cross.mT
    spreads, axes = np.linalg.eigh(covariance)
    growth = 1 + np.maximum(spreads, 0)[..., None] * _BLOCK_VARIANCES
    along = np.einsum("...i,...ij->...j", score, axes)[..., None]
    return np.asarray(np.sum(along**2 * _BLOCK_VARIANCES / growth - np.log(growth), axis=-2))


class _Block:
    """Terms that share a prior variance. One that spans the columns must beat `rival` whole."""

    def __init__(self, model: Model, terms: list[Term], needed: float) -> None:
        self._model, self._terms, self._needed = model, terms, needed
        self.values = model.factors.of_terms(terms)
        self.merit, self.is_taken = 0.0, False
        self.rival: SingleTerms | None = None

    def test(self, gains: Array | None = None) -> None:
        if self.is_taken:
            self.merit = 0.0
            return
        gains = _block_gains(self._model, self.values) if gains is None else gains
        self._variance = _BLOCK_VARIANCES[[np.argmax(gains)]]
        self.merit = gains.max() - self._needed
        if self.rival and 0 < self.merit < self.rival.total_merit:
            self.merit *= self.rival.merit / self.rival.total_merit

    def take(self, runner_up: float) -> None:
        self.is_taken = True
        self._model.add_terms(self._terms, self._variance)


class CurveSearch:
    """A smooth curve for one column; or one shape for all, which gathers many weak effects."""

    def __init__(self, model: Model, columns: Indices) -> None:
        self._model, features, chosen = model, model.factors.features, columns.tolist()
        self._shared = [
            _Block(model, [(Curve(shape, j),) for j in chosen], _SHARED_HURDLE * (shape != LINE))
            for shape in (SHARED_SHAPES if len(columns) > 1 else ())
        ]
        varied = columns[features.encoder.value_counts[columns] >= _FEWEST_VALUES_OF_A_CURVE]
        varied = varied[
            most_telling(features["normal"][:, varied], model.target, _MOST_CURVED_COLUMNS)
        ]
        needed = hurdle(math.log(len(varied) or 1)) - 2
        model.factors.curves(HARMONICS, varied.tolist())
        self._own = [
            _Block(model, [(Curve(e, j),) for e in HARMONICS], needed) for j in varied.tolist()
        ]

    def candidates(self, singles: SingleTerms) -> list[Candidate]:
        for block in self._shared:
            block.rival = singles
        for blocks in (self._shared, self._own):
            if blocks:
                gains = _block_gains(self._model, np.array([each.values for each in blocks]))
                for block, own in zip(blocks, gains, strict=True):
                    block.test(own)
        return [*self._shared, *self._own]


class _NewEffects:
    """Random effects that share a prior variance."""

    def __init__(
        self, model: Model, effects: list[Effects], needed: float, gains: Array | None = None
    ) -> None:
        self._model, self._effects, self._needed = model, effects, needed
        self.test(gains)

    def test(self, gains: Array | None = None) -> None:
        model = self._model
        fitted = {(each.groupings, each.slope) for each in model.effects}
        self._effects = [e for e in self._effects if (e.groupings, e.slope) not in fitted]
        if not self._effects:
            gains = np.zeros(len(VARIANCES))
        elif gains is None:
            derivatives = model.gradient, model.hessian
            gains = np.sum([e.evidence(model.factors, *derivatives) for e in self._effects], axis=0)
        self._variance, self.merit = VARIANCES[gains.argmax()], gains.max() - self._needed

    def take(self, runner_up: float) -> None:
        self._model.add_effects(self._effects, self._variance)


class EffectSearch:
    """Effects of a column's levels or exact values, of all categories alike, of two, or slopes."""

    def __init__(self, model: Model, columns: Indices, curves: Array) -> None:
        self._model, features = model, model.factors.features
        groupings = features.encoder.groupings
        every, ones = list(range(len(groupings))), model.factors.ones[None]
        self._all = Groupings(model.factors, every, ones) if groupings else None
        self._categories = [
            k for k, e in enumerate(groupings) if features.encoder.is_category[e.source]
        ]
        sloped = [k for k in self._categories if groupings[k].coding.size <= MOST_BINS]
        self._few_levelled = sloped
        chosen = most_telling(curves[: len(columns)].T, model.target, _MOST_CURVED_COLUMNS)
        self._slope_columns, lines = columns[chosen].tolist(), curves[chosen]
        self._sloped = Groupings(model.factors, sloped, lines) if sloped and len(lines) else None

    def of_levels(self) -> list[Candidate]:
        if self._all is None:
            return []
        model = self._model
        gains = self._all.evidence(model.gradient, model.hessian)[:, 0]
        gains[[e.groupings[0] for e in model.effects if len(e.groupings) == 1 and not e.slope]] = 0
        best, needed = gains.max(axis=1), hurdle(math.log(len(gains))) - 2
        found: list[Candidate] = [
            _NewEffects(model, [self._new(k)], needed, gains[k])
            for k in np.flatnonzero(best > needed).tolist()
        ]
        faint = [k for k in self._categories if best[k] <= needed]
        if (shared := gains[faint].sum(axis=0)).max() > _SHARED_HURDLE:
            found.append(_NewEffects(model, [self._new(k) for k in faint], _SHARED_HURDLE, shared))
        return found

    def of_slopes(self) -> list[Candidate]:
        if self._sloped is None:
            return []
        model = self._model
        gains = self._sloped.evidence(model.gradient, model.hessian).max(axis=2)
        for each in model.effects:
            if each.slope is not None:
                column = self._slope_columns.index(each.slope.column)
                gains[self._sloped.groupings.index(each.groupings[0]), column] = 0
        needed = hurdle(math.log(gains.size))
        if gains.max() < needed / 2:
            return []
        place, column = divmod(int(np.argmax(gains)), gains.shape[1])
        slopes = [Curve(shape, self._slope_columns[column]) for shape in RISING_SHAPES]
        grouping = self._sloped.groupings[place]
        shapes = [_NewEffects(model, [self._new(grouping, slope=each)], needed) for each in slopes]
        return [max(shapes, key=lambda each: each.merit)]

    def of_pairs(self) -> list[Candidate]:
        """Among the categories that the model already uses."""
        model, encoder = self._model, self._model.factors.features.encoder
        rules = (factor for term in model.terms for factor in term if isinstance(factor, Rule))
        used = {encoder.binnings[e.column].source for rule in rules for e in rule.conditions}
        used |= {encoder.groupings[k].source for e in model.effects for k in e.groupings}
        paired = [k for k in self._few_levelled if encoder.groupings[k].source in used]
        pairs = list(combinations(paired[:_MOST_PAIRED_CATEGORIES], 2))
        return [_NewEffects(model, [self._new(*e)], hurdle(math.log(len(pairs)))) for e in pairs]

    def _new(self, *groupings: int, slope: Curve | None = None) -> Effects:
        return Effects(groupings, slope, np.zeros(math.prod(self._model.factors.sizes(groupings))))
