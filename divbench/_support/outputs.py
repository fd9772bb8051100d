"""Write files and standard output, so that a refusal or a failure destroys nothing."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

from divbench._support.errors import InputError

# Text, or a function that writes the file at the path that it is given.
Content: TypeAlias = str | Callable[[Path], object]
Inputs: TypeAlias = Iterable[str | os.PathLike[str]]

_SQLITE_HEADER = b"SQLite format 3"
_STANDARD_INPUT, _STANDARD_OUTPUT = 0, 1


def write_outputs(contents: Mapping[Path, Content], *, inputs: Inputs = ()) -> None:
    """Write each file beside its target, and rename them when all are whole.

    It refuses what `check_outputs` does. Text may also go to a pipe, a device or "-", which is
    standard output. Every failure is an `InputError`.
    """
    check_outputs(contents, inputs=inputs)
    with contextlib.ExitStack() as folders:
        drafts, streams = {}, {}
        for path, content in contents.items():
            with _failure_named(path):
                if not _is_stream(path):
                    beside = tempfile.TemporaryDirectory(dir=path.resolve().parent, prefix=".")
                    drafts[path] = Path(folders.enter_context(beside), path.name)
                    _write_draft(drafts[path], content)
                elif isinstance(content, str):
                    streams[path] = content
                else:
                    raise InputError("it is not a regular file; name a file to write")
        for path, text in streams.items():
            if _is_standard_output(path):
                write_standard_output(text)
            else:
                with _failure_named(path), contextlib.suppress(BrokenPipeError):
                    _write_text(path, text)
        for path, draft in drafts.items():
            with _failure_named(path):
                if path.exists():
                    shutil.copymode(path, draft)
                draft.replace(path.resolve())


def check_outputs(paths: Iterable[Path], *, inputs: Inputs = ()) -> None:
    """Refuse an input, a database, a read-only file, a folder, or one file named twice.

    Call it before long work, to refuse early.
    """
    sources, targets = [*inputs, _STANDARD_INPUT], set()
    for path in paths:
        with _failure_named(path):
            if _is_stream(path):
                continue
            target = Path(os.path.realpath(path))
            if target in targets:
                raise InputError("it is named for two outputs; give each its own file")
            targets.add(target)
            if not target.parent.is_dir():
                raise InputError("its folder does not exist")
            if os.path.lexists(target):
                _check_replaceable(target, sources)


def write_standard_output(text: str) -> None:
    """Write and flush, so that a full disk is an `InputError`."""
    try:
        print(text, end="", flush=True)
    except OSError as error:
        with contextlib.suppress(OSError):  # or Python would try again as it exits
            sys.stdout.close()
        raise InputError(f"cannot write to standard output: {error.strerror}") from error


def is_read_only(path: Path) -> bool:
    """By its mode too: the superuser could write regardless, but nobody should."""
    anyone_writes = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
    return not (path.stat().st_mode & anyone_writes and os.access(path, os.W_OK))


def _check_replaceable(target: Path, sources: Iterable[str | os.PathLike[str] | int]) -> None:
    if not target.is_file():
        raise InputError("it is not a regular file; name a file to write")
    if any(_same_file(target, source) for source in sources):
        raise InputError("it is the input; write to another file")
    with target.open("rb") as existing:
        if existing.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER:
            raise InputError("it is a database; choose another name for the output")
    if is_read_only(target):
        raise InputError("it is read-only; choose another name for the output")


def _write_draft(draft: Path, content: Content) -> None:
    if isinstance(content, str):
        _write_text(draft, content)
    else:
        content(draft)
    with draft.open("r+b") as file:  # a network disk may only now say that it is full
        os.fsync(file.fileno())


def _write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", errors="backslashreplace")


def _is_stream(path: Path) -> bool:
    return _is_standard_output(path) or path.is_fifo() or path.is_char_device()


def _is_standard_output(path: Path) -> bool:
    return str(path) == "-" or _same_file(path, _STANDARD_OUTPUT)


def _same_file(path: Path, other: str | os.PathLike[str] | int) -> bool:
    try:
        return os.path.samestat(path.stat(), os.stat(other))
    except OSError:
        return False


@contextlib.contextmanager
def _failure_named(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, InputError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot write {path}: {cause}") from error
