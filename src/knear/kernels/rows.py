"""Measure points that are stored row by row, a vector of them at a time."""

import numpy as np

from knear.kernels.collectors import Collector
from knear.kernels.jit import Kernel, inline
from knear.kernels.reach import Reach, largest_fold_within
from knear.kernels.span import Span, after
from knear.kernels.traversal import Batch, unmasked
from knear.kernels.vector import LANES, Vector, bits, convert, gather, lane_numbers, only, splat
from knear.metrics.lp import Lp


@inline
def row_folds(points: Span, dimensions: int, metric: Lp, query: Span, ids: Vector) -> Vector:
    starts = convert(ids, np.int64) * dimensions
    total = splat(0.0, LANES)
    for column in range(dimensions):
        sizes = abs(convert(gather(points, column, starts), np.float64) - query[column])
        total = metric.norm.fold(total, metric.column_term(sizes, sizes, column))
    return total


@inline
def first_reach(metric: Lp, batch: Batch, row: int, size: int) -> Reach:
    bound = largest_fold_within(metric.norm, batch.radii[min(row, len(batch.radii) - 1)])
    return Reach(bound, np.inf, size, 0, 0)


@Kernel
def measure_all(points: Span, size: int, metric: Lp, batch: Batch, collector: Collector) -> None:
    """Show each query's collector every eligible point."""
    dimensions = len(points) // size
    for row in range(len(batch.queries) // dimensions):
        query, reach = after(batch.queries, row * dimensions), first_reach(metric, batch, row, size)
        excluded = batch.excluded[row] if len(batch.excluded) else -1
        for first in range(0, size, LANES):
            numbers = lane_numbers(LANES) + first
            ids = convert(np.minimum(numbers, size - 1), np.int32)
            eligible = unmasked(batch.mask, ids, bits((numbers < size) & (numbers != excluded)))
            folds = row_folds(points, dimensions, metric, query, ids)
            reach = collector.take(metric.norm, reach, only(eligible, folds, np.inf), ids)
        collector.report(metric.norm, reach, row)
