"""A real scheduler and worker processes, on loopback."""

import contextlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import divbench
from runs import run, stored_count, values, wait_until, workers_in_process

distributed = pytest.importorskip("distributed")


@contextlib.contextmanager
def dask(*arguments, folder, environment=()):
    Path(folder).mkdir(exist_ok=True)
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    process = subprocess.Popen(
        [*command, "--dashboard-address", "127.0.0.1:0"],
        cwd=folder,
        env=os.environ | dict(environment),
        stderr=subprocess.DEVNULL,
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def install(folder, version):
    """What pip leaves behind for a plugin package."""
    metadata = Path(folder, f"extra-{version}.dist-info")
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: extra\nVersion: {version}\n")
    (metadata / "entry_points.txt").write_text("[divbench]\nextra = extra_plugin\n")
    Path(folder, "extra_plugin.py").write_text(
        "import divbench\n@divbench.hookimpl\ndef divbench_estimators():\n"
        "    yield divbench.Estimator('kl-extra', 'kl', lambda p, q: 1.0)\n"
    )
    return str(Path(folder).resolve())


def test_a_cluster_checks_its_workers_outlives_them_and_gives_the_local_values(monkeypatch):
    with contextlib.ExitStack() as stack:
        contact = Path("scheduler.json").resolve()
        stack.enter_context(
            dask("scheduler", "--port", "0", "--scheduler-file", contact, folder="s")
        )
        worker = ("worker", "--scheduler-file", contact, "--nthreads", "1", "--no-nanny")
        doomed = stack.enter_context(dask(*worker, folder="a"))
        last = stack.enter_context(
            dask(*worker, folder="b", environment={"PYTHONPATH": install("old", 1)})
        )
        client = stack.enter_context(distributed.Client(scheduler_file=str(contact), timeout=60))
        client.wait_for_workers(2, timeout=60)
        address = client.scheduler.address

        with monkeypatch.context() as patch:
            patch.syspath_prepend(install("new", 2))
            Path("empty.py").touch()  # other files, so that the catalog is built anew
            with pytest.raises(divbench.InputError) as refusal:
                run("extra", datasets="toy1", plugins=["empty.py"], scheduler=address)
        assert "lacks the plugin extra" in str(refusal.value)
        assert "has extra 1, not 2" in str(refusal.value)
        assert stored_count() == 0

        names = ("slow", "sharing-a")
        with ThreadPoolExecutor() as pool:
            running = pool.submit(run, *names, repeats=16, scheduler=address)
            wait_until(lambda: running.done() or stored_count() > 0)
            doomed.kill()
            assert stored_count() < 32
            running.result(timeout=120)
        crashed = run("segfault", "sound", repeats=1, scheduler=address, db="crash.sqlite")

        monkeypatch.setattr("divbench.engine.cluster._WORKER_WAIT_SECONDS", 0.5)
        monkeypatch.setattr("divbench.engine.cluster._GATHER_SECONDS", 2)
        with ThreadPoolExecutor() as pool:
            running = pool.submit(run, "slow", repeats=99, scheduler=address, db="left.sqlite")
            wait_until(lambda: running.done() or stored_count("left.sqlite") > 0)
            last.kill()
            with pytest.raises(divbench.InputError, match="has had no worker"):
                running.result(timeout=60)

    assert crashed.missing()["entrant"].tolist() == ["kl-segfault"]
    with workers_in_process():
        run(*names, repeats=16, db="local.sqlite")
    assert len(values()) == 32
    assert values() == values("local.sqlite")
    assert not list(Path().glob("[ab]/**/*.sqlite"))


def test_a_malformed_address_is_a_message(cli):
    result = cli("compare", "kl-knn-k1", "--scheduler", "nonsense://127.0.0.1:1")
    assert result.status == 2
    assert "no Dask scheduler answers" in result.err
