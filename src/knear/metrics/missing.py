"""The Euclidean distance over the columns that both rows have, scaled up to all columns."""

import sys

import numpy as np

from knear import checks
from knear.arrays import Floats, Ids, Points
from knear.magnitudes import Extent
from knear.metrics.base import Metric
from knear.metrics.embedded import EPSILON, FAR
from knear.slicing import CELLS_IN_CACHE, batches


class NanEuclidean(Metric, names={"nan_euclidean": ("squared", "missing_values")}):
    def checked(self, rows: Points, name: str) -> tuple[Points, Extent]:
        return rows, checks.finite(np.where(np.isnan(rows), 0, rows), name)

    def bounds_for(self, points: Points) -> "SharedColumns":
        return SharedColumns(points, **self.settings.params)


class SharedColumns:
    def __init__(
        self, points: Points, squared: bool = False, missing_values: float = np.nan
    ) -> None:
        with np.errstate(over="ignore"):
            self._markers = missing_values, points.dtype.type(missing_values)  # float32 rounds it
        self._points, self._squared = points, squared
        marked = self._marked(points)
        self._corner = np.fmin.reduce(marked, axis=0, initial=np.inf)
        has, values = self._parts(marked)
        self._factors = np.hstack([has, values * values, values])

    def lower_bounds(self, queries: Floats) -> Floats:
        """q² + x² − 2qx over the shared columns, as one matrix product. NaN if none is shared."""
        columns = queries.shape[1]
        has, values = self._parts(self._marked(queries))
        margin = 1 - 16 * (columns + 4) * EPSILON
        bounds = np.hstack([margin * values * values, margin * has, -2 * values]) @ self._factors.T
        bounds -= 1 / FAR**2  # what underflow may have lost
        np.maximum(bounds, 0, out=bounds)
        with np.errstate(invalid="ignore"):
            bounds /= has / columns @ self._factors[:, :columns].T
        return np.asarray(bounds)

    def reduced_limit(self, distances: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return distances if self._squared else distances * distances

    def measure(self, queries: Floats, rows: Ids, ids: Ids) -> Floats:
        queries, distances = self._marked(queries), np.empty(len(ids))
        for pairs in batches(len(ids), max(1024, CELLS_IN_CACHE // max(1, queries.shape[1]))):
            points = self._marked(self._points[ids[pairs]])
            distances[pairs] = self._lengths(queries[rows[pairs]] - points)
        return distances

    def _lengths(self, steps: Floats) -> Floats:
        with np.errstate(all="ignore"):
            stretch = steps.shape[1] / np.count_nonzero(steps == steps, axis=1)
            sizes = np.fmax(abs(steps), 0)
            total = np.add.accumulate(sizes * sizes, axis=1)[:, -1]  # from left to right
            squares: Floats = total * stretch
            if self._squared:
                return squares
            distances = np.sqrt(squares)
            lost = (total < sys.float_info.min) | (squares == np.inf)
            distances[lost] = np.hypot.reduce(sizes[lost], axis=1) * np.sqrt(stretch[lost])
        return distances

    def _marked(self, rows: Points) -> Floats:
        rows = rows.astype(np.float64)
        rows[(rows == self._markers[0]) | (rows == self._markers[1])] = np.nan
        return rows

    def _parts(self, rows: Floats) -> tuple[Floats, Floats]:
        """Where there are values, and those moved near zero. Clipping only shortens a distance."""
        has = rows == rows
        return has.astype(np.float64), np.where(has, (rows - self._corner).clip(-FAR, FAR), 0)
