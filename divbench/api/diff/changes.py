"""A column's change in words."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.wording import counted, listed
from divbench.api.diff import partitions
from divbench.api.diff.columns import ALL_DIGITS, Tally
from divbench.api.diff.score_tests import deviance, surprise
from divbench.data.columns import Column, Date
from divbench.data.grid import UNROUNDED, roundness, step_size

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
_KOLMOGOROV_99 = 1.63
_DECILES = np.arange(1, 10) / 10


@dataclass(frozen=True, order=True)
class _Phrase:
    """`evidence` is on the scale of a chi-squared statistic, and only ranks the phrases."""

    evidence: float
    text: str


def change_in_words(tally: Tally) -> str:
    """From P to Q, for a column that is known to have changed. A share is of all the rows."""
    p, q = tally.p[:-1], tally.q[:-1]
    missing = surprise(tally.p[-1], tally.q[-1], tally.p.sum(), tally.q.sum())
    phrases = [_Phrase(float(missing), f"missing {_shares(tally, -1)}")]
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


def _shares(tally: Tally, codes: int | Indices) -> str:
    p, q = (each[codes].sum() / each.sum() for each in (tally.p, tally.q))
    return f"{p:.2%} to {q:.2%}" if percent(p) == percent(q) else f"{percent(p)} to {percent(q)}"


def _share_in(tally: Tally, codes: int | Indices, *, in_q: bool) -> str:
    counts = tally.q if in_q else tally.p
    return f"({percent(counts[codes].sum() / counts.sum())} of {'Q' if in_q else 'P'})"


def _level(tally: Tally, code: int) -> str:
    if not tally.nameable[code]:
        return "a rare value"
    name = tally.name_of(code)
    return f"`{name if len(name) <= _LONGEST_LEVEL else name[: _LONGEST_LEVEL - 3] + '...'}`"


def _of_levels(tally: Tally, p: Array, q: Array) -> Iterator[_Phrase]:
    n, m = p.sum(), q.sum()
    evidence, noun = surprise(p, q, n, m), "value" if tally.is_number else "level"
    by_chance = 2 * math.log(len(p))  # the largest of so many
    one_sided = (p * q == 0) & (evidence > by_chance + 2)
    for word, counts in (("new", q), ("lost", p)):
        codes = np.flatnonzero(one_sided & (counts > 0))
        if len(codes):
            codes = codes[np.argsort(-counts[codes], kind="stable")]
            text = counted(len(codes), f"{word} rare {noun}")
            if tally.nameable[codes[0]]:
                named = min(int(tally.nameable[codes].sum()), _MOST_NEW_LEVELS)
                names = listed((_level(tally, k) for k in codes.tolist()), named)
                text = f"{word} {noun}{'s' * (len(codes) > 1)} {names}"
            # On equal evidence, a new level is the better clue.
            bonus = 1.5 if word == "new" else 1.0
            together = bonus * float(surprise(p[codes].sum(), q[codes].sum(), n, m))
            yield _Phrase(together, f"{text} {_share_in(tally, codes, in_q=word == 'new')}")
    rest = np.flatnonzero(~one_sided)
    if not (p[rest].any() and q[rest].any()):
        return
    # Judged among themselves, the other levels do not repeat that they made room for new ones.
    among = surprise(p[rest], q[rest], p[rest].sum(), q[rest].sum())
    order = np.lexsort([p[rest] / n - q[rest] / m, -among.round(6)])
    for k in order[: 1 if len(rest) == 2 else 2]:
        text = f"{_level(tally, rest[k])} {_shares(tally, rest[k])}"
        yield _Phrase(among[k] - by_chance * (len(p) > 2), text)
    if len(rest) > _FEW_VALUES and among.max() < by_chance + _NOTABLE_EVIDENCE:
        spread = deviance(p[rest], q[rest], p[rest].sum() / (p + q)[rest].sum()).sum() - len(rest)
        text = f"small changes over {counted(len(p), noun)}"
        before, after = np.count_nonzero(p), np.count_nonzero(q)
        if max(before, after) > _JUMP * min(before, after):
            text = f"{before:,} to {counted(int(after), noun)}"
        yield _Phrase(spread / math.sqrt(2 * len(p)) * 3, text)


def _of_numbers(tally: Tally, p: Array, q: Array) -> Iterator[_Phrase]:
    rounding, (mass, code) = _rounding(tally, p, q), _point_mass(tally, p, q)
    if (motion := _motion(tally, p, q)) and motion.evidence > _NOTABLE_EVIDENCE:
        yield from filter(None, [motion, mass])  # it also explains any change in the round values
        return
    # A point mass at a round value also adds to the multiples, and the other way about.
    if rounding and (not mass or rounding.evidence > 1.5 * mass.evidence):
        yield rounding
    elif mass:
        yield mass
        p_rest, q_rest = (each * (np.arange(len(p)) != code) for each in (p, q))
        if "capped" in mass.text or not (p_rest.any() and q_rest.any()):
            return
        # A shift that the point mass does not dwarf is told of the whole column.
        if (shift := max(_shape(tally, p_rest, q_rest))).evidence < mass.evidence:
            yield _Phrase(shift.evidence, f"otherwise {shift.text}")
            return
    yield from _shape(tally, p, q)


def _motion(tally: Tally, p: Array, q: Array) -> _Phrase | None:
    """The roundest shift or factor that turns P's distribution into Q's, if there is one.

    It must leave a Kolmogorov-Smirnov distance within chance, and remove most of what there was.
    """
    values, column = tally.values, tally.column
    before, after = (_interpolated(values, each, _DECILES) for each in (p, q))
    shift = float(np.mean(after - before))
    factor = float(np.abs(after).sum() / (np.abs(before).sum() or math.inf))
    # Each with its price in standard errors, so that the simplest of those that fit is told.
    tried: list[tuple[float, float, float, str]] = []
    for digits in (1, 2, 3):
        by, times = (float(f"{each:.{digits}g}") for each in (shift, factor))
        tried += [(1, by, digits / 3, f"a shift of about {'+' * (by > 0)}{_amount(column, by)}")]
        tried += [(times, 0, digits / 3 + 1 / 6, f"multiplied by about {times:g}")]
    if factor and (power := round(math.log10(factor))):
        text = (
            f"a change of units: {'multiplied' if power > 0 else 'divided'} by {10 ** abs(power)}"
        )
        tried += [(10.0**power, 0, 0, text)]
    noise, distance = math.sqrt(1 / p.sum() + 1 / q.sum()), _distance(values, values, p, q)
    left, price, text = min(
        (_distance(values * times + by, values, p, q) + price * noise, price, text)
        for times, by, price, text in tried
        if times == 1 or (times > 0 and not isinstance(column, Date))
    )
    if left - price * noise > min(_KOLMOGOROV_99 * noise, distance / 2):
        return None
    return _Phrase((2 * distance / noise) ** 2, f"{_centres(tally, p, q)} ({text})")


def _distance(moved: Array, values: Array, p: Array, q: Array) -> float:
    """Between P at the `moved` values and Q at its own, by mid-ranks, which overlook rounding."""
    curves = [
        (at[e > 0], ((np.cumsum(e) - e / 2) / e.sum())[e > 0])
        for at, e in ((moved, p), (values, q))
    ]
    points = np.append(curves[0][0], curves[1][0])
    return float(np.abs(np.subtract(*(np.interp(points, *each) for each in curves))).max())


def _amount(column: Column, difference: float) -> str:
    """A difference between two of the column's values."""
    if isinstance(column, Date):
        return f"{difference:g} day{'s' * (abs(difference) != 1)}"
    return column.describe(difference, ALL_DIGITS)


def _rounding(tally: Tally, p: Array, q: Array) -> _Phrase | None:
    """The step whose multiples changed most. Zero is a multiple of any, and so says nothing."""
    p, q = p * (tally.values != 0), q * (tally.values != 0)
    n, m, steps = p.sum(), q.sum(), roundness(tally.values)
    found = []
    for step in np.unique(steps[steps > UNROUNDED]).tolist() if n and m else ():
        multiples = steps >= step
        before, after = p[multiples].sum() / n, q[multiples].sum() / m
        rounder = q if after > before else p
        # One or two values are point masses, and a step beyond a sample's range only says that.
        if max(before, after) < _JUMP * min(before, after):
            continue
        if np.count_nonzero(rounder[multiples]) <= 2 or not _straddles(rounder, multiples, p + q):
            continue
        size = _amount(tally.column, step_size(step))
        text = f"multiples of {size}: {_shares(tally, np.flatnonzero(multiples))}"
        if max(before, after) > 1 - _ALL_BUT:
            text = f"{'now' if after > before else 'no longer'} rounded to {size}"
        found.append(_Phrase(float(surprise(before * n, after * m, n, m)), text))
    return max(found, default=None)


def _straddles(rounder: Array, multiples: Mask, both: Array) -> bool:
    """Whether the rounder sample's multiples lie among other values, so that no shift made them."""
    held = np.flatnonzero(multiples & (rounder > 0))
    between = slice(held[0], held[-1])
    return bool((both[between] * ~multiples[between]).any())


def _point_mass(tally: Tally, p: Array, q: Array) -> tuple[_Phrase | None, int]:
    """The value whose share changed most, unless its neighbours changed with it."""
    n, m = p.sum(), q.sum()
    is_common = partitions.commonest(tally.support[:-1], len(p)) > 0
    evidence = surprise(p, q, n, m) * (tally.nameable & is_common)
    code = int(evidence.argmax())
    grew = bool(q[code] / m > p[code] / n)
    more, fewer = (q, p) if grew else (p, q)
    around = np.delete(np.arange(len(p)), code)
    around = around[max(code - _NEIGHBOURS, 0) : code + _NEIGHBOURS]
    own, near = ((more[at].sum() + 1) / (fewer[at].sum() + 1) for at in ([code], around))
    if evidence[code] < 2 * math.log(len(p)) + 2 or (
        own < _JUMP * near and more[code] < _JUMP * more[around].sum()
    ):
        return None, code
    value, share = tally.name_of(code), _share_in(tally, code, in_q=grew)
    now = "now" if grew else "no longer"
    text = f"value {value}: {_shares(tally, code)}"
    if not fewer[code]:
        text = f"{'new' if grew else 'lost'} value {value} {share}"
    for word, beyond in (("capped", slice(code + 1, None)), ("capped from below", slice(code))):
        if not more[beyond].any() and fewer[beyond].sum() >= max(_FEWEST_BEYOND, fewer[code]):
            text = f"{now} {word} at {value} {share}"
    if np.count_nonzero(more) == 1:
        text = f"{now} always {value}"
    return _Phrase(evidence[code], text), code


def _shape(tally: Tally, p: Array, q: Array) -> Iterator[_Phrase]:
    """The centre; and the spread or a tail, where the centre is not the whole change."""
    values, n, m, both = tally.values, p.sum(), q.sum(), p + q
    ranks = (np.cumsum(both) - both / 2) / (n + m) - 0.5
    centre, spread = (_evidence_of_mean(score, p, q) for score in (ranks, ranks**2))
    yield _Phrase(centre, _centres(tally, p, q))
    evidence = surprise(np.cumsum(p)[:-1], np.cumsum(q)[:-1], n, m)
    cut, tail = int(evidence.argmax()), float(evidence.max())
    before, after = (_interpolated(values, each, np.array([0.1, 0.9])) for each in (p, q))
    # The best of many cuts needs twice the evidence.
    if spread > max(centre, tail) / 2 and (before != after).any():
        ends = _told_apart(tally.column, *before, *after)
        yield _Phrase(spread, "middle 80% was {} to {}, now {} to {}".format(*ends))
    elif tail / 2 > centre:
        edge = tally.column.describe(round_between(values[cut], values[cut + 1]), ALL_DIGITS)
        below, above = np.split(np.arange(len(values)), [cut + 1])
        word, codes = ("up to", below) if ranks[cut] < 0 else ("above", above)
        yield _Phrase(tail / 2, f"{word} {edge}: {_shares(tally, codes)}")


def _centres(tally: Tally, p: Array, q: Array) -> str:
    """The medians, or the means if the medians did not move as the ranks did."""
    values, both = tally.values, p + q
    before, after = (_interpolated(values, each, np.array([0.5]))[0] for each in (p, q))
    if (after - before) * ((q / q.sum() - p / p.sum()) @ (np.cumsum(both) - both / 2)) > 0:
        return "median {} to {}".format(*_told_apart(tally.column, before, after))
    means = (each @ values / each.sum() for each in (p, q))
    return "mean {} to {}".format(*_told_apart(tally.column, *means))


def _evidence_of_mean(score: Array, p: Array, q: Array) -> float:
    n, m = p.sum(), q.sum()
    centred = score - (p + q) @ score / (n + m)
    variance = (p + q) @ centred**2 / (n + m) * (1 / n + 1 / m)
    return float((p @ centred / n - q @ centred / m) ** 2 / variance) if variance > 1e-20 else 0.0


def quantiles(values: Array, counts: Array, shares: Array | tuple[float, ...]) -> Array:
    """Of sorted values with these counts. Each is one of the values."""
    return np.asarray(values[np.searchsorted(np.cumsum(counts), np.multiply(shares, counts.sum()))])


def _interpolated(values: Array, counts: Array, shares: Array) -> Array:
    """Quantiles that lie between neighbouring rows, as NumPy's and pandas' do."""
    ends = np.cumsum(counts)
    whole, part = np.divmod(shares * max(ends[-1] - 1, 0), 1)
    last = ends.searchsorted(ends[-1])
    low, high = (values[np.minimum(ends.searchsorted(whole + k), last)] for k in (0.5, 1.5))
    return np.asarray(low + part * (high - low))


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


def _told_apart(column: Column, *numbers: float) -> list[str]:
    """With three digits, or as many more as keep different numbers different."""
    for digits in range(3, ALL_DIGITS):
        texts = [column.describe(each, digits) for each in numbers]
        if len(set(texts)) == len(set(numbers)):
            break
    return texts
