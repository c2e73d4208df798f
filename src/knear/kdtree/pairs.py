"""Flat radius results as SciPy's lists, sets, matrices and pair counts."""

from itertools import pairwise
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from knear import checks, memory
from knear.arrays import Floats, Ids, Points
from knear.index import Index
from knear.search.ordering import rows_of
from knear.search.protocol import Within
from knear.slicing import runs

MATRIX_TYPES = ("dok_matrix", "coo_matrix", "dok_array", "coo_array", "dict", "ndarray")
_PEAK_BYTES = {"list": 64, "set": 180, "dict": 230, "dok": 200, "coo": 32, "ndarray": 48}  # a pair
_RECORD = np.dtype([("i", np.intp), ("j", np.intp), ("v", np.float64)], align=True)
_PAIR = Struct("qq")
_PAIRS_AT_ONCE = 1 << 18
_FEW_EDGES = 32


def _as_ints(ids: Ids) -> Any:
    """`ids.tolist()`. Where ids recur, sharing their objects saves time and memory."""
    if ids.size < 4096 or 4 * (largest := ids.max()) > ids.size:
        return ids.tolist()
    return np.arange(largest + 1).astype(object).take(ids).tolist()


def as_lists(found: Within) -> list[list[int]]:
    memory.check_room("r", len(found.indices), _PEAK_BYTES["list"])
    # Making lists sets off the garbage collector, which is quick while they are all empty.
    lists: list[list[int]] = [[] for _ in range(len(found.offsets) - 1)]
    ids = _as_ints(found.indices)
    for neighbours, (start, stop) in zip(lists, pairwise(found.offsets.tolist()), strict=True):
        neighbours += ids[start:stop]
    return lists


def as_set(found: Ids) -> set[tuple[int, int]]:
    memory.check_room("r", len(found), _PEAK_BYTES["set"])
    return set(_PAIR.iter_unpack(found.data))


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


def count_shells(
    points: Points, mine: Floats | None, index: Index, theirs: Floats | None, edges: Floats
) -> NDArray[Any]:
    """The pairs between each of the ascending `edges` and the one before.

    A pair has one of `points`, whose weights are `mine`, and one of `index`, with `theirs`.
    """
    shells = np.zeros(len(edges), np.intp if mine is None and theirs is None else np.float64)
    if not len(edges) or (largest := edges.item(-1)) < 0:
        return shells
    outermost = index.count(points, largest)
    # Count again at each edge, or list every pair? A count costs two listed pairs for each query.
    if theirs is None and (len(edges) - 2) * (2 * len(points) + 800) < outermost.sum():
        inner = np.zeros_like(outermost)
        for shell in range(edges.searchsorted(0), len(edges)):
            outer = outermost if edges[shell] == largest else index.count(points, edges.item(shell))
            shells[shell] = (outer - inner).sum() if mine is None else (outer - inner) @ mine
            inner = outer
        return shells
    for run in runs(outermost, _PAIRS_AT_ONCE):
        # Bisecting among many edges is quick only if the distances come in sorted runs.
        offsets, ids, distances = index.within(points[run], largest, sort=len(edges) > _FEW_EDGES)
        weights = None if theirs is None else theirs[ids]
        if mine is not None:
            weights = mine[run][rows_of(offsets)] * (1 if weights is None else weights)
        shells += np.bincount(_shells_of(distances, edges), weights, len(edges))
    return shells


def _shells_of(distances: Floats, edges: Floats) -> NDArray[Any]:
    if len(edges) > _FEW_EDGES:
        return edges.searchsorted(distances)
    return np.asarray(np.add.reduce((distances > edges[:-1, None]).view(np.uint8), 0, np.uint8))


def checked_weights(values: ArrayLike | None, size: int) -> Floats | None:
    if values is None:
        return None
    weights = checks.floats(values, "weights").astype(np.float64)
    if weights.shape != (size,):
        raise ValueError(f"weights must have one number per point ({size}), not {weights.shape}")
    return weights
