"""Distances that no box bounds: SciPy's, precomputed ones, and those of a caller's function."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats, Points
from knear.magnitudes import Extent
from knear.metrics.base import Metric, Settings, ToAll

_BOOLEAN = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_RENAMED = {"matching": "hamming", "sokalmichener": "rogerstanimoto"}
_NAMES = dict.fromkeys([*_BOOLEAN, "sokalmichener"], ("w",)) | {"jensenshannon": ()}


class FromSciPy(Metric, names=_NAMES):
    is_in_cdist = suits_threads = True

    def to_all(self, points: Points) -> ToAll:
        name, params = str(self.settings.metric), self.settings.params
        if name == "jaccard" and params.get("w") is None:
            return partial(_jaccard, *_as_sets(points))
        from scipy.spatial.distance import cdist

        name = _RENAMED.get(name, name)
        rows = np.asarray(points, dtype := bool if name in _BOOLEAN else np.float64)
        return lambda queries: cdist(np.asarray(queries, dtype), rows, name, **params)


class Termwise(FromSciPy, names=dict.fromkeys(["canberra", "hamming", "matching"], ("w",))):
    """Without weights, kernels repeat SciPy's arithmetic."""

    def __init__(self, settings: Settings, points: Points) -> None:
        self.settings, name = settings, str(settings.metric)
        if settings.params.get("w") is None:
            self.block_form = _RENAMED.get(name, name)


class BrayCurtis(Termwise, names={"braycurtis": ("w",)}):
    def checked(self, rows: Points, name: str) -> tuple[Points, Extent]:
        """Negative values are outside the safe range: opposite rows are infinitely far apart,
        and kernels report no such neighbour."""
        rows, (least, most) = super().checked(rows, name)
        return rows, (least if rows.min(initial=0) >= 0 else -np.inf, most)


class Precomputed(Metric, names={"precomputed": ()}):
    sparse_form, suits_threads = "graph", True

    def checked(self, rows: Points, name: str) -> tuple[Points, Extent]:
        if name == "points":
            check_square(rows.shape)
        if rows.min(initial=0) < 0:
            raise negative_distance(name, np.argwhere(rows < 0)[0, 0])
        return super().checked(rows, name)

    def to_all(self, points: Points) -> ToAll:
        return np.array


class Function(Metric):
    sparse_form = "rows"

    def to_all(self, points: Points) -> ToAll:
        function = self.settings.metric
        assert callable(function)
        return partial(_called, partial(function, **self.settings.params), points)


def check_square(shape: tuple[int, ...]) -> None:
    if shape[0] != shape[1]:
        raise ValueError(f"points must be square under metric 'precomputed', not of shape {shape}")


def negative_distance(name: str, row: int) -> ValueError:
    return ValueError(f"{name} row {row} holds a negative distance")


def packed_bits(flags: NDArray[Any], word: type[np.integer[Any]]) -> NDArray[Any]:
    """A bit for each nonzero cell, with each row filled up to whole words."""
    packed = np.packbits(flags, axis=1)
    words = np.zeros((len(flags), -(-packed.shape[1] // np.dtype(word).itemsize)), word)
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words


def _as_sets(rows: Points) -> tuple[Any, Any]:
    """For each 64 columns, every row's word of bits for the nonzero ones. And their number."""
    words = packed_bits(rows != 0, np.uint64)
    return words.T.copy(), np.bitwise_count(words).sum(axis=1, dtype=np.float64)


def _jaccard(words: Any, sizes: Floats, queries: Floats) -> Floats:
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
