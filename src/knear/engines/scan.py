"""The compiled scan, for data on which a tree prunes too little.

Each query gets a shortlist from the quickest screen that suits the points. If ties or a loose
screen overflow that list, it gets a long one from the finest screen, and failing that every point
is measured.
"""

from collections.abc import Generator, Iterator

import numpy as np

from knear import threads
from knear.arrays import Ids
from knear.engines import costs
from knear.engines.compiled import CollectorFor, CompiledEngine, batch_of
from knear.engines.direct import DirectEngine
from knear.engines.sieve import TILE, WORDS_PER_STEP, Sieve, screens_for, shortlists
from knear.engines.store import Store
from knear.kernels import scan
from knear.kernels.collectors import Collector
from knear.kernels.dots import HAS_MANY_REGISTERS
from knear.kernels.screens import DotScreen, Screen
from knear.kernels.tree import LEAF
from knear.metrics.lp import Lp
from knear.search.protocol import Request
from knear.slicing import batches, slabs, slices

QUERIES_PER_BLOCK = 256
ENTRIES_PER_BLOCK = 1 << 22  # of all its shortlists
THREAD_COST = 2.5 * costs.WAKING_A_THREAD  # each one fetches all the codes to its own cache
RADIUS_AS_K = 16
LISTED_POINT_COST = 6  # in points that are measured in order


class ScanEngine(CompiledEngine):
    def __init__(self, store: Store, metric: Lp, workers: int | None) -> None:
        """`workers` code the points."""
        self._store, self._points = store, np.ascontiguousarray(store.points())
        super().__init__(store.size, store.dimensions, self._points.dtype, metric)
        self._direct = DirectEngine(self._points, metric)
        self._screens = screens_for(metric, self.dimensions)
        self._usual = Sieve(self._points, metric, self._screens[0], workers)
        if len(self._screens) > 1 and self.survivors(10) > 60 + self.size / 400:
            self._screens = self._screens[-1:]
            self._usual = Sieve(self._points, metric, self._screens[0], workers)
        self._sieves = [self._usual]

    def survivors(self, k: int) -> float:
        """How many points are left to measure for a query like the stored points."""
        probes = self._points[:: -(-self.size // 8)].astype(np.float64)
        lists = shortlists(len(probes), k, self._capacity(k))
        for _ in self._usual.fill(batch_of(Request(probes)), lists):
            pass
        held = lists.held[: len(probes)]
        return float(np.where(held == scan.OVERFLOWED, self.size, held).mean())

    def keeps_order(self, request: Request) -> bool:
        return False

    def lister_for(self, request: Request, hits: int, sort: bool) -> CompiledEngine:
        return self._direct if LISTED_POINT_COST * hits > len(request.queries) * self.size else self

    def search(self, request: Request, collector_for: CollectorFor, k: int) -> None:
        queries, capacity = len(request.queries), self._capacity(k)
        cost = scan_cost(self._usual.screen, queries, k or RADIUS_AS_K, self.size, self.dimensions)
        thread_count = threads.useful(request.workers, min(cost / THREAD_COST, queries / TILE))
        block = _block_for(capacity)
        rooms = [shortlists(min(block, queries), k, capacity) for _ in range(thread_count)]
        unscreened: list[int] = []

        def work(rows: slice) -> Iterator[object]:
            part, collector = request.take(rows), collector_for(rows)
            room = rooms.pop()  # used again, since fresh memory costs a page fault for each list
            left = yield from self._attempt(self._usual, room, part, collector, slice(None))
            rooms.append(room)
            if len(left):
                left = yield from self._second_attempt(part, collector, left, k)
                unscreened.extend((left + rows.start).tolist())

        threads.run(work, slabs(queries, block, thread_count), thread_count)
        if unscreened:
            self._direct.answer(request, collector_for, np.array(unscreened))

    def _attempt(
        self,
        sieve: Sieve,
        lists: scan.Shortlists,
        request: Request,
        collector: Collector,
        rows: slice | Ids,
    ) -> Generator[object, None, Ids]:
        """Answer these rows of the request. Returns those whose shortlists overflowed."""
        part, numbers = request.take(rows), np.arange(len(request.queries))[rows]
        batch = batch_of(part, None if part.exclude is None else part.exclude.clip(-1, self.size))
        yield from sieve.fill(batch, lists)
        held = lists.held[: len(numbers)]
        cells = int(held.clip(0).sum()) * self.dimensions
        for some in slices(len(held), 16 * cells // WORDS_PER_STEP):
            arguments = self._points, self.size, self.metric, batch, lists, collector, numbers
            yield scan.measure.run((self.kind, type(collector)), *arguments, some.start, some.stop)
        return numbers.compress(held == scan.OVERFLOWED)

    def _second_attempt(
        self, request: Request, collector: Collector, rows: Ids, k: int
    ) -> Generator[object, None, Ids]:
        # A list any longer would take as long to measure as all the points do in order.
        longest = self.size * min(self.dimensions, 64) // (64 * LISTED_POINT_COST)
        capacity = self._capacity(k) + min(longest, ENTRIES_PER_BLOCK // TILE)
        block = min(_block_for(capacity), len(rows))
        sieve, lists, left = self._finest(), shortlists(block, k, capacity), []
        for some in batches(len(rows), block):
            left += [(yield from self._attempt(sieve, lists, request, collector, rows[some]))]
        return np.concatenate(left)

    def _capacity(self, k: int) -> int:
        return min(4 * k + 160 + min(self.size // (64 if k else 8), 1 << 15), 2 * self.size)

    def _finest(self) -> Sieve:
        with self._store.setting_up():
            if len(self._sieves) < len(self._screens):
                self._sieves.append(Sieve(self._points, self.metric, self._screens[-1], 1))
        return self._sieves[-1]


def scan_cost(screen: Screen, queries: int, k: int, size: int, dimensions: int) -> float:
    leaf = costs.screening_a_leaf(screen.words, type(screen) is DotScreen, HAS_MANY_REGISTERS)
    screening = max(queries, TILE) * size / LEAF * leaf
    return costs.SCAN_CALL + screening + queries * costs.shortlist(k, size, dimensions)


def _block_for(capacity: int) -> int:
    return max(TILE, min(QUERIES_PER_BLOCK, ENTRIES_PER_BLOCK // capacity))
