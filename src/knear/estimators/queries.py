"""scikit-learn's two kinds of query: for a number of neighbours, and within a radius."""

from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn import get_config

from knear.arrays import Floats, Ids
from knear.estimators import parameters
from knear.estimators.base import NeighborsEstimator
from knear.learn.search import refuse_padding
from knear.search.protocol import Nearest, Within

SparseGraph: TypeAlias = sparse.csr_matrix | sparse.csr_array  # as scikit-learn is configured
Ragged = NDArray[np.object_]  # an array for each query


class KNeighbors(NeighborsEstimator):
    """Queries for a number of neighbours."""

    n_neighbors: Any

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> tuple[Floats, Ids] | Ids:
        """Find each query's nearest training rows.

        Parameters
        ----------
        {queries}
        {k}
        {return_distance}

        Returns
        -------
        {nearest}

        Examples
        --------
        >>> from knear import NearestNeighbors
        >>> search = NearestNeighbors(n_neighbors=2, radius=2).fit([[0], [3], [4]])
        >>> search.kneighbors([[5]])
        (array([[1., 2.]]), array([[2, 1]]))
        """
        distances, ids = self._nearest(X, n_neighbors)
        return (distances, ids) if return_distance else ids

    def kneighbors_graph(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> SparseGraph:
        """Give `kneighbors` as a graph, with each row nearest first.

        Parameters
        ----------
        {queries}
        {k}
        {graph mode}

        Returns
        -------
        {graph}

        Examples
        --------
        >>> from knear import NearestNeighbors
        >>> search = NearestNeighbors(n_neighbors=2, radius=2).fit([[0], [3], [4]])
        >>> search.kneighbors_graph([[5]]).toarray()
        array([[0., 1., 1.]])
        """
        return graph(self._nearest_flat(X, n_neighbors), mode, self.n_samples_fit_)

    def _nearest_flat(self, X: Any, k: int | None) -> Within:
        distances, ids = self._nearest(X, k)
        return Within(np.arange(0, ids.size + 1, ids.shape[1]), ids.ravel(), distances.ravel())

    def _checked_k(self, queries: Any, k: Any = None, rows: int | None = None) -> int:
        """The checked number of neighbours. Weighted samples count as so many `rows`."""
        k = self.n_neighbors if k is None else k
        if type(k) is not int or k < 1:
            parameters.check("n_neighbors", k)
        if k > (rows := rows or self.n_samples_fit_) - (queries is None):
            raise ValueError(
                f"n_neighbors = {k} is too many for n_samples_fit = {rows}"
                + (", as each row leaves itself out" if queries is None else "")
            )
        return int(k)

    def _nearest(self, X: Any, k: Any) -> Nearest:
        queries = self._queries(X)
        found = self._index.nearest(queries, self._checked_k(queries, k))
        refuse_padding(found.indices, self.n_samples_fit_)
        return found


class RadiusNeighbors(NeighborsEstimator):
    """Queries for the neighbours within a distance."""

    radius: Any

    def radius_neighbors(
        self,
        X: ArrayLike | None = None,
        radius: ArrayLike | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> tuple[Ragged, Ragged] | Ragged:
        """Find the training rows within a radius of each query.

        Parameters
        ----------
        {queries}
        {own radius}
        {return_distance}
        sort_results : bool, default=False
            Whether to list the nearest first, and not in row order. It needs `return_distance`.

        Returns
        -------
        distances : ndarray of shape (n_queries,)
            An array for each query. Only with `return_distance`.
        indices : ndarray of shape (n_queries,)
            An array of row numbers for each query.

        Examples
        --------
        >>> from knear import NearestNeighbors
        >>> search = NearestNeighbors(n_neighbors=2, radius=2).fit([[0], [3], [4]])
        >>> search.radius_neighbors([[5]], return_distance=False)[0]
        array([1, 2])
        """
        if sort_results and not return_distance:
            raise ValueError("return_distance must be True when sort_results is")
        offsets, ids, distances = self._within(X, radius, sort_results)
        if return_distance:
            return ragged(distances, offsets), ragged(ids, offsets)
        return ragged(ids, offsets)

    def radius_neighbors_graph(
        self,
        X: ArrayLike | None = None,
        radius: ArrayLike | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> SparseGraph:
        """Give `radius_neighbors` as a graph.

        Parameters
        ----------
        {queries}
        {own radius}
        {graph mode}
        sort_results : bool, default=False
            Whether to list the nearest first, and not in row order. It needs mode "distance".

        Returns
        -------
        {graph}

        Examples
        --------
        >>> from knear import NearestNeighbors
        >>> search = NearestNeighbors(n_neighbors=2, radius=2).fit([[0], [3], [4]])
        >>> search.radius_neighbors_graph([[5]], mode="distance").toarray()
        array([[0., 2., 1.]])
        """
        found = self._within(X, radius, sort_results and mode == "distance")
        return graph(found, mode, self.n_samples_fit_)

    def _within(self, X: Any, radius: Any, sort: bool) -> Within:
        queries = self._queries(X)
        return self._index.within(queries, self.radius if radius is None else radius, sort=sort)


def graph(found: Within, mode: str, columns: int) -> SparseGraph:
    parameters.check("mode", mode)
    offsets, ids, distances = found
    as_array = get_config().get("sparse_interface") == "sparray"
    values = distances if mode == "distance" else np.ones(len(ids))
    shape = len(offsets) - 1, columns
    return (sparse.csr_array if as_array else sparse.csr_matrix)((values, ids, offsets), shape)


def ragged(values: NDArray[Any], offsets: Ids) -> Ragged:
    parts = (values[start:stop] for start, stop in pairwise(offsets.tolist()))
    return np.fromiter(parts, object, len(offsets) - 1)
