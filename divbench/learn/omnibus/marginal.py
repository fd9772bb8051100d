"""Statistics of one column at a time."""

from __future__ import annotations

import numpy as np

from divbench._support.arrays import Array
from divbench.learn.omnibus.columns import Repeats
from divbench.learn.omnibus.statistics import Family, as_one_square, peak, total
from divbench.learn.permutations import Relabelling, Singles

_WAVES = (3, 6, 12)
# A set of rows is scored alone if the smaller sample can expect this many of them.
_FEWEST_EXPECTED = 4
_TAIL_GROWTH = 2.5
_WIDEST_TAIL = 0.15


def means(name: str, features: Singles, labels: Relabelling) -> Family:
    """Changes in the means of many of the features, and of few."""
    scorer = labels.scorer(features)

    def statistics(weights: Singles) -> dict[str, Singles]:
        squares = (scorer @ weights) ** 2
        return {f"{name}, dense": total(squares), f"{name}, sparse": peak(squares)}

    return statistics


def many_means(name: str, features: Singles, labels: Relabelling) -> Family:
    """A change in the means of many of the features."""
    scorer = labels.scorer(features)
    return lambda weights: {name: total((scorer @ weights) ** 2)}


def any_mean(name: str, features: Singles, labels: Relabelling) -> Family:
    """A change in the means of few of the features."""
    scorer = labels.scorer(features)
    return lambda weights: {name: peak((scorer @ weights) ** 2)}


def shapes(untied: Singles, labels: Relabelling) -> Family:
    """Neyman's (1937) smooth tests, on cosines of the ranks."""
    waves = [labels.scorer(np.cos(np.pi * k * untied)) for k in range(1, _WAVES[-1] + 1)]

    def statistics(weights: Singles) -> dict[str, Singles]:
        squares = [(wave @ weights) ** 2 for wave in waves]
        by_order = [as_one_square(np.sum(squares[:k], axis=0), k) for k in _WAVES]
        return {"shape": peak(np.vstack(by_order))}

    return statistics


def tails(name: str, ranks: Array, labels: Relabelling) -> Family:
    """The counts beyond ever more extreme quantiles."""
    share = min(_FEWEST_EXPECTED / labels.smaller_share / len(ranks), _WIDEST_TAIL)
    scorers = []
    while share <= _WIDEST_TAIL:
        scorers.append(labels.scorer(np.hstack([ranks < share, ranks > 1 - share], dtype="f")))
        share *= _TAIL_GROWTH
    scorer = np.vstack(scorers)
    return lambda weights: {name: peak((scorer @ weights) ** 2)}


def levels(repeats: list[Repeats], labels: Relabelling) -> Family:
    """The counts of levels, missing values and repeated numbers: all of a column's, and each.

    How often a row's value repeats is a feature too, which shows new levels and coarser values.
    """
    scorers = [labels.level_scorer(each.codes) for each in repeats]
    frequencies = [np.append(each.counts, 1)[each.codes] for each in repeats]
    rarity = labels.scorer(np.log(np.column_stack(frequencies), dtype=np.float32))
    common = [each.counts * labels.smaller_share >= _FEWEST_EXPECTED for each in repeats]
    # A column's values share one chance between them, but an odd one has as much to itself.
    log_priors = [
        np.minimum(each.oddity[is_common] - np.log(is_common.sum() or 1), 0)
        for each, is_common in zip(repeats, common, strict=True)
    ]
    log_prior = np.concatenate(log_priors).astype(np.float32)[:, None]

    def statistics(weights: Singles) -> dict[str, Singles]:
        by_column, by_level = [], []
        for scorer, is_common in zip(scorers, common, strict=True):
            squares = (scorer @ weights) ** 2
            by_column.append(total(squares))
            by_level.append(squares[is_common])
        found = {"levels": np.array(by_column), "rarity": peak((rarity @ weights) ** 2)}
        if len(log_prior):
            found["one level"] = peak(np.vstack(by_level), log_prior)
        return found

    return statistics
