"""What each step of the search is worth on rows that took no part in it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from divbench._support.stages import in_parts
from divbench.api.selection.coordinates import Coordinates
from divbench.api.selection.forward import forward
from divbench.api.selection.posterior import Posterior, balancing_weights, random_parts
from divbench.contracts import Array

_CONFIDENCE = 0.975  # two standard errors, and more with few rows or subjects
_LEAST_GAIN = 0.005  # nats
# The kernel widens with each column. Were it not tuned, that could pass for the column's gain.
_WIDTHS = (1 / 3, 3, 10)


class Assessment(NamedTuple):
    """The information after each step, what the shift takes from it, and how many steps help."""

    information: Array
    shift: Array
    useful: int


def assess(rows: Coordinates, steps: int, folds: int, rng: np.random.Generator) -> Assessment:
    """Nested cross-validation: the whole search is repeated without each fold.

    The search's own criterion would not do, as the best of many useless columns seems to gain.
    """
    given, moved = np.zeros((2, steps + 1, len(rows.y)))  # step 0 has no column
    parts = random_parts(rows, folds, rng)
    for held in in_parts("checking on held-out folds", parts, len(parts)):
        unseen = rows.take(held)
        rest = rows.take(np.delete(np.arange(len(rows.y)), held))
        model = Posterior(rest, rng)
        for step, found in enumerate(forward(rest, steps, rng), start=1):
            fits = [found, *(model.fit(found.columns, width) for width in _WIDTHS)]
            fit = max(fits, key=lambda each: each.merit)
            given[step, held] = moved[step, held] = fit.information_in(unseen.X, unseen.y)
            if unseen.moved is not None:
                moved[step, held] = fit.information_in(unseen.moved, unseen.y)
    weights = balancing_weights(rows.y)
    useful = _useful_steps(moved, weights, rows)
    return Assessment(given[1:] @ weights, (given - moved)[1:] @ weights, useful)


def _useful_steps(information: Array, weights: Array, rows: Coordinates) -> int:
    """The first step that the best one does not clearly beat."""
    leads = information[np.argmax(information @ weights)] - information
    means, units = leads @ weights, rows.units
    sums = np.array([np.bincount(units, weights * each) for each in leads - means[:, None]])
    errors = np.sqrt((sums**2).sum(axis=1) * (units.max() + 1) / units.max())
    margins = stdtrit(units.max(), _CONFIDENCE) * errors
    return int(np.argmax(means <= np.maximum(margins, _LEAST_GAIN)))
