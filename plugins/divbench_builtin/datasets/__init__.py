"""Built-in datasets: pairs with a known truth, and labelled tables."""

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
