"""What `diff` and `diff_many` return."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from divbench._support.arrays import Array
from divbench._support.wording import counted, listed
from divbench.api.diff.changes import percent
from divbench.api.diff.outlines import Outline
from divbench.api.diff.page import page
from divbench.api.diff.score_tests import LEVEL
from divbench.api.estimate import Result
from divbench.report.html.shell import in_notebook
from divbench.report.text import printable

# The additive model has bins where the fit has curves, and may fall this far short for that alone.
_ADDITIVE_EFFICIENCY = 0.8
_NAMED_IN_A_SENTENCE = 3


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Diff:
    """How Q differs from P. Every change is told from P to Q.

    estimate : the Jensen-Shannon divergence of the whole rows, as `estimate` gives it.
    explained : the share of it that the columns explain one at a time, from 0 to 1. The rest lies
        in their dependence. None if no difference was found.
    columns : a frame of `column`, its own `js`, a `p_value` adjusted for the number of columns,
        and the `change` in words, which is empty above 0.05. The largest clear change is first.
    pairs : a frame of the columns `first` and `second` whose link clearly changed, with
        `correlation_p` and `correlation_q`, and `between` what they are: ranks, levels or gaps.
    subgroups : a frame of `rule`, `share_p` and `share_q`. A gap meets a condition only where the
        rule says "missing".
    log_ratio : log(p / q) at each input row of P and of Q, from models that never saw that row.
        Low values mark the rows typical of Q. It is NaN for a row that an option left out.
    copies : the share of Q's rows that are copies or near copies of P's, beyond chance.
    names : of P and Q.
    """

    estimate: Result
    explained: float | None
    columns: pd.DataFrame
    pairs: pd.DataFrame
    subgroups: pd.DataFrame
    log_ratio: tuple[Array, Array]
    copies: float
    names: tuple[str, str]
    _outlines: Mapping[str, Outline]
    _telling_rows: tuple[pd.DataFrame, pd.DataFrame]

    @property
    def changed(self) -> list[str]:
        """The columns whose adjusted p-value is at most 0.05."""
        return list(self.columns["column"][self.columns["p_value"] <= LEVEL])

    @property
    def verdict(self) -> str:
        """The findings in plain words."""
        caveats = " ".join(self.estimate.caveats)
        overall = self.estimate.verdict.removesuffix(caveats).strip()
        return " ".join(filter(None, [self._on_copies(), overall, self._on_columns(), caveats]))

    def to_html(self, rows: int = 0) -> str:
        """One page that works offline. It holds none of the data's rows, unless `rows` asks for
        that many of the most telling ones of each sample, up to 100."""
        return page([self], self.verdict, rows)

    def _repr_html_(self) -> str:
        return in_notebook(self.to_html())

    def __repr__(self) -> str:
        return f"<Diff: js {self.estimate.value:.3g}. {printable(self.verdict)}>"

    def _on_copies(self) -> str:
        if not self.copies:
            return ""
        return (
            f"About {percent(self.copies)} of Q's rows are copies or near copies of P's, so Q is"
            " not a fresh sample, and its likeness to P proves little."
        )

    def _on_columns(self) -> str:
        changed, count = self.changed, len(self.columns)
        named = listed(changed, _NAMED_IN_A_SENTENCE)
        if self.explained is None:
            return f"Yet tests of single columns do find a change in {named}." if changed else ""
        if count == 1:
            return ""
        words = f"{len(changed):,} of {count:,} columns changed: {named}."
        if not changed:
            words = "No column changed clearly by itself."
        additive, interval = self.explained * self.estimate.value, self.estimate.interval
        if interval is None or additive >= _ADDITIVE_EFFICIENCY * interval[0]:
            if not changed and len(self.pairs) + len(self.subgroups) == 0:
                return f"{words} The difference is too faint or too spread out to place."
            if self.explained < _ADDITIVE_EFFICIENCY:
                return words
            return f"{words} One at a time, the columns explain most or all of the difference."
        pairs = [f"{a} with {b}" for a, b in self.pairs[["first", "second"]].to_numpy()]
        share = f"about {round(20 * self.explained) / 20:.0%}" if self.explained > 0.025 else "none"
        return (
            f"{words} One at a time, the columns explain {share} of the difference; it"
            f"{' otherwise' * (share != 'none')} lies in how they go together"
            f"{', most of all ' * bool(pairs)}{', '.join(pairs[:_NAMED_IN_A_SENTENCE])}."
        )


class Diffs(Mapping[str, Diff]):
    """A `Diff` for each table, by name. Their p-values and intervals allow for their number."""

    def __init__(self, diffs: Mapping[str, Diff]) -> None:
        self._diffs = dict(diffs)

    def __getitem__(self, name: str) -> Diff:
        return self._diffs[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._diffs)

    def __len__(self) -> int:
        return len(self._diffs)

    def above(self, js: float) -> list[str]:
        """The tables whose interval lies wholly above `js`."""
        intervals = {name: each.estimate.interval for name, each in self.items()}
        return [name for name, ends in intervals.items() if ends and ends[0] > js]

    def to_frame(self) -> pd.DataFrame:
        """A row for each table: `table`, `rows`, `js`, `low`, `high`, `p_value`, `copies` and
        the `changed` columns."""
        rows = [
            (
                *(name, each.estimate.rows[1], each.estimate.value),
                *(each.estimate.interval or (None, None)),
                *(each.estimate.p_value, each.copies, each.changed),
            )
            for name, each in self.items()
        ]
        names = ["table", "rows", "js", "low", "high", "p_value", "copies", "changed"]
        return pd.DataFrame(rows, columns=names)

    @property
    def verdict(self) -> str:
        """The findings in plain words."""
        reference = next(iter(self.values())).names[0]
        differing = [name for name, each in self.items() if each.explained is not None]
        words = [f"No difference from {reference} was found in {counted(len(self), 'table')}."]
        if all(each.estimate.p_value is None for each in self.values()):
            words = [f"No table could be tested against {reference}."]
        if differing:
            most = max(differing, key=lambda name: self[name].estimate.value)
            words = [
                f"{len(differing):,} of {counted(len(self), 'table')}"
                f" differ{'s' * (len(differing) == 1)} from {reference} by more than chance would"
                f" explain, {most} the most."
            ]
        if others := [name for name, e in self.items() if e.changed and name not in differing]:
            words.append(f"Yet single columns changed in {listed(others, _NAMED_IN_A_SENTENCE)}.")
        if copied := [name for name, each in self.items() if each.copies]:
            named = listed(copied, _NAMED_IN_A_SENTENCE)
            words.append(f"Rows of {named} are copies or near copies of those of {reference}.")
        caveats = {caveat: None for each in self.values() for caveat in each.estimate.caveats}
        for caveat in caveats:
            concerned = [name for name, each in self.items() if caveat in each.estimate.caveats]
            only = f"In {listed(concerned, _NAMED_IN_A_SENTENCE)}: " * (len(concerned) < len(self))
            words.append(only + caveat)
        return " ".join(words)

    def to_html(self, rows: int = 0) -> str:
        """As `Diff.to_html`, with the curve over the tables first."""
        diffs = list(self.values())
        verdict = diffs[0].verdict if len(diffs) == 1 else self.verdict
        return page(diffs, verdict, rows)

    def _repr_html_(self) -> str:
        return in_notebook(self.to_html())

    def __repr__(self) -> str:
        return f"<Diffs: {printable(self.verdict)}>"
