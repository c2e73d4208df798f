"""The Lp engine on the processor: it hands each search to NumPy or to a compiled engine."""

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Ids, Points
from knear.engines import patience
from knear.engines.divided import among
from knear.engines.pairs import close_pairs
from knear.engines.plain import PlainEngine
from knear.engines.store import Store
from knear.metrics.lp import Lp
from knear.search.protocol import Nearest, Request, Searcher, Within

if TYPE_CHECKING:
    from knear.engines.choice import Choice
    from knear.engines.small import SmallEngine

ALGORITHMS = ("auto", "tree", "scan", "plain")
# Outside these limits, a tree is built only once the queries have shown that it will pay.
TREE_FIRST_POINTS, TREE_FIRST_DIMENSIONS = 4096, 15
_WITHIN, _COUNT, _PAIRS = 0, -1, -2  # kinds of search, beside each k
_UNSETTLED = 0, None

T = TypeVar("T")


class AutoEngine:
    _choice: "Choice | None" = None

    def __init__(self, store: Store, metric: Lp, algorithm: str) -> None:
        self._store, self._metric, self._algorithm = store, metric, algorithm
        # By kind, once the choice has settled: up to how many queries, and their engine.
        self._for_small_calls: dict[int, tuple[int, SmallEngine]] = {}

    @classmethod
    def build(
        cls, points: Points, metric: Lp, algorithm: str, workers: int | None, copy: bool = True
    ) -> "AutoEngine":
        """`points` is (n, d), finite, and float32 or float64. Without `copy` it must not change."""
        store = _store_with_tree(points, metric, algorithm, workers)
        store = store or Store(np.array(points, order="C", copy=copy or None), *points.shape)
        return cls(store, metric, algorithm)

    def over(self, points: Points, workers: int | None) -> "AutoEngine":
        return self.build(points, self._metric, self._algorithm, workers, copy=False)

    def with_metric(self, metric: Lp) -> "AutoEngine":
        return AutoEngine(self._store, metric, self._algorithm)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self._store.arrays()

    def points(self, ids: Ids | None = None) -> Points:
        return self._store.points(ids)

    def nearest(self, request: Request, k: int) -> Nearest:
        if engine := self._settled(request, k):
            return engine.nearest(request, k)
        return self._answer(request, k, lambda engine, asked: engine.nearest(asked, k))

    def within(self, request: Request, sort: bool) -> Within:
        if engine := self._settled(request, _WITHIN):
            return engine.within(request, sort)
        return self._answer(request, _WITHIN, lambda engine, asked: engine.within(asked, sort))

    def ids_within(self, request: Request) -> list[int] | None:
        """For one query, or None if there is no quicker way than `within`."""
        engine = self._settled(request, _WITHIN)
        return engine.ids_within(request) if engine else None

    def count(self, request: Request) -> Ids:
        if engine := self._settled(request, _COUNT):
            return engine.count(request)
        return self._answer(request, _COUNT, lambda engine, asked: engine.count(asked))

    def close_pairs(self, request: Request) -> Ids:
        if engine := self._settled(request, _PAIRS):
            return engine.close_pairs(request)
        return self._answer(request, _PAIRS, close_pairs)

    def _settled(self, request: Request, kind: int) -> "SmallEngine | None":
        queries, radius, mask, exclude, _ = request
        most, engine = self._for_small_calls.get(kind, _UNSETTLED)
        if len(queries) <= most and mask is None and exclude is None and type(radius) is float:
            return engine
        return None

    def _answer(self, request: Request, kind: int, ask: Callable[[Searcher, Request], T]) -> T:
        store, queries, mask = self._store, len(request.queries), request.mask
        if mask is not None and _is_worth_its_own_tree(mask, queries):
            ids = np.flatnonzero(mask)
            part = self.over(store.points(ids), request.workers)
            return among(ids, store.size, request, partial(ask, part))
        if self._algorithm == "plain" or not store.size or not queries:
            return self._plain(request, ask)
        if self._algorithm != "auto":
            return self._compiled(request, kind, ask)
        seconds = patience.plain_seconds(queries, store.size, store.dimensions)
        compiled = partial(self._compiled, request, kind, ask)
        return patience.sooner(compiled, partial(self._plain, request, ask), seconds)

    def _plain(self, request: Request, ask: Callable[[Searcher, Request], T]) -> T:
        return ask(PlainEngine(np.asfortranarray(self._store.points()), self._metric), request)

    def _compiled(self, request: Request, kind: int, ask: Callable[[Searcher, Request], T]) -> T:
        self._choice = self._choice or _choice_class()(self._store, self._metric, self._algorithm)
        engine = self._choice.engine_for(request, k := max(kind, 0))
        answer = ask(engine, request)
        is_new = len(request.queries) > self._for_small_calls.get(kind, _UNSETTLED)[0]
        if is_new and (small := self._choice.for_small_calls(engine, request, k)):
            self._for_small_calls[kind] = len(request.queries), small
        return answer


def _store_with_tree(
    points: Points, metric: Lp, algorithm: str, workers: int | None
) -> Store | None:
    """None if the tree can wait for the queries."""
    size, dimensions = points.shape
    is_due = (
        algorithm == "auto" and size > TREE_FIRST_POINTS and dimensions <= TREE_FIRST_DIMENSIONS
    )
    if (size and algorithm == "tree") or (is_due and size > patience.POINTS_WORTH_A_TREE):
        return Store.with_tree(points, metric, workers)
    if is_due and patience.numba_is_loaded():
        return patience.if_cached(partial(Store.with_tree, points, metric, workers))
    return None


@cache
def _choice_class() -> "type[Choice]":
    from knear.engines.choice import Choice  # which imports Numba

    return Choice


def _is_worth_its_own_tree(mask: NDArray[np.bool_], queries: int) -> bool:
    """A mask prunes no box, so at worst each query reads every masked point.

    The eligible points get a tree of their own once it costs a hundredth of that.
    """
    if queries < 100:
        return False
    eligible = int(np.count_nonzero(mask))
    return queries * (len(mask) - eligible) > 100 * (30 * eligible + len(mask) + 100_000)
