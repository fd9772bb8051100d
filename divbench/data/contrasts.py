"""How much the dependence among rows adds to the noise in a comparison of two samples.

A contrast has one term a row, and its sum compares the samples in one feature. What a subject or
a season does to both samples alike cancels in it, so a paired design is charged nothing.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench.data.sample import Sample

_COMMON_LEVELS = 4
_FEWEST_BATCHES = 8
# Independent rows show a memory this often, and then a short one.
_BY_CHANCE = 0.1


def contrasts(sample: Sample, in_p: Mask) -> Iterator[Array]:
    """Of each column's ranks and their spread, or its commonest levels, and its missing values."""
    weights = in_p - in_p.mean()
    for values, is_category in zip(sample.values.T, sample.is_category, strict=True):
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        features = [np.isnan(values).astype(np.float64)]
        if is_category:
            # By size and then by first row, since the names of levels must not matter.
            common = np.lexsort([np.unique(codes, return_index=True)[1], -counts])
            features += [1.0 * (codes == level) for level in common[:_COMMON_LEVELS]]
        else:
            ranks = (np.cumsum(counts) - counts / 2)[codes] / len(values) - 0.5
            features += [ranks, ranks**2]
        for feature in features:
            if np.ptp(feature[in_p]) + np.ptp(feature[~in_p]) > 0:
                means = np.where(in_p, feature[in_p].mean(), feature[~in_p].mean())
                yield weights * (feature - means)


def design_effect(sample: Sample, in_p: Mask, units: Indices) -> float:
    """How many rows are worth one independent row (Kish 1965), in the feature where it is most."""
    sizes = np.bincount(units)
    effects = [np.sum(np.bincount(units, c) ** 2) / (c @ c) for c in contrasts(sample, in_p)]
    if not effects:
        return float(sizes @ sizes / len(units))
    # The largest of many noisy estimates is too large by about this factor.
    noise = 1 + 2 * math.sqrt(math.log(len(effects)) / effective_count(sizes))
    return max(float(np.max(effects)) / noise, float(np.median(effects)), 1.0)


def effective_count(sizes: Indices | Array) -> float:
    """The number of equal units that would give a mean as precise as units of these sizes do."""
    return float(sizes.sum() ** 2 / (sizes @ sizes))


def memory(series: list[Array]) -> float:
    """The number of rows over which any of these series stays like itself.

    For an autoregression with coefficient r it is 2 r / (1 - r^2), and sums over blocks of b rows
    miss a share memory / b of the variance (Carlstein 1986). The formula is applied to a lower
    confidence limit of r, for the means of 1, 2, 4, ... rows, so that neither noise nor a quick
    cycle hides a slow drift. On long series that errs high, by up to a half.
    """
    longest = 0.0
    for means in series:
        scales = max(int(math.log2(len(means) / _FEWEST_BATCHES)) + 1, 1)
        margin = NormalDist().inv_cdf(1 - _BY_CHANCE / (len(series) * scales))
        for scale in range(scales):
            centred = means - means.mean()
            if np.ptp(means) > 0 and (squares := centred @ centred):
                # Successive differences, unlike products, give a trend a correlation near 1.
                r = np.clip(1 - np.sum(np.diff(centred) ** 2) / (2 * squares), 0, 1 - 1e-9)
                r = math.tanh(math.atanh(r) - margin / math.sqrt(len(means)))
                longest = max(longest, 2**scale * 2 * r / (1 - r**2))
            means = (means[:-1:2] + means[1::2]) / 2
    return longest
