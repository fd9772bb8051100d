"""The entrant that `bounds`, `select` or `split` is asked to use, with its options."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from divbench._support.errors import InputError, unknown_name
from divbench.catalog.registry import PluginPaths, load_catalog
from divbench.contracts import Bound, Entrant, Estimator, Selector, Splitter
from divbench.contracts.records import asks_for

Method = TypeVar("Method", Bound, Selector, Splitter)

_PREFIXES = {Bound: "bayes-", Selector: "select-", Splitter: "split-"}
# An estimator of a divergence serves as the option `estimator` of one of these.
_DEFAULTS_FOR_AN_ESTIMATOR = {Bound: "bayes-dp", Selector: "select-dp", Splitter: "split-random"}


def method_of(kind: type[Method], wanted: str | Entrant, plugins: PluginPaths = ()) -> Method:
    """The entrant of this kind for a record, or for a name with or without its prefix."""
    found = entrant_named(kind, wanted, plugins) if isinstance(wanted, str) else wanted
    if isinstance(found, Estimator):
        guided = method_of(kind, _DEFAULTS_FOR_AN_ESTIMATOR[kind])
        return replace(with_options(guided, estimator=found), name=found.name)
    if not isinstance(found, kind):
        name = getattr(found, "name", found)
        raise InputError(f"{name!r} is neither a {kind.__name__} nor an estimator of a divergence")
    return found


def short_name(method: Bound | Selector | Splitter) -> str:
    prefix = next(prefix for kind, prefix in _PREFIXES.items() if isinstance(method, kind))
    return method.name.removeprefix(prefix)


def with_options(method: Method, **options: Any) -> Method:
    """The method with these keyword arguments, all of which its function must take."""
    for option in options:
        if not asks_for(option, method.function):
            others = [
                short_name(each)
                for each in load_catalog().entrants.values()
                if isinstance(each, type(method)) and asks_for(option, each.function)
            ]
            advice = f"; these methods do: {', '.join(others)}" if others else ""
            raise InputError(f"the method {short_name(method)!r} takes no {option}{advice}")
    return replace(method, function=partial(method.function, **options))


def offered(method: Method, **options: Any) -> Method:
    """The method with those of these keyword arguments that its function takes."""
    taken = {name: value for name, value in options.items() if asks_for(name, method.function)}
    return with_options(method, **taken)


def entrant_named(kind: type[Method], name: str, plugins: PluginPaths = ()) -> Entrant:
    """By its name, with or without the prefix of this kind."""
    catalog, prefix = load_catalog(plugins), _PREFIXES[kind]
    # A method's own name comes first, so that a plugin's `dp` is not taken for `select-dp`.
    if isinstance(exact := catalog.entrants.get(name), kind):
        return exact
    for spelling in (prefix + name, name):
        with suppress(InputError):
            return catalog.entrant(spelling)
    if any(plugin.problems for plugin in catalog.plugins):
        return catalog.entrant(name)  # its error names the broken plugin
    known = [each.name for each in catalog.entrants.values() if isinstance(each, kind)]
    raise unknown_name("method", name, [each.removeprefix(prefix) for each in known])
