"""Write made-up results straight into a database."""

from divbench.store.database import Database
from divbench.store.recorder import Recorder
from divbench.store.records import Outcome, Run, Series, Status


def store(estimates, db=None, *, dataset="near", truth=1.0, size=100, dimension=2, machine="m"):
    """`estimates` maps an entrant to one result per repeat: a value, metrics, or a Status."""
    series = [
        Series("convergence", "kl", dataset, dimension, name, "0", "{}", dataset, name)
        for name in estimates
    ]
    run = Run("2026-01-01T00:00:00+00:00", "divbench compare --task convergence", "divbench 0.1.0")

    def outcome(name, repeat, result):
        place = (dataset, name, size, repeat, machine)
        if isinstance(result, Status):
            return Outcome(*place, result, f"<b>{name}</b> went wrong")
        metrics = result if isinstance(result, dict) else {"estimate": float(result)}
        return Outcome(*place, Status.ok, "", 0.25, {**metrics, "truth": truth})

    Recorder(Database(db, write=True), series, run).add(
        [outcome(name, *each) for name, results in estimates.items() for each in enumerate(results)]
    )
