"""Critics that take one summary of Y to be a guess from X, plus noise of any shape."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter1d
from sklearn.ensemble import HistGradientBoostingRegressor

from divbench.contracts import Indices
from divbench_builtin.information.auto.matching import Critic, Floats

# The noise's density is tabulated this many spreads either way, with widths counted in bins.
_REACH, _BINS, _WIDTHS = 12.0, 2400, np.geomspace(1, 64, 9)
_TAIL_ROWS = 4
_LEAST_SPREAD, _LEAST_SPREAD_SHARE = 1e-3, 0.05


def noise_critic(
    guess: Floats, target: Floats, training: Indices, spread: Floats | float = 1.0
) -> Critic:
    """The log density of (target - guess) / spread, by a kernel estimate."""
    spread = spread * (np.abs((target - guess) / spread)[training].mean() + _LEAST_SPREAD)
    slope = np.broadcast_to(_BINS / (2 * _REACH) / spread, guess.shape)

    def bins(rows: Indices, targets: Floats) -> Indices:
        found = (targets - guess[rows, None]) * slope[rows, None] + _BINS / 2
        return np.asarray(found.clip(0, _BINS - 1).astype(np.intp))

    counts = np.bincount(bins(training, target[training, None]).ravel(), minlength=_BINS)
    table = _log_density(counts.astype(np.float64)).astype(np.float32)
    return lambda rows: table[bins(rows, target[rows])]


def _log_density(counts: Floats) -> Floats:
    """At the width of the best leave-one-out likelihood, with a few rows as Cauchy tails."""
    tails = 1 / (1 + np.linspace(-_REACH, _REACH, _BINS) ** 2)
    tails *= _TAIL_ROWS / tails.sum()
    fits = []
    for width in _WIDTHS:
        smooth = gaussian_filter1d(counts, width)
        others = np.maximum(smooth - 1 / (width * np.sqrt(2 * np.pi)), 0)
        fits.append((counts @ np.log(others + tails), smooth))
    return np.asarray(np.log(max(fits, key=lambda fit: fit[0])[1] + tails))


def tree_critic(
    columns: Floats, guess: Floats, target: Floats, training: Indices, rng: np.random.Generator
) -> Critic:
    """Boosted trees improve the guess, and then predict the size of its error."""
    inputs = np.column_stack([guess, columns])

    def predicted(values: Floats) -> Floats:
        trees = HistGradientBoostingRegressor(
            learning_rate=0.15,
            max_leaf_nodes=8,
            max_bins=63,
            l2_regularization=5,
            early_stopping=True,
            validation_fraction=0.15,
            n_iter_no_change=5,
            random_state=int(rng.integers(2**31)),
        )
        return np.asarray(trees.fit(inputs[training], values[training]).predict(inputs))

    guess = guess + predicted(target - guess)
    errors = np.abs(target - guess) + _LEAST_SPREAD
    errors /= errors[training].mean()
    spread = np.maximum(predicted(np.sqrt(errors)) ** 2, _LEAST_SPREAD_SHARE)
    return noise_critic(guess, target, training, spread)
