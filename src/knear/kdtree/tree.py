"""SciPy's arguments, shapes and return types."""

from collections.abc import Sequence
from functools import cached_property
from math import inf, nextafter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from knear import checks
from knear.arrays import Floats, Ids, Points
from knear.index import Index
from knear.kdtree import pairs
from knear.kdtree.nodes import FromNodes, as_attribute, scipy_class

_Weights = tuple[ArrayLike | None, ArrayLike | None] | ArrayLike | None


class cKDTree:
    """A drop-in for `scipy.spatial.cKDTree`. Answers are exact, with ties in row order.

    Parameters
    ----------
    data : array-like of shape (n, m)
        The points. A point is known by its row.
    leafsize, compact_nodes, balanced_tree : int, bool, bool
        They shape the tree that `tree`, `size` and `indices` show, and affect no search.
    copy_data : bool, default=False
        Whether the attribute `data` must be a copy. The search always has its own.
    boxsize : float or array-like of shape (m,), optional
        The period of each axis, for space that wraps around. Points must lie in [0, boxsize).

    Attributes
    ----------
    data, n, m, leafsize, boxsize, mins, maxes, tree, size, indices
        As in SciPy.

    Examples
    --------
    >>> cKDTree([[0, 0], [3, 4], [6, 8]]).query([3, 5])
    (1.0, 1)
    """

    _scalar_id: Any = int
    tree, size, indices = FromNodes(), FromNodes(), FromNodes()

    def __init__(
        self,
        data: ArrayLike,
        leafsize: int = 16,
        compact_nodes: bool = True,
        copy_data: bool = False,
        balanced_tree: bool = True,
        boxsize: ArrayLike | None = None,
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
        self._leafsize = int(leafsize)
        self.boxsize: Floats | None = None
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
    def mins(self) -> Floats:
        return as_attribute(self._points.min(axis=0) if self.n else np.zeros(self.m))

    @cached_property
    def maxes(self) -> Floats:
        return as_attribute(self._points.max(axis=0) if self.n else np.zeros(self.m))

    def query(
        self,
        x: ArrayLike,
        k: int | Sequence[int] | NDArray[np.integer] = 1,
        eps: float = 0.0,
        p: float = 2.0,
        distance_upper_bound: float = inf,
        workers: int | None = 1,
    ) -> tuple[Floats | float, Ids | int]:
        """Find the nearest points to each query.

        Parameters
        ----------
        x : array-like of shape (..., m)
            One query, or an array of them.
        k : int or sequence of int, default=1
            How many neighbours to find, or which ranks, counted from 1.
        eps : float, default=0
            Ignored: answers are exact.
        p : float, default=2
            The order of the Minkowski distance, from 1 to infinity.
        distance_upper_bound : float, default=inf
            Only points strictly nearer than this are found.
        workers : int, default=1
            The number of threads, or -1 for every core.

        Returns
        -------
        distances, rows : ndarray of shape (..., k)
            Nearest first. A missing neighbour is (inf, n). With `k=1` there is no last axis, so
            one query gives two numbers.

        Examples
        --------
        >>> cKDTree([[0, 0], [3, 4], [6, 8]]).query([3, 4], k=2)
        (array([0., 5.]), array([1, 0]))
        """
        last = k if type(k) is int and k > 0 else int(_ranks(k).max())
        x, limit = _real(x), distance_upper_bound
        if limit != inf:
            limit = float(checks.nonnegative(limit, "distance_upper_bound", 1, "call"))
            limit = nextafter(limit, 0)
        distances, ids = self._index(p, workers).nearest(self._rows(x), last, max_distance=limit)
        if distance_upper_bound == 0:
            distances[:], ids[:] = np.inf, self.n
        if type(k) is not int and np.ndim(k):
            distances, ids = distances[:, _ranks(k) - 1], ids[:, _ranks(k) - 1]
        elif last == 1:
            distances, ids = distances[:, 0], ids[:, 0]
        if shape := x.shape[:-1] + ids.shape[1:]:
            return distances.reshape(shape), ids.reshape(shape)
        return distances.item(), self._scalar_id(ids.item())

    def query_ball_point(
        self,
        x: ArrayLike,
        r: ArrayLike,
        p: float = 2.0,
        eps: float = 0.0,
        workers: int | None = 1,
        return_sorted: bool | None = None,
        return_length: bool = False,
    ) -> list[int] | int | NDArray[Any]:
        """Find the points within a radius of each query.

        Parameters
        ----------
        x : array-like of shape (..., m)
            One query, or an array of them.
        r : float or array-like
            The radius, or one for each query. A point at exactly this distance is within it.
        p : float, default=2
            The order of the Minkowski distance, from 1 to infinity.
        eps : float, default=0
            Ignored: answers are exact.
        workers : int, default=1
            The number of threads, or -1 for every core.
        return_sorted : bool, optional
            Ignored: rows always ascend.
        return_length : bool, default=False
            Whether to count the points and not list them.

        Returns
        -------
        list or ndarray
            For one query, its list of rows or its count. For several, an array of those.

        Examples
        --------
        >>> cKDTree([[0, 0], [3, 4], [6, 8]]).query_ball_point([[0, 0], [9, 9]], r=5).tolist()
        [[0, 1], [2]]
        """
        x, index = _real(x), self._index(p, workers)
        shape, rows = x.shape[:-1], self._rows(x)
        if not isinstance(r, (float, int)):
            r = np.broadcast_to(checks.floats(r, "r"), shape).ravel()
        if return_length:
            return index.count(rows, r).reshape(shape)[()]
        if not shape:
            return index.ids_within(x, r if isinstance(r, (float, int)) else r.item())
        found = index.within(rows, r, sort=False)
        return np.fromiter(pairs.as_lists(found), object, len(rows)).reshape(shape)

    def query_ball_tree(
        self, other: "cKDTree", r: float, p: float = 2.0, eps: float = 0.0
    ) -> list[list[int]]:
        """Find the points of `other` within a radius of each point of this tree.

        Parameters
        ----------
        other : KDTree or cKDTree
            A knear tree of as many dimensions. It may be this one.
        r : float
            The radius. A point at exactly this distance is within it.
        p : float, default=2
            The order of the Minkowski distance, from 1 to infinity.
        eps : float, default=0
            Ignored: answers are exact.

        Returns
        -------
        list of list of int
            For each row of this tree, the ascending rows of `other`.

        Examples
        --------
        >>> cKDTree([[0, 0], [9, 9]]).query_ball_tree(cKDTree([[3, 4], [0, 1]]), r=5)
        [[0, 1], []]
        """
        return pairs.as_lists(self._partner(other, p).within(self._points, r, sort=False))

    def query_pairs(
        self, r: float, p: float = 2.0, eps: float = 0.0, output_type: str = "set"
    ) -> set[tuple[int, int]] | Ids:
        """Find every pair of points within a radius of each other.

        Parameters
        ----------
        r : float
            The radius. A point at exactly this distance is within it.
        p : float, default=2
            The order of the Minkowski distance, from 1 to infinity.
        eps : float, default=0
            Ignored: answers are exact.
        output_type : {"set", "ndarray"}, default="set"
            An array is much quicker to make.

        Returns
        -------
        set of tuple, or ndarray of shape (pairs, 2)
            The rows (i, j) of each pair, with i < j.

        Examples
        --------
        >>> cKDTree([[0, 0], [3, 4], [6, 8]]).query_pairs(5, output_type="ndarray").tolist()
        [[0, 1], [1, 2]]
        """
        checks.choice(output_type, "output_type", ("set", "ndarray"))
        found = self._index(p, None).pairs(float(r))
        return found if output_type == "ndarray" else pairs.as_set(found)

    def count_neighbors(
        self,
        other: "cKDTree",
        r: ArrayLike,
        p: float = 2.0,
        weights: _Weights = None,
        cumulative: bool = True,
    ) -> float | Ids | Floats:
        """Count the pairs, of one point from each tree, that lie within each radius.

        Parameters
        ----------
        other : KDTree or cKDTree
            A knear tree of as many dimensions. It may be this one.
        r : float or array-like of shape (radii,)
            The radii. They must not decrease unless `cumulative`.
        p : float, default=2
            The order of the Minkowski distance, from 1 to infinity.
        weights : tuple of two array-likes, or array-like, optional
            A weight for each point of each tree, or None for all ones. A pair counts as the
            product of its weights. One array will do if `other` is this tree.
        cumulative : bool, default=True
            If False, each count leaves out the pairs within the radius before it.

        Returns
        -------
        int, float or ndarray of shape (radii,)
            The count for each radius, which is a float if there are weights.

        Examples
        --------
        >>> tree = cKDTree([[0, 0], [3, 4], [6, 8]])
        >>> tree.count_neighbors(tree, [1, 5, 10])
        array([3, 7, 9])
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
        counts = pairs.count_shells(*sides, edges := np.sort(radii, axis=None))
        if not radii.ndim:
            return np.float64(counts[0]) if counts.dtype == float else int(counts[0])
        return counts.cumsum()[edges.searchsorted(radii)] if cumulative else counts

    def sparse_distance_matrix(
        self, other: "cKDTree", max_distance: float, p: float = 2.0, output_type: str = "dok_matrix"
    ) -> Any:
        """Measure the short distances from this tree's points to those of `other`.

        Parameters
        ----------
        other : KDTree or cKDTree
            A knear tree of as many dimensions. It may be this one.
        max_distance : float
            Longer distances are left out.
        p : float, default=2
            The order of the Minkowski distance, from 1 to infinity.
        output_type : str, default="dok_matrix"
            "dok_matrix", "coo_matrix", "dok_array", "coo_array", "dict" or "ndarray".

        Returns
        -------
        sparse matrix, dict or ndarray
            The distance `v` from row `i` of this tree to row `j` of `other`: as a SciPy matrix, as
            a dict keyed by (i, j), or as records with those three fields.

        Examples
        --------
        >>> cKDTree([[0, 0], [9, 9]]).sparse_distance_matrix(cKDTree([[3, 4]]), 5, 2, "dict")
        {(0, 0): 5.0}
        """
        checks.choice(output_type, "output_type", pairs.MATRIX_TYPES)
        found = self._partner(other, p).within(self._points, max_distance, sort=False)
        return pairs.as_matrix(found, (self.n, other.n), output_type)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k != "_nodes"} | {"_variants": {}}

    @property
    def _points(self) -> Points:
        """The points as built, whatever has happened to `data` since."""
        return self._base.points

    @cached_property
    def _nodes(self) -> Any:
        kind = scipy_class("KDTree" if isinstance(self, KDTree) else "cKDTree")
        return kind(self._points, self.leafsize, boxsize=self.boxsize, **self._shaping)

    def _index(self, p: float, workers: int | None) -> Index:
        if (key := (float(p), workers)) not in self._variants:
            index = self._base.with_workers(workers)
            self._variants[key] = index if p == 2 else index.with_p(float(p))
        return self._variants[key]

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
    """A drop-in for `scipy.spatial.KDTree`, with the methods and attributes of `cKDTree`.

    Parameters
    ----------
    data : array-like of shape (n, m)
        The points. A point is known by its row.
    leafsize, compact_nodes, balanced_tree : int, bool, bool
        They shape the tree that `tree`, `size` and `indices` show, and affect no search.
    copy_data : bool, default=False
        Whether the attribute `data` must be a copy. The search always has its own.
    boxsize : float or array-like of shape (m,), optional
        The period of each axis, for space that wraps around. Points must lie in [0, boxsize).

    Examples
    --------
    >>> KDTree([[0, 0], [3, 4], [6, 8]]).query_ball_point([0, 0], r=5)
    [0, 1]
    """

    _scalar_id = np.intp
    node, innernode, leafnode = FromNodes(), FromNodes(), FromNodes()

    def __init__(
        self,
        data: ArrayLike,
        leafsize: int = 10,
        compact_nodes: bool = True,
        copy_data: bool = False,
        balanced_tree: bool = True,
        boxsize: ArrayLike | None = None,
    ) -> None:
        super().__init__(data, leafsize, compact_nodes, copy_data, balanced_tree, boxsize)


def _real(values: ArrayLike) -> NDArray[Any]:
    array = checks.as_array(values, "coordinates")
    if array.dtype.kind == "c":
        raise TypeError("a kd-tree cannot search complex data")
    return array


def _ranks(k: ArrayLike) -> Ids:
    ranks = np.atleast_1d(k)
    is_list = ranks.dtype.kind in "biuf" and ranks.ndim == 1 and len(ranks) > 0
    if not (is_list and ((ranks == np.floor(ranks)) & (ranks >= 1) & (ranks < 2.0**62)).all()):
        raise ValueError(f"k must be an integer or a list of integers from 1 up, not {k!r}")
    return ranks.astype(np.int64)
