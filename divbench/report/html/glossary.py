"""Explain the names on a leaderboard, from the records that bear them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from divbench._support.errors import InputError
from divbench.catalog.registry import Catalog
from divbench.contracts import Record, Table, Task
from divbench.report.text import display
from divbench.report.verdict import INCOMPLETE_RULE, score_sentence

_UNKNOWN = "No installed plugin describes it."

_COLUMNS = {
    "rank": "The place by score. = marks a tie: the best of the group is not ahead in 97.5% of"
    f" resamples of the repeats. {INCOMPLETE_RULE}",
    "entrant": "The method under test.",
    "ratio to best": "The score over that of the first entrant, on the same cells.",
    "95% range": "Where the score lies in 95% of resamples of the repeats.",
    "could rank": "Where the rank lies in 95% of those resamples.",
    "cells": "How many cells it finished. A cell is one repeat, with fresh samples, of one"
    " dataset at one size.",
    "the rest": "Why it lacks the other cells. Too slow: it takes too long at that size. Not"
    " applicable: it declined those samples. Not run: it was not tried on them.",
    "on its cells": "For an entrant that lacks some cells, its place by score on those that it"
    " finished, among all that finished them.",
    "seconds": "The mean time of a finished cell, with shared work counted in full. Only cells from"
    " the commonest kind of machine are timed.",
}


def explain_column(task: Task, name: str) -> str:
    if name == "score":
        return f"{sentence(score_sentence(task))} {sentence(task.glossary.get(name, ''))}".strip()
    own = sentence(_own_words(task, name)) or task.legend
    return _COLUMNS.get(name) or own or "The task does not explain it."


def explain_measure(task: Task, name: str, catalog: Catalog) -> str:
    if own := _own_words(task, name):
        return sentence(own)
    measure = catalog.measures.get(name)
    return sentence(measure.description) if measure else _UNKNOWN


def measure_range(task: Task, name: str, catalog: Catalog) -> str:
    measure = None if _own_words(task, name) else catalog.measures.get(name)
    if measure is None or not measure.is_bounded:
        return ""
    return f"It runs from {display(tuple(map(float, measure.range)), 3)}."


def explain_entrant(name: str, catalog: Catalog) -> str:
    """Its description, and that of each of its parts that this names."""
    try:
        entrant = catalog.entrant(name)
    except InputError:
        return _UNKNOWN
    text = entrant.description
    for part in dict.fromkeys(_parts(entrant)):
        named = re.search(rf"(?<![\w-]){re.escape(part.name)}(?![\w-])", entrant.description)
        if named and part.description and part.description not in text:
            text += f" ({part.name} is {part.description})"
    return sentence(text)


def explain_dataset(name: str, catalog: Catalog) -> str:
    if (dataset := catalog.datasets.get(name)) is None:
        return _UNKNOWN
    return sentence(dataset.description)


def credit(name: str, catalog: Catalog) -> str:
    dataset = catalog.datasets.get(name)
    return sentence(dataset.credit) if isinstance(dataset, Table) else ""


def sentence(text: str) -> str:
    """With a full stop, and a capital unless the first word may be a name, as kNN is."""
    text = text.strip()
    if re.match(r"(a|[a-z]{2}|[a-z]{3}[a-z-]*)[ ,:]", text):
        text = text[0].upper() + text[1:]
    return text if not text or text.endswith((".", "?", "!")) else f"{text}."


def _own_words(task: Task, name: str) -> str:
    matches = (text for glob, text in task.glossary.items() if fnmatchcase(name, glob))
    return task.glossary.get(name) or next(matches, "")


def _parts(record: Record) -> Iterator[Record]:
    for part in record.parts:
        yield part
        yield from _parts(part)
