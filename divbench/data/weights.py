"""The weights of the rows, and the columns that a comparison is conditional on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from divbench._support.arrays import Array
from divbench._support.errors import InputError, unknown_name
from divbench._support.wording import counted
from divbench.data.matched import Matched


def with_weights(
    matched: Matched,
    weights: Sequence[Array | None],
    place: Callable[[int, int], str] | None = None,
) -> Matched:
    """The samples with a weight for each row. A sample with None has equal weights.

    `place(sample, row)` says where a bad weight is, if not by the sample's role and the row.
    """
    samples = []
    for side, (role, sample) in enumerate(zip(matched.roles, matched.samples, strict=True)):
        try:
            own = np.asarray(np.ones(len(sample)) if weights[side] is None else weights[side], "d")
        except (TypeError, ValueError) as error:
            raise InputError(f"the weights of {role} must be numbers: {error}") from None
        if own.shape not in ((len(sample),), (len(sample), 1)):
            raise InputError(
                f"weights needs one number for each of {role}'s {len(sample):,} rows,"
                f" not the shape {own.shape}"
            )
        own = own.ravel()
        if len(bad := np.flatnonzero(~np.isfinite(own) | (own < 0))):
            row, value = int(bad[0]), own[bad[0]]
            where = place(side, row) if place else f"{role}, row {row}"
            what = "missing" if np.isnan(value) else f"{value:g}"
            more = f" ({counted(len(bad), 'row')} in all)" * (len(bad) > 1)
            raise InputError(f"{where}: the weight is {what}{more}; weights must be 0 or more")
        samples.append(replace(sample, weights=own))
    return replace(matched, samples=tuple(samples))


def with_mean_weight_one(matched: Matched) -> Matched:
    """Only the ratios of a sample's weights matter. If all are 1, there are no weights."""
    scaled = []
    for role, sample in zip(matched.roles, matched.samples, strict=True):
        weights = np.ones(len(sample)) if sample.weights is None else sample.weights
        if not weights.any():
            raise InputError(f"every weight of {role} is 0, from its first row to its last")
        weights = weights / weights.max()  # so that the sum cannot overflow
        scaled.append(weights / weights.mean())
    are_equal = all(np.ptp(each) == 0 for each in scaled)
    parts = zip(matched.samples, scaled, strict=True)
    samples = (replace(sample, weights=None if are_equal else own) for sample, own in parts)
    return replace(matched, samples=tuple(samples))


def with_given(matched: Matched, names: Sequence[str]) -> Matched:
    """The samples, to be compared among rows that agree in these columns."""
    given = tuple(dict.fromkeys(names))
    for name in given:
        if name not in matched.names:
            raise unknown_name("given column", name, matched.names)
    if given and len(given) == len(matched.names):
        raise InputError("every column is given, so nothing is left to compare")
    return replace(matched, samples=tuple(replace(each, given=given) for each in matched.samples))
