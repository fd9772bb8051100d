"""Problems with tens to a thousand columns a side."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from divbench import Joint
from divbench.contracts import Array
from divbench_builtin.datasets.information.formulas import of_correlation
from divbench_builtin.datasets.tables.sources import LABEL, from_scikit_learn

_DIGITS, _PIXELS, _IMAGES_A_DIGIT = 10, 64, 174
_CORRELATION, _COPY_NOISE = math.sqrt(0.5), 0.5


def _same_class(pairs: int, rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    """Each side draws from its own half of the images, so only their class links the sides."""
    frame = from_scikit_learn("load_digits")
    images = [frame[frame[LABEL] == digit].drop(columns=LABEL) for digit in range(_DIGITS)]
    pool = np.array([rng.permutation(each.to_numpy())[:_IMAGES_A_DIGIT] for each in images])
    half, sides = _IMAGES_A_DIGIT // 2, []
    for _ in range(pairs):
        digit, turn = np.divmod(rng.permutation(_DIGITS * half)[:n], half)
        sides.append([pool[digit, rng.permutation(half)[turn] + start] for start in (0, half)])
    x, y = np.concatenate(sides, axis=2)
    return x, y


def _latent(pairs: int, columns: int, rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    """Of the further columns, half are noisy copies of the dependent ones, and half unrelated."""
    x, noise = rng.standard_normal((2, n, pairs))
    y = _CORRELATION * x + math.sqrt(1 - _CORRELATION**2) * noise

    def padded(latent: Array) -> Array:
        rest = rng.standard_normal((n, columns - pairs))
        copies = rest.shape[1] // 2
        rest[:, :copies] = latent[:, np.arange(copies) % pairs] + _COPY_NOISE * rest[:, :copies]
        return rng.permutation(np.hstack([latent, rest]), axis=1)

    return padded(x), padded(y)


def problems() -> Iterator[Joint]:
    for pairs in (1, 2, 3):
        yield Joint.of(
            f"same-class-{pairs}",
            partial(_same_class, pairs),
            pairs * math.log(_DIGITS),
            description=f"X and Y each have {pairs} of scikit-learn's handwritten digits: different"
            " images of the same digits. The truth takes every image to be legible",
            dimension=2 * pairs * _PIXELS,
            max_size=_DIGITS * (_IMAGES_A_DIGIT // 2),
            literature="Lee and Rhee (2024)",
            credit="E. Alpaydin and C. Kaynak; from scikit-learn",
            revision=1,
        )
    for pairs, columns in ((1, 30), (4, 30), (2, 100), (4, 100), (1, 300), (4, 300), (4, 1000)):
        yield Joint.of(
            f"latent-{pairs}-{columns}x{columns}",
            partial(_latent, pairs, columns),
            pairs * of_correlation(_CORRELATION),
            description=f"{pairs} correlated normal pairs, padded with noisy copies and unrelated"
            f" columns to {columns} a side",
            dimension=2 * columns,
            literature="Gowri et al. (2024)",
            revision=1,
        )
