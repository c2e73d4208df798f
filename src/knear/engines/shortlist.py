"""Search by a proxy distance that a fast engine can prune, and measure what it finds."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats, Ids, Points
from knear.metrics.embedded import Proxy
from knear.search.ordering import Hits, joined, rows_of, sort_rows
from knear.search.protocol import LpEngine, Nearest, Request, Within
from knear.slicing import CELLS_IN_CACHE, batches, runs

_PAIRS_PER_SEARCH = 1 << 19  # bounds the memory, yet gives the inner engine large batches


class ShortlistEngine:
    def __init__(
        self, points: Points, metric: Proxy, engine_over: Callable[[Points], LpEngine]
    ) -> None:
        """Keeps `points` itself. `engine_over` gives the engine for their embedded form."""
        self._points, self._metric, self._prepared = points, metric, metric.prepare(points)
        self._inner = engine_over(metric.embed(self._prepared))

    def points(self, ids: Ids | None = None) -> Points:
        return self._points if ids is None else self._points[ids]

    def nearest(self, request: Request, k: int, may_thin: bool = True) -> Nearest:
        """Widens each query's shortlist until its end lies beyond the k-th measured distance."""
        size, shape = len(self._points), (len(request.queries), k)
        answer = Nearest(np.full(shape, np.inf), np.full(shape, size, np.int64))
        if size == 0:
            return answer
        if k > size:
            answer.distances[:, :size], answer.indices[:, :size] = self.nearest(
                request, size, False
            )
            return answer
        pending, width = np.arange(shape[0]), k + 1
        while len(pending):
            if may_thin and width >= 16 * (k + 1) and len(pending) * width > 4 * size:
                found = self._nearest_without_copies(request.take(pending), k)
                answer.distances[pending], answer.indices[pending] = found
                break
            unsettled = []
            for run in batches(len(pending), _PAIRS_PER_SEARCH // width):
                rows: Any = run if len(pending) == shape[0] else pending[run]
                found, is_settled = self._attempt(request.take(rows), k, width)
                answer.distances[rows], answer.indices[rows] = found
                unsettled.append(pending[run][~is_settled])
            pending, width = np.concatenate(unsettled), min(4 * width, size + 1)
        return answer

    def within(self, request: Request, sort: bool) -> Within:
        parts = self._inside(request, sort)
        return joined(found.grouped(queries, sort) for queries, found in parts)

    def count(self, request: Request) -> Ids:
        parts = self._inside(request, sort=False)
        return np.concatenate(
            [np.bincount(found.rows, minlength=queries) for queries, found in parts]
        )

    def _attempt(self, request: Request, k: int, width: int) -> tuple[Nearest, NDArray[np.bool_]]:
        size = len(self._points)
        request = self._in_prepared_form(request)
        proxies, ids = self._inner.nearest(self._embedded(request), width)
        # The last point is never measured: it only shows how far the shortlist reaches.
        is_complete, ids = ids[:, -1] == size, ids[:, :-1]
        distances = np.empty(ids.shape)
        for rows in batches(len(ids), CELLS_IN_CACHE // (width * self._columns)):
            points = self._prepared.take(ids[rows], axis=0, mode="clip")
            distances[rows] = self._metric.measure(points, request.queries[rows, None])
        found = _first(Nearest(distances, ids), ids == size, request.radius, k, size)
        reach = self._metric.proxy_radius(found.distances[:, -1], request.queries)
        return found, is_complete | (proxies[:, -1] > reach)

    def _nearest_without_copies(self, request: Request, k: int) -> Nearest:
        """Only a point's first k + 1 eligible copies can win, and equal queries share an answer."""
        size = len(self._points)
        ids = np.arange(size) if request.mask is None else np.flatnonzero(request.mask)
        order, copy_numbers = _copies(self._prepared[ids])
        ids = np.sort(ids[order[copy_numbers <= k]])
        order, copy_numbers = _copies(request.queries)
        distinct, group = order[copy_numbers == 0], np.empty_like(order)
        group[order] = np.cumsum(copy_numbers == 0) - 1
        engine_over = partial(self._inner.over, workers=request.workers)
        thinned = ShortlistEngine(self._points[ids], self._metric, engine_over)
        asked = Request(request.queries[distinct], workers=request.workers)
        distances, found = thinned.nearest(asked, k + 1, False)
        found = np.append(ids, size)[found[group]]
        left_out = found == (size if request.exclude is None else request.exclude[:, None])
        return _first(Nearest(distances[group], found), left_out, request.radius, k, size)

    def _inside(self, request: Request, sort: bool) -> Iterator[tuple[int, Hits]]:
        """For each run of queries, their number and their neighbours."""
        request = self._in_prepared_form(request)
        embedded = self._embedded(request)
        for run in runs(self._inner.count(embedded), _PAIRS_PER_SEARCH // 4):
            offsets, ids, distances = self._inner.within(embedded.take(run), sort)
            rows, chunk = rows_of(offsets), request.take(run)
            for pairs in batches(len(ids), CELLS_IN_CACHE // self._columns):
                points = self._prepared.take(ids[pairs], axis=0)
                distances[pairs] = self._metric.measure(points, chunk.queries.take(rows[pairs], 0))
            yield len(offsets) - 1, Hits(rows, ids, distances).inside(chunk.radius)

    def _in_prepared_form(self, request: Request) -> Request:
        return request._replace(queries=self._metric.prepare(request.queries))

    def _embedded(self, request: Request) -> Request:
        radius = request.radius
        if np.ndim(radius) or radius < np.inf:
            radii = np.broadcast_to(radius, len(request.queries))
            radius = self._metric.proxy_radius(radii, request.queries)
        return request._replace(queries=self._metric.embed(request.queries), radius=radius)

    @property
    def _columns(self) -> int:
        return max(1, int(self._prepared.shape[1]))


def _first(
    found: Nearest, left_out: NDArray[np.bool_], radius: float | Floats, k: int, size: int
) -> Nearest:
    """The k best in each row of `found`, which is overwritten. Few rows need sorting."""
    distances, ids = found
    left_out |= distances > np.reshape(radius, (-1, 1))
    distances[left_out], ids[left_out] = np.inf, size
    sort_rows(distances, ids)
    return Nearest(distances[:, :k], ids[:, :k])


def _copies(rows: Points) -> tuple[Ids, Ids]:
    """An order that groups equal rows by id, and how many copies precede each row in that order."""
    cells = np.ascontiguousarray(rows + 0.0)  # adding zero turns -0.0 into 0.0
    keys = cells.view(f"V{cells.shape[1] * cells.itemsize}").ravel()
    order = np.argsort(keys, kind="stable")
    places = np.arange(len(order))
    is_first = np.append(True, keys[order[1:]] != keys[order[:-1]])[: len(order)]
    return order, places - np.maximum.accumulate(places * is_first)
