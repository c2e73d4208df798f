"""Measure every point, with nothing built first: for a few queries, or where nothing prunes."""

from collections.abc import Iterator

import numpy as np

from knear import threads
from knear.arrays import Floats, Ids, Points
from knear.engines import costs
from knear.engines.compiled import FEW_PAIRS, CollectorFor, CompiledEngine, batch_of
from knear.engines.layout import aligned
from knear.kernels.collectors import Collector
from knear.kernels.rows import collect_all, fold_all
from knear.kernels.vector import LANES
from knear.metrics.lp import Lp
from knear.search.protocol import Request
from knear.slicing import batches, slabs

FOLDS_IN_CACHE = 1 << 16
SHARING_A_STRIP = 32  # queries, beyond which transposing the points costs next to nothing
CELLS_PER_STEP = 1 << 26  # a few milliseconds, so that Ctrl-C gets through
_OWN_ROWS = np.arange(FEW_PAIRS)


class DirectEngine(CompiledEngine):
    def __init__(self, points: Points, metric: Lp) -> None:
        """Keeps `points` itself, which must be C-contiguous."""
        super().__init__(len(points), points.shape[1], points.dtype, metric)
        self._points, self._width = points, -(-len(points) // LANES) * LANES

    def search(self, request: Request, collector_for: CollectorFor, k: int) -> None:
        if not self.keeps_order(request):
            self.answer(request, collector_for, np.arange(len(request.queries)))
            return
        folds = np.empty((len(request.queries), self._width))
        self._fold(request, folds, 0, self._width)
        self._collect(request, folds, collector_for(None), _OWN_ROWS)

    def answer(self, request: Request, collector_for: CollectorFor, rows: Ids) -> None:
        """Search for these rows of the request, in blocks that hold a fold for every point."""
        at_once = max(self.dimensions // 2, 64 * FOLDS_IN_CACHE // self.size, 1)  # bounds memory
        shares = costs.direct(len(rows), self.size, self.dimensions) / costs.WAKING_A_THREAD
        thread_count = threads.useful(request.workers, min(shares, at_once))
        block = max(FOLDS_IN_CACHE // self.size, min(self.dimensions // 4, SHARING_A_STRIP), 1)

        def work(some: slice) -> Iterator[None]:
            part = request.take(rows[some])
            folds = aligned((len(part.queries), self._width), np.float64)
            step = LANES * (1 + CELLS_PER_STEP // (LANES * part.queries.size))
            for points in batches(self._width, step):
                self._fold(part, folds, points.start, points.stop)
                yield
            collector = collector_for(None)
            for few in batches(len(folds), FOLDS_IN_CACHE // self.size):
                self._collect(part.take(few), folds[few], collector, rows[some][few])
                yield

        jobs = slabs(len(rows), min(block, at_once // thread_count), thread_count)
        threads.run(work, jobs, thread_count)

    def _fold(self, request: Request, folds: Floats, start: int, stop: int) -> None:
        arguments = self._points, self.size, self.metric, request.queries, folds, start, stop
        fold_all.run(self.kind, *arguments)

    def _collect(self, request: Request, folds: Floats, collector: Collector, rows: Ids) -> None:
        arguments = folds, self.size, self.metric, batch_of(request, request.exclude), collector
        collect_all.run((self.kind, type(collector)), *arguments, rows)
