"""Pick the engine for each Lp search on the processor."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from knear.engines import patience, threads
from knear.engines.plain import PlainEngine
from knear.engines.protocol import Ids, Nearest, Points, Request, Within
from knear.engines.store import Store
from knear.metrics.lp import Floats, Lp, Power

if TYPE_CHECKING:
    from knear.engines.choice import Choice
    from knear.engines.compiled import CompiledEngine

T = TypeVar("T")

ALGORITHMS = ("auto", "tree", "scan", "plain")
LARGEST_PREPARED_K = 128
TREE_FIRST_DIMENSIONS = 16  # above this, a tree is built only once it has shown that it prunes


class AutoEngine:
    def __init__(self, store: Store, metric: Lp, algorithm: str, workers: int | None) -> None:
        self._store, self._metric = store, metric
        self._algorithm, self._workers = algorithm, workers
        self._one_query: dict[int, Callable[[Floats], Nearest]] = {}

    @classmethod
    def build(cls, points: Points, metric: Lp, algorithm: str, workers: int | None) -> "AutoEngine":
        """Copies `points`: (n, d), finite, float32 or float64, in any memory order."""
        size, dimensions = points.shape
        store = Store(points, size, dimensions)

        def grow() -> object:
            return store.tree(metric.scales(dimensions), threads.thread_count(workers))

        if size and algorithm == "tree":
            grow()
        elif size and algorithm == "auto" and dimensions <= TREE_FIRST_DIMENSIONS:
            if size > patience.POINTS_WORTH_A_TREE:
                grow()
            elif patience.numba_is_loaded():
                patience.if_cached(grow)
        if not store.has_tree:
            store = Store(np.array(points, order="C"), size, dimensions)
        return cls(store, metric, algorithm, workers)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self._store.arrays()

    def with_metric(self, metric: Lp) -> "AutoEngine":
        return AutoEngine(self._store, metric, self._algorithm, self._workers)

    def with_workers(self, workers: int | None) -> "AutoEngine":
        return AutoEngine(self._store, self._metric, self._algorithm, workers)

    def points(self, ids: Ids | None = None) -> Points:
        return self._store.points(ids)

    def nearest(self, request: Request, k: int) -> Nearest:
        queries, radius, mask, exclude = request
        if len(queries) != 1 or mask is not None or exclude is not None or radius != np.inf:
            return self._answer(request, k, lambda engine: engine.nearest(request, k))
        if search := self._one_query.get(k):
            return search(queries)

        def first_call(engine: "PlainEngine | CompiledEngine") -> Nearest:
            if hasattr(engine, "one_query_search") and k <= LARGEST_PREPARED_K:
                self._one_query[k] = engine.one_query_search(k)
            return engine.nearest(request, k)

        return self._answer(request, k, first_call)

    def within(self, request: Request, sort: bool) -> Within:
        return self._answer(request, 0, lambda engine: engine.within(request, sort))

    def count(self, request: Request) -> Ids:
        return self._answer(request, 0, lambda engine: engine.count(request))

    def _answer(
        self, request: Request, k: int, ask: Callable[["PlainEngine | CompiledEngine"], T]
    ) -> T:
        store, queries = self._store, len(request.queries)

        def plain() -> T:
            return ask(PlainEngine(np.asfortranarray(store.points()), self._metric))

        def compiled() -> T:
            return ask(self._choice.engine_for(queries, k))

        if self._algorithm == "plain" or not store.size or not queries:
            return plain()
        # NumPy rounds other powers differently, and an answer must not change with time.
        if self._algorithm != "auto" or type(self._metric.norm) is Power:
            return compiled()
        seconds = patience.plain_seconds(queries, store.size, store.dimensions)
        return patience.sooner(compiled, plain, seconds)

    @cached_property
    def _choice(self) -> "Choice":
        from knear.engines.choice import Choice

        thread_count = threads.thread_count(self._workers)
        return Choice(self._store, self._metric, self._algorithm, thread_count)
