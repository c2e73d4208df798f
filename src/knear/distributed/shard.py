"""An ordinary `Index` over some of the points, which answers in global ids."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.distributed.boxes import Box
from knear.distributed.deal import stacked, taken
from knear.engines.protocol import Ids, Points
from knear.index import Index
from knear.metrics.lp import Floats
from knear.settings import Settings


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


class Found(NamedTuple):
    """The nearest points so far for some of a block's queries: (queries, k) each."""

    rows: Ids
    distances: Floats
    ids: Ids
    targets: NDArray[Any] | None


class Counted(NamedTuple):
    rows: Ids
    counts: Ids


def bytes_per_point(points: Any, targets: Any) -> int:
    """Coordinates, a global id, the tree's own ids and boxes, and the targets."""
    coordinate = 4 if np.can_cast(points.dtype, np.float32) else 8
    return int(points.shape[1] * coordinate * 1.07) + 16 + bytes_per_target(targets)


def bytes_per_target(targets: Any) -> int:
    return 0 if targets is None else int(targets.itemsize * np.prod(targets.shape[1:]))


class Shard:
    def __init__(self, settings: Settings, total: int | None, *parts: Rows) -> None:
        """`parts` are in id order, so that a tie within the shard goes to the lowest global id.

        They are some of `total` points, or all of the points if that is None.
        """
        ids, points, self._targets = stacked(parts)
        metric, p, weights, boxsize, params, algorithm, device, workers = settings
        self._index = Index(points, metric, p, weights, boxsize, algorithm, device, workers, params)
        self._bytes = len(ids) * bytes_per_point(points, self._targets)
        self._ids = None if total is None else np.append(ids, total)  # the last is for padding
        self.box = Box(*_extremes(points), int(ids[0])) if total and len(ids) else None

    def nearest(self, queries: Queries, k: int) -> Found:
        distances, ids = self._index.nearest(
            queries.points, k, max_distance=queries.radius, exclude=self._local(queries.exclude)
        )
        targets = self._targets
        if targets is not None:
            padded = targets if len(targets) else np.zeros((1, *targets.shape[1:]), targets.dtype)
            targets = padded.take(ids, 0, mode="clip")
        ids = ids if self._ids is None else self._ids.take(ids)
        return Found(queries.rows, distances, ids, targets)

    def any_nearest(self, queries: Queries, k: int, total: int) -> Found:
        """`nearest`, less the queries that found nothing."""
        found = self.nearest(queries, k)
        return taken(found, np.flatnonzero(found.ids[:, 0] < total))

    def count(self, queries: Queries) -> Counted:
        exclude = self._local(queries.exclude)
        return Counted(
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


def _extremes(points: Points) -> tuple[Floats, Floats]:
    if points.shape[1] > 16:
        return points.min(axis=0).astype(np.float64), points.max(axis=0).astype(np.float64)
    # NumPy reduces short rows several times slower than it does their columns one by one.
    low, high = np.array([(column.min(), column.max()) for column in points.T], np.float64).T
    return low, high
