"""Docstrings are written for `help()`. This makes Markdown of their examples and fields."""

import re
from typing import Any

import griffe

_EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.M)
_FIELD = re.compile(r"^(\w+(?:, \w+)*) : ", re.M)


class AsMarkdown(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            text = _FIELD.sub(r"\n- `\1`: ", obj.docstring.value)
            obj.docstring.value = _EXAMPLE.sub(r"\n```pycon\n\g<0>\n```", text)
