"""Choose test rows that are as hard to predict as the table is under cross-validation.

Cheap probe models are cross-validated, which gives each row a vector of losses. Test rows are
chosen to match the table's mean of those vectors. Removing them changes the probes, so the probes
are then trained on the actual split, and what remains of the mismatch is corrected by a few swaps.
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from scipy.special import expit

from divbench import Context, NotApplicable
from divbench.contracts import Array, Indices, Labels
from divbench.toolkit import Routine, count_of, random_folds, random_rows, standardised, strata
from divbench_builtin.splitters import herding, probes

_MOST_CLASSES = 200
_FEWEST_ROWS = 20  # with fewer, the probes show nothing
_PROBE_FITS = 24
_MANY_ROWS = 20_000  # beyond this, one pass of cross-validation has to do
_STARTS, _CORRECTIONS = 2, 12
_TREE_WEIGHT = 4  # the trees count as this many of the other probes
_SOFTNESS = 0.15  # of the soft loss, as a share of the median size of a probe's margins
# These give a number's squared and absolute errors about the spread of a 0/1 loss.
_SQUARE_WEIGHT, _ABSOLUTE_WEIGHT = 0.25, 0.5
_LEAST_GAIN, _SHARE_TO_GAIN = (1e-4, 0.5), 0.07  # of a swap in a correction
_PLACE_WIDTHS = np.full(192, 0.5)


def _margins(scores: Array, y: Labels) -> Array:
    """The score of each row's own class less that of the best other; for a number, its residual."""
    if y.dtype.kind == "f":
        return np.asarray(y - scores[:, 0])
    own = y[:, None] == np.arange(scores.shape[1])
    return np.asarray(scores[own] - np.where(own, -np.inf, scores).max(axis=1))


def _loss_function(margins: Array, y: Labels) -> Callable[[Array], Array]:
    """It gives two columns for each probe, in units that suit these `margins`.

    They are whether the probe errs, and a smooth version that sees near misses; or for a number,
    its squared and its absolute error.
    """
    if y.dtype.kind == "f":
        rms = np.sqrt(np.mean(margins**2, axis=0)) + 1e-12
        return lambda m: np.hstack(
            [_SQUARE_WEIGHT * (m / rms) ** 2, _ABSOLUTE_WEIGHT * abs(m / rms)]
        )
    softness = _SOFTNESS * np.median(np.abs(margins), axis=0) + 1e-12
    return lambda m: np.hstack([m <= 0, expit(-m / softness)])


class _Panel:
    """The probes that are cheap to refit, and each row's mean `losses` under cross-validation."""

    def __init__(
        self, models: list[probes.Probe], y: Labels, folds: int, rng: np.random.Generator
    ) -> None:
        self._models, self._y = models, y
        passes = []
        for _ in range(1 if len(y) > _MANY_ROWS else max(_PROBE_FITS // folds, 1)):
            parts = random_folds(strata(y), folds, rng)
            margins = np.vstack([self._margins(part) for part in parts])
            passes.append(margins[np.argsort(np.concatenate(parts))])
        self._loss = _loss_function(np.vstack(passes), y)
        self.losses: Array = np.mean([self._loss(each) for each in passes], axis=0)

    def losses_when_held_out(self, test: Indices) -> Array:
        return self._loss(self._margins(test))

    def _margins(self, held: Indices) -> Array:
        labels = self._y[held]
        return np.column_stack([_margins(s, labels) for each in self._models for s in each(held)])


@dataclass(frozen=True)
class _Trial:
    """Test rows, their features under the probes trained without them, and the squared mismatch."""

    test: Indices
    observed: Array
    mismatch: float


def difficulty_rows(
    X: Array, y: Labels, share: float, context: Context, *, basic: bool = False
) -> Indices:
    """The test rows of standardised X. `basic` does without trees and kernel machines."""
    rng, classes, count = context.rng, strata(y), count_of(share, len(y))
    if not classes.any() or len(y) < _FEWEST_ROWS:
        return herding.kernel_rows(X, classes, share, rng)
    if classes.max() >= _MOST_CLASSES:
        raise NotApplicable(
            f"the method 'difficulty' takes up to {_MOST_CLASSES} classes, not {y.max() + 1:,};"
            " use the method 'kernel'"
        )
    context.warn(Routine("the split read every label, so it is not an untouched final test set"))
    y = standardised(y, negligible=0) if y.dtype.kind == "f" else y
    models = probes.basic_probes(X, y, rng) + ([] if basic else probes.kernel_ridges(X, y, rng))
    panel = _Panel(models, y, int(np.clip(round(len(y) / count), 2, 10)), rng)
    losses, refitted = panel.losses, panel.losses.shape[1]
    if not basic:
        margins = _margins(probes.tree_votes(X, y, rng), y)[:, None]
        losses = np.hstack([losses, *[_loss_function(margins, y)(margins)] * _TREE_WEIGHT])
    target, scale = losses.mean(axis=0), np.sqrt(losses.shape[1])
    places = _places(X, classes, np.minimum(losses.mean(axis=1), 1), rng)
    features = np.hstack([(losses - target) / scale, places], dtype=np.float32)

    def tried(test: Indices) -> _Trial:
        actual = np.hstack([panel.losses_when_held_out(test), losses[test, refitted:]])
        observed = (actual - target) / scale
        return _Trial(test, observed, float(np.sum(observed.sum(axis=0) ** 2)))

    starts = (random_rows(classes, count, rng) for _ in range(_STARTS))
    trials = [tried(herding.improve(start, classes, features, rng)) for start in starts]
    best = min(trials, key=attrgetter("mismatch"))
    for _ in range(_CORRECTIONS):
        corrected = features.copy()
        corrected[best.test, : len(target)] = best.observed
        # Every swap changes the probes again, so only the few that gain much are worth making.
        least_gain = float(np.clip(_SHARE_TO_GAIN * best.mismatch, *_LEAST_GAIN))
        trial = tried(herding.improve(best.test, classes, corrected, rng, least_gain))
        best = min(best, trial, key=attrgetter("mismatch"))
    return best.test


def _places(X: Array, y: Indices, difficulty: Array, rng: np.random.Generator) -> herding.Features:
    """Features that spread the test rows over each class, above all where the probes disagree.

    A model unlike the probes draws its boundary elsewhere in those regions.
    """
    features = herding.fourier_features(X, y, _PLACE_WIDTHS, rng)
    features *= np.sqrt(0.01 + 0.5 * difficulty * (1 - difficulty))[:, None]
    return herding.centre_by_class(features, y)
