"""Lp and cosine distances between rows of CSR arrays, which are never made dense.

These always run compiled, since a library may round a dot product in another way.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from knear.arrays import Csr, Floats, Ids, Points, aligned
from knear.kernels.blocks import BLOCK
from knear.kernels.simd.jit import variant_of
from knear.kernels.sparse import (
    ByColumn,
    Cells,
    Overlap,
    Product,
    Units,
    add_shared,
    measure_cosines,
    reduce_pairs,
)
from knear.metrics.base import LowerBounds
from knear.metrics.embedded import EPSILON, EUCLIDEAN
from knear.metrics.lp import Euclidean, Lp
from knear.metrics.rescaled import Rescaled
from knear.search.brute.engine import AS_MEASURED, AllPairsEngine
from knear.search.protocol import Engine, Nearest, Request, Within
from knear.slicing import runs

_CELLS = 1 << 19
_WELL_FILLED = 1 / 4  # from this share of the points, vectors add a column faster, zeros and all
_HUGE = 1e300
_MARGIN = 1 + 1e-6  # above the rounding of a reduced distance of 2**31 terms, and of its root


class SparseLp(LowerBounds):
    """Zeros add nothing to a sum, so `measure` gives the bits of dense rows."""

    def __init__(self, lp: Lp, points: Csr) -> None:
        is_plain = type(lp.norm) is Euclidean and lp.weights is None
        self._lp, self._points = lp, points
        self._columns = ColumnLists(points, is_costly=lp.norm.term_error() > 0)
        self._overlap = Product(-2.0) if is_plain else Overlap(lp)
        self._range = Rescaled(lp, points.shape[1])
        self._lengths = self._reduced(points)
        self._most_cells = int(np.diff(points.indptr).max(initial=0))
        self._largest = abs(points.data).max(initial=0)

    def lower_bounds(self, queries: Csr) -> Floats:
        """Each row's reduced distance from zero, less what the columns they share take back."""
        cells = self._most_cells + int(np.diff(queries.indptr).max(initial=0))
        with np.errstate(all="ignore"):
            most = self._lp.norm.term(self._largest + abs(queries.data).max(initial=0))
            if not most * cells * self._range.heaviest < _HUGE:  # a reduced distance may overflow
                return np.zeros((queries.shape[0], self._points.shape[0]))
            margin = 1 - 8 * (cells + 4) * (EPSILON + self._lp.norm.term_error())
            reduced = self._columns.sums(self._overlap, queries)
            reduced += (self._reduced(queries) * margin - 1e-290 * self._range.heaviest)[:, None]
            reduced += self._lengths * margin
        return reduced

    def reduced_limit(self, distances: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self._lp.norm.term(distances * _MARGIN))

    def measure(self, queries: Csr, rows: Ids, ids: Ids) -> Floats:
        """From each query `rows[i]` to point `ids[i]`."""
        reduced, norm = np.empty(len(ids)), self._lp.norm
        mine, theirs = _cells_of(queries), _cells_of(self._points)
        for run in _runs_of_pairs(self._points, ids, queries, rows):  # so that Ctrl-C gets through
            reduce_pairs(self._lp, mine, rows[run], theirs, ids[run], reduced[run])
        distances = np.array(norm.finish(reduced))
        lost = np.flatnonzero(~self._range.is_in_range(reduced) & self._range.takes_powers)
        for part, steps in differences(self._points, ids[lost], queries, rows[lost]):
            distances[lost[part]] = self._rescaled_norms(abs(steps))
        return distances

    def _rescaled_norms(self, sizes: Csr) -> Floats:
        norm = self._lp.norm
        if self._lp.weights is not None:
            sizes.data *= self._lp.scales(sizes.shape[1])[sizes.indices]
        largest = _divide_by_largest(sizes)
        return np.asarray(largest * norm.finish(_row_sums(sizes, norm.term(sizes.data))))

    def _reduced(self, rows: Csr) -> Floats:
        with np.errstate(all="ignore"):
            return _row_sums(rows, self._lp.column_term(abs(rows.data), None, rows.indices))


class SparseCosine(Engine):
    def __init__(self, points: Csr) -> None:
        units = _units(points)
        self._columns = ColumnLists(units)
        self._units = Units(_cells_of(units), self._columns.by_column, Product(), EUCLIDEAN)

    def nearest(self, request: Request, k: int) -> Nearest:
        engine, numbered = self._for(request)
        return engine.nearest(numbered, k)

    def within(self, request: Request, sort: bool) -> Within:
        engine, numbered = self._for(request)
        return engine.within(numbered, sort)

    def count(self, request: Request) -> Ids:
        engine, numbered = self._for(request)
        return engine.count(numbered)

    def _for(self, request: Request) -> tuple[Engine, Request]:
        """An engine that holds the queries, and a request that has their numbers instead."""
        units = _units(request.queries)
        engine = _CosineEngine(self._units, _cells_of(units), self._columns.places(units))
        numbers = np.arange(units.shape[0], dtype=np.float64)[:, None]
        return engine, request._replace(queries=numbers)


class _CosineEngine(AllPairsEngine):
    lanes = BLOCK

    def __init__(self, points: Units, queries: Cells, places: Any) -> None:
        super().__init__(points.columns.size, 1, np.dtype(np.float64), AS_MEASURED)
        self._given = points, queries, places
        self._variant = variant_of(self._given)

    def _measure(self, queries: Points, reduced: Floats) -> Iterator[None]:
        yield measure_cosines.run(self._variant, *self._given, queries, reduced)


class ColumnLists:
    """For each column, the points that have a cell in it."""

    def __init__(self, points: Csr, is_costly: bool = False) -> None:
        """If a term `is_costly`, no column is held in full."""
        # Hashed features number billions. Then those in use are numbered anew, and an empty one
        # stands last for all the others.
        self._used = np.unique(points.indices) if points.shape[1] > 2**20 + points.nnz else None
        self._size = points.shape[0]
        shape = points.shape if self._used is None else (self._size, len(self._used) + 1)
        renumbered = type(points)((points.data, self.places(points), points.indptr), shape)
        columns = renumbered.tocsc()
        is_full = (np.diff(columns.indptr) > _WELL_FILLED * self._size) & (not is_costly)
        filled, width = columns[:, np.flatnonzero(is_full)].T, -(-self._size // BLOCK) * BLOCK
        filled.resize(filled.shape[0], width)
        full = filled.toarray(out=aligned(filled.shape, np.float64))
        starts = np.full(len(is_full), -1)
        starts[is_full] = np.arange(len(full)) * width
        self.by_column = ByColumn(self._size, width, _cells_of(columns), full, starts)

    def sums(self, term: Product | Overlap, queries: Csr) -> Floats:
        """For each query and point, of `term` over their shared columns, from left to right."""
        sums = np.zeros((queries.shape[0], self.by_column.width))
        add_shared(term, _cells_of(queries), self.places(queries), self.by_column, sums)
        return sums[:, : self._size]

    def places(self, rows: Csr) -> Any:
        if self._used is None:
            return rows.indices
        places = self._used.searchsorted(rows.indices)
        return np.where(np.append(self._used, -1)[places] == rows.indices, places, len(self._used))


def _cells_of(rows: Csr) -> Cells:
    return Cells(*map(np.ascontiguousarray, (rows.data, rows.indices, rows.indptr)))


def differences(points: Csr, ids: Ids, queries: Csr, rows: Ids) -> Iterator[tuple[slice, Csr]]:
    """`points[ids] - queries[rows]`, in runs that fit in memory."""
    for run in _runs_of_pairs(points, ids, queries, rows):
        yield run, points[ids[run]] - queries[rows[run]]


def _runs_of_pairs(points: Csr, ids: Ids, queries: Csr, rows: Ids) -> Iterable[slice]:
    return runs(_cell_counts(points, ids) + _cell_counts(queries, rows), _CELLS) if len(ids) else ()


def _units(rows: Csr) -> Csr:
    units = type(rows)((rows.data.copy(), rows.indices, rows.indptr), rows.shape)
    _divide_by_largest(units)
    units.data /= _per_cell(units, np.sqrt(np.maximum(_row_sums(units, units.data**2), 1)))
    return units


def _divide_by_largest(rows: Csr) -> Floats:
    """Divides each row in place by the size of its largest cell, and returns those sizes."""
    sizes = np.append(abs(rows.data), 0)  # so that an empty last row has somewhere to start
    largest = np.maximum.reduceat(sizes, rows.indptr[:-1]).clip(np.finfo(float).smallest_subnormal)
    rows.data /= _per_cell(rows, largest)
    return np.asarray(largest)


def _cell_counts(rows: Csr, numbers: Any) -> Any:
    return rows.indptr[numbers + 1].astype(np.int64) - rows.indptr[numbers]


def _per_cell(rows: Csr, per_row: Any) -> Any:
    return per_row.repeat(np.diff(rows.indptr))


def _row_sums(rows: Csr, values: Floats) -> Floats:
    """A product with a vector adds from left to right, as the dense engines do."""
    in_one_column = values, np.zeros(len(values), rows.indptr.dtype), rows.indptr
    return np.asarray(type(rows)(in_one_column, (rows.shape[0], 1)) @ np.ones(1))
