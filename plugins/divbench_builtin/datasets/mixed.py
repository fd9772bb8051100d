"""The suite `tables`: real tables of numbers, categories and gaps, tilted or given a fault.

The tables that have a label are registered too.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

import divbench
from divbench.toolkit import Tilt
from divbench_builtin.datasets.faults import FAULTS, Fault
from divbench_builtin.datasets.suites import with_held_out
from divbench_builtin.datasets.tables.mixed import MIXED
from divbench_builtin.datasets.tables.sources import PUBLIC_TABLE, credit_for

if TYPE_CHECKING:
    from pandas import DataFrame

# table, kind, strength
_OPEN = (
    ("adult", "levels", 1.5),
    ("planes", "levels", 2.0),
    ("adult", "gaps", 2.0),
    ("coupons", "subgroups", 1.5),
    ("shoppers", "subgroups", 0.8),
    ("bank", "ratio", 3.8),
    ("seoul_bikes", "slopes", 2.0),
    ("shoppers", "slopes", 1.2),
    ("telemonitoring", "smooth", 1.0),
    ("bank", "missing", 0.15),
    ("telemonitoring", "rounded", 0.8),
    ("shoppers", "capped", 1.0),
    ("seoul_bikes", "filled", 0.3),
    ("coupons", "recoded", 0.6),
    ("adult", "equal", 0.0),
    ("planes", "equal", 0.0),
)
_HELD_OUT = (
    ("coupons", "levels", 1.0),
    ("coupons", "gaps", 3.0),
    ("bank", "subgroups", 2.5),
    ("telemonitoring", "ratio", 1.5),
    ("adult", "slopes", 1.8),
    ("seoul_bikes", "smooth", 2.5),
    ("adult", "rounded", 0.4),
    ("shoppers", "equal", 0.0),
)


def table_pair(name: str, table: str, kind: str, strength: float, seed: int) -> divbench.Pair:
    """`kind` names a fault, a tilt or neither. The seed alone picks the columns and the rule."""
    tilt = (Fault if kind in FAULTS else Tilt)(partial(_features, table), kind, strength, seed)
    return MIXED[table].tilted(name, tilt, tilt.description, revision=f"1-{strength}")


@cache
def _features(table: str) -> DataFrame:
    return MIXED[table].features()


def _pairs() -> Iterator[divbench.Pair]:
    for table, kind, strength in _OPEN + _HELD_OUT:
        yield table_pair(f"{table}-{kind}", table, kind, strength, seed=0)


@divbench.hookimpl
def divbench_datasets() -> Iterator[divbench.Pair | divbench.Table]:
    for each in MIXED.values():
        if each.label:
            yield divbench.Table(
                each.name,
                each.load,
                label=each.label,
                mixed=True,
                literature=PUBLIC_TABLE,
                credit=credit_for(each.name),
                description=each.description,
                revision=1,
            )
    yield from _pairs()


@divbench.hookimpl
def divbench_tasks() -> Iterator[divbench.Suite]:
    held_out = (f"{table}-{kind}" for table, kind, _ in _HELD_OUT)
    about = "real tables with categories and gaps, tilted or given a pipeline's fault"
    return with_held_out("tables", about, _pairs(), held_out, sizes=(300, 1000))
