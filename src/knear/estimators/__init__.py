"""scikit-learn's neighbour interfaces, over `Index` and `knear.learn`.

| File | Job |
|---|---|
| `base.py`, `parameters.py`, `labels.py` | Checking input, parameters and labels |
| `queries.py`, `graphs.py` | Searches, and the estimators without targets |
| `supervised.py`, `classifiers.py`, `regressors.py` | Predicting |
| `tuned.py`, `trial.py` | The `CV` estimators, and the scoring of one fold |
| `outliers.py`, `imputer.py` | `LocalOutlierFactor` and `KNNImputer` |
| `docstrings.py` | The text that their docstrings share |
"""

from knear.estimators.classifiers import KNeighborsClassifier, RadiusNeighborsClassifier
from knear.estimators.graphs import (
    KNeighborsTransformer,
    NearestNeighbors,
    RadiusNeighborsTransformer,
    kneighbors_graph,
    radius_neighbors_graph,
)
from knear.estimators.imputer import KNNImputer
from knear.estimators.outliers import LocalOutlierFactor
from knear.estimators.regressors import KNeighborsRegressor, RadiusNeighborsRegressor
from knear.estimators.tuned import KNeighborsClassifierCV, KNeighborsRegressorCV

__all__ = [
    "KNNImputer",
    "KNeighborsClassifier",
    "KNeighborsClassifierCV",
    "KNeighborsRegressor",
    "KNeighborsRegressorCV",
    "KNeighborsTransformer",
    "LocalOutlierFactor",
    "NearestNeighbors",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
    "RadiusNeighborsTransformer",
    "kneighbors_graph",
    "radius_neighbors_graph",
]
