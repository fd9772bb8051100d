"""The fit of two samples' density ratio, and a score for each row that was given."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.context import Context
from divbench.contracts import RatioFit
from divbench.data.frames.inputs import read_samples
from divbench.data.matched import Matched
from divbench.data.sample import Sample

DEFAULT_RATIO = "auto"


def read_given(p: Any, q: Any, subject: Any, serial: bool, missing: str, seed: int) -> Matched:
    rng = Context(seed).generator("missing")
    # The scores follow the rows as they are passed, wherever a `Sample` has them from.
    p, q = (replace(e, rows=np.arange(len(e))) if isinstance(e, Sample) else e for e in (p, q))
    return read_samples({"P": p, "Q": q}, missing=missing, subject=subject, serial=serial, rng=rng)


@dataclass(frozen=True)
class Scored:
    """The samples as `read`, the same as `fitted` once copies had gone, and their fit."""

    read: Matched
    fitted: Matched
    fit: RatioFit

    def log_ratios(self, lengths: tuple[int, int]) -> tuple[Array, Array]:
        """Out of fold, for inputs of these lengths; NaN for a row that was never read.

        A copy gets the score of the equal row that stayed, as the other folds' models saw that.
        """
        scores = np.empty(len(self._kept))
        scores[self._kept] = np.append(self.fit.p, self.fit.q)
        if not self._kept.all():
            by_id = np.full(self._ids.max() + 1, np.nan)
            by_id[self._ids[self._kept]] = scores[self._kept]
            scores[~self._kept] = by_id[self._ids[~self._kept]]
        found = np.full(lengths[0], np.nan), np.full(lengths[1], np.nan)
        for own, sample, part in zip(
            found, self.read.samples, self.read.parted(scores), strict=True
        ):
            if len(unmatched := np.flatnonzero(np.isnan(part))):  # equal but for rounding error
                part[unmatched] = self.fit.log_ratio(sample.take(unmatched))
            own[sample.rows] = part
        return found

    def p_without_repeats(self) -> Sample:
        """P without the copies of its own rows, but with the rows that it shares with Q."""
        p, keep = self.read.samples[0], self.read.parted(self._kept)[0].copy()
        if keep.all():
            return p
        ids = self._ids[: len(p)]
        first = np.unique(ids, return_index=True)[1]
        keep[first[~np.isin(ids[first], ids[keep])]] = True
        return p.take(keep)

    @cached_property
    def _kept(self) -> Mask:
        pairs = zip(self.read.samples, self.fitted.samples, strict=True)
        return np.concatenate([np.isin(read.rows, fitted.rows) for read, fitted in pairs])

    @cached_property
    def _ids(self) -> Indices:
        """Equal for equal rows."""
        frames = (pd.DataFrame(each.values + 0.0) for each in self.read.samples)
        hashes = [pd.util.hash_pandas_object(each, index=False).to_numpy() for each in frames]
        return np.unique(np.concatenate(hashes), return_inverse=True)[1]
