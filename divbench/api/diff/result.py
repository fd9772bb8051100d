"""What `diff` and `diff_many` return."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from divbench._support.arrays import Array, Indices
from divbench.api.diff import verdicts
from divbench.api.diff.outlines import Outline
from divbench.api.diff.page import page
from divbench.api.diff.score_tests import LEVEL
from divbench.api.estimate import Result
from divbench.report.html.shell import in_notebook
from divbench.report.text import printable


@dataclass(frozen=True)
class Scores:
    """The `values` of some `rows` of a table of this `length`."""

    length: int
    rows: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    values: Array = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Diff:
    """How Q differs from P. Every change is told from P to Q.

    estimate : the Jensen-Shannon divergence of the whole rows, as `estimate` gives it. With a
        label, it is that of the inputs: neither the label nor the prediction is among them.
    explained : the share of it that the columns explain one at a time, from 0 to 1. The rest lies
        in their dependence. None if no difference was found.
    columns : a frame of `column`, its own `js`, a `p_value` adjusted for the number of columns,
        and the `change` in words, which is empty above 0.05. The largest clear change is first.
    pairs : a frame of the columns `first` and `second` whose dependence clearly changed, with
        `correlation_p` and `correlation_q`, and `between` what: ranks, levels or missing values.
    subgroups : a frame of `rule`, `share_p` and `share_q`. A missing value meets a condition only
        where the rule says so.
    copies : the share of Q's rows that are copies or near copies of P's, beyond chance. It is also
        0 where P is too coarse or small to show them; `can_tell_copies` is then False.
    label_shift : the divergence of the `label` given the inputs, or None if Q has no labels.
    label_subgroups : a frame of each `rule` in which the label moved, its `share_q` of Q's rows,
        and the share or mean of an `outcome` in them: `expected` from P, and seen in `q`.
    performance : with a prediction, a frame of each `metric` as seen in `p` and in `q`, and what
        Q's rows would show if the label's rule had not changed: `expected`, from `low` to `high`.
    unjudged : why these tables cannot show whether they differ, or None if they can.
    names : of P and Q.
    given : the columns whose own change does not count.
    shareable_notes : the estimate's warnings, without any rare value that they quote.
    """

    estimate: Result
    explained: float | None = None
    columns: pd.DataFrame
    pairs: pd.DataFrame
    subgroups: pd.DataFrame
    copies: float = 0.0
    can_tell_copies: bool = False
    label: str | None = None
    label_shift: Result | None = None
    label_subgroups: pd.DataFrame
    performance: pd.DataFrame | None = None
    unjudged: str | None = None
    names: tuple[str, str]
    given: tuple[str, ...] = ()
    shareable_notes: tuple[str, ...] = ()
    _scores: tuple[Scores, Scores]
    _least_left_out: float = 0.0
    _outlines: Mapping[str, Outline] = field(default_factory=dict)
    _telling_rows: tuple[pd.DataFrame, ...] = ()

    @cached_property
    def log_ratio(self) -> tuple[Array, Array]:
        """log(p / q) at each input row of P and of Q, from models that never saw that row.

        Low values mark the rows typical of Q. It is NaN for a row that an option left out.
        """
        p, q = (np.full(each.length, np.nan) for each in self._scores)
        for whole, scores in zip((p, q), self._scores, strict=True):
            whole[scores.rows] = scores.values
        return p, q

    @property
    def changed(self) -> list[str]:
        """The columns whose adjusted p-value is at most 0.05."""
        return list(self.columns["column"][self.columns["p_value"] <= LEVEL])

    @property
    def verdict(self) -> str:
        """The findings in plain words."""
        return " ".join(verdicts.of_one(self))

    def is_above(self, js: float) -> bool:
        """Whether the interval of the inputs, the label or a left-out column lies above `js`."""
        results = (self.estimate, self.label_shift)
        lows = [each.interval[0] for each in results if each and each.interval]
        return max([*lows, self._least_left_out]) > js

    def to_html(self, rows: int = 0) -> str:
        """One page that works offline. It holds none of the data's rows, unless `rows` asks for
        that many of the most telling ones of each sample, up to 100."""
        return page([] if self.estimate.problem else [self], verdicts.of_one(self), rows)

    def _repr_html_(self) -> str:
        return in_notebook(self.to_html())

    def __repr__(self) -> str:
        return f"<Diff: js {self.estimate.value:.3g}. {printable(self.verdict)}>"


class Diffs(Mapping[str, Diff]):
    """A `Diff` for each table, by name. Their p-values and intervals allow for their number.

    `in_time` says that the tables are periods, in order. Where the names `are_levels` of a column,
    the page gives none that has few rows.
    """

    def __init__(
        self, diffs: Mapping[str, Diff], *, in_time: bool = False, are_levels: bool = True
    ) -> None:
        self._diffs, self.in_time, self._are_levels = dict(diffs), in_time, are_levels

    def __getitem__(self, name: str) -> Diff:
        return self._diffs[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._diffs)

    def __len__(self) -> int:
        return len(self._diffs)

    @property
    def reference(self) -> str:
        return next(iter(self.values())).names[0]

    @property
    def unjudged(self) -> dict[str, str]:
        """The tables that cannot show whether they differ, with the reasons."""
        return {name: each.unjudged for name, each in self.items() if each.unjudged}

    def above(self, js: float) -> list[str]:
        """The tables with an interval wholly above `js`. See `unjudged` before passing others."""
        return [name for name, each in self.items() if each.is_above(js)]

    def to_frame(self) -> pd.DataFrame:
        """A row for each table: `table`, `rows`, `js`, `low`, `high`, `p_value`, `copies` and
        the `changed` columns. A label adds `label_js` and `label_p_value`, and a prediction each
        metric, such as `auc` and `expected_auc`."""
        return pd.DataFrame([_row(name, each) for name, each in self.items()])

    @property
    def verdict(self) -> str:
        """The findings in plain words."""
        return " ".join(verdicts.of_many(self))

    def to_html(self, rows: int = 0) -> str:
        """As `Diff.to_html`, with the curve over the tables first."""
        drawn = [each for each in self.values() if not each.estimate.problem]
        if len(self) == len(drawn) == 1:
            return drawn[0].to_html(rows)
        return page(drawn, verdicts.of_many(self, hide_small=self._are_levels), rows)

    def _repr_html_(self) -> str:
        return in_notebook(self.to_html())

    def __repr__(self) -> str:
        return f"<Diffs: {printable(self.verdict)}>"


def _row(name: str, found: Diff) -> dict[str, Any]:
    estimate, shift = found.estimate, found.label_shift
    low, high = estimate.interval or (None, None)
    row = {"table": name, "rows": estimate.rows[1], "js": estimate.value, "low": low, "high": high}
    row |= {"p_value": estimate.p_value, "copies": found.copies, "changed": found.changed}
    if shift:
        row |= {"label_js": shift.value, "label_p_value": shift.p_value}
    for each in [] if found.performance is None else found.performance.itertuples():
        row |= {f"{each.metric}": each.q, f"expected_{each.metric}": each.expected}
    return row
