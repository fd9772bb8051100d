"""Logs of sums of Gaussian kernels, in linear memory and without underflow.

A kernel is exp(-|(x - y) / widths|^2 / 2), with no normalising factor. Two kernels overlap by a
kernel sqrt(2) times as wide, whose square is the kernel itself, so one pass gives both. Inside,
coordinates are scaled so that the wide one reads 2^-(squared distance).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from divbench._support.arrays import Array
from divbench._support.errors import InputError, NotApplicable
from divbench.kernels.compiling import jit
from divbench.kernels.lanes import WIDTH, half_to_the, load, splat, store, total, where
from divbench.kernels.moments import SCALE, shifted_log_sums
from divbench.kernels.packets import add_distances, aligned, as_rows, pack
from divbench.kernels.products import MANY_COLUMNS, centre_of, over_blocks
from divbench.kernels.threads import in_shares

# Wide kernels are multiplied by 2^_HEADROOM, which nearly doubles the range before underflow.
_HEADROOM = 480.0
# They stop falling at 2^-500, so a sum near that is redone relative to its largest term.
_SMALLEST_TRUSTED = 2.0**-420
_FARTHEST = 1e140
_TILE = 64
_ROOT_2 = math.sqrt(2)


class Sums(NamedTuple):
    """Logs of the sums at each query and each point, and of the wide kernel over all pairs."""

    at_queries: Array
    at_points: Array | None
    overlap: float


def log_gaussian_sums(queries: ArrayLike, points: ArrayLike, widths: ArrayLike) -> Array:
    """For each query, the log of the sum of the kernels of all points.

    `widths` holds standard deviations: one, or one per column.
    """
    return cross_sums(queries, points, widths).at_queries


def own_log_gaussian_sums(points: ArrayLike, widths: ArrayLike) -> Array:
    """`log_gaussian_sums` at a sample's own rows, each leaving its own kernel out."""
    return own_sums(points, widths).at_queries


def cross_sums(
    queries: ArrayLike, points: ArrayLike, widths: ArrayLike, *, both_ways: bool = False
) -> Sums:
    """With `both_ways`, the same pass also sums the queries' kernels at the points."""
    points, queries = _scaled(widths, points, queries)
    if len(queries) == 0:
        return Sums(np.empty(0), np.full(len(points), -np.inf), -np.inf)
    if points.shape[1] >= MANY_COLUMNS:
        at_queries, at_points, overlap = _sums_by_products(queries, points, own=False)
        return Sums(at_queries, at_points if both_ways else None, overlap)
    by_query, by_point, wide = _sums(queries, points, own=False)
    return Sums(
        _logs(by_query, queries, points, own=False),
        _logs(by_point, points, queries, own=False) if both_ways else None,
        _log_overlap(wide, queries, points, own=False),
    )


def own_sums(points: ArrayLike, widths: ArrayLike) -> Sums:
    """The sums over all ordered pairs of different rows, from half of them."""
    (points,) = _scaled(widths, points)
    if len(points) == 1:
        return Sums(np.array([-np.inf]), None, -np.inf)
    if points.shape[1] >= MANY_COLUMNS:
        by_row, by_column, overlap = _sums_by_products(points, points, own=True)
        return Sums(np.logaddexp(by_row, by_column), None, overlap + math.log(2))
    from_later, from_earlier, wide = _sums(points, points, own=True)
    logs = _logs(from_later + from_earlier, points, points, own=True)
    return Sums(logs, None, _log_overlap(2 * wide, points, points, own=True))


def _scaled(widths: ArrayLike, points: ArrayLike, *others: ArrayLike) -> list[Array]:
    rows = as_rows(points)
    widths = np.asarray(widths, dtype=np.float64)
    if len(rows) == 0:
        raise NotApplicable("a sum of kernels needs at least one row")
    if widths.shape not in ((), rows.shape[1:]) or not 0 < widths.min() <= widths.max() < np.inf:
        raise InputError("kernel widths must be positive and finite: one, or one per column")
    # Scaling rounds, so first remove any offset.
    origin, unit = centre_of(rows), widths * (_ROOT_2 / SCALE)
    samples = [rows, *(as_rows(other, rows.shape[1]) for other in others)]
    scaled = [sample - origin for sample in samples]
    for sample in scaled:
        sample /= unit
        if max(sample.max(initial=0.0), -sample.min(initial=0.0)) > _FARTHEST:
            raise NotApplicable(f"some rows lie over {_FARTHEST:g} kernel widths apart")
    return scaled


def _sums(queries: Array, points: Array, *, own: bool) -> tuple[Array, Array, float]:
    """Sums by row, by column and of wide kernels; if `own`, of the part above the diagonal."""
    packets = pack(queries)
    by_query, by_point, wide = np.empty(len(packets) * WIDTH), np.zeros(len(points)), 0.0

    def work(first: int, step: int) -> tuple[Array, float]:
        share, tile = np.zeros(len(points)), aligned(WIDTH * _TILE)
        sums = by_query, share, tile
        return share, _add_kernels(packets, len(queries), points, own, *sums, first, step)

    seconds = len(queries) * len(points) * (6e-10 + 4e-11 * points.shape[1]) / (1 + own)
    for share, wide_share in in_shares(work, len(packets), seconds):
        by_point += share
        wide += wide_share
    return by_query[: len(queries)], by_point, wide


def _sums_by_products(queries: Array, points: Array, *, own: bool) -> tuple[Array, Array, float]:
    """The logs of what `_sums` gives, for many columns."""
    by_query, by_point = np.full(len(queries), -np.inf), np.full(len(points), -np.inf)
    overlap = -np.inf
    for i, j, (by_row, by_column, wide) in over_blocks(_block_logs, queries, points, own=own):
        by_query[i] = np.logaddexp(by_query[i], by_row)
        by_point[j] = np.logaddexp(by_point[j], by_column)
        overlap = np.logaddexp(overlap, wide)
    return by_query, by_point, float(overlap)


def _block_logs(squared: Array, is_on_diagonal: bool) -> tuple[Array, Array, float]:
    """Relative to the block's largest kernel. A block on the diagonal has each pair twice."""
    if is_on_diagonal:
        np.fill_diagonal(squared, np.inf)
    least, log_2 = squared.min(), math.log(2)
    room = aligned(squared.size + WIDTH)
    kernels = np.subtract(squared, least, out=room[: squared.size].reshape(squared.shape))
    wide = math.log(_to_kernels(room, squared.size)) - (least + is_on_diagonal) * log_2
    logs = []
    for sums, rows in (kernels.sum(axis=1), squared), (kernels.sum(axis=0), squared.T):
        in_bits = np.log2(sums) - 2 * least
        far = sums < _SMALLEST_TRUSTED**2
        nearest = rows[far].min(axis=1, keepdims=True)
        shifted = np.exp2(2 * np.maximum(nearest - rows[far], -500))
        in_bits[far] = np.log2(shifted.sum(axis=1)) - 2 * nearest[:, 0]
        logs.append((in_bits - is_on_diagonal) * log_2)
    return logs[0], logs[1], wide


@jit
def _to_kernels(squared: Array, count: int) -> float:
    """In place, for the first `count`, with a packet to spare. Returns the sum of the wide ones."""
    squared[count:] = np.inf
    sums = splat(0.0)
    for packet in range(len(squared) // WIDTH):
        wide = half_to_the(load(squared, packet))
        sums += wide
        store(squared, packet, wide * wide)
    return float(total(sums))


def _logs(sums: Array, queries: Array, points: Array, *, own: bool) -> Array:
    logs: Array = np.log(sums) - 2 * _HEADROOM * math.log(2)
    (far,) = (sums < _SMALLEST_TRUSTED**2).nonzero()
    if len(far):
        skipped = far if own else np.full(len(far), -1)
        logs[far] = shifted_log_sums(queries[far] * _ROOT_2, skipped, points * _ROOT_2)
    return logs


def _log_overlap(wide: float, queries: Array, points: Array, *, own: bool) -> float:
    if wide >= _SMALLEST_TRUSTED:
        return math.log(wide) - _HEADROOM * math.log(2)
    skipped = np.arange(len(queries)) if own else np.full(len(queries), -1)
    return float(np.logaddexp.reduce(shifted_log_sums(queries, skipped, points)))


@jit
def _add_kernels(
    packets: Array,
    queries: int,
    points: Array,
    own: bool,
    by_query: Array,
    by_point: Array,
    tile: Array,
    first: int,
    step: int,
) -> float:
    count, wide_total = points.shape[0], 0.0
    for packet in range(first, packets.shape[0], step):
        base = packet * WIDTH
        in_use = (1 << (queries - base)) - 1 if queries - base < WIDTH else -1
        start = where(in_use, splat(-_HEADROOM), splat(np.inf))
        sums = wide_sums = splat(0.0)
        # Three short loops per tile overlap their steps far better than one long one.
        for low in range(base if own else 0, count, _TILE):
            size = _TILE if low + _TILE < count else count - low
            for i in range(size):
                store(tile, i, add_distances(start, packets, packet, points, low + i))
            if own and low == base:  # only the rows before each point count
                for i in range(WIDTH):
                    store(tile, i, where((1 << i) - 1, load(tile, i), splat(np.inf)))
            for i in range(size):
                store(tile, i, half_to_the(load(tile, i)))
            for i in range(size):
                wide = load(tile, i)
                kernels = wide * wide
                wide_sums += wide
                sums += kernels
                by_point[np.uintp(low + i)] += total(kernels)
        store(by_query, packet, sums)
        wide_total += total(wide_sums)
    return wide_total
