"""Score the entrants of one measure, with a paired bootstrap over the repeats.

An array of scores has a row for each entrant: its observed score, and then one for each resample.
"""

from __future__ import annotations

import warnings
import zlib

import numpy as np
import pandas as pd

from divbench.contracts import Array, Indices, Mask, Scoring
from divbench.report.results import PROBLEM

_RESAMPLES = 400
# Beyond this many repeats, blocks of them are resampled: as good, and far cheaper.
_MOST_BLOCKS = 100
_STANDARD_ERRORS_OF_A_SHIFT = 4
# Scores closer than this differ by rounding alone.
_RELATIVE_NOISE, _ABSOLUTE_NOISE = 1e-6, 1e-14


class Bootstrap:
    """Resamples each problem once, so that any choice of problems is then cheap to score.

    `cells` has a row for each entrant and draw, in that order, as `finished` has an element.
    `problem_of_draw` points into `problems`. `sign` is that of the step to a worse score.

    A problem's resamples depend on its name alone, so a choice scores just as its cells would by
    themselves. `repeats` counts each problem's scored draws.
    """

    def __init__(
        self,
        scoring: Scoring,
        sign: int,
        cells: pd.DataFrame,
        finished: Mask,
        problems: pd.DataFrame,
        problem_of_draw: Indices,
    ) -> None:
        self.scoring, self._sign = scoring, sign
        frame = _terms(scoring, cells, finished)
        self._names = list(map(str, frame.columns))
        terms = frame.reindex(cells.index).to_numpy(float).T.reshape(-1, *finished.shape)
        scored = (finished & ~np.isnan(terms).all(axis=0)).any(axis=0)
        self.repeats = np.bincount(problem_of_draw[scored], minlength=len(problems))
        means = []
        for problem, key in enumerate(problems[PROBLEM].itertuples(index=False)):
            draws = scored & (problem_of_draw == problem)
            own = self._with_the_worst(terms[:, :, draws], finished[:, draws])
            means.append(_resampled_means(own, "/".join(map(str, key))))
        self._means = np.stack(means)  # (problem, term, entrant, as observed and each resample)

    def scores(self, problems: Mask, entrants: Indices) -> Array:
        """On problems that all count."""
        if not problems.any():
            return np.full((len(entrants), 1 + _RESAMPLES), np.nan)
        means = np.moveaxis(self._means[problems][:, :, entrants], 0, -1)
        count = int(problems.sum())
        if self.repeats[problems].min() == 1:  # it says nothing of its spread, but problems may
            drawn = np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))
            means[:, :, 1:] = means[:, :, 0, drawn] if count > 1 else np.nan
        values = self._combine(means)
        return np.hstack([values[:, :1], _centred(values[:, 1:], values[:, :1])])

    def _combine(self, means: Array) -> Array:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # gaps are NaN
            return np.array(self.scoring.combine(dict(zip(self._names, means, strict=True))))

    def _with_the_worst(self, terms: Array, finished: Mask) -> Array:
        """One problem's terms. Its worst cell stands in where there is no naive answer."""
        unanswered = ~finished & np.isnan(terms).all(axis=0)
        if not unanswered.any():
            return terms
        losses = self._sign * self._combine(terms[..., None])
        worst = np.where(finished & ~np.isnan(losses), losses, -np.inf).argmax()
        return np.where(unanswered, terms.reshape(len(terms), -1)[:, worst, None, None], terms)


def gaps(better: Array, worse: Array) -> Array:
    """`worse - better`, or 0 where that is rounding noise."""
    with np.errstate(invalid="ignore"):  # both may be infinite
        same = np.isclose(better, worse, _RELATIVE_NOISE, _ABSOLUTE_NOISE)
        return np.where(same, 0, worse - better)


def intervals(resampled: Array) -> Array:
    """The lower and the upper 95% ends along the last axis, which may have gaps."""
    return _quantiles(resampled, (0.025, 0.975))


def _terms(scoring: Scoring, cells: pd.DataFrame, finished: Mask) -> pd.DataFrame:
    """Those of the finished cells, and of the naive answer in the place of the others."""
    if not finished.any():
        return pd.DataFrame({"nothing": []})
    answers = cells[finished.ravel()]
    entrant, draw = np.nonzero(~finished & finished.any(axis=0))
    if scoring.naive and len(draw):
        # Another entrant's cell on the same draw has the truth.
        width, missing = finished.shape[1], np.ravel_multi_index((entrant, draw), finished.shape)
        others = cells.iloc[finished.argmax(axis=0)[draw] * width + draw].set_axis(missing)
        naive = scoring.naive(others.assign(entrant=cells["entrant"].iloc[missing]))
        answers = pd.concat([answers, naive])
    return scoring.terms(answers)


def _resampled_means(terms: Array, name: str) -> Array:
    rng = np.random.default_rng(zlib.crc32(name.encode(errors="replace")))
    repeats = terms.shape[-1]
    blocks = int(np.clip(repeats, 1, _MOST_BLOCKS))
    # Drawing one fewer than there are undoes the bootstrap's narrowness with few repeats.
    drawn = rng.multinomial(max(blocks - 1, 1), np.full(blocks, 1 / blocks), _RESAMPLES)
    weights = np.vstack([np.ones(blocks), drawn]).T[np.arange(repeats) % blocks]
    known = ~np.isnan(terms)
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(np.where(known, terms, 0) @ weights / (known @ weights))


def _centred(resampled: Array, observed: Array) -> Array:
    """Resampling few repeats shifts a score that is not a plain mean: keep only the spread.

    Positive scores are scaled, so that an error's range cannot pass 0. A shift within the
    resamples' own noise stays, or scores with few values, such as rates, would lose their ties.
    """
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # gaps are NaN
        shift = np.abs(np.nanmean(resampled, axis=1, keepdims=True) - observed)
        noise = np.nanstd(resampled, axis=1, keepdims=True) / np.sqrt(_RESAMPLES)
        median = _quantiles(resampled, (0.5,)).T
        positive = (median > 0) & (observed >= 0)
        centred = np.where(positive, resampled * (observed / median), resampled + observed - median)
    return np.where(shift > _STANDARD_ERRORS_OF_A_SHIFT * noise, centred, resampled)


def _quantiles(values: Array, shares: tuple[float, ...]) -> Array:
    last = np.maximum((~np.isnan(values)).sum(axis=-1) - 1, 0)
    places = np.rint(last[..., None] * np.array(shares)).astype(int)
    return np.take_along_axis(np.sort(values), places, axis=-1).T
