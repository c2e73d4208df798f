"""Filling gaps from the nearest rows, with scikit-learn's interface."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.impute import MissingIndicator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from knear import learn
from knear.arrays import Flags, Points
from knear.estimators import parameters
from knear.estimators.base import validated
from knear.estimators.docstrings import Documented
from knear.learn.weights import as_weighting


@dataclass(eq=False, repr=False, kw_only=True)
class KNNImputer(Documented, OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills each missing cell with the mean of the nearest training rows that have it.

    Distances come from the columns that both rows have, and are exact even beside a column of
    timestamps. Of rows at equal distances, the earliest count. A cell with no such row at a known
    distance gets its column's mean.

    Parameters
    ----------
    missing_values : float or None, default=np.nan
        What marks a missing cell. None and `pd.NA` mean NaN.
    {n_neighbors}
    weights : {"uniform", "distance", "squared_distance", "exponential"} or callable
        How a neighbour's distance weighs its value, as in `KNeighborsRegressor`. The default is
        "uniform".
    metric : "nan_euclidean" or callable, default="nan_euclidean"
        A callable takes two rows and `missing_values`, and returns NaN for an unknown distance.
    copy : bool, default=True
        If False, `transform` fills an array of floats in place.
    add_indicator : bool, default=False
        Whether to append a column of 0 and 1 for each column that had gaps in `fit`.
    keep_empty_features : bool, default=False
        Whether a column with no values in `fit` becomes zeros. Otherwise it is dropped.

    Attributes
    ----------
    indicator_ : sklearn.impute.MissingIndicator or None
        What makes the columns of `add_indicator`.

    Examples
    --------
    >>> KNNImputer(n_neighbors=2).fit_transform([[1, 10], [2, np.nan], [3, 30], [9, 90]])[1]
    array([ 2., 20.])
    """

    missing_values: float | None = np.nan
    n_neighbors: int = 5
    weights: learn.Weights | None = "uniform"
    metric: str | Callable[..., float] = "nan_euclidean"
    copy: bool = True
    add_indicator: bool = False
    keep_empty_features: bool = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = bool(np.isnan(self._marker))
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Store a copy of the rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows that will give their cells. They may have gaps of their own.
        {ignored y}

        Returns
        -------
        {self}

        Examples
        --------
        >>> KNNImputer().fit([[1, 10], [2, np.nan]]).n_features_in_
        2
        """
        parameters.check("n_neighbors", self.n_neighbors)
        if as_weighting(self.weights or "uniform").needs_next:
            raise ValueError(f"weights must not be a kernel here, as {self.weights!r} is")
        if self.metric != "nan_euclidean" and not callable(self.metric):
            raise ValueError(f"metric must be 'nan_euclidean' or a callable, not {self.metric!r}")
        table, gaps = self._checked(X, reset=True)
        metric = partial(_marked, self.metric, self._marker) if callable(self.metric) else None
        self._imputer = learn.Imputer(np.where(gaps, np.nan, table), metric=metric)
        self._is_empty = gaps.all(axis=0)
        indicator = MissingIndicator(missing_values=1, error_on_new=False)
        indicator.set_output(transform="default")
        self.indicator_ = indicator.fit(gaps.astype(np.int8)) if self.add_indicator else None
        return self

    def transform(self, X: ArrayLike) -> Points:
        """Fill the gaps.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The rows to fill.

        Returns
        -------
        ndarray of shape (n_queries, n_output_features)
            The rows without gaps: float32 if they were, and otherwise float64.

        Examples
        --------
        >>> KNNImputer(n_neighbors=1).fit([[1, 10], [9, 90]]).transform([[8, np.nan]])
        array([[ 8., 90.]])
        """
        check_is_fitted(self, "indicator_")
        table, gaps = self._checked(X, reset=False)
        options = {"k": self.n_neighbors, "weights": self.weights or "uniform"}
        table[...] = self._imputer.fill(np.where(gaps, np.nan, table), **options)  # type: ignore[arg-type]
        table[:, self._is_empty] = 0
        if self._is_empty.any() and not self.keep_empty_features:
            table = table[:, ~self._is_empty]
        if self.indicator_ is None:
            return table
        return np.hstack([table, gaps[:, self.indicator_.features_]])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Name the columns that `transform` returns.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of the input's columns. By default those seen in `fit`, or "x0", "x1"...

        Returns
        -------
        ndarray of str
            The columns that are kept, and then any of `add_indicator`.

        Examples
        --------
        >>> KNNImputer(add_indicator=True).fit([[1, 2], [3, np.nan]]).get_feature_names_out()
        array(['x0', 'x1', 'missingindicator_x1'], dtype=object)
        """
        names = super().get_feature_names_out(input_features)
        added = [] if self.indicator_ is None else self.indicator_.get_feature_names_out(names)
        return np.array([*names[~self._is_empty | self.keep_empty_features], *added], object)

    @property
    def _marker(self) -> float:
        return float(self.missing_values) if isinstance(self.missing_values, Real) else np.nan

    def _checked(self, X: ArrayLike, reset: bool) -> tuple[Points, Flags]:
        """The rows, and their gaps."""
        marks_nan = np.isnan(self._marker)
        table = validated(
            self,
            X,
            reset,
            dtype=[np.float64, np.float32],
            ensure_all_finite="allow-nan" if marks_nan else True,
            copy=self.copy,
            force_writeable=True,
        )
        return table, np.isnan(table) if marks_nan else table == self._marker


def _marked(metric: Callable[..., float], marker: float, *rows: Points) -> float:
    """A user's metric expects gaps as the user marks them."""
    return metric(*(np.where(np.isnan(row), marker, row) for row in rows), missing_values=marker)
