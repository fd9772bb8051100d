"""How tight bounds on the Bayes error are, and how often they hold.

A pair's Bayes error is known. A real table's is not, so a share of its labels is redrawn uniformly,
as the FeeBee benchmark does. The error is then at least that share of the error of guessing, and at
most what the best known classifier's error becomes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

import divbench
from divbench import (
    Bound,
    Context,
    Estimator,
    Figure,
    NotApplicable,
    Pair,
    Problem,
    Sample,
    Scoring,
    Suite,
    Table,
    Task,
)
from divbench.contracts import Array, Dataset, Entrant, Indices
from divbench.toolkit import (
    PREPARATION_REVISION,
    Labelled,
    error_bounds,
    estimated_rate,
    prepare_labelled,
    read_pair,
)
from divbench_builtin.tasks.points import with_truth
from divbench_builtin.tasks.tables import sample_of

if TYPE_CHECKING:
    from pandas import DataFrame

_GENERATED = ("fukunaga1", "fukunaga2", "sweep*", "ga2", "ga4", "ga8", "cnc", "clo", "syn")
_SKEWED = ("lognormal-3d", "skewed-8d", "wild-4d")
_IMBALANCED = ("imbalanced-5d", "imbalanced-skewed-3d")
_REAL = ("can", "liv", "son", "iri")
# The interval score at this weight is lowest for bounds that each hold 95% of the time.
_WEIGHT_OF_A_MISS = 20
_SHARES = np.arange(11) / 10  # of the labels that are redrawn
_MOST_ROWS_TO_CLASSIFY = 3000
# Datasets whose names differ only in a closing decimal are a sweep over that number.
_SWEEP = r"^(?P<family>.*?\D)(?P<x>\d+\.\d+)$"
_DETAILS = ["holds", "width", "lower", "upper"]
_GLOSSARY = {
    "known-truth": "generated classes, whose Bayes error is known",
    "label-noise": "real tables with a growing share of their labels redrawn at random, which"
    " confines the unknown Bayes error to a known range",
    "holds": "How often the bounds enclose the Bayes error, or under label noise meet its range.",
    "width": "The mean gap between the two bounds.",
    "lower": "The mean lower bound; under label noise, with no label redrawn.",
    "upper": "The mean upper bound; under label noise, with no label redrawn.",
}

# What is drawn for a problem: the function that scores an entrant on its rows.
_Score = Callable[[Bound | Estimator, Context], dict[str, float]]


@divbench.hookimpl
def divbench_tasks() -> Iterator[Task | Suite]:
    yield Task(
        "bayes-error",
        description="Tightness and coverage of bounds on the Bayes error",
        revision=f"1.{PREPARATION_REVISION}",
        kinds=(Bound, Estimator),
        draw=_draw,
        run=lambda entrant, score, context: score(entrant, context),
        measure=_measure,
        metric="the bounds' width plus 20 times any miss, or under label noise their distance"
        " outside the possible range",
        scoring=Scoring.mean_of(
            "loss",
            naive=lambda cells: cells[cells["measure"] == "known-truth"].assign(loss=0.5),
            naive_answer="the bounds 0 and 1/2, or under label noise as the problem's worst cell",
        ),
        details=lambda cells: cells.groupby("entrant")[_DETAILS].mean(),
        purpose="The Bayes error is the lowest error rate that any classifier can reach on a"
        " problem, so it tells you when to stop looking for a better model. Each entrant bounds"
        " it from below and above, from a labelled sample. Good bounds are close together and"
        " still enclose it.",
        score_name="loss",
        size_name="rows a class",
        glossary=_GLOSSARY,
        figures=(
            _figure("against separation", _along_sweeps, "separation of the classes"),
            _figure("by dataset", _on_other_datasets, "dataset"),
        ),
        datasets=(*_GENERATED, *_SKEWED, *_IMBALANCED, *_REAL),
        sizes=(100, 500),
        repeats=4,
        fit_sizes=_fit_sizes,
        takes_mixed=True,
    )
    yield Suite(
        "bayes-mixed",
        description="Bounds on real tables with categories, gaps and uneven classes",
        task="bayes-error",
        datasets=("adult", "bank", "coupons", "shoppers"),
        sizes=(250,),
        repeats=2,
    )
    yield Suite(
        "bayes-natural",
        description="Bounds on the pairs of the suite natural, whose Bayes errors are known",
        task="bayes-error",
        estimators=("bayes-auto", "dp-mst"),
        datasets=("*-by-*",),
        sizes=(500, 1000),
        repeats=2,
    )
    yield Suite(
        "berisha-table2",
        description="Bounds on Fukunaga's sets, with both readings of the second",
        task="bayes-error",
        estimators=("dp-mst", "bhattacharyya", "mahalanobis"),
        datasets=("fukunaga1", "fukunaga2", "fukunaga2-sd"),
        sizes=(100, 500, 1000),
        repeats=50,
    )
    yield Suite(
        "berisha-sweep",
        description="Bounds against the separation of two unit Gaussians",
        task="bayes-error",
        estimators=("dp-mst", "bhattacharyya"),
        datasets=("sweep*",),
        sizes=(500,),
        repeats=20,
    )


def _measure(dataset: Dataset, entrant: Entrant) -> str | None:
    if isinstance(entrant, Estimator) and entrant.measure != "dp":
        return None
    if isinstance(dataset, Table):
        return "label-noise"
    return "known-truth" if _truth_name(dataset) in dataset.truths else None


def _fit_sizes(dataset: Dataset, sizes: Sequence[int]) -> Sequence[int]:
    """A table gives as many rows as two classes of that size would have, or all it has."""
    if isinstance(dataset, Pair):
        return [size for size in sizes if size <= (dataset.max_size or size)]
    rows = len(dataset.load())
    return [size if 2 * size < rows else 0 for size in sizes]


def _draw(problem: Problem, context: Context) -> _Score:
    if isinstance(problem.dataset, Table):
        return _under_label_noise(problem.dataset, 2 * problem.size, context.rng)
    return _against_the_truth(problem.dataset, problem.size, context.rng)


def _bounds_by(
    entrant: Bound | Estimator, X: Array, exact: Sample, y: Indices, context: Context
) -> tuple[float, float]:
    """(lower, upper) on the Bayes error. `exact` holds the rows of `X` before their preparation."""
    classes, y = np.unique(y, return_inverse=True)
    if isinstance(entrant, Estimator):
        return error_bounds(estimated_rate(entrant, X, y, context).value, len(classes))
    return entrant(exact if entrant.takes_samples else X, y, context)


def _truth_name(pair: Pair) -> str:
    """A truth such as "bayes_error@0.05" asks for that share of the rows to be Q's."""
    return next((name for name in pair.truths if name.startswith("bayes_error@")), "bayes_error")


def _against_the_truth(pair: Pair, size: int, rng: np.random.Generator) -> _Score:
    share = _truth_name(pair).partition("@")[2]
    from_q = round(2 * size * float(share or 0.5))
    sizes = (2 * size - from_q, from_q)
    both = read_pair(*pair.sample(rng, *sizes), Context(), ties="raw").exact.joined()
    X, y = both if pair.mixed else both.values, np.repeat([0, 1], sizes)
    sample = prepare_labelled(X, y, standardize=pair.mixed, rng=rng)
    exact, truth = both.take(sample.rows), pair.truth(_truth_name(pair))
    if "dp" in pair.truths:
        pair.truth("dp")  # may be simulated, which no entrant should be timed for

    def score(entrant: Bound | Estimator, context: Context) -> dict[str, float]:
        lower, upper = _bounds_by(entrant, sample.X, exact, sample.y, context)
        miss = max(lower - truth.value, truth.value - upper, 0.0)
        return {
            "loss": upper - lower + _WEIGHT_OF_A_MISS * miss,
            "holds": miss < 1e-9,
            "width": upper - lower,
            "lower": lower,
            "upper": upper,
            "truth": truth.value,
            "truth_se": truth.standard_error,
            **({} if share else _exact_bounds(entrant, pair)),
        }

    return score


def _exact_bounds(entrant: Bound | Estimator, pair: Pair) -> dict[str, float]:
    """The entrant's bounds from the true distributions, where the pair knows them."""
    if isinstance(entrant, Estimator):
        ends = error_bounds((1 - pair.truth("dp").value) / 2, 2) if "dp" in pair.truths else ()
        return dict(zip(("exact_lower", "exact_upper"), ends, strict=False))
    return {
        f"exact_{end}": pair.truth(f"{entrant.name}_{end}").value
        for end in ("lower", "upper")
        if f"{entrant.name}_{end}" in pair.truths
    }


def _under_label_noise(table: Table, rows: int, rng: np.random.Generator) -> _Score:
    """On that many of the table's rows, or all of them at 0."""
    whole, every_row, best_known = _prepared(table)
    chosen = rng.permutation(len(whole.y))[: rows or None]
    X, exact, classes = whole.X[chosen], every_row.take(chosen), len(whole.classes)
    redrawn = rng.random((len(_SHARES), len(chosen))) < _SHARES[:, None]
    labels = np.where(redrawn, rng.integers(classes, size=redrawn.shape), whole.y[chosen])
    least = _SHARES * (1 - 1 / classes)
    most = least + (1 - _SHARES) * best_known

    def score(entrant: Bound | Estimator, context: Context) -> dict[str, float]:
        bounds = [_bounds_by(entrant, X, exact, y, context.child(i)) for i, y in enumerate(labels)]
        lower, upper = np.transpose(bounds)
        outside = [np.abs(end - np.clip(end, least, most)) for end in (lower, upper)]
        metrics = {
            "loss": np.mean(outside),
            "holds": np.mean((lower <= most + 1e-9) & (upper >= least - 1e-9)),
            "width": np.mean(upper - lower),
            "lower": lower[0],
            "upper": upper[0],
            "best_known": best_known,
        }
        for share, low, high in zip(_SHARES[1:], lower[1:], upper[1:], strict=True):
            metrics |= {f"lower@{share:g}": low, f"upper@{share:g}": high}
        return metrics

    return score


@lru_cache(maxsize=32)
def _prepared(table: Table) -> tuple[Labelled, Sample, float]:
    numbers, rng = table.as_numbers().load(), np.random.default_rng(0)
    sample = prepare_labelled(numbers.drop(columns=table.roles), numbers[table.label], rng=rng)
    if len(sample.classes) < 2:
        raise NotApplicable("the label has one class")
    exact = sample_of(table.load().drop(columns=table.roles), sort_levels=False)
    rows = rng.permutation(len(sample.y))[:_MOST_ROWS_TO_CLASSIFY]
    return sample, exact.take(sample.rows), _best_known_error(sample.X[rows], sample.y[rows])


def _best_known_error(X: Array, y: Indices) -> float:
    """The lowest error of a few unlike classifiers under five-fold cross-validation."""
    from sklearn.dummy import DummyClassifier
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import KFold, cross_val_score
    from sklearn.svm import SVC

    classifiers = [
        DummyClassifier(),
        LogisticRegression(max_iter=1000),
        SVC(C=10),
        ExtraTreesClassifier(random_state=0),
    ]
    return float(1 - max(cross_val_score(each, X, y, cv=KFold(5)).mean() for each in classifiers))


def _figure(title: str, points: Callable[[DataFrame], DataFrame | None], x_title: str) -> Figure:
    caption = "Each entrant's mean lower and upper bound, which should enclose the truth."
    labels: dict[str, Any] = {"caption": caption, "x_title": x_title, "y_title": "error rate"}
    return Figure(f"Error bounds {title}", "bands", points, **labels)


def _along_sweeps(cells: DataFrame) -> DataFrame | None:
    names = cells["dataset"].str.extract(_SWEEP)
    swept = cells.assign(sweep=names["family"], x=names["x"].astype(float)).dropna(subset="x")
    return _bands(swept, ["sweep", "size"])


def _on_other_datasets(cells: DataFrame) -> DataFrame | None:
    others = cells[~cells["dataset"].str.match(_SWEEP)]
    return _bands(others.assign(x=others["dataset"]), ["size"])


def _bands(cells: DataFrame, menus: list[str]) -> DataFrame | None:
    if "truth" not in cells:
        return None
    ends = cells.rename(columns={"entrant": "series", "lower": "low", "upper": "high"})
    points = ends.groupby([*menus, "series", "x"])[["low", "high"]].mean().reset_index()
    return with_truth(points, cells, "Bayes error", "x", menus)
