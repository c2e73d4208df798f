"""Write task graphs, and deal the rows of one task's result out to several others."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, Task, TaskRef
from numpy.typing import NDArray

from knear.engines.protocol import Ids
from knear.engines.ragged import batches

Ref = Any  # stands for a task's result
Table = TypeVar("Table", bound=tuple[Any, ...])  # a named tuple whose arrays share their rows
FAN_IN = 4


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

    def reduced(self, name: str, combine: Callable[..., Any], parts: Sequence[Ref]) -> Ref:
        """Combine a few parts at a time, so that no task holds them all."""
        while len(parts) > 1:
            parts = [self.add(name, combine, *parts[few]) for few in batches(len(parts), FAN_IN)]
        return parts[0]

    def array(self, name: str, results: Sequence[Ref], lengths: Sequence[int] = ()) -> Any:
        """A Dask array whose chunks are `results`, whatever their type."""
        name = f"{name}-{uuid4().hex}"
        ends = {(name, i): Alias((name, i), result.key) for i, result in enumerate(results)}
        graph = HighLevelGraph.from_collections(name, self._tasks | ends, self._inputs)
        return da.Array(graph, name, (tuple(lengths) or (1,) * len(results),), dtype=object)


class Deal(NamedTuple):
    """A table and the rows that each hand gets: as bits, since every hand may get them all."""

    table: Any
    bits: list[NDArray[np.uint8]]

    @classmethod
    def of(cls, table: tuple[Any, ...], hands: Iterable[Ids]) -> "Deal":
        bits = []
        for rows in hands:
            chosen = np.zeros(len(table[0]), bool)
            chosen[rows] = True
            bits.append(np.packbits(chosen))
        return cls(table, bits)

    def hand(self, number: int) -> Any:
        return taken(self.table, np.flatnonzero(np.unpackbits(self.bits[number]).view(bool)))


def taken(table: Table, rows: Ids) -> Table:
    """`rows` ascend. Fields that are not arrays stay as they are."""
    if len(rows) == len(table[0]):
        return table
    return type(table)(*(field.take(rows, 0) if np.ndim(field) else field for field in table))


def stacked(tables: Sequence[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    fields = zip(*tables, strict=True)
    return type(tables[0])(*(np.concatenate(f) if np.ndim(f[0]) else f[0] for f in fields))
