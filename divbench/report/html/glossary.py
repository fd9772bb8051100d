"""Explain the names on a leaderboard, from the records that bear them."""

from __future__ import annotations

import re

from divbench._support.errors import InputError
from divbench._support.tilts import own_problem_words
from divbench.catalog.registry import Catalog
from divbench.contracts import Table, Task
from divbench.report.text import display
from divbench.report.verdict import meaning, score_sentence, sentence

_UNKNOWN = "No installed plugin describes it."

_COLUMNS = {
    "rank": "The place by score. = marks a tie: the best of the group is not ahead in 97.5% of"
    " resamples of the repeats, or the two finished no cell in common.",
    "entrant": "The method under test.",
    "ratio to best": "The score over that of the first entrant.",
    "95% range": "Where the score lies in 95% of resamples of the repeats.",
    "could rank": "Where the rank lies in 95% of those resamples.",
    "cells": "How many cells it finished. A cell is one repeat, with fresh samples, of one"
    " dataset at one size.",
    "the rest": "Why it lacks the other cells. Too slow: it takes too long at that size. Not"
    " applicable: it declined those samples. Not run: it was not tried on them.",
    "seconds": "The mean time of a finished cell, with shared work counted in full. Only cells from"
    " the commonest kind of machine are timed.",
}


def explain_column(task: Task, name: str) -> str:
    if name == "score":
        return f"{sentence(score_sentence(task))} {meaning(task, name)}".strip()
    return _COLUMNS.get(name) or meaning(task, name) or "The task does not explain it."


def explain_measure(task: Task, name: str, catalog: Catalog) -> tuple[str, str]:
    """What it is, and its range if that has an end."""
    own, measure = meaning(task, name), catalog.measures.get(name)
    if own or measure is None:
        return own or _UNKNOWN, ""
    limits = f"It runs from {display(tuple(map(float, measure.range)), 3)}."
    return sentence(measure.description), limits * measure.is_bounded


def explain_entrant(name: str, catalog: Catalog) -> str:
    """Its description, and that of each of its parts that this names."""
    try:
        entrant = catalog.entrant(name)
    except InputError:
        return ""
    text = entrant.description
    for part in dict.fromkeys(entrant.with_parts()[1:]):
        named = re.search(rf"(?<![\w-]){re.escape(part.name)}(?![\w-])", entrant.description)
        if named and part.description and part.description not in text:
            text += f" ({part.name} is {part.description})"
    return sentence(text)


def explain_dataset(name: str, catalog: Catalog) -> tuple[str, str]:
    """What it is; and then who set the problem, and who made its rows."""
    if (dataset := catalog.datasets.get(name)) is None:
        return sentence(own_problem_words(name)) or _UNKNOWN, ""
    text = sentence(dataset.description)
    if isinstance(dataset, Table) and not dataset.missing():
        table = dataset.load()
        features = table.shape[1] - len(dataset.roles)
        classes = table[dataset.label].nunique()
        text += f" It has {len(table):,} rows, {features} features and {classes} classes."
    origin = f"Source: {dataset.literature}." if dataset.literature else "Not from the literature."
    return text, f"{origin} {sentence(dataset.credit and f'credit: {dataset.credit}')}".strip()
