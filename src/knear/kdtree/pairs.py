"""Flat radius results as SciPy's lists, sets, matrices and pair counts."""

import gc
from collections.abc import Callable
from functools import wraps
from itertools import pairwise
from struct import Struct
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from knear import checks, memory
from knear.arrays import Floats, Ids, Points
from knear.engines.protocol import Within
from knear.engines.ragged import rows_of
from knear.index import Index
from knear.slicing import runs

MATRIX_TYPES = ("dok_matrix", "coo_matrix", "dok_array", "coo_array", "dict", "ndarray")
_PEAK_BYTES = {"list": 64, "set": 180, "dict": 230, "dok": 200, "coo": 32, "ndarray": 48}  # a pair
_RECORD = np.dtype([("i", np.intp), ("j", np.intp), ("v", np.float64)], align=True)
_PAIR = Struct("qq")
_PAIRS_AT_ONCE = 1 << 18
_FEW_EDGES = 32

Arguments = ParamSpec("Arguments")
T = TypeVar("T")


def _without_gc(function: Callable[Arguments, T]) -> Callable[Arguments, T]:
    """Containers of numbers hold no cycles, yet making many has them all scanned repeatedly."""

    @wraps(function)
    def paused(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> T:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return function(*arguments, **keywords)
        finally:
            if was_enabled:
                gc.enable()

    return paused


def _as_ints(ids: Ids) -> Any:
    """`ids.tolist()`. Where ids recur, sharing their objects saves time and memory."""
    if ids.size < 4096 or 4 * (largest := ids.max()) > ids.size:
        return ids.tolist()
    return np.arange(largest + 1).astype(object).take(ids).tolist()


@_without_gc
def as_lists(found: Within) -> list[list[int]]:
    memory.check_room("r", len(found.indices), _PEAK_BYTES["list"])
    ids = _as_ints(found.indices)
    return [ids[start:stop] for start, stop in pairwise(found.offsets.tolist())]


@_without_gc
def as_set(found: Ids) -> set[tuple[int, ...]]:
    memory.check_room("r", len(found), _PEAK_BYTES["set"])
    return set(_PAIR.iter_unpack(found.data))


@_without_gc
def as_matrix(found: Within, shape: tuple[int, int], output_type: str) -> Any:
    layout, _, flavour = output_type.partition("_")
    memory.check_room("max_distance", len(found.indices), _PEAK_BYTES[layout])
    rows = rows_of(found.offsets)
    if output_type == "ndarray":
        records = np.empty(len(rows), _RECORD)
        records["i"], records["j"], records["v"] = rows, found.indices, found.distances
        return records
    if output_type == "dict":
        keys = zip(_as_ints(rows), _as_ints(found.indices), strict=True)
        return dict(zip(keys, found.distances.tolist(), strict=True))
    from scipy import sparse

    matrix = getattr(sparse, f"coo_{flavour}")((found.distances, (rows, found.indices)), shape)
    matrix.has_canonical_format = True  # sorted, with no cell twice
    return matrix.asformat(layout)


def count(
    points: Points,
    mine: Floats | None,
    index: Index,
    theirs: Floats | None,
    radii: Floats,
    cumulative: bool,
) -> NDArray[Any]:
    """Pairs within each radius, of `points` (weighing `mine`) and `index` (weighing `theirs`)."""
    edges = np.sort(radii)
    shells = np.zeros(len(edges), np.intp if mine is None and theirs is None else np.float64)
    if len(edges) and edges[-1] >= 0:
        _fill(shells, edges, points, mine, index, theirs)
    return shells.cumsum()[edges.searchsorted(radii)] if cumulative else shells


def _fill(
    shells: NDArray[Any],
    edges: Floats,
    points: Points,
    mine: Floats | None,
    index: Index,
    theirs: Floats | None,
) -> None:
    """With the pairs between each edge and the one before: by counting, or else by listing."""
    outermost = index.count(points, reach := edges.item(-1))
    # One more count takes as long as listing two pairs for each query.
    if theirs is None and (len(edges) - 2) * (2 * len(points) + 800) < outermost.sum():
        inner: Any = 0
        for shell in range(edges.searchsorted(0), len(edges)):
            outer = outermost if edges[shell] == reach else index.count(points, edges.item(shell))
            shells[shell] = (outer - inner).sum() if mine is None else (outer - inner) @ mine
            inner = outer
        return
    for run in runs(outermost, _PAIRS_AT_ONCE):
        # Bisecting among many edges is quick only if the distances come in sorted runs.
        offsets, ids, distances = index.within(points[run], reach, sort=len(edges) > _FEW_EDGES)
        weights = None if theirs is None else theirs[ids]
        if mine is not None:
            weights = mine[run][rows_of(offsets)] * (1 if weights is None else weights)
        shells += np.bincount(_shells_of(distances, edges), weights, len(edges))


def _shells_of(distances: Floats, edges: Floats) -> NDArray[Any]:
    if len(edges) > _FEW_EDGES:
        return edges.searchsorted(distances)
    return np.asarray(np.add.reduce((distances > edges[:-1, None]).view(np.uint8), 0, np.uint8))


def checked_weights(values: Any, size: int) -> Floats | None:
    if values is None:
        return None
    weights = checks.floats(values, "weights").astype(np.float64)
    if weights.shape != (size,):
        raise ValueError(f"weights must have one number per point ({size}), not {weights.shape}")
    return weights
