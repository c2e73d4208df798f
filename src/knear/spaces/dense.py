"""Dense points under any other metric: shortlisted where it has a proxy, else pairwise."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear import checks
from knear.arrays import Floats, Points
from knear.engines.pairwise import BoundedEngine, PairwiseEngine
from knear.engines.shortlist import ShortlistEngine
from knear.metrics import library
from knear.metrics.embedded import Cosine, Haversine, Mahalanobis, Proxy, SquaredEuclidean
from knear.metrics.lp import Euclidean, Lp
from knear.metrics.missing import NanEuclidean
from knear.metrics.rescaled import Rescaled, RescaledProxy
from knear.search.protocol import Engine
from knear.settings import Settings
from knear.spaces.lp import placed

_CELLS = 1 << 18  # of the differences for a chunk of queries


class DenseSpace:
    def __init__(self, points: Points, settings: Settings) -> None:
        """Keeps `points` itself."""
        self._settings, self._columns = settings, points.shape[1]
        if settings.metric == "haversine" and self._columns != 2:
            raise ValueError(
                f"points must have 2 columns, latitude and longitude, not {self._columns}"
            )
        if settings.metric == "precomputed":
            check_square(points.shape)
        self.engine: Engine = _engine(self._checked(points, "points"), settings)

    def route(self, queries: Any) -> tuple[Engine, Points]:
        return self.engine, self._checked(checks.query_table(queries, self._columns), "queries")

    def with_p(self, settings: Settings) -> "DenseSpace":
        return DenseSpace(self.engine.points(), settings)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"points": self.engine.points()}

    def _checked(self, rows: Points, name: str) -> Points:
        metric = self._settings.metric
        if metric == "nan_euclidean":
            checks.finite(np.where(np.isnan(rows), 0, rows), name)
            return rows
        rows, _ = placed(rows, self._settings.boxsize, name)
        if metric == "precomputed" and rows.min(initial=0) < 0:
            raise negative_distance(name, np.argwhere(rows < 0)[0, 0])
        if metric == "haversine" and not self._settings.is_pairwise:
            _check_radians(rows, name)
        return rows


def check_square(shape: tuple[int, ...]) -> None:
    if shape[0] != shape[1]:
        raise ValueError(f"points must be square under metric 'precomputed', not of shape {shape}")


def negative_distance(name: str, row: int) -> ValueError:
    return ValueError(f"{name} row {row} holds a negative distance")


def _check_radians(rows: Points, name: str) -> None:
    for angles, kind, limit in zip(
        rows.T, ("latitude", "longitude"), Haversine.limits, strict=True
    ):
        if abs(angles).max(initial=0) > limit:
            row = np.argmax(abs(angles) > limit)
            raise ValueError(
                f"{name} row {row} has {kind} {angles[row]:g}, which can only be degrees: "
                "haversine takes (latitude, longitude) in radians, so apply np.radians"
            )


def _engine(points: Points, settings: Settings) -> Engine:
    metric: Proxy
    proxy, can_embed, columns = Lp(Euclidean()), not settings.is_pairwise, points.shape[1]
    match settings.metric:
        case "cosine":
            metric = Cosine()
        case "haversine":
            metric = Haversine()
        case "mahalanobis":
            metric = mahalanobis = Mahalanobis(settings.params["VI"], points)
            can_embed &= mahalanobis.can_embed
        case "sqeuclidean":
            metric = squared = SquaredEuclidean(settings.params.get("w"), columns)
            proxy = squared.lp
        case "minkowski":
            metric, can_embed = RescaledProxy(Rescaled(settings.lp, columns), 0), False
        case "nan_euclidean":  # whose matrix products have threads of their own
            return BoundedEngine(points, NanEuclidean(points, **settings.params), False)
        case other:
            matrix = library.matrix_for(other, settings.params, points)
            return PairwiseEngine(points, matrix, not callable(other))
    if can_embed:
        return ShortlistEngine(points, metric, partial(settings.engine, metric=proxy, copy=False))
    prepared = metric.prepare(points)

    def measured(queries: Floats) -> Floats:
        return metric.measure(prepared, metric.prepare(queries)[:, None])

    return PairwiseEngine(points, measured, False, _CELLS // max(8, columns) + 1)
