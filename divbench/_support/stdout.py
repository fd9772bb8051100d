"""Keep what a plugin prints out of standard output, which holds results."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

_lock = threading.Lock()
_diverted_threads: list[int] = []


class _ByThread:
    """Standard error for the diverted threads, and standard output for the others."""

    def __init__(self, original: TextIO) -> None:
        self.original = original

    def __getattr__(self, name: str) -> Any:
        diverted = threading.get_ident() in _diverted_threads
        return getattr(sys.stderr if diverted else self.original, name)


# Never freed: `print` holds no reference to `sys.stdout` while another thread replaces it.
_stand_in = _ByThread(sys.stdout)


@contextmanager
def prints_to_stderr() -> Iterator[None]:
    """Divert this thread's prints. Unlike `redirect_stdout`, threads may leave in any order."""
    with _lock:
        if not _diverted_threads and not isinstance(sys.stdout, _ByThread):
            _stand_in.original, sys.stdout = sys.stdout, _stand_in
        _diverted_threads.append(threading.get_ident())
    try:
        yield
    finally:
        with _lock:
            _diverted_threads.remove(threading.get_ident())
            if not _diverted_threads:
                sys.stdout = _stand_in.original
