"""MkDocs hooks, which let the pages stay plain Markdown that reads well in the repository."""

import os
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import typer.main
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

from divbench.cli.main import app

ROOT = Path(__file__).parents[2]
_PUBLIC = ("divbench", "divbench.contracts", "divbench.learn", "divbench.toolkit")
_LINK = re.compile(r"\[([^][]*)\]\((?!https?:|#)([^)#]+)(#[^)]*)?\)")
_HELP_WIDTH = 88


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """The README and the other pages at the repository's root join the site."""
    for path in ROOT.glob("*.md"):
        files.append(File.generated(config, path.name, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, page: Page, files: Files, **_: Any) -> str:
    source = Path(page.file.abs_src_path or "")
    site = {Path(each.abs_src_path or ""): each.src_uri for each in files}

    def moved(link: re.Match[str]) -> str:
        """The site lacks the code, so a link to that becomes its path."""
        text, target, anchor = link.groups("")
        path = (source.parent / target).resolve(strict=True)
        if path not in site:
            return f"{text} (`{path.relative_to(ROOT)}` in the repository)"
        return f"[{text}]({os.path.relpath(site[path], Path(page.file.src_uri).parent)}{anchor})"

    markdown = _LINK.sub(moved, markdown)
    for mark, parts in (("<!-- commands -->", _commands), ("<!-- api -->", _api)):
        if mark in markdown:
            markdown = markdown.replace(mark, "\n\n".join(parts()))
    return markdown


def _commands() -> Iterator[str]:
    group: Any = typer.main.get_command(app)
    root = group.context_class(group, info_name="divbench", terminal_width=_HELP_WIDTH)
    for name, command in group.commands.items():
        context = command.context_class(command, info_name=name, parent=root)
        yield f"## {name}\n\n```text\n{command.get_help(context)}\n```"


def _api() -> Iterator[str]:
    """Each public class and function once, under the first module that offers it."""
    seen: set[str] = set()
    for module in map(import_module, _PUBLIC):
        yield f"## {module.__name__}"
        for name in sorted(module.__all__, key=str.casefold):
            value = getattr(module, name)
            path = f"{getattr(value, '__module__', '')}.{getattr(value, '__qualname__', '')}"
            if path.startswith("divbench.") and path.endswith(f".{name}") and path not in seen:
                seen.add(path)
                yield f"::: {path}"
