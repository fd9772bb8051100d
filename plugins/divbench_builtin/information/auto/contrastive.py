"""A lower bound from cross-fitted critics, for wide sides and for shapes that change with X."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from divbench import Context, Sample
from divbench.contracts import Array, Indices
from divbench.learn import (
    Classes,
    Encoder,
    Gain,
    Pool,
    leading_components,
    squared_radii,
    stack_weights,
)
from divbench.toolkit import normal_scores, standardised
from divbench_builtin.information.auto.canonical import Canonical
from divbench_builtin.information.auto.matching import Critic, Floats, matched, nearness
from divbench_builtin.information.auto.network import network_critic

_FOLDS = ((24_000, 2), (10_000, 3), (0, 4))  # from so many rows
_ROWS_A_COLUMN, _MOST_COLUMNS, _FEW_COMPONENTS = 8, 400, 32
_MOST_TELLING, _MOST_VARIATES, _FARTHEST = 12, 24, 8.0
_FEWEST_ROWS_FOR_A_NETWORK, _MARKED_SHARE = 100, 0.9
_STACKING_BLOCK, _MOST_STACKED_PAIRS, _LOWEST_LOG = 125, 500_000, -30.0
_LEAST_WORTH = 4.0  # a critic's squared z-score
_SMALLEST_BLOCK, _SCORING_BLOCK, _SWEEPS = 3, 1000, 40
# Held out, a parametric fit falls short by half of its optimism. A network is also biased.
_NETWORK_SHORTFALL = 0.8
# The standard error of each of those corrections, as a share of it.
_LINEAR_DOUBT, _DOUBT_BELOW, _DOUBT_ABOVE = 0.25, 0.3, 0.8
# Where only the network finds the dependence, it may miss this share of it.
_UNREACHED_SHARE = 0.1
# Nothing bounds the information if half as many rivals would lose this much, or if the critics
# need this much correction.
_CROWDED, _UNSETTLED = 0.06, 0.25


@dataclass(frozen=True)
class _Side:
    """Coordinates of X or of Y. They never see the other, so all rows may shape them."""

    scores: Array
    views: list[Array]
    radius: Array
    has_rare_levels: bool  # which get no column

    @classmethod
    def of(cls, sample: Sample) -> _Side:
        rows = Encoder(sample)(sample)
        scores, plain = standardised(rows["normal matrix"]), standardised(rows["plain matrix"])
        marked = np.bincount(
            rows.encoder.sources, rows["plain matrix"].mean(axis=0), len(sample.columns)
        )
        has_levels = np.array([len(column.levels or ()) > 2 for column in sample.columns])
        most = min(len(sample) // _ROWS_A_COLUMN, _MOST_COLUMNS)
        views = [leading_components(each, most) for each in (scores, plain)]
        radius = normal_scores(squared_radii(views[1])[:, None].round(6))
        return cls(
            scores,
            [*views, leading_components(plain, _FEW_COMPONENTS)],
            radius,
            bool(np.any(has_levels & (marked < _MARKED_SHARE))),
        )


def contrasted(x: Sample, y: Sample, context: Context) -> Gain:
    """With weights, on a systematic draw of the rows in proportion to them."""
    rng = context.generator("contrastive")
    if x.weights is None:
        return _contrasted(x, y, rng)
    shares = x.weights / x.weights.sum()
    count = round(1 / (shares @ shares))
    rows = np.searchsorted(np.cumsum(shares), (np.arange(count) + 0.5) / count)
    copies = rows if x.is_independent else x.take(rows).copies
    x, y = (replace(each.take(rows), weights=None, copies=copies) for each in (x, y))
    found = _contrasted(x, y, rng)
    deviations = np.bincount(rows, found.terms - found.terms.mean(), len(shares))
    return replace(found, terms=found.terms.mean() + deviations / (count * shares))


def _contrasted(x: Sample, y: Sample, rng: np.random.Generator) -> Gain:
    first, second = _Side.of(x), _Side.of(y)
    unknown = Gain(np.zeros(len(x)), above=math.inf)  # as where a few rows have all the weight
    if not (first.scores.size and second.scores.size):
        return unknown
    count = next(count for fewest, count in _FOLDS if len(x) >= fewest)
    halves = np.argsort(np.argsort(second.scores[:, 0], kind="stable")) < len(x) // 2
    pool, order = Pool.of_table(
        x.select(range(min(len(x.columns), _MOST_TELLING))), halves, rng, count
    )
    splits = [(np.sort(order[training]), order[rest]) for training, rest in pool.splits()]
    if min(len(rest) for _, rest in splits) < _SMALLEST_BLOCK:
        return unknown
    critics = [_critics(first, second, training, rng) for training, _ in splits]
    held_out = [rest for _, rest in splits]
    linear, optimism, crowding = _scored([each[:-1] for each in critics], held_out)
    terms, all_optimism, all_crowding = _scored(critics, held_out)
    gained = float(terms.mean() - linear.mean())
    if gained * len(x) < _LEAST_WORTH / 2:
        terms, gained, all_optimism, all_crowding = linear, 0.0, optimism, crowding
    simple = min(optimism, all_optimism) / 2
    # A network also memorises rows, so its optimism counts for no more than twice its gain.
    flexible = min(_NETWORK_SHORTFALL * (all_optimism - 2 * simple), 2 * gained)
    below = math.hypot(_LINEAR_DOUBT * simple, _DOUBT_BELOW * flexible, all_crowding / 2)
    unnoticed = math.sqrt(2 * len(x.columns) * len(y.columns)) / len(x)
    above = math.hypot(below, _DOUBT_ABOVE * flexible, _UNREACHED_SHARE * gained, unnoticed)
    is_open = all_crowding > _CROWDED or simple + flexible > _UNSETTLED
    is_open |= first.has_rare_levels or second.has_rare_levels
    return Gain(terms, simple + flexible + all_crowding, below, math.inf if is_open else above)


def _critics(x: _Side, y: _Side, training: Indices, rng: np.random.Generator) -> list[Critic]:
    """Equally many for every fold, in one order. The last is the network's."""
    telling = _telling(x.scores, y.scores, training)
    fits = [Canonical.of(a, b, training) for a, b in (*zip(x.views, y.views, strict=True), telling)]
    critics = [each.critic(0, each.clear) for each in fits]
    critics.append(fits[0].critic(fits[0].clear, _MOST_COLUMNS))
    if len(x.scores) < _FEWEST_ROWS_FOR_A_NETWORK:
        return [*critics, critics[0]]
    best = max(fits, key=lambda each: each.expected_gain)
    correlations = best.correlations[: min(best.clear, _MOST_VARIATES)]
    inputs = [
        np.hstack(
            [variates[:, : len(correlations)].clip(-_FARTHEST, _FARTHEST), columns, side.radius]
        )
        for variates, columns, side in zip((best.x, best.y), telling, (x, y), strict=True)
    ]
    scales = np.sqrt(correlations / (1 - correlations**2))
    return [*critics, network_critic(inputs[0], inputs[1], scales, training, rng)]


def _telling(x: Array, y: Array, training: Indices) -> tuple[Array, Array]:
    """A narrow side whole. Of a wide one, the columns whose values or sizes go with the other's."""
    a, b = (
        standardised(np.hstack([e[training], np.abs(e[training])])).astype(np.float32)
        for e in (x, y)
    )
    squares = ((a.T @ b) ** 2 / len(training)).reshape(2, x.shape[1], 2, y.shape[1])
    excess = np.maximum(squares - 2 * math.log(squares.size), squares / squares.size)

    def chosen(columns: Array, merits: Array) -> Array:
        count = len(merits) if len(merits) <= _MOST_TELLING // 2 else max(np.sum(merits > 2), 1)
        return columns[:, np.argsort(-merits)[: min(count, _MOST_TELLING)]]

    return chosen(x, excess.sum(axis=(0, 2, 3))), chosen(y, excess.sum(axis=(0, 1, 2)))


def _scored(critics: list[list[Critic]], held_out: list[Indices]) -> tuple[Array, float, float]:
    """The stack's held-out log ratios; their optimism; and their loss among half as many rivals."""
    weights = _weights(critics, held_out)

    def scores(fold: int, rows: Indices) -> Floats:
        used = [(w**0.5, e) for w, e in zip(weights.tolist(), critics[fold], strict=True) if w]
        sides = ([w * e.x[rows] for w, e in used], [w * e.y[rows] for w, e in used])
        return nearness(*(np.hstack([np.zeros((len(rows), 1)), *each]) for each in sides))

    unseen, seen, halved = np.empty((3, sum(map(len, held_out))))
    for k, fold in enumerate(held_out):
        for rows in np.array_split(fold, -(-len(fold) // _SCORING_BLOCK)):
            own, half = scores(k, rows), len(rows) // 2
            unseen[rows], seen[rows] = _log_ratios(own), _log_ratios(scores(k - 1, rows))
            halved[rows] = np.append(_log_ratios(own[:half, :half]), _log_ratios(own[half:, half:]))
    optimism, crowding = float(np.mean(seen - unseen)), float(np.mean(unseen - halved))
    return (
        unseen - np.count_nonzero(weights) / (2 * len(unseen)),
        max(optimism, 0),
        max(crowding, 0),
    )


def _weights(critics: list[list[Critic]], held_out: list[Indices]) -> Array:
    """Within a block, each X has a class for each Y, and its own Y is the right one."""
    size = min(_STACKING_BLOCK, *map(len, held_out))
    most = max(_MOST_STACKED_PAIRS // (size**2 * len(held_out)), 1)
    blocks = [
        (critics[k], rows)
        for k, fold in enumerate(held_out)
        for rows in fold[: len(fold) // size * size].reshape(-1, size)[:most]
    ]
    scores = np.array([[critic(rows) for critic in own] for own, rows in blocks]).swapaxes(0, 1)
    logs = np.maximum(np.log(matched(scores)[0] + 1e-30), _LOWEST_LOG).astype(np.float64)
    target = Classes(np.tile(np.arange(size), len(blocks)))
    outputs = logs.reshape(len(logs), -1, size)
    weights = stack_weights(outputs, target)[0]
    # By chance an overfitted critic earns a sliver of weight, and its optimism would count.
    hessian = target.newton_system(outputs, np.tensordot(weights, outputs, 1))[1]
    kept = weights**2 * hessian.diagonal() > _LEAST_WORTH
    weights[kept], weights[~kept] = stack_weights(outputs[kept], target, weights[kept])[0], 0
    return weights


def _log_ratios(scores: Floats) -> Array:
    """With one row's worth of probability spread evenly, so that no outlier costs without limit."""
    share = 1 / (len(scores) + 1)
    return np.asarray(np.logaddexp(matched(scores, _SWEEPS)[1] + np.log1p(-share), np.log(share)))
