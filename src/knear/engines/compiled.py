"""What the tree and the scan share: each kind of request is a search with another collector."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from knear.engines.protocol import Ids, Nearest, Request, Within
from knear.engines.ragged import offsets_of
from knear.kernels.candidates import room_for
from knear.kernels.collectors import Ball, Closest, Collector, Count, Several, spread_of
from knear.kernels.traversal import Batch
from knear.metrics.lp import Euclidean, Lp

CollectorFor = Callable[[slice], Collector]  # each call gives one thread its own working room
NO_MASK, NO_EXCLUSIONS = np.empty(0, np.bool_), np.empty(0, np.int64)


def batch_of(request: Request, excluded: Ids | None = None) -> Batch:
    """`excluded` stands for the request's `exclude`, in the kernel's own numbering."""
    return Batch(
        request.queries,
        np.array(request.radius, np.float64, ndmin=1),
        NO_MASK if request.mask is None else request.mask,
        NO_EXCLUSIONS if excluded is None else excluded,
    )


class CompiledEngine(ABC):
    def __init__(self, size: int, dimensions: int, metric: Lp, thread_count: int) -> None:
        self.size, self.dimensions, self.thread_count = size, dimensions, thread_count
        is_euclidean = type(metric.norm) is Euclidean and metric.boxsize is None
        if metric.weights is None and not is_euclidean:
            # Multiplying by one changes no bit, and saves compiling an unweighted variant.
            metric = metric._replace(weights=np.ones(dimensions))
        self.metric = metric

    @abstractmethod
    def search(self, request: Request, collector_for: CollectorFor, k: int) -> None:
        """Show each query's collector at least its k nearest points; all in reach if k is 0."""

    def nearest(self, request: Request, k: int) -> Nearest:
        shape = (len(request.queries), k)
        distances, indices = answer = Nearest(np.empty(shape), np.empty(shape, np.int64))
        self.search(request, lambda rows: self.best(distances[rows], indices[rows], k), k)
        return answer

    def best(self, distances: np.ndarray, indices: Ids, k: int) -> Closest | Several:
        spread = spread_of(self.metric.norm)
        if k == 1:
            return Closest(distances, indices, spread)
        slack = max(12, k // 2)
        room = room_for(min(k + 2 * slack, self.size), self.size)
        return Several(distances, indices, spread, k, slack, room)

    def count(self, request: Request) -> Ids:
        counts = np.empty(len(request.queries), np.int64)
        self.search(request, lambda rows: Count(counts[rows]), 0)
        return counts

    def within(self, request: Request, sort: bool) -> Within:
        """Counts first, so that the result is written once and no larger than it must be."""
        counts = self.count(request)
        offsets, most = offsets_of(counts), int(counts.max())
        indices, distances = np.empty(offsets[-1], np.int64), np.empty(offsets[-1])

        def ball(rows: slice) -> Ball:
            part = offsets[rows.start : rows.stop + 1]
            return Ball(distances, indices, part, bool(sort), most, room_for(most, self.size))

        self.search(request, ball, 0)
        return Within(offsets, indices, distances)
