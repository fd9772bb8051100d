import sys
from dataclasses import dataclass

import pytest
from threadpoolctl import threadpool_limits

from divbench.cli.main import main
from runs import workers_in_process


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    """Each test starts in its own folder, with no database and no data folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DIVBENCH_DB", raising=False)
    monkeypatch.delenv("DIVBENCH_DATA", raising=False)
    monkeypatch.setenv("COLUMNS", "80")


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    """The tests already run on every core."""
    import scipy.linalg  # noqa: F401  # only a library that is loaded can be limited

    with threadpool_limits(1):
        yield


@pytest.fixture
def in_process():
    with workers_in_process():
        yield


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the command line in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["divbench", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Finished(stop.value.code or 0, *capsys.readouterr())

    return run
