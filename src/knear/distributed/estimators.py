"""Classification and regression on Dask arrays. Targets live in the shards, beside their points."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import dask
import dask.array as da
import numpy as np
import pandas
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from knear import checks
from knear.arrays import Floats
from knear.distributed import inputs
from knear.distributed.graph import fetch, fetch_if_small
from knear.distributed.index import Index
from knear.distributed.shard import PartialNearest
from knear.estimators import parameters
from knear.estimators.base import MetricLike
from knear.estimators.docstrings import Documented
from knear.estimators.labels import ClassWeight, class_factors, encoded
from knear.learn import Entries, Neighbors, Tally, Vote, Weights
from knear.learn.search import refuse_padding, require_k
from knear.learn.weights import as_weighting


@dataclass(eq=False, repr=False)
class _DaskEstimator(Documented, BaseEstimator):
    n_neighbors: int = 5
    _: KW_ONLY
    weights: Weights | None = "uniform"
    p: float | None = 2
    metric: MetricLike = "minkowski"
    metric_params: dict[str, Any] | None = None
    shards: int | None = None
    algorithm = "auto"  # not a parameter here

    def __sklearn_is_fitted__(self) -> bool:
        return "_index" in vars(self)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Build the index on the workers, with the targets beside their rows.

        Parameters
        ----------
        X : Dask array, data frame or array-like of shape (n_samples, n_features)
            The training rows.
        y : Dask array, series or array-like
            Each row's label, or its value or values.

        Returns
        -------
        {self}

        Examples
        --------
        >>> model = KNeighborsRegressor(2).fit([[0], [1], [9]], [10, 20, 90])
        >>> model.n_samples_fit_
        3
        """
        parameters.check_all(self)
        self.__dict__.pop("_index", None)
        self.effective_metric_, self.effective_metric_params_ = parameters.effective_metric(self)
        options = parameters.metric_options(self, None)
        points = inputs.lazy(X, "X")
        y = inputs.align(y, points, "y", "row of X")
        targets = self._targets(y if (here := fetch_if_small(y)) is None else here)
        self._index = Index(points, **options, shards=self.shards, targets=targets)
        self.n_samples_fit_, self.n_features_in_ = points.shape
        self._columns = _columns(X)
        return self

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> tuple[da.Array, da.Array] | da.Array:
        """Find each query's nearest training rows, as lazy Dask arrays.

        Parameters
        ----------
        X : Dask array, data frame or array-like of shape (n_queries, n_features), or None
            The rows to ask about. None stands for the training rows, each with itself left out.
        {k}
        {return_distance}

        Returns
        -------
        {nearest}

        Examples
        --------
        >>> model = KNeighborsRegressor(2).fit([[0], [1], [9]], [10, 20, 90])
        >>> model.kneighbors([[2]], return_distance=False).compute()
        array([[1, 0]])
        """
        k = self._checked_k(X, n_neighbors)
        answer = self._index.nearest(X, k)
        return tuple(answer) if return_distance else answer.indices

    def _targets(self, y: Any) -> Any:
        """What to store beside the points, from a Dask or a NumPy array."""
        raise NotImplementedError

    def _votes(self, X: Any, read: Callable[[Vote], Any], dtype: Any, *shape: int) -> Any:
        """What `read` makes of each block's vote: an array of `shape` for each query."""
        k, weights = self._checked_k(X, None), as_weighting(self.weights or "uniform")
        answers = self._index._search(
            X, min(k + weights.needs_next, len(self._index) - (X is None))
        )
        return answers.array(partial(_voted, read, len(self._index), k, weights), dtype, *shape)

    def _checked_k(self, X: Any, k: int | None) -> int:
        check_is_fitted(self)
        if self._columns and _columns(X) not in (None, self._columns):
            raise ValueError(f"X has columns {_columns(X)}, but fit was given {self._columns}")
        k = self.n_neighbors if k is None else k
        require_k(k, self.n_samples_fit_ - (X is None))
        return k


@dataclass(eq=False, repr=False, kw_only=True)
class KNeighborsClassifier(ClassifierMixin, _DaskEstimator):
    """`knear.KNeighborsClassifier` on Dask, for one column of labels and with `ties="first"`.

    Parameters
    ----------
    {n_neighbors}
    {weights}
    {p}
    {metric}
    {class_weight}
    shards : int, optional
        Into how many parts to cut the rows. By default it suits them and the workers.

    Examples
    --------
    >>> model = KNeighborsClassifier(1).fit([[1], [90]], ["near", "far"])
    >>> model.predict([[0]]).compute().tolist()
    ['near']
    """

    class_weight: ClassWeight = None

    def predict(self, X: ArrayLike | None) -> da.Array:
        """Predict each row's class.

        Parameters
        ----------
        X : Dask array, data frame or array-like of shape (n_queries, n_features), or None
            The rows to ask about. None stands for the training rows, each with itself left out.

        Returns
        -------
        Dask array of shape (n_queries,)
            The labels.

        Examples
        --------
        >>> model = KNeighborsClassifier(1).fit([[1], [90]], ["near", "far"])
        >>> model.predict([[80]]).compute().tolist()
        ['far']
        """
        codes = self._tallied(X, Tally.winners, np.int64)
        return codes.map_blocks(self.classes_.take, meta=self.classes_[:0])

    def predict_proba(self, X: ArrayLike | None) -> da.Array:
        """Give each class's share of each row's vote.

        Parameters
        ----------
        X : Dask array, data frame or array-like of shape (n_queries, n_features), or None
            The rows to ask about. None stands for the training rows, each with itself left out.

        Returns
        -------
        Dask array of shape (n_queries, n_classes)
            In the order of `classes_`.

        Examples
        --------
        >>> model = KNeighborsClassifier(1).fit([[1], [90]], ["near", "far"])
        >>> model.predict_proba([[80]]).compute()
        array([[1., 0.]])
        """
        check_is_fitted(self)
        return self._tallied(X, Tally.probabilities, np.float64, len(self.classes_))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Find the accuracy, added up on the workers.

        Parameters
        ----------
        {scored}

        Returns
        -------
        float
            The share of the rows that are predicted right.

        Examples
        --------
        >>> model = KNeighborsClassifier(1).fit([[1], [90]], ["near", "far"])
        >>> model.score([[0], [2]], ["near", "far"], sample_weight=[3, 1])
        0.75
        """
        predictions = self.predict(X)
        truth = inputs.align(y, predictions, "y", "row of X").reshape(predictions.shape)
        return float(da.average(predictions == truth, weights=_weights(sample_weight, truth)))

    def _targets(self, y: Any) -> Any:
        if y.shape[1:] not in ((), (1,)):
            raise ValueError(f"y must be one column of labels, not of shape {y.shape}")
        y = y[:, 0] if y.ndim == 2 else y
        censuses = _by_chunk(_census, y, object)
        censuses = fetch(censuses) if dask.is_dask_collection(y) else [censuses]
        labels, counts = map(np.concatenate, zip(*censuses, strict=True))
        self.classes_, codes = encoded(labels)
        factors = class_factors(self.class_weight, self.classes_, np.bincount(codes, counts))
        self._class_weights = None if self.class_weight is None else factors
        code_type = np.min_scalar_type(-len(self.classes_))
        return _by_chunk(partial(_codes, self.classes_, code_type), y, code_type)

    def _tallied(self, X: Any, read: Callable[[Tally], Any], dtype: Any, *shape: int) -> Any:
        check_is_fitted(self)
        classes, factors = len(self.classes_), self._class_weights
        return self._votes(X, lambda vote: read(vote.tally(classes, None, factors)), dtype, *shape)


class KNeighborsRegressor(RegressorMixin, _DaskEstimator):
    """`knear.KNeighborsRegressor` on Dask, for one target or several and with `ties="first"`.

    Parameters
    ----------
    {n_neighbors}
    {weights}
    {p}
    {metric}
    shards : int, optional
        Into how many parts to cut the rows. By default it suits them and the workers.

    Examples
    --------
    >>> model = KNeighborsRegressor(2).fit([[0], [1], [9]], [10, 20, 90])
    >>> model.predict([[2]]).compute()
    array([15.])
    """

    def predict(self, X: ArrayLike | None) -> da.Array:
        """Predict each row's value.

        Parameters
        ----------
        X : Dask array, data frame or array-like of shape (n_queries, n_features), or None
            The rows to ask about. None stands for the training rows, each with itself left out.

        Returns
        -------
        Dask array of shape (n_queries,) or (n_queries, n_outputs)
            The means.

        Examples
        --------
        >>> model = KNeighborsRegressor(2).fit([[0], [1], [9]], [10, 20, 90])
        >>> model.predict([[8]]).compute()
        array([55.])
        """
        check_is_fitted(self)
        return self._votes(X, Vote.mean, np.float64, *self._outputs)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Find R², added up on the workers.

        Parameters
        ----------
        {scored}

        Returns
        -------
        float
            Its mean over the outputs.

        Examples
        --------
        >>> model = KNeighborsRegressor(2).fit([[0], [1], [9]], [10, 20, 90])
        >>> model.score([[2], [8]], [15, 55])
        1.0
        """
        predictions = self.predict(X)
        y = inputs.align(y, predictions, "y", "row of X")
        truth = _by_chunk(_finite, y, np.float64).reshape(predictions.shape)
        mean = partial(da.average, axis=0, weights=_weights(sample_weight, truth))
        error, spread = mean((truth - predictions) ** 2), mean((truth - mean(truth)) ** 2)
        error, spread = dask.compute(error, spread)
        # As in scikit-learn, a constant target scores 1 if it is met exactly, and otherwise 0.
        return float(np.where(spread > 0, 1 - error / (spread + (spread == 0)), error == 0).mean())

    def _targets(self, y: Any) -> Any:
        if y.ndim > 2:
            raise ValueError(f"y must have one or two axes, not shape {y.shape}")
        self._outputs = y.shape[1:]
        return _by_chunk(_finite, y, np.float64)


def _columns(X: Any) -> list[Any] | None:
    return list(X.columns) if hasattr(X, "columns") else None


def _by_chunk(function: Callable[[Any, int], Any], y: Any, dtype: Any) -> Any:
    """`function` takes a chunk and its first row's number. A NumPy array is one chunk."""
    if not dask.is_dask_collection(y):
        return function(y, 0)
    starts, meta = inputs.starts(y), np.empty((0,) * y.ndim, dtype)
    return y.map_blocks(lambda chunk, block_id: function(chunk, starts[block_id[0]]), meta=meta)


def _census(labels: NDArray[Any], start: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """A chunk's classes, and how often each occurs."""
    if (missing := pandas.isna(labels)).any():
        raise ValueError(f"y row {start + missing.argmax()} has no label")
    classes, codes = encoded(np.asarray(labels))
    return classes, np.bincount(codes)


def _codes(classes: NDArray[Any], code_type: Any, labels: NDArray[Any], _: int) -> NDArray[Any]:
    present, codes = encoded(np.asarray(labels))
    return classes.searchsorted(present).astype(code_type)[codes]


def _finite(values: Any, start: int) -> Floats:
    with inputs.global_row_numbers(start):
        columns = checks.coordinates(values if values.ndim == 2 else values[:, None], "y")
    return columns.astype(np.float64).reshape(values.shape)


def _weights(sample_weight: Any, rows: Any) -> Any:
    """Checked weights, in the chunks of `rows`."""
    if sample_weight is None:
        return None
    weights = inputs.align(sample_weight, rows, "sample_weight", "row of X").astype(np.float64)
    least, most = dask.compute(weights.min(), weights.max())
    if weights.ndim != 1 or not (least >= 0 and 0 < most < np.inf):
        raise ValueError("sample_weight must be one column: finite, zero or more, and not all zero")
    return weights / most


def _voted(
    read: Callable[[Vote], Any], total: int, k: int, weights: Weights, found: PartialNearest
) -> Any:
    refuse_padding(found.ids, total)
    # The targets came with the neighbours, so each neighbour is an entry of its own.
    targets = np.asarray(found.targets)
    entries = Entries(targets.reshape(found.ids.size, *targets.shape[2:]))
    places = np.arange(found.ids.size).reshape(found.ids.shape)
    neighbors = Neighbors.from_table(found.distances, places, entries)
    return read(Vote(neighbors, weights, [k]))
