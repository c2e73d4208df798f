"""Distances that nothing prunes, each a function from queries to their distances to the points."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from knear.arrays import Floats

Matrix = Callable[[Any], Floats]

_BOOLEAN = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_RENAMED = {"matching": "hamming", "sokalmichener": "rogerstanimoto"}
SCIPY_NAMES = (
    *("braycurtis", "canberra", "correlation", "hamming", "jensenshannon"),
    *_BOOLEAN,
    *_RENAMED,
)


def matrix_for(metric: str | Callable[..., float], params: dict[str, Any], points: Any) -> Matrix:
    if callable(metric):
        return partial(_called, partial(metric, **params), points)
    if metric == "precomputed":
        return np.array
    if metric == "jaccard" and params.get("w") is None:
        return partial(_jaccard, *_as_sets(points))
    from scipy.spatial.distance import cdist

    name = _RENAMED.get(metric, metric)
    dtype = bool if name in _BOOLEAN else np.float64
    points = np.asarray(points, dtype)
    return lambda queries: cdist(np.asarray(queries, dtype), points, name, **params)


def _as_sets(rows: Any) -> tuple[Any, Any]:
    """For each 64 columns, every row's word of bits for the nonzero ones. And their number."""
    packed = np.packbits(rows != 0, axis=1)
    words = np.zeros((len(rows), -(-packed.shape[1] // 8)), np.uint64)
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words.T.copy(), np.bitwise_count(words).sum(axis=1, dtype=np.float64)


def _jaccard(words: Any, sizes: Floats, queries: Any) -> Floats:
    """The same quotient of two counts as SciPy's, which looks at one column at a time."""
    asked, asked_sizes = _as_sets(queries)
    shared = np.zeros((len(queries), len(sizes)), np.min_scalar_type(queries.shape[1]))
    for mine, theirs in zip(asked, words, strict=True):
        shared += np.bitwise_count(mine[:, None] & theirs)
    either = asked_sizes[:, None] + sizes - shared
    return np.asarray((either - shared) / np.maximum(either, 1))


def _called(metric: Callable[..., float], points: Any, queries: Any) -> Floats:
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
