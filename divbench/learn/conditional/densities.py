"""The density of a continuous column given a table: a location, a scale and a free shape.

The column is modelled as it is, or by its normal scores. Location and scale are sparse additive
models, and where those leave a pattern in the residuals, the stack's predictions join their terms.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import ndtr, ndtri

from divbench._support.arrays import Array, Indices
from divbench._support.context import Context
from divbench.data.grid import Grid
from divbench.data.sample import Sample
from divbench.learn.agreement import Agreement
from divbench.learn.conditional.regression import fit_location_scale
from divbench.learn.conditional.shapes import half_window, log_densities
from divbench.learn.crossfit import cross_fit
from divbench.learn.expansions import curves, squared_radii, waves, whitening
from divbench.learn.features import Encoder, Features, robust_scale
from divbench.learn.pooling import Pool
from divbench.learn.scores import normal_scores, standardised
from divbench.learn.targets import Numbers

# From so many rows, three folds do, and a pattern that the score tests miss is too faint to matter.
_MANY_ROWS = 3000
_MOST_LINEAR, _MOST_CURVED, _MOST_MARKS = 60, 12, 40  # columns; the stack sees to the others
_COSINES, _WAVES, _MOST_CROSSED = 4, 32, 8
_RADIUS_KNEES = np.array([0.1, 0.5, 3.0])
_WINDOWS_A_BLOCK = 16
_KNEE = 5.0  # in spreads: beyond this, the stack's target is drawn in
_NOTICED_Z, _PLAIN_Z = 2.5, 3.5
_LEAST_GAIN = 2.0  # in held-out log likelihood, for a model to replace a simpler one
# A scale this far below the column's own is the end of the arithmetic's precision.
_EXACT = 1e-6


@dataclass(frozen=True)
class DensityFit:
    """Arrays have an entry for each row, from models that never saw its group.

    log_ratios : log p(y | features) - log p(y).
    residuals : the normal scores of (y - location) / scale.
    helpers : the stack's predictions that the location and the scale use, one in each column.
    correction : half of the additive models' optimism.
    shortfall : what the stack has yet to reach, by its own account.
    missed : the information that the features plainly still have about the residuals.
    """

    log_ratios: Array
    residuals: Array
    helpers: Array
    correction: float = 0.0
    shortfall: float = 0.0
    missed: float = 0.0
    is_exact: bool = False
    version: int = 1


def fit_density(
    features: Sample, y: Array, context: Context, start: DensityFit | None = None
) -> DensityFit:
    """`start` is a fit of the same column to some of these features."""
    units = len(y) if features.subjects is None else len(np.unique(features.subjects))
    reach = half_window(len(y), units)
    versions = _versions(y, reach, context.generator("dither"))
    best = start or DensityFit(np.zeros(len(y)), versions[1], np.empty((len(y), 0)))
    if not features.columns:
        return best
    model = _Additive(features, versions, reach, context)

    def better(fit: DensityFit) -> DensityFit:
        gain = model.weights @ (fit.log_ratios - best.log_ratios)
        return fit if gain > _LEAST_GAIN else best

    best = better(replace(model.fit(best.helpers), shortfall=best.shortfall))
    is_screened = len(y) >= _MANY_ROWS and model.sees_every_column
    leftover = model.leftover(best)
    for moment in (0, 1):
        if leftover.z[moment] < _NOTICED_Z and (
            is_screened or (moment and model.sees_every_column)
        ):
            continue
        target = np.abs(best.residuals) if moment else _tamed(versions[best.version])
        fit = cross_fit(features, Numbers(target), context.child("moment", moment))
        if not fit.information.value:
            continue
        helped = model.fit(np.column_stack([best.helpers, fit.predictions]))
        gain = float(np.average(helped.log_ratios - best.log_ratios, weights=model.weights))
        shortfall = best.shortfall + min(fit.information.correction, max(gain, 0))
        if (found := better(replace(helped, shortfall=shortfall))) is not best:
            best, leftover = found, model.leftover(found)
    return replace(best, missed=leftover.missed)


def _versions(y: Array, reach: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The column and its normal scores, with ties spread at random, which keeps the information.

    Evenly spaced scores would mislead `log_densities`, so they are random within blocks of ranks.
    """
    grid, spread = Grid.of(y), rng.random(len(y)) - 0.5
    is_rounded = (grid.counts > 1) | (grid.step > 0)
    plain = grid.levels[grid.codes] + (grid.widths * is_rounded)[grid.codes] * spread
    blocks = max(len(y) // (_WINDOWS_A_BLOCK * reach), 1)
    edges = np.arange(blocks + 1) * len(y) // blocks
    block = np.repeat(np.arange(blocks), np.diff(edges))
    places = edges[block] + np.diff(edges)[block] * rng.random(len(y))
    scores = np.empty(len(y))
    scores[np.lexsort([spread, grid.codes])] = ndtri(np.sort(places) / len(y))
    middle, width = robust_scale(plain)
    return (plain - middle) / width, scores


def _tamed(values: Array) -> Array:
    excess = np.maximum(np.abs(values) / _KNEE, 1)
    return np.asarray(values / excess * (1 + np.log(excess)))


@dataclass(frozen=True)
class _Leftover:
    """The evidence that residuals' location, and their spread, depend on the features."""

    z: tuple[float, float]
    missed: float


class _Additive:
    """Cross-fits the additive models, on folds that stay the same."""

    def __init__(
        self, features: Sample, versions: tuple[Array, Array], reach: int, context: Context
    ) -> None:
        self._versions, self._reach, self._context = versions, reach, context
        pool, self._order = Pool.of_table(
            features,
            versions[1] > 0,
            context.generator("folds"),
            3 if len(features) >= _MANY_ROWS else 5,
        )
        self._back = np.argsort(self._order)
        self._pool, self._splits = pool, pool.splits()
        weights = (
            pool.weights * len(pool) / (pool.weights @ pool.weights)
        )  # they sum to Kish's size
        self._weights, self.weights = weights, weights[self._back]
        self._features = Encoder(pool.sample)(pool.sample)
        numbers, marks = (self._features[view].shape[1] for view in ("normal", "marks"))
        self.sees_every_column = numbers <= _MOST_CURVED and marks < _MOST_MARKS

    @cached_property
    def _terms(self) -> tuple[Array, Array, Array]:
        return _terms(self._features)

    def fit(self, helpers: Array) -> DensityFit:
        linear, curved, sizes = self._terms
        if helpers.size:
            rows = Sample.of(helpers[self._order])
            linear, curved, sizes = map(
                np.hstack, zip(_terms(Encoder(rows)(rows)), self._terms, strict=True)
            )
        ones = np.ones((len(linear), 1))
        designs = (
            np.hstack([ones, linear, curved]).T.copy(),
            np.hstack([ones, sizes, curved]).T.copy(),
        )
        weights, units = self._weights, None if self._pool.design.are_rows else self._pool.units

        def trained(version: int, rows: Indices) -> tuple[float, Array, Array]:
            y = self._versions[version][self._order]
            location, log_scale = fit_location_scale(
                designs, linear.shape[1], y, weights, rows, units
            )
            ratios = self._log_ratios(y[rows], location[rows], log_scale[rows], weights[rows])
            return float(np.average(ratios, weights=weights[rows])), location, log_scale

        firsts = [trained(version, self._splits[0][0]) for version in (0, 1)]
        version = int(firsts[1][0] > firsts[0][0])
        folds = [firsts[version], *(trained(version, rows) for rows, _ in self._splits[1:])]
        seen, locations, log_scales = map(np.array, zip(*folds, strict=True))
        # The shape absorbs the intercepts, so their differences between folds would only blur it.
        common = log_scales.mean(axis=0)
        shifts = (
            (locations - locations.mean(axis=0)) @ np.exp(-2 * common) / np.exp(-2 * common).sum()
        )
        y, location, log_scale = self._versions[version][self._order], *np.empty((2, len(weights)))
        for k, (_, rows) in enumerate(self._splits):
            location[rows] = locations[k, rows] - shifts[k]
            log_scale[rows] = log_scales[k, rows] - np.mean(log_scales[k] - common)
        ratios = self._log_ratios(y, location, log_scale, weights)
        optimism = max(float(seen.mean() - np.average(ratios, weights=weights)), 0)
        residuals = normal_scores(((y - location) / np.exp(log_scale))[:, None])[:, 0]
        return DensityFit(
            ratios[self._back],
            residuals[self._back],
            helpers,
            correction=optimism / 2,
            is_exact=bool(np.median(log_scale) < math.log(_EXACT)),
            version=version,
        )

    def _log_ratios(self, y: Array, location: Array, log_scale: Array, weights: Array) -> Array:
        given = log_densities((y - location) / np.exp(log_scale), weights, self._reach) - log_scale
        return np.asarray(given - log_densities(y, weights, self._reach))

    @cached_property
    def _probes(self) -> Array:
        """Uncorrelated features, among which a missed pattern is likely to show."""
        scores, rng = self._features["normal"], self._context.generator("probes")
        pairs = combinations(scores.T[:_MOST_CROSSED], 2)
        probes = [*self._terms[1:], *(a * b for a, b in pairs), waves(scores, _WAVES, rng)]
        centred = standardised(np.column_stack(probes))
        return np.asarray(centred @ whitening(centred, 1e-4))

    def leftover(self, fit: DensityFit) -> _Leftover:
        """By score tests of the residuals' cosines, and by their agreement between neighbours."""
        pool, probes = self._pool, self._probes
        angles = np.pi * ndtr(fit.residuals[self._order])
        cosines = math.sqrt(2) * np.cos(angles[:, None] * np.arange(1, _COSINES + 1))
        weighted = pool.weights[:, None] * (cosines - np.average(cosines, 0, pool.weights))
        if pool.design.are_rows:
            variances = probes.T**2 @ weighted**2
        else:
            sums = ([np.bincount(pool.units, a * b) for b in weighted.T] for a in probes.T)
            variances = np.array([np.sum(np.square(each), axis=1) for each in sums]).reshape(
                -1, _COSINES
            )
        excess = (probes.T @ weighted) ** 2 - variances
        z = excess.sum(axis=0) / np.sqrt(2 * np.sum(variances**2, axis=0) + 1e-300)
        near = Agreement.of(self._features, weighted, np.ones(len(angles)), pool.units)
        missed = max(
            float(excess.sum(axis=0) @ (z > _PLAIN_Z)) / (2 * len(angles) ** 2),
            near.mean * (near.z > _PLAIN_Z),
        )
        return _Leftover((max(z[0], near.z), max(z[1], near.z)), missed)


def _terms(rows: Features) -> tuple[Array, Array, Array]:
    """Those for the location alone, those for both, and those for the log scale alone."""
    scaled, scores, marks = rows["scaled"], rows["normal"], rows["marks"][:, :_MOST_MARKS]
    if scaled.shape[1] > _MOST_LINEAR:
        return scaled[:, :0], marks, scaled[:, :0]
    curved = [scores, marks]
    if scaled.shape[1] <= _MOST_CURVED:
        sized = scores[:, rows.encoder.value_counts > 2]
        is_warped = np.ptp(standardised(rows["warped"]) - standardised(rows["raw"]), axis=0) > 1e-6
        curved += [curves(sized, _COSINES), rows["warped"][:, is_warped]]
    radii = squared_radii(rows["raw"])[:, None] if rows["raw"].size else np.ones((len(rows), 1))
    return scaled, np.hstack(curved), standardised(np.log(radii + _RADIUS_KNEES))
