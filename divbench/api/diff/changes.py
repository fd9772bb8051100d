"""A column's change in words."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from divbench._support.arrays import Array, Mask
from divbench._support.wording import counted, listed
from divbench.api.diff import partitions
from divbench.api.diff.columns import Tally
from divbench.api.diff.score_tests import deviance, surprise

_MOST_PHRASES = 3
# Beside the strongest phrase, another needs this share of its evidence, and this much in all.
_NOTABLE_SHARE, _NOTABLE_EVIDENCE = 0.2, 10.0
_FEW_VALUES = 5  # such numbers are described as levels are
_MOST_NEW_LEVELS = 2
_LONGEST_LEVEL = 40
# A value or a step is a change of its own if its share grows by this factor, beyond any shift.
_JUMP = 2.0
_NEIGHBOURS = 2
_ALL_BUT = 0.005
# A value is a cap if the other sample has this many rows beyond it, and no more on it.
_FEWEST_BEYOND = 5


@dataclass(frozen=True, order=True)
class _Phrase:
    """`evidence` is on the scale of a chi-squared statistic, and only ranks the phrases."""

    evidence: float
    text: str


def change_in_words(tally: Tally) -> str:
    """From P to Q, for a column that is known to have changed."""
    p, q = tally.p[:-1], tally.q[:-1]
    phrases = [_shares("missing", tally.p[-1], tally.q[-1], tally.p.sum(), tally.q.sum())]
    if p.any() and q.any():
        is_amount = tally.is_number and len(p) > _FEW_VALUES
        phrases += _of_numbers(tally, p, q) if is_amount else _of_levels(tally, p, q)
    first, *others = sorted(phrases, reverse=True)[:_MOST_PHRASES]
    least = max(_NOTABLE_SHARE * first.evidence, _NOTABLE_EVIDENCE)
    return "; ".join([first.text, *(each.text for each in others if each.evidence >= least)])


def percent(share: float) -> str:
    """Never 0% for some, or 100% for not all."""
    if 0 < min(share, 1 - share) < 0.0005:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}" if 0 < min(share, 1 - share) < 0.0095 else f"{share:.0%}"


def _shares(subject: str, p: float, q: float, n: float, m: float) -> _Phrase:
    before, after = percent(p / n), percent(q / m)
    if before == after:
        before, after = f"{p / n:.2%}", f"{q / m:.2%}"
    return _Phrase(float(surprise(p, q, n, m)), f"{subject} {before} to {after}")


def _level(tally: Tally, code: int) -> str:
    name = tally.name_of(code)
    return f"`{name if len(name) <= _LONGEST_LEVEL else name[: _LONGEST_LEVEL - 3] + '...'}`"


def _of_levels(tally: Tally, p: Array, q: Array) -> Iterator[_Phrase]:
    n, m = p.sum(), q.sum()
    evidence, noun = surprise(p, q, n, m), "value" if tally.is_number else "level"
    by_chance = 2 * math.log(len(p))  # the largest of so many
    one_sided = (p * q == 0) & (evidence > by_chance + 2)
    for word, side, counts in (("new", "Q", q), ("lost", "P", p)):
        codes = np.flatnonzero(one_sided & (counts > 0))
        if len(codes):
            codes = codes[np.argsort(-counts[codes], kind="stable")]
            names = listed((_level(tally, k) for k in codes.tolist()), _MOST_NEW_LEVELS)
            share = percent(counts[codes].sum() / counts.sum())
            text = f"{word} {noun}{'s' * (len(codes) > 1)} {names} ({share} of {side})"
            # On equal evidence, a new level is the better clue.
            bonus = 1.5 if word == "new" else 1.0
            yield _Phrase(bonus * float(surprise(p[codes].sum(), q[codes].sum(), n, m)), text)
    rest = np.flatnonzero(~one_sided)
    if not (p[rest].any() and q[rest].any()):
        return
    # Judged among themselves, the other levels do not repeat that they made room for new ones.
    among = surprise(p[rest], q[rest], p[rest].sum(), q[rest].sum())
    order = np.lexsort([p[rest] / n - q[rest] / m, -among.round(6)])
    named = order[: 1 if len(rest) == 2 else 2]
    for k in named:
        phrase = _shares(_level(tally, rest[k]), p[rest[k]], q[rest[k]], n, m)
        yield _Phrase(among[k] - by_chance * (len(p) > 2), phrase.text)
    if len(rest) > _FEW_VALUES and among.max() < by_chance + _NOTABLE_EVIDENCE:
        spread = deviance(p[rest], q[rest], p[rest].sum() / (p + q)[rest].sum()).sum() - len(rest)
        text = f"small changes over {counted(len(p), noun)}"
        if (seen := np.count_nonzero(p)) < np.count_nonzero(q) / _JUMP or (
            seen > _JUMP * np.count_nonzero(q)
        ):
            text = f"{seen:,} to {counted(int(np.count_nonzero(q)), noun)}"
        yield _Phrase(spread / math.sqrt(2 * len(p)) * 3, text)


def _of_numbers(tally: Tally, p: Array, q: Array) -> Iterator[_Phrase]:
    values = tally.values
    rounding, (mass, code) = _rounding(values, p, q), _point_mass(tally, p, q)
    # A point mass at a round value also adds to the multiples, and the other way about.
    if rounding and (not mass or rounding.evidence > 1.5 * mass.evidence):
        yield rounding
    elif mass:
        yield mass
        rest = np.arange(len(p)) != code
        if "capped" in mass.text or not (p[rest].any() and q[rest].any()):
            return
        # A shift that the point mass does not dwarf is told of the whole column.
        if (shift := max(_shape(values[rest], p[rest], q[rest]))).evidence < mass.evidence:
            yield _Phrase(shift.evidence, f"otherwise {shift.text}")
            return
    yield from _shape(values, p, q)


def _rounding(values: Array, p: Array, q: Array) -> _Phrase | None:
    """The step whose multiples changed most. Zero is a multiple of any, and so says nothing."""
    p, q = p * (values != 0), q * (values != 0)
    n, m, steps = p.sum(), q.sum(), partitions.roundness(values)
    found = []
    for step in np.unique(steps[steps > partitions.UNROUNDED]).tolist() if n and m else ():
        multiples = steps >= step
        before, after = p[multiples].sum() / n, q[multiples].sum() / m
        rounder = q if after > before else p
        # One or two values are point masses, and a step beyond a sample's range only says that.
        if max(before, after) < _JUMP * min(before, after):
            continue
        if np.count_nonzero(rounder[multiples]) <= 2 or not _straddles(rounder, multiples, p + q):
            continue
        size = f"{partitions.step_size(step):.12g}"
        phrase = _shares(f"multiples of {size}:", before * n, after * m, n, m)
        if max(before, after) > 1 - _ALL_BUT:
            text = f"{'now' if after > before else 'no longer'} rounded to {size}"
            phrase = _Phrase(phrase.evidence, text)
        found.append(phrase)
    return max(found, default=None)


def _straddles(rounder: Array, multiples: Mask, both: Array) -> bool:
    """Whether the rounder sample's multiples lie among other values, so that no shift made them."""
    held = np.flatnonzero(multiples & (rounder > 0))
    between = slice(held[0], held[-1])
    return bool((both[between] * ~multiples[between]).any())


def _point_mass(tally: Tally, p: Array, q: Array) -> tuple[_Phrase | None, int]:
    """The value whose share changed most, unless its neighbours changed with it."""
    n, m = p.sum(), q.sum()
    code = int(surprise(p, q, n, m).argmax())
    grew = q[code] / m > p[code] / n
    more, fewer = (q, p) if grew else (p, q)
    around = np.delete(np.arange(len(p)), code)
    around = around[max(code - _NEIGHBOURS, 0) : code + _NEIGHBOURS]
    own, near = ((more[at].sum() + 1) / (fewer[at].sum() + 1) for at in ([code], around))
    phrase = _shares(f"value {tally.name_of(code)}:", p[code], q[code], n, m)
    if phrase.evidence < 2 * math.log(len(p)) + 2 or (
        own < _JUMP * near and more[code] < _JUMP * more[around].sum()
    ):
        return None, code
    if more[code] == more.sum():
        text = f"{'now' if grew else 'no longer'} always {tally.name_of(code)}"
        return _Phrase(phrase.evidence, text), code
    for word, beyond in (("capped", slice(code + 1, None)), ("capped from below", slice(code))):
        if not more[beyond].any() and fewer[beyond].sum() >= max(_FEWEST_BEYOND, fewer[code]):
            rows = f"{percent(more[code] / more.sum())} of {'Q' if grew else 'P'}"
            text = f"{'now' if grew else 'no longer'} {word} at {tally.name_of(code)} ({rows})"
            return _Phrase(phrase.evidence, text), code
    return phrase, code


def _shape(values: Array, p: Array, q: Array) -> Iterator[_Phrase]:
    """The centre; and the spread or a tail, where the centre is not the whole change."""
    n, m, both = p.sum(), q.sum(), p + q
    ranks = (np.cumsum(both) - both / 2) / (n + m) - 0.5
    centre, spread = (_evidence_of_mean(score, p, q) for score in (ranks, ranks**2))
    low, median, high = np.transpose([quantiles(values, each, (0.1, 0.5, 0.9)) for each in (p, q)])
    if (median[1] - median[0]) * (q @ ranks) > 0:
        yield _Phrase(centre, "median {} to {}".format(*_told_apart(*median)))
    else:
        yield _Phrase(centre, "mean {} to {}".format(*_told_apart(p @ values / n, q @ values / m)))
    if len(values) < 2:
        return
    below_p, below_q = np.cumsum(p)[:-1], np.cumsum(q)[:-1]
    cut = int(surprise(below_p, below_q, n, m).argmax())
    edge = f"{round_between(values[cut], values[cut + 1]):.12g}"
    if below_p[cut] + below_q[cut] < (n + m) / 2:
        tail = _shares(f"up to {edge}:", below_p[cut], below_q[cut], n, m)
    else:
        tail = _shares(f"above {edge}:", n - below_p[cut], m - below_q[cut], n, m)
    # The best of many cuts needs twice the evidence.
    if spread > max(centre, tail.evidence) / 2 and (low[0], high[0]) != (low[1], high[1]):
        ends = _told_apart(low[0], high[0], low[1], high[1])
        yield _Phrase(spread, "middle 80% was {} to {}, now {} to {}".format(*ends))
    elif tail.evidence / 2 > centre:
        yield _Phrase(tail.evidence / 2, tail.text)


def _evidence_of_mean(score: Array, p: Array, q: Array) -> float:
    n, m = p.sum(), q.sum()
    centred = score - (p + q) @ score / (n + m)
    variance = (p + q) @ centred**2 / (n + m) * (1 / n + 1 / m)
    return float((p @ centred / n - q @ centred / m) ** 2 / variance) if variance > 1e-20 else 0.0


def quantiles(values: Array, counts: Array, shares: Array | tuple[float, ...]) -> Array:
    """Of sorted values with these counts. Each is one of the values."""
    return np.asarray(values[np.searchsorted(np.cumsum(counts), np.multiply(shares, counts.sum()))])


def round_between(low: float, high: float) -> float:
    """The number with the fewest digits that is at least `low` and below `high`."""
    if low <= 0 < high:
        return 0.0
    top = math.ceil(math.log10(max(abs(low), abs(high))))
    for place in range(top, top - 12, -1):
        rounded = float(f"{math.ceil(low / 10.0**place - 1e-9)}e{place}")
        if low <= rounded < high:
            return rounded
    return float(low)


def _told_apart(*numbers: float) -> list[str]:
    """With three digits, or as many more as keep different numbers different."""
    for digits in range(3, 16):
        texts = [f"{float(f'{each:.{digits}g}') + 0:.15g}" for each in numbers]
        if len(set(texts)) == len(set(numbers)):
            break
    return texts
