"""Engines for distances that no tree can prune: any function of two rows, and sparse rows."""

from typing import Any

import numpy as np

from knear.engines.exhaustive import ExhaustiveEngine, chosen
from knear.engines.protocol import Ids, Request
from knear.engines.ragged import Candidates, rows_of, runs
from knear.metrics.library import Matrix
from knear.metrics.lp import Floats, Lp
from knear.metrics.sparse import Csr, SparseLp

_CELLS = 1 << 20


class PairwiseEngine(ExhaustiveEngine):
    """A distance of NaN makes no neighbour."""

    def __init__(self, points: Any, matrix: Matrix, cells_per_chunk: int = _CELLS) -> None:
        self._points, self._matrix = points, matrix
        self.size, self.cells_per_chunk = points.shape[0], cells_per_chunk

    def distances_to_all(self, queries: Floats) -> Floats:
        return self._matrix(queries, self._points)

    def points(self, ids: Ids | None = None) -> Any:
        return self._points if ids is None else self._points[ids]


class SparseLpEngine(PairwiseEngine):
    """Screens with lower bounds, which suffer cancellation, and measures what they let through."""

    def __init__(self, points: Csr, lp: Lp) -> None:
        self._lp = SparseLp(lp, points)
        super().__init__(points, lambda queries, _: self._lp.lower_bounds(queries), _CELLS // 4)

    def candidates(self, request: Request, k: int | None) -> Candidates:
        bounds = self.distances_to_all(request.queries)
        eligible = self.eligible(request, bounds)
        if k is not None and k < self.size:
            likely = np.argpartition(np.where(eligible, bounds, np.inf), k - 1)[:, :k]
            rows = np.arange(len(bounds))[:, None]
            distances = self._measure(request, rows.repeat(k), likely.ravel()).reshape(-1, k)
            distances[~eligible[rows, likely]] = np.inf
            eligible &= bounds <= distances.max(axis=1, keepdims=True)
        rows, ids, _ = chosen(bounds, eligible)
        return Candidates(rows, ids, self._measure(request, rows, ids)).inside(request.radius)

    def _measure(self, request: Request, rows: Ids, ids: Ids) -> Floats:
        queries: Csr = request.queries
        cells = np.diff(queries.indptr)[rows] + np.diff(self._points.indptr)[ids]
        parts = [self._lp.measure(queries[rows[run]], ids[run]) for run in runs(cells, _CELLS)]
        return np.concatenate(parts)


class GraphEngine(PairwiseEngine):
    """Precomputed sparse distances. Only stored cells, zeros among them, are neighbours."""

    def __init__(self, graph: Csr) -> None:
        self._points, self.size = graph, graph.shape[0]
        self.cells_per_chunk = self.size * 4096

    def candidates(self, request: Request, k: int | None) -> Candidates:
        graph: Csr = request.queries
        found = Candidates(rows_of(graph.indptr), graph.indices.astype(np.int64), graph.data.copy())
        found = found.inside(request.radius)
        if request.mask is not None:
            found = found.where(request.mask[found.ids])
        if request.exclude is not None:
            found = found.where(found.ids != request.exclude[found.rows])
        return found
