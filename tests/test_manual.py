"""The manual's examples run as written, a page at a time, and its links lead somewhere.

A block after `<!-- not run: why -->` is skipped, and one after `<!-- save as: name -->` becomes
that file.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

import divbench
from divbench.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^(?:<!-- (not run|save as): (.*?) -->\n+)?```(\w+)\n((?s:.*?))^```$", re.M)


def shell(line, cli):
    words = shlex.split(line, comments=True)
    if words[:1] == ["divbench"] and not re.search(r"[|<>&$]", line):  # quicker in this process
        result = cli(*words[1:])
        assert result.status == 0, f"{line}\n{result.err}"
    elif words:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(
            ["bash", "-eo", "pipefail", "-c", line], env={**os.environ, "PATH": path}, check=True
        )


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), f"broken link to {file}"
        assert not anchor or anchor in anchors(target), f"no heading for {file}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_works_as_written(page, cli):
    text, namespace = page.read_text(), {"__name__": "__main__"}
    for mark, argument, language, code in BLOCK.findall(text):
        if mark == "save as":
            Path(argument).write_text(code)
        elif not mark and language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif not mark and language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                shell(line, cli)


def test_the_reference_names_every_option_and_public_name():
    reference = (ROOT / "docs/reference.md").read_text()
    commands = typer.main.get_command(app).commands
    options = {
        max(parameter.opts, key=len)
        for command in commands.values()
        for parameter in command.params
        if parameter.opts[0].startswith("-")
    }
    names = {*commands, *options, *divbench.__all__}
    assert [name for name in sorted(names) if not re.search(rf"`{name}\b", reference)] == []
