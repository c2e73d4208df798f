"""Points in a SciPy sparse array or matrix, which are always searched by brute force."""

from typing import Self

import numpy as np
from scipy.sparse import csr_array, csr_matrix

from knear import checks
from knear.arrays import Csr
from knear.metrics.base import Metric
from knear.metrics.library import check_square, negative_distance
from knear.search.brute.numpy_engine import BoundedEngine, NumpyEngine, numpy_engine
from knear.search.groups import Groups
from knear.search.ordering import Hits, rows_of
from knear.search.protocol import Engine, Request, Within
from knear.search.searcher import Searcher
from knear.search.store import PointStore
from knear.settings import Settings, metric_class


class SparseSearcher(Searcher):
    @staticmethod
    def table(points: Csr) -> Csr:
        checks.check_shape(points.shape, "points")
        return points

    @classmethod
    def build(
        cls, points: Csr, settings: Settings, copy: bool = True, groups: Groups | None = None
    ) -> Self:
        metric = metric_class(settings)(settings, np.empty((0, points.shape[1])))
        rows = _checked(points, "points", metric.sparse_form == "graph")
        return cls(PointStore(rows), metric, (np.inf, 0.0)).set_up(groups=groups)

    def checked(self, queries: Csr) -> tuple[Csr, bool, None]:
        columns, is_graph = self.store.dimensions, self.metric.sparse_form == "graph"
        if not checks.is_sparse(queries):
            dense = checks.query_table(queries, columns)
            queries = csr_array(np.ones(dense.shape) if is_graph else dense)
            if is_graph:  # whose zeros are distances too
                queries.data = dense.ravel()
        elif queries.shape == (columns,):
            queries = queries.reshape(1, columns)
        elif queries.shape[1:] != (columns,):
            raise checks.wrong_width(queries.shape, columns)
        return _checked(queries, "queries", is_graph), True, None

    def _new_engine(self, name: str, request: Request) -> Engine:
        points, metric, size = self.store.points(), self.metric, self.store.size
        if metric.sparse_form == "rows":
            return numpy_engine(points, metric)
        if metric.sparse_form == "graph":
            check_square(points.shape)
            return GraphEngine(np.array, size, size * 4096, False)
        from knear.search.brute.sparse import SparseCosine, SparseLp  # and so Numba

        if metric.sparse_form == "cosine" and not size:
            return NumpyEngine(lambda queries: np.empty((queries.shape[0], 0)), 0, 1 << 16, False)
        if metric.sparse_form == "cosine":
            return SparseCosine(points)
        if metric.sparse_form == "lp":
            bounds = SparseLp(metric.settings.lp, points)
            # Far more cells than for dense rows, whose every difference NumPy holds.
            return BoundedEngine(bounds, size, Metric.cells_per_chunk, True)
        raise ValueError(
            "sparse points need a finite p with no boxsize, or metric 'cosine', 'precomputed' "
            "or a callable; for any other metric, pass points.toarray()"
        )


class GraphEngine(NumpyEngine):
    """Precomputed sparse distances. Only stored cells, zeros among them, are neighbours.

    A row's cells may come in any order. Most graphs list the nearest first, and need no sort.
    """

    def within(self, request: Request, sort: bool) -> Within:
        graph: Csr = request.queries
        if not sort:
            graph.sort_indices()
        return super().within(request, sort)

    def hits(self, request: Request, k: int) -> Hits:
        graph: Csr = request.queries
        found = Hits(rows_of(graph.indptr), graph.indices.astype(np.int64), graph.data.copy())
        found = found.inside(request.radius)
        if request.mask is not None:
            found = found.where(request.mask[found.ids])
        if request.exclude is not None:
            found = found.where(found.ids != request.exclude[found.rows])
        return found


def _checked(given: Csr, name: str, is_graph: bool) -> Csr:
    rows = csr_matrix(given, copy=True)
    rows.check_format()
    rows.data = checks.floats(rows.data, name).astype(np.float64, copy=False)
    if not rows.has_canonical_format and (not is_graph or _repeats_a_cell(rows)):
        rows.sum_duplicates()
    least = 0 if is_graph else -checks.LARGEST_COORDINATE
    is_valid = (rows.data >= least) & (rows.data <= checks.LARGEST_COORDINATE)
    if not is_valid.all():
        cell = is_valid.argmin()
        row, value = np.searchsorted(rows.indptr, cell, "right").item() - 1, rows.data[cell]
        if is_graph and value < 0:
            raise negative_distance(name, row)
        raise checks.out_of_range(name, (row, rows.indices[cell]), value)
    return rows


def _repeats_a_cell(rows: Csr) -> bool:
    """Leaves each row in its order."""
    cells = rows_of(rows.indptr) * rows.shape[1] + rows.indices
    cells = np.sort(cells.astype(np.uint32) if np.prod(rows.shape) <= 2**32 else cells)
    return bool((cells[1:] == cells[:-1]).any())
