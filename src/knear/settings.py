"""The options of an index, checked and reduced to one spelling."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple, cast

import numpy as np

from knear import checks
from knear.arrays import Floats, Points
from knear.engines import auto
from knear.frames import Names, by_name
from knear.metrics import library
from knear.metrics.lp import Lp, norm_for
from knear.search.protocol import LpEngine

ALGORITHMS = (*auto.ALGORITHMS, "pairwise")
DEVICES = ("cpu", "cuda")
_P_OF = {
    **dict.fromkeys(["manhattan", "cityblock", "l1"], 1.0),
    **dict.fromkeys(["euclidean", "l2", "seuclidean"], 2.0),
    **dict.fromkeys(["chebyshev", "infinity"], np.inf),
}
_LP_NAMES = ("minkowski", "p", *_P_OF)
_PARAMETERS = {
    **dict.fromkeys(_LP_NAMES, ("w",)),
    **dict.fromkeys(["minkowski", "p"], ("p", "w")),
    **dict.fromkeys([*library.SCIPY_NAMES, "sqeuclidean"], ("w",)),
    **dict.fromkeys(["cosine", "haversine", "jensenshannon", "precomputed"], ()),
    "seuclidean": ("V",),
    "mahalanobis": ("V", "VI"),
    "nan_euclidean": ("squared", "missing_values"),
}
METRICS = tuple(sorted(_PARAMETERS))


class Settings(NamedTuple):
    metric: str | Callable[..., float]  # every Lp distance is "minkowski"
    p: float
    weights: Floats | None
    boxsize: Floats | None  # infinite for an open column
    params: dict[str, Any]  # complete: nothing is left to estimate from a chunk of the data
    algorithm: str
    device: str
    workers: int | None

    @property
    def lp(self) -> Lp:
        return Lp(norm_for(self.p), self.weights, self.boxsize)

    def engine(self, points: Points, metric: Lp, copy: bool = True) -> LpEngine:
        if self.device == "cuda" and self.algorithm != "plain":
            from knear.engines.gpu.engine import GpuEngine

            return GpuEngine(points, metric, self.algorithm, self.workers)
        return auto.AutoEngine.build(points, metric, self.algorithm, self.workers, copy)

    def with_p(self, p: Any) -> "Settings":
        """These settings themselves, if that is their p."""
        if self.metric != "minkowski":
            raise ValueError(f"p applies to Lp distances only, not to metric {self.metric!r}")
        p = _checked_p(p, self.is_pairwise)
        return self if p == self.p else self._replace(p=p)

    @property
    def is_pairwise(self) -> bool:
        return self.algorithm == "pairwise"


def by_names(given: Settings, names: Names | None) -> Settings:
    """Put options that have labels, such as a pandas series, in the order of these columns."""
    params = given.params
    if isinstance(params, Mapping) and not callable(given.metric):
        params = {key: by_name(params[key], names, key, is_square=True) for key in params}
    weights = by_name(given.weights, names, "feature_weights")
    boxsize = by_name(given.boxsize, names, "boxsize")
    return given._replace(weights=weights, boxsize=boxsize, params=params)


def checked(given: Settings, points: Any) -> Settings:
    """`given` holds a caller's raw arguments, and `points` their checked points."""
    is_usual = given.weights is None and given.boxsize is None and given.params is None
    if is_usual and type(given.metric) is str and given.metric == "minkowski":
        try:
            return _checked_usual(*cast(Any, given))
        except TypeError:  # an argument has no hash
            pass
    return _checked(given, points)


@lru_cache(typed=True)  # checking takes longer than building a small index
def _checked_usual(*given: Any) -> Settings:
    return _checked(Settings(*given), None)


def _checked(given: Settings, points: Any) -> Settings:
    checks.choice(given.algorithm, "algorithm", ALGORITHMS)
    checks.choice(given.device, "device", DEVICES)
    if not isinstance(given.params, Mapping | None):
        raise ValueError(f"metric_params must be a dict or None, not {given.params!r}")
    name, params = given.metric, dict(given.params or {})
    if not callable(name):
        checks.choice(name, "metric", METRICS)
        if unknown := params.keys() - _PARAMETERS[name]:
            raise ValueError(f"metric_params holds {unknown}, which metric {name!r} does not take")
    settings = given._replace(params=params, workers=checks.workers(given.workers))
    if name in _LP_NAMES:
        return _minkowski(settings, points)
    if given.weights is not None or given.boxsize is not None:
        raise ValueError(f"feature_weights and boxsize need an Lp distance, not metric {name!r}")
    if name == "mahalanobis":
        params = {"VI": _precision(params, points)}
    elif not callable(name) and params.get("w") is not None:
        params = {"w": _per_column(params["w"], "metric_params['w']", points)}
    return settings._replace(p=2.0, params=params)


def _minkowski(given: Settings, points: Any) -> Settings:
    weights, boxsize = given.weights, given.boxsize
    if weights is None:
        weights = given.params.get("w")
    elif given.params.get("w") is not None or given.metric == "seuclidean":
        raise ValueError("feature_weights conflicts with the weights that the metric has already")
    if given.metric == "seuclidean":
        weights = 1 / _variances(given.params.get("V"), points)
    if weights is not None:
        weights = _per_column(weights, "feature_weights", points)
    if boxsize is not None:
        sides = _per_column(boxsize, "boxsize", points, infinite=True)
        sides[sides == 0] = np.inf
        boxsize = sides if np.isfinite(sides).any() else None
    p = _P_OF.get(str(given.metric), given.params.get("p", given.p))
    p = _checked_p(p, given.is_pairwise)
    return given._replace(metric="minkowski", p=p, weights=weights, boxsize=boxsize, params={})


def _checked_p(p: Any, is_pairwise: bool) -> float:
    if isinstance(p, (float, int, Real)) and (float(p) >= 1 or (float(p) > 0 and is_pairwise)):
        return float(p)
    raise ValueError(
        f"p must be a number from 1 to infinity, not {p!r}; "
        "algorithm='pairwise' also takes 0 < p < 1"
    )


def _per_column(values: Any, name: str, points: Any, infinite: bool = False) -> Floats:
    columns = points.shape[1]
    if np.shape(values) == (1,):
        values = np.asarray(values)[0]
    array = np.full(columns, checks.nonnegative(values, name, columns, "column"))
    if array.max(initial=0, where=np.isfinite(array) | (not infinite)) > checks.LARGEST_COORDINATE:
        raise ValueError(f"{name} must be finite and at most {checks.LARGEST_COORDINATE:g}")
    return array


def _variances(given: Any, points: Any) -> Floats:
    if given is None:
        given = _sample(points, "V").var(axis=0, ddof=1)
    variances = _per_column(given, "metric_params['V']", points)
    if not variances.all():
        raise ValueError(f"metric 'seuclidean': column {variances.argmin()} has a variance V of 0")
    return variances


def _precision(params: dict[str, Any], points: Any) -> Floats:
    key = "V" if params.get("VI") is None else "VI"
    given, name = params.get(key), f"metric_params[{key!r}]"
    if given is None:
        given = np.atleast_2d(np.cov(_sample(points, "VI"), rowvar=False))
        name = "the covariance of the points"
    matrix = checks.coordinates(given, name).astype(np.float64)
    if matrix.shape != (square := (points.shape[1],) * 2):
        raise ValueError(f"{name} must have shape {square}, not {matrix.shape}")
    if key == "VI":
        return matrix
    spread = np.sqrt(abs(matrix.diagonal()))
    if not spread.all() or np.linalg.matrix_rank(matrix / spread / spread[:, None]) < len(matrix):
        raise ValueError(f"{name} is singular; pass a pseudo-inverse as metric_params['VI']")
    return np.asarray(np.linalg.inv(matrix), np.float64)


def _sample(points: Any, key: str) -> Floats:
    if checks.is_sparse(points) or len(points) < 2:
        raise ValueError(f"metric_params[{key!r}] is required: these points cannot estimate it")
    return checks.coordinates(points, "points").astype(np.float64)
