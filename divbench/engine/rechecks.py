"""Notice a change that no key shows, by recomputing stored cells before they are reused."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from divbench.engine.plan import Batch, Plan
from divbench.engine.probes import Probe, Probes
from divbench.store.records import (
    FAILURES,
    Outcome,
    Place,
    Series,
    Status,
    is_same_value,
    new_version,
    without_version,
)

# These may be the machine's doing, or that of a tighter limit.
_INCONCLUSIVE = (Status.timeout, Status.crash)


@dataclass(frozen=True)
class Verdict:
    """The plan's series at the versions that hold, and its cells that were recomputed."""

    series: list[Series]
    recomputed: list[Outcome]
    renewed: list[str]  # the entrants and datasets that have a new version
    notes: list[str]


class Recheck:
    """Run `batches()` and then `repeats()` into `record`, and ask for the `verdict`."""

    def __init__(self, probes: Probes) -> None:
        self._probes = probes
        self._fresh: defaultdict[Place, list[Outcome]] = defaultdict(list)

    def plans(self) -> dict[int, Plan]:
        return {id(probe.plan): probe.plan for probe in self._probes.by_place.values()}

    def batches(self) -> list[Batch]:
        together, plans = defaultdict(list), self.plans()
        for (dataset, entrant, size, repeat), probe in self._probes.by_place.items():
            together[id(probe.plan), dataset, size, repeat].append(entrant)
        return [
            plans[plan].batch(dataset, size, repeat, entrants)
            for (plan, dataset, size, repeat), entrants in together.items()
        ]

    def repeats(self) -> list[Batch]:
        """A cell twice more for each entrant that moved, to tell a change from chance."""
        batches = {}
        for probe in self._moved():
            dataset, entrant, size, repeat = probe.stored.place
            batch = probe.plan.batch(dataset, size, repeat, [entrant, entrant])
            batches[entrant] = replace(batch, in_fresh_worker=True)
        return list(batches.values())

    def record(self, outcomes: Sequence[Outcome]) -> None:
        for outcome in outcomes:
            self._fresh[outcome.place].append(outcome)

    def verdict(self) -> Verdict:
        planned = {key for series in self._probes.series for key in series.keys}
        causes = {key: (name, probe) for key, name, probe in self._causes() if key in planned}
        versions = {without_version(key): new_version(key) for key in causes}
        notes = [*self._probes.unchecked, *(self._explained(*each) for each in causes.values())]
        recomputed = []
        for probe, fresh in self._recomputed():
            if fresh.status in _INCONCLUSIVE:
                notes.append(f"{fresh.entrant} keeps a stored value unchecked: {fresh.reason}")
            elif fresh.status not in FAILURES and self._probes.is_planned(probe.series, fresh):
                recomputed.append(fresh)
        return Verdict(
            [series.at(versions) for series in self._probes.series],
            recomputed,
            sorted({name for name, _ in causes.values()}),
            list(dict.fromkeys(notes)),
        )

    def _causes(self) -> Iterator[tuple[str, str, Probe]]:
        """The key and name of whatever may have moved a value: if in doubt, both."""
        steady = {
            probe.series.problem_key
            for probe, fresh in self._recomputed()
            if fresh.status is Status.ok and not _differ(probe.stored, fresh)
        }
        for probe in self._moved():
            series = probe.series
            problem_may, entrant_may = map(probe.plan.is_unversioned, series.keys)
            if problem_may and not (entrant_may and series.problem_key in steady):
                yield series.problem_key, series.dataset, probe
            if entrant_may or not problem_may:
                yield series.entrant_key, series.entrant, probe

    def _explained(self, name: str, probe: Probe) -> str:
        dataset, entrant = probe.series.dataset, probe.series.entrant
        runs = (outcomes for outcomes in self._fresh.values() if outcomes[0].entrant == entrant)
        cause = "no longer gives its stored value"
        if any(_differ(first, other) for first, *others in runs for other in others):
            cause = "is not deterministic (draw from context.rng, or declare a revision)"
        return f"{entrant} on {dataset} {cause}, so all the earlier cells of {name} are superseded"

    def _recomputed(self) -> Iterator[tuple[Probe, Outcome]]:
        return ((self._probes.by_place[place], each[0]) for place, each in self._fresh.items())

    def _moved(self) -> list[Probe]:
        return [probe for probe, fresh in self._recomputed() if _differ(probe.stored, fresh)]


def _differ(first: Outcome, second: Outcome) -> bool:
    if first.status in _INCONCLUSIVE or second.status in _INCONCLUSIVE:
        return False
    if (first.status, first.metrics.keys()) != (second.status, second.metrics.keys()):
        return True
    pairs = ((value, second.metrics[name]) for name, value in first.metrics.items())
    return not all(is_same_value(*pair) for pair in pairs)
