"""Pick, join and scatter the rows of named tuples of arrays."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Ids

ArrayTuple = TypeVar(
    "ArrayTuple", bound=tuple[Any, ...]
)  # a named tuple whose arrays share their rows


class Scatter(NamedTuple):
    """A table and the rows that go into each part: as bits, since every part may get them all."""

    table: Any
    bits: list[NDArray[np.uint8]]

    @classmethod
    def of(cls, table: tuple[Any, ...], parts: Iterable[Ids]) -> "Scatter":
        bits = []
        for rows in parts:
            chosen = np.zeros(len(table[0]), bool)
            chosen[rows] = True
            bits.append(np.packbits(chosen))
        return cls(table, bits)

    def part(self, number: int) -> Any:
        return take_rows(self.table, np.flatnonzero(np.unpackbits(self.bits[number]).view(bool)))


def take_rows(table: ArrayTuple, rows: Ids) -> ArrayTuple:
    """`rows` ascend. Fields that are not arrays stay as they are."""
    if len(rows) == len(table[0]):
        return table
    return type(table)(*(field.take(rows, 0) if np.ndim(field) else field for field in table))


def concatenate(tables: Sequence[ArrayTuple]) -> ArrayTuple:
    if len(tables) == 1:
        return tables[0]
    fields = zip(*tables, strict=True)
    return type(tables[0])(*(np.concatenate(f) if np.ndim(f[0]) else f[0] for f in fields))
