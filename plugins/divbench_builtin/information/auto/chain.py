"""I(X; Y | Z) = sum over Y's columns j of E log p(y_j | X, Z, y_<j) - E log p(y_j | Z, y_<j)."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from divbench import Column, Context, Sample
from divbench.contracts import Array
from divbench.learn import ColumnFit, Gain, fit_column


def side_by_side(*samples: Sample) -> Sample:
    """With the columns named by their places, so that no two share a name."""
    columns = (column for each in samples for column in each.columns)
    named = tuple(replace(column, name=f"c{j}") for j, column in enumerate(columns))
    return replace(samples[0], values=np.hstack([each.values for each in samples]), columns=named)


def as_sample(values: Array, like: Sample) -> Sample:
    return replace(like, values=values, columns=(Column(""),) * values.shape[1])


def fit_alone(features: Sample, column: Sample, context: Context) -> ColumnFit:
    """A fit with no start, which the chain and the test share."""
    key = ("column", features.fingerprint, column.fingerprint)
    return context.shared(key, lambda: fit_column(features, column, context))


def chained(x: Sample, y: Sample, z: Sample, context: Context, *, quick: bool = False) -> Gain:
    total = Gain(np.zeros(len(x)))
    for j in range(len(y.columns)):
        known, column = side_by_side(z, y.select(range(j))), y.select([j])
        start = (
            fit_column(known, column, context, quick=True)
            if quick
            else fit_alone(known, column, context)
        )
        total += fit_column(side_by_side(known, x), column, context, start, quick=quick).gain
    return total
