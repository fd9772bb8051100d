"""The omnibus test of "same distribution": many score statistics over shared relabellings.

Features are made from the pooled rows without their labels, so a relabelling costs only a matrix
product.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from divbench._support.arrays import Array
from divbench._support.parallel import in_threads
from divbench.learn.omnibus import joint, local, marginal
from divbench.learn.omnibus.columns import Columns, standardised
from divbench.learn.omnibus.statistics import Family
from divbench.learn.permutations import PLAINLY_LARGE, Relabelling, Singles, permutation_p_value
from divbench.learn.pooling import Pool

# Each statistic's prior weight. A dense shift has most, since a plain kernel test spends its whole
# level on that, and no sharper statistic wins the difference back.
_SHARES = {
    "location, dense": 28,
    "location, sparse": 4,
    "whitened location": 3,
    "residual location": 3,
    "drift": 2,
    "scale, dense": 1,
    "scale, sparse": 3,
    "residual scale, dense": 2,
    "residual scale, sparse": 2,
    "radius": 7,
    "kurtosis": 2,
    "outliers": 1,
    "tails": 2,
    "shape": 4,
    "levels": 4,
    "one level": 10,
    "rarity": 2,
    "round numbers": 2,
    "correlation, dense": 3,
    "correlation, sparse": 3,
    "curved": 2,
}
# Local structure can be seen only in few columns. These weights hold at four, and go inversely
# with the number of columns between the limits.
_LOCAL_SHARES = {
    "neighbours": 5,
    "copula": 3,
    "smooth": 13,
    "wavelets, dense": 5,
    "wavelets, sparse": 4,
}
_LOCAL_COLUMNS, _LOCAL_LIMITS = 4, (2, 8)
# Subjects and seasons differ mostly in level, and few units can show little else.
_SHARES_WITH_UNITS = {"location, dense": 70, "location, sparse": 40}


def two_sample_p_value(pool: Pool, rng: np.random.Generator) -> float:
    """The p-value for "P and Q are one distribution", which is never below 1 / 1000.

    It is exact for independent rows, and approximate for groups and weights.

    >>> from divbench import Sample
    >>> rng = np.random.default_rng(0)
    >>> p, q = Sample.of(rng.normal(size=(200, 3))), Sample.of(2 * rng.normal(size=(200, 3)))
    >>> two_sample_p_value(Pool.of(p, q, rng), rng)
    0.001
    """
    if pool.design.are_too_few:
        return 1.0
    sample = pool.sample
    labels = Relabelling(pool.in_p, pool.units, rng, weights=sample.weights, copies=sample.copies)
    columns = Columns.of(sample.take(labels.rows))
    families = list(in_threads(operator.call, _families(columns, labels, rng), sample.values.size))
    if not families:
        return 1.0
    nearness = _LOCAL_COLUMNS / np.clip(columns.varying, *_LOCAL_LIMITS)
    shares = _SHARES | {name: nearness * share for name, share in _LOCAL_SHARES.items()}
    has_clusters = sample.subjects is not None or sample.serial
    if has_clusters:
        shares |= _SHARES_WITH_UNITS

    def evaluated(weights: Singles) -> dict[str, Array]:
        # Where both samples hold the same rows, every score is 0 but for rounding. Only beside 1,
        # a z-score's unit, is such a statistic seen to be constant.
        found = (each for family in families for each in family(weights).items())
        return {name: np.add(each, 1, dtype=np.float64) for name, each in found}

    observed = labels.observed.astype(np.float32)
    found = permutation_p_value(evaluated, observed, partial(labels.draw, rng=rng), shares)
    if found > PLAINLY_LARGE or labels.is_exact or has_clusters:
        return found
    exchange = partial(labels.exchange, rng=rng)
    return max(found, permutation_p_value(evaluated, observed, exchange, shares))


def _families(
    columns: Columns, labels: Relabelling, rng: np.random.Generator
) -> Iterator[Callable[[], Family]]:
    """What builds each family. None draws random numbers, so they can run in any order."""
    numbers = columns.normal_scores()
    if columns.repeats:
        yield partial(marginal.levels, columns.repeats, labels)
    if numbers.size:
        yield partial(marginal.means, "scale", numbers**2, labels)
        yield partial(marginal.shapes, columns.untied, labels)
        yield partial(marginal.tails, "tails", columns.ranks, labels)
    if numbers.shape[1] > 1:
        yield partial(joint.copulas, columns.untied, labels)
    if columns.round_flags.size:
        yield partial(marginal.any_mean, "round numbers", columns.round_flags, labels)
    z = np.hstack([numbers, standardised(columns.flags)])
    if not z.size:
        return
    yield partial(marginal.means, "location", z, labels)
    points = local.positions(columns.coordinates(), rng)
    yield partial(local.neighbours, points, labels)
    yield partial(local.bumps, points, labels)
    if z.shape[1] == 1:
        return
    pooled = joint.Correlations.of(z)
    white, residuals = z @ pooled.power(-1 / 2), z @ pooled.power(-1)
    radii = joint.radii(z, white)
    yield partial(marginal.many_means, "whitened location", white, labels)
    yield partial(marginal.any_mean, "residual location", residuals, labels)
    yield partial(marginal.means, "residual scale", residuals**2, labels)
    yield partial(marginal.tails, "outliers", radii, labels)
    yield partial(joint.overall, z, radii, labels)
    yield partial(joint.correlations, white, pooled.matrix, labels)
    yield partial(joint.curved_dependence, z, labels)
