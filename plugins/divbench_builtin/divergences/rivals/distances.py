"""MMD, energy distance and optimal transport, between arrays of shape (rows, columns)."""

import numpy as np

from divbench import NotApplicable
from divbench.contracts import Array

_ROWS_FOR_WIDTH = 500
_MOST_TRANSPORT_PAIRS = 25_000_000
_MOST_SIMPLEX_STEPS = 10**9


def mmd_unbiased(p: Array, q: Array, width: float | None = None) -> float:
    """The U-statistic for squared MMD with the kernel exp(-|x - y|^2 / (2 width^2)).

    Gretton, Borgwardt, Rasch, Scholkopf and Smola (2012), equation 3.
    """
    from divbench.kernels import log_gaussian_sums, own_log_gaussian_sums

    width = width or median_distance(p, q)
    within = (np.exp(own_log_gaussian_sums(x, width)).mean() / (len(x) - 1) for x in (p, q))
    return float(sum(within) - 2 * np.exp(log_gaussian_sums(p, q, width)).mean() / len(q))


def median_distance(p: Array, q: Array) -> float:
    """The median of the distances, other than 0, from a row of p to a row of q.

    The median over the pooled rows has no stable limit once samples of one size are far apart.
    """
    from divbench.kernels import distance_matrix

    distances = distance_matrix(_evenly_spaced(p, q), _evenly_spaced(q, p))
    if not distances.any():
        raise NotApplicable("nearly all rows are equal, so there is no kernel width")
    return float(np.median(distances[distances > 0], overwrite_input=True))


def _evenly_spaced(rows: Array, other: Array) -> Array:
    """A subsample, stratified by distance from `other`, that does not depend on the rows' order."""
    if len(rows) <= _ROWS_FOR_WIDTH:
        return rows
    offsets = rows - _column_medians(other)
    squared = np.sum(offsets**2, axis=1)
    order = np.argsort(squared)
    if not np.diff(squared[order]).all():
        order = np.lexsort([np.sum(offsets * np.cos(np.arange(rows.shape[1])), axis=1), squared])
    places = (np.arange(_ROWS_FOR_WIDTH) + 0.5) * len(rows) / _ROWS_FOR_WIDTH
    return rows[order[places.astype(np.intp)]]


def _column_medians(rows: Array) -> Array:
    """As `np.median`, which partitions at several places and so takes four times as long."""
    columns, middle = rows.T.copy(), len(rows) // 2
    columns.partition(middle)
    return np.asarray((columns[:, : (len(rows) + 1) // 2].max(axis=1) + columns[:, middle]) / 2)


def energy_unbiased(p: Array, q: Array) -> float:
    """The U-statistic for 2 E|X - Y| - E|X - X'| - E|Y - Y'| (Szekely and Rizzo, 2013)."""
    from divbench.kernels import mean_distance

    return 2 * mean_distance(p, q) - mean_distance(p) - mean_distance(q)


def w2_exact(p: Array, q: Array) -> float:
    """The least mean squared distance over all plans that move p's rows onto q's."""
    if p.shape[1] > 1 and len(p) * len(q) > _MOST_TRANSPORT_PAIRS:
        raise NotApplicable(
            f"exact transport takes at most {_MOST_TRANSPORT_PAIRS:,} pairs of rows, not"
            f" {len(p):,} x {len(q):,}; use fewer rows, w2-gaussian or energy-unbiased"
        )
    import ot

    from divbench.kernels import distance_matrix

    if p.shape[1] == 1:
        return float(ot.wasserstein_1d(p[:, 0], q[:, 0], p=2))
    # A shift adds its square to every plan's cost, and would drown the differences between them.
    centre_p, centre_q = p.mean(axis=0), q.mean(axis=0)
    costs = distance_matrix(p - centre_p, q - centre_q, "sqeuclidean")
    unit = costs.max() or 1.0  # the solver's tolerances are absolute
    costs /= unit
    cost, log = ot.emd2([], [], costs, numItermax=_MOST_SIMPLEX_STEPS, log=True)
    if log["warning"]:
        raise NotApplicable(f"the transport solver stopped short: {log['warning']}")
    return float(cost * unit + np.sum((centre_p - centre_q) ** 2))
