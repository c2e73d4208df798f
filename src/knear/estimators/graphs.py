"""Neighbours without targets: searches, and the graphs that they make."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from knear.checks import as_array
from knear.estimators import parameters
from knear.estimators.base import Metric, NeighborsEstimator
from knear.estimators.queries import KNeighbors, RadiusNeighbors, graph
from knear.index import Index
from knear.search.protocol import Within


class _Unsupervised(NeighborsEstimator):
    def fit(self, X: Any, y: Any = None) -> Self:
        """Indexes a copy of `X`. `y` is ignored."""
        points = self._training_points(X)
        self._index = Index(points, **parameters.index_options(self, points))
        self.n_samples_fit_ = self._n_features_out = points.shape[0]
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class NearestNeighbors(KNeighbors, RadiusNeighbors, _Unsupervised):
    """Exact neighbour searches, with the parameters of scikit-learn's class of this name.

    >>> NearestNeighbors(n_neighbors=2).fit([[0], [3], [4]]).kneighbors([[5]])
    (array([[1., 2.]]), array([[2, 1]]))
    """

    n_neighbors: int | None = 5
    radius: float | None = 1.0


@dataclass(eq=False, repr=False, kw_only=True)
class KNeighborsTransformer(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, KNeighbors, _Unsupervised
):
    """Turns points into the sparse graph that `metric="precomputed"` estimators take.

    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [3], [4]]).toarray()
    array([[0., 3., 0.],
           [0., 0., 1.],
           [0., 1., 0.]])
    """

    mode: str = "distance"
    n_neighbors: int = 5

    def transform(self, X: Any) -> Any:
        """The graph. Distances come with one more neighbour, since a training row finds itself."""
        found = self._nearest_flat(X, self.n_neighbors + (self.mode == "distance"))
        return graph(_self_first(self, X, found), self.mode, self.n_samples_fit_)


@dataclass(eq=False, repr=False, kw_only=True)
class RadiusNeighborsTransformer(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, RadiusNeighbors, _Unsupervised
):
    """Turns points into a sparse graph of the training rows within `radius`.

    >>> RadiusNeighborsTransformer(radius=1.5).fit_transform([[0], [3], [4]]).indices.tolist()
    [0, 1, 2, 2, 1]
    """

    mode: str = "distance"
    radius: float = 1.0

    def transform(self, X: Any) -> Any:
        """The graph, with distances nearest first."""
        found = self._within(X, None, sort := self.mode == "distance")
        return graph(_self_first(self, X, found) if sort else found, self.mode, self.n_samples_fit_)


def kneighbors_graph(
    X: Any,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: Metric = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """The CSR graph from each row of `X`, or of a fitted estimator, to its nearest rows.

    >>> kneighbors_graph([[0], [3], [4]], 1).indices.tolist()
    [1, 2, 1]
    """
    searcher = _searcher(X, KNeighbors, n_jobs, metric=metric, p=p, metric_params=metric_params)
    points = _own_rows(searcher, include_self, mode)
    found = _self_first(searcher, points, searcher._nearest_flat(points, n_neighbors))
    return graph(found, mode, searcher.n_samples_fit_)


def radius_neighbors_graph(
    X: Any,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: Metric = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """The CSR graph from each row of `X`, or of a fitted estimator, to the rows within `radius`.

    >>> radius_neighbors_graph([[0], [3], [4]], 1.5, include_self=True).indices.tolist()
    [0, 1, 2, 1, 2]
    """
    searcher = _searcher(
        X, RadiusNeighbors, n_jobs, metric=metric, p=p, metric_params=metric_params
    )
    return searcher.radius_neighbors_graph(_own_rows(searcher, include_self, mode), radius, mode)


def _searcher(X: Any, kind: type[NeighborsEstimator], n_jobs: int | None, **metric: Any) -> Any:
    if not isinstance(X, kind):
        return NearestNeighbors(n_jobs=n_jobs, **metric).fit(X)
    for name, value in metric.items():
        if getattr(X, name) != value:
            raise ValueError(f"{name} is {value!r}, but the estimator's is {getattr(X, name)!r}")
    return X


def _own_rows(searcher: NeighborsEstimator, include_self: bool | str, mode: str) -> Any:
    if include_self not in (True, False, "auto"):
        raise ValueError(f"include_self must be True, False or 'auto', not {include_self!r}")
    included = mode == "connectivity" if include_self == "auto" else include_self
    return searcher._fitted_points() if included else None


def _self_first(searcher: NeighborsEstimator, X: Any, found: Within) -> Within:
    """If `X` is the training data, moves each row ahead of the earlier rows that equal it."""
    offsets, ids, distances = found
    size, sizes = searcher.n_samples_fit_, np.diff(offsets)
    if X is None or len(sizes) != size or not len(ids):
        return found
    rows, starts = np.arange(size), offsets[:-1].clip(max=len(ids) - 1)
    if (ids[starts] >= rows).all() or not _is_training_data(searcher, X):
        return found
    owners, nearest = rows.repeat(sizes), distances[starts]
    is_nearest = distances == nearest[owners]
    is_ahead = is_nearest & (ids < owners)
    # A row that is not listed was crowded out, unless a precomputed graph has no diagonal.
    is_crowded = np.bincount(owners, is_ahead, size) == sizes
    is_crowded &= (sizes > 0) & ((nearest == 0) | (searcher.metric != "precomputed"))
    moves = is_crowded | (np.bincount(owners, is_nearest & (ids == owners), size) > 0)
    (shifted,) = (is_ahead[:-1] & moves[owners[1:]] & (owners[:-1] == owners[1:])).nonzero()
    ids[shifted + 1] = ids[shifted]
    ids[starts[moves]] = rows[moves]
    return found


def _is_training_data(searcher: NeighborsEstimator, X: Any) -> bool:
    points, queries = searcher._fitted_points(), searcher._queries(X)
    if sparse.issparse(points) or sparse.issparse(queries):
        return not (sparse.csr_array(points) != sparse.csr_array(queries)).nnz
    return np.array_equal(as_array(points, "X"), queries, equal_nan=True)
