"""The one way that code gets compiled."""

import functools
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

# numba checks a cached function against its own file only, yet these are compiled into it.
_SHARED_SOURCES = ("compiling.py", "histograms.py", "lanes.py", "logistic.py", "packets.py")
_STAMP = zlib.crc32(b"".join(Path(__file__).with_name(n).read_bytes() for n in _SHARED_SOURCES))
_MOST_WAIT_SECONDS = 30


def jit(function: F) -> F:
    """For Python to call: compiled on first use, kept on disk where possible, and free of the GIL.

    Arithmetic is strict IEEE, division by zero gives inf or NaN, and indices are not checked.
    """
    own_source = Path(function.__code__.co_filename).read_bytes()
    function.__qualname__ += f"_{zlib.crc32(own_source, _STAMP):08x}"  # names the cache's files
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        compiled = numba.jit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        compiled = numba.jit(**options)(function)

    @functools.wraps(function)
    def run(*arguments: Any) -> Any:
        try:
            return compiled(*arguments)
        except OSError:  # a full disk: it is compiled by now, and was only not saved
            return compiled(*arguments)

    return cast(F, run)


def inlined(function: F, **options: Any) -> F:
    """A helper that only compiled code calls, and that becomes part of its caller."""
    options |= {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.jit(forceinline=True, **options)(function))


def regrouping(function: F) -> F:
    """As `inlined`, but its sums are taken in the order that suits the machine's vectors."""
    return inlined(function, fastmath={"reassoc", "contract"})


@contextmanager
def compiling_in_turn() -> Iterator[None]:
    """Of the processes that must compile in here, one does, and the others then load its work."""
    if _announcer.lock_file:
        yield
        return
    with open(__file__, "rb") as _announcer.lock_file:  # closing it releases the lock
        try:
            yield
        finally:
            _announcer.lock_file = None


def _waited_for_another(file: BinaryIO) -> bool:
    """Take the lock if it is free; otherwise wait until it is, and leave it."""
    if sys.platform == "win32":
        return False
    import fcntl

    for attempt in range(_MOST_WAIT_SECONDS * 10):
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if attempt else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.1)
        except OSError:  # a file system without locks
            return False
        else:
            if attempt:
                fcntl.flock(file, fcntl.LOCK_UN)
            return attempt > 0
    return False


class _Announcer(event.Listener):
    """Explains the wait, once. numba sends this event only when its cache has missed."""

    announced = False
    lock_file: BinaryIO | None = None

    def on_start(self, started: Any) -> None:
        ours = str(started.data["dispatcher"].py_func.__module__).startswith("divbench.")
        if ours and not self.announced:
            self.announced = True
            if not (self.lock_file and _waited_for_another(self.lock_file)):
                print("Compiling kernels for this machine, once.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


_announcer = _Announcer()
event.register("numba:compile", _announcer)
