"""Faults of a data pipeline, as problems with an exact truth on any data frame.

A fault rewrites one column in a share of Q's rows. That also changes how the column goes with the
others, by an amount that no finite table reveals. So the fault is put into half that share of the
table's rows, and each row is then dealt to P or Q by the odds of its value in that column. Thus:

- the column has exactly its clean law in P, and its faulty law in Q;
- given its value, the rest of a row has one law on both sides, so that the joint divergence is the
  column's own. The price is that where a rewritten value can also occur by itself, as a round age
  does, some of P's rows with that value are rewritten ones;
- a row never meets its own rewritten copy.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from divbench import NotApplicable
from divbench.contracts import Array, Measure, Truth
from divbench.toolkit import Tilt

if TYPE_CHECKING:
    from pandas import DataFrame, Series

_MANY_VALUES = 20
_MOST_LEVELS = 50
_CAP_QUANTILE = 0.7
# A column suits a fault that would change at least this share of its cells.
_FEWEST_CHANGED = 0.25


def _missing(column: Series, rng: np.random.Generator) -> Series | None:
    return column.mask(column.notna())


def _rounded(column: Series, rng: np.random.Generator) -> Series | None:
    """To the largest power of ten that is at most half of the interquartile range."""
    if not _is_amount(column) or not (spread := column.quantile(0.75) - column.quantile(0.25)):
        return None
    return column.round(-math.floor(math.log10(spread / 2))) + 0.0  # no negative zero


def _capped(column: Series, rng: np.random.Generator) -> Series | None:
    if not _is_amount(column):
        return None
    return column.clip(upper=column.quantile(_CAP_QUANTILE, interpolation="lower"))


def _filled(column: Series, rng: np.random.Generator) -> Series | None:
    """With the median, as an imputer would."""
    if not _is_amount(column):
        return None
    return column.mask(column.notna(), column.quantile(0.5, interpolation="lower"))


def _recoded(column: Series, rng: np.random.Generator) -> Series | None:
    """Half of the levels get new names."""
    if column.dtype != "category" or not 2 <= column.nunique() <= _MOST_LEVELS:
        return None
    levels = column.cat.categories
    chosen = rng.choice(len(levels), len(levels) // 2, replace=False)
    return column.cat.rename_categories({levels[k]: f"{levels[k]}_v2" for k in chosen})


def _is_amount(column: Series) -> bool:
    return column.dtype.kind == "f" and column.nunique() >= _MANY_VALUES


# Each rewrites every cell of a column, or gives None if the column does not suit it.
FAULTS = {
    "missing": (_missing, "one column is made missing"),
    "rounded": (_rounded, "one column is rounded"),
    "capped": (_capped, "one column is capped"),
    "filled": (_filled, "one column is replaced by its median"),
    "recoded": (_recoded, "one category is recoded"),
}
_WRITE_ONLY_KNOWN_VALUES = ("capped", "filled")


@dataclass
class Fault(Tilt):
    """`shape` names one of `FAULTS`, and `strength` is the share of Q's rows that it strikes.

    The seed picks the column, unless `column` names it.
    """

    strength: float
    column: str | None = None

    @property
    def description(self) -> str:
        return f"{FAULTS[self.shape][1]} in {self.strength:.0%} of Q's rows"

    @property
    def columns(self) -> tuple[str, ...]:
        return (self._versions[0],)

    @property
    def log_ratio(self) -> Array:
        """At each row of the clean table."""
        return self._log_ratios[0]

    def pooled(self, rng: np.random.Generator) -> tuple[DataFrame, Array]:
        name, clean, faulty = self._versions
        struck = rng.random(len(clean)) < self.strength / 2
        rows = self.load().copy()
        rows[name] = clean.mask(struck, faulty)
        return rows, np.where(struck, self._log_ratios[1], self._log_ratios[0])

    def derive_truth(self, measure: Measure) -> Callable[[], Truth] | None:
        """None for a measure that is infinite where one side lacks a value, if one may."""
        extremes = [math.inf] if self.strength == 1 else []
        if self.strength and self.shape not in _WRITE_ONLY_KNOWN_VALUES:
            extremes.append(-math.inf)
        with np.errstate(all="ignore"):
            finite = measure.term and np.isfinite(measure.pooled_terms(np.array(extremes))).all()
        return super().derive_truth(measure) if finite else None

    def mean_of(self, terms: Callable[[Array], Array]) -> Truth:
        clean, faulty = map(terms, self._log_ratios)
        each = clean + (faulty - clean) * self.strength / 2
        return Truth(float(each.mean()), float(each.std() / math.sqrt(len(each))))

    @cached_property
    def _log_ratios(self) -> tuple[Array, Array]:
        """At each row as it is, and as the fault would leave it."""
        import pandas as pd

        codes = pd.concat(self._versions[1:]).factorize(use_na_sentinel=False)[0]
        clean, faulty = np.split(codes, 2)
        in_p, rewritten = (np.bincount(each, minlength=codes.max() + 1) for each in (clean, faulty))
        in_q = in_p + self.strength * (rewritten - in_p)
        with np.errstate(divide="ignore", invalid="ignore"):
            by_value = np.where(in_p == in_q, 0, np.log(in_p / in_q))
        return by_value[clean], by_value[faulty]

    @cached_property
    def _versions(self) -> tuple[str, Series, Series]:
        """The column's name, and its cells before and after the fault, in one dtype."""
        table = self.load()
        rng = np.random.default_rng([self.seed, *self.shape.encode()])
        names = [table.columns[j] for j in rng.permutation(table.shape[1])]
        for name in names if self.column is None else [self.column]:
            clean = table[name].astype(float if table[name].dtype.kind in "iuf" else "category")
            faulty = FAULTS[self.shape][0](clean, rng)
            if faulty is None or clean.nunique() < 2:
                continue
            if clean.dtype == "category":
                levels = list(dict.fromkeys([*clean.cat.categories, *faulty.cat.categories]))
                clean, faulty = clean.cat.set_categories(levels), faulty.cat.set_categories(levels)
            if (clean.notna() & (clean != faulty)).mean() >= _FEWEST_CHANGED:
                return name, clean, faulty
        raise NotApplicable(f"the table has no column that can be {self.shape}")
