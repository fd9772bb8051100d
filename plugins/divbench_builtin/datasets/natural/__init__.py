"""The suite `natural`: differences that nobody designed, with exact truths.

A model is fitted to a real division of a large table, and its probability becomes the tilt: a row
goes to P with that probability. So the ratio is as intricate as a real one, and known. The fitted
log odds are stored, since a refit would differ from one machine to the next;
`python -m scripts.fit_natural_tilts` makes them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import divbench
from divbench.contracts import Array
from divbench.toolkit import Tilt
from divbench_builtin.datasets.suites import with_held_out
from divbench_builtin.datasets.tables.mixed import MIXED, MixedTable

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

    @cached_property
    def features(self) -> DataFrame:
        return self.table.features().drop(columns=[self.column, *self.without])

    def in_p(self) -> Array:
        by = self.table.features()[self.column]
        return np.asarray(by.isin(self.values) if self.values else by > by.median())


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
    rule = f"is {' or '.join(map(str, division.values))}" if division.values else "is high"
    how = f"a row goes to P with the probability, by {division.model}, that its {division.column}"
    tilt = _FittedTilt(lambda: division.features, division.name, 1.0, 0)
    return division.table.tilted(
        division.name, tilt, f"{how} {rule}", "1", 1 + len(division.without)
    )


@divbench.hookimpl
def divbench_datasets() -> Iterator[divbench.Pair]:
    yield from map(_pair, DIVISIONS)


@divbench.hookimpl
def divbench_tasks() -> Iterator[divbench.Suite]:
    held_out = (each.name for each in DIVISIONS if each.table.name in _HELD_OUT_TABLES)
    about = "real tables, divided as strong models of their real groups would divide them"
    return with_held_out("natural", about, divbench_datasets(), held_out, sizes=(500, 1000))
