"""Each measure as read off a pair of fitted densities. Estimates are never clipped."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from divbench import Context, NotApplicable
from divbench.contracts import Array, Density, DensityFit, OverlapFit, Side

_DIRECTIONS: tuple[tuple[Side, Side], ...] = (("p", "q"), ("q", "p"))


def _mean(values: Array) -> float:
    return float(values.sum()) / len(values)  # a third of the time of `mean` on a few rows


def _log_ratios(fit: DensityFit, own: Side, other: Side) -> Array:
    return fit.log_density(own, own) - fit.log_density(other, own)


def kullback_leibler(fit: DensityFit) -> float:
    return _mean(_log_ratios(fit, "p", "q"))


def jeffreys(fit: DensityFit) -> float:
    return sum(_mean(_log_ratios(fit, *sides)) for sides in _DIRECTIONS)


def jensen_shannon(fit: DensityFit) -> float:
    losses = [_mean(np.logaddexp(0.0, -_log_ratios(fit, *sides))) for sides in _DIRECTIONS]
    return math.log(2) - sum(losses) / 2


def cauchy_schwarz(fit: OverlapFit) -> float:
    return (fit.log_overlap("p", "p") + fit.log_overlap("q", "q")) / 2 - fit.log_overlap("p", "q")


def integrated_squared_error(fit: DensityFit) -> float:
    logs = [(fit.log_density(own, own), fit.log_density(other, own)) for own, other in _DIRECTIONS]
    highest = max(values.max() for pair in logs for values in pair)
    if highest > 690:
        raise NotApplicable(
            "the densities are too large for a float in these units; standardize the columns"
        )
    return sum(_mean(np.exp(own) - np.exp(other)) for own, other in logs)


MEASURES: dict[str, Callable[[Any], float]] = {
    "kl": kullback_leibler,
    "j": jeffreys,
    "js": jensen_shannon,
    "cs": cauchy_schwarz,
    "ise": integrated_squared_error,
}


def readouts(density: Density) -> dict[str, Callable[[Any], float]]:
    """The measures that its fits can give."""
    return {name: read for name, read in MEASURES.items() if name != "cs" or density.exact_overlap}


@dataclass(frozen=True)
class DensityMeasure:
    """An estimator's function: a measure of one density's fit."""

    measure: str
    density: Density

    def __call__(self, p: Array, q: Array, context: Context) -> float:
        return MEASURES[self.measure](self.density(p, q, context))
