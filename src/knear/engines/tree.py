"""The compiled kd-tree engine."""

from collections.abc import Callable, Iterator

import numpy as np

from knear.engines import costs, threads
from knear.engines.compiled import CollectorFor, CompiledEngine, batch_of
from knear.engines.protocol import Request
from knear.engines.single import SingleEngine
from knear.engines.store import Store
from knear.kernels import traversal
from knear.kernels.collectors import Collector
from knear.kernels.jit import Fixed
from knear.kernels.routing import route_for
from knear.kernels.tree import Tree
from knear.metrics.lp import Lp

SMALLEST_SLAB = 16_384  # queries
LARGEST_K_PREPARED = 256  # each k keeps its own working room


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
        queries, leaves = len(request.queries), len(self.tree.leaves)
        cost = queries * costs.tree_query_unprobed(leaves, k or 10, self.dimensions)
        thread_count = threads.useful(request.workers, cost / costs.WAKING_A_THREAD)
        if thread_count == 1 and queries <= SMALLEST_SLAB:  # spares a small call some microseconds
            for _ in self.steps(request, collector_for(None)):
                pass
            return
        # A slab has a few queries for each leaf, so that a leaf is fetched once for them all.
        slabs = threads.slabs(queries, max(SMALLEST_SLAB, 4 * leaves), thread_count)
        threads.run(
            lambda rows: self.steps(request.take(rows), collector_for(rows)), slabs, thread_count
        )

    def steps(self, request: Request, collector: Collector) -> Iterator[int]:
        """Search on this thread, yielding now and then how many leaves were read."""
        queries = len(request.queries)
        arguments = self.tree, self.metric, self._batch(request), collector, route_for(queries)
        search, step = traversal.search.entry((self.kind, type(collector)), (*arguments, 0)), 0
        while step < queries:
            step, visits, _ = search(*arguments, step)
            yield visits

    def leaves_read(self, request: Request, k: int) -> float:
        """The mean for a query."""
        shape = (len(request.queries), k)
        collector = self.best(np.empty(shape), np.empty(shape, np.int64))
        return sum(self.steps(request, collector)) / len(request.queries)

    def for_one_query(self, k: int) -> SingleEngine | None:
        return SingleEngine(self) if k <= LARGEST_K_PREPARED else None

    def entry(self, collector: Collector) -> Callable[..., tuple[int, int, int]]:
        """The compiled `traversal.search` for this kind of collector."""
        batch = batch_of(Request(np.empty((1, self.dimensions))))
        arguments = self.tree, self.metric, batch, collector, route_for(1), 0
        return traversal.search.entry((self.kind, type(collector)), arguments)

    def _batch(self, request: Request) -> traversal.Batch:
        ids = request.exclude
        if ids is None:
            return batch_of(request)
        positions = self._store.positions.take(ids, mode="clip")
        return batch_of(request, np.where((ids >= 0) & (ids < self.size), positions, np.int64(-1)))
