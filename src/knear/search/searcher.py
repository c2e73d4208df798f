"""Gather the facts of each search, ask the planner, and run the engine that it names."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np

from knear import checks, memory
from knear.arrays import Ids, Points
from knear.kernels.simd.policy import NotCompiledError, compiling
from knear.magnitudes import Extent
from knear.metrics.base import Metric
from knear.metrics.library import check_square
from knear.metrics.minkowski import OutOfRange
from knear.search import compile_policy, costs
from knear.search.brute.numpy_engine import numpy_engine
from knear.search.exclusions import ExcludingEngine
from knear.search.groups import Groups, GroupsEngine
from knear.search.planner import NO_KERNELS, Facts, Probe, SearchPlan, plan
from knear.search.protocol import Engine, Nearest, Request, StoredPoints, Within
from knear.search.proxy import ProxyEngine, embedded_points
from knear.search.store import PointStore
from knear.search.subset import SubsetEngine
from knear.settings import Settings, metric_class

WITHIN, COUNT, PAIRS = 0, -1, -2  # kinds of search, beside each k
Answer = TypeVar("Answer", Nearest, Within, Ids)


class Searcher(Engine):
    """The points of an index under one metric, and the engines set up on them so far."""

    def __init__(self, store: PointStore, metric: Metric, extent: Extent) -> None:
        self.store, self.metric, self.extent = store, metric, extent
        self._floor, ceiling = metric.safe_range
        self._ceiling = min(ceiling, metric.largest_coordinate)
        self.in_range = self._is_in_range(extent, "points")
        self._may_rotate = metric.can_rotate and costs.may_rotate(store.size, store.dimensions)
        self._engines: dict[str, Engine] = {}
        self._group_engines: dict[int, Engine] = {}
        self._probes: dict[int, Probe] = {}
        self._missed_savings = 0.0
        self._final: dict[int, tuple[int, Engine]] = {}  # by kind: up to how many queries

    @staticmethod
    def table(points: object) -> Points:
        """A caller's points, checked for their type and shape."""
        return checks.table(points, "points")

    @classmethod
    def build(
        cls, points: Points, settings: Settings, copy: bool = True, groups: Groups | None = None
    ) -> Self:
        """`points` come from `table`. Without `copy`, they must never change."""
        metric = metric_class(settings)(settings, points)
        points, extent = metric.checked(points, "points")
        return cls(PointStore(points), metric, extent).set_up(copy, groups)

    def set_up(self, copy: bool = False, groups: Groups | None = None) -> Self:
        """Build what the planner wants before any query. A tree takes the place of the copy."""
        self.store.groups = groups or self.store.groups
        chosen, workers = plan(self.facts()), self.metric.settings.workers
        if chosen.engine == "tree" and self.metric.columnwise:
            with suppress(NotCompiledError), compiling(chosen.may_compile):
                self.store.tree(self.metric.columnwise, workers)
        self.store.keep_rows(copy)
        if chosen.engine not in ("tree", "nothing"):
            self._engine(chosen, Request(np.empty(0), workers=workers))
        return self

    def with_settings(self, settings: Settings) -> Self:
        """Another p over the same store."""
        metric = metric_class(settings)(settings, np.empty((0, self.store.dimensions)))
        return type(self)(self.store, metric, self.extent).set_up()

    @classmethod
    def over(
        cls, beside: PointStore, points: Points, settings: Settings, groups: Groups | None = None
    ) -> Self:
        """One on the same device as `beside`, over points of our own that need no check."""
        metric = metric_class(settings)(settings, points)
        return cls(beside.like(points), metric, (np.inf, 0.0)).set_up(groups=groups)

    def checked(self, queries: object) -> tuple[Any, bool, object]:
        """A caller's queries as a `Request` holds them, with its `in_range` and its `device`."""
        may_be_stored = self._may_rotate and getattr(queries, "shape", None) == self.store.shape
        if may_be_stored and not checks.is_sparse(queries):
            queries = checks.floats(queries, "queries")
            if self.store.equals(queries):  # the rotated scan then does half the work
                return self._stored()
        rows = checks.query_table(queries, self.store.dimensions)
        checked, extent = self.metric.checked(rows, "queries")
        return checked, self._is_in_range(extent, "queries") and self.in_range, None

    def own_queries(self) -> tuple[Any, bool, object]:
        """What `checked` gives for the stored points. Many are left where they are."""
        if self.store.size < costs.MANY_OWN_QUERIES or self.store.is_sparse:
            return self.checked(self.store.as_given())
        return self._stored()

    def _stored(self) -> tuple[StoredPoints, bool, None]:
        return StoredPoints(self.store.shape, self.store.points), self.in_range, None

    def nearest(self, request: Request, k: int) -> Nearest:
        if engine := self._final_engine(request, k):
            return engine.nearest(request, k)
        memory.check_room("k", (request.queries.shape[0] or 1) * k)
        return self._answer(request, k, lambda engine, asked: engine.nearest(asked, k))

    def within(self, request: Request, sort: bool) -> Within:
        if engine := self._final_engine(request, WITHIN):
            return engine.within(request, sort)
        return self._answer(request, WITHIN, lambda engine, asked: engine.within(asked, sort))

    def count(self, request: Request) -> Ids:
        return self._answer(request, COUNT, lambda engine, asked: engine.count(asked))

    def pairs(self, request: Request) -> Ids:
        return self._answer(request, PAIRS, lambda engine, asked: engine.pairs(asked))

    def excluding(self, rows: Ids, ids: Ids) -> Engine:
        """For one request, in which query `rows[i]` leaves out point `ids[i]`."""
        return ExcludingEngine(self, self.store.size, rows, ids)

    def facts(
        self, request: Request | None = None, k: int = 0, lacks_kernels: bool = False
    ) -> Facts:
        """For this request, or without one for the build."""
        store, queries, masked, in_range = self.store, None, 0, self.in_range
        if request:
            queries, in_range = request.queries.shape[0], request.in_range
            if request.mask is not None and queries > costs.SUBSET_QUERIES:
                masked = store.size - int(np.count_nonzero(request.mask))
        groups = store.groups.count + 1 if store.groups else 0
        built = {*self._engines, "tree"} if store.has_tree else self._engines
        job = self.metric, store.size, store.dimensions, queries, k, masked, in_range
        index = store.is_sparse, groups, built, self._probes.get(k), self._missed_savings
        process = compile_policy.numpy_seconds, compile_policy.processor, lacks_kernels
        return Facts(*job, *index, *process)

    def _answer(
        self,
        request: Request,
        kind: int,
        ask: Callable[[Engine, Request], Answer],
        lacks_kernels: bool = False,
    ) -> Answer:
        if engine := self._final_engine(request, kind):
            return ask(engine, request)
        chosen = plan(self.facts(request, k := max(kind, 0), lacks_kernels))
        if chosen.engine == "probe":
            try:
                with compiling(chosen.may_compile):
                    self._probe(k, request.workers)
            except NotCompiledError:
                if chosen.may_compile:
                    raise
                self._probes[k] = NO_KERNELS
            return self._answer(request, kind, ask)
        try:
            with compiling(chosen.may_compile):
                self._missed_savings += chosen.missed_savings
                engine = self._engine(chosen, request)
                answer = ask(engine, request if engine.takes_stored else request.fetched())
        except NotCompiledError:
            if chosen.may_compile:
                raise
            return self._answer(request, kind, ask, lacks_kernels=True)
        compile_policy.numpy_seconds += chosen.numpy_seconds
        if chosen.is_final and request.mask is None and request.in_range:
            self._final[kind] = request.queries.shape[0], engine
        return answer

    def _final_engine(self, request: Request, kind: int) -> Engine | None:
        most, engine = self._final.get(kind, (0, None))
        is_covered = 0 < request.queries.shape[0] <= most and not request.is_stored
        return engine if is_covered and request.mask is None and request.in_range else None

    def _engine(self, chosen: SearchPlan, request: Request) -> Engine:
        """One for a single call is not kept, since it may hold a copy of the points."""
        if (name := chosen.engine) in ("groups", "large groups"):
            return self._by_group(name == "groups", request.workers)
        if name not in ("tree", "scan", "rotated scan") and not chosen.is_final:
            return self._new_engine(name, request)
        with self.store.lock():
            if name not in self._engines:
                self._engines[name], self._missed_savings = self._new_engine(name, request), 0.0
            engine = self._engines[name]
            if name == "rotated scan":
                self._engines.pop("scan", None)
        return engine

    def _new_engine(self, name: str, request: Request) -> Engine:
        store, metric, workers = self.store, self.metric, request.workers
        if name == "numpy":
            return numpy_engine(store.points(), metric)
        if name in ("proxy", "rescaled"):
            metric = OutOfRange(metric.settings, store.points()) if name == "rescaled" else metric
            return ProxyEngine(
                store.points(), metric, partial(self.over, store, groups=store.groups)
            )
        if name == "subset" and request.mask is not None:
            ids = np.flatnonzero(request.mask)
            return self._subset(ids, workers, store.groups.take(ids) if store.groups else None)
        # Each of these imports Numba, which small work never needs.
        if name in ("scan", "rotated scan"):
            from knear.search.scan.engine import ScanEngine

            return ScanEngine(store.points(), metric.columnwise or metric, workers, name != "scan")
        if metric.block_form:
            from knear.search.brute.blocks import block_engine

            return block_engine(store.points(), metric.block_form)
        if metric.dot_form:
            from knear.search.brute.products import ProductEngine

            return ProductEngine(store.points(), metric.dot_form)
        assert metric.columnwise
        if name == "tree":
            from knear.search.tree.engine import TreeEngine

            return TreeEngine(store, metric.columnwise, workers)
        from knear.search.brute.engine import BruteEngine

        return BruteEngine(store.points(), metric.columnwise)

    def _subset(self, ids: Ids, workers: int | None, groups: Groups | None = None) -> Engine:
        points, is_square = self.store.points(ids), self.metric.sparse_form == "graph"
        settings = self.metric.settings._replace(device="cpu", workers=workers)
        inner = self.over(self.store, points[:, ids] if is_square else points, settings, groups)
        return SubsetEngine(inner, ids, self.store.size, is_square)

    def _by_group(self, is_each: bool, workers: int | None) -> Engine:
        """Each group gets its own index, or only the large ones while the rest share a tree."""
        groups, size = self.store.groups, self.store.size
        assert groups
        if self.metric.sparse_form == "graph":
            check_square((size, self.store.dimensions))

        def own(group: int) -> Engine:
            with self.store.lock():
                engine = self._group_engines.get(group) or self._subset(
                    groups.members(group), workers
                )
                if groups.sizes[group] >= costs.KEPT_GROUP:
                    self._group_engines[group] = engine
            return engine

        shared = partial(self._engine, SearchPlan("tree", "shared"), Request(None, workers=workers))
        return GroupsEngine(groups, -1 if is_each else size * costs.LARGE_GROUP, own, shared)

    def _probe(self, k: int, workers: int | None) -> None:
        """First in a tree over a sample. That estimate is hopeful, so the real tree comes next."""
        from knear.search.tree.engine import probe

        if self.metric.embedding:  # the proxy that may follow probes its own tree
            step = -(-self.store.size * self.store.dimensions // costs.EMBEDDED_SAMPLE_CELLS)
            sample = PointStore(embedded_points(self.store.points()[::step], self.metric))
            read = probe(sample, self.metric.embedding, k or costs.RADIUS_AS_K, False, workers)
            share = read / -(-sample.size // costs.LEAF)
            self._probes[k] = Probe(read * step**share, False)
            return
        assert self.metric.columnwise
        is_estimate = not self.store.has_tree and self._probes.get(k, NO_KERNELS) is NO_KERNELS
        arguments = self.metric.columnwise, k or costs.RADIUS_AS_K, is_estimate, workers
        self._probes[k] = Probe(probe(self.store, *arguments), is_estimate)

    def _is_in_range(self, extent: Extent, name: str) -> bool:
        least, most = extent
        if most <= self._ceiling:
            return self._floor <= least
        if most > self.metric.largest_coordinate:
            raise ValueError(
                f"{name} reach {most:g} in size, so with these feature_weights "
                "distances could overflow float64"
            )
        return False


def searcher_class(points: object, device: str) -> type[Searcher]:
    """SciPy and PyTorch are imported only for the points that need them."""
    if checks.is_sparse(points):
        from knear.search.brute.sparse_searcher import SparseSearcher

        return SparseSearcher
    if device == "cuda":
        from knear.search.gpu.searcher import GpuSearcher

        return GpuSearcher
    return Searcher
