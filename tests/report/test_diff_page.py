"""The page of `diff` in a real browser."""

import csv
import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import divbench
from report.browser import cut_off, cut_off_in_print, saved

MARKUP = "</script><img src=x onerror=alert(1)>"
HEBREW = "\u05de\u05d7\u05d9\u05e8"
MONTHS = [
    f"customers_export_for_the_warehouse_2024_{n:02}_checked_and_final.csv" for n in range(1, 12)
]


@pytest.fixture(scope="module")
def found():
    rng = np.random.default_rng(0)

    def table(shift, share):
        levels = np.where(rng.random(200) < share, MARKUP, "plain")
        return pd.DataFrame({MARKUP: rng.normal(shift, size=200), "kind": levels})

    return divbench.diff_many(table(0, 0.1), {"same": table(0, 0.1), "<b>later": table(1.5, 0.6)})


@pytest.fixture(scope="module")
def awkward():
    """One table with every kind of column that has troubled the page, and a model."""
    rng = np.random.default_rng(1)

    def table(moved):
        n = 200
        x = rng.normal(moved / 2, size=n)
        columns = {
            "x": x,
            HEBREW: rng.normal(1e12 + 2 * moved, size=n),
            "debt": np.where(rng.random(n) < 0.4 * moved, np.nan, rng.normal(size=n)),
            "zip": rng.choice(["02134", "10001"], n, p=[0.2 + moved / 2, 0.8 - moved / 2]),
            "street": [f"Lane {k // 4 + 7 * moved}" if k < 28 else "Main" for k in range(n)],
            "email": [f"person{k}.{moved}@example.org" for k in range(n)],
            "wait": pd.to_timedelta(rng.normal(600 + 200 * moved, 100, n).round(), unit="s"),
            "sold": rng.logistic(size=n) < 3 * x - 4 * moved,
            "score": 1 / (1 + np.exp(-3 * x)),
        }
        return pd.DataFrame(columns).sample(frac=1, random_state=0)

    return divbench.diff(table(0), table(1), label="sold", prediction="score")


@pytest.fixture(scope="module")
def year(awkward):
    """Eleven long names that differ in the middle; the drift begins with the fourth."""
    calm = replace(
        awkward,
        estimate=replace(awkward.estimate, value=0.0, interval=(0.0, 0.01), p_value=1.0),
        label_shift=replace(awkward.label_shift, value=0.0, interval=(0.0, 0.01), p_value=1.0),
        columns=awkward.columns.assign(js=0.0, p_value=1.0, change=""),
        explained=None,
        copies=0.5,
        can_tell_copies=True,
        _outlines={},
    )
    tables = {
        name: replace(calm if month < 3 else awkward, names=("reference.csv", name))
        for month, name in enumerate(MONTHS)
    }
    return divbench.Diffs(tables, in_time=True)


@pytest.fixture
def show(tab):
    page, trouble = tab

    def shown(html, width=1100):
        Path("page.html").write_text(html, "utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(Path("page.html").resolve().as_uri())
        return page

    trouble.clear()
    yield shown
    assert trouble == []


def test_the_verdict_leads_and_names_stay_text(found, show):
    one = found["<b>later"]
    page = show(one.to_html(), width=380)
    assert page.locator("#verdict").text_content() == one.verdict
    assert page.locator("figure h3").all_text_contents() == [MARKUP, "kind"]
    assert MARKUP in page.locator("figure.shares svg title").all_text_contents()
    assert page.locator("figure.histogram svg").count() == 1
    assert page.get_by_label("Subgroups").locator("tbody tr").count() == len(one.subgroups) > 0
    assert page.locator("img, b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_rows_appear_only_when_asked(found, show):
    one = found["<b>later"]
    table = show(one.to_html(rows=3)).get_by_label("Rows most typical of Q")
    assert table.locator("tbody tr").count() == 3
    place, _, value, _ = table.locator("tbody tr").first.locator("td").all_text_contents()
    assert int(place) - 1 == one.log_ratio[1].argmin()
    assert value[:8] not in one.to_html()


def test_many_tables_get_a_curve_and_a_choice(found, show):
    page = show(found._repr_html_()).frame_locator("iframe")
    assert page.locator("figure.course svg title").count() == 2
    assert page.locator("#detail figure").count() == 2
    page.get_by_label("Table", exact=True).select_option(label="same")
    assert page.locator("#detail figure").count() == 0
    assert "No difference was found" in page.locator("#detail").text_content()


def figure(page, title):
    return page.locator("figure").filter(has=page.locator("h3", has_text=title))


def test_no_rare_level_or_left_out_value_is_anywhere_in_the_file(awkward):
    assert "street" in awkward.changed
    assert re.findall(r"Lane \d|person\d", awkward.to_html()) == []
    assert "Lane" in awkward.to_html(rows=100)


def test_each_kind_of_column_is_charted_as_it_is_written(awkward, show):
    page = show(awkward.to_html())

    def texts(column):
        return figure(page, column).locator("svg text").all_text_contents()

    assert "(missing)" in texts("debt")
    assert "02134" in texts("zip")
    assert any(re.fullmatch(r"0:\d\d:\d\d", text) for text in texts("wait"))
    ticks = [text for text in texts(HEBREW) if len(text) > 13]
    assert len(ticks) == len(set(ticks)) > 1


def test_a_right_to_left_name_leaves_the_figures_beside_it_in_order(awkward, show):
    rule = pd.DataFrame({"rule": [f"{HEBREW} > 5"], "share_p": [0.1], "share_q": [0.3]})
    page = show(replace(awkward, subgroups=rule).to_html())
    places = (
        page.get_by_label("Subgroups")
        .locator("tbody th span")
        .evaluate(
            """({ firstChild: text }) => [...text.data].map((_, index) => {
          const range = new Range();
          range.setStart(text, index), range.setEnd(text, index + 1);
          return range.getBoundingClientRect().x;
        })"""
        )
    )
    assert places[-1] == max(places)


def test_copies_are_not_denied_where_they_cannot_be_told(awkward, show):
    cards = show(replace(awkward, can_tell_copies=False).to_html()).inner_text(".cards")
    assert "cannot tell" in cards
    assert "none found" not in cards


def test_the_label_and_the_model_are_shown_and_saved_with_all_their_digits(awkward, show):
    moved = [["x > 1", 0.25, "sold = True", 0.9, 0.5]]
    frame = pd.DataFrame(moved, columns=awkward.label_subgroups.columns)
    page = show(replace(awkward, label_subgroups=frame).to_html())
    assert f"{round(awkward.label_shift.value, 4):.3g}" in page.inner_text(".cards")
    row = page.get_by_label("Where the rule for sold moved").locator("tbody tr > *")
    assert row.all_text_contents() == ["sold = True, in x > 1", "25%", "90%", "50%"]
    for title, frame in {
        "model's performance": awkward.performance,
        "All columns": awkward.columns,
    }.items():
        text = saved(page, page.locator(".block", has_text=title), "CSV")
        rows = list(csv.reader(io.StringIO(text)))[1:]
        assert [list(map(float, row[1:3])) for row in rows] == frame.iloc[
            :, 1:3
        ].to_numpy().tolist()


def test_a_wide_table_prints_whole_and_can_be_filtered(awkward, show):
    names = [f"sensor_{n}" for n in range(300)]
    more = pd.DataFrame({"column": names, "js": 0.0, "p_value": 1.0, "change": ""})
    rows = pd.DataFrame(np.pi, index=[0], columns=names)
    wide = replace(awkward, columns=pd.concat([awkward.columns, more]), _telling_rows=(rows, rows))
    page = show(wide.to_html(rows=1), width=700)
    assert cut_off(page) != []
    assert cut_off_in_print(page) == []
    page.get_by_label("Filter by column").fill("SENSOR_29?, debt")
    shown = page.get_by_label("All columns").locator("tbody th span").all_text_contents()
    assert shown == ["debt", *names[290:]]


def test_a_year_shows_when_the_drift_began_and_tells_its_months_apart(year, show):
    page = show(year.to_html(), width=700)
    assert cut_off_in_print(page) == []
    for title in ("Distance from", "The model's", "changed most"):
        labels = [
            text
            for text in figure(page, title).locator("svg text").all_text_contents()
            if "…" in text
        ]
        assert [re.search(r"_(\d\d)_", text)[1] for text in labels] == [
            f"{n:02}" for n in range(1, 12)
        ]
    distances = figure(page, "Distance from")
    band, fourth = distances.locator("rect"), distances.locator("path", has_text=MONTHS[3]).last
    assert 0 < fourth.bounding_box()["x"] - band.bounding_box()["x"] < band.bounding_box()["width"]
    page.get_by_label("Metric").select_option("auc")
    assert "observed" in figure(page, "The model's auc").text_content()
    first = page.get_by_label("Every table").locator("tbody tr").first
    assert first.locator("td").all_text_contents()[:2] == ["0", "50%"]


def test_nothing_is_off_the_screen_of_a_phone(year, show):
    page = show(year.to_html(), width=360)
    edges = page.locator("tr > :visible").evaluate_all(
        "all => all.map(e => e.getBoundingClientRect().right)"
    )
    assert max(edges) <= 360 == page.evaluate("document.documentElement.scrollWidth")
    assert min(each.bounding_box()["width"] for each in page.locator("h3").all()) > 200


def test_back_and_links_keep_the_menu_and_its_results_together(year, show):
    page = show(year.to_html())
    menu = page.get_by_label("Table", exact=True)
    for month in (0, 6):
        menu.select_option(MONTHS[month])
    link = page.url
    page.goto("about:blank")
    for month in (6, 0):
        page.go_back()
        page.locator("#detail > .caption", has_text=MONTHS[month]).wait_for()
        assert menu.input_value() == MONTHS[month]
    page.goto("about:blank")
    page.goto(link)
    assert menu.input_value() == MONTHS[6]
    assert 0 < menu.bounding_box()["y"] < 800
