"""What the user has said about rows that are not independent, and signs of what they have not."""

from __future__ import annotations

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench._support.errors import InputError
from divbench._support.notes import Caveat
from divbench._support.wording import columns_named
from divbench.data.matched import Matched
from divbench.data.sample import Sample

# Neighbours are "much more alike" from this correlation, if chance would show it this seldom.
_ALIKE, _BY_CHANCE = 0.25, 0.002
_ROWS_LOOKED_AT, _FEWEST_ROWS = 1000, 10  # of each sample or class
_TRIMMED = 0.05


class Dependence(Caveat):
    """A sign that rows are not independent, where the user has not said so."""


def settle_dependence(matched: Matched, *, serial: bool) -> Matched:
    """The samples, marked as in time order if they are."""
    if serial:
        samples = tuple(replace(each, serial=True) for each in matched.samples)
        matched = replace(matched, samples=samples)
    if any(each.serial and each.subjects is not None for each in matched.samples):
        raise InputError(
            "give subject or serial, not both; subject allows for any dependence among one"
            " subject's rows, their order in time included"
        )
    return matched


def order_warnings(
    matched: Matched, groups: Indices, *, has_flags: bool, offers_serial: bool
) -> list[str]:
    """A caveat if neighbouring rows of one of the `groups` are alike, and nothing has said why.

    Rows are compared within their sample or class, so a table sorted by that raises no doubt.
    """
    if not matched.samples[0].is_independent:
        return []
    if any(isinstance(note, Dependence) for note in matched.notes):
        return []
    if not (alike := _alike_columns(matched, groups)):
        return []
    subject, serial = ("--subject", "--serial") if has_flags else ("subject=", "serial=True")
    advice = f"if they come in runs from one source, name it with {subject}"
    if offers_serial:
        advice = f"if they are in time order, use {serial}; {advice}"
    return [
        Dependence(
            f"neighbouring rows are much more alike than chance in {columns_named(alike)}: unless"
            f" the table is only sorted, they are not independent and this overstates the evidence;"
            f" {advice}",
            "neighbouring rows are much more alike than chance: unless the table is only sorted,"
            f" this overstates the evidence; see {f'{serial} and ' * offers_serial}{subject}",
        )
    ]


def _alike_columns(matched: Matched, groups: Indices) -> list[str]:
    sums = np.zeros((3, len(matched.columns)))
    for sample, own in zip(matched.samples, matched.parted(groups), strict=True):
        for label in np.flatnonzero(np.bincount(own) >= _FEWEST_ROWS):
            rows = np.flatnonzero(own == label)[:_ROWS_LOOKED_AT]
            products, variance = _neighbour_products(sample.take(rows))
            sums += [products.sum(axis=0), (products**2).sum(axis=0), len(products) * variance]
    total, squares, if_equal = sums
    # Scaled by the products themselves, so that two rare values side by side prove nothing.
    needed = NormalDist().inv_cdf(1 - _BY_CHANCE / len(total)) * np.sqrt(squares)
    alike = np.flatnonzero(total > np.maximum(needed, _ALIKE * if_equal))
    return [matched.columns[j].name for j in alike[np.argsort(-total[alike] / if_equal[alike])]]


def _neighbour_products(sample: Sample) -> tuple[Array, Array]:
    """Each row's likeness to the next, which has mean 0 by chance, and its mean for equal rows."""
    ordered, known = np.sort(sample.values, axis=0), (~sample.gaps).sum(axis=0)
    places = (np.outer([_TRIMMED, 0.5, 1 - _TRIMMED], known)).astype(np.intp)
    low, middle, high = np.take_along_axis(ordered, places, axis=0)
    with np.errstate(all="ignore"):  # infinite values are refused later, with their place
        scaled = (np.clip(sample.values, low, high) - middle) / (high - low)
    centred = np.nan_to_num(scaled, posinf=0, neginf=0)
    centred -= centred.mean(axis=0)
    products, variance = centred[1:] * centred[:-1], (centred**2).mean(axis=0)
    for j in np.flatnonzero(sample.is_category):
        codes = np.nan_to_num(sample.values[:, j] + 1).astype(np.intp)
        shares = (np.bincount(codes) / len(codes))[codes]
        products[:, j] = (codes[1:] == codes[:-1]) - shares[1:] - shares[:-1] + shares.mean()
        variance[j] = 1 - shares.mean()
    return products, variance
