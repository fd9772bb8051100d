"""Gaussian mixtures: one for the pooled rows, which is then adapted to each sample."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench.kernels import Floats, weighted_products
from divbench.learn.targets import Target

_COUNTS = (2, 3, 4, 6, 8, 11, 15)
_PRICE_OF_A_PARAMETER = 1.5  # in log likelihood
_MOST_FAILURES = 2
_ROWS_A_COLUMN_A_COMPONENT = 4
_EM_STEPS = 20
_EM_TOLERANCE = 1e-3  # of the mean log density, for each column
_LEAST_VARIANCE = 1e-6
_LEAST_LOG_SHARE = -50
# Steps towards one sample, and how many rows of the pooled fit hold it back: so many, and so many
# more for each column.
_NEAR_STEPS, _NEAR_ROWS = 2, (10, 3)
_FREE_STEPS, _FREE_ROWS = 10, (1, 0.25)


@cache
def _upper(size: int) -> tuple[Indices, Indices]:
    rows, columns = np.triu_indices(size)
    return rows, columns


def monomials(x: Array) -> Array:
    """1, x and the products of x's columns, one a row. A Gaussian's log is linear in these."""
    padded = np.ascontiguousarray(np.vstack([np.ones(len(x)), x.T]))
    terms, first = np.empty((len(_upper(len(padded))[0]), len(x))), 0
    for j, column in enumerate(padded):
        first += len(np.multiply(column, padded[j:], out=terms[first:][: len(padded) - j]))
    return terms


def _summed(logs: Array) -> tuple[Array, Floats]:
    """The log of the sum of exponentials down the first axis, and each over the largest."""
    top = logs.max(axis=0)
    # They need only single precision, whose exponential is vectorised.
    parts = np.subtract(logs, top, out=np.empty(logs.shape, np.float32))
    np.exp(np.maximum(parts, _LEAST_LOG_SHARE, out=parts), out=parts)
    return top + np.log(parts.sum(axis=0)), parts


@dataclass(frozen=True)
class GaussianMixture:
    weights: Array
    means: Array
    covariances: Array

    @classmethod
    def from_sums(cls, sums: Array, d: int) -> GaussianMixture:
        """From each component's weighted sum of monomials."""
        i, j = _upper(d + 1)
        moments = np.empty((len(sums), d + 1, d + 1))
        moments[:, i, j] = moments[:, j, i] = sums / sums[:, :1]
        means = moments[:, 0, 1:]
        covariances = moments[:, 1:, 1:] - means[:, :, None] * means[:, None, :]
        floor = _LEAST_VARIANCE + 1e-9 * np.trace(moments, axis1=1, axis2=2)[:, None, None]
        return cls(sums[:, 0] / sums[:, 0].sum(), means, covariances + floor * np.eye(d))

    def sums(self) -> Array:
        """The mean monomials of each component."""
        d = self.means.shape[1]
        padded = np.hstack([np.ones((len(self.means), 1)), self.means])
        moments = padded[:, :, None] * padded[:, None, :]
        moments[:, 1:, 1:] += self.covariances
        return np.asarray(moments[:, *_upper(d + 1)])

    @cached_property
    def form(self) -> Array:
        """For each component, the multiples of the monomials in its weighted log density."""
        count, d = self.means.shape
        precisions = np.linalg.inv(self.covariances)
        pulled = np.einsum("kij,kj->ki", precisions, self.means)
        log_volumes = np.linalg.slogdet(2 * np.pi * self.covariances)[1]
        form = np.empty((count, d + 1, d + 1))
        form[:, 0, 0] = np.log(self.weights) - (np.sum(pulled * self.means, 1) + log_volumes) / 2
        form[:, 0, 1:] = pulled
        form[:, 1:, 1:] = -precisions * (1 - np.eye(d) / 2)
        return np.asarray(form[:, *_upper(d + 1)])

    def explain(self, terms: Array) -> tuple[Array, Array]:
        """The log density at rows given by their monomials, and each component's share of it."""
        log_density, shares = _summed(self.form @ terms)
        return log_density, (shares / shares.sum(axis=0)).astype(np.float64)

    def refitted(
        self, terms: Array, steps: int, prior: Array | None = None, weights: Array | None = None
    ) -> GaussianMixture:
        """Expectation-maximisation, with `prior` added to the sums of monomials."""
        mixture, d, before = self, self.means.shape[1], -np.inf
        weights = np.ones(terms.shape[1]) if weights is None else weights
        for _ in range(steps):
            log_density, shares = mixture.explain(terms)
            if abs(before - log_density.mean()) < _EM_TOLERANCE * d:
                break
            before, sums = log_density.mean(), weighted_products(shares, weights, terms)
            if prior is None:
                # A few imagined rows at each mean keep a small component from collapsing.
                typical = np.exp(
                    mixture.weights @ np.log(np.diagonal(mixture.covariances, 0, 1, 2))
                )
                spread = np.broadcast_to(np.diag(typical), mixture.covariances.shape)
                sums += GaussianMixture(mixture.weights, mixture.means, spread).sums()
            else:
                sums += prior
            mixture = GaussianMixture.from_sums(sums, d)
        return mixture

    def split(self, count: int, x: Array, terms: Array) -> GaussianMixture:
        """With `count` components, the least Gaussian ones being cut in two."""
        shares = self.explain(terms)[1]
        cuts = [
            _best_cut(x, share, *each)
            for share, *each in zip(shares, self.means, self.covariances, strict=True)
        ]
        chosen = np.argsort([-gain for gain, _ in cuts])[: count - len(shares)]
        sides = np.array([cuts[k][1] for k in chosen])
        parted = shares[chosen] * sides
        shares[chosen] -= parted
        parents = np.append(np.arange(len(shares)), chosen)
        sums = np.vstack([shares, parted]) @ terms.T + self.sums()[parents]
        return GaussianMixture.from_sums(sums, x.shape[1])


def _best_cut(x: Array, share: Array, mean: Array, covariance: Array) -> tuple[float, Mask]:
    """The cut along which a component is most skewed or two-humped, or else into core and halo."""
    values, axes = np.linalg.eigh(covariance)
    white = (x - mean) @ (axes / np.sqrt(values))
    size, d = share.sum() + 1e-9, x.shape[1]
    squared = np.einsum("ij,ij->i", white, white)
    fourth = (white * (share * squared)[:, None]).T @ white
    directions = np.hstack([np.eye(d), np.linalg.eigh(fourth)[1], (axes * np.sqrt(values)).T])
    along = white @ (directions / np.linalg.norm(directions, axis=0))
    square = along * along
    skew, excess = share @ (square * along) / size, share @ (square * square) / size - 3
    # Jarque and Bera's terms, in which only a flat or two-humped shape counts as kurtosis.
    gains = size * (np.minimum(skew**2, 2) / 12 + np.minimum(excess, 0) ** 2 / 12)
    halo = size * min(max(share @ squared**2 / size / (d * (d + 2)) - 1, 0), 1) ** 2 * d / 4
    if halo > gains.max():
        return float(halo), squared > d
    return float(gains.max()), along[:, np.argmax(gains)] > 0


def fit_mixture(x: Array) -> GaussianMixture:
    """Components are added while each parameter earns its price in log likelihood."""
    terms, (n, d) = monomials(x), x.shape
    price = _PRICE_OF_A_PARAMETER * len(terms)  # of a component
    best = mixture = GaussianMixture.from_sums(terms.sum(axis=1)[None], d)
    record, failures = mixture.explain(terms)[0].sum() - price, 0
    for count in _COUNTS:
        if failures >= _MOST_FAILURES or count * _ROWS_A_COLUMN_A_COMPONENT * (d + 1) > n:
            break
        mixture = mixture.split(count, x, terms).refitted(terms, _EM_STEPS)
        score = mixture.explain(terms)[0].sum() - price * count
        # One that earned not even half its price ends the search.
        failures += 1 + (score < record - price * (count - len(best.weights)) / 2)
        if score > record:
            best, record, failures = mixture, score, 0
    return best.refitted(terms, _EM_STEPS)


@dataclass(frozen=True)
class MixtureRatios:
    pairs: list[list[GaussianMixture]]

    def __call__(self, x: Array) -> Array:
        forms = np.array([each.form for pair in self.pairs for each in pair]).swapaxes(0, 1)
        logs = _summed(np.tensordot(forms, monomials(x), 1))[0]
        return np.asarray(logs[::2] - logs[1::2])


def adapted_ratios(pooled: GaussianMixture, x: Array, target: Target) -> MixtureRatios:
    """Three ratios: the samples differ in weights alone, in means too, or freely."""
    d, terms = x.shape[1], monomials(x)
    fits = []
    for side in (target.halves, ~target.halves):
        own, weights = terms.compress(side, axis=1), target.weights[side]
        near = pooled.refitted(
            own, _NEAR_STEPS, pooled.sums() * np.dot(_NEAR_ROWS, (1, d)), weights
        )
        sums = weighted_products(pooled.explain(own)[1], weights, own) + pooled.sums()
        counted = GaussianMixture.from_sums(sums, d)
        free = near.refitted(own, _FREE_STEPS, pooled.sums() * np.dot(_FREE_ROWS, (1, d)), weights)
        fits.append((counted, near, free))
    (p, near_p, free_p), (q, near_q, free_q) = fits
    within = (
        p.weights[:, None, None] * near_p.covariances
        + q.weights[:, None, None] * near_q.covariances
    ) / (p.weights + q.weights)[:, None, None]
    pairs = [
        [GaussianMixture(each.weights, pooled.means, pooled.covariances) for each in (p, q)],
        [GaussianMixture(each.weights, each.means, within) for each in (near_p, near_q)],
        [free_p, free_q],
    ]
    return MixtureRatios(pairs)
