"""Metrics that have a term for each column, and so run in the kernels."""

import sys
from numbers import Real

import numpy as np

from knear import checks
from knear.arrays import Floats, Points
from knear.magnitudes import Extent, clipped, magnitudes
from knear.metrics.base import Metric, Settings, ToAll, sample_for
from knear.metrics.lp import Lp, norm_for
from knear.metrics.rescaled import Rescaled
from knear.slicing import CELLS_IN_CACHE

_P_OF = {
    **dict.fromkeys(["manhattan", "cityblock", "l1"], 1.0),
    **dict.fromkeys(["euclidean", "l2", "seuclidean"], 2.0),
    **dict.fromkeys(["chebyshev", "infinity"], np.inf),
}
_NAMES = dict.fromkeys(_P_OF, ("w",)) | {
    "minkowski": ("p", "w"),
    "p": ("p", "w"),
    "seuclidean": ("V",),
}
_MARGIN = 1 + 1e-9  # far above the rounding of any sum, power or root


class Columnwise(Metric):
    """A subclass only has to give its names and set `columnwise`."""

    columnwise: Lp
    cells_per_chunk = CELLS_IN_CACHE

    def measure(self, points: Points, queries: Points) -> Floats:
        return self.columnwise.distances(points, queries)

    def to_all(self, points: Points) -> ToAll:
        by_column = np.asfortranarray(points)
        return lambda queries: self.measure(by_column, queries[:, None])


class Minkowski(Columnwise, names=_NAMES):
    def __init__(self, settings: Settings, points: Points) -> None:
        self.settings, self.columnwise = settings, settings.lp
        self._exact = Rescaled(self.columnwise, points.shape[1])
        self.is_costly = settings.p not in (1, 2, np.inf)
        self.can_prefilter = settings.boxsize is None  # rounded copies cannot wrap round
        self.runs_on_gpu = self.can_prefilter and not self.is_costly
        self.sparse_form = "lp" if self.can_prefilter and settings.p < np.inf else None
        self.safe_range = self._exact.plain_extent()
        self.largest_coordinate = self._exact.largest_coordinate()

    @classmethod
    def completed(cls, given: Settings, points: Points) -> Settings:
        weights, boxsize, columns = given.weights, given.boxsize, points.shape[1]
        if weights is None:
            weights = given.params.get("w")
        elif given.params.get("w") is not None or given.metric == "seuclidean":
            raise ValueError("feature_weights conflicts with the metric's own weights")
        if given.metric == "seuclidean":
            weights = 1 / _variances(given.params.get("V"), points)
        if weights is not None:
            weights = checks.per_column(weights, "feature_weights", columns)
        if boxsize is not None:
            sides = checks.per_column(boxsize, "boxsize", columns, infinite=True)
            sides[sides == 0] = np.inf
            boxsize = sides if np.isfinite(sides).any() else None
        p = _P_OF.get(str(given.metric), given.params.get("p", given.p))
        least = sys.float_info.min if given.algorithm == "pairwise" else 1
        if not (isinstance(p, (float, int, Real)) and float(p) >= least):
            raise ValueError(
                f"p must be a number from 1 to infinity, not {p!r}; "
                "algorithm='pairwise' also takes 0 < p < 1"
            )
        return Settings("minkowski", float(p), weights, boxsize, {}, *given[5:])

    def checked(self, rows: Points, name: str) -> tuple[Points, Extent]:
        """Each periodic column is wrapped into [0, boxsize)."""
        extent, boxsize = checks.finite(rows, name), self.settings.boxsize
        if boxsize is None or (extent[1] < boxsize.min() and rows.min(initial=0) >= 0):
            return rows, extent
        if (outside := ((rows < 0) | (rows >= boxsize)) & (boxsize < np.inf)).any():
            rows = rows.astype(np.float64, order="C")
            np.mod(rows, boxsize, out=rows, where=outside)
            rows[rows == boxsize] = 0  # a tiny negative value rounds up to the far wall
        return rows, magnitudes(rows)

    def measure(self, points: Points, queries: Points) -> Floats:
        return self._exact.measure(points, queries)


class OutOfRange(Minkowski):
    """An Lp distance among coordinates outside its `safe_range`, where kernels only shortlist.

    They use the same norm while few pairs underflow, and else the largest difference.
    """

    def __init__(self, settings: Settings, points: Points) -> None:
        super().__init__(settings, points)
        scales = self.columnwise.scales(points.shape[1])
        self.embedding = Lp(norm_for(np.inf), scales, settings.boxsize)
        self._blur, self._limit = sys.float_info.min, np.inf
        blur, ceiling = self._exact.blur(), self.safe_range[1]
        sample = points[np.random.default_rng(0).choice(len(points), min(len(points), 128), False)]
        distances = self.measure(sample, sample[:, None])
        is_blurred = ((distances > 0) & (distances < blur)).any()
        if not is_blurred and settings.boxsize is None and magnitudes(points)[1] <= ceiling:
            self.embedding, self._blur, self._limit = self.columnwise, blur, ceiling

    def embed(self, rows: Points) -> Points:
        return clipped(rows, self._limit)

    def proxy_radius(self, distances: Floats, queries: Points) -> Floats:
        return np.maximum(distances, self._blur) * _MARGIN


def _variances(given: object, points: Points) -> Floats:
    if given is None:
        given = sample_for("V", points).var(axis=0, ddof=1)
    variances = checks.per_column(given, "metric_params['V']", points.shape[1])
    if not variances.all():
        raise ValueError(f"metric 'seuclidean': column {variances.argmin()} has a variance V of 0")
    return variances
