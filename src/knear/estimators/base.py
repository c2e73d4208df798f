"""What all of the estimators share: keeping parameters, and checking input."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, MultiOutputMixin
from sklearn.neighbors import BallTree, KDTree
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from knear.checks import floats
from knear.estimators import parameters
from knear.index import Index

_NO_Y = "no_validation"  # as `validate_data` spells it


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
    """An estimator that searches the points given to `fit`.

    scikit-learn's checks take several times as long as a small search, so they see only the input
    that needs converting or refusing. NaN and infinity are refused further on, by row number.
    """

    _index: Index

    def __sklearn_is_fitted__(self) -> bool:
        return "n_samples_fit_" in vars(self)

    def _training_data(self, X: Any, y: Any = _NO_Y, **checks: Any) -> Any:
        """Checked X, or X and y. The estimator is unfitted until `n_samples_fit_` is set anew."""
        parameters.check_all(self)
        self.__dict__.pop("n_samples_fit_", None)
        self.effective_metric_, self.effective_metric_params_ = parameters.effective_metric(self)
        if isinstance(X, Neighbors):
            X = X._fitted_points()
        elif isinstance(X, BallTree | KDTree):
            X = np.asarray(X.data)
        if self.metric == "precomputed" or not _is_plain(X) or not (y is _NO_Y or _suits(y, X)):
            return self._validated(X, y, **checks)
        self.__dict__.pop("feature_names_in_", None)
        self.n_features_in_ = X.shape[1]
        return X if y is _NO_Y else (X, y)

    def _queries(self, X: Any) -> Any:
        """Checked queries. None stays None."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        X = np.asarray(X) if type(X) is list else X
        matches = _is_plain(X) and X.shape[1] == self.n_features_in_
        if X is None or (matches and "feature_names_in_" not in vars(self)):
            return X
        return self._validated(X, reset=False)

    def _validated(self, X: Any, y: Any = _NO_Y, **checks: Any) -> Any:
        if self.metric == "precomputed":
            _check_distances(X)
        valid = validate_data(self, X, y, accept_sparse="csr", ensure_all_finite=False, **checks)
        if hasattr(X, "columns"):
            _check_integers(X, valid[0] if type(valid) is tuple else valid)
        return valid

    def _fitted_points(self) -> Any:
        check_is_fitted(self)
        return self._index.points


def _is_plain(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf" and X.size > 0


def _suits(y: Any, X: Any) -> bool:
    plain = type(y) is np.ndarray and y.ndim in (1, 2) and y.dtype.kind in "biufU" and y.size > 0
    return plain and len(y) == len(X)


def _check_integers(frame: Any, converted: Any) -> None:
    """Beside a column of floats, integers have been rounded before `Index` can object."""
    if isinstance(converted, np.ndarray) and converted.dtype == np.float64:
        largest = np.maximum(converted.max(axis=0), -converted.min(axis=0))
        for column in np.flatnonzero(largest >= 2**53).tolist():
            floats(np.asarray(_safe_indexing(frame, column, axis=1))[:, None], "X")


def _check_distances(X: Any) -> None:
    if sparse.issparse(X) and X.format in ("bsr", "dia", "dok"):
        raise TypeError(
            f"Sparse matrix in {X.format!r} format cannot tell a distance of zero from an "
            "unknown one. Pass precomputed distances as CSR, CSC, COO or LIL"
        )
    check_array(X, "csr", ensure_non_negative=True, input_name="precomputed distance matrix")
