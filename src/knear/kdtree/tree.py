"""SciPy's arguments, shapes and return types."""

from functools import cached_property
from math import inf, nextafter
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import NDArray

from knear import checks
from knear.index import Index
from knear.kdtree import pairs
from knear.kdtree.nodes import FromNodes, as_attribute, scipy_class


class cKDTree:
    """A drop-in for `scipy.spatial.cKDTree`. Answers are exact, with ties in row order.

    `leafsize`, `compact_nodes`, `balanced_tree` and each method's `eps` affect no search.

    >>> cKDTree([[0, 0], [3, 4], [6, 8]]).query([3, 5])
    (1.0, 1)
    """

    _scalar_id: Any = int
    tree, size, indices = FromNodes(), FromNodes(), FromNodes()

    def __init__(
        self,
        data: Any,
        leafsize: int = 16,
        compact_nodes: bool = True,
        copy_data: bool = False,
        balanced_tree: bool = True,
        boxsize: Any = None,
    ) -> None:
        if leafsize < 1:
            raise ValueError(f"leafsize must be at least 1, not {leafsize}")
        points = checks.table(_real(data), "data")
        try:
            self._base = Index(points, boxsize=boxsize)
        except ValueError:
            checks.finite(points, "data")  # to call a faulty argument by SciPy's name for it
            raise
        self._variants: dict[tuple[float, int | None], Index] = {}
        self._shaping = {"compact_nodes": compact_nodes, "balanced_tree": balanced_tree}
        self.data = as_attribute(np.array(points, np.float64, copy=copy_data or None, order="C"))
        self._leafsize, self.boxsize = int(leafsize), None
        if boxsize is not None:
            self.boxsize = as_attribute(np.full(self.m, boxsize, np.float64))
            is_periodic = (self.boxsize > 0) & (self.boxsize < np.inf)
            outside = ((self.data < 0) | (self.data >= self.boxsize)) & is_periodic
            if outside.any():
                raise ValueError(f"data row {np.argwhere(outside)[0, 0]} is outside [0, boxsize)")

    @property
    def n(self) -> int:
        return self._base.size

    @property
    def m(self) -> int:
        return self._base.dimensions

    @property
    def leafsize(self) -> int:
        return self._leafsize

    @cached_property
    def mins(self) -> NDArray[np.float64]:
        return as_attribute(self._points.min(axis=0) if self.n else np.zeros(self.m))

    @cached_property
    def maxes(self) -> NDArray[np.float64]:
        return as_attribute(self._points.max(axis=0) if self.n else np.zeros(self.m))

    def query(
        self,
        x: Any,
        k: Any = 1,
        eps: float = 0.0,
        p: float = 2.0,
        distance_upper_bound: float = inf,
        workers: int | None = 1,
    ) -> tuple[Any, Any]:
        """The distances and rows of the `k` nearest points, or of the ranks that `k` lists.

        A missing neighbour is (inf, n), and `distance_upper_bound` is strict.
        """
        ranks = None if type(k) is int and k > 0 else _ranks(k)
        x, limit = _real(x), distance_upper_bound
        if limit != inf:
            limit = float(checks.nonnegative(limit, "distance_upper_bound", 1, "call"))
            limit = nextafter(limit, 0)
        distances, ids = self._index(p, workers).nearest(
            self._rows(x), k if ranks is None else int(ranks.max()), max_distance=limit
        )
        if distance_upper_bound == 0:
            distances[:], ids[:] = np.inf, self.n
        shape = x.shape[:-1]
        if ranks is not None and np.ndim(k):
            distances, ids = distances[:, ranks - 1], ids[:, ranks - 1]
            shape += ranks.shape
        elif k != 1 and x.ndim == 2:
            return distances, ids
        elif k != 1:
            shape += distances.shape[1:]
        elif not shape:
            return distances.item(), self._scalar_id(ids.item())
        return distances.reshape(shape), ids.reshape(shape)

    def query_ball_point(
        self,
        x: Any,
        r: Any,
        p: float = 2.0,
        eps: float = 0.0,
        workers: int | None = 1,
        return_sorted: bool | None = None,
        return_length: bool = False,
    ) -> Any:
        """For each point of `x`, the sorted list of rows within `r`, or its length."""
        x, index = _real(x), self._index(p, workers)
        if isinstance(r, float) and x.shape == (index.dimensions,) and not return_length:
            return index.ids_within(x, r)
        shape, rows = x.shape[:-1], self._rows(x)
        if not isinstance(r, (float, int)):
            radii = np.broadcast_to(checks.floats(r, "r"), shape)
            r = radii.ravel() if shape else radii.item()
        if return_length:
            return index.count(rows, r).reshape(shape)[()]
        if not shape:
            return index.ids_within(rows, r)
        found = index.within(rows, r, sort=False)
        return np.fromiter(pairs.as_lists(found), object, len(rows)).reshape(shape)

    def query_ball_tree(
        self, other: "cKDTree", r: float, p: float = 2.0, eps: float = 0.0
    ) -> list[list[int]]:
        """For each point of this tree, the sorted list of `other`'s rows within `r`."""
        return pairs.as_lists(self._partner(other, p).within(self._points, r, sort=False))

    def query_pairs(
        self, r: float, p: float = 2.0, eps: float = 0.0, output_type: str = "set"
    ) -> Any:
        """Every pair of rows i < j within `r`, as a "set" of tuples or an "ndarray"."""
        checks.choice(output_type, "output_type", ("set", "ndarray"))
        found = self._index(p, None).pairs(float(r))
        return found if output_type == "ndarray" else pairs.as_set(found)

    def count_neighbors(
        self, other: "cKDTree", r: Any, p: float = 2.0, weights: Any = None, cumulative: bool = True
    ) -> Any:
        """How many pairs, one point from each tree, lie within each radius in `r`.

        `weights` is a pair of arrays or Nones, or one array if `other` is this tree. Unless
        `cumulative`, each count leaves out the pairs within the radius before it.
        """
        partner, radii = self._partner(other, p), checks.floats(r, "r").astype(np.float64)
        if radii.ndim > 1 or np.isnan(radii).any():
            raise ValueError("r must be one number or a one-dimensional array, without NaN")
        if not cumulative and (radii.ravel()[1:] < radii.ravel()[:-1]).any():
            raise ValueError("r must not decrease when cumulative is False")
        if not isinstance(weights, tuple):
            if weights is not None and other is not self:
                raise ValueError("weights must be a tuple of two when the trees differ")
            weights = weights, weights
        mine, theirs = map(pairs.checked_weights, weights, (self.n, other.n))
        # Either side can be the queries: best the weighted one, or else the smaller.
        if (mine is None, self.n) <= (theirs is None, other.n):
            sides = self._points, mine, partner, theirs
        else:
            sides = other._points, theirs, self._index(p, None), mine
        counts = pairs.count(*sides, radii.ravel(), cumulative)
        if radii.ndim:
            return counts
        return counts[0] if counts.dtype == float else counts.item()

    def sparse_distance_matrix(
        self, other: "cKDTree", max_distance: float, p: float = 2.0, output_type: str = "dok_matrix"
    ) -> Any:
        """The distances up to `max_distance` from this tree's rows to `other`'s.

        `output_type` is "dok_matrix", "coo_matrix", "dok_array", "coo_array", "dict" or "ndarray".
        """
        checks.choice(output_type, "output_type", pairs.MATRIX_TYPES)
        found = self._partner(other, p).within(self._points, max_distance, sort=False)
        return pairs.as_matrix(found, (self.n, other.n), output_type)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k != "_nodes"} | {"_variants": {}}

    @property
    def _points(self) -> Any:
        """The points as built, whatever has happened to `data` since."""
        return self._base.points

    @cached_property
    def _nodes(self) -> Any:
        kind = scipy_class("KDTree" if isinstance(self, KDTree) else "cKDTree")
        return kind(self._points, self.leafsize, boxsize=self.boxsize, **self._shaping)

    def _index(self, p: Any, workers: int | None) -> Index:
        try:
            return self._variants[p, workers]
        except (KeyError, TypeError):
            p = p.item() if type(p) is ndarray else p
        index = self._base.with_workers(workers)
        is_usual = type(p) is float and p == 2
        return self._variants.setdefault((p, workers), index if is_usual else index.with_p(p))

    def _partner(self, other: "cKDTree", p: float) -> Index:
        if not isinstance(other, cKDTree):
            raise TypeError(f"other must be a knear.KDTree or knear.cKDTree, not {type(other)}")
        if other.m != self.m:
            raise ValueError(f"other has {other.m} dimensions, but this tree has {self.m}")
        if self.boxsize is not other.boxsize and np.any(self.boxsize != other.boxsize):
            return Index(other._points, p=p, boxsize=self.boxsize)  # as in SciPy, our box decides
        return other._index(p, None)

    def _rows(self, x: NDArray[Any]) -> NDArray[Any]:
        if (x.shape[-1] if x.ndim else 1) != self.m:
            raise ValueError(f"x must hold vectors of length {self.m}, but has shape {x.shape}")
        return x if x.ndim in (1, 2) else x.reshape(-1, self.m)


class KDTree(cKDTree):
    """A drop-in for `scipy.spatial.KDTree`, with the methods of `cKDTree`.

    >>> KDTree([[0, 0], [3, 4], [6, 8]]).query_ball_point([0, 0], r=5)
    [0, 1]
    """

    _scalar_id = np.intp
    node, innernode, leafnode = FromNodes(), FromNodes(), FromNodes()

    def __init__(
        self,
        data: Any,
        leafsize: int = 10,
        compact_nodes: bool = True,
        copy_data: bool = False,
        balanced_tree: bool = True,
        boxsize: Any = None,
    ) -> None:
        super().__init__(data, leafsize, compact_nodes, copy_data, balanced_tree, boxsize)


def _real(values: Any) -> NDArray[Any]:
    array = values if type(values) is ndarray else checks.as_array(values, "coordinates")
    if array.dtype.kind == "c":
        raise TypeError("a kd-tree cannot search complex data")
    return array


def _ranks(k: Any) -> NDArray[np.int64]:
    ranks = np.atleast_1d(k)
    is_list = ranks.dtype.kind in "biuf" and ranks.ndim == 1 and len(ranks) > 0
    if not (is_list and ((ranks == np.floor(ranks)) & (ranks >= 1) & (ranks < 2.0**62)).all()):
        raise ValueError(f"k must be an integer or a list of integers from 1 up, not {k!r}")
    return ranks.astype(np.int64)
