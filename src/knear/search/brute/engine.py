"""Measure every point, with nothing built first: for a few queries, or where nothing prunes."""

from collections.abc import Iterator

import numpy as np

from knear import threads
from knear.arrays import Floats, Ids, Points
from knear.kernels.brute import collect_all, reduce_all
from knear.kernels.collectors import Collector
from knear.kernels.simd.vector import LANES
from knear.metrics.lp import Lp
from knear.search import costs
from knear.search.compiled import CollectorFor, CompiledEngine, batch_of
from knear.search.protocol import Request
from knear.search.tree.building import aligned
from knear.slicing import batches, slabs

DISTANCES_IN_CACHE = 1 << 16
MOST_DISTANCES = 1 << 22  # held at once, by all threads
SHARING_A_STRIP = 32  # queries, beyond which transposing the points costs next to nothing
CELLS_PER_STEP = 1 << 26  # a few milliseconds, so that Ctrl-C gets through


class BruteEngine(CompiledEngine):
    def __init__(self, points: Points, metric: Lp) -> None:
        """Keeps `points` itself, which must be C-contiguous."""
        super().__init__(len(points), points.shape[1], points.dtype, metric)
        self._points, self._width = points, -(-len(points) // LANES) * LANES

    def search(self, request: Request, collector_for: CollectorFor, k: int) -> None:
        rows = np.arange(len(request.queries))
        if not self.keeps_order(request):
            self.answer(request, collector_for, rows)
        else:
            list(self._steps(request, collector_for(slice(0, len(rows))), rows))

    def answer(self, request: Request, collector_for: CollectorFor, rows: Ids) -> None:
        """Search for these rows of the request, a block of them against every point at once."""
        at_once = max(self.dimensions // 2, MOST_DISTANCES // self.size, 1)
        cost = costs.brute(len(rows), 0, *self._points.shape)
        thread_count = threads.useful(request.workers, min(cost / costs.WAKING_A_THREAD, at_once))
        block = max(DISTANCES_IN_CACHE // self.size, min(self.dimensions // 4, SHARING_A_STRIP), 1)

        def work(some: slice) -> Iterator[None]:
            collector = collector_for(slice(0, len(request.queries)))
            return self._steps(request.take(rows[some]), collector, rows[some])

        jobs = slabs(len(rows), min(block, at_once // thread_count), thread_count)
        threads.run(work, jobs, thread_count)

    def prepared(self, rows: Points) -> Points:
        """The queries as the kernels take them."""
        return rows

    def _reduce(self, queries: Points, reduced: Floats, points: slice) -> None:
        stored = self._points, self.size, self.metric
        reduce_all.run(self.kind, *stored, queries, reduced, points.start, points.stop)

    def _steps(self, block: Request, collector: Collector, rows: Ids) -> Iterator[None]:
        reduced = aligned((len(rows), self._width), np.float64)
        queries = self.prepared(block.queries)
        step = LANES * (1 + CELLS_PER_STEP // (LANES * block.queries.size))
        for points in batches(self._width, step):
            self._reduce(queries, reduced, points)
            yield
        for few in batches(len(rows), DISTANCES_IN_CACHE // self.size):
            batch = batch_of(part := block.take(few), part.exclude)
            given = reduced[few], self.size, self.metric, batch, collector, rows[few]
            yield collect_all.run((self.kind, type(collector)), *given)
