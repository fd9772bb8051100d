import re
from pathlib import Path

import numpy as np
import pytest

import divbench
from divbench._support.options import Options
from divbench.catalog.registry import load_catalog
from divbench.io.sources import open_sheets
from divbench_builtin.datasets.tables import sources

CATALOG = load_catalog()


def test_every_shipped_table_has_a_link_a_licence_and_its_changes():
    files = list(Path(sources.__file__).with_name("files").glob("*.csv.gz"))
    credits = {sources.credit_for(file.name.removesuffix(".csv.gz")) for file in files}
    assert len(credits) == len(files) > 0
    for credit in credits:
        assert re.fullmatch(r".+ <https://\S+>, (CC BY 4\.0|CC0|MIT)\b.* Changes: .+\.", credit)
    assert "`numPulses` and `numPeriodsPulses`" in CATALOG.datasets["pd_speech"].credit


@pytest.mark.parametrize(
    ("name", "label", "columns"),
    [("adult", "income", 15), ("bank", "y", 21), ("coupons", "Y", 26), ("shoppers", "Revenue", 18)],
)
def test_a_mixed_table_is_itself_to_a_command_and_numbers_to_most_tasks(name, label, columns):
    [sheet] = open_sheets([name], Options())
    assert (sheet.label, len(sheet.names)) == (label, columns)
    [table] = CATALOG.select_datasets([name])
    assert isinstance(table, divbench.Table)
    frame = table.load()
    assert np.isfinite(frame.drop(columns=label).to_numpy(float)).all()
    assert frame[label].tolist() == CATALOG.datasets[name].load()[label].tolist()


def test_the_numeric_tilts_of_a_table_with_text_are_those_of_release_0_1():
    pairs = divbench.tilted_pairs("bank", sources.from_package("bank"))
    assert pairs[0].revision == "1-0-fdc809f3aa0708cc"
