"""Engines for distances that no tree can prune: any function of two rows, and sparse rows."""

from typing import Any, Protocol, cast

import numpy as np

from knear.arrays import Floats, Ids
from knear.engines.exhaustive import ExhaustiveEngine, chosen, reach
from knear.metrics.library import Matrix
from knear.search.ordering import Hits, rows_of
from knear.search.protocol import Csr, Request, Within

_CELLS = 1 << 19


class PairwiseEngine(ExhaustiveEngine):
    def __init__(
        self, points: Any, matrix: Matrix, suits_threads: bool, cells_per_chunk: int = 0
    ) -> None:
        self._points, self._matrix, self.suits_threads = points, matrix, suits_threads
        self.size, self.cells_per_chunk = points.shape[0], cells_per_chunk or _CELLS

    def distances_to_all(self, queries: Floats) -> Floats:
        return self._matrix(queries)

    def points(self, ids: Ids | None = None) -> Any:
        return self._points if ids is None else self._points[ids]


class Bounded(Protocol):
    """Distances to the points, with lower bounds that are quick but suffer cancellation."""

    def lower_bounds(self, queries: Any) -> Floats:
        """On the folds of all pairs."""

    def fold_for(self, distances: Floats) -> Floats:
        """No pair within these distances has a larger bound."""

    def measure(self, queries: Any, rows: Ids, ids: Ids) -> Floats:
        """From each query `rows[i]` to point `ids[i]`."""


class BoundedEngine(PairwiseEngine):
    """Measures the points of least bounds, and then any others that those leave a chance."""

    def __init__(self, points: Any, metric: Bounded, suits_threads: bool) -> None:
        super().__init__(points, metric.lower_bounds, suits_threads)
        self._metric = metric

    def candidates(self, request: Request, k: int | None) -> Hits:
        bounds = self.eligible_distances(request)
        tried = reach(bounds, self._metric.fold_for(np.asarray(request.radius)), k)
        found = self._measured(request, bounds, tried)
        if k is not None:
            kth = found.first(len(bounds), k, self.size).distances[:, -1]
            needed = self._metric.fold_for(np.minimum(kth, request.radius))[:, None]
            if np.count_nonzero(bounds <= np.maximum(needed, tried)) > len(found.ids):
                found = self._measured(request, bounds, needed)
        return found.inside(request.radius)

    def _measured(self, request: Request, bounds: Floats, limits: Floats) -> Hits:
        rows, ids, _ = chosen(bounds, bounds <= limits)
        return Hits(rows, ids, self._metric.measure(request.queries, rows, ids))


class GraphEngine(PairwiseEngine):
    """Precomputed sparse distances. Only stored cells, zeros among them, are neighbours.

    A row's cells may come in any order. Most graphs list the nearest first, and need no sort.
    """

    def __init__(self, graph: Csr) -> None:
        self._points, self.size = graph, graph.shape[0]
        self.cells_per_chunk = self.size * 4096

    def within(self, request: Request, sort: bool) -> Within:
        if not sort:
            cast(Csr, request.queries).sort_indices()
        return super().within(request, sort)

    def candidates(self, request: Request, k: int | None) -> Hits:
        graph: Csr = request.queries
        found = Hits(rows_of(graph.indptr), graph.indices.astype(np.int64), graph.data.copy())
        found = found.inside(request.radius)
        if request.mask is not None:
            found = found.where(request.mask[found.ids])
        if request.exclude is not None:
            found = found.where(found.ids != request.exclude[found.rows])
        return found
