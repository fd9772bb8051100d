"""The study's splits: from the least divergent to the most, according to one estimator."""

import math

import numpy as np

from divbench import Context, Estimator, NotApplicable
from divbench.contracts import Array, Indices
from divbench_builtin.divergences.published import with_k_capped
from divbench_builtin.tasks.sampling.design import LEVELS
from divbench_builtin.tasks.sampling.samples import Samples


def ordered_splits(
    estimator: Estimator, samples: Samples, context: Context
) -> tuple[Array, Indices]:
    """The mean divergence over classes, and the test rows, of each of 11 splits in rising order.

    Each class's random splits are sorted by divergence and joined at equal quantiles.
    """
    divergences, tests = [], []
    for label, held_out in enumerate(samples.held_out):
        chosen = np.zeros(LEVELS, dtype=np.intp)
        if held_out.shape[1] >= 2:
            values = _divergences(estimator, samples, label, context)
            usable = np.flatnonzero(np.isfinite(values) & (samples.keep_negative | (values >= 0)))
            if len(usable) < LEVELS:
                raise NotApplicable(
                    f"a class has under {LEVELS} estimates that are not negative;"
                    " --set keep_negative=true keeps them all"
                )
            usable = usable[np.argsort(values[usable], kind="stable")]
            chosen = usable[np.linspace(0, len(usable) - 1, LEVELS).round().astype(np.intp)]
            divergences.append(values[chosen])
        tests.append(held_out[chosen])
    if not divergences:
        raise NotApplicable("no class has two test rows")
    return np.mean(divergences, axis=0), np.hstack(tests)


def _divergences(estimator: Estimator, samples: Samples, label: int, context: Context) -> Array:
    """Of one class's training rows from its test rows, in each split; NaN where there is none."""
    members, held_out = np.flatnonzero(samples.y == label), samples.held_out[label]
    rows, values = samples.X[members], np.full(len(held_out), math.nan)
    estimator = with_k_capped(estimator, held_out.shape[1])
    refusal = "its estimates are not finite"
    for split, test in enumerate(np.searchsorted(members, held_out)):
        held = np.zeros(len(members), dtype=bool)
        held[test] = True
        try:
            values[split] = estimator(rows[~held], rows[held], context.child(split, label)).value
        except NotApplicable as error:
            refusal = str(error)
    if np.isfinite(values).sum() < LEVELS:
        raise NotApplicable(refusal)
    return values
