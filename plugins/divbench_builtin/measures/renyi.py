"""Renyi's divergences: log(integral of p^a q^(1 - a)) / (a - 1), for any order a above 0."""

import math
import re
from dataclasses import replace
from functools import cache, partial

import numpy as np

from divbench import Measure
from divbench.contracts import Array
from divbench_builtin.measures import gaussians
from divbench_builtin.measures.classical import KL

LISTED = ("renyi0.5", "renyi2")
# With more decimals, an order next to 1 would lose its digits in the division.
_NAME = re.compile(r"renyi([0-9]{1,3}(?:\.[0-9]{1,6})?)")


def order_in(name: str) -> float:
    """The order in a name such as "renyi0.5", and 0 for any other name."""
    match = _NAME.fullmatch(name)
    return float(match[1]) if match else 0.0


@cache
def renyi_named(name: str) -> Measure | None:
    if not (order := order_in(name)):
        return None
    description = f"Renyi divergence of order {order:g}"
    if order == 1:
        return replace(KL, name=name, description=f"{description}, which is kl")
    return Measure(
        name,
        description=f"{description}; any order above 0 can be named",
        revision=1,
        symmetric=order == 0.5,
        invariant=True,
        term=partial(_tsallis, order),
        link=partial(_from_tsallis, order),
        gaussian=partial(gaussians.renyi, order),
    )


def _tsallis(order: float, log_p: Array, log_q: Array) -> Array:
    """Never negative, and its integral is (integral of p^a q^(1 - a) - 1) / (a - 1)."""
    with np.errstate(over="ignore"):
        geometric = np.exp(order * log_p + (1 - order) * log_q)
    arithmetic = order * np.exp(log_p) + (1 - order) * np.exp(log_q)
    return np.asarray((geometric - arithmetic) / (order - 1))


def _from_tsallis(order: float, mean: float) -> float:
    excess = (order - 1) * mean
    return (-math.inf if excess <= -1 else math.log1p(excess)) / (order - 1)
