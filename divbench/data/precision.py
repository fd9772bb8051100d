"""Numbers that were stored in two precisions."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from divbench._support.arrays import Array, Mask
from divbench.data.matched import Matched

_FIRST_ROWS = 256  # enough to rule out most columns
# The last of float32's 24 bits, which halves, quarters and the like do not reach.
_LAST_BITS = 0xFF


def in_one_precision(matched: Matched) -> Matched:
    """The samples, with a column that is float32 in some of them rounded to float32 in all.

    Otherwise 22.78 and its float32, 22.780000686..., would tell the samples apart.
    """
    fit = np.array([_fits_single(sample.values[:_FIRST_ROWS]) for sample in matched.samples])
    is_mixed = np.zeros(len(matched.columns), dtype=np.bool_)
    for j in np.flatnonzero(fit.any(axis=0) & ~fit.all(axis=0)):
        is_mixed[j] = any(_is_single(sample.values[:, j]) for sample in matched.samples)
    if not is_mixed.any():
        return matched
    samples = []
    for sample in matched.samples:
        rounded = _rounded(sample.values)
        values = np.where(is_mixed & np.isfinite(rounded), rounded, sample.values)
        samples.append(replace(sample, values=values))
    return replace(matched, samples=tuple(samples))


def _fits_single(values: Array) -> Mask:
    return np.asarray(((_rounded(values) == values) | np.isnan(values)).all(axis=0))


def _is_single(column: Array) -> bool:
    """Whether its fractions fit float32, and some need its last bits."""
    fractions = column[np.floor(column) < column]
    return bool(_fits_single(fractions) and (_rounded(fractions).view("u4") & _LAST_BITS).any())


def _rounded(values: Array) -> np.typing.NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)
