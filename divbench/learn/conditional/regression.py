"""y = location + scale * noise, where location and log scale are sparse linear models.

The noise is first taken for Student's, and then for whatever shape the residuals have (Stone 1975).
That finds a location far more exactly than least squares can if the noise has edges or long tails.
"""

from __future__ import annotations

import math

import numpy as np
from scipy import sparse

from divbench._support.arrays import Array, Indices, Mask
from divbench.learn.conditional.shapes import Shape
from divbench.learn.solvers import cholesky, inverse_from

_FREEDOM = 4
_STUDENT_ROUNDS, _FREE_ROUNDS, _MOST_HALVINGS = 4, 3, 3
_LEAST_FREE_GAIN = 1.0  # in log likelihood, for another round
_PRICE_OF_A_TERM = 10.0  # what a step may lose, for it may have dropped one
_LEAST_SCALE, _WIDEST_SCALE_RATIO = 1e-9, 1e5
_ROWS_A_TERM = 8
# A term must have this share of its square outside the span of the others.
_NOVELTY = 1e-12


class _Predictor:
    """A linear model with an intercept, whose terms are chosen stepwise. `design` has one a row."""

    def __init__(self, design: Array, rows: Indices, units: Indices | None, first: int) -> None:
        self.design, self._seen = design, design[:, rows]
        self.coefficients = np.zeros(len(design))
        self._active = np.arange(len(design)) <= min(first, len(rows) // _ROWS_A_TERM)
        self._by_unit = None
        if units is not None:
            self._by_unit = sparse.csr_array((np.ones(len(rows)), (units, np.arange(len(rows)))))

    @property
    def fitted(self) -> Array:
        return np.asarray(self.coefficients @ self._seen)

    def step(self, gradient: Array, hessian: Array) -> None:
        """Newton's, from each row's derivatives of the log likelihood."""
        rooted = self._seen * np.sqrt(hessian)
        gram = rooted @ rooted.T
        norms = np.sqrt(gram.diagonal()) + 1e-150
        pull = (self._seen @ gradient + gram @ self.coefficients) / norms
        gram = gram / np.outer(norms, norms) + _NOVELTY / 10 * np.eye(len(gram))
        price = (2 * math.log(len(gram)) + 1) * self._dispersion(gradient, hessian)
        most = max(len(gradient) // _ROWS_A_TERM, 2)
        self.coefficients = _stepwise(gram, pull, self._active, price, most) / norms

    def _dispersion(self, gradient: Array, hessian: Array) -> float:
        """The mean of a needless term's squared z-score: more than 1 if rows go together."""
        dispersion = float(np.mean(gradient**2 / np.maximum(hessian, 1e-300)))
        if self._by_unit is None:
            return dispersion
        scores = (self._seen * gradient).T
        effects = np.square(np.asarray(self._by_unit @ scores)).sum(axis=0) / (
            np.sum(scores**2, axis=0) + 1e-300
        )
        return dispersion * max(float(np.quantile(effects, 0.75)), 1)


def _stepwise(gram: Array, pull: Array, active: Mask, price: float, most: int) -> Array:
    """Least squares on the terms whose squared z-scores are worth the price. Updates `active`."""
    coefficients = np.zeros(len(gram))
    for _ in range(3 * len(gram)):
        own = np.flatnonzero(active)
        across = gram[own]
        covariance = inverse_from(cholesky(across[:, own]))
        coefficients[:] = 0
        coefficients[own] = found = covariance @ pull[own]
        worths = found[1:] ** 2 / covariance.diagonal()[1:]
        if worths.min(initial=np.inf) < price:
            active[own[1 + np.argmin(worths)]] = False
            continue
        novelty = 1 - np.sum(across * (covariance @ across), axis=0)
        gains = (
            (pull - found @ across) ** 2 / np.where(novelty > _NOVELTY, novelty, np.inf) * ~active
        )
        if gains.max() <= price or len(own) >= most:
            break
        active[np.argmax(gains)] = True
    return coefficients


def fit_location_scale(
    designs: tuple[Array, Array],
    linear_terms: int,
    y: Array,
    weights: Array,
    rows: Indices,
    units: Indices | None,
) -> tuple[Array, Array]:
    """The location and the log scale of every row, fitted to these `rows`.

    Each design has a term in each row, and the constant first. The location starts with the
    `linear_terms` after that, for two columns may tell together what neither does alone.
    """
    y, weights, units = y[rows], weights[rows], None if units is None else units[rows]
    location = _Predictor(designs[0], rows, units, linear_terms)
    scale = _Predictor(designs[1], rows, units, 0)

    def standardised() -> tuple[Array, Array]:
        scales = np.exp(_bounded(scale.fitted))
        return (y - location.fitted) / scales, scales

    def rescale() -> None:
        typical = np.median(np.abs(standardised()[0]))
        scale.coefficients[0] += math.log(max(typical, _LEAST_SCALE) / 0.7)

    for turn in range(_STUDENT_ROUNDS):
        u, scales = standardised()
        trust = weights * (_FREEDOM + 1) / (_FREEDOM + u**2)
        location.step(trust * u / scales, trust / scales**2)
        rescale()
        u = standardised()[0]
        if turn == 0:  # from far away, a regression of log |u| arrives in one step
            sizes = np.log(np.abs(u) + 0.01)
            scale.step(weights * (sizes - sizes.mean()), weights)
        else:
            slopes = (_FREEDOM + 1) * u**2 / (_FREEDOM + u**2) - 1
            scale.step(weights * slopes, weights * 2 * _FREEDOM / (_FREEDOM + 3))

    for _ in range(_FREE_ROUNDS):
        shape, gained = Shape.of(standardised()[0], weights), 0.0
        for predictor in (location, scale):
            u, scales = standardised()
            logs, slopes = shape(u)
            scores, unit = (-slopes, scales) if predictor is location else (-u * slopes, 1.0)
            scores -= np.average(scores, weights=weights)
            before, old = weights @ (logs - np.log(scales)), predictor.coefficients
            # Fisher's scoring: the information is the scores' variance.
            predictor.step(weights * scores / unit, weights * (scores.var() + 1e-9) / unit**2)
            for _ in range(_MOST_HALVINGS):
                u, scales = standardised()
                gain = float(weights @ (shape(u)[0] - np.log(scales)) - before)
                if gain > -_PRICE_OF_A_TERM:
                    break
                predictor.coefficients = (predictor.coefficients + old) / 2
            else:
                predictor.coefficients, gain = old, 0.0
            gained += gain
        if gained < _LEAST_FREE_GAIN:
            break
    return location.coefficients @ designs[0], _bounded(scale.coefficients @ designs[1])


def _bounded(log_scales: Array) -> Array:
    reach, middle = math.log(_WIDEST_SCALE_RATIO), max(log_scales.mean(), math.log(_LEAST_SCALE))
    return np.asarray(np.clip(log_scales, middle - reach, middle + reach))
