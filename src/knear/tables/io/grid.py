"""A rectangle of cells in the store, and the SQL that reaches them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear.tables.io.store import Store

Row = Sequence[str | None]

_FETCHED_COLUMNS, _FETCHED_CELLS = 100, 1 << 18  # in one query: more would overflow the cache
_GLANCED_CELLS = 25_000


def cell_count(row: Row) -> int:
    return len(row) - row.count(None)


@dataclass
class Grid:
    """Some columns of a table of the store, from its row `first`. Rows count from there.

    In a grid of delimited text, NULL marks the end of a short row.
    """

    store: Store
    name: str
    header: list[str] | None = None  # where the format keeps names apart from the cells
    typed: set[str] = field(default_factory=set)  # columns whose numbers were not typed as text
    rounded: Sequence[str] = ()  # names of columns that have more digits than the store keeps
    sep: str = ""  # of delimited text
    is_quoted: bool = False  # whether each line of that text starts with a quote
    notes: list[str] = field(default_factory=list)
    first: int = 0

    def __post_init__(self) -> None:
        self.types = self.store.types(self.name)
        self.columns = list(self.types)
        self.size = self.store.size(self.name)

    @property
    def glance(self) -> int:
        """How many rows to look at in Python, to tell how the table is written."""
        return min(self.size, 100, max(25, _GLANCED_CELLS // len(self.columns)))

    def cell(self, column: int) -> str:
        """SQL for a column as text, to use with `source`."""
        return f"{self.columns[column]}::VARCHAR"

    def source(self, rows: range | None = None) -> str:
        """The SQL clauses that select some rows, or all, in order."""
        rows = range(self.size) if rows is None else rows
        start, stop = self.first + rows.start, self.first + rows.stop
        return f"FROM {self.name} WHERE rowid >= {start} AND rowid < {stop}"

    def view(self, prefix: str, rows: range | None = None) -> str:
        """SQL for some rows or all, with columns `prefix`0, `prefix`1... and `prefix`row."""
        cells = (f"{name} AS {prefix}{i}" for i, name in enumerate(self.columns))
        place = f"rowid - {self.first} AS {prefix}row"
        return f"(SELECT {', '.join(cells)}, {place} {self.source(rows)})"

    def fetch(
        self, expression: str, columns: Sequence[int], rows: range, kind: str = "VARCHAR"
    ) -> Iterator[NDArray[Any]]:
        """For each column, the values of some SQL over `cell`, which has the type `kind`.

        Short columns share one expression, since planning it takes longer than running it.
        """
        size = min(_FETCHED_COLUMNS, max(1, _FETCHED_CELLS // max(1, len(rows))))
        for at in range(0, len(columns), size):
            some = [f"{self.columns[column]}::{kind}" for column in columns[at : at + size]]
            cells = f"unnest([{', '.join(some)}])" if len(some) > 1 else some[0]
            query = f"SELECT {expression} FROM (SELECT {cells} AS cell {self.source(rows)})"
            [values] = self.store.run(query).fetchnumpy().values()
            yield from np.ascontiguousarray(values.reshape(len(rows), len(some)).T)

    def texts(self, columns: Sequence[int], rows: range) -> Iterator[list[str]]:
        """Each column's cells as text."""
        return (cells.tolist() for cells in self.fetch("coalesce(cell, '')", columns, rows))

    def text(self, rows: Sequence[int], width: int | None = None) -> list[Row]:
        """A few rows, in the order of the grid: whole, or their first `width` cells."""
        if not rows:
            return []
        cells = ", ".join(map(self.cell, range(len(self.columns))[:width]))
        places = f"SELECT unnest({[self.first + row for row in rows]}::BIGINT[])"  # skips blocks
        query = f"SELECT [{cells}] FROM {self.name} WHERE rowid IN ({places}) ORDER BY rowid"
        return [row for (row,) in self.store.run(query).fetchall()]

    def first_row(self, condition: str, **parameters: str) -> int | None:
        query = f"SELECT min(rowid) - {self.first} {self.source()} AND {condition}"
        row: int | None = self.store.run(query, **parameters).fetchall()[0][0]
        return row

    def rows_where(self, condition: str, **parameters: Any) -> list[int]:
        query = f"SELECT rowid - {self.first} {self.source()} AND {condition} ORDER BY rowid"
        return [row for (row,) in self.store.run(query, **parameters).fetchall()]

    @cached_property
    def empty_rows(self) -> set[int]:
        """Those in which no cell holds more than blanks. A quick test of one cell comes first."""
        joined = f"trim(concat({', '.join(self.columns)}), ' \t')"
        return set(self.rows_where(f"{self.columns[0]} < '!' AND {joined} = ''"))

    def filled(self, rows: Iterable[int]) -> list[int]:
        """The first of some rows that are not empty, as many as a glance takes."""
        return list(islice((row for row in rows if row not in self.empty_rows), self.glance))

    def ranks(self) -> NDArray[np.int64]:
        """Each row's place if the rows were sorted by their cells, as text."""
        cells = ", ".join(map(self.cell, range(len(self.columns))))
        query = f"SELECT rowid {self.source()} ORDER BY {cells}, rowid"
        return np.argsort(self.store.run(query).fetchnumpy()["rowid"])

    def narrow(self, rows: range) -> None:
        """Keep only a run of the rows."""
        self.empty_rows = {row - rows.start for row in self.empty_rows if row in rows}
        self.first, self.size = self.first + rows.start, len(rows)

    def remove(self, rows: Sequence[int]) -> None:
        name, places = self.store.new_name(), {"place": np.add(rows, self.first)}
        kept = f"{self.source()} AND rowid NOT IN (FROM chunk) ORDER BY rowid"
        self.store.append(name, places, f"SELECT * {kept}")
        self.store.run(f"DROP TABLE {self.name}")
        self.name, self.first, self.size = name, 0, self.size - len(rows)
        vars(self).pop("empty_rows", None)
