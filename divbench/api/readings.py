"""Rows whose order was not declared, read both as a series and as independent."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from divbench._support.notes import Routine
from divbench._support.wording import columns_named
from divbench.contracts import Estimate
from divbench.data.dependence import Dependence, alike_columns, are_versions, settle_dependence
from divbench.data.matched import Matched

LEVEL = 0.05


@dataclass(frozen=True)
class Readings:
    """There are two only where `serial` is None and neighbouring rows are alike."""

    matched: Matched

    @cached_property
    def _alike(self) -> list[str]:
        samples = self.matched.samples
        alike = [] if samples[0].subjects is not None else alike_columns(samples)
        return [] if alike and len(samples) == 2 and are_versions(self.matched) else alike

    def judged_by(self, run: Callable[[Matched], Estimate]) -> tuple[Matched, Estimate]:
        """The reading of the rows' order that the verdict rests on, and what `run` gives for it.

        Evidence that holds for a series holds for independent rows too. Otherwise the rows are a
        series if that changes the verdict, and a caveat says how.
        """
        if self.matched.samples[0].serial is not None:
            return self.matched, run(self.matched)
        independent = settle_dependence(self.matched, serial=False)
        if not self._alike:
            return independent, run(independent)
        series = settle_dependence(self.matched, serial=True)
        found, columns = run(series), columns_named(self._alike, 3)
        note: str = Routine(
            f"read the rows as a series, since neighbours are alike in {columns}",
            "read the rows as a series",
        )
        if found.p_value is None or found.p_value > LEVEL:
            other = run(independent)
            if other.p_value is not None and other.p_value > LEVEL:
                return independent, other
            note = Dependence(
                f"neighbouring rows are alike in {columns}, so they were read as a series;"
                f" independent rows would give {_in_brief(other)}, and --no-serial (serial=False)"
                " chooses that"
            )
        return series, replace(found, warnings=(note, *found.warnings))


def _in_brief(found: Estimate) -> str:
    if found.p_value is None:
        return f"{found.value:.3g}"
    p_value = "p < 0.0001" if found.p_value < 1e-4 else f"p = {found.p_value:.2g}"
    return f"{found.value:.3g} ({p_value})"
