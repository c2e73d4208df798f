"""Measure points that are stored row by row, a vector of them at a time."""

import numpy as np

from knear.kernels.collectors import Collector
from knear.kernels.gathers import WINDOW, gather, gather_window
from knear.kernels.jit import Kernel, inline
from knear.kernels.reach import Reach, admitted, largest_fold_within
from knear.kernels.span import Span, after, on_stack, prefetch
from knear.kernels.traversal import Batch, unmasked
from knear.kernels.vector import (
    LANES,
    Vector,
    bits,
    convert,
    lane_numbers,
    load,
    only,
    splat,
    store,
)
from knear.metrics.lp import Lp

STRIP = 64  # columns that are transposed at a time, to stay in the nearest cache
STRIP_ROOM = STRIP * LANES


@inline
def row_folds(
    points: Span, dimensions: int, metric: Lp, query: Span, ids: Vector, next_ids: Vector
) -> Vector:
    strip, total = on_stack(np.float64, STRIP_ROOM), splat(0.0, LANES)
    for first in range(0, dimensions, STRIP):
        last = _transpose(points, dimensions, ids, next_ids, first, strip)
        total = _fold_strip(total, strip, first, last, metric, query)
    return total


@inline
def _transpose(
    points: Span, dimensions: int, ids: Vector, next_ids: Vector, first: int, strip: Span
) -> int:
    """Fill the strip with these rows' columns from `first` on, and return where they end.

    Meanwhile the same columns of the next rows are fetched.
    """
    starts, count = convert(ids, np.int64) * dimensions + first, min(STRIP, dimensions - first)
    ahead = convert(next_ids, np.int64) * dimensions + first
    for at in range(0, count & -WINDOW, WINDOW):
        for lane in range(LANES):
            prefetch(points, ahead[lane] + at)
        store(strip, at * LANES, convert(gather_window(points, at, starts), np.float64))
    for at in range(count & -WINDOW, count):
        store(strip, at * LANES, convert(gather(points, at, starts), np.float64))
    return first + count


@inline
def _fold_strip(
    total: Vector, strip: Span, first: int, last: int, metric: Lp, query: Span
) -> Vector:
    for column in range(first, last):
        sizes = abs(load(strip, (column - first) * LANES, LANES) - query[column])
        total = metric.norm.fold(total, metric.column_term(sizes, sizes, column))
    return total


@inline
def first_reach(metric: Lp, batch: Batch, row: int, size: int) -> Reach:
    bound = largest_fold_within(metric.norm, batch.radii[min(row, len(batch.radii) - 1)])
    return Reach(bound, np.inf, size, 0, 0)


@Kernel
def fold_all(
    points: Span, size: int, metric: Lp, queries: Span, folds: Span, start: int, stop: int
) -> None:
    """Write `start:stop` of each query's row of folds. The queries share each strip."""
    dimensions, width = len(points) // size, (size + LANES - 1) & -LANES
    strip = on_stack(np.float64, STRIP_ROOM)
    for at in range(start, stop, LANES):
        ids = np.minimum(lane_numbers(LANES) + at, size - 1)
        for first in range(0, dimensions, STRIP):
            last = _transpose(points, dimensions, ids, ids + LANES, first, strip)
            for row in range(len(queries) // dimensions):
                total = load(folds, row * width + at, LANES) if first else splat(0.0, LANES)
                query = after(queries, row * dimensions)
                total = _fold_strip(total, strip, first, last, metric, query)
                store(folds, row * width + at, total)


@Kernel
def collect_all(
    folds: Span, size: int, metric: Lp, batch: Batch, collector: Collector, rows: Span
) -> None:
    """Give the collector the eligible folds of each query. Query i answers its row `rows[i]`."""
    width = (size + LANES - 1) & -LANES
    for row in range(len(folds) // width):
        own, reach = after(folds, row * width), first_reach(metric, batch, row, size)
        excluded = batch.excluded[row] if len(batch.excluded) else -1
        for at in range(0, size, LANES):
            numbers, some = lane_numbers(LANES) + at, load(own, at, LANES)
            if bits(some <= reach.bound):
                ids = convert(numbers, np.int32)
                chosen = admitted(reach, some, ids) & bits((numbers < size) & (numbers != excluded))
                eligible = only(unmasked(batch.mask, ids, chosen), some, np.inf)
                reach = collector.take(metric.norm, reach, eligible, ids)
        collector.report(metric.norm, reach, rows[row])
