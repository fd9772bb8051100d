"""The `convergence` task's score, and the further columns of its leaderboard."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from divbench import Scoring
from divbench.contracts import Array, interval_score

if TYPE_CHECKING:
    import pandas as pd

# No truth is trusted beyond this, so that one lucky problem cannot carry a geometric mean.
_FINEST_RELATIVE_ERROR = 1e-3
_LARGEST_ERROR = 1e150  # its square is still finite
_TEST_LEVEL = 0.05
_PROBLEM_AXES = (1, 2)


def _relative_terms(cells: pd.DataFrame) -> pd.DataFrame:
    cells = cells.reindex(columns=["estimate", "truth", "truth_se"])
    cells = cells[cells["truth"] != 0]
    return cells[[]].assign(
        squared=(cells["estimate"] / cells["truth"] - 1).abs().clip(upper=_LARGEST_ERROR) ** 2,
        floor=np.fmax(cells["truth_se"] / cells["truth"].abs(), _FINEST_RELATIVE_ERROR),
    )


def _relative_rmse(means: Mapping[str, Array]) -> Array:
    relative_rmse = np.maximum(np.sqrt(means["squared"]), means["floor"])
    return np.asarray(np.exp(np.nanmean(np.log(relative_rmse), axis=-1)))


def _plain_terms(cells: pd.DataFrame) -> pd.DataFrame:
    errors = (cells["estimate"] - cells["truth"]).abs().clip(upper=_LARGEST_ERROR)
    return (errors**2).to_frame("squared")


def _plain_rmse(means: Mapping[str, Array]) -> Array:
    return np.asarray(np.sqrt(np.nanmean(means["squared"], axis=-1)))


SCORING = Scoring(
    _relative_terms,
    _relative_rmse,
    naive=lambda cells: cells.assign(estimate=0.0),
    naive_answer="an estimate of 0, which has an error of 1",
    # An estimate of 0 would be perfect here, so the worst cell stands in for a missing one.
    fallback=Scoring(
        _plain_terms,
        _plain_rmse,
        metric="the RMSE in the measure's own units, as the truth is 0",
        score_name="RMSE",
    ),
)


def details(cells: pd.DataFrame) -> pd.DataFrame:
    """Columns in the order of their interest; the glossary defines them.

    A report calls this for every choice of dataset and size, so it keeps to NumPy.
    """
    import pandas as pd

    codes, levels = zip(
        *(pd.factorize(cells[key]) for key in ("entrant", "dataset", "size")), strict=True
    )
    shape = tuple(map(len, levels))
    problem = np.asarray(np.ravel_multi_index(codes, shape))

    def total(values: Array) -> Array:
        known = ~np.isnan(values)
        totals = np.bincount(problem[known], values[known], math.prod(shape))
        return totals.reshape(shape).astype(float)

    def mean(values: Array) -> Array:
        """Shaped (entrant, dataset, size)."""
        return total(values) / total(np.where(np.isnan(values), 0.0, 1.0))

    metrics = cells.reindex(columns=["estimate", "truth", "lower", "upper", "p_value"])
    estimate, truth, lower, upper, p_value = metrics.to_numpy(float).T
    least, greatest = cells[["least", "greatest"]].iloc[0]
    # A wild estimate may overflow, an exact one has no error, and gaps are NaN.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        errors, scale, repeats = estimate - truth, mean(np.abs(truth)), total(np.ones(len(cells)))
        apart, equal = np.where(scale != 0, 1, np.nan), np.where(scale == 0, 1, np.nan)
        bias, squared = mean(errors) * apart, mean(errors**2)
        sd = np.sqrt(total((errors - bias.ravel()[problem]) ** 2) / (repeats - 1)) * apart
        rmse = np.sqrt(squared) * apart
        covered = mean(np.where(np.isnan(lower), np.nan, (lower <= truth) & (truth <= upper)))
        unbounded = mean(np.where(np.isnan(upper), np.nan, upper >= greatest))
        scored = mean(interval_score(lower, upper, truth, least, greatest))
        width = mean(np.where(np.isfinite(upper - lower), upper - lower, np.nan))
        rejected = mean(np.where(np.isnan(p_value), np.nan, p_value <= _TEST_LEVEL))
        weighted = np.nansum(bias**2 * levels[2].to_numpy(), axis=2)
        study_score = np.where(np.isnan(bias).all(axis=2), np.nan, 1 / weighted)
        columns = {
            "bias": np.nanmedian(bias / scale, _PROBLEM_AXES),
            "sd": np.nanmedian(sd / scale, _PROBLEM_AXES),
            "null": np.sqrt(np.nanmean(squared * equal, _PROBLEM_AXES)),
            "cover": np.nanmean(covered * apart, _PROBLEM_AXES),
            "interval": np.nanmean(scored, _PROBLEM_AXES),
            "open": np.nanmean(unbounded, _PROBLEM_AXES),
            "S": np.exp(np.nanmean(np.log(study_score), axis=1)),
            "rmse": np.exp(np.nanmean(np.log(rmse), _PROBLEM_AXES)),
            "width": np.nanmean(width / rmse, _PROBLEM_AXES),
            "alarms": np.nanmean(rejected * equal, _PROBLEM_AXES),
        }
    return pd.DataFrame(columns, levels[0].rename("entrant"))
