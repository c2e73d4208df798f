"""Write task graphs. Each layer of one costs a round trip to the scheduler, so they are shallow."""

from collections.abc import Callable, Sequence
from typing import Any
from uuid import uuid4

import dask.array as da
from dask import compute, persist
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef
from dask.utils import key_split
from distributed import futures_of

from knear.distributed.deal import Deal
from knear.engines.ragged import batches

Ref = Any  # stands for a task's result
FAN_IN = 4


def inline(function: Callable[..., Any], *arguments: Any) -> Ref:
    """A call that runs inside whichever task takes it as an argument."""
    return Task(None, function, *arguments)


def fetched(array: Any) -> tuple[Any, ...]:
    """Each chunk, computed and brought here."""
    return tuple(compute(*array.to_delayed()))


def held(array: Any) -> Any:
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
        self._inputs.append(array)
        return list(map(TaskRef, flatten(array.__dask_keys__())))

    def add(self, name: str, function: Callable[..., Any], *arguments: Any) -> Ref:
        key = f"{name}-{self._token}", len(self._tasks)
        self._tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def hand(self, deal: Ref, number: int) -> Ref:
        """One hand of a `Deal`, taken out on the worker that holds it, so that only it travels."""
        # Dask never steals a task of this name. The number keeps the groups of tasks small, or
        # Dask would take them for roots, which it runs anywhere.
        return self.add(f"split-shuffle-{number}", Deal.hand, deal, number)

    def fewer(self, name: str, combine: Callable[..., Any], parts: Sequence[Ref]) -> Sequence[Ref]:
        """Combine a few parts at a time until a few are left, so that no task holds them all."""
        while len(parts) > FAN_IN:
            parts = [self.add(name, combine, *parts[few]) for few in batches(len(parts), FAN_IN)]
        return parts

    def array(self, results: Sequence[Ref], lengths: Sequence[int] = ()) -> Any:
        """A Dask array whose chunks are `results`, whatever their type. No task may use those."""
        name = f"{key_split(results[0].key)}-{uuid4().hex}"
        for number, result in enumerate(results):
            key = name, number
            self._tasks[key] = self._tasks.pop(result.key).substitute({}, key)
        graph = HighLevelGraph.from_collections(name, self._tasks, self._inputs)
        return da.Array(graph, name, (tuple(lengths) or (1,) * len(results),), dtype=object)
