"""Turn a `Figure` into the data that charts.js draws."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pandas as pd

from divbench._support.errors import describe
from divbench.contracts import Figure
from divbench.report.html.shell import rounded

_VALUES = ["y", "low", "high"]
_DIGITS = 4


def figure_data(figure: Figure, frame: pd.DataFrame) -> dict[str, Any] | None:
    """The figure of `frame`, with a view for each choice of its menus; None if it has no points.

    A figure that fails says so in its place, and does not take the page with it.
    """
    data = {
        "title": figure.title,
        "kind": figure.kind,
        "caption": figure.caption,
        "x": {"title": figure.x_title, "log": figure.log_x},
        "y": {"title": figure.y_title, "log": figure.log_y},
        "colourRange": figure.colour_range,
    }
    try:
        points = figure.points(frame.copy())
        if points is None or points.empty:
            return None
        menus = points.columns.drop(["series", "x"]).drop(_VALUES, errors="ignore").tolist()
        return data | {"menus": list(map(str, menus)), "views": list(_views(points, menus))}
    except Exception as error:
        return {"title": figure.title, "fault": f"It could not be drawn: {describe(error)}"}


def _views(points: pd.DataFrame, menus: list[str]) -> Iterator[dict[str, Any]]:
    x = points["x"] if pd.api.types.is_numeric_dtype(points["x"]) else points["x"].map(str)
    columns = {
        key: [rounded(each, _DIGITS) for each in points[key].astype(float).tolist()]
        for key in points.columns.intersection(_VALUES)
    }
    columns["x"] = x.tolist()
    views: dict[tuple[str, ...], dict[str, list[int]]] = {}
    for row, (*choices, name) in enumerate(points[[*menus, "series"]].itertuples(index=False)):
        views.setdefault(tuple(map(str, choices)), {}).setdefault(str(name), []).append(row)
    for chosen, rows_by_name in views.items():
        series = [
            {"name": name} | {key: [each[row] for row in rows] for key, each in columns.items()}
            for name, rows in rows_by_name.items()
        ]
        yield {"choices": chosen, "series": series}
