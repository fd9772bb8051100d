"""Times divbench beside its peers and prints one table: `pytest benchmarks`.

A benchmark fails when the answers disagree. A missed target is marked in the table instead,
since times depend on the machine.
"""

import time
from statistics import geometric_mean

import pytest
from threadpoolctl import threadpool_limits

collect_ignore_glob = ["*_figures.py", "*_rival.py", "shifts.py"]  # scripts, with no doctests

_SLOW_SECONDS = 3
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

    Each side's time is its least processor time. They take turns, as a shared machine's speed
    drifts; a slow peer runs only once. Races of one `group` also get a geometric mean.
    """

    def run(work, ours, peers, *, target, rounds=3, group=None):
        times, answers = {name: [] for name in peers}, {}

        def time_peers():
            for name in (each for each in peers if min(times[each], default=0) < _SLOW_SECONDS):
                start = time.process_time()
                answers[name] = peers[name]()
                times[name].append(time.process_time() - start)

        answer = benchmark.pedantic(ours, setup=time_peers, rounds=rounds, warmup_rounds=1)
        seconds, name = benchmark.stats.stats.min, min(peers, key=lambda each: min(times[each]))
        benchmark.extra_info.update(peer=name, peer_seconds=min(times[name]), target=target)
        request.config.stash[_RACES].append((work, seconds, name, min(times[name]), target, group))
        return answer, answers[name]

    return run


@pytest.fixture
def figure(request):
    """`figure(what, value, unit, at_most= or at_least=)` adds a line to the second table."""

    def add(what, value, unit, *, at_most=None, at_least=None):
        met = value >= at_least if at_most is None else value <= at_most
        target = f">= {at_least:g}" if at_most is None else f"<= {at_most:g}"
        request.config.stash[_FIGURES].append((what, f"{value:.3g} {unit}", target, met))

    return add


def pytest_terminal_summary(terminalreporter, config):
    write = terminalreporter.write_line
    if races := config.stash[_RACES]:
        terminalreporter.section("one thread each, seconds")
        write(f"{'work':32}{'ours':>7}  {'peer':13}{'theirs':>7}{'ratio':>8}{'target':>7}")
        for group in dict.fromkeys(each[-1] for each in races if each[-1]):
            _, ours, peer, theirs, target, _ = zip(
                *(e for e in races if e[-1] == group), strict=True
            )
            means = geometric_mean(ours), peer[0], geometric_mean(theirs)
            races.append((f"{group}, mean", *means, target[0], None))
        for work, ours, peer, theirs, target, _ in races:
            ratio = theirs / ours
            times = f"{work:32}{ours:7.3f}  {peer:13}{theirs:7.3f}{ratio:8.2f}{target:7g}"
            write(times + ("" if ratio >= target else " short"))
    if figures := config.stash[_FIGURES]:
        terminalreporter.section("limits")
        for what, value, target, met in figures:
            write(f"{what:50}{value:>12}{target:>11}" + ("" if met else " short"))
