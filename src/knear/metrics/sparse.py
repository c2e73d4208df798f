"""Lp and cosine distances between rows of CSR arrays, which are never made dense."""

from typing import Any

import numpy as np

from knear.metrics.embedded import EPSILON, NEARLY_PARALLEL
from knear.metrics.lp import Euclidean, Floats, Lp
from knear.metrics.rescaled import Rescaled

Csr = Any  # a scipy.sparse.csr_array of float64, with sorted columns and no repeated cells
_CELLS = 1 << 19


class SparseLp:
    """Zeros add nothing to a fold, so `measure` gives the bits that dense rows would."""

    def __init__(self, lp: Lp, points: Csr) -> None:
        self._lp, self._points = lp, points
        self._range = Rescaled(lp, points.shape[1])
        # Only the columns in use are kept, since hashed features number billions.
        self._used = np.unique(points.indices)
        self._columns = self._narrowed(points).T.tocsr()
        self._lengths = self._folds(points)

    def lower_bounds(self, queries: Csr) -> Floats:
        """Each row's fold against zero, less what the columns they share take back."""
        with np.errstate(all="ignore"):
            lengths = self._folds(queries)[:, None] + self._lengths
            error = 8 * (queries.shape[1] + 4) * EPSILON * lengths + 1e-290 * self._range.heaviest
            folds = lengths - self._overlap(queries) - error
            return np.asarray(self._lp.norm.finish(np.where(folds > 0, folds, 0)))

    def measure(self, queries: Csr, ids: Any) -> Floats:
        """The distance from each query to the point with the same place in `ids`."""
        steps = self._points[ids] - queries
        folds = self._folds(steps)
        distances = np.array(self._lp.norm.finish(folds))
        lost = ~self._range.is_in_range(folds) & (np.diff(steps.indptr) > 0)
        if self._range.takes_powers and lost.any():
            sizes, norm = abs(steps[lost]), self._lp.norm
            if self._lp.weights is not None:
                sizes.data *= self._lp.scales(sizes.shape[1])[sizes.indices]
            largest = _divide_by_largest(sizes)
            distances[lost] = largest * norm.finish(_row_sums(sizes, norm.term(sizes.data)))
        return distances

    def dots(self, queries: Csr) -> Floats:
        return np.asarray((self._narrowed(queries) @ self._columns).toarray())

    def _narrowed(self, rows: Csr) -> Csr:
        """Their cells in the columns that some point uses, with those columns numbered anew."""
        places = self._used.searchsorted(rows.indices)
        kept = np.append(self._used, -1)[places] == rows.indices
        offsets = np.append(0, kept.cumsum())[rows.indptr]
        return type(rows)(
            (rows.data[kept], places[kept], offsets), (rows.shape[0], len(self._used))
        )

    def _terms(self, values: Floats, columns: Any) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self._lp.column_term(abs(values), None, columns))

    def _folds(self, rows: Csr) -> Floats:
        return _row_sums(rows, self._terms(rows.data, rows.indices))

    def _overlap(self, queries: Csr) -> Floats:
        if isinstance(self._lp.norm, Euclidean) and self._lp.weights is None:
            return 2 * self.dots(queries)
        queries = self._narrowed(queries)
        shape, rows = (queries.shape[0], self._columns.shape[1]), _row_numbers(queries)
        overlap = np.zeros(shape[0] * shape[1])
        for cells in _parts(np.diff(self._columns.indptr)[queries.indices]):
            met = self._columns[queries.indices[cells]]  # for each query cell, its column's points
            cell = cells[_row_numbers(met)]
            mine, columns = queries.data[cell], self._used[queries.indices[cell]]
            apart = self._terms(mine, columns) + self._terms(met.data, columns)
            saved = apart - self._terms(met.data - mine, columns)
            overlap += np.bincount(rows[cell] * shape[1] + met.indices, saved, len(overlap))
        return overlap.reshape(shape)


class SparseCosine:
    def __init__(self, points: Csr) -> None:
        self._chords = SparseLp(Lp(Euclidean()), _units(points))

    def matrix(self, queries: Csr, points: Csr) -> Floats:
        units = _units(queries)
        distances = np.minimum(1 - self._chords.dots(units), 2)
        rows, ids = np.nonzero(distances < NEARLY_PARALLEL)
        for part in _parts(np.diff(units.indptr)[rows] + np.diff(points.indptr)[ids]):
            chords = self._chords.measure(units[rows[part]], ids[part])
            distances[rows[part], ids[part]] = chords**2 / 2
        return np.asarray(distances)


def _parts(cells: Any) -> list[Any]:
    """The numbers of items that touch these many cells each, in parts that fit in memory."""
    return np.array_split(np.arange(len(cells)), cells.sum(dtype=np.int64) // _CELLS + 1)


def _units(rows: Csr) -> Csr:
    units = rows.copy()
    _divide_by_largest(units)
    units.data /= np.sqrt(np.maximum(_row_sums(units, units.data**2), 1))[_row_numbers(units)]
    return units


def _divide_by_largest(rows: Csr) -> Floats:
    """Divides each row in place by the size of its largest cell, and returns those sizes."""
    largest = np.full(rows.shape[0], np.finfo(float).smallest_subnormal)
    numbers = _row_numbers(rows)
    np.maximum.at(largest, numbers, abs(rows.data))
    rows.data /= largest[numbers]
    return largest


def _row_numbers(rows: Csr) -> Any:
    return np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))


def _row_sums(rows: Csr, values: Floats) -> Floats:
    """`bincount` adds from left to right, as a fold does."""
    return np.bincount(_row_numbers(rows), values, rows.shape[0]).astype(np.float64)
