"""The Euclidean distance over the columns that both rows have, scaled up to all columns."""

import sys
from functools import reduce

import numpy as np

from knear import checks
from knear.arrays import Flags, Floats, Ids, Points
from knear.magnitudes import Extent
from knear.metrics.base import LowerBounds, Metric
from knear.metrics.embedded import FAR
from knear.slicing import CELLS_IN_CACHE, batches

_TILE, _SAMPLE = 256, 4096  # points
_LARGEST, _UNDERFLOW = 2.0**40, 2.0**-80  # a coordinate, and what a term may lose, in float32


class NanEuclidean(Metric, names={"nan_euclidean": ("squared", "missing_values")}):
    suits_threads = True

    def checked(self, rows: Points, name: str) -> tuple[Points, Extent]:
        return rows, checks.finite(np.where(np.isnan(rows), 0, rows), name)

    def bounds_for(self, points: Points) -> "SharedColumns":
        return SharedColumns(points, **self.settings.params)


class SharedColumns(LowerBounds):
    def __init__(
        self, points: Points, squared: bool = False, missing_values: float = np.nan
    ) -> None:
        with np.errstate(over="ignore"):
            self._markers = missing_values, points.dtype.type(missing_values)  # float32 rounds it
        self._points = marked = self._marked(points)
        self._squared = squared
        # Bounds are in float32: about each column's median, and in a unit that keeps them finite.
        sample, columns = marked[:: len(marked) // _SAMPLE + 1], marked.shape[1]
        middle = np.count_nonzero(sample == sample, axis=0) // 2
        padded = np.vstack([np.sort(sample, axis=0), np.zeros(columns)])
        self._centre = np.nan_to_num(padded[middle, np.arange(columns)])
        ends = [end.reduce(marked, initial=np.nan) for end in (np.fmin, np.fmax)]
        largest = np.fmax.reduce(abs(ends - self._centre), axis=None, initial=0)
        self._unit = float(np.clip(largest, 1 / FAR, FAR)) / _LARGEST
        self._margin = 4 * (columns + 4) * float(np.finfo(np.float32).eps)
        self._tiles = np.zeros((-(-len(marked) // _TILE), 3 * columns, _TILE), np.float32)
        for tile, rows in zip(self._tiles, batches(len(marked), _TILE), strict=True):
            has, values = self._parts(marked[rows])
            tile[:, : len(has)] = np.hstack([has, values * values, values]).T

    def lower_bounds(self, queries: Floats) -> Floats:
        """q² + x² − 2qx over the shared columns, as one matrix product. NaN if none is shared."""
        has, values = self._parts(self._marked(queries))
        sums = self._excess(has, values, 0.0)
        with np.errstate(invalid="ignore"):
            means = np.maximum(sums, 0, out=sums) / self._product(has)
        return np.asarray(np.multiply(means, queries.shape[1] * self._unit**2, dtype=np.float64))

    def may_be_within(self, queries: Floats, limits: Floats) -> Flags:
        """Each shared column takes its part of the limit off its term, so one product decides."""
        parts = np.minimum(limits / queries.shape[1], 8 * (_LARGEST * self._unit) ** 2)
        return self._excess(*self._parts(self._marked(queries)), parts / self._unit**2) < 0

    def _excess(self, has: Floats, values: Floats, allowed: float | Floats) -> Points:
        """Less than the sum, over the shared columns, of each squared difference less `allowed`."""
        less = 1 - self._margin
        squares = less * values * values - (allowed * (1 + self._margin) + _UNDERFLOW) * has
        return self._product(np.hstack([squares, less * has, -2 * values]))

    def reduced_limit(self, distances: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return distances if self._squared else distances * distances

    def measure(self, queries: Floats, rows: Ids, ids: Ids) -> Floats:
        return pair_distances(self._marked(queries), self._points, rows, ids, self._squared)

    def _product(self, terms: Floats) -> Points:
        """With each point's first factors, in parts too small for BLAS to start threads."""
        tiles = self._tiles[:, : terms.shape[1]]
        product = np.empty((len(terms), len(tiles), _TILE), np.float32)
        for rows in batches(len(terms), 32):
            np.matmul(terms[rows].astype(np.float32), tiles, out=product[rows].swapaxes(0, 1))
        return product.reshape(len(terms), len(tiles) * _TILE)[:, : len(self._points)]

    def _marked(self, rows: Points) -> Floats:
        rows = rows.astype(np.float64, copy=False)
        is_marked = (rows == self._markers[0]) | (rows == self._markers[1])
        return np.where(is_marked, np.nan, rows) if is_marked.any() else rows

    def _parts(self, rows: Floats) -> tuple[Floats, Floats]:
        """Where there are values, and those moved near zero. Clipping only shortens a distance."""
        has = rows == rows
        largest = _LARGEST * self._unit
        return has * 1.0, np.where(
            has, (rows - self._centre).clip(-largest, largest) / self._unit, 0
        )


def pair_distances(
    queries: Floats, points: Floats, rows: Ids, ids: Ids, squared: bool = False
) -> Floats:
    """Between query `rows[i]` and point `ids[i]`."""
    distances = np.empty(len(ids))
    for pairs in batches(len(ids), max(1024, CELLS_IN_CACHE // max(1, queries.shape[1]))):
        steps = queries.take(rows[pairs], axis=0) - points.take(ids[pairs], axis=0)
        distances[pairs] = _lengths(steps.T.copy(), squared)
    return distances


@np.errstate(all="ignore")
def _lengths(steps: Floats, squared: bool) -> Floats:
    """Of (columns, pairs) differences."""
    stretch = len(steps) / (steps == steps).sum(axis=0)
    sizes = np.fmax(abs(steps), 0)
    total = reduce(np.add, sizes * sizes)  # from left to right
    squares: Floats = total * stretch
    if squared:
        return squares
    distances = np.sqrt(squares)
    lost = (total < sys.float_info.min) | (squares == np.inf)
    distances[lost] = np.hypot.reduce(sizes[:, lost], axis=0) * np.sqrt(stretch[lost])
    return distances
