"""What entrants on the same samples have in common: seeded randomness and a memo."""

from __future__ import annotations

import copy
import hashlib
import pickle
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

T = TypeVar("T")


@dataclass
class _Usage:
    """The shared steps that a piece of work used, with their own seconds, and what it warned of."""

    steps: dict[Hashable, float] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)
    seconds_in_steps: float = 0.0


class _Arguments:
    """What a plugin's function was called with. Few use the memo, so it is hashed on demand."""

    def __init__(self, values: tuple[Any, ...]) -> None:
        self.values = values

    @cached_property
    def key(self) -> bytes:
        return fingerprint(*self.values)


class Context:
    """Handed to any plugin function that has a parameter named `context`.

    `seed` is any mix of strings and integers; equal seeds give equal random draws.
    """

    def __init__(self, *seed: str | int) -> None:
        self._seed = seed
        self._memo: dict[Hashable, tuple[Any, _Usage]] = {}
        self._usages = [_Usage()]
        self._arguments = _Arguments(())
        self._generators: list[np.random.Generator] = []  # a list, so that copies share it

    @property
    def rng(self) -> np.random.Generator:
        """This call's own generator. Inside a shared step, use `generator` instead."""
        if not self._generators:
            self._generators.append(self.generator("rng"))
        return self._generators[0]

    @rng.setter
    def rng(self, generator: np.random.Generator) -> None:
        self._generators[:] = [generator]

    def generator(self, purpose: str) -> np.random.Generator:
        """A new generator that depends on the seed and `purpose` alone."""
        digest = hashlib.sha256("\0".join(map(str, (*self._seed, purpose))).encode()).digest()
        return np.random.default_rng(int.from_bytes(digest[:16]))

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, run once per key on these samples. Do not modify what it returns.

        Every caller is charged its whole time and gets its warnings, so neither depends on who
        asked first.
        """
        key = (self._seed, self._arguments.key, key)
        caller = self._usages[-1]
        if key not in self._memo:
            usage = _Usage()
            self._usages.append(usage)
            start = time.perf_counter()
            try:
                self._memo[key] = (compute(), usage)
            finally:
                self._usages.pop()
            seconds = time.perf_counter() - start
            usage.steps[key] = seconds - usage.seconds_in_steps
            caller.seconds_in_steps += seconds
        value, usage = self._memo[key]
        caller.steps.update(usage.steps)
        caller.warnings.update(usage.warnings)
        return cast(T, value)

    def untimed(self, compute: Callable[[], T]) -> T:
        """`compute()`, left out of the cell's time: for a task's own work, such as a truth."""
        start = time.perf_counter()
        value = compute()
        self._usages[-1].seconds_in_steps += time.perf_counter() - start
        return value

    def warn(self, message: str) -> None:
        """Attach a warning to the result that is being computed."""
        self._usages[-1].warnings[message] = None

    def child(self, *name: str | int) -> Context:
        """A context with other random numbers, as for one split. Equal names share one memo."""
        child = Context(*self._seed, *name)
        child._memo, child._usages = self._memo, self._usages
        child._arguments = self._arguments
        return child


def about(context: Context, *arguments: Any) -> Context:
    """The same context, with the part of its memo that belongs to these samples."""
    samples = tuple(each for each in arguments if hasattr(each, "__len__"))
    if list(map(id, samples)) == list(map(id, context._arguments.values)):
        return context
    scoped = copy.copy(context)
    scoped._arguments = _Arguments(samples)
    return scoped


def fingerprint(*values: Any) -> bytes:
    """A hash of the contents of arrays, samples and plain values."""
    hashed = hashlib.sha256()
    for value in values:
        if hasattr(value, "fingerprint"):
            hashed.update(value.fingerprint)
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            hashed.update(repr((value.shape, value.dtype.str)).encode())
            hashed.update(np.ascontiguousarray(value).view(np.uint8).data)
        else:
            hashed.update(pickle.dumps(value))
    return hashed.digest()


def release(context: Context) -> None:
    """Empty the memo. What is in it may refer back to it, and would wait for the collector."""
    context._memo.clear()


def metered(context: Context, work: Callable[[Context], T]) -> tuple[T, float, tuple[str, ...]]:
    """Run `work` with a fresh `rng`: the result, seconds as if unshared, and warnings."""
    usage = _Usage()
    context._usages.append(usage)
    start = time.perf_counter()
    try:
        value = work(context.child())
    finally:
        context._usages.pop()
    seconds = time.perf_counter() - start - usage.seconds_in_steps + sum(usage.steps.values())
    outer = context._usages[-1]
    outer.steps.update(usage.steps)
    outer.seconds_in_steps += usage.seconds_in_steps
    return value, seconds, tuple(usage.warnings)
