"""Which shards can hold a query's neighbours, judged by the box around each shard's points."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from knear.arrays import Floats, Ids, Points
from knear.distributed.partition import Partition, halves
from knear.metrics.lp import Lp, Power, shorter_way
from knear.metrics.rescaled import Rescaled


class Box(NamedTuple):
    low: Floats
    high: Floats
    first_id: int

    @classmethod
    def around(cls, points: Points, first_id: int) -> "Box":
        if points.shape[1] > 16:
            low, high = np.array([points.min(axis=0), points.max(axis=0)], np.float64)
        else:  # NumPy reduces short rows several times slower than their columns one by one
            low, high = np.array([(each.min(), each.max()) for each in points.T], np.float64).T
        return cls(low, high, first_id)

    def closest(self, queries: Floats, boxsize: Floats | None) -> Floats:
        """The spot in the box that is nearest to each query in every column."""
        spots = np.clip(queries, self.low, self.high)
        if boxsize is None:
            return spots
        far = np.where(queries - self.low > self.high - queries, self.low, self.high)
        return np.where(boxsize - abs(far - queries) < abs(spots - queries), far, spots)

    def gaps(self, queries: Floats, lp: Lp) -> Floats:
        """At most the distance that an index reports from each query to any point in the box.

        For p = 1, 2 and ∞ each step of the sum is monotonic, so the distance to the closest spot is
        such a bound to the last bit. Other powers, and sums out of range, get a margin.
        """
        exact = Rescaled(lp, queries.shape[1])
        gaps = exact.measure(self.closest(queries, lp.boxsize), queries)
        if not exact.takes_powers:
            return gaps
        largest = max(abs(values).max(initial=0) for values in (queries, self.low, self.high))
        if type(lp.norm) is Power or largest > exact.plain_extent()[1]:
            return _round_down(gaps)
        return np.where(gaps > 2 * exact.blur(), gaps, _round_down(gaps))


class Bounds(NamedTuple):
    """For each query, the last (distance, id) that may still join its answer."""

    queries: Floats
    radius: Floats
    last_id: Ids
    home: Ids  # a shard that has answered already, or -1


class Boxes(NamedTuple):
    partition: Partition
    boxes: list[Box | None]  # None for an empty shard
    lp: Lp

    def leaving(self, shard: int, queries: Floats, radius: Floats) -> Ids:
        """The queries whose balls are not well inside the shard's box, which no other overlaps."""
        box, lp = self.boxes[shard], self.lp
        if box is None or lp.boxsize is not None:
            return np.arange(len(queries))
        depth = np.full(len(queries), np.inf)
        for column, low, high, scale in zip(
            queries.T, box.low, box.high, lp.scales(len(box.low)), strict=True
        ):
            np.minimum(depth, np.minimum(column - low, high - column) * scale, out=depth)
        return np.flatnonzero(_round_down(depth) <= radius)

    def visitors(self, bounds: Bounds) -> Iterator[Ids]:
        """For each shard, the places in `bounds` of the queries that must visit it."""
        return self._descend(self.partition.root, np.arange(len(bounds.queries)), bounds)

    def _descend(self, node: range, rows: Ids, bounds: Bounds) -> Iterator[Ids]:
        if len(node) == 1:
            yield self._entering(node[0], rows.compress(bounds.home[rows] != node[0]), bounds)
            return
        axis = self.partition.cuts[halves(node)[1].start].axis
        column, radius = bounds.queries[:, axis][rows], bounds.radius[rows]
        for half in halves(node):
            near = rows.compress(self._gaps(half, axis, column) <= radius)
            yield from self._descend(half, near, bounds)

    def _gaps(self, node: range, axis: int, column: Floats) -> Floats:
        """A cheap bound on the distance to a node's points, from one column."""
        boxes = [box for box in self.boxes[node.start : node.stop] if box]
        if not boxes:
            return np.zeros(len(column))
        below = min(box.low[axis] for box in boxes) - column
        above = column - max(box.high[axis] for box in boxes)
        sizes = np.maximum(below, above)
        if self.lp.boxsize is not None:
            sizes = shorter_way(sizes, -np.minimum(below, above), self.lp.boxsize, axis)
        return _round_down(sizes * self.lp.scales(len(boxes[0].low))[axis])

    def _entering(self, shard: int, rows: Ids, bounds: Bounds) -> Ids:
        box = self.boxes[shard]
        if box is None:
            return rows[:0]
        gaps, radius = box.gaps(bounds.queries.take(rows, 0), self.lp), bounds.radius[rows]
        wins_ties = box.first_id <= bounds.last_id[rows]
        return rows.compress(np.where(wins_ties, gaps <= radius, gaps < radius))


def _round_down(gaps: Floats) -> Floats:
    """By far more than any rounding, relative or subnormal."""
    return np.maximum(gaps * (1 - 1e-9) - sys.float_info.min, 0)
