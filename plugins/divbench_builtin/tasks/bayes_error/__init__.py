"""The `bayes-error` task: how tight bounds on the Bayes error are, and how often they hold."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import divbench
from divbench.contracts import Dataset, Entrant
from divbench.toolkit import PREPARATION_REVISION
from divbench_builtin.tasks.bayes_error import known_truth, label_noise, report

if TYPE_CHECKING:
    from pandas import DataFrame

_GENERATED = ("fukunaga1", "fukunaga2", "sweep*", "ga2", "ga4", "ga8", "cnc", "clo", "syn")
_SKEWED = ("lognormal-3d", "skewed-8d", "wild-4d")
_IMBALANCED = ("imbalanced-5d", "imbalanced-skewed-3d")
_REAL = ("can", "liv", "son", "iri")


@divbench.hookimpl
def divbench_tasks() -> Iterator[divbench.Task | divbench.Suite]:
    yield divbench.Task(
        "bayes-error",
        description="Tightness and coverage of bounds on the Bayes error",
        revision=f"1.{PREPARATION_REVISION}",
        kinds=(divbench.Bound, divbench.Estimator),
        draw=_draw,
        run=lambda entrant, samples, context: samples.score(entrant, context),
        measure=_measure,
        metric="the bounds' width plus 20 times any miss, or under label noise their distance"
        " outside the possible range",
        scoring=report.SCORING,
        details=_details,
        purpose=report.PURPOSE,
        score_name="loss",
        size_name="rows a class",
        glossary=report.GLOSSARY,
        figures=report.FIGURES,
        datasets=(*_GENERATED, *_SKEWED, *_IMBALANCED, *_REAL),
        sizes=(100, 500),
        repeats=4,
        fit_sizes=_fit_sizes,
        takes_mixed=True,
    )
    yield divbench.Suite(
        "bayes-natural",
        description="Bounds on the pairs of the suite natural, whose Bayes errors are known",
        task="bayes-error",
        estimators=("bayes-auto", "dp-mst"),
        datasets=("*-by-*",),
        sizes=(500, 1000),
        repeats=2,
    )
    yield divbench.Suite(
        "berisha-table2",
        description="Bounds on Fukunaga's sets, with both readings of the second",
        task="bayes-error",
        estimators=("dp-mst", "bhattacharyya", "mahalanobis"),
        datasets=("fukunaga1", "fukunaga2", "fukunaga2-sd"),
        sizes=(100, 500, 1000),
        repeats=50,
    )
    yield divbench.Suite(
        "berisha-sweep",
        description="Bounds against the separation of two unit Gaussians",
        task="bayes-error",
        estimators=("dp-mst", "bhattacharyya"),
        datasets=("sweep*",),
        sizes=(500,),
        repeats=20,
    )


def _measure(dataset: Dataset, entrant: Entrant) -> str | None:
    if isinstance(entrant, divbench.Estimator) and entrant.measure != "dp":
        return None
    if isinstance(dataset, divbench.Table):
        return "label-noise"
    return "known-truth" if known_truth.has_truth(dataset) else None


def _draw(problem: divbench.Problem, context: divbench.Context) -> object:
    if isinstance(problem.dataset, divbench.Table):
        return label_noise.draw(problem.dataset, 2 * problem.size, context.rng)
    return known_truth.draw(problem.dataset, problem.size, context.rng)


def _fit_sizes(dataset: Dataset, sizes: Sequence[int]) -> Sequence[int]:
    """A table gives as many rows as two classes of that size would have, or all it has."""
    if isinstance(dataset, divbench.Pair):
        return [size for size in sizes if size <= (dataset.max_size or size)]
    rows = len(dataset.load())
    return [size if 2 * size < rows else 0 for size in sizes]


def _details(cells: DataFrame) -> DataFrame:
    return cells.groupby("entrant")[["holds", "width", "lower", "upper"]].mean()
