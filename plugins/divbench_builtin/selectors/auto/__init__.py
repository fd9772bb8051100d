"""`select-auto`: forward selection of the columns that tell most about the label of unseen rows.

The information in columns S is the mean of log p(y | S) - log p(y), in nats, where p(y | S) comes
from a kernel ridge regression that has not seen the row. Classes are weighted equally, and a number
is taken as its normal score. Up to sampling noise this is a lower bound on the mutual information
(Barber and Agakov 2003).

coordinates   the rows as a matrix, with their labels and weights
posterior     the regression
screening     score tests that name the candidates
search        the forward search
shift         the rows as a target domain would show them
assessment    what each step is worth on rows that took no part in the search
"""

from __future__ import annotations

from numbers import Integral

import numpy as np

from divbench import InputError, Sample, Selection
from divbench.contracts import Labels
from divbench.toolkit import Routine, in_parts, strata
from divbench_builtin.selectors.auto.assessment import assess
from divbench_builtin.selectors.auto.coordinates import Coordinates, classes_in_turn
from divbench_builtin.selectors.auto.search import forward
from divbench_builtin.selectors.auto.shift import moved_rows


def by_information(
    sample: Sample,
    y: Labels,
    count: int,
    target: Sample | None,
    rng: np.random.Generator,
    folds: int,
    max_rows: int,
) -> Selection:
    """The search is repeated without each of `folds` folds, unless that is 0."""
    if not (isinstance(folds, Integral) and (folds == 0 or folds >= 2)):
        raise InputError(f"folds must be 0, or a whole number from 2, not {folds!r}")
    classes, is_number = strata(y), y.dtype.kind == "f"
    if not is_number and max_rows < 2 * (y.max() + 1):
        raise InputError(f"max_rows must allow two rows for each of {y.max() + 1:,} classes")
    used = np.sort(classes_in_turn(y, rng)[:max_rows])
    notes = [Routine(f"used {len(used):,} of the {len(y):,} rows (max_rows)")] * (
        len(used) < len(y)
    )
    sample, moved = sample.take(used), None
    if target is not None:
        target = target.take(rng.permutation(len(target))[:max_rows])
        moved = moved_rows(sample, classes[used], np.bincount(classes) / len(y), target, rng)
    rows = Coordinates.of(sample, y[used], moved)
    fits = in_parts("choosing columns", forward(rows, count, rng), count)
    order = np.array([fit.columns[-1] for fit in fits])
    if not folds:
        return Selection(order, warnings=tuple(notes))

    information, shift, useful = assess(rows, count, folds, rng)
    steps = {"gain": np.diff(information, prepend=0), "information": information}
    legend = "information is in nats, on held-out rows"
    if is_number:
        explained = -np.expm1(-2 * max(information.max(), 0))
        legend += (
            f"; at best it explains {explained:.0%} of the variance of the label's normal scores"
        )
    else:
        most = np.log(y.max() + 1)
        legend += f", with the classes weighted alike; perfect prediction would reach {most:.3f}"
    if target is not None:
        steps["shift"] = shift
        legend += "; shift is how much of it the target would lose, if its rows kept their ranks"
    return Selection(order, steps=steps, legend=legend, useful=useful, warnings=tuple(notes))
