"""The tasks that answer one block of queries."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from knear.distributed.boxes import Bounds, Boxes
from knear.distributed.graph import Graph, Ref
from knear.distributed.merging import merge_counts, merge_nearest
from knear.distributed.partition import Partition
from knear.distributed.scatter import Scatter, concatenate
from knear.distributed.shard import PartialCounts, PartialNearest, Queries, Shard
from knear.slicing import batches

Combine = Callable[..., PartialNearest | PartialCounts]
FAN_IN = 4


class Rounds(NamedTuple):
    graph: Graph
    shards: list[Ref]
    boxes: Boxes | None  # None if every query must ask every shard

    def nearest(self, queries: Ref, k: int) -> Ref:
        """Each query asks its home shard, and then those that its k-th distance reaches."""
        add = self.graph.add
        if self.boxes is None:
            return self._from_all("knear-nearest", merge_nearest, Shard.nearest, queries, k)
        homeward = add("knear-route", _homeward, self.boxes.partition, queries)
        first = [add("knear-nearest", Shard.nearest, *visit, k) for visit in self._visits(homeward)]
        onward = self._visits(add("knear-bound", _onward, self.boxes, homeward, *first))
        second = [add("knear-nearer", Shard.nearest_if_any, *visit, k) for visit in onward]
        return self._combined(merge_nearest, second, *first)

    def count(self, queries: Ref) -> Ref:
        """The radius is known from the start, so one round does."""
        add = self.graph.add
        if self.boxes is None:
            return self._from_all("knear-count", merge_counts, Shard.count, queries)
        onward = add("knear-bound", _within_radius, self.boxes, queries)
        counts = [add("knear-count", Shard.count, *visit) for visit in self._visits(onward)]
        return self._combined(merge_counts, counts, add("knear-zeros", _zeros, onward))

    def _from_all(self, name: str, combine: Combine, ask: Callable[..., Any], *asked: Any) -> Ref:
        answers = [self.graph.add(name, ask, shard, *asked) for shard in self.shards]
        return answers[0] if len(answers) == 1 else self._combined(combine, answers)

    def _combined(self, combine: Combine, parts: list[Ref], *others: Ref) -> Ref:
        """A few `parts` at a time, so that no task holds them all."""
        add = self.graph.add
        while len(parts) > FAN_IN:
            parts = [
                add("knear-merge", combine, *parts[few]) for few in batches(len(parts), FAN_IN)
            ]
        return add("knear-answer", combine, *others, *parts)

    def _visits(self, scatter: Ref) -> list[tuple[Ref, Ref]]:
        split = self.graph.split
        return [(shard, split(n, Scatter.part, scatter, n)) for n, shard in enumerate(self.shards)]


def _homeward(partition: Partition, queries: Queries) -> Scatter:
    return Scatter.of(queries, partition.split_rows(queries.points, None))


def _onward(boxes: Boxes, homeward: Scatter, *at_home: PartialNearest) -> Scatter:
    queries = homeward.table
    radius, rows, bounds = np.full(len(queries.rows), queries.radius), [], []
    for shard, found in enumerate(at_home):
        points, last = queries.points.take(found.rows, 0), found.distances[:, -1]
        radius[found.rows] = bound = np.minimum(last, radius[found.rows])
        leaving = boxes.leaving(shard, points, bound)
        rows.append(found.rows[leaving])
        home = np.full(len(leaving), shard)
        bounds.append(Bounds(points[leaving], bound[leaving], found.ids[leaving, -1], home))
    visitors = map(np.concatenate(rows).take, boxes.visitors(concatenate(bounds)))
    return Scatter.of(queries._replace(radius=radius), visitors)


def _within_radius(boxes: Boxes, queries: Queries) -> Scatter:
    size = len(queries.rows)
    any_id, no_home = np.full(size, np.iinfo(np.int64).max), np.full(size, -1)
    bounds = Bounds(queries.points, np.full(size, queries.radius), any_id, no_home)
    return Scatter.of(queries, boxes.visitors(bounds))


def _zeros(scatter: Scatter) -> PartialCounts:
    return PartialCounts(scatter.table.rows, np.zeros_like(scatter.table.rows))
