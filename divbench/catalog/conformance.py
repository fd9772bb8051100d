"""Check that an entrant keeps the contract of its kind."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from divbench._support.context import Context
from divbench._support.errors import NotApplicable, describe
from divbench._support.stdout import prints_to_stderr
from divbench.catalog.registry import PluginPaths, load_catalog
from divbench.catalog.trials import TRIALS
from divbench.contracts import Entrant, Measure


@dataclass(frozen=True)
class Finding:
    """One check of one entrant. "known" is a failure that it declares in `weaknesses`."""

    estimator: str
    check: str
    status: Literal["passed", "failed", "known", "skipped"]
    detail: str


def check(estimator: str | Entrant, *, plugins: PluginPaths = ()) -> list[Finding]:
    """Run every check on an entrant of any kind, or on all that a glob matches.

    Raises AssertionError, naming each check that failed, so a call is a whole pytest test.
    """
    catalog = load_catalog(plugins)
    findings = list(
        run_checks(catalog.select_entrants([estimator], tuple(TRIALS)), catalog.measures)
    )
    if failed := [each for each in findings if each.status == "failed"]:
        lines = (f"{each.estimator} fails {each.check}: {each.detail}" for each in failed)
        raise AssertionError("\n".join(lines))
    return findings


def run_checks(
    entrants: Iterable[Entrant], measures: Mapping[str, Measure], shared: Context | None = None
) -> Iterator[Finding]:
    shared = shared or Context("check")
    for entrant in entrants:
        kind = next(kind for kind in TRIALS if isinstance(entrant, kind))
        trial = TRIALS[kind](entrant, shared, measures)
        for name in trial.checks:
            try:
                with prints_to_stderr():
                    passed, detail = getattr(trial, name.replace("-", "_"))()
            except NotApplicable as reason:
                yield Finding(entrant.name, name, "skipped", str(reason))
                continue
            except (Exception, SystemExit) as error:
                passed, detail = False, describe(error)
            if not passed and name in entrant.weaknesses:
                yield Finding(entrant.name, name, "known", entrant.weaknesses[name])
            else:
                yield Finding(entrant.name, name, "passed" if passed else "failed", detail)
