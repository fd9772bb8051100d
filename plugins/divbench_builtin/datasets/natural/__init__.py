"""The suite `natural`: differences that nobody designed, with exact truths.

A model is fitted to a real division of a large table, and its probability becomes the tilt: a row
goes to P with that probability. So the ratio is as intricate as a real one, and known. The fitted
log odds are stored, since a refit would differ from one machine to the next;
`python -m scripts.fit_natural_tilts` makes them.

The held-out third has tables of its own. Keep it out of the design of the `auto` estimators.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import divbench
from divbench.contracts import Array
from divbench.toolkit import Tilt
from divbench_builtin.datasets.tables.mixed import MIXED, MixedTable
from divbench_builtin.datasets.tables.sources import credit_for

if TYPE_CHECKING:
    from pandas import DataFrame

LOG_ODDS = Path(__file__).with_name("log_odds.npz")
TREES, NETWORK = "boosted trees", "a neural network"
TABLES = MIXED | {
    table.name: table
    for table in (
        MixedTable("let", "Measurements of images of letters", (20_000, 17)),
        MixedTable("diamonds", "Diamonds and their prices", (12_000, 10)),
        MixedTable("flights", "Flights from New York", (12_000, 12), coded=("flight",)),
        MixedTable("storms", "Positions of Atlantic storms", (19_537, 9)),
    )
}
_HELD_OUT_TABLES = ("coupons", "seoul_bikes", "storms")


@dataclass(frozen=True)
class Division:
    """P is where `column` has one of `values`, or else is above its median.

    The columns `without` would give that away.
    """

    name: str
    column: str
    values: tuple[object, ...]
    model: str
    without: tuple[str, ...] = ()

    @property
    def table(self) -> MixedTable:
        return TABLES[self.name.rpartition("-by-")[0]]

    def features(self) -> DataFrame:
        return _features(self)

    def in_p(self) -> Array:
        by = self.table.features()[self.column]
        return np.asarray(by.isin(self.values) if self.values else by > by.median())


@cache
def _features(division: Division) -> DataFrame:
    return division.table.features().drop(columns=[division.column, *division.without])


DIVISIONS = (
    Division("adult-by-sex", "sex", ("Male",), TREES, ("relationship",)),
    Division("adult-by-income", "income", (">50K",), NETWORK),
    Division("shoppers-by-weekend", "weekend", (1,), NETWORK),
    Division("shoppers-by-revenue", "Revenue", (1,), TREES),
    Division("telemonitoring-by-score", "total_UPDRS", (), NETWORK, ("motor_UPDRS", "age")),
    Division("telemonitoring-by-sex", "sex", (1,), TREES, ("motor_UPDRS", "total_UPDRS", "age")),
    Division("let-by-half", "class", tuple("ABCDEFGHIJKLM"), NETWORK),
    Division("let-by-vowel", "class", tuple("AEIOUY"), TREES),
    Division("diamonds-by-cut", "cut", ("Ideal",), NETWORK),
    Division("diamonds-by-colour", "color", tuple("DEF"), TREES),
    Division("flights-by-delay", "arr_delay", (), TREES, ("dep_delay",)),
    Division("flights-by-month", "month", (), NETWORK),
    Division("coupons-by-answer", "Y", (1,), TREES),
    Division("coupons-by-gender", "Gender", ("Female",), NETWORK),
    Division("seoul_bikes-by-hires", "Rented Bike Count", (), TREES),
    Division("seoul_bikes-by-wind", "Wind speed (m/s)", (), NETWORK),
    Division("storms-by-year", "year", (), TREES),
    Division("storms-by-month", "month", (9,), NETWORK),
)


class _FittedTilt(Tilt):
    """Its `shape` is the name of the stored log odds."""

    @cached_property
    def log_ratio(self) -> Array:
        with np.load(LOG_ODDS) as stored:
            return self.centred(stored[self.shape].astype(np.float64))


def _pair(division: Division) -> divbench.Pair:
    table, (rows, columns) = division.table, division.table.shape
    rule = f"is {' or '.join(map(str, division.values))}" if division.values else "is high"
    return _FittedTilt(division.features, division.name, 1.0, 0).pair(
        division.name,
        revision="1",
        dimension=columns - 1 - len(division.without),
        max_size=int(rows / 2 - math.sqrt(rows)),
        mixed=True,
        description=f"{table.description} ({table.name}, {rows:,} rows); a row goes to P with the"
        f" probability, by {division.model}, that its {division.column} {rule}",
        credit=credit_for(table.name),
    )


@divbench.hookimpl
def divbench_datasets() -> Iterator[divbench.Pair]:
    yield from map(_pair, DIVISIONS)


@divbench.hookimpl
def divbench_tasks() -> Iterator[divbench.Suite]:
    suite = partial(divbench.Suite, estimators=("*",), sizes=(500, 1000), repeats=5)
    yield suite(
        "natural",
        datasets=tuple(each.name for each in DIVISIONS),
        description="real tables, divided as strong models of their real groups would divide them",
    )
    yield suite(
        "natural-held-out",
        datasets=tuple(each.name for each in DIVISIONS if each.table.name in _HELD_OUT_TABLES),
        description="the third of them that took no part in designing the auto estimators",
    )
