"""A table: named columns of cells, kept as they were typed."""

import difflib
import os
import random
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear.tables import spelling
from knear.tables.io import layout
from knear.tables.io.dialect import Dialect
from knear.tables.io.sources import load_file, load_frame
from knear.tables.io.store import Store
from knear.tables.wording import listing


class Table:
    """Rows count from 0 here, and from 1, below the header, in messages.

    `notes` gathers each guess made in reading it.
    """

    def __init__(self, store: Store, source: Any, dialect: Dialect | None = None) -> None:
        """`source` is a path, "-" for standard input, or a data frame."""
        self.dialect = dialect or Dialect()
        is_file = isinstance(source, str | os.PathLike)
        self.title = os.fspath(source) if is_file else "frame"
        try:
            self.grid = grid = (
                load_file(store, self.title, self.dialect) if is_file else load_frame(store, source)
            )
            header = grid.header or layout.trim(grid, self.dialect.header)
        except ValueError as error:
            raise ValueError(f"{self.title}: {error}") from error
        self.size, self.notes, self.has_header = grid.size, grid.notes, header is not None
        names = header or [""] * len(grid.columns)
        numbered = (name or f"column {i}" for i, name in enumerate(names, 1))
        self.names = spelling.distinct_names(numbered, str.strip)
        for name, own in zip(names, self.names, strict=True):
            if name and name != own:
                self.note(f"the name {name!r} repeats, so a later column goes by {own!r}")

    def find(self, name: str, exactly: bool = False) -> int | None:
        """The column with this name, or else the only one like it but for case and spacing."""
        alike = self._by_key.get(spelling.name_key(name), [])
        if exactly or len(alike) > 1:
            alike = [column for column in alike if self.names[column].strip() == name.strip()]
        return alike[0] if alike else None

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

    def refuse(self, faulty: NDArray[np.bool_], rows: range, column: int, complaint: str) -> None:
        """Raise an error that names the first faulty cell among `rows`, if there is one."""
        if faulty.any():
            row = rows[faulty.argmax()]
            cell = self.grid.text([row])[0][column] or ""
            where = f"{self.title}, row {row + 1}, column {self.names[column]!r}"
            raise ValueError(f"{where}: {cell.strip()[:60]!r} {complaint}")

    def note(self, guess: str) -> None:
        if guess not in self.notes:
            self.notes.append(guess)

    @cached_property
    def sample(self) -> list[list[str]]:
        """Some cells of each column, from all over the table."""
        picks = random.Random(0).sample(range(self.size), self.grid.glance)
        rows = self.grid.text(picks)
        return [[row[column] or "" for row in rows] for column in range(len(self.names))]

    @cached_property
    def _by_key(self) -> dict[str, list[int]]:
        columns = defaultdict(list)
        for column, name in enumerate(self.names):
            columns[spelling.name_key(name)].append(column)
        return columns
