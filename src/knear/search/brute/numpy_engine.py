"""Brute force in NumPy, a chunk of queries at a time. It takes any metric, with no compiler."""

from collections.abc import Iterator

import numpy as np

from knear import threads
from knear.arrays import Flags, Floats, Ids, Points
from knear.metrics.base import LowerBounds, Metric, ToAll
from knear.search.ordering import Hits, joined
from knear.search.protocol import Engine, Nearest, Request, Within
from knear.slicing import batches


class HitsEngine(Engine):
    """Answers radius searches from the hits that a subclass finds for runs of queries."""

    def runs(self, request: Request, sort: bool) -> Iterator[tuple[Hits, int]]:
        """Each run's hits and its number of queries. Hits come in id order, unless `sort`."""
        raise NotImplementedError

    def within(self, request: Request, sort: bool) -> Within:
        return joined(hits.grouped(queries, sort) for hits, queries in self.runs(request, sort))

    def count(self, request: Request) -> Ids:
        parts = (np.bincount(hits.rows, minlength=m) for hits, m in self.runs(request, False))
        return np.concatenate([np.empty(0, np.int64), *parts])


class NumpyEngine(HitsEngine):
    def __init__(self, to_all: ToAll, size: int, cells: int, suits_threads: bool) -> None:
        """A chunk has about so many `cells` of distances."""
        self._to_all, self.size = to_all, size
        self._cells, self._suits_threads = cells, suits_threads

    def nearest(self, request: Request, k: int) -> Nearest:
        shape, start = (request.queries.shape[0], k), 0
        distances, ids = np.empty(shape), np.empty(shape, np.int64)
        for hits, m in self.runs(request, True, k):
            rows = slice(start, start := start + m)
            distances[rows], ids[rows] = hits.first(m, k, self.size)
        return Nearest(distances, ids)

    def runs(self, request: Request, sort: bool, k: int = 0) -> Iterator[tuple[Hits, int]]:
        def work(rows: slice) -> tuple[Hits, int]:
            return self.hits(request.take(rows), k), rows.stop - rows.start

        queries = request.queries
        cells = self.size + (queries.shape[1] if isinstance(queries, np.ndarray) else 0)
        chunks = list(batches(queries.shape[0], self._cells // max(1, cells)))
        shares = len(chunks) if self._suits_threads else 1
        return threads.mapped(work, chunks, threads.useful(request.workers, shares))

    def hits(self, request: Request, k: int) -> Hits:
        """The eligible points of each query. Unless `k` is 0, the k nearest and their ties do."""
        distances = self._eligible(request)
        return hits_where(distances <= _limits(distances, request.radius, k), distances)

    def _eligible(self, request: Request) -> Floats:
        """NaN for a point that is left out."""
        distances = self._to_all(request.queries)
        if request.mask is not None:
            distances[:, ~request.mask] = np.nan
        if request.exclude is not None:
            rows = np.flatnonzero((request.exclude >= 0) & (request.exclude < self.size))
            distances[rows, request.exclude[rows]] = np.nan
        return distances


class BoundedEngine(NumpyEngine):
    """Measures the points of least bounds, and then any others that those leave a chance."""

    def __init__(self, metric: LowerBounds, size: int, cells: int, suits_threads: bool) -> None:
        super().__init__(metric.lower_bounds, size, cells, suits_threads)
        self._metric = metric

    def hits(self, request: Request, k: int) -> Hits:
        def measured(chosen: Flags) -> Hits:
            rows, ids = np.divmod(np.flatnonzero(chosen), max(1, self.size))
            return Hits(rows, ids, self._metric.measure(request.queries, rows, ids))

        limits = self._metric.reduced_limit(np.asarray(request.radius))
        if not k and request.mask is None and request.exclude is None:
            near = self._metric.may_be_within(request.queries, limits.reshape(-1, 1))
            return measured(near).inside(request.radius)
        bounds = self._eligible(request)
        tried = _limits(bounds, limits, k)
        found = measured(bounds <= tried)
        if k:
            kth = found.first(len(bounds), k, self.size).distances[:, -1]
            needed = self._metric.reduced_limit(np.minimum(kth, request.radius))[:, None]
            if np.count_nonzero(bounds <= np.maximum(needed, tried)) > len(found.ids):
                found = measured(bounds <= needed)
        return found.inside(request.radius)


def numpy_engine(points: Points, metric: Metric) -> NumpyEngine:
    if bounds := metric.bounds_for(points):
        return BoundedEngine(bounds, len(points), metric.cells_per_chunk, metric.suits_threads)
    to_all = metric.to_all(points)
    return NumpyEngine(to_all, points.shape[0], metric.cells_per_chunk, metric.suits_threads)


def hits_where(chosen: Flags, distances: Floats) -> Hits:
    cells = np.flatnonzero(chosen)
    rows, ids = np.divmod(cells, max(1, distances.shape[1]))
    return Hits(rows, ids, distances.ravel()[cells])


def _limits(distances: Floats, radius: float | Floats, k: int) -> Floats:
    """A column of limits, up to `radius`, that leave each row its k least and few more."""
    radii, (rows, size) = np.reshape(radius, (-1, 1)), distances.shape
    if not 0 < k < size:
        return radii
    # The k-th least of many groups' minima is hardly above the k-th least of all, and far quicker.
    if size >= 4 * (groups := max(16 * k, 128)):
        distances = np.fmin.reduce(distances[:, size % groups :].reshape(rows, -1, groups), axis=1)
    return np.asarray(np.fmin(np.partition(distances, k - 1)[:, k - 1 : k], radii))
