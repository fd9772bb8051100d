"""The members of the stack, as fitted to one fold's training rows."""

from __future__ import annotations

import numpy as np

from divbench.contracts import Indices
from divbench_builtin.information.auto.canonical import Canonical, Student
from divbench_builtin.information.auto.matching import (
    Critic,
    Floats,
    Nearness,
    best_weights,
    in_blocks,
)
from divbench_builtin.information.auto.mixture import mixture_critic
from divbench_builtin.information.auto.network import network_critic
from divbench_builtin.information.auto.regression import noise_critic, tree_critic
from divbench_builtin.information.auto.sides import FARTHEST, Side
from divbench_builtin.information.auto.terms import summaries, telling_columns

_MOST_SUMMARIES, _MOST_MIXED = 24, 3
_BLOCKS_TO_SCALE_ON = 12
# A side with so few columns goes whole into the mixture, and into the network.
_COLUMNS_TO_MIX, _COLUMNS_TO_FEED = 2, 12


class Critics:
    """X is the side with more columns. Every fold gives equally many critics, in one order."""

    def __init__(self, x: Side, y: Side, training: Indices) -> None:
        self.x, self.y, self.training = x, y, training
        self.ranked = Canonical.of(x.broad_scores, y.broad_scores, training)
        self.plain = Canonical.of(x.broad_values, y.broad_values, training)
        self.is_plain = self.plain.information > self.ranked.information
        self.columns = a, b = (x.values, y.values) if self.is_plain else (x.scores, y.scores)
        self.chosen = [telling_columns(a, b, training), telling_columns(b, a, training)]
        self.sparse = Canonical.of(self.chosen[0], self.chosen[1], training)

    def elliptical(self, student: Student | None) -> list[Critic]:
        """The Gaussian's and the copulas'. Correlations that chance could explain come apart."""
        ranked = self.ranked
        found: list[Critic] = [z.critic(0, z.clear) for z in (ranked, self.plain, self.sparse)]
        if len(self.y.scores.T) > 1:
            found.append(ranked.critic(ranked.clear, len(self.y.scores.T)))
        return [*found, student.critic(self.training)] if student else found

    def flexible(self, rng: np.random.Generator) -> list[Critic]:
        x, y, training, plain = self.x, self.y, self.training, self.plain
        dense, sparse = plain if self.is_plain else self.ranked, self.sparse
        start: list[Floats] = [
            side.broad_values if self.is_plain else side.broad_scores for side in (x, y)
        ]
        # Held out, a fit loses its bias twice over, and one whose columns were chosen loses more.
        if sparse.information - 3 * sparse.bias > dense.information - 2 * dense.bias:
            start = self.chosen
        pairs = summaries(x, y, self.is_plain, start, training)
        scales = self._scales(pairs)
        u, v = (z[:, : len(scales)].clip(-2 * FARTHEST, 2 * FARTHEST) for z in (pairs.x, pairs.y))

        fed = [
            np.hstack([z, own, side.radius] if len(own.T) <= _COLUMNS_TO_FEED else [z, side.radius])
            for z, own, side in zip((u, v), self.columns, (x, y), strict=True)
        ]
        leading = np.argsort(-scales)[:_MOST_MIXED]
        leading = leading[scales[leading] >= scales.max() / _MOST_MIXED]
        mixed = [
            side.values if len(side.values.T) <= _COLUMNS_TO_MIX else z[:, leading]
            for z, side in ((u, x), (v, y))
        ]
        target = y.values[:, 0] if len(y.values.T) == 1 else v[:, 0]
        guess = pairs.x @ (target[training] @ pairs.x[training]) / len(training)
        return [
            Nearness(u * scales, v * scales),
            network_critic(fed[0], fed[1], scales, training, rng),
            mixture_critic(mixed[0], mixed[1], training, rng),
            noise_critic(plain.x[:, 0] * plain.correlations[0], plain.y[:, 0], training),
            tree_critic(x.scores, guess, target, training, rng),
        ]

    def _scales(self, pairs: Canonical) -> Floats:
        """Of the clear summaries in a critic. Many only repeat earlier ones, as their squares."""
        count = min(pairs.clear, _MOST_SUMMARIES)
        blocks = in_blocks(self.training)[:_BLOCKS_TO_SCALE_ON]
        critics = [pairs.critic(k, k + 1) for k in range(count)]
        weights = best_weights(np.array([[each(rows) for rows in blocks] for each in critics]))
        correlations = pairs.correlations[:count]
        return np.asarray(np.sqrt(weights * correlations / (1 - correlations**2)))
