"""The residuals of X and of Y given Z, as the test of independence takes them."""

from __future__ import annotations

import math

import numpy as np

from divbench import Context, Sample
from divbench.contracts import Array
from divbench.learn import ColumnFit, plain_columns
from divbench.toolkit import standardised
from divbench_builtin.information.auto.chain import fit_alone, side_by_side

# What the fits missed of Z is taken to correlate two residuals by this share of the most it could.
_SHARED = 0.7


def tested_columns(x: Sample, y: Sample, z: Sample, context: Context) -> tuple[Array, Array]:
    """Standardised columns that are independent if X and Y are, given Z."""
    if not z.columns:
        return plain_columns(x), plain_columns(y)
    (a, left_in_a), (b, left_in_b) = residuals(x, z, context), residuals(y, z, context)
    weighted = a.T * (1 / len(a) if x.weights is None else x.weights / x.weights.sum())
    # That doubt adds to a correlation's variance of 1 / n, so each is shrunk to what it is worth.
    inflation = 1 + len(a) * (_SHARED * np.outer(left_in_a, left_in_b)) ** 2
    excused = weighted @ b * (1 - 1 / np.sqrt(inflation))
    return a, standardised(b - a @ np.linalg.lstsq(weighted @ a, excused, 1e-3)[0])


def residuals(side: Sample, z: Sample, context: Context) -> tuple[Array, Array]:
    """Standardised, given Z; and for each, the spread of what Z may still say about it."""
    fits = _fits(side, z, context)
    spreads = [[math.sqrt(2 * max(fit.shortfall, 0))] * fit.residuals.shape[1] for fit in fits]
    return standardised(np.hstack([fit.residuals for fit in fits])), np.concatenate(spreads)


def has_classes(side: Sample, z: Sample, context: Context) -> bool:
    """Whether it has levels, point masses or missing values.

    The size of their residuals tells Z, so curves of two such sides go together through Z alone.
    """
    return any(fit.classes for fit in _fits(side, z, context))


def _fits(side: Sample, z: Sample, context: Context) -> list[ColumnFit]:
    return [fit_alone(side_by_side(z), side.select([j]), context) for j in range(len(side.columns))]
