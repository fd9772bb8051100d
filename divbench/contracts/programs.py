"""Run an estimator that is a program, as `Estimator.from_command` describes."""

from __future__ import annotations

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from divbench._support.arrays import Array
from divbench._support.context import Context
from divbench._support.errors import InputError, NotApplicable

NOT_APPLICABLE_STATUS = 65  # EX_DATAERR of sysexits.h, which no interpreter gives by accident
_LONGEST_MESSAGE = 400


class ProgramError(InputError):
    """The program could not start, failed, or printed no estimate."""


def run_program(
    command: Sequence[str], p: Array, q: Array, context: Context, /, **parameters: object
) -> list[float]:
    """The one or three numbers on the last line that it prints."""
    environment = {**os.environ, "DIVBENCH_SEED": str(context.rng.integers(2**31))}
    with tempfile.TemporaryDirectory(prefix="divbench-") as folder:
        files = [Path(folder, "p.csv"), Path(folder, "q.csv")]
        for file, sample in zip(files, (p, q), strict=True):
            np.savetxt(file, sample, fmt="%.17g", delimiter=",")
        try:
            done = subprocess.run(
                [*command, *files, *(f"{name}={value}" for name, value in parameters.items())],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                env=environment,
            )
        except OSError as error:
            raise ProgramError(f"cannot run {command[0]}: {error.strerror}") from error
    program = Path(command[0]).name
    message = (done.stderr.strip() or done.stdout.strip())[-_LONGEST_MESSAGE:]
    if done.returncode == NOT_APPLICABLE_STATUS:
        raise NotApplicable(message)
    if done.returncode:
        raise ProgramError(f"{program} ended with status {done.returncode}: {message}")
    last_line = done.stdout.strip().rpartition("\n")[2]
    try:
        numbers = list(map(float, last_line.split()))
    except ValueError:
        numbers = []
    if len(numbers) not in (1, 3):
        raise ProgramError(
            f"{program} ended by printing {last_line[-_LONGEST_MESSAGE:]!r}, not an estimate alone"
            " or with the two ends of its interval"
        )
    return numbers


def program_digest(command: Sequence[str]) -> str:
    """Of the words of a command, and the contents of those that are files."""
    words = [Path(word).read_bytes() if os.path.isfile(word) else word.encode() for word in command]
    return hashlib.sha256(b"\0".join(words)).hexdigest()
