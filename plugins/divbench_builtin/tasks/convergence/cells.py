"""Draw a pair's samples, and apply one estimator to them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from divbench import Context, Estimator, Measure, Pair, Problem, Truth
from divbench.contracts import Dataset
from divbench.toolkit import SamplePair, read_pair

# Budka, Gabrys and Musial's problems keep their units, as in the study.
TOYS = ("toy1", "toy2", "toy3", "toy4")


@dataclass(frozen=True)
class Samples:
    as_drawn: SamplePair
    standardised: SamplePair
    truth: Callable[[str], Truth]


def draw(problem: Problem, context: Context) -> Samples:
    pair = problem.dataset
    assert isinstance(pair, Pair)
    p, q = pair.sample(context.generator("rows"), problem.size, problem.size)
    drawn = read_pair(p, q, context)
    return Samples(drawn, replace(drawn, standardize=pair.name not in TOYS), pair.truth)


def run(
    measures: Sequence[Measure], estimator: Estimator, samples: Samples, context: Context
) -> dict[str, float]:
    pair = samples.standardised if _needs_common_units(estimator, measures) else samples.as_drawn
    context.untimed(lambda: pair.offer_to(estimator))
    estimate = pair.estimate(estimator, context)
    if not math.isfinite(estimate.value):
        raise ValueError(f"the estimate is {'NaN' if math.isnan(estimate.value) else 'infinite'}")
    # Some truths are simulated, so only those that are asked for are worked out.
    truth = context.untimed(lambda: samples.truth(estimator.measure))
    metrics = {"estimate": estimate.value, "truth": truth.value}
    if truth.standard_error:
        metrics["truth_se"] = truth.standard_error
    if estimate.interval is not None:
        metrics["lower"], metrics["upper"] = estimate.interval
    if estimate.p_value is not None:
        metrics["p_value"] = estimate.p_value
    return metrics


def _needs_common_units(estimator: Estimator, measures: Sequence[Measure]) -> bool:
    """Whether the columns' units matter to the estimator, though not to its measure."""
    known = (each for each in (*estimator.parts, *measures) if isinstance(each, Measure))
    is_free = any(each.scale_free for each in known if each.name == estimator.measure)
    return is_free and not estimator.scale_free


def measure(dataset: Dataset, estimator: Estimator) -> str | None:
    known = isinstance(dataset, Pair) and estimator.measure in dataset.truths
    return estimator.measure if known else None
