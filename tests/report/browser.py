"""What a reader does with a page."""

from pathlib import Path

_CUT_OFF = """() => [...document.querySelectorAll("tr > *, svg")].filter((each) => {
  const [box, frame] = [each, each.closest(".scroll")].map((node) => node.getBoundingClientRect());
  return box.right > innerWidth + 1 || box.bottom > frame.bottom + 1;
}).map((each) => each.ariaLabel ?? each.textContent)"""


def cut_off(page):
    """The cells and charts that lie beyond the window's edge, or the foot of their frame."""
    return page.evaluate(_CUT_OFF)


def cut_off_in_print(page):
    page.emulate_media(media="print")
    try:
        return cut_off(page)
    finally:
        page.emulate_media(media="screen")


def saved(page, within, kind):
    with page.expect_download() as download:
        within.locator("button", has_text=f"Save {kind}").click()
    return Path(download.value.path()).read_text("utf-8")
