"""Exact k-nearest-neighbour search, classification and regression.

Each public name is imported on first use, so a program pays only for what it calls.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from knear.dynamic import DynamicIndex as DynamicIndex
    from knear.estimators import KNeighborsClassifier as KNeighborsClassifier
    from knear.estimators import KNeighborsClassifierCV as KNeighborsClassifierCV
    from knear.estimators import KNeighborsRegressor as KNeighborsRegressor
    from knear.estimators import KNeighborsRegressorCV as KNeighborsRegressorCV
    from knear.estimators import KNeighborsTransformer as KNeighborsTransformer
    from knear.estimators import KNNImputer as KNNImputer
    from knear.estimators import LocalOutlierFactor as LocalOutlierFactor
    from knear.estimators import NearestNeighbors as NearestNeighbors
    from knear.estimators import RadiusNeighborsClassifier as RadiusNeighborsClassifier
    from knear.estimators import RadiusNeighborsRegressor as RadiusNeighborsRegressor
    from knear.estimators import RadiusNeighborsTransformer as RadiusNeighborsTransformer
    from knear.estimators import kneighbors_graph as kneighbors_graph
    from knear.estimators import radius_neighbors_graph as radius_neighbors_graph
    from knear.index import Index as Index
    from knear.kdtree import KDTree as KDTree
    from knear.kdtree import cKDTree as cKDTree
    from knear.tables import load_model as load_model
    from knear.tables.estimators import TableClassifier as TableClassifier
    from knear.tables.estimators import TableRegressor as TableRegressor

_HOMES = {
    "Index": "index",
    "DynamicIndex": "dynamic",
    **dict.fromkeys(["KDTree", "cKDTree"], "kdtree"),
    **dict.fromkeys(
        [
            "KNeighborsClassifier",
            "KNeighborsClassifierCV",
            "KNeighborsRegressor",
            "KNeighborsRegressorCV",
            "KNeighborsTransformer",
            "KNNImputer",
            "LocalOutlierFactor",
            "NearestNeighbors",
            "RadiusNeighborsClassifier",
            "RadiusNeighborsRegressor",
            "RadiusNeighborsTransformer",
            "kneighbors_graph",
            "radius_neighbors_graph",
        ],
        "estimators",
    ),
    **dict.fromkeys(["TableClassifier", "TableRegressor"], "tables.estimators"),
    "load_model": "tables",
}
_SUBMODULES = ("distributed", "neighbors", "plot", "textbook")

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"knear.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'knear' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"knear.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_SUBMODULES, "__version__"])
