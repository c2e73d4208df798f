"""What the compiled engines share: each kind of request is a search with another collector."""

from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from knear.arrays import Floats, Ids
from knear.kernels.candidates import candidate_buffer
from knear.kernels.collectors import Ball, Collector, Count, Top1, TopK, spread_of
from knear.kernels.magnitudes import use_for_checks
from knear.kernels.simd import dots
from knear.kernels.tree.queries import Batch
from knear.metrics.lp import Euclidean, Lp
from knear.search import compile_policy, costs
from knear.search.ordering import offsets_of
from knear.search.protocol import Engine, Nearest, Request, Within

# The collector for some rows. Each call gives it its own buffers.
CollectorFor = Callable[[slice], Collector]
FEW_PAIRS = 1 << 14  # of a query and a point
UNLIMITED, NO_MASK = np.array([inf]), np.empty(0, np.bool_)
NO_EXCLUSIONS = NO_GROUPS = np.empty(0, np.int64)
PROCESSOR = costs.Processor(8 if dots.HAS_BYTE_DOTS else 16, dots.HAS_MANY_REGISTERS)
compile_policy.processor = PROCESSOR


def batch_of(request: Request, excluded: Ids | None = None) -> Batch:
    """`excluded` stands for the request's `exclude`, in the kernel's own numbering."""
    queries, radius, mask = request[:3]
    return Batch(
        queries,
        UNLIMITED if radius is inf else np.array(radius, np.float64).ravel(),
        NO_MASK if mask is None else mask,
        NO_EXCLUSIONS if excluded is None else excluded,
        NO_GROUPS if request.groups is None else request.groups,
    )


class CompiledEngine(Engine):
    ids_ascend = True  # in each vector of points that a collector is shown

    def __init__(self, size: int, dimensions: int, dtype: np.dtype[Any], metric: Lp) -> None:
        use_for_checks()
        norm, weights, boxsize = metric
        if weights is None and type(norm) is not Euclidean:
            # Multiplying by one changes no bit, and saves compiling an unweighted variant.
            metric = Lp(norm, np.ones(dimensions), boxsize)
        self.size, self.dimensions, self.metric = size, dimensions, metric
        # With a collector's type, this decides which variant of a kernel runs.
        self.kind: tuple[object, ...] = dtype, type(norm), metric.weights is None, boxsize is None

    def search(self, request: Request, collector_for: CollectorFor, k: int) -> None:
        """Show each query's collector at least its k nearest points, or if k is 0 its ball."""
        raise NotImplementedError

    def keeps_order(self, request: Request) -> bool:
        """Whether `search` answers these queries one after another, with one collector."""
        return len(request.queries) * self.size <= FEW_PAIRS

    def nearest(self, request: Request, k: int) -> Nearest:
        shape = (len(request.queries), k)
        distances, indices = np.empty(shape), np.empty(shape, np.int64)
        self.search(request, lambda rows: self.best(distances[rows], indices[rows]), k)
        return Nearest(distances, indices)

    def best(self, distances: Floats, indices: Ids) -> Top1 | TopK:
        """The collector that fills these (queries, k) arrays."""
        k, spread = distances.shape[1], spread_of(self.metric.norm)
        if k == 1 and self.ids_ascend:
            return Top1(distances, indices, spread)
        # Where leaves are many and costly, a tight bound repays more tightenings.
        slack = max(20, k * 3 // 4) if self.dimensions <= costs.ALWAYS_PRUNES else max(6, k // 3)
        buffer = candidate_buffer(min(k + 2 * slack, self.size), self.size)
        return TopK(distances, indices, spread, k, slack, buffer)

    def ball(self, offsets: Ids, sort: bool, ids: Ids, distances: Floats, most: int = 0) -> Ball:
        """The collector that fills these flat arrays, with at `most` so many for one query."""
        most = min(most or len(ids), self.size)
        return Ball(offsets, sort, ids, distances, most, candidate_buffer(most, self.size))

    def count(self, request: Request) -> Ids:
        counts = np.empty(len(request.queries), np.int64)
        self.search(request, lambda rows: Count(counts[rows]), 0)
        return counts

    def within(self, request: Request, sort: bool) -> Within:
        """Counts first, so that a large result is written once and no larger than it must be.

        Queries that are answered in order try without that, in a buffer for FEW_PAIRS.
        """
        if self.keeps_order(request):
            offsets = np.zeros(len(request.queries) + 1, np.int64)
            found = self._listed(request, sort, offsets, FEW_PAIRS + 1)
            if (held := offsets.item(-1)) <= FEW_PAIRS:
                return Within(offsets, found.indices[:held].copy(), found.distances[:held].copy())
        offsets = offsets_of(counts := self.count(request))
        lister = self.lister_for(request, hits := offsets.item(-1), sort)
        request = request if lister is self else request.fetched()
        return lister._listed(request, sort, offsets, hits, int(counts.max()))

    def lister_for(self, request: Request, hits: int, sort: bool) -> "CompiledEngine":
        """The engine to list balls that hold so many points in all."""
        return self

    def _listed(
        self, request: Request, sort: bool, offsets: Ids, hits: int, most: int = 0
    ) -> Within:
        found = np.empty(hits, np.int64), np.empty(hits)
        self.search(
            request, lambda at: self.ball(offsets[at.start : at.stop + 1], sort, *found, most), 0
        )
        return Within(offsets, *found)
