"""A program as written for divbench 0.1. It must pass in every release: never edit this file."""

import csv
import inspect
import io
import json
import typing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import divbench
import divbench.contracts
import divbench.data
import divbench.kernels

PLUGIN = Path(__file__).with_name("plugin_0_1.py")
RECORD = "description revision parts"
ENTRANT = f"{RECORD} aliases setup"
# The arguments in order; those after * are keywords. Later releases may add optional ones.
SIGNATURES = {
    "Bandwidth": f"name per_column common * {RECORD}",
    "Bound": f"name function * {ENTRANT}",
    "Density": f"name fit * {RECORD} exact_overlap cost",
    "DensityPreservingKFold": "n_splits * random_state",
    "DpSelector": "n_features * alpha standardize per_domain ties max_rows random_state",
    "Estimate": "value interval p_value warnings *",
    "Estimator": f"name measure function * {ENTRANT} weaknesses scale_free cost",
    "Family": f"name build members * {RECORD}",
    "Pair": f"name sample truths * {RECORD} dimension max_size",
    "Problem": "dataset size repeat parameters *",
    "RepresentativeSplit": "test_size * method random_state",
    "Scoring": "terms combine *",
    "Selector": f"name function * {ENTRANT} per_domain",
    "Splitter": f"name function * {ENTRANT}",
    "Suite": f"name * {RECORD} task estimators datasets sizes repeats seed timeout parameters",
    "Table": f"name load * {RECORD} label domain credit missing",
    "Task": f"name * {RECORD} kinds draw run measure metric higher_is_better scoring details legend"
    " estimators datasets sizes repeats parameters fit_sizes",
    "Truth": "value standard_error *",
    "bayes_error": "X y * estimator standardize ties seed",
    "check": "estimator * plugins",
    "compare": "estimators * task datasets sizes repeats seed parameters suite published plugins db"
    " retry jobs scheduler timeout memory progress",
    "estimate": "p q estimator * standardize ties missing seed plugins",
    "estimate_many": "p q estimators * standardize ties missing seed plugins",
    "export": "* task superseded published db",
    "leaderboard": "estimators * task measures datasets sizes dimensions seed published plugins db",
    "list_registered": "kind * plugins",
    "target_error": "X y X_target * estimator standardize ties seed",
    "tilted_pairs": "name X seed *",
    "kernels.Tree": "sample *",
    "kernels.log_gaussian_sums": "queries points widths *",
    "kernels.neighbours": "queries points k *",
    "kernels.own_log_gaussian_sums": "points widths *",
    "kernels.own_neighbours": "points k *",
    "kernels.spanning_tree": "points rng *",
    "kernels.warm_up": "*",
    "data.Labelled": "X y classes X_target columns column_indices rows row_ids warnings *",
    "data.Prepared": "p q columns warnings scale_warning *",
    "data.prepare": "p q * standardize ties rng",
    "data.prepare_labelled": "X y X_target * standardize ties keep_copies rng",
}
READING = (
    "--columns=a --exclude=a --categorical=a --missing=refuse --missing=drop --missing=impute"
    " --na=x --keep-case --delimiter=, --decimal=. --encoding=utf-8 --header --no-header"
    " --skip-lines=1 --sheet=a"
)
FORMATS = "--format=table --format=json --format=csv --format=markdown"
COMMON = f"--seed=1 --plugin=a.py {FORMATS}"
PREPARING = "--standardize --ties=auto --ties=raw --ties=refuse --max-rows=9"
CELLS = "--task=a --dataset=a --sizes=9 --seed=1 --published --plugin=a.py --db=a"
BOARD = f"--top=1 --all --per-problem {FORMATS}"
FLAGS = {
    "estimate": f"{READING} {COMMON} {PREPARING} --estimator=a -e=a --by=a --groups=a,b",
    "bounds": f"{READING} {COMMON} {PREPARING} --no-standardize --label=a --target=a --estimator=a"
    " -e=a --gaussian",
    "select": f"{READING} {COMMON} {PREPARING} --no-standardize --label=a --target=a -k=1 --alpha=1"
    " --per-domain",
    "split": f"{READING} {COMMON} --train=a --test=b --label=a --test-size=0.5 --method=dps",
    "compare": f"{READING} {CELLS} {BOARD} --data=a --label=a --repeats=1 --set=a=1 --suite=a"
    " --retry --jobs=1 -j=1 --scheduler=a --timeout=1 --memory=1",
    "leaderboard": f"{CELLS} {BOARD} --measure=a --dimensions=1 --head-to-head",
    "report": f"{CELLS} --measure=a --dimensions=1 --output=a -o=a",
    "export": f"--output=a -o=a --task=a --superseded --published --db=a {FORMATS}",
    "merge": f"--published --db=a {FORMATS}",
    "list": f"--plugin=a.py {FORMATS}",
    "check": f"--plugin=a.py {FORMATS}",
}
BOARD_FIELDS = {"task", "measure", "entrant", "rank", "score", "completed", "planned"}
# On continuous, rounded and repeated rows.
PUBLISHED = {
    "kl-knn-k3": (0.7211797, 0.54785654, 0.61718247),
    "j-knn-k1": (0.96942793, 1.3146925, 0.75870131),
    "js-knn-k5": (0.11390417, 0.055747851, 0.081194663),
    "kl-parzen-rot1s": (1.1812638, 0.88166479, 1.104087),
    "j-parzen-ml1c": (1.7294564, 1.8963162, 1.5552315),
    "js-parzen-amise2s": (0.35579928, 0.36023492, 0.3351029),
    "cs-parzen-rot2c": (0.4309177, 0.36337819, 0.38099314),
    "ise-parzen-rot1c": (0.017887202, 0.020786446, 0.016822857),
    "kl-loo-rot2s": (0.66138804, 0.47654682, 0.55056626),
    "dp-mst": (0.2125, 0.26111111, 0.15423341),
}


def samples(kind="continuous"):
    rng = np.random.default_rng(2024)
    p, q = rng.normal(size=(120, 3)), rng.normal(0.6, 1.3, size=(90, 3))
    if kind == "rounded":
        return tuple(np.c_[x[:, 0].round(), x[:, 1].round(1), x[:, 2] > 0] for x in (p, q))
    if kind == "repeated":
        return np.vstack([p, p[:30], p[:5]]), np.vstack([q, q[:10], p[-8:]])
    return p, q


def classes():
    p, q = samples()
    return np.vstack([p, q + np.array([3, 0, 0])]), np.repeat([0, 1], [len(p), len(q)])


def squared_gap(p, q):
    return ((p.mean(0) - q.mean(0)) ** 2).sum()


@pytest.fixture
def ask(cli):
    def run(line, *more):
        done = cli(*line.split(), *more, "--format", "json")
        assert done.status == 0, done.err
        return json.loads(done.out)

    X, y = classes()
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    frame[y == 0].to_csv("p.csv", index=False)
    frame[y == 1].to_csv("q.csv", index=False)
    frame.assign(kind=np.where(y, "yes", "no")).to_csv("both.csv", index=False)
    return run


def test_names_and_arguments():
    for path, arguments in SIGNATURES.items():
        module, _, name = path.rpartition(".")
        home = getattr(divbench, module) if module else divbench
        assert name in home.__all__
        signature = inspect.signature(getattr(home, name))
        positional, keywords = (part.split() for part in arguments.split("*"))
        assert list(signature.parameters)[: len(positional)] == positional, path
        signature.bind(*positional, **dict.fromkeys(keywords))
        signature.bind(**dict.fromkeys(positional + keywords))
    assert {"Context", "InputError", "NotApplicable", "hookimpl"} <= set(divbench.__all__)
    assert issubclass(divbench.NotApplicable, divbench.InputError)
    assert issubclass(divbench.InputError, ValueError)
    assert isinstance(divbench.__version__, str)
    assert isinstance(divbench.data.PREPARATION_REVISION, int)
    for name in ("Array", "Indices", "Dataset", "DensityFit", "OverlapFit", "Record", "Entrant"):
        assert hasattr(divbench.contracts, name)
    assert typing.get_args(divbench.contracts.Side) == ("p", "q")


@pytest.mark.parametrize("command", FLAGS)
def test_flags(cli, command):
    # An unknown flag, or one that takes another number of values, is refused before --help acts.
    words = [word for flag in FLAGS[command].split() for word in flag.split("=", 1)]
    assert cli(command, *words, "--help").status == 0
    assert cli(command, "--no-such-flag", "-h").status == 2


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_values(name):
    kinds = ("continuous", "rounded", "repeated")
    values = [divbench.estimate(*samples(kind), name, seed=7).value for kind in kinds]
    assert values == pytest.approx(PUBLISHED[name], rel=1e-5)


def test_estimates():
    p, q = samples()
    options = {"standardize": False, "ties": "raw", "missing": "drop", "seed": 1}
    result = divbench.estimate(p, q, "kl-older", plugins=[PLUGIN], **options)
    assert isinstance(result, divbench.Estimate)
    assert float(result) == result.value == pytest.approx(squared_gap(p, q) / 2)
    assert (result.interval, result.p_value) == ((result.value - 1, np.inf), 0.25)
    assert {"own", "from the context"} <= set(result.warnings)
    assert (result.estimator, result.measure, result.problem) == ("kl-old", "kl", None)
    assert (result.rows, len(result.columns)) == ((120, 90), 3)

    gap = squared_gap(p, q)
    expected = {"kl-mlp": 100 + gap, "mmd-unbiased": -gap, "kl-oldtimes7": 7 * gap}
    expected |= {"kl-oldtimes2": 2 * gap, "kl-oldfit": gap / 2, "kl-oldnormal": gap / 2}
    many = divbench.estimate_many(p, q, [*expected, "kl-parzen-oldhalf2s"], plugins=[PLUGIN])
    assert {name: many[name].value for name in expected} == pytest.approx(expected)
    assert many["mmd-unbiased"].measure == "mmd"
    assert many["kl-parzen-oldhalf2s"].value > 0

    own = divbench.Estimator("mine", "a-measure-of-mine", squared_gap)
    assert divbench.estimate(pd.DataFrame(p), pd.DataFrame(q), own).value == pytest.approx(gap)
    default = divbench.estimate(p[:, 0], q[:, 0])
    assert default.measure == "js"
    assert default.interval[0] <= default.interval[1]
    assert 0 <= default.p_value <= 1

    p[0, 0] = np.nan
    assert divbench.estimate(p, q, own, missing="drop").rows == (119, 90)
    assert divbench.estimate(p, q, own, missing="impute", standardize=True).rows == (120, 90)
    with pytest.raises(divbench.InputError):
        divbench.estimate(p, q, own)
    with pytest.raises(divbench.InputError):
        divbench.estimate(*samples("rounded"), own, ties="refuse")
    with pytest.raises(divbench.InputError):
        divbench.estimate(q, q + 1, "kl-oldrefusal", plugins=[PLUGIN])


def test_records_can_be_called():
    p, q = samples()
    X, y = classes()
    context = divbench.Context("old", 1)
    assert context.rng.random() == divbench.Context("old", 1).rng.random()
    assert context.child("a").generator("b").random() != context.generator("b").random()
    assert [context.shared("key", lambda each=each: each) for each in (1, 2)] == [1, 1]
    rule = divbench.Bandwidth("b", lambda sample: np.array([1.0, 2, 3]), lambda sample: 5.0)
    assert list(rule.widths(p, per_column=True, context=context)) == [1, 2, 3]
    assert list(rule.widths(p, per_column=False, context=context)) == [5, 5, 5]
    assert divbench.Density("d", lambda p, q: len(q))(p, q, context) == 90
    assert divbench.Estimator("e", "kl", lambda p, q: len(p))(p, q, context).value == 120
    assert divbench.Bound("b", lambda X, y: (0, y.max()))(X, y, context) == (0, 1)
    assert list(divbench.Selector("s", lambda X, y, k, T: [k])(X, y, 2, None, context)) == [2]
    assert list(divbench.Splitter("s", lambda X, y, share: [4])(X, y, 0.5, context)) == [4]
    pair = divbench.Pair("p", lambda rng, n, m: (p[:n], q[:m]), {"kl": lambda: 2})
    assert (pair.truth("kl").value, pair.truth("kl").standard_error) == (2, 0)
    assert isinstance(pair, divbench.contracts.Dataset)
    assert divbench.Problem(pair, 10, 0, {}).dataset is pair
    scoring = divbench.Scoring.mean_of("a")
    assert list(scoring.terms(pd.DataFrame({"a": [1], "b": [2]}))) == ["a"]
    assert scoring.combine({"a": np.array([1.0, 3])}) == 2


def test_kernels():
    kernels, (p, q) = divbench.kernels, samples()
    kernels.warm_up()
    across, within = (np.linalg.norm(p[:, None] - other, axis=2) for other in (q, p))
    np.fill_diagonal(within, np.inf)
    distances, indices = kernels.neighbours(p, kernels.Tree(q), 2)
    assert distances == pytest.approx(np.sort(across)[:, :2])
    assert (indices == np.argsort(across)[:, :2]).all()
    assert kernels.own_neighbours(p, 1)[0][:, 0] == pytest.approx(within.min(1))
    for sums, apart in (
        (kernels.log_gaussian_sums(p, q, 1.0), across),
        (kernels.own_log_gaussian_sums(p, np.ones(3)), within),
    ):
        assert sums == pytest.approx(np.log(np.exp(-(apart**2) / 2).sum(1)))
    edges = kernels.spanning_tree([[0.0], [5.0], [1.0]], np.random.default_rng(0))
    assert sorted(map(sorted, edges.tolist())) == [[0, 2], [1, 2]]


def test_preparing():
    rng = np.random.default_rng(0)
    prepared = divbench.data.prepare(*samples("rounded"), standardize=True, ties="auto", rng=rng)
    assert len(np.unique(prepared.p[:, 0])) == len(prepared.p)
    assert prepared.q.shape[1] == len(prepared.columns) == 3
    assert prepared.warnings
    assert prepared.scale_warning is None
    X, y = classes()
    made = divbench.data.prepare_labelled(
        X, y + 5, X[:50] + 1, standardize=False, ties="raw", keep_copies=True, rng=rng
    )
    assert isinstance(made, divbench.data.Labelled)
    assert (X[made.rows][:, made.column_indices] == made.X).all()
    assert (made.classes[made.y] == y[made.rows] + 5).all()
    assert (made.X_target.shape, len(made.columns), len(made.row_ids)) == ((50, 3), 3, 210)
    assert isinstance(made.warnings, tuple)


def test_bounds_selection_and_splits():
    X, y = classes()
    options = {"estimator": "dp-mst", "standardize": True, "ties": "auto", "seed": 0}
    bounds = divbench.bayes_error(X, y, **options)
    assert 0 < bounds.lower < bounds.upper < 0.2
    assert bounds.lower_interval[0] <= bounds.lower <= bounds.lower_interval[1]
    assert bounds.upper_interval[0] <= bounds.upper <= bounds.upper_interval[1]
    assert (bounds.rows, bounds.columns, bounds.classes) == (210, 3, 2)
    assert bounds.baseline == pytest.approx(90 / 210)
    target = divbench.target_error(X, y, X + 0.5, **options)
    assert target.upper == pytest.approx(target.source + target.shift)
    assert target.shift_floor > 0
    assert isinstance(bounds.warnings + target.warnings, tuple)

    selector = divbench.DpSelector(
        2, alpha=0.1, standardize=True, per_domain=True, ties="auto", max_rows=500, random_state=1
    ).fit(X, y, X_target=X[::2] + 0.1)
    assert selector.order_[0] == 0
    assert selector.transform(X).shape == (210, 2)
    assert len(selector.criterion_) == len(selector.shift_) == selector.get_support().sum() == 2
    assert selector.shift_floor_ > 0
    assert isinstance(selector.warnings_, tuple)

    for method in ("difficulty", "kernel", "dps", "random"):
        splitter = divbench.RepresentativeSplit(0.25, method=method, random_state=1)
        ((train, test),) = splitter.split(X, y)
        assert sorted([*train, *test]) == list(range(210))
        assert abs(len(test) - 52.5) < 3
        assert splitter.get_n_splits() == 1
    folds = divbench.DensityPreservingKFold(4, random_state=1)
    assert sorted(row for _, test in folds.split(X, y) for row in test) == list(range(210))
    assert folds.get_n_splits() == 4


def test_tilted_pairs():
    pairs = {pair.name: pair for pair in divbench.tilted_pairs("own", classes()[0], 1)}
    shapes = ("shift", "spread", "interaction", "wave")
    assert {f"own-{shape}-{how}" for shape in shapes for how in ("weak", "strong")} <= set(pairs)
    pair = pairs["own-wave-strong"]
    p, q = pair.sample(np.random.default_rng(0), 30, 20)
    assert (p.shape, q.shape, pair.dimension, pair.max_size) == ((30, 3), (20, 3), 3, 90)
    assert (pair.truth("js").value, p[:, 0].sum()) == pytest.approx((0.278644581, 38.9762403))


def test_checks(ask):
    findings = divbench.check("kl-gaussian", plugins=[])
    assert {each.estimator for each in findings} == {"kl-gaussian"}
    assert all(each.status != "failed" and isinstance(each.detail, str) for each in findings)
    assert {"direction", "units", "null"} <= {each.check for each in findings}
    rows = ask("check mmd-unbiased --plugin", PLUGIN)
    assert all({"estimator", "check", "status", "detail"} <= set(row) for row in rows)
    assert "passed" in {row["status"] for row in rows}


def test_listing(ask):
    own = {
        "estimators": {"kl-old", "js-oldnormal", "old-bound", "old-selector", "old-splitter"},
        "densities": {"oldnormal"},
        "bandwidths": {"oldhalf", "oldfixed"},
        "datasets": {"old-pair", "old-table", "toy1"},
        "tasks": {"old-task", "convergence"},
        "suites": {"hard", "standard"},
        "plugins": {PLUGIN.name},
    }
    for kind, names in own.items():
        assert names <= {row["name"] for row in divbench.list_registered(kind, plugins=[PLUGIN])}
        assert names <= {row["name"] for row in ask(f"list {kind} --plugin", PLUGIN)}


def test_commands_on_tables(ask, cli):
    X, y = classes()
    fields = {"estimator", "measure", "value", "interval", "p_value", "warnings"}
    for tables in ("p.csv q.csv", "both.csv --by kind --groups no,yes"):
        line = f"estimate {tables} -e kl-old --estimator mmd-unbiased --exclude c --ties raw"
        first, second = ask(f"{line} --missing refuse --max-rows 500 --seed 1 --plugin", PLUGIN)
        assert fields <= set(first)
        assert first["interval"][1] is None
        assert second["value"] == pytest.approx(-squared_gap(X[y == 0, :2], X[y == 1, :2]))
    bounds = ask("bounds both.csv --label kind -e dp-mst --gaussian --target p.csv --ties raw")
    assert 0 < bounds["lower"] < bounds["upper"] < 0.2
    assert ask("select both.csv --label kind -k 2 --alpha 1")["features"][0] == "a"
    for method in ("difficulty", "kernel", "dps", "random"):
        outputs = f"--train {method}1.csv --test {method}2.csv"
        ask(f"split both.csv --label kind {outputs} --test-size 0.25 --method {method}")
        assert len(pd.read_csv(f"{method}1.csv")) + len(pd.read_csv(f"{method}2.csv")) == 210
    assert cli("estimate", "p.csv", "absent.csv").status == 2
    assert cli("--version").out.startswith("divbench ")


def test_benchmarks(ask, cli):
    where = {"plugins": [PLUGIN], "db": "a.sqlite"}
    board = divbench.compare(suite="hard", jobs=1, retry=True, progress=False, **where)
    frame = board.to_frame().set_index("entrant", drop=False)
    assert set(frame) >= BOARD_FIELDS
    assert frame.loc[["kl-old", "kl-mlp", "mmd-unbiased"], "completed"].tolist() == [2, 2, 2]
    assert frame.loc["kl-old", "rank"] == 1
    assert frame.loc["kl-mlp", "score"] > 100
    assert frame.loc["mmd-unbiased", "score"] < 0.5
    assert set(board.to_frame(per_problem=True)["dataset"]) == {"old-pair"}
    assert set(board.failures()["entrant"]) == {"kl-oldrefusal"}
    assert set(board.head_to_head("kl-old", "kl-mlp")["dataset"]) == {"old-pair", "all"}
    assert board.failed == 0
    assert isinstance(board.skipped + board.notes, tuple)
    stored = divbench.export(task="convergence", superseded=False, published=False, db="a.sqlite")
    mmd = stored[(stored["entrant"] == "mmd-unbiased") & (stored["metric"] == "estimate")]
    assert mmd["truth"].tolist() == [-1, -1]
    assert (mmd["value"] < 0).all()
    filters = {"measures": ["mmd"], "datasets": ["old-*"], "sizes": [200], "dimensions": [1]}
    again = divbench.leaderboard(["mmd-*"], task="convergence", seed=3, **filters, **where)
    assert again.to_frame()["entrant"].tolist() == ["mmd-unbiased"]

    rows = ask("compare --task old-task --set push=9 -j 1 --db b.sqlite --all --plugin", PLUGIN)
    assert [row["entrant"] for row in rows] == ["kl-mlp", "kl-old"]
    assert all({*BOARD_FIELDS, "least_size_of_value"} <= set(row) for row in rows)
    assert rows[1]["score"] > 30
    assert cli("merge", "a.sqlite", "--db", "b.sqlite").status == 0
    rows = ask("leaderboard --task convergence --measure mmd --db b.sqlite --plugin", PLUGIN)
    assert [set(row) >= BOARD_FIELDS and row["entrant"] for row in rows] == ["mmd-unbiased"]
    exported = csv.DictReader(io.StringIO(cli("export", "--db", "b.sqlite").out))
    assert {row["task"] for row in exported} == {"convergence", "old-task"}
    assert cli("report", "-o", "r.html", "--db", "b.sqlite", "--plugin", PLUGIN).status == 0
    assert "<html" in Path("r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("entrant", "task", "dataset", "parameters"),
    [
        ("old-bound", "bayes-error", "old-pair", {}),
        ("old-selector", "domain-adaptation", "old-table", {"features": 1}),
        ("old-splitter", "sampling", "old-table", {"splits": 20, "cv_repeats": 1, "draws": 1}),
    ],
)
def test_other_entrants_in_the_builtin_tasks(entrant, task, dataset, parameters):
    plan = {"datasets": [dataset], "sizes": [60], "repeats": 1, "parameters": parameters}
    board = divbench.compare([entrant], task=task, plugins=[PLUGIN], jobs=1, timeout=300, **plan)
    assert board.failures().empty
    assert (board.to_frame()["completed"] > 0).all()
