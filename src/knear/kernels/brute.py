"""Measure points that are stored row by row, a vector of them at a time."""

from typing import NamedTuple

import numpy as np

from knear.kernels.bound import Bound, admitted, reduced_radius
from knear.kernels.collectors import Collector
from knear.kernels.simd.gathers import WINDOW, gather, gather_window
from knear.kernels.simd.jit import Kernel, inline
from knear.kernels.simd.span import Span, after, on_stack, prefetch
from knear.kernels.simd.vector import (
    LANES,
    Vector,
    bits,
    convert,
    lane_numbers,
    load,
    only,
    smallest,
    splat,
    store,
)
from knear.kernels.tree.arrays import LEAF
from knear.kernels.tree.queries import Batch, unmasked
from knear.metrics.lp import Lp

STRIP = 64  # columns that are transposed at a time, to stay in the nearest cache
STRIP_SIZE = STRIP * LANES
RUN = 64  # points that one test may rule out
SAMPLED = 1 << 14  # points, from which a query takes its first bound


@inline
def to_rows(
    points: Span, dimensions: int, metric: Lp, query: Span, ids: Vector, next_ids: Vector
) -> Vector:
    strip, total = on_stack(np.float64, STRIP_SIZE), splat(0.0, LANES)
    for first in range(0, dimensions, STRIP):
        last = _transpose(points, dimensions, ids, next_ids, first, strip)
        total = _reduce_strip(total, strip, first, last, metric, query)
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
def _reduce_strip(
    total: Vector, strip: Span, first: int, last: int, metric: Lp, query: Span
) -> Vector:
    for column in range(first, last):
        sizes = abs(load(strip, (column - first) * LANES, LANES) - query[column])
        total = metric.norm.combine(total, metric.column_term(sizes, sizes, column))
    return total


@inline
def first_bound(metric: Lp, batch: Batch, row: int, size: int) -> Bound:
    cutoff = reduced_radius(metric.norm, batch.radii[min(row, len(batch.radii) - 1)])
    return Bound(cutoff, np.inf, size, 0, 0)


@Kernel
def reduce_all(
    points: Span, size: int, metric: Lp, queries: Span, reduced: Span, start: int, stop: int
) -> None:
    """Write `start:stop` of each query's row of reduced distances. The queries share each strip."""
    dimensions, width = len(points) // size, (size + LANES - 1) & -LANES
    strip = on_stack(np.float64, STRIP_SIZE)
    for at in range(start, stop, LANES):
        ids = np.minimum(lane_numbers(LANES) + at, size - 1)
        for first in range(0, dimensions, STRIP):
            last = _transpose(points, dimensions, ids, ids + LANES, first, strip)
            for row in range(len(queries) // dimensions):
                total = load(reduced, row * width + at, LANES) if first else splat(0.0, LANES)
                query = after(queries, row * dimensions)
                total = _reduce_strip(total, strip, first, last, metric, query)
                store(reduced, row * width + at, total)


class ReducedRows(NamedTuple):
    """Each query's reduced distances to the points."""

    reduced: Span
    width: int  # `size` and some padding
    size: int
    largest: float  # value of their type


@Kernel
def collect_all(
    given: ReducedRows, metric: Lp, batch: Batch, first: int, collector: Collector, rows: Span
) -> None:
    """Give the collector the eligible points of the batch's queries from `first` on.

    Query i answers the collector's row `rows[i]`.
    """
    reduced, width, size, largest = given
    for row in range(first, first + len(reduced) // width):
        own, bound = after(reduced, (row - first) * width), first_bound(metric, batch, row, size)
        excluded = batch.excluded[row] if len(batch.excluded) else -1
        if collector.shrinks() and size >= LEAF and not len(batch.mask):
            sample = _least_in_each_lane(own, min(size, SAMPLED), excluded)
            if smallest(sample) >= 0:  # `begin` takes no negative inner product
                bound = collector.begin(bound, sample)
        stop = 0
        while stop < size:
            start = _next_run(own, stop, size, min(bound.cutoff, largest))
            stop = min(start + RUN, size)
            for at in range(start, stop, LANES):
                numbers, some = lane_numbers(LANES) + at, convert(load(own, at, LANES), np.float64)
                if bits(some <= bound.cutoff):
                    ids, is_other = convert(numbers, np.int32), numbers != excluded
                    chosen = admitted(bound, some, ids) & bits((numbers < size) & is_other)
                    eligible = only(unmasked(batch.mask, ids, chosen), some, np.inf)
                    bound = collector.take(metric.norm, bound, eligible, ids)
        collector.report(metric.norm, bound, rows[row])


@inline
def _next_run(reduced: Span, start: int, size: int, cutoff: float) -> int:
    """Passes over whole runs that lie beyond the cutoff. Integers are compared as integers."""
    while start + RUN <= size and not bits(load(reduced, start, RUN) <= cutoff):
        start += RUN
    return start


@inline
def _least_in_each_lane(reduced: Span, size: int, excluded: int) -> Vector:
    """A leaf's worth of near points, whose k-th is a far better first bound than none.

    The lane of the excluded point, and any that begins with NaN, come out infinite.
    """
    least = load(reduced, 0, LEAF)
    for at in range(LEAF, size & -LEAF, LEAF):
        least = np.minimum(load(reduced, at, LEAF), least)
    sample = convert(least, np.float64)
    left_out = 1 << (excluded & (LEAF - 1)) if excluded >= 0 else 0
    return only(bits(sample < np.inf) & ~left_out, sample, np.inf)
