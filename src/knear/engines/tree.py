"""The compiled kd-tree engine."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from knear.engines import threads
from knear.engines.compiled import CollectorFor, CompiledEngine, batch_of
from knear.engines.protocol import Request
from knear.engines.store import Store
from knear.kernels import traversal
from knear.kernels.collectors import Collector
from knear.kernels.jit import Fixed
from knear.kernels.routing import route_for
from knear.metrics.lp import Lp

SECONDS_PER_THREAD = 1e-4  # less work than this does not repay waking a thread


class TreeEngine(CompiledEngine):
    def __init__(self, store: Store, metric: Lp, thread_count: int) -> None:
        super().__init__(store.size, store.dimensions, metric, thread_count)
        self._store = store
        self._entries: dict[type, Callable[..., tuple[int, int, int]]] = {}
        self.tree = store.tree(metric.scales(store.dimensions), thread_count)
        if self.metric.weights is None and self.dimensions in (2, 3):
            dimensions, stride = Fixed(self.dimensions), Fixed(self.tree.stride)
            self.tree = self.tree._replace(dimensions=dimensions, stride=stride)

    def search(self, request: Request, collector_for: CollectorFor, k: int) -> None:
        def work(rows: slice) -> Iterator[int]:
            return self.steps(request.take(rows), collector_for(rows))

        queries, leaves = len(request.queries), len(self.tree.leaves)
        guess = 2e-8 * (3 + (k or 10)) * min(1.7 ** min(self.dimensions - 3, 40), 1 + leaves / 8)
        thread_count = max(1, min(self.thread_count, int(queries * guess / SECONDS_PER_THREAD)))
        # A slab has a few queries for each leaf, so that a leaf is fetched once for them all.
        rounds = -(-queries // (thread_count * max(16_384, 4 * leaves)))
        if rounds * thread_count == 1:  # spares a small call a few microseconds
            deque(self.steps(request, collector_for(slice(0, queries))), maxlen=0)
        else:
            threads.run(work, threads.slices(queries, rounds * thread_count), thread_count)

    def steps(self, request: Request, collector: Collector) -> Iterator[int]:
        """Search on this thread, yielding now and then how many leaves were read."""
        queries = len(request.queries)
        arguments = self.tree, self.metric, self._batch(request), collector, route_for(queries)
        search, step = self.entry(collector), 0
        while step < queries:
            step, visits, _ = search(*arguments, step)
            yield visits

    def leaves_read(self, request: Request, k: int) -> float:
        """The mean for a query."""
        shape = (len(request.queries), k)
        collector = self.best(np.empty(shape), np.empty(shape, np.int64), k)
        return sum(self.steps(request, collector)) / len(request.queries)

    def entry(self, collector: Collector) -> Callable[..., tuple[int, int, int]]:
        """The compiled `traversal.search` for this kind of collector."""
        if type(collector) not in self._entries:
            batch = self._batch(Request(np.empty((1, self.dimensions))))
            arguments = self.tree, self.metric, batch, collector, route_for(1), 0
            self._entries[type(collector)] = traversal.search.compiled_for(*arguments)
        return self._entries[type(collector)]

    def _batch(self, request: Request) -> traversal.Batch:
        ids = request.exclude
        if ids is None:
            return batch_of(request)
        positions = self._store.positions.take(ids, mode="clip")
        return batch_of(request, np.where((ids >= 0) & (ids < self.size), positions, np.int64(-1)))
