"""An ordinary `Index` over some of the points, which answers in global ids."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats, Ids, Points
from knear.distributed.boxes import Box
from knear.distributed.scatter import concatenate, take_rows
from knear.index import Index
from knear.settings import Settings, options_of


class Rows(NamedTuple):
    """Some of the points, in id order."""

    ids: Ids
    points: Points
    targets: NDArray[Any] | None


class Queries(NamedTuple):
    """Some of a block's queries."""

    rows: Ids  # their places in the block
    points: Floats
    radius: float | Floats
    exclude: Ids | None


class PartialNearest(NamedTuple):
    """The nearest points so far for some of a block's queries: (queries, k) each."""

    rows: Ids
    distances: Floats
    ids: Ids
    targets: NDArray[Any] | None


class PartialCounts(NamedTuple):
    rows: Ids
    counts: Ids


def bytes_per_point(points: Any, targets: Any) -> int:
    """Coordinates, a global id, the tree's own ids and boxes, and the targets."""
    coordinate = 4 if np.can_cast(points.dtype, np.float32) else 8
    return int(points.shape[1] * coordinate * 1.07) + 16 + bytes_per_target(targets)


def bytes_per_target(targets: Any) -> int:
    return 0 if targets is None else int(targets.itemsize * np.prod(targets.shape[1:]))


class Shard:
    def __init__(self, settings: Settings, total: int, *parts: Rows) -> None:
        """Some of `total` points: in id order, so that a tie goes to the lowest global id."""
        ids, points, self._targets = concatenate(parts)
        self._index, self._total = Index(points, **options_of(settings)), total
        self._bytes = len(ids) * bytes_per_point(points, self._targets)
        self._ids = None if len(ids) == total else np.append(ids, total)  # the last is for padding

    def nearest(self, queries: Queries, k: int) -> PartialNearest:
        distances, ids = self._index.nearest(
            queries.points, k, max_distance=queries.radius, exclude=self._local(queries.exclude)
        )
        targets = self._targets
        if targets is not None:
            padded = targets if len(targets) else np.zeros((1, *targets.shape[1:]), targets.dtype)
            targets = padded.take(ids, 0, mode="clip")
        ids = ids if self._ids is None else self._ids.take(ids)
        return PartialNearest(queries.rows, distances, ids, targets)

    def nearest_if_any(self, queries: Queries, k: int) -> PartialNearest:
        """`nearest`, less the queries that found nothing."""
        found = self.nearest(queries, k)
        return take_rows(found, np.flatnonzero(found.ids[:, 0] < self._total))

    def count(self, queries: Queries) -> PartialCounts:
        exclude = self._local(queries.exclude)
        return PartialCounts(
            queries.rows, self._index.count(queries.points, queries.radius, exclude=exclude)
        )

    def __sizeof__(self) -> int:
        """Dask places and spills by this."""
        return self._bytes

    def _local(self, ids: Ids | None) -> Ids | None:
        if ids is None or self._ids is None:
            return ids
        places = self._ids.searchsorted(ids)
        return np.where(self._ids[places] == ids, places, -1)


class BoxedShard(Shard):
    """The points of one cell of space."""

    def __init__(self, settings: Settings, total: int, *parts: Rows) -> None:
        rows = concatenate(parts)
        super().__init__(settings, total, rows)
        self.box = Box.around(rows.points, int(rows.ids[0])) if len(rows.ids) else None
