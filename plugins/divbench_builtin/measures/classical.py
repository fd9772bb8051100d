"""The f-divergences, and two measures of densities.

Logarithms are natural, and each term is 0 where p = q.
"""

import math
from functools import partial

import numpy as np

import divbench
from divbench.contracts import Array
from divbench_builtin.measures import gaussians


def _kullback_leibler(log_p: Array, log_q: Array) -> Array:
    return np.asarray(_weighted(log_p, log_q) - np.exp(log_p) + np.exp(log_q))


def _jeffreys(log_p: Array, log_q: Array) -> Array:
    return np.asarray((np.exp(log_p) - np.exp(log_q)) * (log_p - log_q))


def _jensen_shannon(log_p: Array, log_q: Array) -> Array:
    log_middle = np.log((np.exp(log_p) + np.exp(log_q)) / 2)
    return (_weighted(log_p, log_middle) + _weighted(log_q, log_middle)) / 2


def _henze_penrose(log_p: Array, log_q: Array, prior: float) -> Array:
    p, q = np.exp(log_p), np.exp(log_q)
    return np.asarray(prior * (1 - prior) * (p - q) ** 2 / (prior * p + (1 - prior) * q))


def _hellinger(log_p: Array, log_q: Array) -> Array:
    return np.asarray((np.exp(log_p / 2) - np.exp(log_q / 2)) ** 2 / 2)


def _total_variation(log_p: Array, log_q: Array) -> Array:
    return np.asarray(np.abs(np.exp(log_p) - np.exp(log_q)) / 2)


def _weighted(log_p: Array, log_q: Array) -> Array:
    """p log(p / q), which is 0 where p is."""
    return np.asarray(np.exp(log_p) * np.where(np.isneginf(log_p), 0, log_p - log_q))


_of_ratio = partial(divbench.Measure, revision=1, invariant=True, symmetric=True)
_of_densities = partial(divbench.Measure, revision=1, symmetric=True)

KL = _of_ratio(
    "kl",
    description="Kullback-Leibler divergence: the mean of log(p / q) over P's rows",
    symmetric=False,
    term=_kullback_leibler,
    gaussian=gaussians.kullback_leibler,
)
J = _of_ratio(
    "j",
    description="Jeffreys divergence: the sum of the Kullback-Leibler divergences both ways",
    term=_jeffreys,
    gaussian=gaussians.jeffreys,
)
JS = _of_ratio(
    "js",
    description="Jensen-Shannon divergence: the information a row gives about its sample",
    range=(0.0, math.log(2)),
    term=_jensen_shannon,
    gaussian=gaussians.jensen_shannon,
)
DP = _of_ratio(
    "dp",
    description="Henze-Penrose divergence, which bounds the error of the best classifier",
    range=(0.0, 1.0),
    term=_henze_penrose,
    gaussian=gaussians.henze_penrose,
)
HELLINGER = _of_ratio(
    "hellinger",
    description="Squared Hellinger distance: 1 less the integral of the root of p q",
    range=(0.0, 1.0),
    term=_hellinger,
    gaussian=gaussians.hellinger,
)
TV = _of_ratio(
    "tv",
    description="Total variation: the largest difference in the probability of any event",
    range=(0.0, 1.0),
    term=_total_variation,
    gaussian=gaussians.total_variation,
)
CS = _of_densities(
    "cs",
    description="Cauchy-Schwarz divergence: minus the log of the cosine between the densities",
    scale_free=True,
    gaussian=gaussians.cauchy_schwarz,
)
ISE = _of_densities(
    "ise",
    description="Integrated squared error between the densities, in the columns' own units",
    gaussian=gaussians.integrated_squared_error,
)
MEASURES = (KL, J, JS, DP, HELLINGER, TV, CS, ISE)
