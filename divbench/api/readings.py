"""Rows whose order was not declared, read both as a series and as independent."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from divbench._support.notes import Routine
from divbench._support.wording import columns_named
from divbench.contracts import Estimate
from divbench.data.dependence import Dependence, alike_columns, are_versions, settle_dependence
from divbench.data.matched import Matched

LEVEL = 0.05


def both_readings(matched: Matched, run: Callable[[Matched], Estimate]) -> tuple[Matched, Estimate]:
    """The reading of the rows' order that the verdict rests on, and what `run` gives for it.

    Only where `serial` is None and neighbouring rows are alike is there more than one. Evidence
    that holds for a series holds for independent rows too. Otherwise the rows are a series if that
    changes the verdict, and a caveat says how.
    """
    first = matched.samples[0]
    if first.serial is not None:
        return matched, run(matched)
    independent = settle_dependence(matched, serial=False)
    alike = [] if first.subjects is not None else alike_columns(matched.samples)
    if not alike or (len(matched.samples) == 2 and are_versions(matched)):
        return independent, run(independent)
    series, columns = settle_dependence(matched, serial=True), columns_named(alike, 3)
    found = run(series)
    note: str = Routine(
        f"read the rows as a series, since neighbours are alike in {columns}",
        "read the rows as a series",
    )
    if found.p_value is None or found.p_value > LEVEL:
        other = run(independent)
        if other.p_value is not None and other.p_value > LEVEL:
            return independent, other
        note = Dependence(
            f"neighbouring rows are alike in {columns}, so they were read as a series; independent"
            f" rows would give {_in_brief(other)}, and --no-serial (serial=False) chooses that"
        )
    return series, replace(found, warnings=(note, *found.warnings))


def _in_brief(found: Estimate) -> str:
    if found.p_value is None:
        return f"{found.value:.3g}"
    p_value = "p < 0.0001" if found.p_value < 1e-4 else f"p = {found.p_value:.2g}"
    return f"{found.value:.3g} ({p_value})"
