"""Nearest-neighbour estimators that are built to have less bias than those with one fixed k."""

import math
from importlib import import_module

import numpy as np

from divbench import NotApplicable
from divbench.contracts import Array, Indices

_FIRST_DEPTH = 16
_DISTANCES_AT_ONCE = 2_000_000
# The ensemble's values of k, as multiples of the root of the smaller sample's size.
_MULTIPLES = np.linspace(0.3, 3, 20)
_FEWEST_ROWS = 12
_REPEATED = "repeated rows give a neighbour at distance zero; let ties be 'auto'"


def load() -> None:
    from divbench.kernels import warm_up

    warm_up()
    import_module("scipy.special")


def kl_bias_reduced(p: Array, q: Array) -> float:
    """Wang, Kulkarni and Verdu (2009), with k chosen for each row.

    Round each row of P goes the smallest ball that holds another row of P and a row of Q. Both
    densities are measured in that one ball, so that their biases largely cancel.
    """
    from scipy.special import digamma

    from divbench.kernels import neighbours, own_neighbours

    (n, d), m = p.shape, len(q)
    if n < 2 or m < 1:
        raise NotApplicable("it needs two rows of P and one of Q")
    to_p = own_neighbours(p, min(_FIRST_DEPTH, n - 1))[0]
    to_q = neighbours(p, q, min(_FIRST_DEPTH, m))[0]
    radius = np.maximum(to_p[:, 0], to_q[:, 0])
    if not radius.all():
        raise NotApplicable(_REPEATED)
    own, rho = _inside(radius, to_p, p, p, itself=1)
    other, nu = _inside(radius, to_q, p, q, itself=0)
    if not (rho.all() and nu.all()):
        raise NotApplicable(_REPEATED)
    terms = d * np.log(nu / rho) + digamma(own) - digamma(other)
    return float(terms.mean() + math.log(m / (n - 1)))


def _inside(
    radius: Array, nearest: Array, rows: Array, sample: Array, itself: int
) -> tuple[Indices, Array]:
    """How many of `sample` are within each row's radius, and how far the last of them is."""
    from divbench.kernels import distance_matrix

    within = nearest <= radius[:, None]
    counts, farthest = within.sum(axis=1), (nearest * within).max(axis=1)
    unfinished = np.flatnonzero(within[:, -1])
    for some in np.array_split(unfinished, 1 + len(unfinished) * len(sample) // _DISTANCES_AT_ONCE):
        distances = distance_matrix(rows[some], sample)
        # The two routines may round the distance that set the radius differently.
        within = distances <= radius[some, None] * (1 + 1e-12)
        counts[some], farthest[some] = within.sum(axis=1) - itself, (distances * within).max(axis=1)
    return counts, farthest


def dp_ensemble(p: Array, q: Array) -> float:
    """Moon and Hero (2014): a weighted sum of nearest-neighbour plug-in estimates.

    With the priors a and b, dp is 1 less the integral of p q / (a p + b q), which is a mean over
    the rows of either sample. Weighted b : a, the two means cancel any noise in the fitted ratio
    where p = q. A mean of squared differences would turn that noise into bias.
    """
    from scipy.special import expit

    (n, d), m = p.shape, len(q)
    fewest = min(n, m)
    if fewest < _FEWEST_ROWS:
        raise NotApplicable(f"it needs {_FEWEST_ROWS} rows in each sample, and one has {fewest}")
    ks = np.unique(np.maximum(np.rint(_MULTIPLES * math.sqrt(fewest)), 1)).astype(np.intp)
    estimates = np.ones(len(ks))
    for own, other in ((p, q), (q, p)):
        log_ratio = _log_density(other, own, ks, own=False) - _log_density(own, own, ks, own=True)
        # Over P's rows, this is b q / (a p + b q).
        estimates -= expit(log_ratio + math.log(len(other) / len(own))).mean(axis=0)
    return float(ensemble_weights(ks, fewest, d) @ estimates)


def ensemble_weights(ks: Indices, rows: int, d: int) -> Array:
    """Weights that sum to 1 and minimise the squared bias terms plus |w|^2 / rows.

    The bias of one estimate is a series in (k / rows)^(i / d), i = 1, ..., d, and 1 / k. Cancelling
    it exactly takes huge weights, so, as in the paper's relaxed programme, variance is traded in.
    """
    terms = np.vstack([(ks / rows) ** (np.arange(1, d + 1)[:, None] / d), 1 / ks])
    weights = np.linalg.solve(rows * terms.T @ terms + np.eye(len(ks)), np.ones(len(ks)))
    return np.asarray(weights / weights.sum())


def _log_density(sample: Array, at: Array, ks: Indices, *, own: bool) -> Array:
    """One column for each k, less the terms that are the same for both samples."""
    from divbench.kernels import Tree, neighbours

    tree, depth = Tree(sample), int(ks[-1]) + own
    chunks = np.array_split(at, 1 + len(at) * depth // _DISTANCES_AT_ONCE)
    radii = np.vstack([neighbours(chunk, tree, depth)[0][:, ks - 1 + own] for chunk in chunks])
    if not radii.all():
        raise NotApplicable(_REPEATED)
    return np.asarray(-math.log(len(sample) - own) - sample.shape[1] * np.log(radii))
