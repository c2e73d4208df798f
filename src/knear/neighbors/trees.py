"""scikit-learn's `BallTree` and `KDTree`, as two names for one `Index`."""

from typing import Any, ClassVar, NoReturn

import numpy as np
import sklearn.neighbors
from numpy.typing import ArrayLike

from knear import checks
from knear.arrays import Floats, Ids, Points
from knear.estimators import NearestNeighbors
from knear.estimators.base import MetricLike
from knear.estimators.docstrings import Documented
from knear.estimators.queries import Ragged


class _TreeBase(Documented):
    valid_metrics: ClassVar[list[str]]

    def __init__(
        self,
        X: ArrayLike,
        leaf_size: int = 40,
        metric: MetricLike = "minkowski",
        sample_weight: ArrayLike | None = None,
        *,
        n_jobs: int | None = None,
        **kwargs: Any,
    ) -> None:
        p = kwargs.pop("p", 2) if metric in ("minkowski", "p") else None
        self._search = NearestNeighbors(
            leaf_size=leaf_size, metric=metric, p=p, metric_params=kwargs, n_jobs=n_jobs
        ).fit(checks.table(X, "X"))
        self.sample_weight = sample_weight

    @property
    def data(self) -> Points:
        """The stored points, read-only."""
        return self._search._index.points

    def query(
        self,
        X: ArrayLike,
        k: int = 1,
        return_distance: bool = True,
        dualtree: bool = False,
        breadth_first: bool = False,
        sort_results: bool = True,
    ) -> tuple[Floats, Ids] | Ids:
        """Find each query's k nearest points.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The queries.
        k : int, default=1
            How many neighbours to find.
        {return_distance}
        dualtree, breadth_first, sort_results : bool
            Ignored: the answer is the same either way, and is always sorted.

        Returns
        -------
        distances : ndarray of shape (n_queries, k)
            Nearest first. Only with `return_distance`.
        indices : ndarray of shape (n_queries, k)
            The neighbours' row numbers. Equal distances are in row order.

        Examples
        --------
        >>> BallTree([[0], [3], [4]]).query([[5]], k=2)
        (array([[1., 2.]]), array([[2, 1]]))
        """
        return self._search.kneighbors(checks.table(X, "X"), k, return_distance)

    def query_radius(
        self,
        X: ArrayLike,
        r: ArrayLike,
        return_distance: bool = False,
        count_only: bool = False,
        sort_results: bool = False,
    ) -> Ragged | tuple[Ragged, Ragged] | Ids:
        """Find the points within a radius of each query.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The queries.
        r : float or array-like of shape (n_queries,)
            A point at exactly this distance counts.
        return_distance : bool, default=False
            Whether to return the distances too.
        count_only : bool, default=False
            Whether to return just the number of points.
        sort_results : bool, default=False
            Whether to list the nearest first, and not in row order. It needs `return_distance`.

        Returns
        -------
        indices : ndarray of shape (n_queries,)
            An array of row numbers for each query, or with `count_only` their number.
        distances : ndarray of shape (n_queries,)
            An array for each query. Only with `return_distance`.

        Examples
        --------
        >>> BallTree([[0], [3], [4]]).query_radius([[5], [-9]], r=2).tolist()
        [array([1, 2]), array([], dtype=int64)]
        """
        if count_only and return_distance:
            raise ValueError("count_only and return_distance cannot both be True")
        queries, radius = checks.table(X, "X"), np.reshape(r, ()) if np.size(r) == 1 else r
        if count_only and not sort_results:
            return self._search._index.count(queries, radius)
        found = self._search.radius_neighbors(queries, radius, return_distance, sort_results)
        return found[::-1] if return_distance else found

    def two_point_correlation(self, X: ArrayLike, r: ArrayLike, dualtree: bool = False) -> Ids:
        """Count the pairs of a query and a stored point within each of several distances.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The queries.
        r : float or array-like of shape (n_radii,)
            The distances. A pair at exactly one of them counts.
        dualtree : bool, default=False
            Ignored: the answer is the same either way.

        Returns
        -------
        ndarray of shape (n_radii,)
            The number of pairs for each distance.

        Examples
        --------
        >>> BallTree([[0], [3], [4]]).two_point_correlation([[5], [1]], r=[1, 2])
        array([2, 4])
        """
        if np.ndim(r) > 1:
            raise ValueError(f"r must be one number or a list of them, not of shape {np.shape(r)}")
        index, queries = self._search._index, checks.table(X, "X")
        return np.array([index.count(queries, each).sum() for each in np.atleast_1d(r)], np.int64)

    def __getattr__(self, name: str) -> NoReturn:
        kind = type(self).__name__
        hint = f": for density estimates, use sklearn.neighbors.{kind} or KernelDensity"
        raise AttributeError(
            f"{kind!r} object has no attribute {name!r}" + hint * (name == "kernel_density")
        )


class BallTree(_TreeBase):
    """Exact searches under any metric, with the interface of `sklearn.neighbors.BallTree`.

    Parameters
    ----------
    {tree}

    Attributes
    ----------
    data : ndarray of shape (n_samples, n_features)
        A read-only copy of the points.

    Examples
    --------
    >>> cities = np.radians([[51.5, -0.1], [48.9, 2.4], [40.7, -74.0]])
    >>> angles, rows = BallTree(cities, metric="haversine").query(np.radians([[52.5, 13.4]]))
    >>> rows.item(), round(6371 * angles.item())
    (1, 871)
    """

    valid_metrics = sklearn.neighbors.BallTree.valid_metrics


class KDTree(_TreeBase):
    """Exact searches, with the interface of `sklearn.neighbors.KDTree`. `knear.KDTree` is SciPy's.

    Parameters
    ----------
    {tree}

    Attributes
    ----------
    data : ndarray of shape (n_samples, n_features)
        A read-only copy of the points.

    Examples
    --------
    >>> KDTree([[0, 0], [3, 4]], metric="manhattan").query([[3, 3]])
    (array([[1.]]), array([[1]]))
    """

    valid_metrics = sklearn.neighbors.KDTree.valid_metrics
