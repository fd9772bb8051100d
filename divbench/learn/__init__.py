"""Cross-fitted prediction of a target from a typed table, and permutation tests.

The names below are public. They load on first use, so that listing plugins imports no SciPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from divbench.learn.omnibus import two_sample_p_value as two_sample_p_value
    from divbench.learn.permutations import permutation_p_value as permutation_p_value
    from divbench.learn.permutations import shuffles as shuffles

_NAMES_BY_MODULE = {
    "omnibus": "two_sample_p_value",
    "permutations": "permutation_p_value shuffles",
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'divbench.learn' has no attribute {name!r}")
        return getattr(import_module(f"divbench.learn.{_MODULE_OF[name]}"), name)
