"""Write the manual's pages of published results: python -m scripts.manual.results."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import divbench
from divbench._support.wording import listed
from divbench.report import verdict
from divbench.report.ranking import Contest, Ranking, matching
from divbench.report.text import Row, display, to_markdown

FOLDER = Path(__file__).parents[2] / "docs/results"
_ORIGIN = (
    "<!-- Written by `python -m scripts.manual.results`; do not edit. -->\n\n"
    "From [the published results](../benchmark.md#the-published-results). A grid counts with its"
    " best setting, chosen afterwards. `divbench report --published` shows every entrant."
)
_OURS, _SIZE = "js-auto", 1000
_SUITES = ("natural", "natural-held-out", "standard", "tables", "hard")
_INFORMATION_SUITES = ("beyond-normal", "mutinfo", "categories", "many-columns")
_SHOWN = 3
_SHARES = {"alarms": "false alarms", "holds": "holds"}


def divergences(board: divbench.Leaderboard) -> Iterator[str]:
    yield f"# Results: divergences\n\n{_ORIGIN}"
    rankings, outside = board.rankings(), _outside(board)
    yield f"At {_SIZE} rows a side, {verdict.score_sentence(rankings[0].task)}"
    yield verdict.missing_rule(rankings[0])
    rows = []
    for ranking in rankings:
        places = {"": ranking, ", outside problems": outside.get(ranking.labels["measure"])}
        rows.append({"Measure": ranking.labels["measure"]})
        for where, each in places.items():
            for role, row in zip(("First", "Second"), each.rows if each else (), strict=False):
                rows[-1][role + where] = _entry(row)
    yield _table(rows)

    (contest,) = (each for each in board.contests if _OURS in each.entrants)
    yield f"## `{_OURS}` by suite"
    yield "[The glossary](../glossary.md) defines coverage, open intervals and the interval score."
    yield _table(list(_by_suite(board, contest, _OURS, _SUITES)))
    yield from _losses(contest)


def tasks(board: divbench.Leaderboard, but: str) -> Iterator[str]:
    yield f"# Results: the other tasks\n\n{_ORIGIN}"
    for results in board.results:
        if (task := results.task).name == but:
            continue
        own = replace(board, results=[results]).best_settings()
        yield f"## {task.name}"
        yield verdict.sentence(verdict.score_sentence(task))
        outside = _outside(own)
        for contest, ranking in zip(own.contests, own.rankings(), strict=True):
            on = f"`{contest.measure}` on {verdict.dataset_words(contest.problems[contest.usual])}"
            line = f"- {on}: {_leaders(ranking, _SHOWN)}."
            narrower = outside.get(contest.measure)
            if narrower and narrower.rows[0]["planned"] < ranking.rows[0]["planned"]:
                line += f" On outside problems: {_leaders(narrower, 2)}."
            yield line
            if contest.measure == "mi":
                yield _table(list(_by_suite(board, contest, "mi-auto", _INFORMATION_SUITES)))


def _leaders(ranking: Ranking, count: int) -> str:
    """With their ties, and with what the score alone would hide."""
    named = []
    for row in list(ranking.rows)[:count]:
        notes = [f"{words} {row[key]:.0%}" for key, words in _SHARES.items() if _has(row, key)]
        notes += ["tied"] * str(row["rank"]).endswith("=") + ["unranked"] * (not row["rank"])
        notes += [f"lacks {row['planned'] - row['completed']}"] * (
            row["completed"] < row["planned"]
        )
        named.append(_entry(row, 3) + f" ({', '.join(notes)})" * bool(notes))
    return "; ".join(named)


def _has(row: Row, key: str) -> bool:
    return row.get(key) is not None and not math.isnan(row[key])


def _outside(board: divbench.Leaderboard) -> dict[str, Ranking]:
    with suppress(divbench.InputError):  # none of its problems is from the literature
        return {each.labels["measure"]: each for each in board.outside().rankings()}
    return {}


def _by_suite(
    board: divbench.Leaderboard, contest: Contest, entrant: str, suites: Sequence[str]
) -> Iterator[Row]:
    for name in suites:
        problems = matching(contest.problems["dataset"], board.catalog.suite(name).datasets)
        if problems.any():
            rows = {row["entrant"]: row for row in contest.rank(problems).rows}
            ours = rows.pop(entrant)
            yield {
                "Suite": name,
                "Error": display(ours["score"], 2),
                "Best rival": _entry(next(iter(rows.values()))),
                "Coverage": f"{ours['cover']:.0%}",
                "Open": f"{ours['open']:.0%}",
                "Interval score": display(ours["interval"], 2),
            }


def _losses(contest: Contest) -> Iterator[str]:
    datasets = contest.problems["dataset"][contest.scored(contest.entered)]
    ratios = {}
    for dataset in datasets:
        rows = contest.rank(matching(contest.problems["dataset"], [dataset])).rows
        (ours,) = (row for row in rows if row["entrant"] == _OURS)
        if ours["rank"] != rows[0]["rank"]:
            ratios[f"`{dataset}` (`{rows[0]['entrant']}`)"] = ours["score"] / rows[0]["score"]
    worst = sorted(ratios, key=ratios.__getitem__, reverse=True)
    yield (
        f"Some rival ranks above it on {len(worst)} of the {len(datasets)} datasets"
        f"{', worst first: ' * bool(worst)}{listed(worst)}."
    )


def _entry(row: Row, digits: int = 2) -> str:
    return f"{row['entrant']} {display(row['score'], digits)}"


def _table(rows: Sequence[Row]) -> str:
    return to_markdown(rows, list(dict.fromkeys(name for row in rows for name in row)))


if __name__ == "__main__":
    convergence = divbench.leaderboard(task="convergence", sizes=[_SIZE], published=True)
    pages = {
        "divergences": divergences(convergence.best_settings()),
        "tasks": tasks(divbench.leaderboard(published=True), but="convergence"),
    }
    for name, parts in pages.items():
        (FOLDER / f"{name}.md").write_text("\n\n".join(parts) + "\n", "utf-8")
