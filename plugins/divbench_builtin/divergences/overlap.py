"""`cs` and `ise`, which need the densities themselves and not just their ratio.

Both are made of the integrals of p p, p q and q q. Each is estimated from cross-fitted Gaussian
mixtures in one step: the mean of one fit over the other's unseen rows, both ways, less the exact
integral of the two fits' product. The fits' errors then enter only as a product.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from divbench import Estimate, Measure, NotApplicable, Sample
from divbench.contracts import Array, Mask
from divbench.learn import GaussianMixture, Pool, fit_mixture, monomials, robust_scale
from divbench_builtin.measures import ISE

Z = 1.96
FARTHEST = 1e4  # in widths; beyond it the moments would be ill conditioned
_MOST_COLUMNS = 24
_MOST_TRAINING_ROWS = 10_000
_ROWS_A_COLUMN = 5
_REFIT_STEPS = 8
# A column has no density if a tenth of its rows, and five more, lie within this many widths.
_NARROWEST_TENTH = 2e-3
_LEAST_EIGENVALUE = 1e-6
_SMALLEST = 1e-300
# How far the fits' own noise reaches, in typical integrals over the number of rows.
_FIT_NOISE = 4
# Where few rows overlap, the value may be too high by this much.
_DOUBT_WITHOUT_OVERLAP = 2
_INSTEAD = "js-auto needs no density"


@dataclass(frozen=True)
class _Density:
    """A mixture for one sample, fitted in that sample's own units."""

    mixture: GaussianMixture
    middle: Array
    width: Array

    @classmethod
    def of(cls, x: Array, name: str) -> _Density:
        middle, width = robust_scale(x)
        scaled = np.clip((x[:_MOST_TRAINING_ROWS] - middle) / width, -FARTHEST, FARTHEST)
        ordered, tenth = np.sort(scaled, axis=0), len(scaled) // 10 + 5
        spiked = (ordered[tenth:] - ordered[:-tenth]).min() < _NARROWEST_TENTH
        if (
            spiked
            or np.linalg.eigvalsh(np.atleast_2d(np.corrcoef(scaled.T)))[0] < _LEAST_EIGENVALUE
        ):
            raise NotApplicable(
                f"{name} has no density: a column piles up at one value, or follows from others;"
                f" {_INSTEAD}"
            )
        return cls(fit_mixture(scaled), middle, width)

    def refitted(self, x: Array) -> _Density:
        return replace(self, mixture=self.mixture.refitted(self._monomials(x), _REFIT_STEPS))

    def at(self, x: Array) -> Array:
        return np.asarray(np.exp(self.mixture.explain(self._monomials(x))[0]) / self.width.prod())

    def overlap(self, other: _Density) -> float:
        """The integral of the two densities' product."""
        means = [each.middle + each.width * each.mixture.means for each in (self, other)]
        spreads = [e.mixture.covariances * np.outer(e.width, e.width) for e in (self, other)]
        covariances, shifts = spreads[0][:, None] + spreads[1], means[0][:, None] - means[1]
        squared = np.sum(shifts * np.linalg.solve(covariances, shifts[..., None])[..., 0], axis=2)
        logs = -(squared + np.linalg.slogdet(2 * np.pi * covariances)[1]) / 2
        return float(self.mixture.weights @ np.exp(logs) @ other.mixture.weights)

    def _monomials(self, x: Array) -> Array:
        return monomials(np.clip((x - self.middle) / self.width, -FARTHEST, FARTHEST))


class Overlaps:
    """The three integrals, in the order p p, p q, q q, and each row's influence on them."""

    def __init__(self, rows_p: Array, rows_q: Array, rng: np.random.Generator) -> None:
        pool = Pool.of(Sample.of(rows_p), Sample.of(rows_q), rng)
        d, in_p = rows_p.shape[1], pool.in_p
        if d > _MOST_COLUMNS or min(in_p.sum(), (~in_p).sum()) < _ROWS_A_COLUMN * (d + 1):
            raise NotApplicable(
                f"its density model takes up to {_MOST_COLUMNS} columns, with over five rows for"
                f" each; {_INSTEAD}"
            )
        middle, width = robust_scale(pool.sample.values)
        x = (pool.sample.values - middle) / width
        self._pool, self._log_unit = pool, -float(np.log(width).sum())
        start_p, start_q = _Density.of(x[in_p], "P"), _Density.of(x[~in_p], "Q")
        self._terms, seen = np.empty((3, len(x))), np.zeros(3)
        splits = pool.splits(_MOST_TRAINING_ROWS)
        for training, test in splits:
            rows, own = x[training], in_p[training]
            p, q = start_p.refitted(rows[own]), start_q.refitted(rows[~own])
            exact = np.array([[p.overlap(p)], [p.overlap(q)], [q.overlap(q)]])
            self._terms[:, test] = _crossed(p, q, x[test], in_p[test], in_p.mean()) - exact
            seen += (_crossed(p, q, rows, own, own.mean()) - exact).mean(axis=1) / len(splits)
        # As with the log loss, the truth lies midway between the training and the held-out rows.
        self._correction = (seen - self._terms.mean(axis=1)) / 2
        self._integrals = self._terms.mean(axis=1) + self._correction
        self._fitted_cross = max(float(exact[1, 0]), _SMALLEST)

    def estimate(self, measure: Measure) -> Estimate:
        (pp, pq, qq), rows = self._integrals, len(self._pool)
        if min(pp, qq) <= 0:
            raise NotApplicable(f"no Gaussian mixture fits these samples; {_INSTEAD}")
        if measure is ISE:
            value, slopes, unit = pp + qq - 2 * pq, np.array([1, -2, 1]), math.exp(self._log_unit)
            floor = (pp + qq) / 2
        else:
            pq = pq if pq > _SMALLEST else self._fitted_cross
            value = (math.log(pp) + math.log(qq)) / 2 - math.log(pq)
            slopes, unit, floor = np.array([0.5 / pp, -1 / pq, 0.5 / qq]), 1.0, 1.0
            if value > math.log(rows) or self._pool.standard_error(self._terms[1]) > pq / 2:
                low = max(0.0, min(value, math.log(rows)) - _DOUBT_WITHOUT_OVERLAP)
                warning = f"cs is at least {low:.2g}, and may be far larger: few rows overlap"
                return Estimate(max(value, 0.0), (low, math.inf), warnings=(warning,))
        error = self._pool.standard_error(slopes @ self._terms)
        margin = Z * math.hypot(error, slopes @ self._correction, _FIT_NOISE * floor / rows)
        value = max(float(value), 0.0)
        return Estimate(value * unit, (max(value - margin, 0) * unit, (value + margin) * unit))


def _crossed(p: _Density, q: _Density, x: Array, in_p: Mask, share: float) -> Array:
    """Terms whose mean over a pool, `share` of it from P, is twice each integral."""
    at_p, at_q, of_p, of_q = p.at(x), q.at(x), in_p / share, ~in_p / (1 - share)
    return np.array([2 * at_p * of_p, at_q * of_p + at_p * of_q, 2 * at_q * of_q])
