"""The suite `tables`: real tables of numbers, categories and gaps, tilted or given a fault.

The tables that have a label are registered too.

`problem(frame, kind, strength, seed)` makes the same problems from any other data frame, and
`divbench_builtin.datasets.answers` tells their true ratios and the columns that they use.

The suite was fixed without running the `auto` estimators on it. Keep its held-out third out of
their design: judge a change on the others, or on new problems.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

import divbench
from divbench.toolkit import Tilt
from divbench_builtin.datasets.faults import FAULTS, Fault
from divbench_builtin.datasets.tables.mixed import MIXED
from divbench_builtin.datasets.tables.sources import PUBLIC_TABLE, credit_for

if TYPE_CHECKING:
    from pandas import DataFrame

REVISION = "1"
EQUAL = "equal"
_FAULTS = {
    "missing": "one column is made missing in {share} of Q's rows",
    "rounded": "one column is rounded in {share} of Q's rows",
    "capped": "one column is capped in {share} of Q's rows",
    "filled": "one column is replaced by its median in {share} of Q's rows",
    "recoded": "one category is recoded in {share} of Q's rows",
}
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
    ("adult", EQUAL, 0.0),
    ("planes", EQUAL, 0.0),
)
_HELD_OUT = (
    ("coupons", "levels", 1.0),
    ("coupons", "gaps", 3.0),
    ("bank", "subgroups", 2.5),
    ("telemonitoring", "ratio", 1.5),
    ("adult", "slopes", 1.8),
    ("seoul_bikes", "smooth", 2.5),
    ("adult", "rounded", 0.4),
    ("shoppers", EQUAL, 0.0),
)


def problem(frame: DataFrame, kind: str, strength: float, seed: int = 0) -> divbench.Pair:
    """A pair with a known truth that draws rows of `frame`, which should have no id column.

    For the tilts levels, gaps, subgroups, ratio, slopes and smooth, `strength` is the standard
    deviation of the log ratio. For the faults missing, rounded, capped, filled and recoded, it is
    the share of Q's rows struck. The kind "equal" ignores it. The seed alone picks the columns and
    the rule. Raises `NotApplicable` if no columns suit the kind.
    """
    from pandas.util import hash_pandas_object

    text = frame.select_dtypes(exclude="number").columns
    typed = frame.astype(dict.fromkeys(text, "category")).reset_index(drop=True)
    source = _source(lambda: typed, kind, strength, seed)
    if not source.applies:
        raise divbench.NotApplicable(f"the table has no columns that suit the kind {kind!r}")
    content = hashlib.sha256(hash_pandas_object(typed).to_numpy().tobytes()).hexdigest()[:16]
    return source.pair(f"{kind}-{strength:g}-{seed}", revision=f"{REVISION}-{content}")


def table_pair(name: str, table: str, kind: str, strength: float, seed: int) -> divbench.Pair:
    """The same for a bundled table, which is not read until rows are drawn."""
    rows, columns = MIXED[table].shape
    source = _source(partial(_features, table), kind, strength, seed)
    how = _FAULTS[kind].format(share=f"{strength:.0%}") if kind in FAULTS else source.description
    return source.pair(
        name,
        revision=f"{REVISION}-{strength}",
        dimension=columns,
        max_size=int(rows / 2 - math.sqrt(rows)),
        mixed=True,
        description=f"{MIXED[table].description} ({table}, {rows:,} rows); {how}",
        credit=credit_for(table),
    )


def _source(load: Callable[[], DataFrame], kind: str, strength: float, seed: int) -> Tilt:
    if kind in FAULTS:
        return Fault(load, kind, strength, seed)
    return Tilt(load, kind, 0.0 if kind == EQUAL else strength, seed)


@cache
def _features(table: str) -> DataFrame:
    return MIXED[table].features()


def _names(problems: tuple[tuple[str, str, float], ...]) -> tuple[str, ...]:
    return tuple(f"{table}-{kind}" for table, kind, _ in problems)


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
    for table, kind, strength in _OPEN + _HELD_OUT:
        yield table_pair(f"{table}-{kind}", table, kind, strength, seed=0)


@divbench.hookimpl
def divbench_tasks() -> Iterator[divbench.Suite]:
    suite = partial(divbench.Suite, estimators=("*",), sizes=(300, 1000), repeats=5)
    yield suite(
        "tables",
        datasets=_names(_OPEN + _HELD_OUT),
        description="real tables with categories and gaps, tilted or given a pipeline's fault",
    )
    yield suite(
        "tables-held-out",
        datasets=_names(_HELD_OUT),
        description="the third of them that took no part in designing the auto estimators",
    )
