"""The Lp engine on the processor: it hands each search to NumPy or to a compiled engine."""

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from knear.engines import patience
from knear.engines.divided import among
from knear.engines.pairs import close_pairs
from knear.engines.plain import PlainEngine
from knear.engines.protocol import Ids, Nearest, Points, Request, Searcher, Within
from knear.engines.store import Store
from knear.metrics.lp import Lp, Power

if TYPE_CHECKING:
    from knear.engines.choice import Choice

ALGORITHMS = ("auto", "tree", "scan", "plain")
# Outside these limits, a tree is built only once the queries have shown that it will pay.
TREE_FIRST_POINTS, TREE_FIRST_DIMENSIONS = 256, 16
_WITHIN, _COUNT, _PAIRS = 0, -1, -2  # kinds of search, beside each k

T = TypeVar("T")


class AutoEngine:
    _choice: "Choice | None" = None

    def __init__(self, store: Store, metric: Lp, algorithm: str) -> None:
        self._store, self._metric, self._algorithm = store, metric, algorithm
        self._for_one_query: dict[int, Searcher] = {}  # by kind, once the choice has settled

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
        if k in self._for_one_query and _is_one_query(request):
            return self._for_one_query[k].nearest(request, k)
        return self._answer(request, k, lambda engine, asked: engine.nearest(asked, k))

    def within(self, request: Request, sort: bool) -> Within:
        if _WITHIN in self._for_one_query and _is_one_query(request):
            return self._for_one_query[_WITHIN].within(request, sort)
        return self._answer(request, _WITHIN, lambda engine, asked: engine.within(asked, sort))

    def count(self, request: Request) -> Ids:
        if _COUNT in self._for_one_query and _is_one_query(request):
            return self._for_one_query[_COUNT].count(request)
        return self._answer(request, _COUNT, lambda engine, asked: engine.count(asked))

    def close_pairs(self, request: Request) -> Ids:
        return self._answer(request, _PAIRS, close_pairs)

    def _answer(self, request: Request, kind: int, ask: Callable[[Searcher, Request], T]) -> T:
        store, queries, mask = self._store, len(request.queries), request.mask
        if mask is not None and _is_worth_its_own_tree(mask, queries):
            ids = np.flatnonzero(mask)
            part = self.over(store.points(ids), request.workers)
            return among(ids, store.size, request, partial(ask, part))
        if self._algorithm == "plain" or not store.size or not queries:
            return self._plain(request, ask)
        # NumPy rounds other powers differently, and an answer must not change with time.
        if self._algorithm != "auto" or type(self._metric.norm) is Power:
            return self._compiled(request, kind, ask)
        seconds = patience.plain_seconds(queries, store.size, store.dimensions)
        compiled = partial(self._compiled, request, kind, ask)
        return patience.sooner(compiled, partial(self._plain, request, ask), seconds)

    def _plain(self, request: Request, ask: Callable[[Searcher, Request], T]) -> T:
        return ask(PlainEngine(np.asfortranarray(self._store.points()), self._metric), request)

    def _compiled(self, request: Request, kind: int, ask: Callable[[Searcher, Request], T]) -> T:
        self._choice = self._choice or _choice_class()(self._store, self._metric, self._algorithm)
        engine = self._choice.engine_for(request, max(kind, 0))
        answer = ask(engine, request)
        if _is_one_query(request) and (single := self._choice.for_one_query(engine, kind)):
            self._for_one_query[kind] = single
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


def _is_one_query(request: Request) -> bool:
    queries, radius, mask, exclude, _ = request
    return len(queries) == 1 and mask is None and exclude is None and type(radius) is float


def _is_worth_its_own_tree(mask: NDArray[np.bool_], queries: int) -> bool:
    """A mask prunes no box, so at worst each query reads every masked point.

    The eligible points get a tree of their own once it costs a hundredth of that.
    """
    if queries < 100:
        return False
    eligible = int(np.count_nonzero(mask))
    return queries * (len(mask) - eligible) > 100 * (30 * eligible + len(mask) + 100_000)
