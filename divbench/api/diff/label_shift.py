"""Whether the rule by which a label follows from the inputs moved, and in which subgroups.

The divergence is I(sample; label | inputs): what the label adds to the inputs' log ratio. To first
order it adds d(x) r, where r is the label's residual from a model of both samples together, so a
learner of that form joins the stack. The tests multiply r by the sample's own residual, which has
mean 0 under one rule if either model is right (Shah and Peters 2020). The watched model's
predictions play no part, as it may have seen P's labels.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtr

from divbench._support.arrays import Array, Mask
from divbench._support.context import Context
from divbench.api.diff.columns import FEWEST_ROWS_NAMED, Tally
from divbench.api.diff.conditions import BinnedColumns
from divbench.api.diff.contrast import MOSTLY_UNCOVERED, Contrast
from divbench.api.diff.outcomes import Outcomes, with_column
from divbench.api.diff.score_tests import LEVEL, two_sided
from divbench.api.diff.subgroups import best_rule, can_search, confirmed
from divbench.contracts import Estimate
from divbench.data.columns import Column
from divbench.data.sample import Sample
from divbench.kernels.rules import Binned, Rule, RuleSearch
from divbench.learn import (
    Classes,
    CrossFit,
    Encoder,
    Features,
    Learner,
    Numbers,
    cross_fit,
    fit_ridge,
)
from divbench.learn.agreement import Agreement
from divbench.learn.learners import Model, default_learners
from divbench.learn.scores import standardised
from divbench.learn.targets import Target

ALL_ROWS, MEAN = "all rows", "the mean of "

_MOST_RULES, _MOST_CLASSES, _MOST_SLOPES = 3, 5, 100
_MOST_ADJUSTED, _ROWS_A_SLOPE = 200, 10
_LEAST_SPREAD = 0.3  # of the mean spread
# The tests allow for a bias of this share of the fitted label's own z-score, up to a limit.
_UNLEARNT_SHARE, _MOST_BIAS = 0.15, 2.0
_NEWTON_STEPS = 5
_KNEE = 3.0  # residuals are drawn in beyond about this many standard deviations


@dataclass(frozen=True)
class LabelSubgroup:
    rule: str
    share_q: float
    outcome: str
    expected: float
    q: float


class LabelShift:
    """For the rows that have a label. `log_ratio` is the inputs', at P's rows followed by Q's."""

    def __init__(
        self, p: Sample, q: Sample, outcomes: Outcomes, log_ratio: Array, context: Context
    ) -> None:
        known = ~np.isnan(outcomes.labels)
        p, q = p.take(known[: len(p)]), q.take(known[len(p) :])
        self.rows, self._context = (len(p), len(q)), context
        self._inputs = replace(p.followed_by(q), given=())
        self._column, self._y = outcomes.column, outcomes.labels[known]
        self._names, self._seen, fitted = self._modelled()

        self._everyone = rows = Contrast.of(p, q, context.generator("diff labels"))
        features = ((fitted - fitted.mean(axis=0)) / (fitted.std() or 1))[rows.origin]
        self._start = log_ratio[known]
        self._start[rows.origin] = rows.calibrated(self._start[rows.origin], features)
        self._contrast, self._uncovered = rows.overlapping(self._start[rows.origin])
        self._encoded = Encoder(shuffled := self._inputs.take(rows.origin))(shuffled)
        self._residuals, self._standardised = self._adjusted(fitted)

    def estimate(self) -> Estimate:
        if self._contrast is None or self._uncovered > MOSTLY_UNCOVERED:
            return Estimate(0.0, (0.0, math.log(2)), 1.0)
        origin, sides = self._contrast.origin, self._contrast.sides
        fit, residuals = self._stacked(), self._standardised
        # Neighbours that agree would show what the inputs' fit missed, not what the label adds.
        found = replace(fit, progress=replace(fit.progress, agreement=Agreement())).information
        # Where the inputs moved along the label's mean, so did the part of it that no model learnt.
        rows, fitted = self._everyone, self._seen - self._residuals
        moves = np.array([rows.sides.z_score(each[rows.origin]) for each in fitted.T])
        bias = np.clip(_UNLEARNT_SHARE * moves, -_MOST_BIAS, _MOST_BIAS)
        z = np.array([sides.z_score(each[origin]) for each in residuals.T])
        overall = two_sided(np.abs(z - np.clip(z, np.minimum(bias, 0), np.maximum(bias, 0))).max())
        # The folds' models learn from each other's rows, which can double the variance.
        learnt = float(ndtr((np.abs(bias).max() - sides.z_score(fit.added[origin])) / math.sqrt(2)))
        p_value = min(3 * min(found.p_value, overall * residuals.shape[1], learnt), 1.0)
        if fit.pool.design.are_too_few:
            return Estimate(found.value, (0.0, math.log(2)), 1.0)
        return Estimate(found.value, (found.low * (p_value <= LEVEL), found.high), p_value)

    def subgroups(self, tables: int) -> Iterator[LabelSubgroup]:
        """Of the class that moved most, and then all rows if it moved in those too."""
        contrast, everyone = self._contrast, self._everyone
        assert contrast is not None
        sides, rows, residuals = contrast.sides, contrast.searched, self._residuals[contrast.origin]
        k = int(np.argmax([abs(sides.take(rows).z_score(each[rows])) for each in residuals.T]))
        found: list[tuple[str, Mask]] = []
        if can_search(contrast):
            cells = zip(self._inputs.columns, self._inputs.values[contrast.origin].T, strict=True)
            tallies = [Tally.of(column, values, sides) for column, values in cells]
            columns = BinnedColumns([each for each in tallies if len(each.values)], rows)
            gradient = sides.residuals[rows] * residuals[rows, k]
            rules = _moved_rules(columns.table, gradient, sides.residuals[rows] ** 2)
            terms = [*map(columns.terms, rules)]
            found += confirmed(terms, columns, contrast, residuals[:, k], tables)
        if two_sided(sides.z_score(residuals[:, k])) * len(self._names) * tables <= LEVEL:
            found.append((ALL_ROWS, np.ones(len(residuals), np.bool_)))
        for rule, inside in found:
            before, after = sides.take(inside).means(residuals[inside, k])
            held = np.isin(everyone.origin, contrast.origin[inside])
            mean = everyone.sides.take(held).means(self._seen[everyone.origin[held], k])[1]
            expected = mean - (after - before)
            if self._column.levels is not None:
                expected = min(max(expected, 0.0), 1.0)
            yield LabelSubgroup(rule, everyone.sides.means(held)[1], self._names[k], expected, mean)

    def _modelled(self) -> tuple[list[str], Array, Array]:
        """Names, values and held-out means: of an amount, or of the commonest classes' marks."""
        y, name, levels = self._y, self._column.name, self._column.levels
        target = Numbers(y) if levels is None else Classes(y, count=len(levels))
        first = default_learners(target)[:1]  # enough, as the density ratio corrects its errors
        fit = cross_fit(self._inputs, target, self._context, learners=first, assess=False)
        fitted = fit.predictions
        if levels is None:
            return [f"{MEAN}{name}"], y[:, None], fitted[:, None]
        counts = np.bincount(y.astype(np.intp), minlength=len(levels))
        kept = np.argsort(-counts, kind="stable")[:_MOST_CLASSES] if levels[2:] else np.array([1])
        names = [levels[k] if counts[k] >= FEWEST_ROWS_NAMED else "a rare class" for k in kept]
        names = [f"the share of {name} = {each}" for each in names]
        return names, 1.0 * (y[:, None] == kept), fitted[:, kept]

    def _adjusted(self, fitted: Array) -> tuple[Array, Array]:
        """The residuals less their least-squares fit, and the same in units of their spread.

        Both models are shrunk, so both miss a part of any direction in which the inputs moved and
        the label rises. That would pass for a change of the rule; a fit without shrinkage ends it.
        """
        rows, matrix = self._everyone.origin, self._encoded["matrix"]
        known = np.column_stack([self._start[rows], fitted[rows]])
        telling = sum(np.abs(standardised(known).T @ standardised(matrix)))
        used = np.argsort(-telling, kind="stable")[
            : min(len(rows) // _ROWS_A_SLOPE, _MOST_ADJUSTED)
        ]
        design = np.column_stack([np.ones(len(rows)), standardised(known), matrix[:, used]])
        roots = np.sqrt(self._everyone.sides.weights)[:, None]

        def explained(values: Array) -> Array:
            return np.asarray(design @ np.linalg.lstsq(roots * design, roots * values)[0])

        residuals, scaled = self._seen - fitted, np.zeros(fitted.shape)
        residuals[rows] -= explained(residuals[rows])
        scaled[rows] = residuals[rows] / (residuals[rows].std() or 1)
        if self._column.levels is None:
            sizes = np.abs(_KNEE * np.arcsinh(scaled[rows] / _KNEE))
            scaled[rows] /= np.maximum(explained(sizes), _LEAST_SPREAD * (sizes.mean() or 1))
            scaled[rows] = _KNEE * np.arcsinh(scaled[rows] / _KNEE)
            scaled[rows] -= explained(scaled[rows])
        return residuals, scaled

    def _stacked(self) -> CrossFit:
        """The default learners see only the label and its fit, or they would refit the inputs."""
        order, inputs, residuals = self._everyone.origin, self._inputs, self._standardised
        places = np.zeros(len(inputs))
        places[order] = np.arange(len(order))
        table = with_column(inputs.select([]), Column("place"), places)
        table = with_column(table, self._column, self._y)
        for name, values in {"residual": residuals, "fit": self._seen - self._residuals}.items():
            table = with_column(table, Column(name), values[:, 0])
        in_p = np.arange(len(table)) < self.rows[0]
        weights = np.ones(len(table)) if table.weights is None else table.weights
        table = replace(table, weights=weights / np.where(in_p, weights @ in_p, weights @ ~in_p))
        target = Classes(in_p, fixed_sizes=True, start=self._start)
        products = partial(_fit_products, self._encoded, residuals[order].T)
        learners = [Learner("products", products, raced=False), *default_learners(target)[:1]]
        return cross_fit(table, target, self._context, learners=learners)


def _moved_rules(table: Binned, gradient: Array, hessian: Array) -> list[Rule]:
    """Forward selection of the rows in which the gradient's mean differs from the rest."""
    gradient, found = gradient / (np.sqrt(gradient @ gradient / hessian.sum()) or 1), []
    for _ in range(_MOST_RULES):
        search = RuleSearch(table, gradient, hessian)
        if search.merit(rule := best_rule(search)) <= 0:
            break
        holds = rule.holds(table.codes)
        moves = [gradient[each].sum() / (hessian[each].sum() or 1) for each in (holds, ~holds)]
        # A condition and its opposite have one merit, but the label moved in only one of them.
        if abs(moves[0]) < abs(moves[1]) and len(rule.conditions) == 1:
            bins = ~np.frombuffer(rule.conditions[0].bins, np.bool_)
            rule = Rule((rule.conditions[0]._replace(bins=bins.tobytes()),))
        found.append(rule)
        gradient = gradient - hessian * np.where(holds, *moves)
    return found


def _fit_products(
    inputs: Features, residuals: Array, rows: Features, target: Target, _: Context
) -> Model:
    """Two models of d(x) r: with d constant on a few rules, and with d linear.

    The first column of `rows` is their place among the `inputs` and the `residuals`.
    """
    own, binned = rows.sample.values[:, 0].astype(np.intp), inputs.binned()
    table, (gradient, hessian) = (
        replace(binned, codes=binned.codes[own]),
        target.derivatives(target.zeros()),
    )
    by_rule = [
        each * rule.holds(binned.codes)
        for each in residuals
        for rule in _moved_rules(table, gradient * each[own], hessian * each[own] ** 2)
    ]
    slopes = inputs["matrix"] - inputs["matrix"].mean(axis=0)
    scores = np.abs((gradient * residuals[:, own]) @ slopes[own]).max(axis=0)
    slopes = slopes.T[np.argsort(-scores, kind="stable")[: _MOST_SLOPES // len(residuals)]]
    variants = []
    for terms in (by_rule, [each * slopes for each in residuals]):
        design = np.vstack([np.ones(len(inputs)), residuals, *terms])
        variants.append(fit_ridge(design[:, own], target, _NEWTON_STEPS).coefficients @ design)
    return lambda rows: np.array(variants)[:, rows.sample.values[:, 0].astype(np.intp)]
