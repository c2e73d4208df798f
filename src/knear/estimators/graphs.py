"""Neighbours without targets: searches, and the graphs that they make."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from knear.estimators import parameters
from knear.estimators.base import Metric, NeighborsEstimator
from knear.estimators.queries import KNeighbors, RadiusNeighbors
from knear.index import Index


class _Unsupervised(NeighborsEstimator):
    def fit(self, X: Any, y: Any = None) -> Self:
        """Indexes a copy of `X`. `y` is ignored."""
        points = self._training_points(X)
        self._index: Index = Index(points, **parameters.index_options(self, points))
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
        return self.kneighbors_graph(X, self.n_neighbors + (self.mode == "distance"), self.mode)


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
        return self.radius_neighbors_graph(X, mode=self.mode, sort_results=True)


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
    return searcher.kneighbors_graph(_own_rows(searcher, include_self, mode), n_neighbors, mode)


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
