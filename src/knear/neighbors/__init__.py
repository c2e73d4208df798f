"""The names of `sklearn.neighbors`, so that a program need only change that import.

`trees.py` holds `BallTree` and scikit-learn's `KDTree`. The rest are those of `knear` itself.
"""

from typing import NoReturn

import sklearn.neighbors

from knear.estimators import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    KNeighborsTransformer,
    LocalOutlierFactor,
    NearestNeighbors,
    RadiusNeighborsClassifier,
    RadiusNeighborsRegressor,
    RadiusNeighborsTransformer,
    kneighbors_graph,
    radius_neighbors_graph,
)
from knear.neighbors.trees import BallTree, KDTree

__all__ = [
    "BallTree",
    "KDTree",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "LocalOutlierFactor",
    "NearestNeighbors",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
    "RadiusNeighborsTransformer",
    "kneighbors_graph",
    "radius_neighbors_graph",
]


def __getattr__(name: str) -> NoReturn:
    # `from ... import` would replace the message of an AttributeError with its own.
    if name in sklearn.neighbors.__all__:
        raise ImportError(f"knear has no {name}: import it from sklearn.neighbors", name=__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
