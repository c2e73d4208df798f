"""The compiled scan, for data on which a tree prunes too little.

Each query gets a shortlist from the quickest prefilter that suits the points. If ties or a loose
prefilter overflow that list, it gets a long one from the finest prefilter, and failing that every
point is measured.
"""

from collections.abc import Generator, Iterator
from functools import cache, partial

import numpy as np

from knear import memory, threads
from knear.arrays import Ids, Points
from knear.kernels.collectors import Collector
from knear.kernels.products import Products
from knear.kernels.scan.shortlists import OVERFLOWED, Columns, Shortlists, measure
from knear.kernels.simd.dots import TILE
from knear.kernels.tree.arrays import LEAF
from knear.kernels.tree.queries import Batch
from knear.metrics.base import Metric
from knear.metrics.lp import Lp
from knear.search import costs
from knear.search.brute.engine import BruteEngine
from knear.search.brute.products import ProductEngine
from knear.search.compiled import PROCESSOR, CollectorFor, CompiledEngine, batch_of
from knear.search.protocol import Nearest, Request
from knear.search.scan.axes import principal_axes
from knear.search.scan.coding import WORDS_PER_STEP, CodedPoints, empty_shortlists, some_of
from knear.search.scan.frames import CosineFrame, Frame, ProductFrame
from knear.search.scan.rotated import RotatedPoints
from knear.slicing import batches, slabs, slices

ENTRIES_PER_BLOCK = 1 << 22  # of all its shortlists
THREAD_COST = 2.5 * costs.WAKING_A_THREAD  # each one fetches all the codes to its own cache
LISTED_POINT_COST = 6  # in points that are measured in order
Coded = CodedPoints | RotatedPoints


class ScanEngine(CompiledEngine):
    ids_ascend, takes_stored = False, True

    def __init__(
        self, points: Points, metric: Lp | Metric, workers: int | None, may_rotate: bool = False
    ) -> None:
        """Keeps `points` itself, which must be C-contiguous. `workers` code them.

        `metric` is an Lp distance, or has a `dot_form`. Only p = 2 and cosine `may_rotate`.
        """
        self._points, self._brute, self._measured, frame = points, *_parts(points, metric)
        super().__init__(len(points), points.shape[1], points.dtype, self._brute.metric)
        self.kind, prefilters = self._brute.kind, frame.prefilters()
        self._p = metric.norm.p if isinstance(metric, Lp) else 2
        coded = cache(lambda number: CodedPoints(points, frame, prefilters[number], workers))
        axes = principal_axes(points, frame) if may_rotate else None
        self._usual: Coded = RotatedPoints(points, frame, axes, workers) if axes else coded(0)
        self._finest = partial(coded, len(prefilters) - 1)
        if len(prefilters) > 1 and self.survivors(10) > 60 + self.size / 400:
            coded.cache_clear()
            self._usual = self._finest()

    def survivors(self, k: int) -> float:
        """How many points are left to measure for a query like the stored points."""
        probes = self._brute.prepared(self._points[:: -(-self.size // 8)].astype(np.float64))
        lists = empty_shortlists(len(probes), k, self._capacity(k))
        for _ in self._usual.fill(batch_of(Request(probes)), lists):
            pass
        held = lists.held[: len(probes)]
        return float(np.where(held == OVERFLOWED, self.size, held).mean())

    def keeps_order(self, request: Request) -> bool:
        return False

    def lister_for(self, request: Request, hits: int, sort: bool) -> CompiledEngine:
        return self._brute if LISTED_POINT_COST * hits > len(request.queries) * self.size else self

    def nearest(self, request: Request, k: int) -> Nearest:
        """If the queries are the stored points, each pair of them is filtered once."""
        coded, capacity = self._usual, 4 * min(k, self.size) + 48
        wanted = 4 * self.size * 12 * (capacity + 2 * LEAF)  # all the lists, with room to spare
        if not (
            isinstance(coded, RotatedPoints)
            and request.is_stored
            and wanted <= memory.limit(wanted)
        ):
            return super().nearest(request, k)
        answer = Nearest(np.empty((self.size, k)), np.empty((self.size, k), np.int64))
        thread_count = threads.thread_count(request.workers)
        lists, overflowed = empty_shortlists(self.size, k, capacity), []
        filters = request.take(coded.order, queries=np.empty(0))  # their codes are there already
        coded.fill_own(self._batch(filters), lists, thread_count)

        def work(slots: slice) -> Iterator[object]:
            part, own = request.take(rows := coded.order[slots]), some_of(lists, slots)
            batch = self._batch(part._replace(queries=self._brute.prepared(part.queries)))
            overflowed.append((yield from self._measure(batch, own, self.best(*answer), rows)))

        threads.run(work, batches(self.size, CodedPoints.queries_per_block), thread_count)
        if len(rows := np.concatenate(overflowed)):
            answer.distances[rows], answer.indices[rows] = super().nearest(request.take(rows), k)
        return answer

    def _batch(self, request: Request) -> Batch:
        exclude = request.exclude
        return batch_of(request, None if exclude is None else exclude.clip(-1, self.size))

    def search(self, request: Request, collector_for: CollectorFor, k: int) -> None:
        queries, capacity = len(request.queries), self._capacity(k)
        p, shape = self._p, (self.size, self.dimensions)
        cost = costs.scan(queries, k or costs.RADIUS_AS_K, *shape, p, PROCESSOR)
        thread_count = threads.useful(request.workers, min(cost / THREAD_COST, queries / TILE))
        block = _block_for(self._usual, capacity)
        buffers = [empty_shortlists(min(block, queries), k, capacity) for _ in range(thread_count)]
        unfiltered: list[int] = []

        def work(rows: slice) -> Iterator[object]:
            part, collector = request.take(rows), collector_for(rows)
            part = part._replace(queries=self._brute.prepared(part.queries))
            buffer = buffers.pop()  # used again, since fresh memory is slow to fault in
            left = yield from self._attempt(self._usual, buffer, part, collector, slice(None))
            buffers.append(buffer)
            if len(left):
                left = yield from self._second_attempt(part, collector, left, k)
                unfiltered.extend((left + rows.start).tolist())

        threads.run(work, slabs(queries, block, thread_count), thread_count)
        if unfiltered:
            self._brute.answer(request, collector_for, np.array(unfiltered))

    def _attempt(
        self,
        coded: Coded,
        lists: Shortlists,
        request: Request,
        collector: Collector,
        rows: slice | Ids,
    ) -> Generator[object, None, Ids]:
        """Answer these rows of the request. Returns those whose shortlists overflowed."""
        part, numbers = request.take(rows), np.arange(len(request.queries))[rows]
        yield from coded.fill(batch := self._batch(part), lists)
        return (yield from self._measure(batch, lists, collector, numbers))

    def _measure(
        self, batch: Batch, lists: Shortlists, collector: Collector, numbers: Ids
    ) -> Generator[object, None, Ids]:
        """List i answers row `numbers[i]`. Returns the rows whose shortlists overflowed."""
        held = lists.held[: len(numbers)]
        cells = int(held.clip(0).sum()) * self.dimensions
        for some in slices(len(held), 16 * cells // WORDS_PER_STEP):
            stored = self._points, self.size, self.metric, self._measured
            asked = batch, lists, collector, numbers, some.start, some.stop
            yield measure.run((self.kind, type(collector)), *stored, *asked)
        return numbers.compress(held == OVERFLOWED)

    def _second_attempt(
        self, request: Request, collector: Collector, rows: Ids, k: int
    ) -> Generator[object, None, Ids]:
        # A list any longer would take as long to measure as all the points do in order.
        longest = self.size * min(self.dimensions, 64) // (64 * LISTED_POINT_COST)
        capacity = self._capacity(k) + min(longest, ENTRIES_PER_BLOCK // TILE)
        block = min(_block_for(coded := self._finest(), capacity), len(rows))
        lists, left = empty_shortlists(block, k, capacity), []
        for some in batches(len(rows), block):
            left += [(yield from self._attempt(coded, lists, request, collector, rows[some]))]
        return np.concatenate(left)

    def _capacity(self, k: int) -> int:
        return min(4 * k + 160 + min(self.size // (64 if k else 8), 1 << 15), 2 * self.size)


def _parts(points: Points, metric: Lp | Metric) -> tuple[BruteEngine, Columns | Products, Frame]:
    """What measures every point, what measures a shortlist, and how a prefilter sees the rows."""
    if isinstance(metric, Lp):
        brute = BruteEngine(points, metric)
        return brute, Columns(brute.metric), Frame(points, metric)
    assert metric.dot_form
    exact = ProductEngine(points, metric.dot_form)
    if metric.dot_form == "cosine":
        return exact, exact.products, CosineFrame(points, metric, exact)
    return exact, exact.products, ProductFrame(points)


def _block_for(coded: Coded, capacity: int) -> int:
    return max(TILE, min(coded.queries_per_block, ENTRIES_PER_BLOCK // capacity))
