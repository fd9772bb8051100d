"""Samples as one matrix for an outside classifier, by a coding learnt on training rows alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from divbench._support.arrays import Array, Mask
from divbench._support.errors import NotApplicable
from divbench.data.arrangement import Arrangement
from divbench.data.sample import Sample
from divbench.learn.pooling import Pool
from divbench.learn.target_encoding import FEWEST_ROWS_OF_A_LEVEL, RareLevels

if TYPE_CHECKING:
    from divbench.learn.features import Encoder


@dataclass(frozen=True)
class Encoding:
    """Call it on a `Sample` for a finite matrix: a `view` of the `Encoder`, and `RareLevels`."""

    arrange: Arrangement
    encoder: Encoder
    view: str
    kept: Mask
    rare: RareLevels

    @classmethod
    def learn(
        cls, p: Sample, q: Sample, rng: np.random.Generator, view: str = "plain matrix"
    ) -> tuple[Encoding, Pool, Array]:
        """The encoding, the pool of both samples, and the matrix of the pool's rows."""
        from divbench.learn.features import MOST_INDICATORS, Encoder

        pool = training_pool(p, q, rng)
        encoder = Encoder(pool.sample, pool.in_p)
        matrix, of_category = encoder(pool.sample)[view], encoder.is_category[encoder.sources]
        kept = ~of_category | (matrix.sum(axis=0) >= FEWEST_ROWS_OF_A_LEVEL)
        rare, held_out = RareLevels.learn(pool, MOST_INDICATORS)
        encoding = cls(pool.arrange, encoder, view, kept, rare)
        return encoding, pool, _joined(matrix[:, kept], held_out)

    def __call__(self, rows: Sample) -> Array:
        rows = self.arrange(rows)
        return _joined(self.encoder(rows)[self.view][:, self.kept], self.rare(rows))


def training_pool(p: Sample, q: Sample, rng: np.random.Generator) -> Pool:
    """Of the rows that a fold leaves for a model to learn from."""
    try:
        return Pool.of(p, q, rng)
    except NotApplicable as error:
        raise NotApplicable(f"too few rows to train on: without a fold, {error}") from error


def _joined(matrix: Array, others: list[Array]) -> Array:
    """A constant table has no column, which no classifier takes."""
    joined = np.column_stack([matrix, *others])
    return joined if joined.size else np.zeros((len(joined), 1))
