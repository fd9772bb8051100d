"""A table's features, as the selection tasks and `bayes-error` give them to an entrant."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from divbench import (
    Column,
    Sample,
)

if TYPE_CHECKING:
    from pandas import DataFrame


def sample_of(features: DataFrame, *, sort_levels: bool) -> Sample:
    """Every row and column, with any column that is not numbers as a category."""
    values, columns = [], []
    for name, cells in features.items():
        if cells.dtype.kind in "biuf":
            values.append(cells.to_numpy(np.float64))
            columns.append(Column(str(name)))
        else:
            codes, levels = cells.factorize(sort=sort_levels)
            values.append(np.where(codes < 0, np.nan, codes))
            columns.append(Column(str(name), tuple(map(str, levels))))
    return Sample(np.column_stack(values), tuple(columns))
