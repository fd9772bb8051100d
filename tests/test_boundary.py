"""What import-linter cannot see of the boundary between the core and the plugins."""

import ast
import re
from pathlib import Path

import pytest

import divbench.contracts
import divbench.kernels
import divbench.learn
import divbench.toolkit
from divbench.catalog.registry import load_catalog

ROOT = Path(__file__).parents[1]
PUBLIC = [divbench, divbench.contracts, divbench.kernels, divbench.learn, divbench.toolkit]


def private_imports(source):
    names = {module.__name__: {*module.__all__} for module in PUBLIC}
    names["divbench"] |= {"contracts", "kernels", "learn", "toolkit", "__version__"}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules = (each.name for each in node.names if re.match(r"divbench\b", each.name))
            yield from (module for module in modules if module not in names)
        elif isinstance(node, ast.ImportFrom) and re.match(r"divbench\b", node.module or ""):
            public = names.get(node.module, ())
            yield from (f"{node.module}.{x.name}" for x in node.names if x.name not in public)


@pytest.mark.parametrize("plugin", ["example", "peers"])
def test_a_plugin_of_one_file_imports_only_public_names(plugin):
    source = (ROOT / f"plugins/divbench-{plugin}/divbench_{plugin}.py").read_text()
    assert list(private_imports(source)) == []
    private = "\nimport divbench.catalog\nfrom divbench import store"
    assert list(private_imports(source + private)) == [
        "divbench.catalog",
        "divbench.store",
    ]


@pytest.mark.parametrize("module", PUBLIC[1:], ids=lambda module: module.__name__)
def test_what_the_reference_promises_is_there(module):
    reference = (ROOT / "docs/reference.md").read_text()
    (row,) = re.findall(rf"^\| `{module.__name__}` \|(.*)", reference, re.M)
    assert set(re.findall(r"`(\w+)`", row)) - {"setup"} <= set(module.__all__)


def may_name_a_builtin(node):
    """A docstring, a signature with its defaults and a command's help, or a named default."""
    match node:
        case ast.Expr(ast.Constant()) | ast.arguments():
            return True
        case ast.Assign([ast.Name(name)]):
            return name.lstrip("_").startswith("DEFAULT")
    return False


def builtin_names(source):
    catalog, tree = load_catalog(), ast.parse(source)
    methods = {*catalog.measures, *catalog.bandwidths, *catalog.densities, *catalog.ratios}
    methods |= {*catalog.entrants}
    # Some are plain words, so these count only where the code tests for them.
    words = {*catalog.datasets, *catalog.tasks}
    nodes = list(ast.walk(tree))
    allowed = {each for node in filter(may_name_a_builtin, nodes) for each in ast.walk(node)}
    tested = {x for node in nodes if isinstance(node, ast.Compare) for x in ast.walk(node)}
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in allowed:
            found = {node.value, *re.findall(r"\w+(?:-\w+)+", node.value)}
            yield from found & (methods | words if node in tested else methods)


def test_the_core_names_a_builtin_only_as_a_default():
    example = "def f(a='js-auto'):\n  return a == 'toy1' or {'chernoff': 'try dp-mst'}"
    assert set(builtin_names(example)) == {"toy1", "chernoff", "dp-mst"}
    for path in (ROOT / "divbench").rglob("*.py"):
        names = set(builtin_names(path.read_text())) - {"auto"}  # also a policy for ties
        # A theorem may be about one measure, as mutual information is a kl. Two are a table.
        assert len(names) <= 1, path
        assert names <= {*load_catalog().measures}, path
