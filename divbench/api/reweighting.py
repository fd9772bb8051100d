"""A classifier's held-out error on the source, reweighted to a target domain.

Sugiyama, Krauledat and Mueller (2007), "Covariate shift adaptation by importance weighted cross
validation".
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from divbench.contracts import Mask, RatioFit, Sample
from divbench.learn.proportions import error_rate, wilson

# A target row is unlike the source's if its density ratio is above this, and above that of all
# but a few of the source's groups.
_LEAST_UNLIKE_RATIO, _FEW_GROUPS = 10.0, 3
# A fitted ratio is shrunk towards 1, so the error may move this much further, or less far.
_DOUBT_OF_THE_MOVE = 0.5


def reweighted_error(
    mistakes: Mask, source: Sample, fit: RatioFit
) -> tuple[float | None, tuple[float, float], float]:
    """The error, its 95% interval, and the share of the target that is unlike the source.

    `fit` is of the source to the target. The error is for the other rows, and is None if they are
    the minority. The interval lets the unlike rows be all right or all wrong.
    """
    groups = np.arange(len(source)) if source.groups is None else source.groups
    highest = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(highest, groups, -fit.p)
    limit = max(np.sort(highest)[-_FEW_GROUPS:][0], math.log(_LEAST_UNLIKE_RATIO))
    unlike = float(np.mean(-fit.q > limit))
    log_weights = np.minimum(-fit.p, limit)
    weights = np.exp(log_weights - log_weights.max())
    weights *= 1 if source.weights is None else source.weights
    error, rows = error_rate(mistakes, replace(source, weights=weights))
    low, high = wilson(error, rows)
    doubt = _DOUBT_OF_THE_MOVE * (error - error_rate(mistakes, source)[0])
    low = max(error - math.hypot(error - low, doubt), 0.0)
    high = min(error + math.hypot(high - error, doubt), 1.0)
    interval = (1 - unlike) * low, (1 - unlike) * high + unlike
    return error if unlike < 0.5 else None, interval, unlike
