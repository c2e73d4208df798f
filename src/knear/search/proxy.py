"""Search by a proxy distance that a fast engine can prune, and measure what it finds."""

from collections.abc import Callable, Iterator

import numpy as np

from knear import threads
from knear.arrays import Flags, Floats, Ids, Points
from knear.magnitudes import clipped
from knear.metrics.base import Metric, Settings
from knear.search.brute.numpy_engine import HitsEngine
from knear.search.ordering import Hits, offsets_of, sort_rows
from knear.search.protocol import Engine, Nearest, Request, Within
from knear.slicing import CELLS_IN_CACHE, batches, runs

EngineOver = Callable[[Points, Settings], Engine]
_PAIRS_PER_SEARCH = 1 << 19  # bounds the memory, yet gives the inner engine large batches
_LARGEST_ROUNDED = 1e38  # fits float32. Clipping points and queries alike only brings them closer


class ProxyEngine(HitsEngine):
    def __init__(self, points: Points, metric: Metric, over: EngineOver) -> None:
        """Keeps `points` itself. `over` gives the engine for their embedded form."""
        assert metric.embedding
        self._points, self._metric, self._over = points, metric, over
        self._columns = max(1, points.shape[1])
        norm, weights, boxsize = metric.embedding
        inner = Settings("minkowski", norm.p, weights, boxsize, {}, *metric.settings[5:])
        self._is_rounded = _needs_rounding(points, metric)
        keeps_prepared = metric.keeps_prepared and not self._is_rounded  # no float64 beside float32
        self._kept = metric.prepare(points) if keeps_prepared else None
        self._inner = over(embedded_points(points, metric), inner)

    def nearest(self, request: Request, k: int, may_thin: bool = True) -> Nearest:
        """Widens each query's shortlist until its end lies beyond the k-th measured distance."""
        size, shape = len(self._points), (len(request.queries), k)
        answer = Nearest(np.full(shape, np.inf), np.full(shape, size, np.int64))
        k = min(k, size)  # so that a far larger k takes no more memory than its answer
        pending, width = np.arange(shape[0] if size else 0), k + 1
        may_thin &= request.groups is None  # a copy in another group is no stand-in
        distances, ids = answer.distances[:, :k], answer.indices[:, :k]
        while len(pending):
            if may_thin and width >= 16 * (k + 1) and len(pending) * width > 4 * size:
                distances[pending], ids[pending] = self._without_copies(request.take(pending), k)
                break
            unsettled = []
            for run in batches(len(pending), _PAIRS_PER_SEARCH // width):
                rows = run if len(pending) == shape[0] else pending[run]
                (distances[rows], ids[rows]), is_done = self._attempt(request.take(rows), k, width)
                unsettled.append(pending[run][~is_done])
            pending, width = np.concatenate(unsettled), min(4 * width, size + 1)
        return answer

    def _attempt(self, request: Request, k: int, width: int) -> tuple[Nearest, Flags]:
        size = len(self._points)
        queries, embedded = self._embedded(request)
        proxies, ids = self._inner.nearest(embedded, width)
        # The last point is never measured: it only shows how far the shortlist reaches.
        is_complete, ids = ids[:, -1] == size, ids[:, :-1]
        distances = np.empty(ids.shape)
        for rows in batches(len(ids), CELLS_IN_CACHE // (width * self._columns)):
            points = self._prepared(ids[rows])
            distances[rows] = self._metric.measure(points, queries[rows, None])
        found = _first(Nearest(distances, ids), ids == size, request.radius, k, size)
        bound = self._proxy_radius(found.distances[:, -1], queries, embedded.queries)
        return found, is_complete | (proxies[:, -1] > bound)

    def _without_copies(self, request: Request, k: int) -> Nearest:
        """Only a point's first k + 1 eligible copies can win, and equal queries share an answer."""
        size = len(self._points)
        ids = np.arange(size) if request.mask is None else np.flatnonzero(request.mask)
        order, copy_numbers = _copies(self._prepared(ids))
        ids = np.sort(ids[order[copy_numbers <= k]])
        order, copy_numbers = _copies(request.queries)
        distinct, group = order[copy_numbers == 0], np.empty_like(order)
        group[order] = np.cumsum(copy_numbers == 0) - 1
        thinned = ProxyEngine(self._points[ids], self._metric, self._over)
        asked = Request(request.queries[distinct], workers=request.workers)
        distances, found = thinned.nearest(asked, k + 1, False)
        found = np.append(ids, size)[found[group]]
        left_out = found == (size if request.exclude is None else request.exclude[:, None])
        return _first(Nearest(distances[group], found), left_out, request.radius, k, size)

    def within(self, request: Request, sort: bool) -> Within:
        """Where the shortlists are hardly larger than the balls, they turn into them in place."""
        if not self._metric.embeds_tightly:
            return super().within(request, sort)
        queries, embedded = self._embedded(request)
        offsets, ids, distances = self._inner.within(embedded, sort)
        counts, held = np.diff(offsets), 0

        def measured(run: slice) -> Within:
            shortlists = counts[run], ids[offsets[run.start] : offsets[run.stop]]
            hits = self._hits(request.take(run), queries[run], *shortlists)
            return hits.grouped(run.stop - run.start, sort)

        jobs = list(runs(counts, CELLS_IN_CACHE // 2))
        balls = threads.mapped(measured, jobs, threads.useful(request.workers, len(jobs)))
        for run, ball in zip(jobs, balls, strict=True):  # each moves down, over runs that are done
            kept = slice(held, held := held + len(ball.indices))
            ids[kept], distances[kept] = ball.indices, ball.distances
            counts[run] = np.diff(ball.offsets)
        return Within(offsets_of(counts), ids[:held], distances[:held])

    def runs(self, request: Request, sort: bool) -> Iterator[tuple[Hits, int]]:
        queries, embedded = self._embedded(request)
        for run in runs(self._inner.count(embedded), _PAIRS_PER_SEARCH // 4):
            offsets, ids, _ = self._inner.within(embedded.take(run), sort)
            counts = np.diff(offsets)
            yield self._hits(request.take(run), queries[run], counts, ids), len(counts)

    def _hits(self, request: Request, queries: Points, counts: Ids, ids: Ids) -> Hits:
        """Those of the shortlisted `ids`, so many for each prepared query, that are in its ball."""
        rows, distances = np.arange(len(counts)).repeat(counts), np.empty(len(ids))
        for pairs in batches(len(ids), CELLS_IN_CACHE // self._columns):
            points = self._prepared(ids[pairs])
            distances[pairs] = self._metric.measure(points, queries.take(rows[pairs], 0))
        return Hits(rows, ids, distances).inside(request.radius)

    def _embedded(self, request: Request) -> tuple[Points, Request]:
        """The prepared queries, and the request for the inner engine."""
        queries, radius = self._metric.prepare(request.queries), request.radius
        embedded = self._metric.embed(queries)
        if self._is_rounded:
            embedded = clipped(embedded, _LARGEST_ROUNDED)
        if np.ndim(radius) or radius < np.inf:
            radius = self._proxy_radius(np.broadcast_to(radius, len(queries)), queries, embedded)
        return queries, request._replace(queries=embedded, radius=radius, in_range=True)

    def _proxy_radius(self, distances: Floats, queries: Points, embedded: Points) -> Floats:
        radii = self._metric.proxy_radius(distances, queries)
        if not self._is_rounded:
            return radii
        # float32 moves a point by 2^-24 of its length, and that is at most |query| + radius.
        lengths = np.sqrt(np.einsum("ij,ij->i", embedded, embedded))
        with np.errstate(over="ignore"):
            return np.asarray(radii + (radii + lengths) * (1.01 * 2.0**-24) + 1e-40)

    def _prepared(self, ids: Ids) -> Points:
        """As a rule they are prepared anew each time, so that the index holds no second copy."""
        if self._kept is not None:
            return self._kept.take(ids, axis=0, mode="clip")
        rows = self._metric.prepare(self._points.take(ids.ravel(), axis=0, mode="clip"))
        return rows.reshape(*ids.shape, rows.shape[1])


def embedded_points(points: Points, metric: Metric) -> Points:
    """In no more precision than the points have."""
    form = metric.embed(metric.prepare(none := points[:0]))
    if form is none:  # at most clipped, and else not even copied
        return metric.embed(points)
    embedded = np.empty((len(points), form.shape[1]), points.dtype)
    for rows in batches(len(points), CELLS_IN_CACHE // max(1, points.shape[1])):
        part = metric.embed(metric.prepare(points[rows]))
        embedded[rows] = part if part.dtype == points.dtype else clipped(part, _LARGEST_ROUNDED)
    return embedded


def _needs_rounding(points: Points, metric: Metric) -> bool:
    """An embedding that changes the coordinates is Euclidean, and comes in float64."""
    return bool(metric.embed(metric.prepare(points[:0])).dtype != points.dtype)


def _first(found: Nearest, left_out: Flags, radius: float | Floats, k: int, size: int) -> Nearest:
    """The k best in each row of `found`, which is overwritten. Few rows need sorting."""
    distances, ids = found
    left_out |= ~(distances <= np.reshape(radius, (-1, 1)))  # NaN too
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
