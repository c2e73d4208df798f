"""The regressors."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from knear.estimators.queries import KNeighbors
from knear.estimators.supervised import RadiusSupervised, Supervised
from knear.learn import Weighting


class KNeighborsRegressor(RegressorMixin, KNeighbors, Supervised):
    """The mean of the k nearest rows' targets.

    It has scikit-learn's parameters, and `ties` and `weights` as in `KNeighborsClassifier`.

    >>> KNeighborsRegressor(2).fit([[0], [1], [9]], [10, 20, 90]).predict([[2]])
    array([15.])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Weighting | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        ties: str = "first",
        device: str = "cpu",
    ) -> None:
        self._keep(locals())


class RadiusNeighborsRegressor(RegressorMixin, RadiusSupervised):
    """The mean target of the rows within `radius`, or NaN with a warning if there are none.

    >>> RadiusNeighborsRegressor(2).fit([[0], [1], [9]], [10, 20, 90]).predict([[2], [8]])
    array([15., 90.])
    """

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: Weighting | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self._keep(locals())

    def _finished(self, predictions: NDArray[Any]) -> NDArray[Any]:
        if np.isnan(predictions).any():
            message = f"predicting NaN for rows that have no neighbors within radius {self.radius}"
            warnings.warn(message, stacklevel=3)
        return predictions
