"""How often a test finds a faint difference, and how often one that is not there."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

import divbench
from divbench import (
    Context,
    Estimator,
    Joint,
    NotApplicable,
    Pair,
    Problem,
    Scoring,
    Suite,
    Task,
    TwoSampleTest,
)
from divbench.contracts import Dataset
from divbench.toolkit import PREPARATION_REVISION, SamplePair, read_pair
from divbench_builtin.datasets import FAINT_HELD_OUT, PUBLISHED_SIZES

if TYPE_CHECKING:
    from pandas import DataFrame, Series

_LEVEL = 0.05
# The chance that an entrant which holds the level exactly is marked all the same.
_WRONGLY_MARKED = 0.001
_USUAL_SIZE, _OWN_SIZES = 300, {**PUBLISHED_SIZES, "faint-recoded": 700}
# Those that are quickest to work out come first.
_ZERO_ONLY_IF_EQUAL = (
    "js",
    "kl",
    "j",
    "dp",
    "hellinger",
    "tv",
    "mi",
    "cs",
    "ise",
    "energy",
    "mmd",
    "w2",
)
_EQUAL = ("equal-20d", "equal-heavy-2d", "adult-equal", "planes-equal")
# A test that always rejects would otherwise win on every unequal pair taken alone.
_PENALTY = (
    "False alarms are counted over all the equal pairs in these results, so a test that raises too"
    " many loses 1 whichever datasets and size are chosen."
)
_PURPOSE = (
    "A two-sample test says whether two samples come from one distribution. Each entrant gets pairs"
    " that differ faintly, where it should say no, and pairs that do not differ, where it may be"
    f" wrong one time in twenty. {_PENALTY}"
)
_GLOSSARY = {
    "power": f"the share of faint differences found, with a p-value of at most {_LEVEL}",
    "alarms": "The share of equal pairs called different.",
    "level": "Exceeded, if the false alarms on the chosen pairs are too many to be chance.",
    "score": _PENALTY,
    "behind": "The most by which its power falls short of the best entrant's on one problem.",
}


@divbench.hookimpl
def divbench_tasks() -> Iterator[Task | Suite]:
    yield Task(
        "power",
        description="How often a two-sample test finds a faint difference",
        revision=f"1.{PREPARATION_REVISION}",
        kinds=(TwoSampleTest, Estimator),
        draw=_draw,
        run=_run,
        measure=lambda dataset, entrant: "power" if isinstance(dataset, Pair) else None,
        takes_mixed=True,
        metric=f"the mean power at level {_LEVEL}, less 1 for too many false alarms overall",
        higher_is_better=True,
        scoring=_SCORING,
        details=_details,
        estimators=("test-*", "dp-mst"),
        datasets=(*PUBLISHED_SIZES, "faint-*", *_EQUAL),
        repeats=20,
        fit_sizes=_fit_sizes,
        purpose=_PURPOSE,
        score_name="power",
        glossary=_GLOSSARY,
        baselines={
            "best rival": ("test-mmd-*", "test-energy", "test-boosting", "test-ks", "dp-mst")
        },
    )
    yield Suite(
        "power-held-out",
        task="power",
        datasets=(*FAINT_HELD_OUT, *_EQUAL),
        description="the third of the tests' problems that took no part in designing test-auto",
    )


def _fit_sizes(dataset: Dataset, sizes: Sequence[int]) -> list[int]:
    """Size 0 stands for the one at which the problem is neither too hard nor too easy."""
    return [size or _OWN_SIZES.get(dataset.name, _USUAL_SIZE) for size in sizes]


def _draw(problem: Problem, context: Context) -> tuple[SamplePair, bool]:
    pair = problem.dataset
    assert isinstance(pair, Pair)
    p, q = pair.sample(context.generator("rows"), problem.size, problem.size)
    # Standardised, or a test on distances would see only the column with the largest units.
    return read_pair(p, q, context, standardize=True), _is_equal(pair)


def _is_equal(pair: Pair) -> bool:
    if isinstance(pair, Joint) and pair.conditional:  # X and Y may depend on each other through Z
        return False
    known = next((name for name in _ZERO_ONLY_IF_EQUAL if name in pair.truths), None)
    return known is not None and pair.truth(known).value == 0


def _run(
    entrant: Estimator | TwoSampleTest, drawn: tuple[SamplePair, bool], context: Context
) -> dict[str, float]:
    samples, is_equal = drawn
    if not samples.is_honoured_by(entrant):
        raise NotApplicable("it takes the rows for independent, and they are not")
    offered = context.untimed(lambda: samples.offer_to(entrant))
    result = entrant(offered.p, offered.q, context)
    p_value = result if isinstance(result, float) else result.p_value
    if p_value is None:
        raise NotApplicable("it gives no p-value")
    return {"p_value": p_value, "equal": is_equal}


def _rejections(cells: DataFrame) -> DataFrame:
    """`power` on the cells of unequal pairs and `alarms` on the others, each 0 or 1."""
    metrics = cells.reindex(columns=["p_value", "equal"])
    rejected = (metrics["p_value"] <= _LEVEL).astype(float)
    return cells[[]].assign(
        power=rejected.where(metrics["equal"] == 0), alarms=rejected.where(metrics["equal"] == 1)
    )


def _exceeds_level(cells: DataFrame) -> Series[bool]:
    """For each entrant, by a binomial test of all its false alarms."""
    from scipy.special import bdtrc

    alarms = _rejections(cells)["alarms"].groupby(cells["entrant"]).agg(["sum", "count"])
    chance = bdtrc(alarms["sum"].to_numpy() - 1, alarms["count"].to_numpy(), _LEVEL)
    return alarms.assign(chance=chance)["chance"] < _WRONGLY_MARKED


def _marked_power(cells: DataFrame) -> DataFrame:
    marked = cells["entrant"].isin(_exceeds_level(cells).loc[lambda exceeds: exceeds].index)
    # A little more than 1, so that one which always rejects ranks after one which never does.
    return _rejections(cells)[["power"]].sub(np.nextafter(1, 2) * marked, axis=0)


_SCORING = Scoring(
    _marked_power,
    lambda means: np.nanmean(means["power"], axis=-1),
    naive=lambda cells: cells[cells["equal"] == 0].assign(p_value=1.0),
    naive_answer="a test that finds nothing",
    fallback=Scoring(
        lambda cells: _rejections(cells)[["alarms"]],
        lambda means: 1 - np.nanmean(means["alarms"], axis=-1),
        metric="the specificity, or share of trials with no false alarm",
        score_name="specificity",
    ),
)


def _details(cells: DataFrame) -> DataFrame:
    problem = [cells[key] for key in ("entrant", "dataset", "size")]
    rates = _rejections(cells).groupby(problem).mean()
    best = rates["power"].groupby(["dataset", "size"]).transform("max")
    summary = rates.groupby("entrant").mean()
    level = _exceeds_level(cells).map({True: "exceeded", False: "held"})
    return summary.assign(
        level=level.where(summary["alarms"].notna(), ""),
        behind=(best - rates["power"]).groupby("entrant").max(),
    )
