"""The compiled kd-tree engine."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from knear import threads
from knear.arrays import Ids
from knear.engines import costs
from knear.engines.compiled import CollectorFor, CompiledEngine, batch_of
from knear.engines.direct import DirectEngine
from knear.engines.store import Store
from knear.kernels import traversal
from knear.kernels.collectors import Collector
from knear.kernels.jit import Fixed
from knear.kernels.pairs import Partners, join, pairs_of, partners_for
from knear.kernels.routing import route_for
from knear.kernels.tree import Tree
from knear.metrics.lp import Lp, Power
from knear.search.protocol import Request
from knear.slicing import slabs, slices

SMALLEST_SLAB = 16_384  # queries
KEYS_PER_STEP = 1 << 15


class TreeEngine(CompiledEngine):
    def __init__(self, store: Store, metric: Lp, workers: int | None) -> None:
        """`workers` build the tree, if the store has none yet."""
        tree = store.tree(metric, workers)
        super().__init__(store.size, store.dimensions, tree.leaves.dtype, metric)
        if self.metric.weights is None and self.dimensions in (2, 3):
            tree = Tree(tree.size, Fixed(tree.dimensions), Fixed(tree.stride), *tree[3:])
            self.kind += (self.dimensions,)
        self._store, self.tree = store, tree

    def search(self, request: Request, collector_for: CollectorFor, k: int) -> None:
        thread_count = 1 if self.keeps_order(request) else self._useful_threads(request, k)
        if thread_count == 1 and len(request.queries) <= SMALLEST_SLAB:
            for _ in self.steps(request, collector_for(None)):  # spares a few microseconds
                pass
            return
        # A slab has a few queries for each leaf, so that a leaf is fetched once for them all.
        largest = max(SMALLEST_SLAB, 4 * len(self.tree.leaves))
        threads.run(
            lambda rows: self.steps(request.take(rows), collector_for(rows)),
            slabs(len(request.queries), largest, thread_count),
            thread_count,
        )

    def steps(self, request: Request, collector: Collector) -> Iterator[int]:
        """Search on this thread, yielding now and then how many leaves were read."""
        queries = len(request.queries)
        route = route_for(queries, self.keeps_order(request))
        arguments = self.tree, self.metric, self._batch(request), collector, route
        search, step = traversal.search.entry((self.kind, type(collector)), (*arguments, 0)), 0
        while step < queries:
            step, visits = search(*arguments, step)
            yield visits

    def lister_for(self, request: Request, hits: int, sort: bool) -> CompiledEngine:
        """Large balls are quicker measured in id order than sorted into it."""
        shape, by_powers = (self.size, self.dimensions), type(self.metric.norm) is Power
        direct = costs.gathering_rows(*shape) + costs.direct(
            len(request.queries), *shape, by_powers
        )
        if sort or hits * costs.SORTING_A_HIT < direct:
            return self
        return DirectEngine(self._store.points(), self.metric)

    def close_pairs(self, request: Request) -> Ids:
        parts, thread_count = [], self._useful_threads(request, 0)

        def work(positions: slice) -> Iterator[None]:
            at, partners = positions.start, self.partners()
            while at < positions.stop:
                at, held = self.join(request, partners, at, positions.stop)
                parts.append(partners.keys[:held].copy())
                yield

        # Early positions have more after them to search, so there are more jobs than threads.
        threads.run(work, slices(self.size, 4 * thread_count - 3), thread_count)
        return pairs_of(np.concatenate(parts))

    def partners(self) -> Partners:
        return partners_for(self.size, self.dimensions, min(self.size**2, KEYS_PER_STEP))

    def join(self, request: Request, partners: Partners, at: int, end: int) -> Any:
        return join.run(self.kind, self.tree, self.metric, request.radius, partners, at, end)

    def leaves_read(self, request: Request, k: int) -> float:
        """The mean for a query."""
        shape = (len(request.queries), k)
        collector = self.best(np.empty(shape), np.empty(shape, np.int64))
        return sum(self.steps(request, collector)) / len(request.queries)

    def entry(self, collector: Collector) -> Callable[..., tuple[int, int]]:
        """The compiled `traversal.search` for this kind of collector."""
        batch = batch_of(Request(np.empty((1, self.dimensions))))
        arguments = self.tree, self.metric, batch, collector, route_for(1), 0
        return traversal.search.entry((self.kind, type(collector)), arguments)

    def shares(self, queries: int, k: int) -> float:
        """How many threads the work is worth waking. `k` is 0 for a radius search."""
        each = costs.tree_query_unprobed(len(self.tree.leaves), k or 10, self.dimensions)
        return queries * each / costs.WAKING_A_THREAD

    def _useful_threads(self, request: Request, k: int) -> int:
        return threads.useful(request.workers, self.shares(len(request.queries), k))

    def _batch(self, request: Request) -> traversal.Batch:
        ids = request.exclude
        if ids is None:
            return batch_of(request)
        positions = self._store.positions.take(ids, mode="clip")
        return batch_of(request, np.where((ids >= 0) & (ids < self.size), positions, np.int64(-1)))
