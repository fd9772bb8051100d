"""Numbers that were stored in two precisions."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from divbench._support.arrays import Array, Mask
from divbench.data.matched import Matched

_FIRST_ROWS = 64
# The last of float32's 24 bits, which halves, quarters and the like do not reach.
_LAST_BITS = 0xFF


def in_one_precision(matched: Matched) -> Matched:
    """The samples, with a column that is float32 in some of them rounded to float32 in all.

    Otherwise 22.78 and its float32, 22.780000686..., would tell the samples apart.
    """
    is_single = np.array([_is_single(sample.values) for sample in matched.samples])
    if not (is_mixed := is_single.any(axis=0) & ~is_single.all(axis=0)).any():
        return matched
    samples = []
    for sample in matched.samples:
        rounded = _rounded(sample.values)
        values = np.where(is_mixed & np.isfinite(rounded), rounded, sample.values)
        samples.append(replace(sample, values=values))
    return replace(matched, samples=tuple(samples))


def _is_single(values: Array) -> Mask:
    """For each column, whether its fractions fit float32, and some need its last bits."""
    head = values[:_FIRST_ROWS]
    is_single = ((_rounded(head) == head) | np.isnan(head)).all(axis=0)
    for j in np.flatnonzero(is_single):
        fractions = values[np.floor(values[:, j]) < values[:, j], j]
        rounded = _rounded(fractions)
        is_single[j] = (rounded == fractions).all() and (rounded.view(np.uint32) & _LAST_BITS).any()
    return np.asarray(is_single)


def _rounded(values: Array) -> np.typing.NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)
