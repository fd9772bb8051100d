"""From a task's cells to the points of its figures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame, Series


def by_entrant(cells: DataFrame, y: Series[Any], x: str, menus: list[str]) -> DataFrame:
    """The mean of y, with a series for each entrant."""
    means = cells.assign(y=y).groupby([*menus, "entrant", x])["y"].mean().reset_index()
    return means.rename(columns={"entrant": "series", x: "x"})


def with_truth(
    points: DataFrame, cells: DataFrame, name: str, x: str, menus: list[str]
) -> DataFrame:
    """The points, and the truth as a further series of this name."""
    import pandas as pd

    return pd.concat([points, by_entrant(cells.assign(entrant=name), cells["truth"], x, menus)])
