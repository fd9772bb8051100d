"""What a divergence means, in plain words."""

from __future__ import annotations

import math
from collections.abc import Mapping
from statistics import NormalDist

import numpy as np

from divbench.api.readings import LEVEL
from divbench.contracts import Estimate, Measure

NO_DIFFERENCE = "No difference was found"

_ENDS = (
    "The interval's lower end is proven on held-out rows; its upper end is a forecast of what more"
    " rows would reveal."
)
_A_COIN, _NEARLY_ALWAYS = 0.505, 0.995
_SHIFTS = np.linspace(0, 8, 81).tolist()
_SIZES = ((0.55, "slightly"), (0.7, "moderately"), (0.95, "strongly"), (1.0, "almost completely"))


def plain_words(results: Mapping[str, Estimate], measures: Mapping[str, Measure]) -> str:
    """A sentence or two on estimates keyed by measure; empty if none of them has a plain scale."""
    usable = {measure: each for measure, each in results.items() if math.isfinite(each.value)}
    p_value = next((each.p_value for each in usable.values() if each.p_value is not None), None)
    fitted = next((each.accuracy for each in usable.values() if each.accuracy is not None), None)
    accuracy = fitted or _accuracy_of_a_shift(usable, measures)
    ends = f" {_ENDS}" if fitted and fitted.interval else ""
    if p_value == 1 and accuracy and accuracy.interval and accuracy.interval[1] >= _NEARLY_ALWAYS:
        return "These rows cannot show whether the samples differ by more than chance."
    if p_value is not None and p_value > LEVEL:
        verdict = f"{NO_DIFFERENCE} that chance would not explain (p = {p_value:.2g})."
        if accuracy is None or accuracy.interval is None:
            return verdict
        return (
            f"{verdict} One may be hidden that lets a row's sample be guessed up to"
            f" {accuracy.interval[1]:.0%} of the time, where a coin gets 50%.{ends}"
        )
    if accuracy is None:
        return "" if p_value is None else "The samples differ by more than chance would explain."
    if p_value is not None and accuracy.value < _A_COIN:
        return "The samples differ by more than chance would explain, but too faintly to measure."
    size = next(word for limit, word in _SIZES if accuracy.value <= limit)
    often = "over 99%" if accuracy.value >= _NEARLY_ALWAYS else f"about {accuracy.value:.0%}"
    guess = (
        f"the best guess at which one a row came from would be right {often}"
        f" of the time{'' if fitted else ' if the difference were a Gaussian shift'}, where a coin"
        " gets 50%"
    )
    if p_value is None:
        return f"If this estimate is right, {guess}. It comes with no test against chance."
    return f"The samples differ {size}: {guess}.{ends}"


def _accuracy_of_a_shift(
    results: Mapping[str, Estimate], measures: Mapping[str, Measure]
) -> Estimate | None:
    """The best classifier's accuracy on two Gaussians that are as far apart as the estimate."""
    scaled = [measures[name] for name in results if name in measures and measures[name].term]
    if not scaled:
        return None
    # A bounded measure fixes the accuracy most closely, unless it moves with the samples' sizes.
    measure = min(scaled, key=lambda each: (each.depends_on_prior, not each.is_bounded))
    values = [measure.for_unit_shift(shift) for shift in _SHIFTS]
    accuracies = [NormalDist().cdf(shift / 2) for shift in _SHIFTS]
    found = results[measure.name]
    value, *ends = np.interp([found.value, *(found.interval or ())], values, accuracies).tolist()
    return Estimate(value, (ends[0], ends[1]) if ends else None)
