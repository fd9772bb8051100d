"""Words for the problems that are made from a table. A report knows a user's only by name."""

import re

# What a row's side depends on, for each shape of tilt.
_DEPENDS_ON = {
    "shift": "a weighted sum of its columns",
    "spread": "its distance from the centre in three columns",
    "interaction": "the product of two columns",
    "wave": "a wave along two columns",
    "levels": "its level in one category",
    "gaps": "which of its values are missing",
    "subgroups": "whether it is in each of three subgroups",
    "ratio": "the ratio of two columns",
    "slopes": "one number, with another slope in each level of a category",
    "smooth": "a slow wave in each of up to four columns",
}


def tilt_words(shape: str, strength: str | float) -> str:
    """How the two samples differ."""
    if not strength:
        return "its rows are dealt to P and Q at random, so the two do not differ"
    how = f"{strength}ly " if isinstance(strength, str) else ""
    return f"whether a row goes to P or Q depends {how}on {_DEPENDS_ON[shape]}"


def own_problem_words(name: str) -> str:
    """For a name that `compare --data` or `tilted_pairs` gives; else nothing."""
    if tilted := re.fullmatch(rf"(.+)-({'|'.join(_DEPENDS_ON)})-(weak|strong)", name):
        return f"your table {tilted[1]}; {tilt_words(tilted[2], tilted[3])}"
    return f"your table {name.removesuffix('-own')}, as it is" if name.endswith("-own") else ""
