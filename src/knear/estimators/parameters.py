"""Check an estimator's parameters, and translate them for `Index`."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.metrics import DistanceMetric

from knear.frames import by_name
from knear.learn import TIES, WEIGHTINGS
from knear.metrics.base import METRICS
from knear.metrics.embedded import Haversine
from knear.settings import ALGORITHMS, DEVICES
from knear.threads import thread_count

_HINTS = ("ball_tree", "kd_tree", "brute")  # scikit-learn's engines; knear picks its own
_NAMED_NORMS = {1: "manhattan", 2: "euclidean", float("inf"): "chebyshev"}
_WHOLE, _REAL = int | Integral, int | float | Real  # the abstract types alone are slow to test
Rule = tuple[Callable[[Any], bool], str]


def _one_of(*choices: str) -> Rule:
    return lambda value: isinstance(value, str) and value in choices, f"one of {choices}"


_POSITIVE_WHOLE: Rule = lambda n: isinstance(n, _WHOLE) and int(n) > 0, "a positive whole number"
_RULES: dict[str, Rule] = {
    "n_neighbors": _POSITIVE_WHOLE,
    "leaf_size": _POSITIVE_WHOLE,
    "radius": (lambda r: isinstance(r, _REAL) and float(r) >= 0, "a number that is not negative"),
    "p": (lambda p: isinstance(p, _REAL) and float(p) > 0, "a positive number"),
    "algorithm": _one_of(*ALGORITHMS, *_HINTS),
    "device": _one_of(*DEVICES),
    "mode": _one_of("connectivity", "distance"),
    "ties": _one_of(*TIES),
    "weights": (
        lambda weights: weights in WEIGHTINGS if isinstance(weights, str) else callable(weights),
        f"one of {WEIGHTINGS} or a callable",
    ),
    "contamination": (
        lambda share: 0 < float(share) <= 0.5 if isinstance(share, Real) else str(share) == "auto",
        "'auto' or a number above 0 and up to 0.5",
    ),
    "novelty": (lambda flag: isinstance(flag, bool | np.bool_), "True or False"),
    "metric_params": (lambda params: isinstance(params, Mapping), "a dict"),
    "n_jobs": (lambda jobs: isinstance(jobs, _WHOLE) and jobs != 0, "a nonzero whole number"),
}
_OPTIONAL = {"n_neighbors", "radius", "p", "weights", "metric_params", "n_jobs"}


def check(name: str, value: Any) -> None:
    accepts, wanted = _RULES[name]
    if not accepts(value):
        raise ValueError(f"{name} must be {wanted}, not {value!r}")


def check_all(estimator: Any) -> None:
    for name, value in vars(estimator).items():
        if name in _RULES and not (value is None and name in _OPTIONAL):
            check(name, value)


def effective_metric(estimator: Any) -> tuple[Any, dict[str, Any]]:
    """The metric and its parameters, in the form in which scikit-learn reports them."""
    params = dict(estimator.metric_params or {})
    if "p" in params and estimator.p is not None:
        warnings.warn("metric_params['p'] overrides the parameter p", SyntaxWarning, stacklevel=4)
    if estimator.metric not in ("minkowski", "p"):
        return estimator.metric, params
    p, w = params.pop("p", estimator.p), params.pop("w", None)
    check("p", p)
    if w is None and p in _NAMED_NORMS:
        return _NAMED_NORMS[p], params
    return "minkowski", {**params, "p": p, "w": w}


def metric_options(estimator: Any, points: Any) -> dict[str, Any]:
    """How `Index` is to measure, from an estimator that has its effective metric."""
    metric, params = estimator.effective_metric_, dict(estimator.effective_metric_params_)
    if isinstance(metric, DistanceMetric):
        metric, params = _as_name(metric)
    elif metric == "pyfunc" and "func" in params:
        metric = params.pop("func")
    if hasattr(estimator, "feature_names_in_") and not callable(metric):
        names = tuple(estimator.feature_names_in_)
        params = {key: by_name(params[key], names, key, is_square=True) for key in params}
    algorithm = "auto" if estimator.algorithm in _HINTS else estimator.algorithm
    if metric == "minkowski" and params["p"] < 1:
        warnings.warn("p < 1 gives no true metric, so every pair is measured", stacklevel=4)
        algorithm = "pairwise"
    if metric == "haversine" and _beyond_radians(points):
        warnings.warn("haversine takes radians, but X looks like degrees", stacklevel=4)
        algorithm = "pairwise"
    return {"metric": metric, "metric_params": params, "algorithm": algorithm}


def workers(n_jobs: int | None) -> int | None:
    """joblib's -2 for all cores but one, and so on, as a number of threads."""
    return max(1, thread_count(-1) + 1 + n_jobs) if n_jobs is not None and n_jobs < -1 else n_jobs


def _as_name(metric: DistanceMetric) -> tuple[Any, dict[str, Any]]:
    """The same distance as a name and its parameters, which the object shows only to `pickle`."""
    name = type(metric).__name__.lower().partition("distance")[0]
    p, vector, matrix, *function = metric.__getstate__()
    if name == "pyfunc":
        return function[0], function[1]
    if name not in METRICS or name == "matching":  # by name, "matching" compares whole values
        return partial(_one_pair, metric), {}
    parameters: dict[str, dict[str, Any]] = {
        "minkowski": {"p": p, "w": vector if len(vector) else None},
        "seuclidean": {"V": vector},
        "mahalanobis": {"VI": matrix},
    }
    return name, parameters.get(name, {})


def _one_pair(metric: Any, point: Any, other: Any) -> float:
    return float(metric.pairwise([point], [other])[0, 0])


def _beyond_radians(points: Any) -> bool:
    pairs = isinstance(points, np.ndarray) and points.shape[1] == 2
    return pairs and bool((abs(points) > Haversine.limits).any())
