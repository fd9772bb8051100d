"""Discriminants: a Gaussian or a Student's t for each class, with some of their shape in common."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack
from scipy.special import gammaln

from divbench._support.arrays import Array
from divbench.learn.learners.screening import column_scores
from divbench.learn.learners.shrinkage import shrunk
from divbench.learn.targets import Classes, Target

_DEGREES = np.array([1, 1.5, 2, 2.5, 3, 4, 5, 7, 10, 15, 25, 50, 200])
_STUDENT_STEPS = 6
_ROWS_TO_CHOOSE_DEGREES_ON = 1000
_MOST_PULL = 0.9
# The most that a sample's variance, in any direction, may fall short of the shared one.
_MOST_SHORTFALL = 0.98
_LEAST_VARIANCE = 1e-4
# Among many classes, each covariance is pulled to the shared one by so many rows for each column.
_PULLS = (0.3, 5.0)


@dataclass(frozen=True)
class Ellipsoid:
    """A Gaussian, or with finite `df` a Student's t."""

    mean: Array
    scatter: Array
    df: float = np.inf

    @cached_property
    def _whitening(self) -> Array:
        return np.asarray(lapack.dtrtri(np.linalg.cholesky(self.scatter), lower=1)[0].T)

    def distances(self, x: Array) -> tuple[Array, float]:
        """Squared Mahalanobis distances, and half the log determinant."""
        white = (x - self.mean) @ self._whitening
        return np.einsum("ij,ij->i", white, white), -float(np.log(self._whitening.diagonal()).sum())

    def log_density(self, x: Array) -> Array:
        squared, log_volume = self.distances(x)
        if np.isinf(self.df):
            return np.asarray(-(squared + x.shape[1] * np.log(2 * np.pi)) / 2 - log_volume)
        return _log_student(squared, x.shape[1], np.array(self.df)) - log_volume


def _log_student(squared: Array, d: int, df: Array) -> Array:
    constant = gammaln((df + d) / 2) - gammaln(df / 2) - d * np.log(df * np.pi) / 2
    return np.asarray(constant - (df + d) / 2 * np.log1p(squared / df))


def gaussian(x: Array, weights: Array) -> Ellipsoid:
    """The weighted moments, pulled towards the diagonal just enough to be invertible."""
    n, d = x.shape
    mean = weights @ x / weights.sum()
    centred = (x - mean) * np.sqrt(weights / weights.sum())[:, None]
    scatter = centred.T @ centred
    pull = min(_MOST_PULL, (d / n) ** 3 + 1e-9)
    return Ellipsoid(mean, (1 - pull) * scatter + np.diag(pull * np.diag(scatter) + 1e-10))


def student(x: Array, weights: Array) -> Ellipsoid:
    """Maximum likelihood, by expectation-maximisation with the degrees of freedom on a grid."""
    d = x.shape[1]
    fit = gaussian(x, weights / (d + np.einsum("ij,ij->i", x, x)))
    for _ in range(_STUDENT_STEPS):
        squared, _ = fit.distances(x)
        some = squared[:_ROWS_TO_CHOOSE_DEGREES_ON]
        df = _DEGREES[np.argmax(_log_student(some, d, _DEGREES[:, None]).sum(axis=1))]
        fit = gaussian(x, weights * (df + d) / (df + squared))
    return Ellipsoid(fit.mean, fit.scatter, float(df))


@dataclass(frozen=True)
class DensityRatios:
    pairs: list[tuple[Ellipsoid, Ellipsoid]]

    def __call__(self, x: Array) -> Array:
        return np.array([p.log_density(x) - q.log_density(x) for p, q in self.pairs])


def fit_ellipsoids(
    x: Array, target: Target, fit: Callable[[Array, Array], Ellipsoid] = gaussian
) -> DensityRatios:
    """Five ratios of two classes: separate scatters, a shared one, diagonal ones, and a shared one
    with the differences of mean, and then of scatter too, shrunk."""
    p, q = (fit(x[side], target.weights[side]) for side in (target.halves, ~target.halves))
    share, noise = _share_and_noise(target)
    d = x.shape[1]
    shared = share * p.scatter + (1 - share) * q.scatter
    centre = share * p.mean + (1 - share) * q.mean

    # The symmetric whitening keeps each axis near its own column, so sparse changes stay sparse.
    scale = np.sqrt(np.diag(shared))
    values, axes = np.linalg.eigh(shared / np.outer(scale, scale))
    roots = np.sqrt(np.maximum(values, 1e-12))
    whiten, colour = (axes / roots) @ axes.T / scale, scale[:, None] * (axes * roots) @ axes.T
    shift = colour @ (noise * shrunk(whiten @ (p.mean - q.mean) / noise))
    change = whiten @ (p.scatter - q.scatter) @ whiten.T
    change = _shrunk_change(change / noise) * noise
    values, axes = np.linalg.eigh(change)
    values = np.clip(values, -_MOST_SHORTFALL / (1 - share), _MOST_SHORTFALL / share)
    change = colour @ (axes * values) @ axes.T @ colour.T
    ridge = np.diag(1e-11 * np.diag(shared))
    near_p, near_q = centre + (1 - share) * shift, centre - share * shift
    df = 1 / (share / p.df + (1 - share) / q.df) if np.isfinite(p.df) else np.inf

    pairs = [
        (p, q),
        (Ellipsoid(p.mean, shared, df), Ellipsoid(q.mean, shared, df)),
        (replace(p, scatter=p.scatter * np.eye(d)), replace(q, scatter=q.scatter * np.eye(d))),
        (Ellipsoid(near_p, shared, df), Ellipsoid(near_q, shared, df)),
        (
            Ellipsoid(near_p, shared + (1 - share) * change + ridge, df),
            Ellipsoid(near_q, shared - share * change + ridge, df),
        ),
    ]
    return DensityRatios(pairs)


def _share_and_noise(target: Target) -> tuple[float, float]:
    """Class 1's share, and the standard error of a difference of two standard means."""
    share = float(np.average(target.y, weights=target.weights))
    return share, float(1 / np.sqrt(target.weights.sum() * share * (1 - share)))


def _shrunk_change(change: Array) -> Array:
    """Shrink a symmetric matrix with unit noise off the diagonal, and a variance of 2 on it."""
    d = len(change)
    result = np.zeros_like(change)
    if d > 1:
        upper = np.triu_indices(d, 1)
        result[upper] = shrunk(change[upper])
    diagonal = np.diag(change) / np.sqrt(2)
    common = shrunk(np.array([diagonal.mean() * np.sqrt(d)]))[0] / np.sqrt(d)
    return np.asarray(
        result + result.T + np.diag(np.sqrt(2) * (common + shrunk(diagonal - common)))
    )


@dataclass(frozen=True)
class Columnwise:
    """A first-order ratio for independent standard columns, however many there are."""

    shift: Array
    spread: Array
    intercept: float

    @classmethod
    def fit(cls, z: Array, target: Target) -> Columnwise:
        share, noise = _share_and_noise(target)
        shift, spread = (noise * shrunk(each) for each in column_scores(z, target))
        return cls(shift, spread, (share - 0.5) * float(shift @ shift + spread @ spread))

    def __call__(self, z: Array) -> Array:
        return np.asarray(z @ self.shift + (z**2 - 1) @ self.spread / np.sqrt(2) + self.intercept)


@dataclass(frozen=True)
class Discriminants:
    """For many classes: shrunken centroids, a linear discriminant, and regularised quadratic ones
    (Friedman 1989)."""

    slopes: Array
    intercepts: Array
    quadratic: list[list[Ellipsoid]]

    @classmethod
    def fit(cls, x: Array, target: Classes) -> Discriminants:
        d, weights, total = x.shape[1], target.weights, target.weights.sum()
        centre, sizes = weights @ x / total, np.maximum(total * target.shares, 1)[:, None]
        shifts = (target.indicators.T * weights) @ (x - centre) / sizes
        residuals = (x - centre - shifts[target.y]) * np.sqrt(weights)[:, None]
        shared = residuals.T @ residuals / total
        variances = shared.diagonal() + _LEAST_VARIANCE
        noise = np.sqrt(variances * (1 / sizes - 1 / (total + 1)))
        near = noise * shrunk((shifts / noise).ravel()).reshape(shifts.shape)
        pull = d**2 / (d**2 + total**2)
        shared = (1 - pull) * shared + np.diag(pull * x.var(axis=0) + _LEAST_VARIANCE)
        slopes = np.array([near / variances, np.linalg.solve(shared, shifts.T).T])
        intercepts = -np.sum(slopes * (centre + np.array([near, shifts]) / 2), axis=2)
        scatters = [(own := residuals[target.y == k]).T @ own for k in range(target.count)]
        quadratic = [
            [
                Ellipsoid(centre + shift, (scatter + rows * shared) / (size + rows))
                for shift, scatter, size in zip(shifts, scatters, sizes, strict=True)
            ]
            for rows in d * np.array(_PULLS)
        ]
        return cls(slopes, intercepts, quadratic)

    def __call__(self, x: Array) -> Array:
        quadratic = [[each.log_density(x) for each in classes] for classes in self.quadratic]
        linear = self.slopes @ x.T + self.intercepts[..., None]
        return np.concatenate([linear, quadratic]).transpose(0, 2, 1)
