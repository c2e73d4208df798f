"""All that the rules on columns ask of a table, whether it is a file or a frame in memory."""

import difflib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats, Ids
from knear.tables import spelling
from knear.tables.wording import listing

Form = Literal[".", ",", "date"]  # numbers under a decimal mark, or ISO dates
StoredType = Literal["number", "date", "vector", "category", ""]
_CHUNK_ROWS, _CHUNK_CELLS = 1 << 18, 1 << 22


class Dialect(NamedTuple):
    """What the user says of how a file is written. Whatever is None is inferred."""

    sep: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header: bool | None = None
    decimal: str | None = None
    dates: str | None = None
    missing: tuple[str, ...] = ()  # more markers of a missing cell: MARKER, or COLUMN=MARKER
    odd_rows: str | None = None  # "skip" or "keep" the rows that may not be data
    row_names: bool = False  # whether the header may lack a cell for the first column


class Texts(NamedTuple):
    """Row i holds `distinct[codes[i]]`."""

    distinct: list[str]
    codes: Ids

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Texts":
        places: dict[str, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(places.__getitem__, cells), np.int64, len(cells))
        return cls(list(places), codes)

    def counts(self) -> dict[str, int]:
        return dict(zip(self.distinct, np.bincount(self.codes).tolist(), strict=True))


class Plain(NamedTuple):
    """A column as far as it can be read without interpretation."""

    values: Floats  # the caller's to change
    rest: Texts  # the cells whose value is not finite, in order


class BaseTable(ABC):
    """Named columns of cells. Rows count from 0 here, and from 1, below the header, in messages.

    `notes` gathers each guess made in reading it.
    """

    sep = ""  # of delimited text
    in_python = False  # whether its messages go to a program, which has no command-line options

    def __init__(
        self, title: str, header: Sequence[str] | None, shape: tuple[int, int], dialect: Dialect
    ) -> None:
        self.title, self.dialect, self.has_header = title, dialect, header is not None
        self.size, width = shape
        self.notes: list[str] = []
        names = header or [""] * width
        numbered = (name or f"column {i}" for i, name in enumerate(names, 1))
        self.names = spelling.distinct_names(numbered, str.strip)
        for name, own in zip(names, self.names, strict=True):
            if name and name != own:
                self.note(f"the name {name!r} repeats, so a later column goes by {own!r}")

    @abstractmethod
    def stored_type(self, column: int) -> StoredType:
        """What the format says that a column holds, or "" if only its cells can tell."""

    @abstractmethod
    def is_typed(self, column: int) -> bool:
        """Whether its numbers were stored as such, and so have a decimal point."""

    @abstractmethod
    def plain(self, columns: Sequence[int], rows: range, form: Form) -> Iterator[Plain]:
        """Each column's values, as far as they are plainly of this form."""

    @abstractmethod
    def texts(self, columns: Sequence[int], rows: range) -> Iterator[Texts]:
        """Each column's cells as text."""

    @abstractmethod
    def lists(self, column: int, rows: range) -> Sequence[Any]:
        """A column of vectors: each cell as a sequence, as text or as None."""

    @abstractmethod
    def glance(self, column: int) -> list[str]:
        """A few cells from all over a column.

        They only say which reading to try first. All of the cells then settle it, since the
        order of the rows must have no say.
        """

    @abstractmethod
    def marked_cells(self, columns: Sequence[int], most: int) -> Iterator[tuple[int, list[str]]]:
        """Cells with a point or a comma, for those of the columns that have any."""

    @abstractmethod
    def matches(self, column: int, pattern: str) -> list[str]:
        """The different beginnings of its cells that match a regular expression, sorted."""

    def chunks(self, width: int) -> list[range]:
        """Runs of rows that fit in memory at `width` numbers a row. There is at least one."""
        size = min(_CHUNK_ROWS, max(1, _CHUNK_CELLS // width))
        return [range(self.size)[at : at + size] for at in range(0, max(self.size, 1), size)]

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
            hint = f"it has no header, so give a position from 1 to {len(self.names)}"
            hint += self.advice(", or --header", "")
        elif len(self.names) == 1 and not self.in_python:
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
            row = int(faulty.argmax())
            [([cell], _)] = self.texts([column], rows[row : row + 1])
            where = f"{self.title}, row {rows[row] + 1}, column {self.names[column]!r}"
            raise ValueError(f"{where}: {cell.strip()[:60]!r} {complaint}")

    def advice(self, for_command: str, for_python: str) -> str:
        return for_python if self.in_python else for_command

    def note(self, guess: str, option: str = "") -> None:
        """`option` is the one on the command line that overrides the guess."""
        if option and not self.in_python:
            guess += f" ({option} overrides)"
        if guess not in self.notes:
            self.notes.append(guess)

    @cached_property
    def _by_key(self) -> dict[str, list[int]]:
        columns = defaultdict(list)
        for column, name in enumerate(self.names):
            columns[spelling.name_key(name)].append(column)
        return columns
