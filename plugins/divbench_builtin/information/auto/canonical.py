"""Canonical correlations (Hotelling, 1936), and the critics of a Gaussian that has them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from divbench.contracts import Indices
from divbench.learn import whitening
from divbench_builtin.information.auto.matching import Critic, Floats

_LEAST_VARIANCE, _HIGHEST = 1e-6, 1 - 1e-5


@dataclass(frozen=True)
class Canonical:
    """Pairs of variates for all rows, from the most correlated on the training rows down.

    The first `clear` pairs are more correlated than chance would make any.
    """

    x: Floats
    y: Floats
    correlations: Floats
    clear: int
    parameters: int
    rows: int

    @classmethod
    def of(cls, x: Floats, y: Floats, training: Indices) -> Canonical:
        x, y = x - x[training].mean(axis=0), y - y[training].mean(axis=0)
        seen_x, seen_y = x[training], y[training]
        of_x, of_y = (whitening(each, _LEAST_VARIANCE) for each in (seen_x, seen_y))
        left, correlations, right = np.linalg.svd(
            of_x.T @ (seen_x.T @ seen_y) @ of_y / len(training), full_matrices=False
        )
        # The upper edge of the correlations between independent sides (Wachter, 1980).
        a, b = (min(z.shape[1] / len(training), 0.5) for z in (x, y))
        edge = math.sqrt(a * (1 - b)) + math.sqrt(b * (1 - a)) + 0.5 / math.sqrt(len(training))
        clear = max(int(np.sum(correlations > edge)), 1)
        parameters = clear * (len(x.T) + len(y.T) - clear)
        variates = x @ (of_x @ left), y @ (of_y @ right.T)
        return cls(*variates, correlations.clip(0, _HIGHEST), clear, parameters, len(training))

    @property
    def expected_gain(self) -> float:
        """The Gaussian's log ratio on new rows: a nat less for each parameter, over the rows."""
        information = -np.log1p(-(self.correlations[: self.clear] ** 2)).sum() / 2
        return float(information - self.parameters / self.rows)

    def critic(self, start: int, stop: int) -> Critic:
        """That of a Gaussian with these of the correlations."""
        correlations = self.correlations[start:stop]
        pairs = slice(start, start + len(correlations))
        scale = np.sqrt(correlations / (1 - correlations**2))
        return Critic(self.x[:, pairs] * scale, self.y[:, pairs] * scale)
