"""Real tables with categories and gaps. `MIXED[name].load()` gives one whole."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from divbench import Pair
from divbench.toolkit import Tilt
from divbench_builtin.datasets.tables.sources import credit_for, from_package

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class MixedTable:
    """`shape` is that of `features()`. `coded` names the categories that are stored as numbers."""

    name: str
    description: str
    shape: tuple[int, int]
    label: str | None = None
    subject: str | None = None
    date: str | None = None
    row_id: str | None = None
    coded: tuple[str, ...] = ()

    def load(self) -> DataFrame:
        """Every column, with the rows in their original order and text as `category`."""
        return _read(self).copy()

    def features(self) -> DataFrame:
        """Without the columns that identify a row, its subject or its day."""
        return _read(self).drop(columns=[*filter(None, [self.subject, self.date, self.row_id])])

    def words(self, how: str) -> dict[str, Any]:
        """The description and the credit of a problem that is made from it."""
        about = f"{self.description} ({self.name}, {self.shape[0]:,} rows)"
        return {"description": about + how, "credit": credit_for(self.name)}

    def tilted(self, name: str, tilt: Tilt, how: str, revision: str, dropped: int = 0) -> Pair:
        """The pair of a tilt of its features, less so many. It reads no row yet."""
        rows, columns = self.shape
        return tilt.pair(
            name,
            revision=revision,
            dimension=columns - dropped,
            max_size=int(rows / 2 - math.sqrt(rows)),
            mixed=True,
            **self.words(f"; {how}"),
        )


@cache
def _read(table: MixedTable) -> DataFrame:
    frame = from_package(table.name)
    frame = frame.astype(dict.fromkeys(table.coded, str))
    return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number").columns, "category"))


MIXED = {
    table.name: table
    for table in (
        MixedTable("adult", "Census records", (12_000, 15), label="income"),
        MixedTable("bank", "A bank's marketing calls", (4119, 21), label="y"),
        MixedTable("coupons", "A survey of drivers", (12_678, 26), label="Y"),
        MixedTable(
            "shoppers",
            "Visits to an online shop",
            (12_330, 18),
            label="Revenue",
            coded=("Month", "OperatingSystems", "Browser", "Region", "TrafficType"),
        ),
        MixedTable("telemonitoring", "Voices of 42 patients", (5875, 21), subject="subject#"),
        MixedTable("seoul_bikes", "Bicycles hired each hour", (8760, 13), date="Date"),
        MixedTable("planes", "Aircraft, with many equal rows", (3322, 8), row_id="tailnum"),
    )
}
