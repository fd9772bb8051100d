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
from scipy.special import ndtri

from divbench._support.arrays import Array, Indices
from divbench._support.context import Context
from divbench.data.grid import Grid, step_of
from divbench.data.sample import Sample
from divbench.learn.agreement import Agreement
from divbench.learn.conditional.regression import fit_location_scale
from divbench.learn.conditional.shapes import half_window, log_densities
from divbench.learn.crossfit import cross_fit
from divbench.learn.expansions import bumps, cosines, squared_radii, waves, whitening
from divbench.learn.features import Encoder, Features
from divbench.learn.features.warps import robust_scale
from divbench.learn.pooling import Pool
from divbench.learn.scores import normal_scores, standardised
from divbench.learn.targets import Numbers

# From so many rows, a pattern that the score tests miss is too faint to matter, and 3 folds do.
_MANY_ROWS = 1500
_MOST_LINEAR, _MOST_CURVED, _MOST_MARKS = 60, 12, 40  # columns; the stack sees to the others
_UNIFORMS_DEFICIT = 1.2  # of kurtosis
_COSINES, _WAVES, _MOST_CROSSED = 4, 32, 8
_RADIUS_KNEES = np.array([0.1, 0.5, 3.0])
_WINDOWS_A_BLOCK = 16
_KNEE = 5.0  # in spreads: beyond this, the stack's target is drawn in
_NOTICED_Z, _PLAIN_Z = 2.5, 3.5
# A pattern is worth the stack's time if its nats are this many over the root of the rows.
_NOTABLE = 0.5
_LEAST_GAIN = 2.0  # in held-out log likelihood, for a model to replace a simpler one
# A scale this far below the column's own is the end of the arithmetic's precision.
_EXACT = 1e-6


@dataclass(frozen=True)
class DensityFit:
    """Arrays have an entry for each row, from models that never saw its group.

    log_ratios : log p(y | features) - log p(y).
    errors : y - location, where y is the `version` of the column that is modelled.
    residuals : the normal scores of errors / scale.
    is_exact : whether the features decide the column, as far as the arithmetic can tell.
    helpers : the stack's predictions that the location and the scale use, one in each column.
    correction : half of the additive models' optimism.
    shortfall : what the stack has yet to reach, by its own account.
    missed : the information that the features plainly still have about the residuals.
    boxiness : how far the residuals' kurtosis lies from the normal's towards the uniform's.
    blurred : what a smooth density loses where the column's values come in steps.
    """

    log_ratios: Array
    errors: Array
    residuals: Array
    helpers: Array
    correction: float = 0.0
    shortfall: float = 0.0
    missed: float = 0.0
    boxiness: float = 0.0
    blurred: float = 0.0
    is_exact: bool = False
    version: int = 1


def fit_density(
    features: Sample, y: Array, context: Context, start: DensityFit | None, *, quick: bool
) -> DensityFit:
    """`start` is a fit of the same column to some of these features."""
    units = len(y) if features.groups is None else len(np.unique(features.groups))
    if (weights := features.weights) is not None:
        units = min(units, math.ceil(weights.sum() ** 2 / (weights @ weights)))
    reach = half_window(len(y), units)
    versions = _versions(y, reach, context.generator("dither"))
    scores = versions[1].values
    best = start or DensityFit(np.zeros(len(y)), scores, scores, np.empty((len(y), 0)))
    if not features.columns or best.is_exact:
        return best
    model = _Additive(features, versions, reach, context)

    def better(fit: DensityFit) -> DensityFit:
        gain = model.weights @ (fit.log_ratios - best.log_ratios)
        return fit if gain > _LEAST_GAIN else best

    best = better(replace(model.fit(best.helpers), shortfall=best.shortfall))
    if best.is_exact:
        return best
    leftover = model.leftover(best)
    for moment in () if quick else (0, 1):
        is_screened = model.sees_every_column and (moment or len(y) >= _MANY_ROWS)
        if is_screened and leftover.noticed[moment] < _NOTABLE / math.sqrt(len(y)):
            continue
        # A first fit sees the column whole, for what the additive model took out may be a part of
        # a simple pattern. A later one would only learn the start's features again.
        target = _tamed(
            best.errors if start and start.log_ratios.any() else versions[best.version].values
        )
        target = np.abs(best.residuals) if moment else target
        fit = cross_fit(features, Numbers(target), context.child("moment", moment))
        if not fit.information.value:
            continue
        helped = model.fit(np.column_stack([best.helpers, fit.predictions]))
        gain = float(np.average(helped.log_ratios - best.log_ratios, weights=model.weights))
        shortfall = best.shortfall + min(fit.information.correction, max(gain, 0))
        if (found := better(replace(helped, shortfall=shortfall))) is not best:
            best, leftover = found, model.leftover(found)
    return replace(best, missed=leftover.missed)


@dataclass(frozen=True)
class _Version:
    """A column with no ties, and the variance that spreading them gave each row."""

    values: Array
    dither: Array


def _versions(y: Array, reach: int, rng: np.random.Generator) -> tuple[_Version, _Version]:
    """The column and its normal scores, with ties spread at random, which keeps the information.

    Evenly spaced scores would mislead `log_densities`, so they are random within blocks of ranks.
    """
    grid, spread = Grid.of(y), rng.random(len(y)) - 0.5
    widths = (grid.widths * ((grid.counts > 1) | (step_of(grid.levels) > 0)))[grid.codes]
    plain = grid.levels[grid.codes] + widths * spread
    blocks = max(len(y) // (_WINDOWS_A_BLOCK * reach), 1)
    edges = np.arange(blocks + 1) * len(y) // blocks
    block = np.repeat(np.arange(blocks), np.diff(edges))
    places = edges[block] + np.diff(edges)[block] * rng.random(len(y))
    scores = np.empty(len(y))
    scores[np.lexsort([spread, grid.codes])] = ndtri(np.sort(places) / len(y))
    middle, width = robust_scale(plain)
    means, squares = (np.bincount(grid.codes, e) / grid.counts for e in (scores, scores**2))
    return (
        _Version((plain - middle) / width, (widths / width) ** 2 / 12),
        _Version(scores, (squares - means**2)[grid.codes]),
    )


def _tamed(values: Array) -> Array:
    """Centred and scaled, with far values drawn in logarithmically."""
    middle, width = robust_scale(values)
    values = (values - middle) / width
    excess = np.maximum(np.abs(values) / _KNEE, 1)
    return np.asarray(values / excess * (1 + np.log(excess)))


@dataclass(frozen=True)
class _Leftover:
    """Nats that the features may tell of the residuals' location and spread, and plainly do."""

    noticed: Array
    missed: float


class _Additive:
    """Cross-fits the additive models, on folds that stay the same."""

    def __init__(
        self, features: Sample, versions: tuple[_Version, _Version], reach: int, context: Context
    ) -> None:
        self._versions, self._reach, self._context = versions, reach, context
        pool, self._order = Pool.of_table(
            features,
            versions[1].values > 0,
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
            table = Sample.of(helpers[self._order])
            linear, curved, sizes = map(
                np.hstack, zip(_terms(Encoder(table)(table)), self._terms, strict=True)
            )
        ones = np.ones((len(linear), 1))
        designs = (
            np.hstack([ones, linear, curved]).T.copy(),
            np.hstack([ones, sizes, curved]).T.copy(),
        )
        weights, units = self._weights, None if self._pool.design.are_rows else self._pool.units

        def trained(version: int, rows: Indices) -> tuple[float, Array, Array]:
            y = self._versions[version].values[self._order]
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
        y, location, log_scale = (
            self._versions[version].values[self._order],
            *np.empty((2, len(weights))),
        )
        for k, (_, rows) in enumerate(self._splits):
            location[rows] = locations[k, rows] - shifts[k]
            log_scale[rows] = log_scales[k, rows] - np.mean(log_scales[k] - common)
        ratios = self._log_ratios(y, location, log_scale, weights)
        optimism = max(float(seen.mean() - np.average(ratios, weights=weights)), 0)
        u = (y - location) / np.exp(log_scale)
        residuals = normal_scores(u[:, None])[:, 0]
        # With a share s of the variance from dithering, the loss is s / 2 at first. Where the
        # features decide the value, s is 1/2 and the loss is that of a triangle for a step, 1/2.
        variances = np.mean(_tamed(u) ** 2) * np.exp(2 * log_scale)
        shares = np.minimum(self._versions[version].dither[self._order] / variances, 0.5)
        return DensityFit(
            ratios[self._back],
            (y - location)[self._back],
            residuals[self._back],
            helpers,
            correction=optimism / 2,
            boxiness=float(np.clip(np.mean(3 - standardised(u) ** 4) / _UNIFORMS_DEFICIT, 0, 1)),
            blurred=float(np.average(shares / 2 + shares**2, weights=weights)),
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
        moments = cosines(fit.residuals[self._order, None], _COSINES)
        weighted = pool.weights[:, None] * (moments - np.average(moments, 0, pool.weights))
        if pool.design.are_rows:
            variances = probes.T**2 @ weighted**2
        else:
            sums = ([np.bincount(pool.units, a * b) for b in weighted.T] for a in probes.T)
            variances = np.array([np.sum(np.square(each), axis=1) for each in sums]).reshape(
                -1, _COSINES
            )
        excess = (probes.T @ weighted) ** 2 - variances
        z = excess.sum(axis=0) / np.sqrt(2 * np.sum(variances**2, axis=0) + 1e-300)
        near = Agreement.of(self._features, weighted, np.ones(len(pool)), pool.units)
        nats = excess.sum(axis=0) / (2 * len(pool) ** 2)
        return _Leftover(
            np.maximum(nats * (z > _NOTICED_Z), near.mean * (near.z > _NOTICED_Z)),
            max(float(nats @ (z > _PLAIN_Z)), near.mean * (near.z > _PLAIN_Z)),
        )


def _terms(rows: Features) -> tuple[Array, Array, Array]:
    """Those for the location alone, those for both, and those for the log scale alone."""
    scaled, scores, marks = rows["scaled"], rows["normal"], rows["marks"][:, :_MOST_MARKS]
    if scaled.shape[1] > _MOST_LINEAR:
        return scaled[:, :0], marks, scaled[:, :0]
    curved = [scores, marks]
    if scaled.shape[1] <= _MOST_CURVED:
        sized = scores[:, rows.encoder.value_counts > 2]
        is_warped = np.ptp(standardised(rows["warped"]) - standardised(rows["raw"]), axis=0) > 1e-6
        curved += [sized**2, cosines(sized, 2), bumps(sized), rows["warped"][:, is_warped]]
    radii = squared_radii(rows["raw"])[:, None] if rows["raw"].size else np.ones((len(rows), 1))
    return scaled, np.hstack(curved), standardised(np.log(radii + _RADIUS_KNEES))
