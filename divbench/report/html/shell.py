"""Make a page: one offline file, with its data, scripts and styles inside."""

from __future__ import annotations

import base64
import gzip
import html
import json
from importlib.resources import files
from typing import Any

from divbench import __version__
from divbench.report.text import display, printable, strict

_JSON: dict[str, Any] = {"separators": (",", ":"), "allow_nan": False}


def render(template: str, data: Any, **values: Any) -> str:
    """Fill a template that extends page.html with `values`. Its scripts read `data` as DATA."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        # Markup, such as an asset marked safe, is a subclass of str.
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["display"] = display
    environment.globals.update(asset=_asset, version=__version__)
    environment.policies["json.dumps_kwargs"] = _JSON
    return environment.get_template(template).render(data=strict(data, printable), **values)


def packed(data: Any) -> str:
    """Bulky data as text of about a quarter of its size, which `unpacked` in elements.js reads."""
    text = json.dumps(strict(data, printable), **_JSON)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def in_notebook(page: str, height: int = 700) -> str:
    """A page as a `_repr_html_`: in a frame, so that its styles and scripts stay its own."""
    return (
        f'<iframe srcdoc="{html.escape(page)}" sandbox="allow-scripts allow-downloads"'
        f' title="divbench" style="width: 100%; height: {height}px; border: 0"></iframe>'
    )


def rounded(value: Any, digits: int) -> Any:
    """A float with this many significant digits, which keeps a page small; else as it is."""
    return float(f"{value:.{digits}g}") if isinstance(value, float) else value


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")
