"""The linear scan in NumPy, which needs no compiler."""

import numpy as np

from knear.arrays import Floats, Ids, Points
from knear.engines.exhaustive import ExhaustiveEngine
from knear.metrics.lp import Lp


class PlainEngine(ExhaustiveEngine):
    def __init__(self, points: Points, metric: Lp) -> None:
        """Keeps `points` itself. Column-major order is fastest."""
        self._points = points
        self._metric = metric
        self.size = len(points)

    def distances_to_all(self, queries: Floats) -> Floats:
        with np.errstate(over="ignore", under="ignore", invalid="ignore"):
            return self._metric.distances(self._points, queries[:, None])

    def points(self, ids: Ids | None = None) -> Points:
        return self._points if ids is None else self._points[ids]
