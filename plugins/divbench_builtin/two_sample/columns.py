"""What drift monitors do: test each column alone, and correct by Bonferroni's rule."""

from __future__ import annotations

import warnings
from collections.abc import Iterator

import numpy as np
from scipy.stats import chi2_contingency, ks_2samp

from divbench.contracts import Array, Sample


def kolmogorov_smirnov(p: Sample, q: Sample, rng: np.random.Generator) -> float:
    """Kolmogorov and Smirnov's test for numbers, and Pearson's for levels and missing values."""
    columns = zip(p.values.T, q.values.T, p.is_category, strict=True)
    p_values = [each for column in columns for each in _p_values(*column)]
    return min(1.0, len(p_values) * min(p_values)) if p_values else 1.0


def _p_values(p: Array, q: Array, is_category: bool) -> Iterator[float]:
    if is_category:
        yield from _pearson(p, q)
        return
    yield from _pearson(np.isnan(p).astype(float), np.isnan(q).astype(float))
    p, q = p[~np.isnan(p)], q[~np.isnan(q)]
    if len(p) and len(q):
        with warnings.catch_warnings(action="ignore"):  # of falling back on the large-sample law
            p_value = ks_2samp(p, q).pvalue
        yield float(p_value)


def _pearson(p: Array, q: Array) -> Iterator[float]:
    values, codes = np.unique(np.append(p, q), return_inverse=True)
    if len(values) > 1:
        counts = [np.bincount(side, minlength=len(values)) for side in np.split(codes, [len(p)])]
        yield float(chi2_contingency(counts).pvalue)
