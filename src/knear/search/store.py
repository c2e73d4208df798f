"""The one copy of the points that the engines of an index share."""

import os
from functools import cached_property
from threading import RLock
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from knear import checks
from knear.arrays import Ids, Points
from knear.metrics.lp import Lp
from knear.search.groups import Groups
from knear.slicing import CELLS_IN_CACHE, batches

if TYPE_CHECKING:
    from knear.kernels.tree.arrays import TreeArrays


class PointStore:
    """Holds rows until a tree is first needed, and from then on the tree in their place."""

    _tree: "TreeArrays"  # set before the rows are let go, so readers need no lock
    _shown: Any = None
    groups: Groups | None = None

    def __init__(self, rows: Points) -> None:
        self._rows: Points | None = rows
        self._locks: dict[int, RLock] = {}
        self.size, self.dimensions = map(int, rows.shape)
        self.has_tree, self.is_sparse = False, checks.is_sparse(rows)

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.dimensions

    def like(self, rows: Points) -> "PointStore":
        """One for other rows, on the same device."""
        return PointStore(rows)

    def keep_rows(self, copy: bool) -> None:
        """Put the rows in the order that kernels read, and with `copy` in memory of our own."""
        if isinstance(self._rows, np.ndarray) and (copy or not self._rows.flags.c_contiguous):
            self._rows = np.array(self._rows, order="C")

    def keep_tree(self, tree: "TreeArrays") -> None:
        self._tree, self.size, self.has_tree, self._rows = tree, tree.size, True, None

    def tree(self, metric: Lp, workers: int | None) -> "TreeArrays":
        """`metric` guides the build, if there is no tree yet. Any tree serves every metric."""
        from knear.search.tree.building import built_tree  # and so Numba

        with self.lock():
            if not self.has_tree:
                self.keep_tree(built_tree(self.points(), metric, workers, self.groups))
        return self._tree

    def lock(self) -> "RLock":
        """Held to build on these points, so that threads do it once. A forked child has its own."""
        return self._locks.setdefault(os.getpid(), RLock())

    @cached_property
    def positions(self) -> NDArray[np.int32]:
        """Where each id lies in the tree's leaves."""
        positions = np.empty(self.size, np.int32)
        positions[self._tree.ids.ravel()[: self.size]] = np.arange(self.size, dtype=np.int32)
        return positions

    def points(self, ids: Ids | slice | None = None) -> Points:
        if (rows := self._rows) is not None:
            return rows if ids is None else rows[ids]
        if ids is None:
            return self.in_leaves(slice(None)).take(self.positions, 0)
        leaves = self._leaves()
        leaf, lane = np.divmod(self.positions[ids], leaves.shape[2])
        return leaves[leaf, :, lane]

    def in_leaves(self, leaves: slice) -> Points:
        """The points of these leaves of the tree, by position. Copies may fill the last leaf."""
        return self._leaves()[leaves].transpose(0, 2, 1).reshape(-1, self.dimensions)

    def equals(self, rows: Points) -> bool:
        """Whether these rows, of the points' shape, are the very points."""
        parts = batches(self.size, CELLS_IN_CACHE // self.dimensions)
        return all((rows[at] == self.points(at)).all() for at in parts)

    def as_given(self, ids: Ids | None = None) -> Points:
        """`points`, on the device where the caller had them."""
        return self.points(ids)

    def read_only(self) -> Points:
        """All the points for a caller, who may fetch them once for each row of a loop."""
        if self._shown is None:
            self._shown = self.points().copy() if self.is_sparse else self.points().view()
            (self._shown.data if self.is_sparse else self._shown).flags.writeable = False
        return cast(Points, self._shown if self.is_sparse else self._shown.view())

    def arrays(self) -> dict[str, NDArray[np.generic]]:
        """What a file holds. Boxes are made anew, so that they cannot disagree with the leaves."""
        if self.is_sparse:
            return {name: getattr(self._rows, name) for name in ("data", "indices", "indptr")}
        if not self.has_tree:
            return {"points": self.points()}
        tree = self._tree
        return {"leaves": self._leaves(), "ids": tree.ids, "splits": tree.splits, "axes": tree.axes}

    def _leaves(self) -> Points:
        """A (leaves, dimensions, lanes) view, without the padding between leaves."""
        count, lanes = self._tree.ids.shape
        rows: Points = self._tree.leaves.reshape(count, -1)[:, : self.dimensions * lanes]
        return rows.reshape(count, self.dimensions, lanes)
