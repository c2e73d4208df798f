"""The one copy of the points that the Lp engines of an index share."""

import os
from collections.abc import Mapping
from functools import cache, cached_property
from importlib import import_module
from threading import RLock
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Ids, Points
from knear.engines.survey import magnitudes
from knear.metrics.lp import Lp

if TYPE_CHECKING:
    from knear.kernels.tree import Tree

TREE_ARRAYS = ("leaves", "ids", "splits", "axes")
CELLS_KEPT_AS_ROWS = 2048  # so few take longer to gather from the leaves than to search


class Store:
    """Holds rows until a tree is first needed, and from then on the tree in their place."""

    def __init__(self, content: "Points | Tree", size: int, dimensions: int) -> None:
        self._content = content  # replaced in one step, so readers need no lock
        self._locks: dict[int, RLock] = {}
        self.size, self.dimensions = size, dimensions
        self.has_tree = not isinstance(content, np.ndarray)
        is_small = size * dimensions <= CELLS_KEPT_AS_ROWS
        self._rows = content if is_small and isinstance(content, np.ndarray) else None

    @classmethod
    def with_tree(cls, points: Points, metric: Lp, workers: int | None) -> "Store":
        return cls(_layout().built_tree(points, metric, workers), *points.shape)

    def tree(self, metric: Lp, workers: int | None) -> "Tree":
        """`metric` guides the build, if there is no tree yet. Any tree serves every metric."""
        if not self.has_tree:
            with self.setting_up():
                if isinstance(rows := self._content, np.ndarray):
                    self._content = _layout().built_tree(rows, metric, workers)
                    self.has_tree = True
        return cast("Tree", self._content)

    def setting_up(self) -> "RLock":
        """Held to build on these points, so that threads do it once. A forked child has its own."""
        return self._locks.setdefault(os.getpid(), RLock())

    @cached_property
    def positions(self) -> NDArray[np.int32]:
        """Where each id lies in the tree's leaves."""
        assert not isinstance(self._content, np.ndarray)
        positions = np.empty(self.size, np.int32)
        positions[self._content.ids.ravel()[: self.size]] = np.arange(self.size, dtype=np.int32)
        return positions

    def points(self, ids: Ids | None = None) -> Points:
        content = self._content if self._rows is None else self._rows
        if isinstance(content, np.ndarray):
            return content if ids is None else content[ids]
        leaves = _leaves(content)
        if ids is None:
            rows = leaves.transpose(0, 2, 1).reshape(-1, self.dimensions)
            return rows.take(self.positions, axis=0)
        leaf, lane = np.divmod(self.positions[ids], leaves.shape[2])
        return leaves[leaf, :, lane]

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Boxes are left out: rebuilt from the leaves, they cannot disagree with them."""
        content = self._content
        if isinstance(content, np.ndarray):
            return {"points": content}
        return {name: getattr(content, name) for name in TREE_ARRAYS} | {"leaves": _leaves(content)}

    @classmethod
    def restore(cls, arrays: Mapping[str, NDArray[Any]]) -> "Store":
        if "points" in arrays:
            points = arrays["points"]
            _require(
                points.ndim == 2
                and (points.shape[1] > 0 or not len(points))
                and _are_coordinates(points)
            )
            return cls(np.ascontiguousarray(points), *points.shape)
        from knear.kernels.tree import LEAF, SPARE_ID

        _require(all(name in arrays for name in TREE_ARRAYS))
        leaves, ids, splits, axes = (np.ascontiguousarray(arrays[name]) for name in TREE_ARRAYS)
        _require(leaves.ndim == 3 and leaves.size > 0 and _are_coordinates(leaves))
        count, dimensions, lanes = leaves.shape
        _require(ids.shape == (count, lanes) == (count, LEAF) and splits.dtype == leaves.dtype)
        _require(splits.shape == axes.shape == (1 << (count - 1).bit_length(),))
        _require(ids.dtype == axes.dtype == np.int32 and 0 <= axes.min() <= axes.max() < dimensions)
        flat = ids.ravel()
        size = int(np.count_nonzero(flat != SPARE_ID))
        _require(flat.size - LEAF < size and flat[:size].min() >= 0 and flat[:size].max() < size)
        seen = np.zeros(size, bool)
        seen[flat[:size]] = True
        _require(bool(seen.all()))
        tree = _layout().unboxed_tree(size, dimensions, leaves, ids, splits, axes)
        return cls(_layout().wrapped(tree), size, dimensions)


@cache
def _layout() -> ModuleType:
    return import_module("knear.engines.layout")  # and so Numba


def _leaves(tree: "Tree") -> Points:
    """A (leaves, dimensions, lanes) view, without the padding between leaves."""
    count, lanes = tree.ids.shape
    rows: Points = tree.leaves.reshape(count, -1)[:, : tree.dimensions * lanes]
    return rows.reshape(count, tree.dimensions, lanes)


def _are_coordinates(values: NDArray[Any]) -> bool:
    return values.dtype in (np.float32, np.float64) and magnitudes(values)[1] < np.inf


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError("its arrays do not form an index")
