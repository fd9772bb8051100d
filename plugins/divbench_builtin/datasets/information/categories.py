"""Categories of 5 to 500 levels: made up, and with the joint shares of two real columns."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from divbench import Joint, Truth
from divbench.contracts import Array, Indices
from divbench_builtin.datasets.information.formulas import of_table
from divbench_builtin.datasets.tables.mixed import MIXED
from divbench_builtin.datasets.tables.sources import credit_for

if TYPE_CHECKING:
    from pandas import DataFrame

_LEVELS = (5, 20, 100, 500)
_AGREEMENT, _RANDOM_CONCENTRATION = 0.85, 0.3
_REAL = (
    ("adult", "education", "occupation"),
    ("adult", "native_country", "race"),
    ("planes", "model", "manufacturer"),
    ("planes", "model", "year"),
    ("coupons", "Occupation", "Income"),
    ("shoppers", "Browser", "OperatingSystems"),
    ("bank", "job", "education"),
    ("bank", "month", "day_of_week"),
    ("seoul_bikes", "Date", "Hour"),
)
_problem = partial(Joint.of, dimension=2, mixed=True, revision=1)


def as_levels(name: str, codes: Indices) -> DataFrame:
    """One column of categories."""
    import pandas as pd

    return pd.DataFrame({name: pd.Categorical([f"{name}{code}" for code in codes])})


def _zipf(levels: int) -> Array:
    shares = 1 / np.arange(1, levels + 1)
    return np.asarray(shares / shares.sum())


def _copy(shares: Array, agreement: float) -> Array:
    return np.asarray(agreement * np.diag(shares) + (1 - agreement) * np.outer(shares, shares))


def _random(levels: int) -> Array:
    rng = np.random.default_rng(levels)
    return rng.dirichlet(np.full(levels, _RANDOM_CONCENTRATION), levels) / levels


_TABLES: dict[str, tuple[Callable[[int], Array], str]] = {
    "copy": (lambda k: _copy(np.full(k, 1 / k), _AGREEMENT), "Y mostly copies X"),
    "zipf": (lambda k: _copy(_zipf(k), 0.5), "with Zipf's shares; Y copies X half the time"),
    "random": (_random, "each level of X has its own random shares of Y"),
    "unrelated": (lambda k: _copy(_zipf(k), 0), "with Zipf's shares, and independent"),
}


def _real(table: str, x: str, y: str) -> Array:
    frame = MIXED[table].load()
    counts = frame.groupby([x, y], dropna=False, observed=True).size().unstack(fill_value=0)
    return np.asarray(counts.to_numpy() / len(frame))


def _from_table(name: str, table: Callable[[], Array], description: str, credit: str = "") -> Joint:
    def draw(rng: np.random.Generator, n: int) -> tuple[DataFrame, DataFrame]:
        shares = table()
        x, y = np.divmod(rng.choice(shares.size, n, p=shares.ravel()), shares.shape[1])
        return as_levels("x", x), as_levels("y", y)

    def information() -> Truth:
        return Truth(round(of_table(table()), 12) + 0.0)  # so that independence gives exactly 0

    return _problem(f"levels-{name}", draw, information, description=description, credit=credit)


def _with_means(levels: int) -> Joint:
    """Each level of Y has its own mean of a normal X."""
    spread = 3.0

    def means() -> Array:
        return np.random.default_rng(levels).normal(0, spread, levels)

    def draw(rng: np.random.Generator, n: int) -> tuple[Array, DataFrame]:
        y = rng.integers(levels, size=n)
        return rng.normal(means()[y]), as_levels("y", y)

    def information() -> Truth:
        grid, step = np.linspace(-7 * spread, 7 * spread, 2001, retstep=True)
        densities = np.exp(-((grid[:, None] - means()) ** 2) / 2) / math.sqrt(2 * math.pi)
        return Truth(of_table(densities * step / levels))

    description = f"Y has {levels} levels, each with its own mean of a normal X"
    return _problem(f"levels-means-{levels}", draw, information, description=description)


def problems() -> Iterator[Joint]:
    for kind, (table, description) in _TABLES.items():
        for levels in _LEVELS:
            described = f"X and Y have {levels} levels, {description}"
            yield _from_table(f"{kind}-{levels}", partial(table, levels), described)
    yield from map(_with_means, _LEVELS)
    for table_name, x, y in _REAL:
        yield _from_table(
            f"{table_name}-{x}-{y}".lower(),
            partial(_real, table_name, x, y),
            f"{MIXED[table_name].description}: rows drawn with the table's shares of {x} and {y}",
            credit_for(table_name),
        )
