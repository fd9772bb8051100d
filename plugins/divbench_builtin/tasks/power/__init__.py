"""How often a test finds a faint difference, and how often one that is not there."""

from collections.abc import Iterator

import divbench
from divbench import Estimator, Suite, Task, TwoSampleTest
from divbench.toolkit import PREPARATION_REVISION
from divbench_builtin.datasets import FAINT_HELD_OUT, PUBLISHED_SIZES
from divbench_builtin.tasks.power import cells, scores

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
    "power": f"the share of faint differences found, with a p-value of at most {scores.LEVEL}",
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
        draw=cells.draw,
        run=cells.run,
        measure=cells.measure,
        takes_mixed=True,
        metric=f"the mean power at level {scores.LEVEL}, less 1 for too many false alarms overall",
        higher_is_better=True,
        scoring=scores.SCORING,
        details=scores.details,
        estimators=("test-*", "dp-mst"),
        datasets=(*PUBLISHED_SIZES, "faint-*", *_EQUAL),
        repeats=20,
        fit_sizes=cells.fit_sizes,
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
