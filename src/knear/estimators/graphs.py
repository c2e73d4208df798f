"""Neighbours without targets: searches, and the graphs that they make."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from knear.checks import as_array
from knear.estimators.base import MetricLike, NeighborsEstimator
from knear.estimators.docstrings import with_shared_text
from knear.estimators.queries import KNeighbors, RadiusNeighbors, SparseGraph, graph
from knear.index import Index
from knear.search.protocol import Within


class _Unsupervised(NeighborsEstimator):
    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Index the rows.

        Parameters
        ----------
        {training X}
        {ignored y}

        Returns
        -------
        {self}

        Examples
        --------
        >>> NearestNeighbors().fit([[0], [3], [4]]).n_samples_fit_
        3
        """
        points, options = self._training(X)
        self._model = Index(points, **options)
        self.n_samples_fit_ = self._n_features_out = points.shape[0]
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class NearestNeighbors(KNeighbors, RadiusNeighbors, _Unsupervised):
    """Exact searches for the nearest rows, or for those within a radius.

    Parameters
    ----------
    {n_neighbors}
    {radius}
    {search}

    Examples
    --------
    >>> NearestNeighbors(n_neighbors=2).fit([[0], [3], [4]]).kneighbors([[5]])
    (array([[1., 2.]]), array([[2, 1]]))
    """

    n_neighbors: int | None = 5
    radius: float | None = 1.0


@dataclass(eq=False, repr=False, kw_only=True)
class KNeighborsTransformer(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, KNeighbors, _Unsupervised
):
    """Turns points into a graph of their nearest rows, as `metric="precomputed"` takes.

    Parameters
    ----------
    {mode}
    n_neighbors : int, default=5
        How many rows to list. Distances come with one more, since a training row finds itself.
    {search}

    Examples
    --------
    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [3], [4]]).toarray()
    array([[0., 3., 0.],
           [0., 0., 1.],
           [0., 1., 0.]])
    """

    mode: str = "distance"
    n_neighbors: int = 5

    def transform(self, X: ArrayLike) -> SparseGraph:
        """Make the graph, with each row nearest first.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)
            The rows to ask about. If they are the training rows, each precedes any that equal it.

        Returns
        -------
        {graph}

        Examples
        --------
        >>> KNeighborsTransformer(n_neighbors=1).fit([[0], [3], [4]]).transform([[5]]).toarray()
        array([[0., 2., 1.]])
        """
        found = self._nearest_flat(X, self.n_neighbors + (self.mode == "distance"))
        return graph(_self_first(self, X, found), self.mode, self.n_samples_fit_)


@dataclass(eq=False, repr=False, kw_only=True)
class RadiusNeighborsTransformer(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, RadiusNeighbors, _Unsupervised
):
    """Turns points into a graph of the training rows within a radius.

    Parameters
    ----------
    {mode}
    {radius}
    {search}

    Examples
    --------
    >>> RadiusNeighborsTransformer(radius=1.5).fit_transform([[0], [3], [4]]).indices.tolist()
    [0, 1, 2, 2, 1]
    """

    mode: str = "distance"
    radius: float = 1.0

    def transform(self, X: ArrayLike) -> SparseGraph:
        """Make the graph, with distances nearest first or with ones in row order.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)
            The rows to ask about. If they are the training rows, each precedes any that equal it.

        Returns
        -------
        {graph}

        Examples
        --------
        >>> RadiusNeighborsTransformer().fit([[0], [3], [4]]).transform([[5]]).toarray()
        array([[0., 0., 1.]])
        """
        found = self._within(X, None, sort := self.mode == "distance")
        return graph(_self_first(self, X, found) if sort else found, self.mode, self.n_samples_fit_)


@with_shared_text
def kneighbors_graph(
    X: ArrayLike,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: MetricLike = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> SparseGraph:
    """Make the graph from each row to its nearest rows.

    Parameters
    ----------
    X : array-like, sparse matrix or fitted estimator
        The rows, of shape (n_samples, n_features).
    n_neighbors : int
        How many rows to list for each.
    {graph options}

    Returns
    -------
    sparse CSR matrix of shape (n_samples, n_samples)
        Each row nearest first. With `include_self`, a row lists itself before any that equal it.

    Examples
    --------
    >>> kneighbors_graph([[0], [3], [4]], 1).indices.tolist()
    [1, 2, 1]
    """
    measure = {"metric": metric, "p": p, "metric_params": metric_params}
    searcher, points = _own_rows(X, KNeighbors, include_self, mode, n_jobs, measure)
    found = _self_first(searcher, points, searcher._nearest_flat(points, n_neighbors))
    return graph(found, mode, searcher.n_samples_fit_)


@with_shared_text
def radius_neighbors_graph(
    X: ArrayLike,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: MetricLike = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> SparseGraph:
    """Make the graph from each row to the rows within a radius.

    Parameters
    ----------
    X : array-like, sparse matrix or fitted estimator
        The rows, of shape (n_samples, n_features).
    radius : float
        Rows at this distance or less are listed.
    {graph options}

    Returns
    -------
    sparse CSR matrix of shape (n_samples, n_samples)
        Each row's neighbours, in row order.

    Examples
    --------
    >>> radius_neighbors_graph([[0], [3], [4]], 1.5, include_self=True).indices.tolist()
    [0, 1, 2, 1, 2]
    """
    measure = {"metric": metric, "p": p, "metric_params": metric_params}
    searcher, points = _own_rows(X, RadiusNeighbors, include_self, mode, n_jobs, measure)
    return searcher.radius_neighbors_graph(points, radius, mode)


def _own_rows(
    X: Any, kind: type, include_self: Any, mode: str, n_jobs: int | None, measure: dict[str, Any]
) -> tuple[Any, Any]:
    """An estimator over `X`, which may be one already, and the queries for its own rows."""
    if include_self not in (True, False, "auto"):
        raise ValueError(f"include_self must be True, False or 'auto', not {include_self!r}")
    X = X if isinstance(X, kind) else NearestNeighbors(n_jobs=n_jobs, **measure).fit(X)
    for name, value in measure.items():
        if (own := getattr(X, name)) is not value and own != value:
            raise ValueError(f"{name} is {value!r}, but the estimator's is {own!r}")
    included = mode == "connectivity" if include_self == "auto" else include_self
    return X, X._fitted_points() if included else None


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
