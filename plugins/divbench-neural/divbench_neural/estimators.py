"""Train a critic for each fold, stop early by the held-out rows, and read the bound off those."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from divbench import NotApplicable, Sample
from divbench.contracts import Indices
from divbench.learn import Encoder, Pool
from divbench.toolkit import normal_scores
from divbench_neural.bounds import Formula, Method, method_named
from divbench_neural.critics import OfPairs, OfRows, Weights, initial_weights

# Rows in random order: of P and of Q, or one set that serves X and Y alike.
Part = Sequence[Indices]

_FOLDS = 4
_BATCH = 128
_LEARNING_RATE, _WEIGHT_DECAY = 0.02, 0.3
_AVERAGING = 0.05  # the latest step's share of the running mean of the weights
_STEPS_A_CHECK, _MOST_CHECKS, _PATIENCE = 20, 150, 10
_LEAST_GAIN = 1e-3
# For information, each contrast costs a pass through the network.
_CONTRASTS_TO_TRAIN, _CONTRASTS_TO_STOP, _CONTRASTS_TO_REPORT = 4, 24, 255
_BLOCK = 1024  # held-out rows are judged in blocks of at most this many
_FEWEST_ROWS = 2


def kl(method: str, p: Sample, q: Sample, rng: np.random.Generator) -> float:
    pool = Pool.of(p, q, rng, _FOLDS)
    training, held_out = (
        [(rows[pool.in_p[rows]], rows[~pool.in_p[rows]]) for rows in parts]
        for parts in zip(*pool.splits(), strict=True)
    )
    return _bound(method_named(method), OfRows(_matrix(pool.sample)), training, held_out, rng)


def information(method: str, x: Sample, y: Sample, rng: np.random.Generator) -> float:
    pool = Pool.of(x, x.take(np.arange(0)), rng, _FOLDS, strata=np.zeros(len(x), np.intp))
    training, held_out = ([(rows,) for rows in parts] for parts in zip(*pool.splits(), strict=True))
    X, Y = _matrix(pool.sample), _matrix(y.take(pool.origin))
    critic = OfPairs(torch.hstack([X, Y]), X.shape[1])
    return _bound(method_named(method), critic, training, held_out, rng)


def warm_up() -> None:
    """An optimiser's first use imports much of PyTorch."""
    torch.optim.AdamW([torch.zeros(1)])


def _matrix(sample: Sample) -> Tensor:
    """Normal scores of the numbers, then 0/1 columns for levels and for missing values."""
    features = Encoder(sample)(sample)
    matrix, marks = features["matrix"], features["marks"]
    numbers = normal_scores(matrix[:, : matrix.shape[1] - marks.shape[1]])
    return torch.tensor(np.hstack([numbers, marks])).float()


def _bound(
    method: Method,
    critic: OfRows | OfPairs,
    training: Sequence[Part],
    held_out: Sequence[Part],
    rng: np.random.Generator,
) -> float:
    """All folds stop at one step, so that choosing it flatters their mean very little."""
    if min(len(rows) for part in (*training, *held_out) for rows in part) < _FEWEST_ROWS:
        raise NotApplicable(f"there are too few rows, or subjects, for {_FOLDS} folds")
    sizes = [min(_BATCH, *map(len, side)) for side in zip(*training, strict=True)]

    def climbed(weights: Weights) -> Tensor:
        batches = [
            np.array([rng.choice(part[side], size, replace=False) for part in training])
            for side, size in enumerate(sizes)
        ]
        return method.climbs(*critic(weights, batches, _CONTRASTS_TO_TRAIN)).sum()

    def judged(formula: Formula, weights: Weights, contrasts: int, blocks: int | None) -> float:
        values, counts = [], []
        for fold, part in enumerate(held_out):
            own = [each[fold : fold + 1] for each in weights]
            for block in _blocks(part)[:blocks]:
                scores = critic(own, [rows[None] for rows in block], contrasts)
                values.append(float(formula(*scores)))
                counts.append(len(block[0]))
        return float(np.average(values, weights=counts))

    with _one_thread(), torch.enable_grad():
        initial = initial_weights(critic.inputs.shape[1], len(training), rng)
        best = _trained(
            initial, climbed, lambda mean: judged(method.stops_by, mean, _CONTRASTS_TO_STOP, 1)
        )
        return judged(method.reports, best, _CONTRASTS_TO_REPORT, None)


def _trained(
    initial: Weights, climbed: Callable[[Weights], Tensor], merit: Callable[[Weights], float]
) -> Weights:
    """The running mean of the weights, at the check where its `merit` was highest."""
    weights = [each.clone().requires_grad_() for each in initial]
    optimiser = torch.optim.AdamW(
        weights, _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, maximize=True, fused=True
    )
    best = mean = initial
    highest, waited = merit(initial), 0
    for _ in range(_MOST_CHECKS):
        for _ in range(_STEPS_A_CHECK):
            optimiser.zero_grad()
            climbed(weights).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            mean = [a.lerp(b.detach(), _AVERAGING) for a, b in zip(mean, weights, strict=True)]
        value = merit(mean)
        waited = 0 if value > highest + _LEAST_GAIN else waited + 1
        if value > highest:
            best, highest = mean, value
        if waited >= _PATIENCE:
            break
    return best


def _blocks(part: Part) -> list[Part]:
    count = math.ceil(min(map(len, part)) / _BLOCK)
    return list(zip(*(np.array_split(rows, count) for rows in part), strict=True))


@contextmanager
def _one_thread() -> Iterator[None]:
    """More would not speed networks this small, and would change how sums are rounded."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
