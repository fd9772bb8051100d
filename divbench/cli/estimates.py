"""An estimate as `estimate`, `information` and `diff` print it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from divbench.report.text import Row, display

if TYPE_CHECKING:
    from divbench.api.estimate import Result

_IN_EVERY_RECORD = "estimator measure value interval p_value warnings caveats left_out rows"


def p_to_read(p_value: float | None) -> str:
    return "<0.0001" if p_value is not None and p_value < 1e-4 else display(p_value, 2)


def record(result: Result, more: str) -> dict[str, Any]:
    """For JSON, with `more` of its fields than every command gives."""
    return {name: getattr(result, name) for name in f"{_IN_EVERY_RECORD} {more}".split()}


def evidence(result: Result, among: Sequence[Result], null: str) -> Row:
    """The cells after its value, in the columns that some result fills. `null` is what p tests."""
    cells = {}
    if any(each.interval for each in among):
        cells["95% interval"] = _interval_to_read(result.interval)
    if any(each.p_value is not None for each in among):
        cells[f"p ({null})"] = p_to_read(result.p_value)
    return cells


def flat(result: Result) -> dict[str, Any]:
    """The start of its row in CSV."""
    low, high = result.interval or (None, None)
    row = {"estimator": result.estimator, "measure": result.measure, "value": result.value}
    return row | {"low": low, "high": high, "p_value": result.p_value}


def _interval_to_read(interval: tuple[float, float] | None) -> str:
    if interval and interval[1] == math.inf:
        return f"at least {display(interval[0], 3)}" if interval[0] > -math.inf else "unbounded"
    return display(interval, 3)
