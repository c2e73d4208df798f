"""What all of the estimators share: keeping parameters, and checking input."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, MultiOutputMixin
from sklearn.metrics import DistanceMetric
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from knear.checks import as_array, refuse_rounded
from knear.estimators import parameters
from knear.estimators.docstrings import Documented
from knear.frames import names_of
from knear.index import Index
from knear.learn.samples import Samples

MetricLike: TypeAlias = str | Callable[..., float] | DistanceMetric


@dataclass(eq=False, repr=False, kw_only=True)
class Estimator(Documented, MultiOutputMixin, BaseEstimator):
    """Keeps parameters, and tells scikit-learn what input the `metric` takes."""

    metric: MetricLike = "minkowski"
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None
    device: str = "cpu"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class NeighborsEstimator(Estimator):
    """An estimator that searches the points given to `fit`.

    scikit-learn's checks take several times as long as a small search, so they see only the input
    that needs converting or refusing. NaN and infinity are refused further on, by row number.
    """

    algorithm: str = "auto"
    leaf_size: int = 30
    p: float | None = 2

    def __sklearn_is_fitted__(self) -> bool:
        return "n_samples_fit_" in vars(self)

    def _training(self, X: Any) -> tuple[Any, dict[str, Any]]:
        """Checked X, and the options for its `Index`.

        The estimator is unfitted until `n_samples_fit_` is set anew.
        """
        parameters.check_all(self)
        if isinstance(X, NeighborsEstimator):
            X = X._fitted_points()
        elif hasattr(X, "query_radius"):  # a BallTree or a KDTree, scikit-learn's or ours
            X = np.asarray(X.data)
        self.__dict__.pop("n_samples_fit_", None)
        self.effective_metric_, self.effective_metric_params_ = parameters.effective_metric(self)
        self._n_jobs = self.n_jobs
        if self.metric == "precomputed" or not _is_plain(X):
            X = self._validated(X, reset=True)
        else:
            self.__dict__.pop("feature_names_in_", None)
            self.n_features_in_ = X.shape[1]
        where = {"device": self.device, "workers": parameters.workers(self.n_jobs)}
        return X, parameters.metric_options(self, X) | where

    def _queries(self, X: Any) -> Any:
        """Checked queries. None stays None."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if self.n_jobs != self._n_jobs:
            parameters.check_all(self)
            self._model: Index | Samples = self._model.with_workers(parameters.workers(self.n_jobs))
            self._n_jobs = self.n_jobs
        X = as_array(X, "X") if type(X) is list else X
        matches = _is_plain(X) and X.shape[1] == self.n_features_in_
        if X is None or (matches and "feature_names_in_" not in vars(self)):
            return X
        return self._validated(X, reset=False)

    def _validated(self, X: Any, reset: bool) -> Any:
        precomputed = self.metric == "precomputed"
        if precomputed and sparse.issparse(X) and X.format in ("bsr", "dia", "dok"):
            raise TypeError(
                f"Sparse matrix in {X.format!r} format cannot tell a distance of zero from an "
                "unknown one. Pass precomputed distances as CSR, CSC, COO or LIL"
            )
        if _is_plain_frame(X):  # only its names need scikit-learn
            return as_array(validate_data(self, X, reset=reset, skip_check_array=True), "X")
        checks = {"ensure_all_finite": precomputed, "ensure_non_negative": precomputed}
        return validated(self, X, reset, accept_sparse="csr", **checks)

    @property
    def _index(self) -> Index:
        """One whose ids are the training rows' numbers."""
        return self._model if isinstance(self._model, Index) else self._model.row_index

    def _fitted_points(self) -> Any:
        check_is_fitted(self)
        return self._index.points


def validated(estimator: BaseEstimator, X: Any, reset: bool, **checks: Any) -> Any:
    """`validate_data`, which also refuses masked cells and integers that float64 would round."""
    if hasattr(X, "columns") and not hasattr(X, "iloc"):
        # scikit-learn sees the names in other frames than pandas' only from version 1.9.
        points, names = check_array(X, input_name="X", **checks), list(names_of(X) or ())
        if reset:
            estimator.feature_names_in_ = np.array(names, object)
            estimator.n_features_in_ = len(names)
        elif names != (fitted := list(getattr(estimator, "feature_names_in_", names))):
            raise ValueError(f"X has columns {names}, but must have {fitted} in the same order")
    else:
        points = validate_data(estimator, unmasked(X, "X"), reset=reset, **checks)
    if type(points) is np.ndarray and points.dtype == np.float64 and points is not X:
        refuse_rounded(X, points, "X")
    return points


def _is_plain(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf" and X.size > 0


def _is_plain_frame(X: Any) -> bool:
    """Whether this is a pandas frame whose columns are NumPy arrays of numbers."""
    pandas = sys.modules.get("pandas")
    if not (pandas and isinstance(X, pandas.DataFrame) and X.size > 0):
        return False
    return all(isinstance(each, np.dtype) and each.kind in "iuf" for each in set(X.dtypes))


def unmasked(values: Any, name: str) -> Any:
    """Refuses masked cells, since scikit-learn would read whatever lies under the mask."""
    return as_array(values, name) if isinstance(values, np.ma.MaskedArray) else values
