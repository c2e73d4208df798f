"""Exact k-nearest-neighbour search, classification and regression.

Each public name is imported on first use, so a program pays only for what it calls.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from knear.index import Index as Index

_HOMES = {
    "Index": "index",
    **dict.fromkeys(["KDTree", "cKDTree"], "kdtree"),
    **dict.fromkeys(
        [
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
        ],
        "estimators",
    ),
    "load_model": "tables",
}
_SUBMODULES = ("distributed", "plot", "textbook")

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
