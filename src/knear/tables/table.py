"""A table: named columns of cells, kept as they were typed."""

import difflib
import os
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from knear.tables import header, spelling
from knear.tables.sources import Dialect, Grid, load_file, load_frame
from knear.tables.store import Store

_HEAD_ROWS = 100
_CHUNK_ROWS, _CHUNK_NUMBERS = 1 << 18, 1 << 22
_TOTALS = {"total", "totals", "grand total", "summe", "gesamt", "合计", "总计", "合計"}


class Table:
    """Rows count from 0 here, and from 1, below the header, in messages.

    `notes` gathers each guess made in reading it.
    """

    def __init__(self, store: Store, source: Any, dialect: Dialect | None = None) -> None:
        """`source` is a path, "-" for standard input, or a data frame."""
        self.store, self.dialect = store, dialect or Dialect()
        is_file = isinstance(source, str | os.PathLike)
        self.title = os.fspath(source) if is_file else "frame"
        try:
            grid = (
                load_file(store, self.title, self.dialect) if is_file else load_frame(store, source)
            )
            self._grid, self._first, self.notes = grid.name, 0, grid.notes
            self.sep = grid.sep
            self._cells = [f"c{column}" for column in range(grid.width)]
            [(self.size,)] = store.run(f"SELECT count(*) FROM {grid.name}").fetchall()
            self.has_header = True
            names = grid.header or self._lay_out(grid)
        except ValueError as error:
            raise ValueError(f"{self.title}: {error}") from error
        self.typed = {i for i, cell in enumerate(self._cells) if int(cell[1:]) in grid.typed}
        self.names = header.distinct([name or f"column {i}" for i, name in enumerate(names, 1)])
        for name, own in zip(names, self.names, strict=True):
            if name and name != own:
                self.note(f"the name {name!r} repeats, so a later column goes by {own!r}")

    def find(self, name: str) -> int | None:
        """The column with this name, whatever its case and spacing."""
        return self._by_key.get(spelling.name_key(name))

    def column(self, name: str) -> int:
        """The column that a user means by a name or a position from 1."""
        if (found := self.find(name)) is not None:
            return found
        if name.strip().isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        if not self.has_header:
            hint = f"it has no header, so give a position from 1 to {len(self.names)}, or --header"
        elif len(self.names) == 1:
            hint = f"it has the one column {self.names[0]!r}, unless --sep splits that"
        elif close := difflib.get_close_matches(name, self.names, 1):
            hint = f"did you mean {close[0]!r}?"
        else:
            hint = f"its columns are {listing(self.names)}"
        raise ValueError(f"{self.title} has no column {name!r}: {hint}")

    def columns(self, lists: Sequence[str]) -> list[int]:
        """The columns in some comma-separated lists. A whole name may hold commas too."""
        names = [
            name
            for text in lists
            for name in (text.split(",") if self.find(text) is None else [text])
        ]
        return list(dict.fromkeys(map(self.column, names)))

    def chunks(self, width: int) -> list[range]:
        """Runs of rows that fit in memory at `width` numbers a row. There is at least one."""
        size = min(_CHUNK_ROWS, max(1, _CHUNK_NUMBERS // width))
        return [range(self.size)[at : at + size] for at in range(0, max(self.size, 1), size)]

    def cell(self, column: int) -> str:
        """SQL for a column as text, to use with `rows`."""
        return f"{self._cells[column]}::VARCHAR"

    def rows(self, rows: range | None = None) -> str:
        """The SQL clauses that select some rows, or all, in order."""
        rows = range(self.size) if rows is None else rows
        start, stop = self._first + rows.start, self._first + rows.stop
        return f"FROM {self._grid} WHERE rowid >= {start} AND rowid < {stop}"

    def view(self, prefix: str, rows: range | None = None) -> str:
        """SQL for some rows or all, with columns `prefix`0, `prefix`1... and `prefix`row."""
        cells = (f"{cell} AS {prefix}{i}" for i, cell in enumerate(self._cells))
        place = f"rowid - {self._first} AS {prefix}row"
        return f"(SELECT {', '.join(cells)}, {place} {self.rows(rows)})"

    def text(self, rows: range) -> list[tuple[str | None, ...]]:
        cells = ", ".join(map(self.cell, range(len(self._cells))))
        return self.store.run(f"SELECT {cells} {self.rows(rows)}").fetchall()

    def fault(self, row: int, column: int, complaint: str) -> ValueError:
        """An error that names one cell."""
        cell = self.text(range(row, row + 1))[0][column] or ""
        where = f"{self.title}, row {row + 1}, column {self.names[column]!r}"
        return ValueError(f"{where}: {cell.strip()[:60]!r} {complaint}")

    def note(self, guess: str) -> None:
        if guess not in self.notes:
            self.notes.append(guess)

    @cached_property
    def head(self) -> list[list[str]]:
        """The first cells of each column."""
        rows = self.text(range(self.size)[:_HEAD_ROWS])
        return [[row[column] or "" for row in rows] for column in range(len(self.names))]

    @cached_property
    def decimal_marks(self) -> str:
        """What the first cells of all columns of text say of the decimal mark."""
        columns = (cells for column, cells in enumerate(self.head) if column not in self.typed)
        return spelling.decimal_marks(chain.from_iterable(columns))

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return {spelling.name_key(name): i for i, name in enumerate(self.names)}

    def _lay_out(self, grid: Grid) -> list[str]:
        """Trim titles, margins and totals off a grid, and return the names in its header."""
        head = self.text(range(self.size)[:_HEAD_ROWS])
        place, self._first = header.locate(head, self.dialect.header)
        self.size -= self._first
        self.has_header = place is not None
        if titles := self._first - self.has_header:
            self.note(f"skipped {counted(titles, 'row')} above the table")
        if place is None and self.dialect.header is None:
            self.note("it has no header, so columns go by position (--header overrides)")

        top = head[self._first if place is None else place]
        width = sum(cell is not None for cell in top)
        for cell in self._cells[width:]:
            if (row := self._first_row(f"trim({cell}) <> ''")) is not None:
                raise ValueError(
                    f"row {row + 1} has more than the {counted(width, 'cell')} of the first; "
                    "quote the cell that holds a separator, or name another with --sep"
                )
        names = {
            cell: (name or "").strip() if self.has_header else ""
            for cell, name in zip(self._cells, top, strict=True)
        }
        for end in 0, -1:  # margins have neither a name nor values
            while len(self._cells) > 1 and not (top[int(self._cells[end][1:])] or "").strip():
                if self._first_row(f"trim({self._cells[end]}) <> ''") is not None:
                    break
                del self._cells[end]
        self._drop_totals()
        if (row := self._first_row(f"{self._cells[-1]} IS NULL")) is not None:
            cells = [cell for cell in self.text(range(row, row + 1))[0] if cell is not None]
            raise ValueError(
                f"row {row + 1} ({listing(cells, 3)}) has {counted(len(cells), 'cell')}, "
                f"but the table has {len(self._cells)} columns; complete it or remove it"
            )
        return [names[cell] for cell in self._cells]

    def _drop_totals(self) -> None:
        for last in self.text(range(max(self.size - 1, 0), self.size)):
            column, label = next(((i, cell) for i, cell in enumerate(last) if cell), (0, ""))
            if label.strip(" :").casefold() not in _TOTALS:
                return
            is_once = self._first_row(f"{self.cell(column)} = $label", label=label) == self.size - 1
            # Total is also a company, whose row has no gaps and sums nothing.
            if is_once and (not all(last) or any(map(self._ends_in_sum, range(len(last))))):
                self.size -= 1
                self.note(f"skipped the last row, which is labelled {label!r}")

    def _ends_in_sum(self, column: int) -> bool:
        query = f"SELECT coalesce({self.cell(column)}, '') AS cell {self.rows()}"
        cells = self.store.run(query).fetchnumpy()["cell"]
        for mark in ".,":
            if not np.isnan(last := spelling.number(cells[-1], mark)):
                above = np.nansum([spelling.number(cell, mark) for cell in cells[:-1]])
                if np.isclose(above, last, rtol=0.001):  # cells are often rounded
                    return True
        return False

    def _first_row(self, condition: str, **parameters: str) -> int | None:
        query = f"SELECT min(rowid) - {self._first} {self.rows()} AND {condition}"
        row: int | None = self.store.run(query, **parameters).fetchall()[0][0]
        return row


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listing(names: Sequence[str], most: int = 20) -> str:
    return ", ".join([repr(name[:60]) for name in names[:most]] + ["..."] * (len(names) > most))
