"""Flat radius results as SciPy's lists, sets, matrices and pair counts."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear import checks, memory
from knear.engines.protocol import Ids, Points, Within
from knear.engines.ragged import batches, rows_of, runs
from knear.index import Index
from knear.metrics.lp import Floats

MATRIX_TYPES = ("dok_matrix", "coo_matrix", "dok_array", "coo_array", "dict", "ndarray")
_PEAK_BYTES = {"list": 64, "set": 180, "dict": 230, "dok": 200, "coo": 32, "ndarray": 48}  # a pair
_RECORD = np.dtype([("i", np.intp), ("j", np.intp), ("v", np.float64)], align=True)
_PAIRS_AT_ONCE, _QUERIES_AT_ONCE = 1 << 18, 1 << 13


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Lists of numbers hold no cycles, yet making many has the collector scan them repeatedly."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def as_lists(found: Within) -> list[list[int]]:
    memory.check_room("r", len(found.indices), _PEAK_BYTES["list"])
    ids = found.indices.tolist()
    return [ids[start:stop] for start, stop in pairwise(found.offsets.tolist())]


def as_set(found: Ids) -> set[tuple[int, ...]]:
    memory.check_room("r", len(found), _PEAK_BYTES["set"])
    return set(zip(*found.T.tolist(), strict=True))


def close_pairs(index: Index, radius: float, build: Callable[[Points], Index]) -> Ids:
    """Rows that have had their turn are dropped now and then, so few pairs are found twice."""
    points, first, parts = index.points, 0, [np.empty((0, 2), np.intp)]
    memory.check_balls("r", len(points), len(points), lambda ids: index.count(points[ids], radius))
    for run in batches(len(points), _QUERIES_AT_ONCE):
        if run.start - first >= len(points) / 5:
            first, index = run.start, build(points[run.start :])
        offsets, ids, _ = index.within(points[run], radius, sort=False)
        rows = rows_of(offsets) + (run.start - first)
        kept = np.flatnonzero(rows < ids)
        parts.append(np.stack([rows.take(kept) + first, ids.take(kept) + first], axis=1))
    return np.concatenate(parts)


@_collector_paused()
def as_matrix(found: Within, shape: tuple[int, int], output_type: str) -> Any:
    layout, _, flavour = output_type.partition("_")
    memory.check_room("max_distance", len(found.indices), _PEAK_BYTES[layout])
    rows = rows_of(found.offsets)
    if output_type == "ndarray":
        records = np.empty(len(rows), _RECORD)
        records["i"], records["j"], records["v"] = rows, found.indices, found.distances
        return records
    if output_type == "dict":
        keys = zip(rows.tolist(), found.indices.tolist(), strict=True)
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
    edges, places = np.unique(radii, return_inverse=True)
    dtype = np.intp if mine is None and theirs is None else np.float64
    shells = np.zeros(len(edges), dtype)  # the pairs between each edge and the one before
    if theirs is None:
        inner: Any = 0
        for shell in np.flatnonzero(edges >= 0):
            outer = index.count(points, edges[shell])
            shells[shell] = (outer - inner).sum() if mine is None else (outer - inner) @ mine
            inner = outer
    elif len(edges) and edges[-1] >= 0:
        for run in runs(index.count(points, edges[-1]), _PAIRS_AT_ONCE):
            # Sorted distances are binned four times faster.
            offsets, ids, distances = index.within(points[run], edges[-1], sort=True)
            weights = theirs[ids] if mine is None else theirs[ids] * mine[run][rows_of(offsets)]
            shells += np.bincount(np.searchsorted(edges, distances), weights, len(edges))
    if cumulative:
        return shells.cumsum()[places]
    return np.where(np.diff(places, prepend=-1) > 0, shells[places], 0)


def checked_weights(values: Any, size: int) -> Floats | None:
    if values is None:
        return None
    weights = checks.floats(values, "weights").astype(np.float64)
    if weights.shape != (size,):
        raise ValueError(f"weights must have one number per point ({size}), not {weights.shape}")
    return weights
