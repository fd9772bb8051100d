"""From the stack's held-out chances to bounds on the Bayes error.

The upper bound is a counted error. For the lower, the chances are sharpened until their entropy is
the log loss that unlimited rows might bring, and the error that they then expect is read off.
"""

from __future__ import annotations

import math

import numpy as np

from divbench import Context, Sample, learn
from divbench.contracts import Array, BayesError, Indices
from divbench.toolkit import Caveat, effective_rows, wilson

# In standard errors. The upper bound needs fewer, as no classifier is quite the best.
_Z_ABOVE, _Z_BELOW = 1.645, 1.8
_Z_A_UNIT = 10.0  # on few units, the variance is itself poorly known
# A gain in log likelihood that a fit may miss altogether. Near guessing it is worth much error.
_UNNOTICED_GAIN = 3.0
# The counted error is noisier than the expected one, but needs no calibration.
_WEIGHT_OF_THE_COUNT = 0.4
_STRETCHES, _FAINT = np.geomspace(0.05, 30, 50), 0.02
_ROWS_TO_STRETCH, _RESHARING_STEPS = 4000, 3
# A fit is unsettled if the allowance for learning is this large, and this share of the error.
_LARGE_ALLOWANCE, _LARGE_SHARE = 0.01, 0.3
_WIDE = 0.7  # columns for each unit
_FEW_SUBJECTS = 20


def stacked_bounds(X: Sample, y: Indices, context: Context) -> BayesError:
    fit = learn.cross_fit(X, learn.Classes(y), context)
    y, counts, units = fit.target.y, np.bincount(fit.target.y), fit.pool.unit_count
    logits, log_shares = np.log(fit.predictions + 1e-300), np.log(counts / len(y))
    guessed = (y != counts.argmax()).astype(np.float64)
    answers = logits.argmax(axis=1), np.full(len(y), counts.argmax())
    predictions = min(answers, key=lambda each: np.mean(each != y))
    mistakes = (predictions != y).astype(np.float64)
    reached, rows = float(mistakes.mean()), effective_rows(mistakes, fit.units)
    loss, information = -float(fit.log_likelihoods.mean()), fit.information
    # Folds share their training rows, which up to doubles the variance of an unstable fit's error
    # (Bengio and Grandvalet 2004). It is unstable as far as half of the rows would undo its gain.
    gain = -float(log_shares[y].mean()) - loss
    shaky = information.correction + _UNNOTICED_GAIN / rows
    z = (_Z_ABOVE + _Z_A_UNIT / units) * math.sqrt(1 + shaky / max(gain, shaky))
    upper = min(
        wilson(reached, rows, z)[1],
        wilson(guessed.mean(), effective_rows(guessed, fit.units), _Z_ABOVE)[1],
    )
    upper = min(upper, 1 - 1 / len(counts))

    entropies, errors = _error_by_entropy(logits[:_ROWS_TO_STRETCH], log_shares)
    gains = 0, information.correction, max(information.high - gain, _UNNOTICED_GAIN / rows)
    expected = np.interp(loss - np.array(gains), entropies, errors)
    expected = np.maximum(expected + _WEIGHT_OF_THE_COUNT * (reached - expected[0]), 0)
    now, likely, least = map(float, expected)
    # Wald's margin, unlike Wilson's, reaches 0 where a handful of mistakes is all there is.
    noise = _Z_BELOW * math.sqrt(now * (1 - now) / rows)
    lower = min(max(likely - math.hypot(noise, likely - least), 0.0), reached)

    # A small difference in each of many columns can part the classes, and show in no fit.
    columns = len(fit.pool.sample.columns)
    lower /= 1 + (columns / units) ** 4

    doubts, noun = [], "rows" if units == len(y) else "subjects"
    if columns > _WIDE * units:
        doubts.append(
            f"{columns:,} columns are many for {units:,} {noun} and may hide a pattern, so the"
            " lower bound is cut towards 0"
        )
    if now - least > max(_LARGE_ALLOWANCE, _LARGE_SHARE * now):
        doubts.append(
            f"the fit has not settled: the error still falls with more {noun}, so the lower bound"
            " is cut towards 0 and the estimate may be too high"
        )
    if units < min(_FEW_SUBJECTS, len(y)):
        doubts.append(f"{units} subjects are few, so the bounds are far apart")

    noise = 1.96 * (wilson(reached, rows, 1)[1] - reached)
    return BayesError(
        lower,
        upper,
        lower_interval=(max(lower - noise, 0.0), min(lower + noise, 1.0)),
        upper_interval=(max(upper - noise, 0.0), min(upper + noise, 1.0)),
        estimate=min(max(likely, lower), reached),
        reached=reached,
        predictions=predictions,
        predict=lambda rows: fit.predict(rows).argmax(axis=1),
        warnings=tuple(map(Caveat, doubts)),
    )


def _error_by_entropy(logits: Array, prior: Array) -> tuple[Array, Array]:
    """Rising mean entropies of the stretched chances, and the error that they expect at each."""
    # A fit that found nothing has nothing to stretch, so faint noise stands for what it missed.
    logits = logits + np.random.default_rng(0).normal(scale=_FAINT, size=logits.shape)
    curve = [(0.0, 0.0)]
    for stretch in (*_STRETCHES[::-1], 0):
        logs = learn.log_softmax(prior + stretch * (logits - prior))
        for _ in range(_RESHARING_STEPS):  # so that the classes keep their shares
            logs = learn.log_softmax(logs + prior - np.log(np.exp(logs).mean(axis=0) + 1e-300))
        chances = np.exp(logs)
        curve.append((-np.sum(chances * logs) / len(logs), 1 - chances.max(axis=1).mean()))
    entropies, errors = np.maximum.accumulate(curve).T
    return entropies, errors
