"""Renyi's divergence from nearest neighbours."""

import math
import re
from functools import partial

import numpy as np

from divbench import Context, Estimator, NotApplicable
from divbench.contracts import Array
from divbench_builtin.densities import knn_density
from divbench_builtin.divergences.rivals.neighbours import load
from divbench_builtin.measures import order_in, renyi_named

_NAME = re.compile(r"([^-]+)-knn-k([1-9][0-9]{0,8})")


def renyi_knn_named(name: str) -> Estimator | None:
    match = _NAME.fullmatch(name)
    if not match or not (measure := renyi_named(match[1])):
        return None
    order, k = order_in(measure.name), int(match[2])
    density = knn_density(k)
    return Estimator(
        name,
        measure.name,
        partial(renyi_knn, order, k),
        description=f"{density.description} (Poczos and Schneider)",
        revision=1,
        parts=(measure, density),
        setup=load,
        cost=density.cost,
    )


def renyi_knn(order: float, k: int, p: Array, q: Array, context: Context) -> float:
    """Poczos and Schneider (2011): the mean over P's rows of (p / q)^(order - 1).

    Each density's noise is a gamma variable, whose known moments are divided out.
    """
    power = order - 1
    if k <= abs(power):
        raise NotApplicable(f"order {order:g} needs a k above {abs(power):g}")
    fit = knn_density(k)(p, q, context)
    log_ratio = fit.log_density("p", "p") - fit.log_density("q", "p")
    if not power:
        return float(log_ratio.mean())
    log_noise = math.lgamma(k - power) + math.lgamma(k + power) - 2 * math.lgamma(k)
    return float(np.logaddexp.reduce(power * log_ratio) - math.log(len(p)) - log_noise) / power
