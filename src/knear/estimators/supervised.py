"""What classifiers and regressors share."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

from knear import learn
from knear.checks import is_sparse
from knear.estimators.base import NeighborsEstimator, unmasked
from knear.estimators.queries import RadiusNeighbors
from knear.learn.samples import checked_row_weights


@dataclass(eq=False, repr=False, kw_only=True)
class Supervised(NeighborsEstimator):
    """An estimator over a `learn.Model`. Its kind of query supplies `_checked_k`."""

    weights: learn.Weights | None = "uniform"

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Store the rows and their targets.

        Parameters
        ----------
        {training X}
        {y}
        {sample_weight}

        Returns
        -------
        {self}

        Examples
        --------
        >>> from knear import KNeighborsRegressor
        >>> model = KNeighborsRegressor(2).fit([[0], [1], [9]], [10, 20, 90], [1, 1, 0])
        >>> model.predict([[9]])
        array([15.])
        """
        (points, options), y = self._training(X), checked_targets(y)
        if sample_weight is not None:
            weights = checked_row_weights(sample_weight, points.shape[0], "sample_weight")
            options |= {"row_weights": weights, "repeats": True}
        ties = getattr(self, "ties", "first")
        self._model: learn.Model = self._new_model(points, y, ties=ties, **options)
        self.n_samples_fit_ = points.shape[0]
        return self

    def predict(self, X: ArrayLike | None) -> NDArray[Any]:
        """Predict each row from its neighbours.

        Parameters
        ----------
        {queries}

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)
            Each row's label or value.

        Examples
        --------
        >>> from knear import KNeighborsRegressor
        >>> model = KNeighborsRegressor(2).fit([[0], [1], [9]], [10, 20, 90])
        >>> model.predict([[2]]), model.predict(None)
        (array([15.]), array([55., 50., 15.]))
        """
        question = self._question(X)  # first, since an unfitted estimator has no model
        return self._finished(self._model.predict(*question))

    def explain(self, x: ArrayLike) -> learn.Explanation:
        """List the rows behind one prediction.

        Parameters
        ----------
        {one row}

        Returns
        -------
        {explanation}

        Examples
        --------
        >>> from knear import KNeighborsRegressor
        >>> model = KNeighborsRegressor(2).fit([[0], [1], [9]], [10, 20, 90])
        >>> why = model.explain([2])
        >>> why.rows, why.vote_shares
        (array([1, 0]), array([0.5, 0.5]))
        """
        if np.ndim(x) == 1:
            series: Any = x if hasattr(x, "iloc") else None
            x = np.reshape(x, (1, -1)) if series is None else series.to_frame().T
        question = self._question(x)
        why = learn.explain(self._model, *question)
        prediction = self._decoded(np.asarray([why.prediction]))[0]
        return why._replace(prediction=prediction, targets=self._decoded(why.targets))

    def _question(self, X: Any) -> tuple[Any, Any, learn.Weights]:
        """The queries, k and weighting for the model."""
        queries, weights = self._queries(X), self.weights or "uniform"
        return queries, self._checked_k(queries, rows=self._model.largest_k), weights

    def _new_model(self, points: Any, y: Any, **options: Any) -> Any:
        return learn.Regressor(points, y, **options)

    def _decoded(self, targets: NDArray[Any]) -> NDArray[Any]:
        """The model's targets in the user's terms."""
        return targets

    def _finished(self, predictions: NDArray[Any]) -> NDArray[Any]:
        """The model's predictions in the user's terms."""
        return self._decoded(predictions)


class RadiusSupervised(RadiusNeighbors, Supervised):
    def _checked_k(self, queries: Any, rows: int) -> learn.Radius:
        return learn.Radius(self.radius)


def checked_targets(y: Any) -> NDArray[Any]:
    """A dense array of one or two axes. The model refuses NaN, by row number."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if not (type(y) is np.ndarray and y.ndim in (1, 2) and y.dtype.kind in "biufU" and y.size):
        checks = {"ensure_all_finite": False, "ensure_2d": False, "dtype": None}
        y = check_array(unmasked(y, "y"), "csr", input_name="y", **checks)
    return np.asarray(y.toarray() if is_sparse(y) else y)
