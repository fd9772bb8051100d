"""`bayes-auto`: bounds on the Bayes error, read from a stack of cross-fitted classifiers.

The upper bound is the stack's counted error, plus its sampling noise. For the lower, let I be the
most information that unlimited rows are likely to reveal. The held-out probabilities p are
sharpened until their entropy is H(y) - I, and the bound is the error that they then expect,
E[1 - max over k of p(k)]. The estimate is the same at the likeliest I.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from divbench import BayesError, Context, NotApplicable, Sample, learn
from divbench.contracts import Array, Indices
from divbench.toolkit import Caveat, error_rate, wilson

_Z = 1.645  # for one side, at 95%
_Z_OF_INFORMATION = 1.96  # wider, as the error is read off probabilities that are noisy too
_MOST_CLASSES = 200
_STRETCHES, _ROWS_TO_STRETCH, _RESHARING_STEPS = np.geomspace(30, 0.05, 40), 4000, 3
# A fit that found nothing has nothing to stretch, so noise of this size stands for what it missed.
_FAINT = 0.02
# Worth a caveat: few subjects, columns for each unit, and the share of the error forecast to go.
_FEW_SUBJECTS, _WIDE, _LARGE_SHARE = 20, 0.7, 0.3
# Where a class's model has many free parameters, a forecast may be off by this multiple of itself.
_MANY_PARAMETERS, _DOUBT_OF_A_FORECAST = 50.0, 4.0
_UNNOTICED_GAIN = 4.0  # in log likelihood


def stacked_bounds(X: Sample, y: Indices, context: Context) -> BayesError:
    if y.max() >= _MOST_CLASSES:
        raise NotApplicable(
            f"{y.max() + 1:,} classes are past the limit of {_MOST_CLASSES} for bayes-auto; merge"
            " some, or use dp-mst"
        )
    fit = learn.cross_fit(X, learn.Classes(y), context)
    information, by_unit = fit.information, replace(X, subjects=fit.units)
    shares = np.bincount(y, X.weights, fit.predictions.shape[1])
    answers = fit.predictions.argmax(axis=1), np.full(len(y), shares.argmax())
    fitted, guessed = (error_rate(each != y, by_unit) for each in answers)
    (reached, rows), is_guess = min(fitted, guessed), guessed < fitted

    # Folds share their training rows, which up to doubles the variance of an unstable fit's error
    # (Bengio and Grandvalet 2004). It is unstable as far as its gain is in doubt.
    doubt = 1 - information.low / information.value if information.value else 1
    upper = min(wilson(*fitted, _Z * math.hypot(1, doubt))[1], wilson(*guessed, _Z)[1])
    upper = min(upper, 1 - 1 / len(shares))
    entropies, errors = _error_by_entropy(fit.predictions, X.weights, shares / shares.sum())
    left = information.most - np.array([_most_information(fit, len(shares)), information.value])
    least, likely = np.interp(left, entropies, errors).tolist()
    # The information takes the classes' shares as known, and the count allows for their noise.
    lower = min(least, wilson(reached, rows, _Z)[0])
    estimate = min(likely, reached, upper)

    caveats, noise = [], wilson(reached, rows)[1] - reached
    if (columns := len(X.columns)) > _WIDE * (units := fit.pool.unit_count):
        noun = "rows" if X.subjects is None else "subjects"
        caveats += [f"{columns:,} columns are many for {units:,} {noun}, and may hide a pattern"]
    if information.is_unfinished or reached - likely > max(noise, _LARGE_SHARE * reached):
        caveats += ["the fit has not settled, so more rows may bring the error far lower"]
    if X.subjects is not None and (subjects := len(np.unique(X.subjects))) < _FEW_SUBJECTS:
        caveats += [f"{subjects} subjects are few, so the bounds are far apart"]
    return BayesError(
        lower,
        upper,
        lower_interval=(max(lower - noise, 0.0), min(lower + noise, 1.0)),
        upper_interval=(max(upper - noise, 0.0), min(upper + noise, 1.0)),
        estimate=estimate,
        reached=reached,
        predictions=answers[is_guess],
        predict=lambda new: (
            np.full(len(new), shares.argmax()) if is_guess else fit.predict(new).argmax(axis=1)
        ),
        warnings=tuple(map(Caveat, caveats)),
    )


def _most_information(fit: learn.CrossFit, classes: int) -> float:
    """The likeliest, plus an allowance for noise, the forecast and a faint pattern.

    The interval of `fit.information` doubts every forecast alike. But with few free parameters,
    what a fit has yet to learn follows from its optimism, however noisy the labels. It is a model
    that keeps finding new terms whose forecast is a guess.
    """
    information, progress = fit.information, fit.progress
    if information.is_unfinished or fit.pool.design.are_too_few:
        return information.most
    rows, parameters = progress.rows, progress.optimism * progress.rows
    noise = math.hypot(fit.standard_error(fit.log_likelihoods), math.sqrt(parameters + 2) / rows)
    intricacy = 1 - 1 / (1 + (parameters / (classes - 1) / _MANY_PARAMETERS) ** 2)
    forecast = _DOUBT_OF_A_FORECAST * intricacy * information.correction
    faint = (_UNNOTICED_GAIN + math.sqrt(2 * len(fit.pool.table.columns))) / rows
    in_rare_values = progress.most_unseen - progress.unseen
    return (
        information.value + math.hypot(_Z_OF_INFORMATION * noise, forecast, faint) + in_rare_values
    )


def _error_by_entropy(probabilities: Array, weights: Array | None, shares: Array) -> Array:
    """Rising mean entropies of the sharpened probabilities, and the error expected at each."""
    # Evenly spaced in an order that does not depend on the rows'.
    order = np.lexsort(probabilities.T)
    mass = np.cumsum(np.ones(len(order)) if weights is None else weights[order])
    count = min(len(order), _ROWS_TO_STRETCH)
    chosen = order[np.searchsorted(mass, (np.arange(count) + 0.5) / count * mass[-1])]
    tiny = np.finfo(float).tiny
    prior = np.log(shares + tiny)
    scores = np.log(probabilities[chosen] + tiny) - prior
    scores += np.random.default_rng(0).normal(scale=_FAINT, size=scores.shape)
    curve = [(0.0, 0.0)]
    for stretch in (*_STRETCHES, 0):
        logs = learn.log_softmax(prior + stretch * scores)
        for _ in range(_RESHARING_STEPS):  # so that the classes keep their shares
            logs = learn.log_softmax(logs + prior - np.log(np.exp(logs).mean(axis=0) + tiny))
        sharpened = np.exp(logs)
        curve.append((-np.sum(sharpened * logs) / count, 1 - sharpened.max(axis=1).mean()))
    return np.maximum.accumulate(curve).T
