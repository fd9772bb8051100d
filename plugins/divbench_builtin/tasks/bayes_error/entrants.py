"""Bounds from either kind of entrant."""

import numpy as np

from divbench import Bound, Context, Estimator, Sample
from divbench.contracts import Array, Indices
from divbench.toolkit import error_bounds, estimated_rate


def bounds_by(
    entrant: Bound | Estimator, X: Array, exact: Sample, y: Indices, context: Context
) -> tuple[float, float]:
    """(lower, upper) on the Bayes error. `exact` holds the rows of `X` before their preparation."""
    classes, y = np.unique(y, return_inverse=True)
    if isinstance(entrant, Estimator):
        return error_bounds(estimated_rate(entrant, X, y, context).value, len(classes))
    return entrant(exact if entrant.takes_samples else X, y, context)
