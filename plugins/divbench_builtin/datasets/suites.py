"""A suite of problems, and the third of it that is kept out of the design of the `auto` methods.

The held-out problems were fixed without running those methods on them. Keep it so: judge a change
on the others, or on new problems.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from divbench import Pair, Suite


def with_held_out(
    name: str, description: str, pairs: Iterable[Pair], held_out: Iterable[str], **plan: Any
) -> Iterator[Suite]:
    plan = {"repeats": 5, **plan}
    yield Suite(name, description=description, datasets=tuple(each.name for each in pairs), **plan)
    third = f"the third of {name} that took no part in designing the auto estimators"
    yield Suite(f"{name}-held-out", description=third, datasets=tuple(held_out), **plan)
