"""Distances with no shortcut, each as a function from (queries, points) to their matrix."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from knear.metrics.lp import Floats

Matrix = Callable[[Any, Any], Floats]

_BOOLEAN = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_RENAMED = {"matching": "hamming", "sokalmichener": "rogerstanimoto"}
SCIPY_NAMES = (
    *("braycurtis", "canberra", "correlation", "hamming", "jensenshannon", "sqeuclidean"),
    *_BOOLEAN,
    *_RENAMED,
)


def matrix_for(metric: str | Callable[..., float], params: dict[str, Any]) -> Matrix:
    if callable(metric):
        return partial(_called, partial(metric, **params))
    if metric == "precomputed":
        return lambda queries, _: queries.copy()
    if metric == "nan_euclidean":
        return partial(_nan_euclidean, **params)
    return partial(_scipy, _RENAMED.get(metric, metric), params)


def broadcast(measure: Matrix) -> Matrix:
    """From a function of points and queries that broadcast against each other."""
    return lambda queries, points: measure(points, queries[:, None])


def _scipy(name: str, params: dict[str, Any], queries: Floats, points: Floats) -> Floats:
    from scipy.spatial.distance import cdist

    dtype = bool if name in _BOOLEAN else np.float64
    return np.asarray(cdist(np.asarray(queries, dtype), np.asarray(points, dtype), name, **params))


def _called(metric: Callable[..., float], queries: Any, points: Any) -> Floats:
    """Each call gets copies, which it is free to overwrite."""
    distances = np.empty((queries.shape[0], points.shape[0]))
    rows = _rows(points)
    for number, query in enumerate(_rows(queries)):
        distances[number] = [metric(query.copy(), point.copy()) for point in rows]
    return distances


def _rows(rows: Any) -> list[Any]:
    """A sparse row keeps its two axes."""
    rows = rows.astype(np.float64, copy=False)
    return list(rows) if isinstance(rows, np.ndarray) else [rows[[i]] for i in range(rows.shape[0])]


def _nan_euclidean(
    queries: Floats, points: Floats, squared: bool = False, missing_values: float = np.nan
) -> Floats:
    """Euclidean over the columns that both rows have, scaled up to all columns."""
    with np.errstate(all="ignore"):
        markers = missing_values, points.dtype.type(missing_values)  # float32 rounds a marker
        queries, points = (np.where(np.isin(x, markers), np.nan, x) for x in (queries, points))
        total, shared = np.zeros((2, len(queries), len(points)))
        for query, point in zip(queries.T[..., None], points.T, strict=True):
            step = query - point
            total += np.fmax(step * step, 0)
            shared += ~np.isnan(step)
        stretch = points.shape[1] / shared
        squares: Floats = total * stretch
        if squared:
            return squares
        distances = np.sqrt(squares)
        rows, ids = lost = np.nonzero((total < sys.float_info.min) | (squares == np.inf))
        lengths = np.zeros(len(rows))  # measured again, with no square to leave the range
        for query, point in zip(queries.T, points.T, strict=True):
            lengths = np.hypot(lengths, np.fmax(abs(query[rows] - point[ids]), 0))
        distances[lost] = lengths * np.sqrt(stretch[lost])
    return distances
