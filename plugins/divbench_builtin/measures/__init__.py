"""The built-in measures."""

from collections.abc import Iterator

import divbench
from divbench_builtin.measures.classical import CS, DP, ISE, JS, KL, MEASURES, TV, J
from divbench_builtin.measures.geometric import ENERGY, GEOMETRIC, MMD, W2
from divbench_builtin.measures.renyi import LISTED, order_in, renyi_named

__all__ = [
    "CS",
    "DP",
    "ENERGY",
    "GEOMETRIC",
    "ISE",
    "JS",
    "KL",
    "LISTED",
    "MEASURES",
    "MMD",
    "TV",
    "W2",
    "J",
    "order_in",
    "renyi_named",
]


@divbench.hookimpl
def divbench_measures() -> Iterator[divbench.Measure | divbench.Family]:
    yield from MEASURES
    yield divbench.Family("renyiORDER", renyi_named, members=LISTED, revision=1)
    yield from GEOMETRIC
