"""Draw a pair's samples, and get one entrant's p-value for them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from divbench import Context, Estimator, NotApplicable, Pair, Problem, TwoSampleTest
from divbench.contracts import Dataset
from divbench.toolkit import SamplePair, read_pair
from divbench_builtin.datasets import PUBLISHED_SIZES

USUAL_SIZE = 300
_OWN_SIZES = {**PUBLISHED_SIZES, "faint-recoded": 700}
_ZERO_ONLY_IF_EQUAL = ("js", "kl", "j", "dp", "hellinger", "tv")


@dataclass(frozen=True)
class Samples:
    pair: SamplePair
    equal: bool


def draw(problem: Problem, context: Context) -> Samples:
    pair = problem.dataset
    assert isinstance(pair, Pair)
    p, q = pair.sample(context.generator("rows"), problem.size, problem.size)
    # Standardised, or a test on distances would see only the column with the largest units.
    return Samples(read_pair(p, q, context, standardize=True), _is_equal(pair))


def run(entrant: Estimator | TwoSampleTest, samples: Samples, context: Context) -> dict[str, float]:
    if not samples.pair.is_honoured_by(entrant):
        raise NotApplicable("it takes the rows for independent, and they are not")
    offered = context.untimed(lambda: samples.pair.offer_to(entrant))
    result = entrant(offered.p, offered.q, context)
    p_value = result if isinstance(result, float) else result.p_value
    if p_value is None:
        raise NotApplicable("it gives no p-value")
    return {"p_value": p_value, "equal": samples.equal}


def measure(dataset: Dataset, entrant: Estimator | TwoSampleTest) -> str | None:
    return "power" if isinstance(dataset, Pair) else None


def fit_sizes(dataset: Dataset, sizes: Sequence[int]) -> list[int]:
    """Size 0 stands for the one at which the problem is neither too hard nor too easy."""
    return [size or _OWN_SIZES.get(dataset.name, USUAL_SIZE) for size in sizes]


def _is_equal(pair: Pair) -> bool:
    known = next((name for name in _ZERO_ONLY_IF_EQUAL if name in pair.truths), None)
    return known is not None and pair.truth(known).value == 0
