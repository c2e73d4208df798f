"""Write task graphs. Each layer of one costs a round trip to the scheduler, so they are shallow."""

from collections.abc import Callable, Sequence
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask import compute, persist
from dask.core import flatten, literal
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef
from dask.utils import key_split
from distributed import Future, futures_of

Ref = Any  # stands for a task's result
SMALL_BYTES = 4 << 20  # bytes: so few come here sooner than word that a task has run


def inline(function: Callable[..., Any], *arguments: Any) -> Ref:
    """A call that runs inside whichever task takes it as an argument."""
    return Task(None, function, *arguments)


def fetch(array: Any) -> tuple[Any, ...]:
    """Each chunk, computed and brought here."""
    return tuple(compute(*array.to_delayed()))


def fetch_if_small(array: Any) -> Any:
    """As a NumPy array if it is small and needs no task to be computed, or else None."""
    if array.size * max(array.itemsize, 8) > SMALL_BYTES:  # it may be widened to float64
        return None
    chunks = [array.dask[key] for key in flatten(array.__dask_keys__())]
    if all(isinstance(chunk, Future) for chunk in chunks):
        chunks = chunks[0].client.gather(chunks)
    return np.concatenate(chunks) if all(type(chunk) is np.ndarray for chunk in chunks) else None


def persist_checked(array: Any) -> Any:
    """The array, computed and left on the workers. A task's error is raised here."""
    (array,) = persist(array)
    for future in futures_of(array):
        if future.exception():
            future.result()
    return array


class Graph:
    def __init__(self) -> None:
        self._token = uuid4().hex
        self._tasks: dict[Any, Any] = {}
        self._inputs: list[Any] = []

    def chunks(self, array: Any) -> list[Ref]:
        """Of a Dask array. A list holds them already."""
        if isinstance(array, list):
            return array
        self._inputs.append(array)
        return list(map(TaskRef, flatten(array.__dask_keys__())))

    def add(self, name: str, function: Callable[..., Any], *arguments: Any) -> Ref:
        key = f"{name}-{self._token}", len(self._tasks)
        self._tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def split(self, number: int, function: Callable[..., Any], *arguments: Any) -> Ref:
        """Part `number` of something, taken out where that is held, so that only it travels."""
        # Dask never steals a task of this name. The number keeps the groups of tasks small, or
        # Dask would take them for roots, which it runs anywhere.
        return self.add(f"split-shuffle-{number}", function, *arguments)

    def shared(self, value: Any) -> Ref:
        """A second input stops Dask fusing a task with its `split`, which would then travel."""
        return self.add("knear-shared", literal(value))

    def array(self, results: Sequence[Ref], lengths: Sequence[int] = ()) -> Any:
        """A Dask array whose chunks are `results`, whatever their type. No task may use those."""
        name = f"{key_split(results[0].key)}-{uuid4().hex}"
        for number, result in enumerate(results):
            key = name, number
            self._tasks[key] = self._tasks.pop(result.key).substitute({}, key)
        graph = HighLevelGraph.from_collections(name, self._tasks, self._inputs)
        return da.Array(graph, name, (tuple(lengths) or (1,) * len(results),), dtype=object)
