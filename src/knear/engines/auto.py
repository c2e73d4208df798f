"""Pick the engine for each Lp search on the processor."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from knear.engines import patience, threads
from knear.engines.divided import among
from knear.engines.plain import PlainEngine
from knear.engines.protocol import Ids, Nearest, Points, Request, Within
from knear.engines.store import Store
from knear.metrics.lp import Floats, Lp, Power

if TYPE_CHECKING:
    from knear.engines.choice import Choice

ALGORITHMS = ("auto", "tree", "scan", "plain")
TREE_FIRST_DIMENSIONS = 16  # above this, a tree is built only once it has shown that it prunes
MOST_PREPARED = 16

Call = tuple[Any, ...]  # an engine's method, then its arguments after the request


class AutoEngine:
    def __init__(self, store: Store, metric: Lp, algorithm: str, workers: int | None) -> None:
        self._store, self._metric = store, metric
        self._algorithm, self._workers = algorithm, workers
        self._prepared: dict[Call, Callable[[Floats, float], Any]] = {}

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
        answer: Nearest = self._answer(request, ("nearest", k))
        return answer

    def within(self, request: Request, sort: bool) -> Within:
        answer: Within = self._answer(request, ("within", sort))
        return answer

    def count(self, request: Request) -> Ids:
        answer: Ids = self._answer(request, ("count",))
        return answer

    def _answer(self, request: Request, call: Call) -> Any:
        queries, radius, mask, exclude = request
        if (
            len(queries) != 1
            or mask is not None
            or exclude is not None
            or type(radius) is not float
        ):
            return self._choose_and_ask(request, call, False)
        if prepared := self._prepared.get(call):
            return prepared(queries, radius)
        return self._choose_and_ask(request, call, len(self._prepared) < MOST_PREPARED)

    def _choose_and_ask(self, request: Request, call: Call, prepare: bool) -> Any:
        store, queries = self._store, len(request.queries)
        method, *arguments = call
        if request.mask is not None and _is_worth_its_own_tree(request.mask, queries):
            ids = np.flatnonzero(request.mask)
            part = self.build(store.points(ids), self._metric, self._algorithm, self._workers)
            return among(ids, store.size, request, lambda rest: part._answer(rest, call))

        def plain() -> Any:
            engine = PlainEngine(np.asfortranarray(store.points()), self._metric)
            return getattr(engine, method)(request, *arguments)

        def compiled() -> Any:
            engine = self._choice.engine_for(queries, arguments[0] if method == "nearest" else 0)
            if prepare and (prepared := self._choice.prepared(engine, method, *arguments)):
                self._prepared[call] = prepared
            return getattr(engine, method)(request, *arguments)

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


def _is_worth_its_own_tree(mask: NDArray[np.bool_], queries: int) -> bool:
    """A mask prunes no box, so at worst each query reads every masked point.

    The eligible points get a tree of their own once it costs a hundredth of that.
    """
    if queries < 100:
        return False
    eligible = int(np.count_nonzero(mask))
    return queries * (len(mask) - eligible) > 100 * (30 * eligible + len(mask) + 100_000)
