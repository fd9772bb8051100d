"""What the suite `paper-convergence` costs, from a sample of its cells.

One pair of samples is timed for each dataset at a few sizes, through the task as a worker runs
it, and the other sizes are interpolated on log scales. A real run of the smallest size, which is
nearly all planning, messages and storing, gives the engine's own cost per pair.
"""

import resource
import time

import numpy as np

import divbench
from divbench.catalog.registry import load_catalog
from divbench.kernels import warm_up

TIMED_SIZES = (10, 100, 1000, 3000, 8000)
SUITE = "paper-convergence"


def processor_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def pair_seconds(task, estimators, dataset, size):
    context = divbench.Context(dataset.name, size)
    samples = task.draw(divbench.Problem(dataset, size, 0, task.parameters), context)
    start = time.process_time()
    for estimator in estimators:
        assert np.isfinite(list(task.run(estimator, samples, context).values())).all()
    return time.process_time() - start


def test_paper_convergence(figure, tmp_path):
    catalog = load_catalog()
    suite = catalog.suite(SUITE)
    task = catalog.task(suite.task)
    estimators = catalog.select_entrants(suite.estimators, task.kinds)
    assert (len(estimators), len(suite.sizes)) == (80, 28)
    warm_up()

    seconds, sizes = 0.0, np.array(suite.sizes)
    for dataset in catalog.select_datasets(suite.datasets):
        pair_seconds(task, estimators, dataset, 10)  # works out the truths
        timed = [pair_seconds(task, estimators, dataset, size) for size in TIMED_SIZES]
        each = np.exp(np.interp(np.log(sizes), np.log(TIMED_SIZES), np.log(timed)))
        seconds += suite.repeats * (each * np.maximum(sizes / TIMED_SIZES[-1], 1) ** 2).sum()

    start, repeats = processor_seconds(), 25
    divbench.compare(
        suite=SUITE,
        sizes=[10],
        repeats=repeats,
        jobs=1,
        db=tmp_path / "study.sqlite",
        progress=False,
    )
    seconds += (processor_seconds() - start) * len(sizes) * suite.repeats / repeats
    figure(f"{SUITE} on two cores, projected", seconds / 2 / 3600, "h", at_most=4)
