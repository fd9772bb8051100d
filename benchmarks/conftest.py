"""Times divbench beside its peers and prints one table: `pytest benchmarks`.

A benchmark fails when the answers disagree. A missed target is marked in the table instead,
since times depend on the machine.
"""

import time
import timeit

import pytest
from threadpoolctl import threadpool_limits

collect_ignore_glob = ["*_figures.py", "*_rival.py", "shifts.py"]  # scripts, with no doctests

_RACES = pytest.StashKey[list]()
_FIGURES = pytest.StashKey[list]()


def pytest_configure(config):
    config.stash[_RACES], config.stash[_FIGURES] = [], []
    config.option.benchmark_quiet = True


@pytest.fixture(autouse=True)
def _one_thread(monkeypatch):
    import scipy.linalg  # noqa: F401  # only a library that is loaded can be limited
    import sklearn.neighbors  # noqa: F401

    monkeypatch.setenv("DIVBENCH_THREADS", "1")
    with threadpool_limits(1):
        yield


def pytest_collection_modifyitems(items):
    # A child's peak memory starts from its parent's, so those that measure it go first.
    items.sort(key=lambda item: item.path.stem not in ("test_engine", "test_limits"))
    for item in items:
        item.add_marker(pytest.mark.benchmark(timer=time.process_time))


@pytest.fixture
def race(benchmark, request):
    """`race(work, ours, {name: peer}, target=)` gives our answer and the fastest peer's.

    Each side's time is its least processor time. Ours is warmed up first, and a peer that takes
    under a second is run three times.
    """

    def run(work, ours, peers, *, target, rounds=3):
        answer = benchmark.pedantic(ours, rounds=rounds, warmup_rounds=1)
        seconds = benchmark.stats.stats.min
        timed = {name: _time_peer(peer) for name, peer in peers.items()}
        name = min(timed, key=lambda name: timed[name][0])
        peer_seconds, peer_answer = timed[name]
        benchmark.extra_info.update(peer=name, peer_seconds=peer_seconds, target=target)
        request.config.stash[_RACES].append((work, seconds, name, peer_seconds, target))
        return answer, peer_answer

    return run


@pytest.fixture
def figure(request):
    """`figure(what, value, unit, at_most= or at_least=)` adds a line to the second table."""

    def add(what, value, unit, *, at_most=None, at_least=None):
        met = value >= at_least if at_most is None else value <= at_most
        target = f">= {at_least:g}" if at_most is None else f"<= {at_most:g}"
        request.config.stash[_FIGURES].append((what, f"{value:.3g} {unit}", target, met))

    return add


def _time_peer(peer):
    start = time.process_time()
    answer = peer()
    first = time.process_time() - start
    again = timeit.repeat(peer, timer=time.process_time, number=1, repeat=2 if first < 1 else 0)
    return min([first, *again]), answer


def pytest_terminal_summary(terminalreporter, config):
    write = terminalreporter.write_line
    if races := config.stash[_RACES]:
        terminalreporter.section("one thread each, seconds")
        write(f"{'work':32}{'ours':>7}  {'peer':13}{'theirs':>7}{'ratio':>8}{'target':>7}")
        for work, ours, peer, theirs, target in races:
            ratio = theirs / ours
            times = f"{work:32}{ours:7.3f}  {peer:13}{theirs:7.3f}{ratio:8.1f}{target:7g}"
            write(times + ("" if ratio >= target else " short"))
    if figures := config.stash[_FIGURES]:
        terminalreporter.section("limits")
        for what, value, target, met in figures:
            write(f"{what:50}{value:>12}{target:>11}" + ("" if met else " short"))
