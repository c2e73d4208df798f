"""Exact neighbours of Dask arrays, on a cluster or on Dask's local scheduler.

It needs Dask: `pip install "dask[array,dataframe,distributed]"`.

index, estimators   the public classes
inputs              a caller's data as Dask arrays of whole rows
capacity            how large a shard, or a block of queries, may be
sampling, partition whether and where to cut space
build, shard        the tasks that build the shards, and one shard
rounds              the tasks that answer a block of queries
boxes               which shards a query must visit
merging             the shards' answers as one
scatter, graph      helpers that move rows, and that write task graphs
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
