"""An estimator for each model of the ratio and each measure that has a ratio term.

The value is the measure between the two samples' calibrated, held-out scores. What the model
misses is missing from it, by an amount that the samples cannot show, so there is no interval.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from importlib import import_module

import numpy as np

import divbench
from divbench import Estimate, Measure, Ratio, RatioFit, Sample
from divbench.contracts import Array
from divbench_builtin.divergences.auto import AUTO

_TAIL_ROWS, _CHANCE = 10, 1e-3
_HUGE_LOG_RATIO = 50.0
_FAR_LARGER = 3  # times the value


def _estimate(
    ratio: Ratio, measure: Measure, p: Sample, q: Sample, context: divbench.Context
) -> Estimate:
    fit, share = ratio(p, q, context), len(p) / (len(p) + len(q))
    value = measure.from_log_ratios(np.append(fit.p, fit.q), share, prior=share)
    if not measure.is_bounded:
        widest = np.append(_widened(fit.p, fit.q), -_widened(-fit.q, -fit.p))
        if measure.from_log_ratios(widest, share, prior=share) > _FAR_LARGER * abs(value):
            context.warn(
                f"{measure.name} may be far larger: one sample has rows where the other has too"
                " few to tell; prefer js or dp"
            )
    value = min(max(value, measure.range[0]), measure.range[1])
    return Estimate(value, p_value=fit.p_value, accuracy=_accuracy(fit))


def _widened(own: Array, other: Array) -> Array:
    """A sample's log ratios, were the other's density all but 0 past its own last row.

    A tail thins out gradually, so that takes more rows there than among the other's last few.
    """
    beyond = own > other.max()
    by_chance = (len(own) / (len(own) + len(other))) ** beyond.sum() > _CHANCE
    alongside = ~beyond & (own > np.sort(other)[-_TAIL_ROWS:][0])
    if by_chance or beyond.sum() <= alongside.sum():
        return own
    return np.where(beyond, np.maximum(own, _HUGE_LOG_RATIO), own)


def _accuracy(fit: RatioFit) -> Estimate:
    """The balanced accuracy on held-out rows. A tie is half right, and a coin is never worse."""
    advantage = (np.sign(fit.p).mean() - np.sign(fit.q).mean()) / 2
    return Estimate((1 + max(float(advantage), 0.0)) / 2)


def _setup(ratio: Ratio) -> None:
    import_module("scipy.optimize")
    if ratio.setup:
        ratio.setup()


@divbench.hookimpl
def divbench_estimators(
    ratios: Sequence[Ratio], measures: Sequence[Measure]
) -> Iterator[divbench.Estimator]:
    for ratio in ratios:
        if ratio is AUTO:  # it has estimators of its own, with intervals
            continue
        setup = partial(_setup, ratio)
        for measure in measures:
            if measure.term is not None:
                yield divbench.Estimator(
                    f"{measure.name}-{ratio.name}",
                    measure.name,
                    partial(_estimate, ratio, measure),
                    description=f"{ratio.description or ratio.name}, cross-fitted",
                    revision=1,
                    parts=(ratio, measure),
                    takes_samples=True,
                    honours_dependence=not ratio.cross_fits,
                    scale_free=ratio.scale_free,
                    weaknesses=ratio.weaknesses,
                    setup=setup,
                    cost=ratio.cost,
                )
