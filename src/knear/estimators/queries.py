"""scikit-learn's two kinds of query: for a number of neighbours, and within a radius."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config

from knear.arrays import Ids
from knear.estimators import parameters
from knear.estimators.base import NeighborsEstimator
from knear.learn.search import refuse_padding
from knear.search.protocol import Nearest, Within


class KNeighbors(NeighborsEstimator):
    """Queries for a number of neighbours."""

    n_neighbors: Any

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """(distances, row numbers) of each query's nearest training rows, or just the latter.

        Equal distances are in row order. With no `X`, each training row's neighbours but itself.
        """
        distances, ids = self._nearest(X, n_neighbors)
        return (distances, ids) if return_distance else ids

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a CSR matrix of ones or of distances, each row nearest first."""
        return graph(self._nearest_flat(X, n_neighbors), mode, self.n_samples_fit_)

    def _nearest_flat(self, X: Any, k: int | None) -> Within:
        distances, ids = self._nearest(X, k)
        return Within(np.arange(0, ids.size + 1, ids.shape[1]), ids.ravel(), distances.ravel())

    def _reach(self, queries: Any, k: Any = None, rows: int | None = None) -> int:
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
        found = self._index.nearest(queries, self._reach(queries, k))
        refuse_padding(found.indices, self.n_samples_fit_)
        return found


class RadiusNeighbors(NeighborsEstimator):
    """Queries for the neighbours within a distance."""

    radius: Any

    def radius_neighbors(
        self,
        X: Any = None,
        radius: Any = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """(distances, row numbers) of the training rows within `radius`, or just the latter.

        Each is an array of one array for each query: in row order, or with `sort_results`
        nearest first. With no `X`, each training row's neighbours but itself.
        """
        if sort_results and not return_distance:
            raise ValueError("return_distance must be True when sort_results is")
        offsets, ids, distances = self._within(X, radius, sort_results)
        if return_distance:
            return _ragged(distances, offsets), _ragged(ids, offsets)
        return _ragged(ids, offsets)

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: Any = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """`radius_neighbors` as a CSR matrix of ones or of distances."""
        found = self._within(X, radius, sort_results and mode == "distance")
        return graph(found, mode, self.n_samples_fit_)

    def _within(self, X: Any, radius: Any, sort: bool) -> Within:
        queries = self._queries(X)
        return self._index.within(queries, self.radius if radius is None else radius, sort=sort)


def graph(found: Within, mode: str, columns: int) -> Any:
    parameters.check("mode", mode)
    offsets, ids, distances = found
    as_array = get_config().get("sparse_interface") == "sparray"
    values = distances if mode == "distance" else np.ones(len(ids))
    shape = len(offsets) - 1, columns
    return (sparse.csr_array if as_array else sparse.csr_matrix)((values, ids, offsets), shape)


def _ragged(values: NDArray[Any], offsets: Ids) -> NDArray[Any]:
    parts = (values[start:stop] for start, stop in pairwise(offsets.tolist()))
    return np.fromiter(parts, object, len(offsets) - 1)
