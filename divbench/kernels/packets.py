"""Samples laid out for the kernels, which compare 16 query rows at a time with each point."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from divbench._support.arrays import Array
from divbench._support.errors import InputError
from divbench.kernels.compiling import inlined, jit
from divbench.kernels.lanes import WIDTH, broadcast, load, maximum, minimum, multiply_add, splat


def as_rows(sample: ArrayLike, columns: int | None = None) -> Array:
    """A sample as the one array type that the kernels are compiled for, checked to be safe."""
    rows = np.asarray(sample, dtype=np.float64, order="C")
    if rows.ndim != 2 or rows.shape[1] == 0:
        raise InputError(f"a sample needs the shape (rows, columns), not {rows.shape}")
    if columns is not None and rows.shape[1] != columns:
        raise InputError(f"the samples have {rows.shape[1]} and {columns} columns")
    if not np.isfinite(rows).all():
        raise InputError("a sample holds NaN or infinite values")
    return rows if rows.flags.writeable else rows.copy()


def safe_unit(*samples: Array) -> float:
    """A power of two to divide by, exactly, so that squares neither overflow nor vanish."""
    largest = max(max(sample.max(initial=0.0), -sample.min(initial=0.0)) for sample in samples)
    exponent = math.frexp(largest)[1]
    return 1.0 if abs(exponent) < 200 else math.ldexp(1.0, exponent - 1)


def packet_count(rows: int) -> int:
    return -(-rows // WIDTH)


def padded(values: Any, filler: float) -> Array:
    """`values` with its first axis filled up to a whole number of packets."""
    result = np.empty((packet_count(len(values)) * WIDTH, *values.shape[1:]))
    result[: len(values)] = values
    result[len(values) :] = filler
    return result


def pack(rows: Array) -> Array:
    """Shape (packets, columns, WIDTH). Spare lanes repeat the last row."""
    by_packet = padded(rows, rows[-1]).reshape(-1, WIDTH, rows.shape[1]).transpose(0, 2, 1)
    packets = aligned(by_packet.size).reshape(by_packet.shape)
    packets[:] = by_packet
    return packets


def aligned(size: int) -> Array:
    """An empty array that starts on a cache line, so that no vector load straddles two."""
    room = np.empty(size + 8)
    skip = -_address(room) % 64 // 8
    return room[skip : skip + size]


@jit
def _address(array: Array) -> int:
    return array.ctypes.data  # ten times quicker compiled, which tiny samples feel


@inlined
def add_distances(start: Any, packets: Array, packet: int, points: Array, point: int) -> Any:
    """`start` plus the squared distances from a packet's rows to a point.

    They come from differences, which unlike dot products lose no digits.
    """
    columns = points.shape[1]
    for column in range(columns):
        gap = load(packets, packet * columns + column) - broadcast(points, point * columns + column)
        start = multiply_add(gap, gap, start)
    return start


@inlined
def distances_to_box(packets: Array, packet: int, boxes: Array, box: int) -> Any:
    """Squared distances to a box, whose low and high corners are `boxes[box]`."""
    columns, squared = boxes.shape[2], splat(0.0)
    for column in range(columns):
        query = load(packets, packet * columns + column)
        low = broadcast(boxes, 2 * box * columns + column)
        high = broadcast(boxes, (2 * box + 1) * columns + column)
        gap = query - minimum(maximum(query, low), high)
        squared = multiply_add(gap, gap, squared)
    return squared


@inlined
def root_of(parent: Any, row: Any) -> Any:
    """In a union-find forest. Each row on the way then skips its parent."""
    while parent[row] != row:
        parent[row] = parent[parent[row]]
        row = parent[row]
    return row
