"""A classifier's held-out error on the source, reweighted to a target domain.

Sugiyama, Krauledat and Mueller (2007), "Covariate shift adaptation by importance weighted cross
validation".
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from divbench._support.notes import Caveat
from divbench.contracts import Array, Indices, RatioFit
from divbench.learn.proportions import effective_rows, wilson

# A target row is unlike the source's if its density ratio is above this, and above that of all
# but a few of the source's rows.
_LEAST_UNLIKE_RATIO, _FEW_ROWS = 10.0, 3
_UNLIKE_SHARE_TO_WARN_OF = 0.02
# A fitted ratio is shrunk towards 1, so the error may move this much further, or less far.
_DOUBT_OF_THE_MOVE = 0.5


@dataclass(frozen=True)
class Reweighted:
    """`unlike` is the share of the target's rows of which the source says nothing.

    `error` is for the others, and is None if they are the minority. The 95% `interval` is for the
    whole target, and lets the unlike rows be all right or all wrong.
    """

    error: float | None
    interval: tuple[float, float]
    unlike: float

    @classmethod
    def of(cls, mistakes: Array, units: Indices, fit: RatioFit) -> Reweighted:
        """`fit` is of the source, whose rows have these `mistakes` and `units`, and the target."""
        scored = ~np.isnan(mistakes)
        mistakes, units, log_weights = mistakes[scored], units[scored], -fit.p[scored]
        highest_by_unit = np.full(units.max() + 1, -np.inf)
        np.maximum.at(highest_by_unit, units, log_weights)
        limit = max(np.sort(highest_by_unit)[-_FEW_ROWS:][0], math.log(_LEAST_UNLIKE_RATIO))
        unlike = float(np.mean(-fit.q > limit))
        log_weights = np.minimum(log_weights, limit)
        weights = np.exp(log_weights - log_weights.max())
        error = float(np.average(mistakes, weights=weights))
        low, high = wilson(error, effective_rows(mistakes, units, weights))
        doubt = _DOUBT_OF_THE_MOVE * (error - mistakes.mean())
        low = max(error - math.hypot(error - low, doubt), 0.0)
        high = min(error + math.hypot(high - error, doubt), 1.0)
        interval = (1 - unlike) * low, (1 - unlike) * high + unlike
        return cls(error if unlike < 0.5 else None, interval, unlike)

    @property
    def warnings(self) -> list[str]:
        if self.unlike < _UNLIKE_SHARE_TO_WARN_OF:
            return []
        return [
            Caveat(
                f"{self.unlike:.0%} of the target's rows are unlike any in the source, and nothing"
                " shows how a classifier does on those"
            )
        ]
