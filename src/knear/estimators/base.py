"""What all of the estimators share: checking input, and scikit-learn's two kinds of query."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, MultiOutputMixin
from sklearn.neighbors import BallTree, KDTree
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from knear.engines.protocol import Ids, Nearest, Within
from knear.estimators import parameters
from knear.index import Index
from knear.learn.search import too_few_known


class Estimator(MultiOutputMixin, BaseEstimator):
    """Keeps parameters, and tells scikit-learn what input the `metric` takes."""

    metric: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        return tags

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Stores a constructor's `locals()`, as scikit-learn requires."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})


class Neighbors(Estimator):
    """An estimator that searches the points given to `fit`."""

    _index: Index

    def __sklearn_is_fitted__(self) -> bool:
        return "n_samples_fit_" in vars(self)

    def _training_data(self, X: Any, y: Any = "no_validation", **checks: Any) -> Any:
        """Checked X, or X and y. The estimator is unfitted until `n_samples_fit_` is set anew."""
        parameters.check_all(self)
        self.__dict__.pop("n_samples_fit_", None)
        self.effective_metric_, self.effective_metric_params_ = parameters.effective_metric(self)
        if isinstance(X, Neighbors):
            X = X._fitted_points()
        elif isinstance(X, BallTree | KDTree):
            X = np.asarray(X.data)
        return self._validated(X, y, **checks)

    def _queries(self, X: Any) -> Any:
        """Checked queries. None stays None."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        # scikit-learn's checks take several times as long as a small search. `Index` has its own.
        X = np.asarray(X) if type(X) is list else X
        plain = (
            type(X) is np.ndarray
            and X.dtype.kind in "biuf"
            and "feature_names_in_" not in vars(self)
        )
        if X is None or (plain and X.size and X.shape[1:] == (self.n_features_in_,)):
            return X
        return self._validated(X, reset=False)

    def _validated(self, X: Any, y: Any = "no_validation", **checks: Any) -> Any:
        if self.metric == "precomputed":
            _check_distances(X)
        checks["ensure_all_finite"] = "allow-nan" if self.metric == "nan_euclidean" else True
        return validate_data(self, X, y, accept_sparse="csr", **checks)

    def _fitted_points(self) -> Any:
        check_is_fitted(self)
        return self._index.points

    def _graph(self, mode: str, offsets: Ids, ids: Ids, distances: NDArray[Any]) -> Any:
        as_array = get_config().get("sparse_interface") == "sparray"
        values = distances if mode == "distance" else np.ones(len(ids))
        shape = len(offsets) - 1, self.n_samples_fit_
        return (sparse.csr_array if as_array else sparse.csr_matrix)((values, ids, offsets), shape)


class KNeighbors(Neighbors):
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
        parameters.check("mode", mode)
        distances, ids = self._nearest(X, n_neighbors)
        offsets = np.arange(0, ids.size + 1, ids.shape[1])
        return self._graph(mode, offsets, ids.ravel(), distances.ravel())

    def _reach(self, queries: Any, k: Any = None) -> int:
        """The checked number of neighbours."""
        k = self.n_neighbors if k is None else k
        if type(k) is not int or k < 1:
            parameters.check("n_neighbors", k)
        if k > self.n_samples_fit_ - (queries is None):
            raise ValueError(
                f"n_neighbors = {k} is too many for n_samples_fit = {self.n_samples_fit_}"
                + (", as each row leaves itself out" if queries is None else "")
            )
        return int(k)

    def _nearest(self, X: Any, k: Any) -> Nearest:
        queries = self._queries(X)
        k = self._reach(queries, k)
        answer = self._index.nearest(queries, k)
        if answer.indices[:, -1].max() == self.n_samples_fit_:
            raise too_few_known(k)
        return answer


class RadiusNeighbors(Neighbors):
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
        parameters.check("mode", mode)
        return self._graph(mode, *self._within(X, radius, sort_results and mode == "distance"))

    def _within(self, X: Any, radius: Any, sort: bool) -> Within:
        queries = self._queries(X)
        return self._index.within(queries, self.radius if radius is None else radius, sort=sort)


def _check_distances(X: Any) -> None:
    if sparse.issparse(X) and X.format in ("bsr", "dia", "dok"):
        raise TypeError(
            f"Sparse matrix in {X.format!r} format cannot tell a distance of zero from an "
            "unknown one. Pass precomputed distances as CSR, CSC, COO or LIL"
        )
    check_array(X, "csr", ensure_non_negative=True, input_name="precomputed distance matrix")


def _ragged(values: NDArray[Any], offsets: Ids) -> NDArray[Any]:
    parts = (values[start:stop] for start, stop in pairwise(offsets.tolist()))
    return np.fromiter(parts, object, len(offsets) - 1)
