"""Measure every point, with nothing built first: the quickest way to answer a few queries."""

from knear.engines import costs, threads
from knear.engines.compiled import CollectorFor, CompiledEngine, batch_of
from knear.engines.protocol import Points, Request
from knear.kernels.collectors import Collector
from knear.kernels.rows import measure_all
from knear.metrics.lp import Lp


class DirectEngine(CompiledEngine):
    def __init__(self, points: Points, metric: Lp) -> None:
        """Keeps `points` itself, which must be C-contiguous."""
        super().__init__(len(points), points.shape[1], points.dtype, metric)
        self._points = points

    def search(self, request: Request, collector_for: CollectorFor, k: int) -> None:
        queries = len(request.queries)
        shares = costs.direct(queries, self.size, self.dimensions) / costs.WAKING_A_THREAD
        if shares < 2 or self.keeps_order(request):
            self._measure(request, collector_for(None))
        else:
            threads.run(
                lambda rows: self._measure(request.take(rows), collector_for(rows)),
                threads.slices(queries, int(shares)),
                threads.thread_count(request.workers),
            )

    def _measure(self, request: Request, collector: Collector) -> None:
        batch = batch_of(request, request.exclude)
        kind = self.kind, type(collector)
        measure_all.run(kind, self._points, self.size, self.metric, batch, collector)
