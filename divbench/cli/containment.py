"""Run plugins' code in the command's own process, without letting it pass for the command."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_STDOUT, _STDERR = 1, 2


@contextmanager
def plugins_contained() -> Iterator[None]:
    """Divert standard output, a C library's too, and make `os._exit` raise `SystemExit`.

    Both changes affect the whole process, so only a command may make them.
    """
    real_exit, process = os._exit, os.getpid()

    def exit_by_exception(status: int) -> NoReturn:
        if os.getpid() != process:  # a forked child ends in the usual way
            real_exit(status)
        raise SystemExit(status)

    _flush()
    results = os.dup(_STDOUT)
    os.dup2(_STDERR, _STDOUT)
    os._exit = exit_by_exception
    try:
        yield
    finally:
        os._exit = real_exit
        _flush()
        os.dup2(results, _STDOUT)
        os.close(results)


def _flush() -> None:
    import ctypes

    sys.stdout.flush()
    ctypes.CDLL(None if os.name == "posix" else "ucrtbase").fflush(None)
