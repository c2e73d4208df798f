"""The exact index: checks input and hands it to an engine."""

import copy
from typing import Any

import numpy as np

from knear import checks
from knear.engines.auto import AutoEngine
from knear.engines.protocol import Ids, Nearest, Request, Within
from knear.metrics.lp import Lp, norm_for


class Index:
    """Exact nearest-neighbour and radius search over a fixed set of points."""

    def __init__(
        self,
        points: Any,
        p: float = 2,
        feature_weights: Any = None,
        algorithm: str = "auto",
        workers: int | None = None,
    ) -> None:
        points = checks.coordinates(points, "points")
        self.size, self.dimensions = points.shape
        weights = None if feature_weights is None else np.array(feature_weights, np.float64)
        self._metric = Lp(norm_for(p), weights)
        self._engine = AutoEngine.build(points, self._metric, algorithm, workers)

    def with_p(self, p: float) -> "Index":
        other = copy.copy(self)
        other._metric = self._metric._replace(norm=norm_for(p))
        other._engine = self._engine.with_metric(other._metric)
        return other

    def nearest(
        self,
        queries: Any = None,
        k: int = 1,
        *,
        max_distance: Any = np.inf,
        mask: Any = None,
        exclude: Any = None,
    ) -> Nearest:
        return self._engine.nearest(self._request(queries, max_distance, mask, exclude), k)

    def within(
        self,
        queries: Any = None,
        radius: Any = None,
        *,
        sort: bool = True,
        mask: Any = None,
        exclude: Any = None,
    ) -> Within:
        return self._engine.within(self._request(queries, radius, mask, exclude), sort)

    def count(
        self, queries: Any = None, radius: Any = None, *, mask: Any = None, exclude: Any = None
    ) -> Ids:
        return self._engine.count(self._request(queries, radius, mask, exclude))

    def _request(self, queries: Any, radius: Any, mask: Any, exclude: Any) -> Request:
        if queries is None:
            queries, exclude = self._engine.points(), np.arange(self.size)
        return Request(
            np.ascontiguousarray(checks.coordinates(queries, "queries"), np.float64),
            np.ascontiguousarray(radius, np.float64) if np.ndim(radius) else float(radius),
            None if mask is None else np.ascontiguousarray(mask, bool),
            None if exclude is None else np.ascontiguousarray(exclude, np.int64),
        )
