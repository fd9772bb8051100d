"""Choose the rows that the models are fitted to. The rest are only scored."""

import math

import numpy as np

from divbench.contracts import Indices, Mask
from divbench.toolkit import Pool

_MOST_ROWS = 20_000  # a side
# A sample that dwarfs the other is cut to this multiple of it, but to no fewer rows than this.
_MOST_UNEVEN, _FEWEST_AFTER_CUT = 10, 3000
_FEWEST_IN_A_FOLD = 3  # a side


def fitted_rows(pool: Pool) -> Indices:
    sides = [pool.in_p, ~pool.in_p]
    chosen = [np.flatnonzero(e) if pool.design.are_rows else _spread_out(pool, e) for e in sides]
    most = min(_MOST_ROWS, max(_MOST_UNEVEN * min(map(len, chosen)), _FEWEST_AFTER_CUT))
    return np.sort(np.concatenate([rows[:most] for rows in chosen]))


def _spread_out(pool: Pool, side: Mask) -> Indices:
    """One row for each design effect, evenly over the units and their time.

    The models take their rows for independent. Given them all, they would learn the subjects.
    """
    chosen = []
    for fold in np.unique(pool.folds[side]):
        own = side & (pool.folds == fold)
        rows = np.flatnonzero(own & pool.trainable if pool.trainable[own].any() else own)
        rows = rows[np.argsort(pool.units[rows], kind="stable")]
        if pool.design.timelines:
            rows = rows[np.argsort(pool.sample.rows[rows], kind="stable")]
        count = min(max(math.ceil(own.sum() / pool.design_effect), _FEWEST_IN_A_FOLD), len(rows))
        chosen.append(rows[(2 * np.arange(count) + 1) * len(rows) // (2 * count)])
    return np.sort(np.concatenate(chosen))
