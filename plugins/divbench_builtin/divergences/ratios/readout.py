"""From a stack's fitted ratio to every measure, with an interval and warnings.

The log loss is what a classifier estimates best, since errors in the ratio enter it only squared.
So first estimate the information that a row gives about its sample, then stretch the fitted log
ratios until they carry exactly that much, and read each measure off them. Given some columns, a
measure is its value for all columns less its value for those.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from divbench import Estimate, Measure, RatioFit
from divbench.contracts import Array
from divbench.learn import logistic
from divbench.toolkit import Caveat, in_threads
from divbench_builtin.divergences.ratios.normality import trusted_kl
from divbench_builtin.divergences.ratios.stretching import outline, stretched
from divbench_builtin.divergences.ratios.support import has_own_value, scores_outrun
from divbench_builtin.measures import KL, TV, J

Z, _LEVEL = 1.96, 0.05
# Multiples of a quantity that count as one standard error, as set by simulation. For a bounded
# measure: of its sampling error, and of how far it moves if the small log ratios are only noise.
_SAMPLING, _SHAPE = 1.1, 0.75
# For an unbounded one: of its terms' sampling error, and of the part that lies in the tail.
_TAIL_NOISE, _TAIL_BELOW, _TAIL_ABOVE = 0.75, 0.3, 0.8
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
_UNSETTLED_SHARE = 0.15
_FEW_ROWS = 50
# Rows have no match in the other sample beyond these odds. So many of them are worth a warning,
# and so many leave nothing to compare.
_UNMATCHED_ODDS, _UNMATCHED_SHARE, _ALL_UNMATCHED = 30, 0.05, 0.9

_UNFINISHED = (
    "the difference has fine structure that the models followed only in part, so it may be"
    " larger than this value by any amount"
)
_UNSETTLED = (
    "the estimate still moves with the number of rows: the fit has not settled, and more rows may"
    " show a larger difference"
)


class Span(NamedTuple):
    value: float
    low: float
    high: float


class Readout:
    """One fit of two samples, from which `estimate` reads any measure of their ratio.

    With `may_be_gaussian`, samples that look so get KL in closed form.
    """

    def __init__(self, fit: RatioFit, may_be_gaussian: bool = False) -> None:
        assert fit.stack is not None
        self._stack, self._p_value = fit.stack, 1.0 if fit.p_value is None else fit.p_value
        self._given = None if fit.given is None else Readout(fit.given)
        self._may_be_gaussian = may_be_gaussian and self._given is None
        self._information, self._pool = fit.stack.information, fit.stack.pool
        self._in_p, self._log_ratio = fit.stack.target.halves, fit.stack.scores
        self._share = float(self._in_p.mean())
        self._known = self._given._information.value if self._given else 0.0

    def estimate(self, measure: Measure) -> Estimate:
        (value, low, high), warnings = self._read(measure), self._warnings()
        if self._given and max(self._given._unmatched) > _ALL_UNMATCHED:
            return Estimate(value, measure.range, 1.0, tuple(warnings))
        is_explained = self._information.is_unfinished or self._pool.design.are_too_few
        if math.isinf(high) and not is_explained:
            warnings.append(
                f"{measure.name} is at least {low:.2g} and may be far larger: the samples barely"
                " overlap, or one has rows where the other has too few to tell; prefer js or dp"
            )
        return Estimate(value, (low, high), self._p_value, tuple(warnings), accuracy=self._accuracy)

    @cached_property
    def _accuracy(self) -> Estimate | None:
        if self._given:
            return None
        value, low, high = ((1 + each) / 2 for each in self._read(TV))
        return Estimate(value, (low, high))

    def _read(self, measure: Measure) -> Span:
        known = self._given._read(measure).value if self._given else 0.0
        value, low, high = (
            float(np.clip(measure.from_mean(max(each, 0.0)) - known, *measure.range))
            for each in self._span(measure)
        )
        if self._p_value > _LEVEL:  # what the test cannot rule out, the interval must hold
            low = 0.0
        if self._information.high == self._information.most:
            high = measure.range[1] - known
        return Span(value, min(low, value), max(high, value))

    def _warnings(self) -> list[str]:
        information, columns = self._information, len(self._pool.table.columns)
        fewest = int(min(self._in_p.sum(), (~self._in_p).sum()))
        if shortage := self._pool.design.shortage:
            return [shortage]
        shares = zip("PQ", self._given._unmatched, strict=True) if self._given else ()
        if parts := [
            f"{share:.0%} of {name}" for name, share in shares if share > _UNMATCHED_SHARE
        ]:
            where = f"the samples do not overlap in the given columns for {' and '.join(parts)}"
            return [Caveat(f"{where}: nothing can be told there")]
        if information.is_unfinished:
            return [_UNFINISHED]
        if fewest < max(_FEW_ROWS, columns):
            return [
                f"{fewest} rows in a sample are few for {columns} column{'s' * (columns > 1)}:"
                " only a plain difference can show, so go by the interval"
            ]
        is_unsettled = information.correction > _UNSETTLED_SHARE * information.value
        return [_UNSETTLED] if self._p_value < _LEVEL and is_unsettled else []

    @cached_property
    def _unmatched(self) -> list[float]:
        """The share of each sample that lies where the other has next to no rows."""
        beyond = np.where(self._in_p, 1, -1) * self._log_ratio > math.log(_UNMATCHED_ODDS)
        weights = self._stack.target.weights
        return [np.average(beyond[e], weights=weights[e]) for e in (self._in_p, ~self._in_p)]

    def _span(self, measure: Measure) -> Span:
        """The mean of the measure's term, before any link."""
        span = Span(*(float(self._terms(measure, each).mean()) for each in self._ratios))
        if signs := [sign for sign in (1, -1) if self._has_no_limit(measure, sign)]:
            return self._with_tails(measure, signs, span)
        # Stretching moves no row from one level of the ratio to another, as chance does.
        noise = Z * _SAMPLING * self._standard_error(measure, math.log(len(self._pool)))
        # The log loss can hardly tell whether small log ratios are noise, but total variation can.
        sharpened = float(self._terms(measure, self._sharpened).mean())
        doubt = Z * _SHAPE * (span.value - sharpened)
        below, above = max(span.value - span.low, noise), max(span.high - span.value, noise)
        if not self._stack.progress.unseen:  # or the lower end is far below any such doubt
            below = math.hypot(below, doubt)
        return Span(span.value, span.value - below, span.value + math.hypot(above, doubt))

    @cached_property
    def _outline(self) -> Array:
        return outline(self._log_ratio, self._stack.target.weights)

    @cached_property
    def _ratios(self) -> list[Array]:
        """Pooled log ratios that carry the information, and each end of its interval."""
        amounts = self._information.value, self._information.low, self._information.high
        return [stretched(self._outline, self._share, self._known + amount) for amount in amounts]

    @cached_property
    def _sharpened(self) -> Array:
        """As the first of `_ratios`, with those that lie within the fit's own error near 0."""
        # An error of variance v in the logit costs v / 8 of log loss.
        variance = 8 * (self._information.correction + 1 / self._stack.progress.rows)
        kept = 0.01 + self._outline**2 / (self._outline**2 + 2 * variance)
        return stretched(kept * self._outline, self._share, self._known + self._information.value)

    def _terms(self, measure: Measure, log_ratio: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            terms = measure.pooled_terms(log_ratio, self._share, prior=self._share)
        return np.where(np.isnan(terms), np.inf, terms)

    def _standard_error(self, measure: Measure, largest: float) -> float:
        known = self._given._influence(measure, largest) if self._given else 0.0
        return self._stack.standard_error(self._influence(measure, largest) - known)

    def _influence(self, measure: Measure, largest: float) -> Array:
        """Each row's, by where it lies and by its label, up to a log ratio."""
        log_ratio = np.clip(self._log_ratio, -largest, largest)
        lower, own, higher = in_threads(
            lambda step: self._terms(measure, log_ratio + step), (-_STEP, 0, _STEP), len(log_ratio)
        )
        of_p = logistic(log_ratio + self._stack.target.intercept)
        return np.asarray(own + (higher - lower) / (2 * _STEP) / (of_p - ~self._in_p))

    def _has_no_limit(self, measure: Measure, sign: int) -> bool:
        """Whether the term grows for ever where P, or with `sign` -1 Q, outweighs the other."""
        far, farther = self._terms(measure, sign * _FAR)
        return bool(farther > _GROWTH * far or math.isinf(far))

    def _with_tails(self, measure: Measure, signs: list[int], span: Span) -> Span:
        """Widen the interval for the part that lies where one sample has too few rows."""
        in_p = self._in_p
        central, lowest, _ = self._ratios
        effect = self._pool.design_effect * np.mean(self._pool.weights**2)

        def capped(log_ratio: Array, rows_needed: float) -> Array:
            """The terms, with no ratio beyond what the other sample's size could show."""
            others = {sign: np.sum(in_p == (sign < 0)) / effect for sign in signs}
            caps = {sign: max(math.log(rows / rows_needed), 0.0) for sign, rows in others.items()}
            limited = np.clip(log_ratio, -caps.get(-1, np.inf), caps.get(1, np.inf))
            return self._terms(measure, limited)

        exact = self._closed_form(measure, span)
        guessed = span.value - capped(central, _ROWS_TO_CHECK_ON).mean()
        guessed *= 1 if exact is None else _GAUSSIAN_TAIL_SHARE
        noise = _TAIL_NOISE * capped(central, 1).std() / math.sqrt(len(in_p) / effect)
        below = math.hypot(span.value - span.low, Z * noise, Z * _TAIL_BELOW * guessed)
        above = math.hypot(span.high - span.value, Z * noise, Z * _TAIL_ABOVE * guessed)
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
        if measure not in _AS_KL or self._gaussian_kl is None:
            return None
        exact = float(np.dot(_AS_KL[measure], self._gaussian_kl))
        # Tests of normality miss much that the stack sees.
        return exact if exact >= span.low else None

    @cached_property
    def _gaussian_kl(self) -> tuple[float, float] | None:
        are_plain = self._pool.design.are_rows and self._pool.table.weights is None
        if not (self._may_be_gaussian and are_plain and self._stack.training):
            return None
        warped, in_p = self._stack.training[0]["warped"], self._stack.training[1].halves
        if warped.shape[1] != len(self._pool.table.columns):
            return None
        return trusted_kl(warped[in_p], warped[~in_p])

    @property
    def _is_saturated(self) -> bool:
        """Whether the interval reaches samples that do not overlap at all."""
        information = self._information
        highest = information.value if information.is_unfinished else information.high
        return highest > _SATURATED_SHARE * information.most

    def _outruns(self, sign: int, gaussian: bool) -> bool:
        training = self._stack.training
        if training and has_own_value(training[0], training[1].halves == (sign > 0)):
            return True
        own, scores = self._in_p == (sign > 0), sign * self._log_ratio
        return scores_outrun(scores[own], scores[~own], gaussian)
