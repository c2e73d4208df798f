"""Exact neighbours of Dask arrays, on a cluster or on Dask's local scheduler.

It needs the `dask` extra: `pip install "knear[dask]"`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from knear.distributed.index import Index

if TYPE_CHECKING:
    from knear.distributed.estimators import KNeighborsClassifier, KNeighborsRegressor

__all__ = ["Index", "KNeighborsClassifier", "KNeighborsRegressor"]


def __getattr__(name: str) -> Any:
    """A worker that only searches is spared scikit-learn's start-up time and memory."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.estimators"), name)
