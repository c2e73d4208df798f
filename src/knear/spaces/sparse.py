"""Points in a SciPy sparse array or matrix."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, csr_matrix

from knear import checks
from knear.engines.pairwise import BoundedEngine, GraphEngine, PairwiseEngine
from knear.metrics import library
from knear.search.ordering import rows_of
from knear.search.protocol import Csr, Engine
from knear.settings import Settings
from knear.spaces.dense import check_square, negative_distance


class SparseSpace:
    def __init__(self, points: Any, settings: Settings) -> None:
        self._is_graph = settings.metric == "precomputed"
        self._points = self._checked(points, "points")
        self.engine = _engine(self._points, settings)

    @classmethod
    def restore(
        cls, arrays: Mapping[str, NDArray[Any]], settings: Settings, shape: tuple[int, int]
    ) -> "SparseSpace":
        if (np.diff(arrays["indptr"].astype(np.int64)) < 0).any():  # SciPy skips this if nnz is 0
            raise ValueError("its row offsets decrease")
        return cls(
            csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape), settings
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: getattr(self._points, name) for name in ("data", "indices", "indptr")}

    def with_p(self, settings: Settings) -> "SparseSpace":
        return SparseSpace(self._points, settings)

    def route(self, queries: Any) -> tuple[Engine, Csr]:
        columns = self._points.shape[1]
        if not checks.is_sparse(queries):
            dense = checks.query_table(queries, columns)
            queries = _every_cell(dense) if self._is_graph else csr_array(dense)
        elif queries.shape == (columns,):
            queries = queries.reshape(1, columns)
        elif queries.shape[1:] != (columns,):
            raise checks.wrong_width(queries.shape, columns)
        return self.engine, self._checked(queries, "queries")

    def _checked(self, given: Any, name: str) -> Csr:
        rows = csr_matrix(given, copy=True)
        rows.check_format()
        rows.data = checks.floats(rows.data, name).astype(np.float64, copy=False)
        if not rows.has_canonical_format and (not self._is_graph or _repeats_a_cell(rows)):
            rows.sum_duplicates()
        least = 0 if self._is_graph else -checks.LARGEST_COORDINATE
        is_valid = (rows.data >= least) & (rows.data <= checks.LARGEST_COORDINATE)
        if not is_valid.all():
            cell = is_valid.argmin()
            row, value = np.searchsorted(rows.indptr, cell, "right").item() - 1, rows.data[cell]
            if self._is_graph and value < 0:
                raise negative_distance(name, row)
            raise checks.out_of_range(name, (row, rows.indices[cell]), value)
        return rows


def _repeats_a_cell(rows: Csr) -> bool:
    """Leaves each row in its order."""
    cells = rows_of(rows.indptr) * rows.shape[1] + rows.indices
    cells = np.sort(cells.astype(np.uint32) if np.prod(rows.shape) <= 2**32 else cells)
    return bool((cells[1:] == cells[:-1]).any())


def _every_cell(dense: NDArray[Any]) -> Csr:
    """Stores the zeros too, since they are distances."""
    rows = csr_array(np.ones(dense.shape))
    rows.data = dense.ravel()
    return rows


def _engine(points: Csr, settings: Settings) -> Engine:
    metric = settings.metric
    if callable(metric):
        return PairwiseEngine(points, library.matrix_for(metric, settings.params, points), False)
    if metric == "precomputed":
        check_square(points.shape)
        return GraphEngine(points)
    from knear.engines.sparse import SparseCosine, SparseLp  # and so Numba

    if metric == "cosine":
        return PairwiseEngine(points, SparseCosine(points).matrix, True)
    if metric == "minkowski" and settings.p < np.inf and settings.boxsize is None:
        return BoundedEngine(points, SparseLp(settings.lp, points), True)
    raise ValueError(
        "sparse points need a finite p with no boxsize, or metric 'cosine', 'precomputed' "
        "or a callable; for any other metric, pass points.toarray()"
    )
