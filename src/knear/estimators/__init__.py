"""scikit-learn's neighbour interfaces, over `Index` and `knear.learn`."""

from knear.estimators.classifiers import KNeighborsClassifier, RadiusNeighborsClassifier
from knear.estimators.graphs import (
    KNeighborsTransformer,
    NearestNeighbors,
    RadiusNeighborsTransformer,
    kneighbors_graph,
    radius_neighbors_graph,
)
from knear.estimators.regressors import KNeighborsRegressor, RadiusNeighborsRegressor
from knear.estimators.tuned import KNeighborsClassifierCV, KNeighborsRegressorCV

__all__ = [
    "KNeighborsClassifier",
    "KNeighborsClassifierCV",
    "KNeighborsRegressor",
    "KNeighborsRegressorCV",
    "KNeighborsTransformer",
    "NearestNeighbors",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
    "RadiusNeighborsTransformer",
    "kneighbors_graph",
    "radius_neighbors_graph",
]
