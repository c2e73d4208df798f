"""The regressors."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from knear.estimators.queries import KNeighbors
from knear.estimators.supervised import RadiusSupervised, Supervised


@dataclass(eq=False, repr=False)
class KNeighborsRegressor(RegressorMixin, KNeighbors, Supervised):
    """Predicts the mean of the k nearest rows' values.

    Parameters
    ----------
    {n_neighbors}
    {weights}
    {ties}
    {search}

    Examples
    --------
    >>> KNeighborsRegressor(2).fit([[0], [1], [9]], [10, 20, 90]).predict([[2]])
    array([15.])
    """

    n_neighbors: int = 5
    _: KW_ONLY
    ties: str = "first"


@dataclass(eq=False, repr=False)
class RadiusNeighborsRegressor(RegressorMixin, RadiusSupervised):
    """Predicts the mean of the values within a radius, or NaN with a warning if there are none.

    Parameters
    ----------
    {radius}
    {weights}
    {search}

    Examples
    --------
    >>> RadiusNeighborsRegressor(2).fit([[0], [1], [9]], [10, 20, 90]).predict([[2], [8]])
    array([15., 90.])
    """

    radius: float = 1.0

    def _finished(self, predictions: NDArray[Any]) -> NDArray[Any]:
        if np.isnan(predictions).any():
            message = f"predicting NaN for rows that have no neighbors within radius {self.radius}"
            warnings.warn(message, stacklevel=3)
        return predictions
