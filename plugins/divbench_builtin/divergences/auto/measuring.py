"""A measure's value and interval, as a mean of its term over stretched log ratios."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from divbench import Measure
from divbench.contracts import Array
from divbench.toolkit import in_threads
from divbench_builtin.divergences.auto.calibration import Calibration
from divbench_builtin.divergences.auto.fitting import Fit
from divbench_builtin.divergences.auto.information import Information, Z
from divbench_builtin.divergences.auto.members.logistic import chances, log_odds
from divbench_builtin.divergences.auto.stretching import outline, stretched
from divbench_builtin.divergences.auto.support import scores_outrun
from divbench_builtin.measures import KL, J

# A fitted ratio can be checked only where the other sample would have about this many rows.
_ROWS_TO_CHECK_ON = 30
# A region that none of m rows fell in may still have a probability of this much over m.
_RULE_OF_THREE = 3
_SATURATED_SHARE = 0.98
# A term has no limit if it grows by this factor between these two log ratios.
_FAR, _GROWTH = np.array([30.0, 60.0]), 1.1
# The step of a term's derivative, in the log ratio: about a fitted ratio's own error.
_STEP = 0.25
# Beyond this, single rows would swamp the standard error of an unbounded measure.
_MODERATE_LOG_RATIO = 2.3
# The weights of KL(p, q) and KL(q, p) in the measures that have an unbiased Gaussian form.
_AS_KL = {KL: (1, 0), J: (1, 1)}
_GAUSSIAN_TAIL_SHARE = 0.3


class Span(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Measuring:
    fit: Fit
    information: Information
    constants: Calibration

    def __call__(self, measure: Measure) -> Span:
        """The mean of the measure's term, before any link."""
        span = Span(*(float(self._terms(measure, each).mean()) for each in self._ratios))
        if signs := [sign for sign in (1, -1) if self._has_no_limit(measure, sign)]:
            return self._with_tails(measure, signs, span)
        # Stretching moves no row from one level of the ratio to another, as chance does.
        noise = (
            Z
            * self.constants.sampling
            * self._standard_error(measure, math.log(len(self.fit.pool)))
        )
        # The log loss can hardly tell whether small log ratios are noise, but total variation can.
        sharpened = float(self._terms(measure, self._sharpened).mean())
        doubt = Z * self.constants.shape * (span.value - sharpened)
        below, above = max(span.value - span.low, noise), max(span.high - span.value, noise)
        return Span(
            span.value, span.value - math.hypot(below, doubt), span.value + math.hypot(above, doubt)
        )

    @cached_property
    def _share(self) -> float:
        return float(self.fit.pool.in_p.mean())

    @cached_property
    def _outline(self) -> Array:
        return outline(self.fit.log_ratio)

    @cached_property
    def _ratios(self) -> list[Array]:
        """Pooled log ratios that carry the information, and each end of its interval."""
        amounts = self.information.value, self.information.low, self.information.high
        return [stretched(self._outline, self._share, amount) for amount in amounts]

    @cached_property
    def _sharpened(self) -> Array:
        """As the first of `_ratios`, with those that lie within the fit's own error near 0."""
        # An error of variance v in the logit costs v / 8 of log loss.
        variance = 8 * (self.fit.progress.optimism / 2 + 1 / self.fit.progress.rows)
        kept = 0.01 + self._outline**2 / (self._outline**2 + 2 * variance)
        return stretched(kept * self._outline, self._share, self.information.value)

    def _terms(self, measure: Measure, log_ratio: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            terms = measure.pooled_terms(log_ratio, self._share, prior=self._share)
        return np.where(np.isnan(terms), np.inf, terms)

    def _standard_error(self, measure: Measure, largest: float) -> float:
        """From each row's influence, by where it lies and by its label, up to a log ratio."""
        in_p, log_ratio = self.fit.pool.in_p, np.clip(self.fit.log_ratio, -largest, largest)
        lower, own, higher = in_threads(
            lambda step: self._terms(measure, log_ratio + step), (-_STEP, 0, _STEP), len(in_p)
        )
        chance = chances(log_ratio + log_odds(in_p))
        return self.fit.pool.standard_error(own + (higher - lower) / (2 * _STEP) / (chance - ~in_p))

    def _has_no_limit(self, measure: Measure, sign: int) -> bool:
        """Whether the term grows for ever where P, or with `sign` -1 Q, outweighs the other."""
        far, farther = self._terms(measure, sign * _FAR)
        return bool(farther > _GROWTH * far or math.isinf(far))

    def _with_tails(self, measure: Measure, signs: list[int], span: Span) -> Span:
        """Widen the interval for the part that lies where one sample has too few rows."""
        constants, in_p = self.constants, self.fit.pool.in_p
        central, lowest, _ = self._ratios
        effect = self.fit.pool.design_effect

        def capped(log_ratio: Array, rows_needed: float) -> Array:
            """The terms, with no ratio beyond what the other sample's size could show."""
            others = {sign: np.sum(in_p == (sign < 0)) / effect for sign in signs}
            caps = {sign: max(math.log(rows / rows_needed), 0.0) for sign, rows in others.items()}
            limited = np.clip(log_ratio, -caps.get(-1, np.inf), caps.get(1, np.inf))
            return self._terms(measure, limited)

        exact = self._closed_form(measure, span)
        guessed = span.value - capped(central, _ROWS_TO_CHECK_ON).mean()
        guessed *= 1 if exact is None else _GAUSSIAN_TAIL_SHARE
        noise = constants.tail_noise * capped(central, 1).std() / math.sqrt(len(in_p) / effect)
        below = math.hypot(span.value - span.low, Z * noise, Z * constants.tail_below * guessed)
        above = math.hypot(span.high - span.value, Z * noise, Z * constants.tail_above * guessed)
        least = Z * self._standard_error(measure, _MODERATE_LOG_RATIO)
        below, above = max(below, least), max(above, least)
        if not self._is_saturated and not any(self._outruns(e, exact is not None) for e in signs):
            value = span.value if exact is None else exact
            return Span(value, value - below, value + above)
        # With no overlap to match, the stretch is arbitrary.
        value = float(capped(central, 1).mean()) if exact is None else exact
        sure, possible = (capped(lowest, e).mean() for e in (_ROWS_TO_CHECK_ON, _RULE_OF_THREE))
        return Span(value, float(min(max(sure, span.value - below), possible)), math.inf)

    def _closed_form(self, measure: Measure, span: Span) -> float | None:
        if measure not in _AS_KL or self.fit.gaussian_kl is None:
            return None
        exact = float(np.dot(_AS_KL[measure], self.fit.gaussian_kl))
        # Tests of normality miss much that the stack sees.
        return exact if exact >= span.low else None

    @property
    def _is_saturated(self) -> bool:
        """Whether the interval reaches samples that do not overlap at all."""
        information = self.information
        highest = information.value if information.is_unfinished else information.high
        return highest > _SATURATED_SHARE * information.most

    def _outruns(self, sign: int, gaussian: bool) -> bool:
        if self.fit.has_own_value[sign < 0]:
            return True
        own, scores = self.fit.pool.in_p == (sign > 0), sign * self.fit.log_ratio
        return scores_outrun(scores[own], scores[~own], gaussian)
