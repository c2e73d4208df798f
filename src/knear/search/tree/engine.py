"""The compiled kd-tree engine."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from knear import threads
from knear.arrays import Ids
from knear.kernels.collectors import Collector
from knear.kernels.simd.jit import Fixed
from knear.kernels.tree import traversal
from knear.kernels.tree.arrays import LEAF, TreeArrays
from knear.kernels.tree.pairs import join, pairs_of, partners_for
from knear.kernels.tree.routing import Route, route_for
from knear.metrics.lp import Lp
from knear.search import compiled, costs
from knear.search.brute.engine import BruteEngine
from knear.search.compiled import FEW_PAIRS, CollectorFor, CompiledEngine, batch_of
from knear.search.protocol import Nearest, Request
from knear.search.store import PointStore
from knear.slicing import slabs, slices

SMALLEST_SLAB = 16_384  # queries
FEW_QUERIES = 256  # more gain from being sorted by leaf
LARGEST_KEPT_K = 256
KEYS_PER_STEP = 1 << 15
PROBES, SAMPLE_STEP = 16, 8


class TreeEngine(CompiledEngine):
    def __init__(self, store: PointStore, metric: Lp, workers: int | None) -> None:
        """`workers` build the tree, if the store has none yet."""
        tree = store.tree(metric, workers)
        super().__init__(store.size, store.dimensions, tree.leaves.dtype, metric)
        if self.metric.weights is None and self.dimensions in (2, 3):
            tree = TreeArrays(tree.size, Fixed(tree.dimensions), Fixed(tree.stride), *tree[3:])
            self.kind += (self.dimensions,)
        self._store, self.tree = store, tree
        self._kept: defaultdict[int, list[Any]] = defaultdict(list)

    def nearest(self, request: Request, k: int) -> Nearest:
        """A lone query uses its buffers again, since making them takes longer than the search."""
        queries, radius, mask, exclude = request[:4]
        if len(queries) > 1 or k > LARGEST_KEPT_K or mask is not None or exclude is not None:
            return super().nearest(request, k)
        found = np.empty((1, k)), np.empty((1, k), np.int64)
        try:  # a list pops atomically, so concurrent calls never share buffers
            search, rest, route, radii = kept = self._kept[k].pop()
        except IndexError:
            collector, route, radii = self.best(*found), route_for(1), np.empty(1)
            search, rest = self._entry(batch_of(request), collector, route), collector[2:]
            kept = search, rest, route, radii
        radii[:] = radius
        batch = queries, radii, compiled.NO_MASK, compiled.NO_EXCLUSIONS
        search(self.tree, self.metric, batch, found + rest, route, 0)
        self._kept[k].append(kept)
        return Nearest(*found)

    def keeps_order(self, request: Request) -> bool:
        queries = len(request.queries)
        return queries <= max(FEW_QUERIES, FEW_PAIRS // self.size) and self._shares(queries, 0) < 2

    def search(self, request: Request, collector_for: CollectorFor, k: int) -> None:
        queries = len(request.queries)
        count = threads.useful(request.workers, self._shares(queries, k))
        if count == 1 and queries <= SMALLEST_SLAB:
            sum(self.steps(request, collector_for(slice(0, queries))))
            return
        # A slab has a few queries for each leaf, so that a leaf is fetched once for them all.
        jobs = slabs(queries, max(SMALLEST_SLAB, 4 * len(self.tree.leaves)), count)
        threads.run(lambda at: self.steps(request.take(at), collector_for(at)), jobs, count)

    def steps(self, request: Request, collector: Collector) -> Iterator[int]:
        """Search on this thread, yielding now and then how many leaves were read."""
        queries, batch = len(request.queries), self._batch(request)
        route = route_for(queries, self.keeps_order(request))
        search, step = self._entry(batch, collector, route), 0
        while step < queries:
            step, visits = search(self.tree, self.metric, batch, collector, route, step)
            yield visits

    def lister_for(self, request: Request, hits: int, sort: bool) -> CompiledEngine:
        """Large balls are quicker measured in id order than sorted into it."""
        shape, is_costly = (self.size, self.dimensions), self.metric.norm.term_error() > 0
        brute = costs.brute(len(request.queries), 0, *shape, is_costly)
        if sort or hits * costs.SORTING_A_HIT < costs.gathering_rows(*shape) + brute:
            return self
        return BruteEngine(self._store.points(), self.metric)

    def pairs(self, request: Request) -> Ids:
        parts, thread_count = [], threads.useful(request.workers, self._shares(self.size, 0))

        def work(positions: slice) -> Iterator[None]:
            partners = partners_for(self.size, self.dimensions, min(self.size**2, KEYS_PER_STEP))
            at, arguments = positions.start, (self.tree, self.metric, request.radius, partners)
            while at < positions.stop:
                at, held = join.run(self.kind, *arguments, at, positions.stop)
                parts.append(partners.keys[:held].copy())
                yield

        # Early positions have more after them to search, so there are more jobs than threads.
        threads.run(work, slices(self.size, 4 * thread_count - 3), thread_count)
        return pairs_of(np.concatenate(parts))

    def leaves_read(self, request: Request, k: int) -> float:
        """The mean for a query."""
        shape = (len(request.queries), k)
        collector = self.best(np.empty(shape), np.empty(shape, np.int64))
        return sum(self.steps(request, collector)) / len(request.queries)

    def _entry(
        self, batch: traversal.Batch, collector: Collector, route: Route
    ) -> Callable[..., Any]:
        arguments = self.tree, self.metric, batch, collector, route, 0
        return traversal.search.entry((self.kind, type(collector)), arguments)

    def _shares(self, queries: int, k: int) -> float:
        """How many threads the work is worth waking. `k` is 0 for a radius search."""
        each = costs.tree_query_unprobed(k or 10, self.size, self.dimensions)
        return queries * each / costs.WAKING_A_THREAD

    def _batch(self, request: Request) -> traversal.Batch:
        ids = request.exclude
        if ids is None:
            return batch_of(request)
        positions = self._store.positions.take(ids, mode="clip")
        return batch_of(request, np.where((ids >= 0) & (ids < self.size), positions, np.int64(-1)))


def probe(store: PointStore, metric: Lp, k: int, in_sample: bool, workers: int | None) -> float:
    """How many leaves a query reads, in the store's tree or else judged by one over a sample."""
    step = SAMPLE_STEP if in_sample else 1
    store = PointStore(store.points()[::step]) if in_sample else store
    ids = np.linspace(0, store.size - 1, PROBES, dtype=np.int64)
    probes = Request(store.points(ids).astype(np.float64, order="C"), exclude=ids)
    k = min(k, max(2, k // step), store.size)  # as far in the sample as k in the whole
    read = TreeEngine(store, metric, workers).leaves_read(probes, k)
    # Where the sample's tree prunes nothing, the leaves read grow with the points.
    return float(read * step ** (read / -(-store.size // LEAF)) ** 2)
