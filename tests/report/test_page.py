"""The report in a real browser."""

import csv
import io
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode
from xml.etree import ElementTree

import pytest

import divbench
from divbench.report.html.shell import in_notebook
from report.browser import cut_off_in_print, saved
from report.made_up import FIELD, HOSTILE, PLUGIN

OWN = "<i>own</i>"


@pytest.fixture(scope="module")
def report(made_up_db):
    path = made_up_db.with_name("report.html")
    path.write_text(divbench.leaderboard(db=made_up_db, plugins=[PLUGIN]).to_html(), "utf-8")
    return path


@pytest.fixture
def view(tab, report):
    """Opens a link to a view of the report; afterwards, there was no error and no request."""
    page, trouble = tab

    def opened(width=1100, **choices):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(f"{report.as_uri()}#{urlencode(choices)}")
        page.locator("#ranks").wait_for()
        page.evaluate("new Promise(requestAnimationFrame)")
        return page

    trouble.clear()
    yield opened
    assert trouble == []


def column(page, name):
    index = page.locator("#ranks thead th").all_text_contents().index(name)
    cells = page.locator(f"#ranks tbody tr > :nth-child({index + 1})")
    return (cells.locator("span") if name == "entrant" else cells).all_text_contents()


def figure(page, title):
    return page.locator("figure").filter(has=page.locator("h3", has_text=title))


def marks(drawn, name):
    """The tooltip of each of an entrant's marks, and whether the mark is hollow."""
    found = drawn.locator("path:has(title)").evaluate_all(
        "all => all.map(each => [each.textContent, each.getAttribute('fill') === '#fff'])"
    )
    return {text: hollow for text, hollow in found if text.startswith(f"{name}:")}


def test_cells_that_were_never_run_are_listed_by_dataset_and_size(view):
    page = view(measure="j")
    assert column(page, "cells") == ["10 of 10", "10 of 10", "5 of 10"]
    cells = page.locator("#missing tbody tr > *").all_text_contents()
    assert cells == ["j-c", "not run", "5", "toy1 at 50", ""]
    assert "finished every" not in page.inner_text("#missing")
    assert "finished every chosen cell" in view(measure="j", size=200).inner_text("#missing")


def test_an_entrant_that_lacks_cells_is_drawn_against_time_and_marked(view):
    drawn = figure(view(measure="js"), "against time")
    assert marks(drawn, "js-quick") == {"js-quick: 0.482 at 0.01": True}
    assert marks(drawn, "js-slow") == {"js-slow: 0.1 at 1": False}
    assert "Among the ranked entrants that finished every cell" in drawn.inner_text()
    assert "A hollow mark lacks some cells" in drawn.inner_text()


def test_an_entrant_that_is_too_slow_or_does_not_apply_is_shown_as_such(view):
    page = view(measure="cs", also="cs-deep")
    assert column(page, "entrant") == ["cs-deep", "cs-plain", "cs-narrow"]
    assert column(page, "the rest") == ["too slow", "", "not applicable"]
    assert "A missing cell is scored as an estimate of 0" in page.inner_text("#ranks")
    assert "(not each at every size)" in page.inner_text("#ranks h3")
    gaps = "No point for cs-deep at 900 (too slow); cs-narrow at 900 (not applicable)."
    assert gaps in figure(page, "against rows").inner_text()
    remarks = figure(page, "on each problem").locator(".remark").all_text_contents()
    assert remarks == ["too slow", "first", "first"]
    assert "timeout" not in page.inner_text("main")
    assert "cs, 50 rows a side." in figure(page, "Bias").inner_text()  # both datasets have it


def test_a_reference_is_scored_but_takes_no_part(view):
    page = view(task="drawn", also="ceiling")
    problems = figure(page, "on each problem")
    assert problems.locator(".remark").all_text_contents() == ["a reference"] * 2
    assert "neither wins nor loses" in problems.inner_text()
    assert "has no score" not in page.inner_text("main")


def test_where_the_truth_is_zero_the_plain_error_ranks(view):
    page = view(dataset="equal-20d")
    assert column(page, "entrant")[:3] == ["kl-00", "kl-01", "kl-knn-k3"]
    assert column(page, "rank")[:3] == ["1", "2", "3"]
    assert column(page, "score")[:3] == ["0.02", "4", "83"]
    assert "Here the score is the RMSE in the measure's own units" in page.inner_text("#ranks")
    assert page.inner_text("#ranks h3").startswith("RMSE on equal-20d")
    assert page.inner_text("#verdict").startswith("kl-00 comes first, with RMSE 0.02")
    assert "not averaged into the score: equal-20d" in view().inner_text("#ranks")


def test_one_repeat_crowns_nobody(view):
    page = view(measure="tv")
    assert "nothing can be told apart" in page.inner_text("#ranks")
    for part in ("#ranks", ".card[aria-current]:visible"):
        assert "times better" not in page.inner_text(part)
        assert "one repeat" in page.inner_text(part)


def test_entrants_that_share_no_problem_have_no_winner(view):
    page = view(measure="dp")
    assert page.inner_text("#verdict").startswith("There is no winner")
    assert page.locator(".card[aria-current] strong").count() == 0


def test_a_reader_learns_what_each_dataset_is(view):
    shuttle = view(measure="dp", dataset="tilted-shuttle").inner_text("#ranks")
    for words in ("space shuttle", "58,000 rows", "a wave along two columns", "NASA", "CC BY"):
        assert words in shuttle
    own = view(measure="dp", dataset="mine-wave-strong").inner_text("#ranks")
    assert "Your table mine; whether a row goes to P or Q depends strongly on a wave" in own
    outside = view(dataset="from the literature")
    assert outside.locator("#datasets dt").all_text_contents() == ["toy1", "toy2"]
    assert "Budka" in outside.text_content("#datasets")


@pytest.mark.parametrize("width", [360, 1100])
def test_a_link_opens_on_its_view_under_a_card_that_agrees(view, width):
    view().goto("about:blank")
    page = view(width, measure="kl", dataset="toy2", size=200)
    assert 0 < page.locator("#verdict").bounding_box()["y"] < 600
    assert page.inner_text(".card[aria-current] strong") == page.inner_text("#verdict b") == "kl-20"


def test_back_undoes_a_choice_in_the_menu_and_the_table_alike(view):
    page = view(measure="kl")
    menu = page.get_by_label("Dataset", exact=True).first
    menu.select_option("toy1")
    menu.select_option("toy2")
    page.goto("about:blank")
    for dataset in ("toy2", "toy1"):
        page.go_back()
        page.locator("#ranks h3", has_text=f"kl on {dataset}").wait_for()
        assert menu.input_value() == dataset


def test_print_keeps_every_row_and_figure_on_the_paper(view):
    page = view(width=700, show="all")
    assert cut_off_in_print(page) == []
    assert len(column(page, "entrant")) == 22


def test_saved_tables_keep_ties_and_names_stay_text(view):
    page = view(measure=OWN, width=880)  # one figure across, so that any font fits the name
    assert column(page, "rank") == ["1", "2", "3=", "3=", ""]
    assert column(page, "entrant")[0] == HOSTILE
    assert column(page, "score")[0] == "0.244"  # rounded once
    assert HOSTILE in figure(page, "against time").locator(".legend").all_text_contents()
    assert "<b>too</b> wide" in page.inner_text("#missing")
    assert page.locator("main img, main i, #missing b, .plot a").count() == 0
    assert page.evaluate("window.ran") is None

    ranks = page.locator("#ranks")
    rows = list(csv.reader(io.StringIO(saved(page, ranks, "CSV"))))
    assert float(rows[1][2]) == pytest.approx(0.243504)
    assert rows[0][4:6] == ["95% range from", "95% range to"]
    assert [row[:2] for row in rows[2:4]] == [["2", "'=cmd"], ["3=", "tied-a"]]
    markdown, latex = saved(page, ranks, "Markdown"), saved(page, ranks, "LaTeX")
    assert "| 3= | tied-a |" in markdown
    assert r"| 1 | \</script\>" in markdown
    assert "3= & tied-a &" in latex
    assert r"\&amp;\_\%" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on PATH")
def test_a_saved_latex_table_compiles(view):
    page = view(measure=OWN)
    table = saved(page, page.locator("#ranks"), "LaTeX")
    Path("t.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], check=True, capture_output=True)


def test_a_saved_figure_has_its_whole_legend_a_title_and_axes(view):
    page = view(show=20)
    svg = ElementTree.fromstring(saved(page, figure(page, "Estimates and the truth"), "SVG"))

    def texts(kind):
        return [each for each in svg.iter() if each.get("class") == kind]

    assert [each.text for each in texts("legend")] == ["truth", *column(page, "entrant")]
    assert len(texts("legend")) == 21
    assert all(float(each.get("x")) + 40 < float(svg.get("width")) for each in texts("legend"))
    assert [each.text for each in texts("title")] == ["Estimates and the truth"]
    assert [each.text for each in texts("axis")] == ["rows a side (log scale)", "estimate"]


def test_the_figures_show_error_by_rows_and_where_the_best_loses(view):
    page = view()
    by_rows = marks(figure(page, "Error against rows"), "kl-knn-k3")
    assert list(by_rows) == ["kl-knn-k3: 0.2 at 50", "kl-knn-k3: 0.1 at 200"]
    problems = figure(page, "Error on each problem")
    assert problems.locator(".flagged").all_text_contents() == ["toy2 at 200"]
    assert problems.locator(".remark").all_text_contents() == ["4× behind kl-20", *["first"] * 3]  # noqa: RUF001
    assert "kl-knn-k3 loses on 1 of 4 problems" in problems.inner_text()


def test_choices_combine_and_are_kept_in_the_address(view):
    page = view()
    assert "On 2 datasets, with 50 and 200 rows a side" in page.inner_text(".card")
    page.get_by_label("Dataset", exact=True).first.select_option("toy2")
    page.get_by_label("Size", exact=True).first.select_option("200")
    page.reload()
    page.locator("#ranks").wait_for()
    assert column(page, "entrant") == ["kl-20", "kl-knn-k3", *FIELD[:3]]
    assert column(page, "ratio to best")[:3] == ["1", "4", "5"]
    assert "kl-20" in figure(page, "Bias").text_content()
    page.locator("nav a", has_text="drawn").click()
    page.locator("#ranks h3", has_text="height").wait_for()
    assert page.locator(".task:visible h2").all_text_contents() == ["drawn"]
    page.go_back()
    page.locator("#ranks h3", has_text="kl on toy2, with 200 rows").wait_for()
    assert column(view(measure="gone", dataset="gone", size=7), "entrant")[0] == "kl-knn-k3"


def test_the_filter_takes_the_command_lines_globs(view):
    page = view(show="all")
    for typed, expected in {
        "'kl-1[!0-7]' *-k?": ["kl-knn-k3", "kl-18", "kl-19"],
        "KL-0[12], *K3,kl-20": ["kl-knn-k3", "kl-01", "kl-02", "kl-20"],
        "KNN": ["kl-knn-k3"],
        "1* [z-a] (": [],
    }.items():
        page.get_by_label("Filter by name").fill(typed)
        assert column(page, "entrant") == expected


def test_sorting_by_keyboard_keeps_the_focus_and_sees_every_entrant(view):
    everyone = column(view(show="all"), "entrant")
    page = view(show=10)
    page.locator("#ranks th button", has_text="score").focus()
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.textContent") == "score"
    assert column(page, "entrant") == everyone[::-1][:10]


def test_names_stay_in_view_on_a_phone(view):
    page = view(width=360)
    name = page.locator("#ranks tbody th").first
    before = name.bounding_box()["x"]
    assert page.locator("#ranks .scroll").evaluate("box => (box.scrollLeft = 400, box.scrollLeft)")
    assert name.bounding_box()["x"] == pytest.approx(before, abs=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_records_explain_their_names(view):
    text = view(dataset="toy1").inner_text("body")
    for kind, name in {"measures": "kl", "datasets": "toy1", "estimators": "kl-knn-k3"}.items():
        (record,) = (row for row in divbench.list_registered(kind) if row["name"] == name)
        assert record["description"].lower() in text.lower()
    assert "No installed plugin describes it" in view(measure=OWN).inner_text("#ranks")
    assert "Left out the task uninstalled" in text


def test_a_plugins_task_gets_a_section_with_or_without_figures_of_its_own(view):
    page = view(task="plain")
    assert page.inner_text("#verdict").startswith("tall comes first, with score 3.99: 2 ahead")
    assert "Least is the smallest." in page.inner_text("#ranks dl")
    usual = ["Score against rows", "Score on each problem", "Score against time"]
    assert page.locator("figure h3").all_text_contents() == usual

    page = view(task="drawn")
    assert page.locator("figure h3").all_text_contents() == [*usual, "Heights"]
    assert "tall: 3.99 at 200" in figure(page, "Heights").locator("rect").all_text_contents()
    for words in ("Taller is better", "How tall it is", "The smallest of them", "KeyError"):
        assert words in page.inner_text("main")


def test_the_page_opens_on_the_size_that_all_entrants_ran(view, made_up_db):
    board = replace(divbench.leaderboard(measures=["j"], db=made_up_db), one_size=True)
    Path("j.html").write_text(board.to_html(), "utf-8")
    page = view()
    page.goto(Path("j.html").resolve().as_uri())
    assert page.inner_text("#ranks h3") == "j on toy1, with 200 rows a side"
    page.get_by_label("Size", exact=True).first.select_option("all")
    assert column(page, "cells")[-1] == "5 of 10"
    assert "with 50 and 200 rows" in page.inner_text(".card")


def test_a_page_works_inside_a_notebook(view, report):
    page = view()
    Path("notebook.html").write_text(in_notebook(report.read_text("utf-8")), "utf-8")
    page.goto(Path("notebook.html").resolve().as_uri())
    frame = page.frame_locator("iframe")
    frame.get_by_label("Measure").select_option("js")
    assert frame.locator("#verdict b").text_content() == "js-slow"
