"""Take the README's and the tutorials' pictures: python -m scripts.manual.pictures [NAME...].

It needs chromium, and the extras `test` and `figures`.
"""

import io
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from PIL import Image
from playwright.sync_api import FloatRect, ViewportSize, sync_playwright

import divbench
from scripts.figures.canvas import DOCS, panels

_WINDOW = ViewportSize(width=1180, height=800)
_COLOURS = 128  # a palette keeps the file small
_RUNNABLE = re.compile(r"(?<!-->\n)^```(python|sh)\n(.*?)^```$", re.M | re.S)


def report() -> None:
    board = divbench.leaderboard(task="convergence", measures=["kl"], published=True)
    Path("report.html").write_text(board.to_html(), "utf-8")
    _photograph("report", "report.html", "size=1000", "#choices", figures=2)


def rank() -> None:
    _follow("rank")
    _photograph("tutorial-rank", "report.html", "", "#ranks", figures=1)


def drift() -> None:
    _follow("drift")
    _photograph("tutorial-drift", "drift.html", "", "h1", figures=2)


def labelled() -> None:
    commands = [code.strip() for _, code in _blocks("labelled") if " select " in code]
    with panels("tutorial-labelled", 1, 2, (8, 2.4), sharex=True) as axes:
        for axis, command, title in zip(axes, commands, ("All", "Without duration"), strict=True):
            printed = subprocess.check_output(f"{command} --format csv", shell=True)
            steps = pd.read_csv(io.BytesIO(printed))
            axis.barh(steps["step"].astype(str) + ". " + steps["feature"], steps["information"])
            axis.set(title=title, xlabel="information so far, in nats")
            axis.invert_yaxis()


def _blocks(tutorial: str) -> list[tuple[str, str]]:
    return _RUNNABLE.findall((DOCS / "tutorials" / f"{tutorial}.md").read_text("utf-8"))


def _follow(tutorial: str) -> None:
    namespace = {"__name__": "__main__"}
    for language, code in _blocks(tutorial):
        if language == "python":
            exec(code, namespace)
        else:
            subprocess.run(["bash", "-ec", code], check=True)


def _photograph(name: str, file: str, view: str, start: str, figures: int) -> None:
    """From the element `start` down to the end of the first few figures."""
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(offline=True, viewport=_WINDOW)
        page.goto(f"{Path(file).resolve().as_uri()}#{view}")
        page.locator("figure").first.wait_for()
        page.add_style_tag(content="details { display: none }")
        page.evaluate("scrollTo(0, 0)")
        parts = [page.locator(start), *page.locator("figure").all()[:figures]]
        boxes = [box for each in parts if (box := each.bounding_box())]
        top, bottom = boxes[0]["y"], max(box["y"] + box["height"] for box in boxes)
        clip = FloatRect(x=0, y=top, width=_WINDOW["width"], height=bottom - top)
        shot = page.screenshot(clip=clip, full_page=True)
    picture = Image.open(io.BytesIO(shot)).convert("RGB")
    picture = picture.quantize(_COLOURS, Image.Quantize.FASTOCTREE)
    picture.save(DOCS / "figures" / f"{name}.png", optimize=True)


if __name__ == "__main__":
    takers = {take.__name__: take for take in (report, rank, drift, labelled)}
    for name in sys.argv[1:] or takers:
        with TemporaryDirectory() as folder, chdir(folder):
            takers[name]()
