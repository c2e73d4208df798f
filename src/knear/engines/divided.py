"""Hand part of a search to another engine: some of the queries, or some of the points."""

from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats, Ids, Points
from knear.search.ordering import offsets_of
from knear.search.protocol import Engine, Nearest, Request, Within

T = TypeVar("T")


class ByQuery:
    """Queries that pass a test go to `usual`, so that the others cannot change their answers."""

    def __init__(
        self, passes: Callable[[Floats], NDArray[np.bool_]], usual: Engine, other: Engine
    ) -> None:
        self._passes, self._usual, self._other = passes, usual, other

    def points(self, ids: Ids | None = None) -> Points:
        return self._usual.points(ids)

    def nearest(self, request: Request, k: int) -> Nearest:
        shape = len(request.queries), k
        answer = Nearest(np.empty(shape), np.empty(shape, np.int64))
        for engine, rows in self._shares(request):
            answer.distances[rows], answer.indices[rows] = engine.nearest(request.take(rows), k)
        return answer

    def count(self, request: Request) -> Ids:
        counts = np.empty(len(request.queries), np.int64)
        for engine, rows in self._shares(request):
            counts[rows] = engine.count(request.take(rows))
        return counts

    def within(self, request: Request, sort: bool) -> Within:
        counts = self.count(request)
        answer = Within(
            offsets_of(counts), np.empty(counts.sum(), np.int64), np.empty(counts.sum())
        )
        for engine, rows in self._shares(request):
            cells = rows.repeat(counts)
            _, answer.indices[cells], answer.distances[cells] = engine.within(
                request.take(rows), sort
            )
        return answer

    def _shares(self, request: Request) -> list[tuple[Engine, NDArray[np.bool_]]]:
        passes = self._passes(request.queries)
        shares = (self._usual, passes), (self._other, ~passes)
        return [(engine, rows) for engine, rows in shares if rows.any()]


def among(ids: Ids, size: int, request: Request, ask: Callable[[Request], T]) -> T:
    """What `ask` answers about the points with these ascending ids, in ids of all `size`."""
    ids, exclude = np.append(ids, size), request.exclude
    if exclude is not None:
        places = np.searchsorted(ids[:-1], exclude)
        exclude = np.where(ids[places] == exclude, places, -1)
    answer = ask(request._replace(mask=None, exclude=exclude))
    if isinstance(answer, Nearest | Within):
        return cast(T, answer._replace(indices=ids[answer.indices]))
    return answer
