"""From the stacked ratio to every measure, with an interval and warnings.

First estimate the information that a row gives about its sample, then stretch the fitted log
ratios until they carry exactly that much, and read each measure off them.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from divbench import Context, Estimate, Measure, RatioFit, Sample
from divbench_builtin.divergences.auto import significance
from divbench_builtin.divergences.auto.calibration import CALIBRATED, Calibration
from divbench_builtin.divergences.auto.fitting import Fit, serial_algebra
from divbench_builtin.divergences.auto.information import Information
from divbench_builtin.divergences.auto.measuring import Measuring
from divbench_builtin.measures import TV

_LEVEL = 0.05
_UNSETTLED_SHARE = 0.15
_FEW_ROWS = 50

_UNFINISHED = (
    "the difference has fine structure that the models followed only in part, so it may be"
    " larger than this value by any amount"
)
_UNSETTLED = (
    "the estimate still moves with the number of rows: the fit has not settled, and more rows may"
    " show a larger difference"
)


@dataclass(frozen=True, kw_only=True)
class Reading(RatioFit):
    """One fit of two samples, from which `estimate` reads any measure of their ratio."""

    fit: Fit
    p_value: float = 1.0
    constants: Calibration = CALIBRATED

    @classmethod
    def of(cls, p: Sample, q: Sample, context: Context) -> Reading:
        with serial_algebra():
            fit = Fit.of(p, q, context)
            p_value = significance.p_value(fit, context.generator("auto shuffles"))
        return cls(*fit.pool.by_sample(fit.log_ratio), fit.scorer, fit=fit, p_value=p_value)

    @cached_property
    def information(self) -> Information:
        return Information.of(self.fit.pool, self.fit.log_ratio, self.fit.progress, self.constants)

    def estimate(self, measure: Measure) -> Estimate:
        found, warnings = self._read(measure), self._warnings()
        assert found.interval is not None
        is_explained = self.information.is_unfinished or self.fit.pool.design.are_too_few
        if math.isinf(found.interval[1]) and not is_explained:
            warnings.append(
                f"{measure.name} is at least {found.interval[0]:.2g} and may be far larger: the"
                " samples barely overlap, or one has rows where the other has too few to tell;"
                " prefer js or dp"
            )
        return replace(
            found, p_value=self.p_value, warnings=tuple(warnings), accuracy=self._accuracy
        )

    @cached_property
    def _accuracy(self) -> Estimate:
        variation = self._read(TV)
        assert variation.interval is not None
        low, high = variation.interval
        return Estimate((1 + variation.value) / 2, ((1 + low) / 2, (1 + high) / 2))

    @cached_property
    def _measuring(self) -> Measuring:
        return Measuring(self.fit, self.information, self.constants)

    def _read(self, measure: Measure) -> Estimate:
        value, low, high = (
            float(np.clip(measure.from_mean(max(each, 0.0)), *measure.range))
            for each in self._measuring(measure)
        )
        if self.p_value > _LEVEL:  # what the test cannot rule out, the interval must hold
            low = 0.0
        if self.information.high == self.information.most:
            high = measure.range[1]
        return Estimate(value, (min(low, value), max(high, value)))

    def _warnings(self) -> list[str]:
        information, pool = self.information, self.fit.pool
        fewest, columns = int(min(pool.in_p.sum(), (~pool.in_p).sum())), len(pool.sample.columns)
        if shortage := pool.design.shortage:
            return [shortage]
        if information.is_unfinished:
            return [_UNFINISHED]
        if fewest < max(_FEW_ROWS, columns):
            return [
                f"{fewest} rows in a sample are few for {columns} column{'s' * (columns > 1)}:"
                " only a plain difference can show, so go by the interval"
            ]
        is_unsettled = information.correction > _UNSETTLED_SHARE * information.value
        return [_UNSETTLED] if self.p_value < _LEVEL and is_unsettled else []
