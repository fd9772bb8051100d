"""The rows that the learners are fitted to, and how much evidence each is. Others are only scored.

Learners take their rows for independent, so the weights must add up to what the rows are worth.
"""

import math

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench.learn.pooling import Pool
from divbench.learn.targets import Target

_MOST_ROWS = 20_000  # in each half
_MOST_SCORES = 400_000  # rows times classes
# A half that dwarfs the other is cut to this multiple of it, but to no fewer rows than this.
_MOST_UNEVEN, _FEWEST_AFTER_CUT = 10, 3000
_FEWEST_IN_A_FOLD = 3  # in each half


def training_rows(pool: Pool, target: Target) -> tuple[Indices, Array]:
    """Positions in the pool, and weights that add up to each stratum's effective size."""
    rows, weights = np.arange(len(pool)), pool.weights
    if pool.table.subjects is not None or pool.design.timelines:
        rows = rows if pool.design.are_rows else _spread_out(pool)
    elif not pool.design.are_rows:  # one row stands for its copies
        kinds = pool.units * (target.strata.max() + 1) + target.strata
        _, rows, kind = np.unique(kinds, return_index=True, return_inverse=True)
        rows, weights = np.sort(rows), np.asarray(np.bincount(kind, weights), np.float64)[kind]
    rows = rows[weights[rows] > 0]
    halves = [rows[pool.in_p[rows]], rows[~pool.in_p[rows]]]
    most = min(_MOST_ROWS, max(_MOST_UNEVEN * min(map(len, halves)), _FEWEST_AFTER_CUT))
    if target.shape:
        rows = rows[: min(_MOST_ROWS, _MOST_SCORES // target.shape[0])]
    else:
        rows = np.sort(np.concatenate([half[:most] for half in halves]))
    weights, strata = weights[rows], target.strata[rows]
    # Kish's effective size is (sum of w)^2 / (sum of w^2).
    sums, squares = (np.bincount(strata, each)[strata] for each in (weights, weights**2))
    return rows, weights * sums / squares


def _spread_out(pool: Pool) -> Indices:
    """One row for each design effect, evenly over the units and their time.

    Given all of a subject's rows, the learners would learn the subjects.
    """
    chosen, cells = [], 2 * pool.folds + pool.in_p
    for cell in np.unique(cells):
        own = cells == cell
        rows = np.flatnonzero(own & pool.trainable if pool.trainable[own].any() else own)
        rows = rows[np.argsort(pool.units[rows], kind="stable")]
        if pool.design.timelines:
            rows = rows[np.argsort(pool.table.rows[pool.origin[rows]], kind="stable")]
        count = min(max(math.ceil(own.sum() / pool.design_effect), _FEWEST_IN_A_FOLD), len(rows))
        chosen.append(rows[(2 * np.arange(count) + 1) * len(rows) // (2 * count)])
    return np.sort(np.concatenate(chosen))
