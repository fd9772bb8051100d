"""Choose test rows that are as hard to classify as the table is under cross-validation.

Cheap probe classifiers are cross-validated, which gives each row a vector of losses. Test rows are
chosen to match the table's mean of those vectors. Removing them changes the probes, so the probes
are then trained on the actual split, and what remains of the mismatch is corrected by a few swaps.
"""

from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from scipy.special import expit

from divbench._support.errors import NotApplicable
from divbench.api.splitting import matching, probes
from divbench.contracts import Array, Indices
from divbench.learn.stratified import random_folds, random_rows

MOST_CLASSES = 200

_PROBE_FITS = 24
_MANY_ROWS = 20_000  # beyond this, one pass of cross-validation has to do
_STARTS, _CORRECTIONS = 2, 12
_TREE_WEIGHT = 4  # the trees count as this many of the other probes
_SOFTNESS = 0.15  # of the soft loss, as a share of the median size of a probe's margins


def _margins(scores: Array, y: Indices) -> Array:
    """The score of each row's own class less that of the best other."""
    own = y[:, None] == np.arange(scores.shape[1])
    return np.asarray(scores[own] - np.where(own, -np.inf, scores).max(axis=1))


def _softness(margins: Array) -> Array:
    return np.asarray(_SOFTNESS * np.median(np.abs(margins), axis=0) + 1e-12)


def _losses(margins: Array, softness: Array) -> Array:
    """Two columns for each probe: whether it errs, and a smooth version that sees near misses."""
    return np.hstack([margins <= 0, expit(-margins / softness)])


class _Panel:
    """The probes that are cheap to refit, and each row's mean `losses` under cross-validation."""

    def __init__(
        self, members: list[probes.Probe], y: Indices, folds: int, rng: np.random.Generator
    ) -> None:
        self._members, self._y = members, y
        passes = []
        for _ in range(1 if len(y) > _MANY_ROWS else max(_PROBE_FITS // folds, 1)):
            parts = random_folds(y, folds, rng)
            margins = np.vstack([self._margins(part) for part in parts])
            passes.append(margins[np.argsort(np.concatenate(parts))])
        self._softness = _softness(np.vstack(passes))
        self.losses: Array = np.mean([_losses(each, self._softness) for each in passes], axis=0)

    def losses_when_held_out(self, test: Indices) -> Array:
        return _losses(self._margins(test), self._softness)

    def _margins(self, held: Indices) -> Array:
        labels = self._y[held]
        return np.column_stack([_margins(s, labels) for each in self._members for s in each(held)])


@dataclass(frozen=True)
class _Trial:
    """Test rows, their features under the probes trained without them, and the squared mismatch."""

    test: Indices
    observed: Array
    mismatch: float


def difficulty_rows(
    X: Array, y: Indices, count: int, rng: np.random.Generator, *, basic: bool = False
) -> Indices:
    """`count` test rows of standardised X. `basic` does without trees and kernel machines."""
    if y.max() == 0:
        return matching.kernel_rows(X, y, count, rng)
    if y.max() >= MOST_CLASSES:
        raise NotApplicable(
            f"the method 'difficulty' takes up to {MOST_CLASSES} classes, not {y.max() + 1:,};"
            " use the method 'kernel'"
        )
    members = probes.basic_probes(X, y, rng) + ([] if basic else probes.kernel_ridges(X, y, rng))
    panel = _Panel(members, y, int(np.clip(round(len(y) / count), 2, 10)), rng)
    losses, refitted = panel.losses, panel.losses.shape[1]
    if not basic:
        margins = _margins(probes.tree_votes(X, y, rng), y)[:, None]
        losses = np.hstack([losses, *[_losses(margins, _softness(margins))] * _TREE_WEIGHT])
    target, scale = losses.mean(axis=0), np.sqrt(losses.shape[1])
    places = _places(X, y, losses.mean(axis=1), rng)
    features = np.hstack([(losses - target) / scale, places], dtype=np.float32)

    def tried(test: Indices) -> _Trial:
        actual = np.hstack([panel.losses_when_held_out(test), losses[test, refitted:]])
        observed = (actual - target) / scale
        return _Trial(test, observed, float(np.sum(observed.sum(axis=0) ** 2)))

    starts = (random_rows(y, count, rng) for _ in range(_STARTS))
    trials = [tried(matching.improve(start, y, features, rng)) for start in starts]
    best = min(trials, key=attrgetter("mismatch"))
    for _ in range(_CORRECTIONS):
        corrected = features.copy()
        corrected[best.test, : len(target)] = best.observed
        # Every swap changes the probes again, so only the few that gain much are worth making.
        least_gain = float(np.clip(0.07 * best.mismatch, 1e-4, 0.5))
        trial = tried(matching.improve(best.test, y, corrected, rng, least_gain))
        best = min(best, trial, key=attrgetter("mismatch"))
    return best.test


def _places(X: Array, y: Indices, difficulty: Array, rng: np.random.Generator) -> matching.Features:
    """Features that spread the test rows over each class, above all where the probes disagree.

    A classifier unlike the probes draws its boundary elsewhere in those regions.
    """
    features = matching.fourier_features(X, y, np.full(192, 0.5), rng)
    features *= np.sqrt(0.01 + 0.5 * difficulty * (1 - difficulty))[:, None]
    return matching.centre_by_class(features, y)
