"""What the compiled engines share: each kind of request is a search with another collector."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from knear.arrays import Floats, Ids
from knear.engines import survey
from knear.kernels.candidates import room_for
from knear.kernels.collectors import Ball, Closest, Collector, Count, Several, spread_of
from knear.kernels.traversal import Batch
from knear.metrics.lp import Euclidean, Lp
from knear.search.ordering import offsets_of
from knear.search.protocol import Nearest, Request, Within

# The collector for some rows, or for all if None. Each call gives it its own working room.
CollectorFor = Callable[[slice | None], Collector]
FEW_PAIRS = 1 << 14  # of a query and a point
UNLIMITED, NO_MASK, NO_EXCLUSIONS = np.array([inf]), np.empty(0, np.bool_), np.empty(0, np.int64)


def batch_of(request: Request, excluded: Ids | None = None) -> Batch:
    """`excluded` stands for the request's `exclude`, in the kernel's own numbering."""
    queries, radius, mask, _, _ = request
    return Batch(
        queries,
        UNLIMITED if radius is inf else np.array(radius, np.float64, ndmin=1),
        NO_MASK if mask is None else mask,
        NO_EXCLUSIONS if excluded is None else excluded,
    )


class CompiledEngine(ABC):
    def __init__(self, size: int, dimensions: int, dtype: np.dtype[Any], metric: Lp) -> None:
        survey.use_kernel()
        norm, weights, boxsize = metric
        if weights is None and (type(norm) is not Euclidean or boxsize is not None):
            # Multiplying by one changes no bit, and saves compiling an unweighted variant.
            metric = Lp(norm, np.ones(dimensions), boxsize)
        self.size, self.dimensions, self.metric = size, dimensions, metric
        # With a collector's type, this decides which variant of a kernel runs.
        self.kind: tuple[object, ...] = dtype, type(norm), metric.weights is None, boxsize is None

    @abstractmethod
    def search(self, request: Request, collector_for: CollectorFor, k: int) -> None:
        """Show each query's collector at least its k nearest points; all in reach if k is 0."""

    def keeps_order(self, request: Request) -> bool:
        """Whether `search` answers these queries one after another, with one collector."""
        return len(request.queries) * self.size <= FEW_PAIRS

    def nearest(self, request: Request, k: int) -> Nearest:
        shape = (len(request.queries), k)
        distances, indices = np.empty(shape), np.empty(shape, np.int64)

        def best(rows: slice | None) -> Closest | Several:
            if rows is None:
                return self.best(distances, indices)
            return self.best(distances[rows], indices[rows])

        self.search(request, best, k)
        return Nearest(distances, indices)

    def best(self, distances: Floats, indices: Ids) -> Closest | Several:
        """The collector that fills these (queries, k) arrays."""
        k, spread = distances.shape[1], spread_of(self.metric.norm)
        if k == 1:
            return Closest(distances, indices, spread)
        slack = max(20, k // 2)
        room = room_for(min(k + 2 * slack, self.size), self.size)
        return Several(distances, indices, spread, k, slack, room)

    def count(self, request: Request) -> Ids:
        counts = np.empty(len(request.queries), np.int64)
        self.search(request, lambda rows: Count(counts[rows] if rows else counts), 0)
        return counts

    def within(self, request: Request, sort: bool) -> Within:
        """Counts first, so that a large result is written once and no larger than it must be."""
        if self.keeps_order(request):
            few = self.ball_of_few(np.zeros(len(request.queries) + 1, np.int64), sort)
            self.search(request, lambda _: few, 0)
            held = few.offsets[-1]
            return Within(few.offsets, few.indices[:held].copy(), few.distances[:held].copy())
        counts = self.count(request)
        offsets, most = offsets_of(counts), int(counts.max())
        indices, distances = np.empty(offsets[-1], np.int64), np.empty(offsets[-1])

        def ball(rows: slice | None) -> Ball:
            part = offsets[rows.start : rows.stop + 1] if rows else offsets
            return Ball(part, sort, indices, distances, most, room_for(most, self.size))

        self.lister_for(request, len(indices), sort).search(request, ball, 0)
        return Within(offsets, indices, distances)

    def lister_for(self, request: Request, hits: int, sort: bool) -> "CompiledEngine":
        """The engine to list balls that hold so many points in all."""
        return self

    def ball_of_few(self, offsets: Ids, sort: bool) -> Ball:
        """With room for one more than FEW_PAIRS, to show when they are exceeded."""
        room, most = FEW_PAIRS + 1, min(FEW_PAIRS + 1, self.size)
        found = np.empty(room, np.int64), np.empty(room)
        return Ball(offsets, sort, *found, most, room_for(most, self.size))
