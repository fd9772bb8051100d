"""Score bounds on a pair of classes whose Bayes error is known."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from divbench import Bound, Context, Estimator, Pair, Sample, Truth
from divbench.toolkit import Labelled, error_bounds, prepare_labelled, read_pair
from divbench_builtin.tasks.bayes_error.entrants import bounds_by

# The interval score at this weight is lowest for bounds that each hold 95% of the time.
_WEIGHT_OF_A_MISS = 20


@dataclass(frozen=True)
class KnownTruth:
    pair: Pair
    sample: Labelled
    exact: Sample
    truth: Truth

    def score(self, entrant: Bound | Estimator, context: Context) -> dict[str, float]:
        lower, upper = bounds_by(entrant, self.sample.X, self.exact, self.sample.y, context)
        miss = max(lower - self.truth.value, self.truth.value - upper, 0.0)
        return {
            "loss": upper - lower + _WEIGHT_OF_A_MISS * miss,
            "holds": miss < 1e-9,
            "width": upper - lower,
            "lower": lower,
            "upper": upper,
            "truth": self.truth.value,
            "truth_se": self.truth.standard_error,
            **self._exact(entrant),
        }

    def _exact(self, entrant: Bound | Estimator) -> dict[str, float]:
        """The entrant's bounds from the true distributions, where the pair knows them."""
        pair = self.pair
        if _uneven_truth(pair):
            return {}
        if isinstance(entrant, Estimator):
            ends = error_bounds((1 - pair.truth("dp").value) / 2, 2) if "dp" in pair.truths else ()
            return dict(zip(("exact_lower", "exact_upper"), ends, strict=False))
        return {
            f"exact_{end}": pair.truth(f"{entrant.name}_{end}").value
            for end in ("lower", "upper")
            if f"{entrant.name}_{end}" in pair.truths
        }


def _uneven_truth(pair: Pair) -> str | None:
    """A truth such as "bayes_error@0.05" asks for that share of the rows to be Q's."""
    return next((name for name in pair.truths if name.startswith("bayes_error@")), None)


def has_truth(pair: Pair) -> bool:
    return "bayes_error" in pair.truths or _uneven_truth(pair) is not None


def draw(pair: Pair, size: int, rng: np.random.Generator) -> KnownTruth:
    truth, sizes = "bayes_error", (size, size)
    if uneven := _uneven_truth(pair):
        rare = round(2 * size * float(uneven.partition("@")[2]))
        truth, sizes = uneven, (2 * size - rare, rare)
    both = read_pair(*pair.sample(rng, *sizes), Context(), ties="raw").exact.joined()
    X, y = both if pair.mixed else both.values, np.repeat([0, 1], sizes)
    sample = prepare_labelled(X, y, standardize=pair.mixed, rng=rng)
    if "dp" in pair.truths:
        pair.truth("dp")  # may be simulated, which no entrant should be timed for
    return KnownTruth(pair, sample, both.take(sample.rows), pair.truth(truth))
