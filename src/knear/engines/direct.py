"""Measure every point, with nothing built first: the quickest way to answer a few queries."""

import numpy as np

from knear.engines import costs, threads
from knear.engines.compiled import CollectorFor, CompiledEngine, batch_of
from knear.engines.layout import aligned
from knear.engines.protocol import Points, Request
from knear.kernels.collectors import Collector
from knear.kernels.rows import collect_all, fold_all
from knear.kernels.vector import LANES
from knear.metrics.lp import Lp

FOLDS_IN_CACHE = 1 << 16


class DirectEngine(CompiledEngine):
    def __init__(self, points: Points, metric: Lp) -> None:
        """Keeps `points` itself, which must be C-contiguous."""
        super().__init__(len(points), points.shape[1], points.dtype, metric)
        self._points = points

    def search(self, request: Request, collector_for: CollectorFor, k: int) -> None:
        queries = len(request.queries)
        # A block's folds fit in the cache, or else take no more room than half the points.
        block = max(FOLDS_IN_CACHE // self.size, min(self.dimensions // 4, 16), 1)
        shares = costs.direct(queries, self.size, self.dimensions) / costs.WAKING_A_THREAD
        thread_count = 1 if self.keeps_order(request) else threads.useful(request.workers, shares)
        if thread_count == 1 and queries <= block:
            self._measure(request, collector_for(None))
        else:
            threads.run(
                lambda rows: self._measure(request.take(rows), collector_for(rows)),
                threads.slabs(queries, block, thread_count),
                thread_count,
            )

    def _measure(self, request: Request, collector: Collector) -> None:
        folds = aligned((len(request.queries), -(-self.size // LANES) * LANES), np.float64)
        fold_all.run(self.kind, self._points, self.size, self.metric, request.queries, folds)
        batch = batch_of(request, request.exclude)
        collect_all.run(
            (self.kind, type(collector)), folds, self.size, self.metric, batch, collector
        )
