"""Read files as the commands do."""

from divbench.cli.tables import table_options
from divbench.io.sources import load_labelled


def load_file(file, target=None, keep_rows=False, **flags):
    options = table_options(**flags)
    return load_labelled(str(file), target, options, need_label=False, keep_unlabelled=keep_rows)
