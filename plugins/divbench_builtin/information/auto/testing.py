"""The test of independence that needs no model of the dependence."""

from __future__ import annotations

import math

import numpy as np

from divbench import Context, Sample
from divbench.contracts import Array
from divbench.learn import independence_p_value, plain_columns
from divbench.toolkit import standardised
from divbench_builtin.information.auto.chain import fit_alone, side_by_side

ALLOW = 1.0


def residuals(side: Sample, z: Sample, context: Context) -> tuple[Array, Array]:
    """Standardised, given Z; and for each, the spread of what Z may still say about it."""
    fits = [fit_alone(side_by_side(z), side.select([j]), context) for j in range(len(side.columns))]
    spreads = [[math.sqrt(2 * max(fit.shortfall, 0))] * fit.residuals.shape[1] for fit in fits]
    return standardised(np.hstack([fit.residuals for fit in fits])), np.concatenate(spreads)


def p_value(x: Sample, y: Sample, z: Sample, context: Context) -> float:
    rng = context.generator("shuffles")
    if not z.columns:
        return independence_p_value(plain_columns(x), plain_columns(y), x, rng)
    (a, left_in_a), (b, left_in_b) = residuals(x, z, context), residuals(y, z, context)
    # What the fits missed of Z can correlate the residuals this much, which is no evidence.
    allowance = ALLOW * np.outer(left_in_a, left_in_b)
    weights = np.ones(len(a)) if x.weights is None else x.weights
    excused = np.clip((a.T * weights) @ b / weights.sum(), -allowance, allowance)
    b = standardised(b - a @ np.linalg.lstsq((a.T * weights) @ a / weights.sum(), excused, 1e-3)[0])
    return independence_p_value(a, b, x, rng, plain_columns(z))
