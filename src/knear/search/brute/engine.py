"""Measure every point, with nothing built first: for a few queries, or where nothing prunes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear import threads
from knear.arrays import Floats, Ids, Points, aligned
from knear.kernels.brute import ReducedRows, collect_all, reduce_all
from knear.kernels.collectors import Collector
from knear.kernels.simd.vector import LANES
from knear.metrics.lp import Lp, norm_for
from knear.search import costs
from knear.search.compiled import CollectorFor, CompiledEngine, batch_of
from knear.search.protocol import Request
from knear.slicing import slabs

BYTES_IN_CACHE = 1 << 19  # of distances
MOST_DISTANCES = 1 << 22  # held at once, by all threads
SHARING_A_STRIP = 32  # queries, beyond which transposing the points costs next to nothing
CELLS_PER_STEP = 1 << 26  # a few milliseconds, so that Ctrl-C gets through
BLOCKS_PER_JOB = 16  # they share their buffers
AS_MEASURED = Lp(norm_for(np.inf))  # under it, collectors report the reduced distances as they are


class AllPairsEngine(CompiledEngine):
    """A subclass measures a block of queries against every point, and collectors read the rows."""

    lanes = LANES  # points that are measured at once
    reduced_type: type[np.number[Any]] = np.float64
    largest_reduced = np.inf

    def __init__(self, size: int, dimensions: int, dtype: np.dtype[Any], metric: Lp) -> None:
        super().__init__(size, dimensions, dtype, metric)
        self._width = -(-size // self.lanes) * self.lanes
        in_cache = BYTES_IN_CACHE // (self._width * np.dtype(self.reduced_type).itemsize)
        self._block = max(in_cache, min(dimensions // 4, SHARING_A_STRIP), 1)

    def search(self, request: Request, collector_for: CollectorFor, k: int) -> None:
        rows = np.arange(len(request.queries))
        if not self.keeps_order(request):
            self.answer(request, collector_for, rows)
        else:
            list(self._steps(request, collector_for(slice(0, len(rows))), rows, len(rows) or 1))

    def answer(self, request: Request, collector_for: CollectorFor, rows: Ids) -> None:
        """Search for these rows of the request."""
        at_once = max(self.dimensions // 2, MOST_DISTANCES // self.size, 1)
        cost = costs.brute(len(rows), 0, self.size, self.dimensions)
        thread_count = threads.useful(request.workers, min(cost / costs.WAKING_A_THREAD, at_once))
        block = min(self._block, at_once // thread_count)

        def work(some: slice) -> Iterator[None]:
            collector = collector_for(slice(0, len(request.queries)))
            return self._steps(request.take(rows[some]), collector, rows[some], block)

        threads.run(work, slabs(len(rows), BLOCKS_PER_JOB * block, thread_count), thread_count)

    def prepared(self, rows: Points) -> Points:
        """The queries as the kernels take them."""
        return rows

    def _reduce(self, queries: Points, reduced: NDArray[Any], points: slice) -> None:
        raise NotImplementedError

    def _measure(self, queries: Points, reduced: NDArray[Any]) -> Iterator[None]:
        """Fill a row of `reduced` for each query, in short steps."""
        step = self.lanes * (1 + CELLS_PER_STEP // (self.lanes * queries.size))
        for start in range(0, self._width, step):
            self._reduce(queries, reduced, slice(start, min(start + step, self._width)))
            yield

    def _steps(self, job: Request, collector: Collector, rows: Ids, block: int) -> Iterator[None]:
        count, width = len(rows), self._width
        buffer = aligned((min(block, count), width), self.reduced_type)
        batch, prepared = batch_of(job, job.exclude), self.prepared(job.queries)
        for first in range(0, count, block):
            reduced = buffer[: count - first]
            yield from self._measure(prepared[first : first + block], reduced)
            measured = ReducedRows(reduced, width, self.size, self.largest_reduced)
            given = measured, self.metric, batch, first
            yield collect_all.run((self.kind, type(collector)), *given, collector, rows)


class BruteEngine(AllPairsEngine):
    def __init__(self, points: Points, metric: Lp) -> None:
        """Keeps `points` itself, which must be C-contiguous."""
        super().__init__(len(points), points.shape[1], points.dtype, metric)
        self._points = points

    def _reduce(self, queries: Points, reduced: Floats, points: slice) -> None:
        stored = self._points, self.size, self.metric
        reduce_all.run(self.kind, *stored, queries, reduced, points.start, points.stop)
