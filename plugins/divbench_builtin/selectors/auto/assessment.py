"""What each step of the search is worth on rows that took no part in it."""

from __future__ import annotations

import numpy as np
from scipy.special import stdtrit

from divbench.contracts import Array
from divbench.toolkit import in_parts
from divbench_builtin.selectors.auto.coordinates import Coordinates
from divbench_builtin.selectors.auto.posterior import Posterior
from divbench_builtin.selectors.auto.search import forward

_CONFIDENCE = 0.975  # two standard errors, and more with few rows or subjects
_SHARE_OF_A_GUESS = 0.001
_LEAST_GAIN = 0.005  # nats
# The kernel widens with each column. Were it not tuned, that could pass for the column's gain.
_WIDTHS = (1 / 3, 3, 10)


def assess(
    rows: Coordinates, steps: int, folds: int, rng: np.random.Generator
) -> tuple[Array, Array, int]:
    """The information after each step, what the shift takes from it, and how many steps help.

    The whole search is repeated without each fold. Its own criterion would not do, as the best of
    many useless columns seems to gain.
    """
    domains = [rows.X] if rows.moved is None else [rows.X, rows.moved]
    scores = np.zeros((len(domains), steps + 1, *rows.responses.shape))  # step 0 has no column
    parts = rows.folds(folds, rng)
    for held in in_parts("checking on held-out folds", parts, len(parts)):
        rest = rows.take(np.delete(np.arange(len(rows.y)), held))
        model = Posterior(rest, rng)
        for step, found in enumerate(forward(rest, steps, rng), start=1):
            fits = [found, *(model.fit(found.columns, width) for width in _WIDTHS)]
            fit = max(fits, key=lambda each: each.merit)
            scores[:, step, held] = [fit.scores_at(X[held]) for X in domains]
    given, moved = (_information(each, rows) for each in scores[[0, -1]])
    return given[1:] @ rows.weights, (given - moved)[1:] @ rows.weights, _useful_steps(moved, rows)


def _information(scores: Array, rows: Coordinates) -> Array:
    """For each step and row. A little of a guess is mixed in, to bound a mistake."""
    shape = rows.target.zeros().shape
    losses = np.array([rows.target.losses(each.reshape(shape)) for each in scores])
    gains = losses[0] - losses + np.log1p(-_SHARE_OF_A_GUESS)
    return np.asarray(np.logaddexp(gains, np.log(_SHARE_OF_A_GUESS)))


def _useful_steps(information: Array, rows: Coordinates) -> int:
    """The first step that the best one does not clearly beat."""
    weights = rows.weights
    leads = information[np.argmax(information @ weights)] - information
    means, groups = leads @ weights, rows.groups
    sums = np.array([np.bincount(groups, weights * each) for each in leads - means[:, None]])
    errors = np.sqrt((sums**2).sum(axis=1) * (groups.max() + 1) / groups.max())
    margins = stdtrit(groups.max(), _CONFIDENCE) * errors
    return int(np.argmax(means <= np.maximum(margins, _LEAST_GAIN)))
