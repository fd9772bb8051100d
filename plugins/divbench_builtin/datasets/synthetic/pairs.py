"""A `Pair` from two distributions, with every truth derived from their densities.

MMD and energy distance are the means of their unbiased estimates over many blocks of rows.
Wasserstein's has no such truth: its estimate stays too high at any size that can be solved.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from divbench.contracts import Array, Measure, Pair, Truth
from divbench_builtin.datasets.synthetic.distributions import Distribution, Gaussian
from divbench_builtin.divergences import energy_unbiased, mmd_unbiased
from divbench_builtin.measures import CS, ENERGY, GEOMETRIC, ISE, MEASURES, MMD, TV, order_in

_SIMULATED_ROWS = 150_000  # from each side
_BLOCKS = 150


@dataclass(frozen=True)
class Warp:
    """An injective map of rows, and its log Jacobian determinant (by default, zero)."""

    apply: Callable[[Array], Array]
    log_jacobian: Callable[[Array], Array] = lambda x: np.zeros(len(x))


def known_pair(
    name: str,
    p: Distribution,
    q: Distribution,
    *,
    warp: Warp | None = None,
    description: str = "",
    literature: str = "",
) -> Pair:
    """Truths are exact for Gaussians and where `q is p`, and simulated otherwise.

    `warp` is applied to both samples, which changes only the measures that are not invariant.
    """
    source = _Source(p, q, warp)
    pair = Pair(
        name,
        source.sample,
        {"bayes_error": source.bayes_error},
        derive_truth=source.derive_truth,
        dimension=p.dimension,
        description=description,
        literature=literature,
        revision=1,
    )
    return pair.with_truths({each.name: each for each in MEASURES})


@dataclass
class _Source:
    p: Distribution
    q: Distribution
    warp: Warp | None

    def sample(self, rng: np.random.Generator, n: int, m: int) -> tuple[Array, Array]:
        return self._warped(self.p.sample(rng, n), self.q.sample(rng, m))

    def sample_with_ratio(
        self, rng: np.random.Generator, n: int, m: int
    ) -> tuple[Array, Array, Array, Array]:
        p, q = self.p.sample(rng, n), self.q.sample(rng, m)
        at_p, at_q = (self.p.log_density(x) - self.q.log_density(x) for x in (p, q))
        return *self._warped(p, q), at_p, at_q

    def _warped(self, p: Array, q: Array) -> tuple[Array, Array]:
        return (self.warp.apply(p), self.warp.apply(q)) if self.warp else (p, q)

    def derive_truth(self, measure: Measure) -> Callable[[], Truth] | None:
        p, q = self.p, self.q
        survives_ties = measure.invariant or measure.term or measure in GEOMETRIC
        if not (survives_ties or (p.continuous and q.continuous)):
            return None  # dithering would change it
        if p is q:
            return lambda: Truth(0.0)
        unchanged = measure.invariant or self.warp is None
        may_be_infinite = order_in(measure.name) > 1
        if measure.gaussian and unchanged and isinstance(p, Gaussian) and isinstance(q, Gaussian):
            exact = partial(measure.between_gaussians, p.moments, q.moments)
            return None if may_be_infinite and math.isinf(exact()) else lambda: Truth(exact())
        if measure.term:
            return None if may_be_infinite else partial(self._from_ratio, measure)
        simulated: dict[Measure, Callable[[], Truth]] = {
            CS: self._cauchy_schwarz,
            ISE: self._integrated_squared_error,
            MMD: self._mmd,
            ENERGY: lambda: _mean_over_blocks(energy_unbiased, *self._many_rows()),
        }
        return simulated.get(measure)

    def bayes_error(self) -> Truth:
        derived = self.derive_truth(TV)
        assert derived is not None
        variation = derived()
        return Truth((1 - variation.value) / 2, variation.standard_error / 2)

    @cached_property
    def _log_densities(self) -> tuple[Array, Array]:
        """At rows of the equal mixture of p and q, over which the terms vary least."""
        rng = np.random.default_rng(0)
        x = np.vstack([each.sample(rng, _SIMULATED_ROWS) for each in (self.p, self.q)])
        log_jacobian = self.warp.log_jacobian(x) if self.warp else 0.0
        return self.p.log_density(x) - log_jacobian, self.q.log_density(x) - log_jacobian

    def _from_ratio(self, measure: Measure) -> Truth:
        return _mean(measure.pooled_terms(np.subtract(*self._log_densities))).linked(measure)

    def _overlaps(self) -> list[Array]:
        """Terms whose means are the integrals of p p, p q and q q."""
        log_p, log_q = self._log_densities
        log_mixture = np.logaddexp(log_p, log_q) - math.log(2)
        return [np.exp(each - log_mixture) for each in (2 * log_p, log_p + log_q, 2 * log_q)]

    def _integrated_squared_error(self) -> Truth:
        pp, pq, qq = self._overlaps()
        return _mean(pp + qq - 2 * pq)

    def _cauchy_schwarz(self) -> Truth:
        pp, pq, qq = self._overlaps()
        value = (math.log(pp.mean()) + math.log(qq.mean())) / 2 - math.log(pq.mean())
        influence = (pp / pp.mean() + qq / qq.mean()) / 2 - pq / pq.mean()
        return Truth(value, _mean(influence).standard_error)

    def _many_rows(self) -> tuple[Array, Array]:
        return self.sample(np.random.default_rng(0), _SIMULATED_ROWS, _SIMULATED_ROWS)

    def _mmd(self) -> Truth:
        p, q = self._many_rows()
        distances = np.linalg.norm(p - q, axis=1)
        width = float(np.median(distances[distances > 0]))
        return _mean_over_blocks(lambda x, y: mmd_unbiased(x, y, width), p, q)


def _mean_over_blocks(estimate: Callable[[Array, Array], float], p: Array, q: Array) -> Truth:
    values = np.array(list(map(estimate, np.split(p, _BLOCKS), np.split(q, _BLOCKS))))
    return Truth(float(values.mean()), float(values.std(ddof=1)) / math.sqrt(_BLOCKS))


def _mean(terms: Array) -> Truth:
    """The mean of terms whose two halves are separate samples."""
    variance = terms.reshape(2, -1).var(axis=1).mean() / len(terms)
    return Truth(float(terms.mean()), math.sqrt(variance))
