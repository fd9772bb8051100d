"""Built-in datasets: pairs with a known truth, and labelled tables."""

from divbench_builtin.datasets.faint import HELD_OUT as FAINT_HELD_OUT
from divbench_builtin.datasets.faint import PUBLISHED_SIZES

__all__ = ["FAINT_HELD_OUT", "PUBLISHED_SIZES"]

divbench_modules = (
    "toys",
    "standard",
    "classification",
    "tables",
    "dependent",
    "faint",
    "hard",
    "mixed",
    "natural",
    "awkward",
    "selection",
    "information",
)
