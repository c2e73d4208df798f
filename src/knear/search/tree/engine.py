"""The compiled kd-tree engine."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from math import inf
from typing import Any

import numpy as np

from knear import threads
from knear.arrays import Ids
from knear.kernels.collectors import Collector
from knear.kernels.simd.jit import Fixed
from knear.kernels.tree import traversal
from knear.kernels.tree.arrays import LEAF, TreeArrays
from knear.kernels.tree.pairs import partners_for
from knear.kernels.tree.queries import Batch
from knear.kernels.tree.routing import Route, own_route, route_for
from knear.metrics.lp import Lp
from knear.search import costs
from knear.search.brute.engine import BruteEngine
from knear.search.compiled import (
    FEW_PAIRS,
    NO_EXCLUSIONS,
    NO_GROUPS,
    NO_MASK,
    UNLIMITED,
    CollectorFor,
    CompiledEngine,
    batch_of,
)
from knear.search.ordering import pairs_of
from knear.search.protocol import Nearest, Request, Within
from knear.search.store import PointStore
from knear.slicing import slabs, slices

SMALLEST_SLAB = 16_384  # queries
FEW_QUERIES = 256  # more gain from being sorted by leaf
LONE_NEIGHBOURS = 512  # up to so many, a lone query keeps its buffers
KEYS_PER_STEP = 1 << 15
PROBES, SAMPLE_STEP = 16, 8


class TreeEngine(CompiledEngine):
    takes_stored = True

    def __init__(self, store: PointStore, metric: Lp, workers: int | None) -> None:
        """`workers` build the tree, if the store has none yet."""
        tree = store.tree(metric, workers)
        super().__init__(store.size, store.dimensions, tree.leaves.dtype, metric)
        if self.metric.weights is None and self.dimensions in (2, 3):
            tree = TreeArrays(tree.size, Fixed(tree.dimensions), Fixed(tree.stride), *tree[3:])
            self.kind += (self.dimensions,)
        self._store, self.tree = store, tree
        self._kept: defaultdict[int, list[Any]] = defaultdict(list)
        # How many threads one query is worth waking, for each neighbour that it keeps.
        self._share = costs.tree_per_neighbour(self.size, self.dimensions) / costs.WAKING_A_THREAD
        few = max(FEW_QUERIES, FEW_PAIRS // self.size)
        self._most_in_order = min(few, 1.9 / self._shares(1, 0))

    def nearest(self, request: Request, k: int) -> Nearest:
        if len(request.queries) > 1 or k > LONE_NEIGHBOURS:
            return super().nearest(request, k)
        found = Nearest(np.empty((1, k)), np.empty((1, k), np.int64))
        self._search_lone(request, k, found, self.best)
        return found

    def within(self, request: Request, sort: bool) -> Within:
        if len(request.queries) == 1:
            offsets, most = np.zeros(2, np.int64), LONE_NEIGHBOURS
            ids, distances = np.empty(most, np.int64), np.empty(most)
            self._search_lone(request, 0, (offsets, sort, ids, distances), self.ball)
            if (held := offsets.item(1)) < most:
                return Within(offsets, ids[:held].copy(), distances[:held].copy())
        return super().within(request, sort)

    def _search_lone(
        self, request: Request, k: int, output: tuple[Any, ...], collect: Callable[..., Any]
    ) -> None:
        """Uses a collector's buffers again, since making them takes longer than one search.

        `output` is its first fields, from which `collect` makes the whole.
        """
        queries, radius, mask, exclude, _, _, _, groups = request
        if mask is None and exclude is None and groups is None:
            radii = UNLIMITED if radius is inf else np.array(radius, np.float64, ndmin=1)
            batch = queries, radii, NO_MASK, NO_EXCLUSIONS, NO_GROUPS
        else:
            batch = self._batch(request)
        spares = self._kept[k]
        try:  # a list pops atomically, so concurrent calls never share buffers
            kept = spares.pop()
        except IndexError:
            collector, route = collect(*output), route_for(1)
            search = self._entry(self._batch(request), collector, route)
            kept = search, collector[len(output) :], route
        search, buffers, route = kept
        search(self.tree, self.metric, batch, output + buffers, route, 0)
        spares.append(kept)

    def keeps_order(self, request: Request) -> bool:
        return len(request.queries) <= self._most_in_order and not request.is_stored

    def search(self, request: Request, collector_for: CollectorFor, k: int) -> None:
        queries = len(request.queries)
        count = threads.useful(request.workers, self._shares(queries, k))
        if request.is_stored:
            rows = slice(0, queries)
            self._each_slab(lambda at: self._own_steps(request, at, collector_for(rows)), count)
            return
        if count == 1 and queries <= SMALLEST_SLAB:
            sum(self.steps(request, collector_for(slice(0, queries))))
            return
        # A slab has a few queries for each leaf, so that a leaf is fetched once for them all.
        jobs = slabs(queries, max(SMALLEST_SLAB, 4 * len(self.tree.leaves)), count)
        threads.run(lambda at: self.steps(request.take(at), collector_for(at)), jobs, count)

    def steps(self, request: Request, collector: Collector) -> Iterator[int]:
        """Search on this thread, yielding now and then how many leaves were read."""
        route = route_for(len(request.queries), self.keeps_order(request))
        return self._along(route, self._batch(request), collector)

    def _along(self, route: Route, batch: Batch, collector: Collector) -> Iterator[int]:
        search, step = self._entry(batch, collector, route), 0
        while step < len(route.rows):
            step, visits = search(self.tree, self.metric, batch, collector, route, step)
            yield visits

    def _each_slab(self, work: Callable[[slice], Iterator[object]], thread_count: int) -> None:
        """Share out the leaves. Some take longer, so there are more slabs than threads."""
        leaves = len(self.tree.leaves)
        parts = max(4 * thread_count - 3, leaves * LEAF // SMALLEST_SLAB)
        threads.run(work, slices(leaves, parts), thread_count)

    def _own_steps(self, request: Request, leaves: slice, collector: Collector) -> Iterator[int]:
        """`steps` for the points of these leaves, which need no routing. Rows are their ids."""
        start = leaves.start * LEAF
        ids = self.tree.ids[leaves].ravel()[: self.size - start]
        queries = np.ascontiguousarray(self._store.in_leaves(leaves)[: len(ids)], np.float64)
        part = request.take(ids.astype(np.int64), queries)
        # Where each point leaves out itself, the positions need not be looked up.
        if collector.pairs_up() or (part.exclude is not None and (part.exclude == ids).all()):
            batch = batch_of(part, np.arange(start, start + len(ids)))
        else:
            batch = self._batch(part)
        return self._along(own_route(start, ids), batch, collector)

    def lister_for(self, request: Request, hits: int, sort: bool) -> CompiledEngine:
        """Large balls are quicker measured in id order than sorted into it."""
        shape, is_costly = (self.size, self.dimensions), self.metric.norm.term_error() > 0
        brute = costs.brute(len(request.queries), 0, *shape, is_costly)
        is_small = hits * costs.SORTING_A_HIT < costs.gathering_rows(*shape) + brute
        if sort or is_small or request.groups is not None:
            return self
        return BruteEngine(self._store.points(), self.metric)

    def pairs(self, request: Request) -> Ids:
        parts = []

        def work(leaves: slice) -> Iterator[None]:
            partners = partners_for(self.size, min(self.size**2, KEYS_PER_STEP))
            for _ in self._own_steps(request, leaves, partners):
                parts.append(partners.emptied())
                yield

        thread_count = threads.useful(request.workers, self._shares(self.size, 0))
        self._each_slab(work, thread_count)
        return pairs_of(parts, thread_count)

    def leaves_read(self, request: Request, k: int) -> float:
        """The mean for a query."""
        shape = (len(request.queries), k)
        collector = self.best(np.empty(shape), np.empty(shape, np.int64))
        return sum(self.steps(request, collector)) / len(request.queries)

    def _entry(self, batch: Batch, collector: Collector, route: Route) -> Callable[..., Any]:
        arguments = self.tree, self.metric, batch, collector, route, 0
        return traversal.search.entry((self.kind, type(collector)), arguments)

    def _shares(self, queries: int, k: int) -> float:
        """How many threads the work is worth waking. `k` is 0 for a radius search."""
        return queries * (3 + (k or 10)) * self._share

    def _batch(self, request: Request) -> Batch:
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
