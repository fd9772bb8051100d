"""The study's splits: from the least divergent to the most, according to one estimator."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from divbench import Context, Estimator, NotApplicable
from divbench.contracts import Array, Indices
from divbench_builtin.divergences import fit_and_readouts, with_k_capped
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
    fit, readouts = fit_and_readouts(with_k_capped(estimator, samples.held_out[label].shape[1]))
    work = partial(_read_each_fit, fit, readouts, samples, label, context)
    values, refusals = context.shared((fit, label), work)
    if np.isfinite(values[estimator.measure]).sum() < LEVELS:
        raise NotApplicable(refusals[estimator.measure])
    return values[estimator.measure]


def _read_each_fit(
    fit: Callable[[Array, Array, Context], Any],
    readouts: Mapping[str, Callable[[Any], float]],
    samples: Samples,
    label: int,
    context: Context,
) -> tuple[dict[str, Array], dict[str, str]]:
    """For each measure, its value in each split and the last reason for having none."""
    members, held_out = np.flatnonzero(samples.y == label), samples.held_out[label]
    rows, seed = samples.X[members], int(context.generator("estimates").integers(2**63))
    values = {measure: np.full(len(held_out), math.nan) for measure in readouts}
    refusals = dict.fromkeys(readouts, "its estimates are not finite")
    for split, test in enumerate(np.searchsorted(members, held_out)):
        held = np.zeros(len(members), dtype=bool)
        held[test] = True
        try:
            # In a child of `context`, the fits of all splits would be kept: gigabytes of them.
            fitted = fit(rows[~held], rows[held], Context(seed, label, split))
        except NotApplicable as error:
            refusals = dict.fromkeys(readouts, str(error))
            continue
        for measure, read in readouts.items():
            try:
                values[measure][split] = read(fitted)
            except NotApplicable as error:
                refusals[measure] = str(error)
    return values, refusals
