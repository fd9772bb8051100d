"""Gaussian sums taken relative to their largest term, with the moments that give derivatives."""

import math
from typing import NamedTuple

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench.kernels.compiling import jit
from divbench.kernels.kdtree import Tree
from divbench.kernels.lanes import (
    WIDTH,
    broadcast,
    half_to_the,
    less,
    load,
    minimum,
    multiply_add,
    splat,
    store,
    unequal,
    where,
)
from divbench.kernels.packets import add_distances, aligned, distances_to_box, pack, padded
from divbench.kernels.threads import run_shares

# Multiplying z by this turns exp(-z^2 / 2) into 2^-(z^2).
SCALE = math.sqrt(0.5 / math.log(2))

_TILE = 64
_NEAREST, _SUM, _FIRST, _SECOND, _COLUMNS = range(5)


class Moments(NamedTuple):
    """Means over a sample's rows. Each row's moments weight the other rows by their kernels."""

    log_sum: float
    mean: float  # of the squared distance, in kernel widths
    variance: float  # of the same
    column_means: Array  # of each column's share of it, if asked for


def shifted_log_sums(queries: Array, skipped: Indices, points: Array) -> Array:
    """For rows in kernel widths times SCALE. Query i leaves out point `skipped[i]`."""
    lane_skips = padded(skipped, skipped[-1])
    results = _run(pack(queries), lane_skips, points, _tile_boxes(points), 80.0, _COLUMNS)
    logs = np.log(results[:, _SUM]) - results[:, _NEAREST] * math.log(2)
    return np.asarray(logs).ravel()[: len(queries)]


class LeaveOneOut:
    """A centred sample, laid out once for a search over widths. Good to about seven digits."""

    def __init__(self, rows: Array, *, by_column: bool) -> None:
        # Compact groups of rows let the kernel skip distant tiles.
        rows = Tree(rows[np.argsort(rows[:, 0])]).rows if len(rows) > _TILE else rows
        self._rows = np.ascontiguousarray(rows)
        self._packets, self._boxes = pack(rows), _tile_boxes(rows)
        self._scaled_packets = pack(rows)
        self._skips = padded(np.arange(len(rows)), len(rows) - 1)
        self._fields = _COLUMNS + by_column * rows.shape[1]

    def moments(self, widths: Array) -> Moments:
        factors = SCALE / widths
        packets = np.multiply(self._packets, factors[:, None], out=self._scaled_packets)
        points, boxes = self._rows * factors, self._boxes * factors
        means = np.zeros(self._fields)
        _average(_run(packets, self._skips, points, boxes, 24.0, self._fields), len(points), means)
        _, log_sum, mean, variance = means[:_COLUMNS].tolist()
        return Moments(log_sum, mean, variance, means[_COLUMNS:])


def _tile_boxes(points: Array) -> Array:
    starts = np.arange(0, len(points), _TILE)
    boxes = np.empty((len(starts), 2, points.shape[1]))
    np.minimum.reduceat(points, starts, out=boxes[:, 0])
    np.maximum.reduceat(points, starts, out=boxes[:, 1])
    return boxes


def _run(
    packets: Array, lane_skips: Array, points: Array, boxes: Array, negligible: float, fields: int
) -> Array:
    """Terms under 2^-negligible of a query's largest may be dropped."""
    results = np.zeros((len(packets), fields, WIDTH))

    def work(first: int, step: int) -> None:
        scratch = aligned(2 * WIDTH * _TILE), np.empty(_TILE, dtype=np.intp)
        _accumulate(packets, lane_skips, points, boxes, negligible, results, *scratch, first, step)

    pairs = len(lane_skips) * len(points)
    run_shares(work, len(packets), pairs * (4e-10 + 7e-11 * (points.shape[1] + fields)))
    return results


@jit
def _average(results: Array, rows: int, means: Array) -> None:
    for row in range(rows):
        packet, lane = row // WIDTH, row % WIDTH
        nearest, sums = results[packet, _NEAREST, lane], results[packet, _SUM, lane]
        excess = results[packet, _FIRST, lane] / sums
        means[_SUM] += (math.log(sums) - nearest * math.log(2.0)) / rows
        means[_FIRST] += (nearest + excess) / (SCALE**2 * rows)
        means[_SECOND] += (results[packet, _SECOND, lane] / sums - excess**2) / (SCALE**4 * rows)
        weight = 1 / (sums * SCALE**2 * rows)
        for field in range(_COLUMNS, results.shape[1]):
            means[field] += results[packet, field, lane] * weight


@jit
def _accumulate(
    packets: Array,
    lane_skips: Array,
    points: Array,
    boxes: Array,
    negligible: float,
    results: Array,
    tile: Array,
    kept: Indices,
    first: int,
    step: int,
) -> None:
    count, columns = points.shape
    fields, tiles = results.shape[1], (count + _TILE - 1) // _TILE
    zero, infinite = splat(0.0), splat(np.inf)
    for packet in range(first, packets.shape[0], step):
        skips = load(lane_skips, packet)
        nearest = splat(1e305)
        sums = firsts = seconds = zero
        # Begin among the packet's own rows: the sooner a near point is seen, the more is dropped.
        home = int(lane_skips[packet * WIDTH]) // _TILE + tiles
        for turn in range(tiles):
            start = (home + turn) % tiles * _TILE
            stop = start + _TILE if start + _TILE < count else count
            reach, previous, held = nearest + splat(negligible), nearest, 0
            if not less(distances_to_box(packets, packet, boxes, start // _TILE), reach):
                continue
            for i in range(stop - start):
                store(tile, i, add_distances(zero, packets, packet, points, start + i))
            if less(skips, splat(float(stop))) & less(splat(start - 1.0), skips):
                for i in range(stop - start):
                    others = unequal(skips, splat(float(start + i)))
                    store(tile, i, where(others, load(tile, i), infinite))
            for i in range(stop - start):
                kept[np.uintp(held)] = i
                held += less(load(tile, i), reach) != 0
                nearest = minimum(nearest, load(tile, i))
            if held == 0:
                continue
            # Restate what is summed so far relative to the new nearest point.
            drop = minimum(previous - nearest, splat(400.0))
            fade = half_to_the(drop)
            seconds = (seconds + drop * (firsts + firsts + drop * sums)) * fade
            firsts = (firsts + drop * sums) * fade
            sums *= fade
            for i in range(held):
                excess = load(tile, kept[np.uintp(i)]) - nearest
                store(tile, i, minimum(excess, splat(400.0)))  # keeps clear of denormals
            for i in range(held):
                store(tile, _TILE + i, half_to_the(load(tile, i)))
            for i in range(held):
                excess, kernels = load(tile, i), load(tile, _TILE + i)
                sums += kernels
                firsts = multiply_add(kernels, excess, firsts)
                seconds = multiply_add(kernels * excess, excess, seconds)
            for column in range(fields - _COLUMNS):
                query = load(packets, packet * columns + column)
                slot = packet * fields + _COLUMNS + column
                moment = load(results, slot) * fade
                for i in range(held):
                    gap = query - broadcast(points, (start + kept[np.uintp(i)]) * columns + column)
                    moment = multiply_add(gap * gap, load(tile, _TILE + i), moment)
                store(results, slot, moment)
        store(results, packet * fields + _NEAREST, nearest)
        store(results, packet * fields + _SUM, sums)
        store(results, packet * fields + _FIRST, firsts)
        store(results, packet * fields + _SECOND, seconds)
