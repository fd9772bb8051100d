"""The one reader: from a path to a `Sheet`."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import math
import sys
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from divbench._support.errors import InputError, describe
from divbench._support.options import Options
from divbench.data.frames.limits import MOST_BYTES, MOST_BYTES_IN_A_LINE, check_size
from divbench.data.frames.sheet import Sheet
from divbench.io.delimited import read_delimited

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_PACKED = {*COMPRESSIONS, ".zip", ".zst"}
_BLOCK_BYTES = 2**16
FORMATS = {".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx", ".xlsm": "xlsx", ".npy": "npy"}
_UNREAD = {
    ".xls",
    ".xlsb",
    ".ods",
    ".json",
    ".jsonl",
    ".npz",
    ".pkl",
    ".pickle",
    ".feather",
    ".mat",
    ".arff",
}


def format_of(path: Path) -> str:
    """parquet, xlsx, npy or text."""
    suffix = path.suffix.lower()
    if suffix in _UNREAD:
        raise InputError(
            f"{path}: this format is not read ({suffix}); use CSV, Parquet, xlsx or .npy"
        )
    return FORMATS.get(suffix, "text")


def read_sheet(file: str, options: Options) -> Sheet:
    """Read a file, or standard input for "-". The file's suffix gives its format."""
    source, path = "standard input" if file == "-" else file, Path(file)
    kind = format_of(path)
    try:
        with ExitStack() as stack:
            stream = sys.stdin.buffer if file == "-" else _open(path, stack)
            if kind == "text":
                if path.suffix.lower() in _PACKED and path.is_file():
                    _check_expanded_size(source, _open(path, stack))
                lines = _decode(source, stream, options.encoding)
            else:
                return _READERS[kind](source, stream, options)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror or error}") from None
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(f"cannot read {source} as {path.suffix}: {describe(error)}") from None
    return read_delimited(source, lines, options)


def _open(path: Path, stack: ExitStack) -> IO[bytes]:
    suffix = path.suffix.lower()
    if path.stat().st_size > MOST_BYTES:
        raise _too_large(str(path))
    if suffix == ".zip":
        archive = stack.enter_context(zipfile.ZipFile(path))
        members = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        members = [name for name in members if not name.endswith("/")]
        if len(members) != 1:
            raise InputError(f"{path} holds {len(members)} files; unpack it and name one")
        return stack.enter_context(archive.open(members[0]))
    if suffix == ".zst":
        return stack.enter_context(io.BufferedReader(pa.input_stream(path)))
    stream: IO[bytes] = stack.enter_context(COMPRESSIONS.get(suffix, open)(path, "rb"))
    return stream


def _check_expanded_size(source: str, stream: IO[bytes]) -> None:
    """Measure a compressed file without keeping it, since a small one can fill the memory."""
    size = lines = unbroken = 0
    while block := stream.read(_BLOCK_BYTES):
        ends = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        size, lines = size + len(block), lines + ends
        unbroken = 0 if ends or b"\r" in block else unbroken + len(block)
        check_size(source, lines - 1, 1)
        if size > MOST_BYTES:
            raise _too_large(source)
        if unbroken > MOST_BYTES_IN_A_LINE:
            limit = f"{MOST_BYTES_IN_A_LINE // 2**20} MiB"
            raise InputError(f"{source} has a line over the limit of {limit}; is it a table?")


def _decode(source: str, stream: IO[bytes], encoding: str) -> list[str]:
    advice = "name its encoding, such as --encoding cp1252 or --encoding utf-16"
    try:
        with io.TextIOWrapper(stream, encoding, newline="") as text:
            lines = text.readlines(MOST_BYTES)
    except LookupError:
        raise InputError(f"unknown --encoding {encoding!r}") from None
    except UnicodeError:
        raise InputError(f"{source} is not {encoding} text; {advice}") from None
    if lines and "\0" in lines[0]:
        raise InputError(f"{source} is not {encoding} text; {advice}")
    if sum(map(len, lines)) >= MOST_BYTES:
        raise _too_large(source)
    return lines


def _too_large(source: str) -> InputError:
    return InputError(f"{source} is over the limit of {MOST_BYTES / 2**30:g} GiB; use a part of it")


def _read_parquet(source: str, stream: IO[bytes], options: Options) -> Sheet:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(stream)
    check_size(source, file.metadata.num_rows, file.metadata.num_columns)
    table = file.read(use_threads=False)
    names, saved = table.column_names, table.schema.pandas_metadata or {}
    # Parquet itself remembers only the categories that are text.
    categories = [
        each.get("field_name")
        for each in saved.get("columns", ())
        if each.get("pandas_type") == "categorical"
    ]
    columns = [
        cells.dictionary_encode() if name in categories else cells
        for name, cells in zip(names, table.columns, strict=True)
    ]
    index = [j for j, name in enumerate(names) if name in saved.get("index_columns", ())]
    return Sheet(source, names, columns, origin=table, index=index)


def _read_workbook(source: str, stream: IO[bytes], options: Options) -> Sheet:
    from divbench.io.workbook import read_workbook

    return read_workbook(source, stream, options)


def _read_array(source: str, stream: IO[bytes], options: Options) -> Sheet:
    npy = np.lib.format
    is_first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    check_size(source, math.prod(shape[:1]), len(dtype.names or ()) or math.prod(shape[1:]))
    if math.prod(shape) * dtype.itemsize > MOST_BYTES:
        raise _too_large(source)
    stream.seek(0)
    array = npy.read_array(stream, allow_pickle=False)
    if array.dtype.names and array.ndim == 1:
        columns = [pa.array(array[name]) for name in array.dtype.names]
        return Sheet(source, array.dtype.names, columns, origin=array)
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf" or not array.size:
        raise InputError(
            f"{source} holds {array.dtype} of shape {array.shape}, not rows of numbers"
        )
    return Sheet.of_matrix(source, array.reshape(len(array), -1))


_READERS = {"parquet": _read_parquet, "xlsx": _read_workbook, "npy": _read_array}
