"""Dense points under an Lp distance: straight to the fast engines, unless folds may leave range."""

import sys
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear import checks
from knear.arrays import Floats, Points
from knear.engines.auto import AutoEngine
from knear.engines.divided import ByQuery
from knear.engines.shortlist import ShortlistEngine
from knear.engines.store import Store
from knear.engines.survey import magnitudes
from knear.metrics.lp import Lp, norm_for
from knear.metrics.rescaled import Rescaled, RescaledProxy
from knear.search.protocol import Engine, LpEngine
from knear.settings import Settings

Extent = tuple[float, float]  # the smallest nonzero and the largest size of a coordinate
_SAMPLE = 128


class LpSpace:
    def __init__(
        self, engine: LpEngine, settings: Settings, shape: tuple[int, int], extent: Extent
    ) -> None:
        self.engine, self._settings, self._shape, self._extent = engine, settings, shape, extent
        self._columns, self._boxsize = shape[1], settings.boxsize
        self._floor, self._ceiling, self._limit = (
            _unweighted_limits(settings.p, self._columns)
            if settings.weights is None
            else _size_limits(settings.lp, self._columns)
        )
        self._check_limit(extent[1], "points")
        self._is_plain = self._floor <= extent[0] and extent[1] <= self._ceiling

    @classmethod
    def build(cls, points: Points, settings: Settings) -> "LpSpace":
        points, extent = placed(points, settings.boxsize, "points")
        shape = len(points), points.shape[1]
        return cls(settings.engine(points, settings.lp), settings, shape, extent)

    @classmethod
    def restore(
        cls, arrays: Mapping[str, NDArray[Any]], settings: Settings, shape: tuple[int, int]
    ) -> "LpSpace":
        own = dict(arrays)
        smallest, largest = own.pop("extent").tolist()
        store = Store.restore(own)
        if (store.size, store.dimensions) != shape:
            raise ValueError(f"its points do not have shape {shape}")
        engine = AutoEngine(store, settings.lp, settings.algorithm)
        return cls(engine, settings, shape, (smallest, largest))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {**self.engine.arrays(), "extent": np.array(self._extent)}

    def with_p(self, settings: Settings) -> "LpSpace":
        return LpSpace(self.engine.with_metric(settings.lp), settings, self._shape, self._extent)

    def route(self, queries: Any) -> tuple[Engine, Floats]:
        queries = checks.query_table(queries, self._columns)
        if self._boxsize is None:
            smallest, largest = magnitudes(queries)
        else:
            queries, (smallest, largest) = placed(queries, self._boxsize, "queries")
        if self._is_plain and self._floor <= smallest and largest <= self._ceiling:
            return self.engine, queries
        checks.finite(queries, "queries")
        self._check_limit(largest, "queries")
        needs_chebyshev = max(largest, self._extent[1]) > self._ceiling or self._is_blurred
        careful = self._by_chebyshev if needs_chebyshev else self._by_own_norm
        if self._is_plain:
            return ByQuery(self._are_plain, self.engine, careful), queries
        return careful, queries

    def _are_plain(self, queries: Floats) -> NDArray[np.bool_]:
        sizes = abs(queries)
        return np.asarray(
            (((sizes >= self._floor) | (sizes == 0)) & (sizes <= self._ceiling)).all(1)
        )

    def takes_unchanged(self, extent: Extent) -> bool:
        """Whether `route` would pass queries of this extent to `engine` just as they are."""
        is_inside = self._floor <= extent[0] and extent[1] <= self._ceiling
        return self._is_plain and is_inside and self._boxsize is None

    def _check_limit(self, largest: float, name: str) -> None:
        if largest > self._limit:
            raise ValueError(
                f"{name} reach {largest:g} in size, so with these feature_weights "
                "distances could overflow float64"
            )

    @cached_property
    def _exact(self) -> Rescaled:
        return Rescaled(self._settings.lp, self._columns)

    @cached_property
    def _points(self) -> Points:
        return np.ascontiguousarray(self.engine.points())

    @cached_property
    def _is_blurred(self) -> bool:
        """Whether underflow touches so many pairs that a sample of them shows it."""
        size = len(self._points)
        sample = self._points[np.random.default_rng(0).choice(size, min(size, _SAMPLE), False)]
        distances = self._exact.measure(sample, sample[:, None])
        return bool(((distances > 0) & (distances < self._exact.blur())).any())

    @cached_property
    def _by_own_norm(self) -> ShortlistEngine:
        proxy = RescaledProxy(self._exact, self._exact.blur())
        return ShortlistEngine(self._points, proxy, lambda _: self.engine)

    @cached_property
    def _by_chebyshev(self) -> ShortlistEngine:
        proxy, bound = RescaledProxy(self._exact, sys.float_info.min), self._exact.chebyshev()
        return ShortlistEngine(self._points, proxy, lambda _: self.engine.with_metric(bound))


def _size_limits(metric: Lp, columns: int) -> tuple[float, float, float]:
    """The sizes of coordinate between which folds stay in range, and the most that is allowed."""
    exact = Rescaled(metric, columns)
    (floor, ceiling), limit = exact.plain_extent(), exact.largest_coordinate()
    return floor, min(ceiling, limit, checks.LARGEST_COORDINATE), limit


@lru_cache  # they take longer to work out than a small index to build
def _unweighted_limits(p: float, columns: int) -> tuple[float, float, float]:
    return _size_limits(Lp(norm_for(p)), columns)


def placed(rows: Points, boxsize: Floats | None, name: str) -> tuple[Points, Extent]:
    """Finite rows with each periodic column wrapped into [0, boxsize), and their extent."""
    extent = checks.finite(rows, name)
    if boxsize is None or (extent[1] < boxsize.min() and rows.min(initial=0) >= 0):
        return rows, extent
    outside = ((rows < 0) | (rows >= boxsize)) & (boxsize < np.inf)
    if not outside.any():
        return rows, extent
    rows = rows.astype(np.float64, order="C")
    np.mod(rows, boxsize, out=rows, where=outside)
    rows[rows == boxsize] = 0  # a tiny negative value rounds up to the far wall
    return rows, checks.finite(rows, name)
