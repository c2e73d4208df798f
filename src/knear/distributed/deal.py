"""Pick, join and deal out the rows of named tuples of arrays."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Ids

Table = TypeVar("Table", bound=tuple[Any, ...])  # a named tuple whose arrays share their rows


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
