"""An estimate beside its truth: what the tasks `convergence` and `information` store and show."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from divbench import (
    Estimate,
    Figure,
    Truth,
)
from divbench.contracts import interval_score
from divbench_builtin.tasks.points import by_entrant

if TYPE_CHECKING:
    from pandas import DataFrame

_TEST_LEVEL = 0.05


def metrics_of(estimate: Estimate, truth: Truth) -> dict[str, float]:
    if not math.isfinite(estimate.value):
        raise ValueError(f"the estimate is {'NaN' if math.isnan(estimate.value) else 'infinite'}")
    metrics = {"estimate": estimate.value, "truth": truth.value}
    if truth.standard_error:
        metrics["truth_se"] = truth.standard_error
    if estimate.interval is not None:
        metrics["lower"], metrics["upper"] = estimate.interval
    if estimate.p_value is not None:
        metrics["p_value"] = estimate.p_value
    return metrics


class Judged:
    """How each cell's interval and test fared, for a measure with this range; NaN without one."""

    def __init__(self, cells: DataFrame, least: float, greatest: float) -> None:
        metrics = cells.reindex(columns=["estimate", "truth", "lower", "upper", "p_value"])
        estimate, truth, lower, upper, p_value = metrics.to_numpy(float).T
        self.estimate, self.truth = estimate, truth
        self.covers = np.where(np.isnan(lower), np.nan, (lower <= truth) & (truth <= upper))
        self.is_open = np.where(np.isnan(upper), np.nan, upper >= greatest)
        self.rejects = np.where(np.isnan(p_value), np.nan, p_value <= _TEST_LEVEL)
        with np.errstate(all="ignore"):  # both ends may be infinite
            self.interval_score = interval_score(lower, upper, truth, least, greatest)
            self.finite_width = np.where(np.isfinite(upper - lower), upper - lower, np.nan)


def _bias(cells: DataFrame) -> DataFrame:
    cells = cells[cells["truth"] != 0]
    errors = (cells["estimate"] - cells["truth"]) / cells["truth"].abs()
    return by_entrant(cells, errors, "dataset", ["size"])


BIAS = Figure(
    "Bias",
    "heat",
    _bias,
    caption="The mean error as a share of the truth: blue is too low, and red too high.",
    x_title="dataset",
    y_title="bias",
    colour_range=(-1, 1),
)
