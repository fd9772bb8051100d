"""Write the manual's pages of published results: python -m scripts.manual.results."""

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
_SHOWN = 4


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
    yield _table(list(_by_suite(board, contest)))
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
            narrower = outside.get(contest.measure)
            if narrower and narrower.rows[0]["planned"] == ranking.rows[0]["planned"]:
                on, narrower = f"{on}, all of them outside problems", None
            yield f"{on}:"
            others = {row["entrant"]: row for row in narrower.rows} if narrower else {}
            # Whoever leads on the outside problems is shown, whatever its place on all.
            shown = {*ranking.columns["entrant"][:_SHOWN], *list(others)[:1]}
            yield _table(
                [
                    {"Entrant": name, "Score (rank)": _score(row)}
                    | ({"On outside problems": _score(others[name])} if name in others else {})
                    for row in ranking.rows
                    if (name := row["entrant"]) in shown
                ]
            )


def _outside(board: divbench.Leaderboard) -> dict[str, Ranking]:
    with suppress(divbench.InputError):  # none of its problems is from the literature
        return {each.labels["measure"]: each for each in board.outside().rankings()}
    return {}


def _by_suite(board: divbench.Leaderboard, contest: Contest) -> Iterator[Row]:
    for name in filter(board.catalog.suites.__contains__, _SUITES):
        problems = matching(contest.problems["dataset"], board.catalog.suite(name).datasets)
        if problems.any():
            rows = {row["entrant"]: row for row in contest.rank(problems).rows}
            ours = rows.pop(_OURS)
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
        f"{', worst first: ' * bool(worst)}{listed(worst)}. With few repeats, much of that is luck."
    )


def _score(row: Row) -> str:
    lacking = f", lacks {row['planned'] - row['completed']}" * (row["completed"] < row["planned"])
    return f"{display(row['score'], 3)} ({row['rank'] or 'unranked'}{lacking})"


def _entry(row: Row) -> str:
    return f"{row['entrant']} {display(row['score'], 2)}"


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
