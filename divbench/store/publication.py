"""Make the compact copy of a results file that ships with divbench."""

import shutil
import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from divbench.store.database import Database
from divbench.store.queries import read_series

# A repeat that only some entrants of a problem have would count against the others.
_TRIM = """
    CREATE TEMP TABLE shared AS
    SELECT problem_key, size, min(last) AS last FROM (
        SELECT problem_key, size, max(repeat) AS last
        FROM cells JOIN series ON id = series_id GROUP BY series_id, size
    ) GROUP BY problem_key, size;
    DELETE FROM cells WHERE repeat > (
        SELECT last FROM shared JOIN series USING (problem_key)
        WHERE id = series_id AND shared.size = cells.size
    );
    DELETE FROM series WHERE id NOT IN (SELECT series_id FROM cells);
    DELETE FROM runs WHERE id NOT IN (SELECT run_id FROM cells);
    VACUUM;
"""


def publish(source: Database, target: Path, without: Collection[int] = ()) -> None:
    """Replace `target` with the current series of `source`, less those whose ids are `without`.

    Nothing may be writing to `source`.
    """
    series = read_series(source)
    dropped = [(int(each),) for each in (*series.index[~series["current"]], *without)]
    draft = shutil.copyfile(source.path, target.with_suffix(".draft"))
    with closing(sqlite3.connect(draft)) as connection:
        connection.executemany("DELETE FROM cells WHERE series_id = ?", dropped)
        connection.executescript(_TRIM)
    draft.replace(target)
