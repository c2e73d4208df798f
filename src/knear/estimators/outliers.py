"""The local outlier factor, with scikit-learn's interface."""

import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin
from sklearn.utils.metaestimators import available_if

from knear import learn
from knear.arrays import Floats, Ids
from knear.estimators.queries import KNeighbors

Method = TypeVar("Method")


def _needs(novelty: bool, method: str) -> Callable[[Method], Method]:
    """A row is its own nearest neighbour, so stored and new rows are scored by different calls."""

    def check(estimator: "LocalOutlierFactor") -> bool:
        if bool(estimator.novelty) != novelty:
            raise AttributeError(
                f"{method} is not available when novelty={estimator.novelty}: fit_predict and "
                "negative_outlier_factor_ judge the training rows, and novelty=True judges new ones"
            )
        return True

    return cast("Callable[[Method], Method]", available_if(check))


@dataclass(eq=False, repr=False)
class LocalOutlierFactor(OutlierMixin, KNeighbors):
    """Finds rows whose surroundings are much sparser than those of their neighbours.

    The scores equal scikit-learn's where no distances tie. Repeated points do not inflate them,
    and they depend on neither the unit of the coordinates nor the order of the rows.

    Parameters
    ----------
    n_neighbors : int, default=20
        How many rows make a neighbourhood. With no more rows than this, all others do.
    {search}
    contamination : "auto" or float, default="auto"
        The share of the training rows to call outliers, above 0 and up to 0.5. "auto" takes those
        with a factor above 1.5.
    novelty : bool, default=False
        If False, `fit_predict` judges the training rows. If True, `predict`, `decision_function`
        and `score_samples` judge new ones.

    Attributes
    ----------
    negative_outlier_factor_ : ndarray of shape (n_samples,)
        Minus each training row's factor: about -1 among others, and lower for an outlier.
    offset_ : float
        The score below which a row is an outlier.
    n_neighbors_ : int
        The number of neighbours that was used.

    Examples
    --------
    >>> LocalOutlierFactor(2).fit_predict([[0], [1], [2], [3], [30]])
    array([ 1,  1,  1,  1, -1])
    """

    n_neighbors: int = 20
    _: KW_ONLY
    contamination: float | str = "auto"
    novelty: bool = False

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Score each row among the others.

        Parameters
        ----------
        {training X}
        {ignored y}

        Returns
        -------
        {self}

        Examples
        --------
        >>> LocalOutlierFactor(1).fit([[0], [1], [5]]).negative_outlier_factor_
        array([-1., -1., -4.])
        """
        points, options = self._training(X)
        if (rows := points.shape[0]) < 2:
            raise ValueError("an outlier factor needs at least two rows, but n_samples = 1")
        if self.n_neighbors > rows:
            warnings.warn(f"there are only {rows} rows, so n_neighbors is {rows - 1}", stacklevel=2)
        self.n_neighbors_ = min(self.n_neighbors, rows - 1)
        self._model: learn.OutlierFactor = learn.OutlierFactor(points, self.n_neighbors_, **options)
        self.negative_outlier_factor_ = scores = -self._model.factors
        share = self.contamination
        self.offset_ = -1.5 if isinstance(share, str) else float(np.percentile(scores, 100 * share))
        self.n_samples_fit_ = rows
        return self

    @_needs(False, "fit_predict")
    def fit_predict(self, X: ArrayLike, y: None = None) -> Ids:
        """Fit, and say which rows are outliers. It needs `novelty=False`.

        Parameters
        ----------
        {training X}
        {ignored y}

        Returns
        -------
        ndarray of shape (n_samples,)
            -1 for an outlier, and otherwise 1.

        Examples
        --------
        >>> LocalOutlierFactor(1).fit_predict([[0], [1], [5]])
        array([ 1,  1, -1])
        """
        return self.fit(X)._predict()

    @_needs(True, "predict")
    def predict(self, X: ArrayLike | None = None) -> Ids:
        """Say which new rows are outliers. It needs `novelty=True`.

        Parameters
        ----------
        {queries}

        Returns
        -------
        ndarray of shape (n_queries,)
            -1 for an outlier, and otherwise 1.

        Examples
        --------
        >>> LocalOutlierFactor(1, novelty=True).fit([[0], [1]]).predict([[2], [9]])
        array([ 1, -1])
        """
        return self._predict(X)

    @_needs(True, "decision_function")
    def decision_function(self, X: ArrayLike | None) -> Floats:
        """Score new rows so that outliers are below zero. It needs `novelty=True`.

        Parameters
        ----------
        {queries}

        Returns
        -------
        ndarray of shape (n_queries,)
            `score_samples` less `offset_`.

        Examples
        --------
        >>> LocalOutlierFactor(1, novelty=True).fit([[0], [1]]).decision_function([[2], [9]])
        array([ 0.5, -6.5])
        """
        return self._scores(X) - self.offset_

    @_needs(True, "score_samples")
    def score_samples(self, X: ArrayLike | None) -> Floats:
        """Score new rows among the training rows. It needs `novelty=True`.

        Parameters
        ----------
        {queries}

        Returns
        -------
        ndarray of shape (n_queries,)
            Minus each row's factor: about -1 among others, and lower for an outlier.

        Examples
        --------
        >>> LocalOutlierFactor(1, novelty=True).fit([[0], [1]]).score_samples([[2], [9]])
        array([-1., -8.])
        """
        return self._scores(X)

    def _scores(self, X: ArrayLike | None) -> Floats:
        queries = self._queries(X)
        return -(self._model.factors if queries is None else self._model.factors_of(queries))

    def _predict(self, X: ArrayLike | None = None) -> Ids:
        return np.where(self._scores(X) < self.offset_, -1, 1)
