"""A table from a file, whose cells are kept as they were typed in a scratch database."""

import os
import random
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from knear.tables.io.base import BaseTable, Dialect, Form, Plain, StoredType, Texts
from knear.tables.io.sources import load_table
from knear.tables.io.store import NUMBER_TYPES, Store

_ISO_IN_UTC = r"[1-9]\d{3}-\d\d-\d\d([ T]([01]\d|2[0-3])(:[0-5]\d){2}(\.\d{1,6})?(Z|\+00(:00)?)?)?"
_NUMBER = "if(contains(cell, '_'), NULL, try_cast({} AS DOUBLE))"  # DuckDB takes 1_2 for twelve
_DAYS = "epoch_us(try_cast(cell AS TIMESTAMP)) / 86400e6"
# SQL for the value of a plain `cell`, and NULL for any other.
_CASTS = {
    ".": _NUMBER.format("cell"),
    ",": _NUMBER.format("replace(replace(cell, '.', 'x'), ',', '.')"),
    "date": f"if(regexp_full_match(cell, '{_ISO_IN_UTC}'), {_DAYS}, NULL)",
}


class Table(BaseTable):
    """DuckDB casts the plain cells, so that Python sees only the others."""

    def __init__(
        self, store: Store, path: str | os.PathLike[str], dialect: Dialect | None = None
    ) -> None:
        """The path "-" is standard input."""
        title, dialect = os.fspath(path), dialect or Dialect()
        try:
            self.grid, header = load_table(store, title, dialect)
        except ValueError as error:
            raise ValueError(f"{title}: {error}") from error
        super().__init__(title, header, (self.grid.size, len(self.grid.columns)), dialect)
        self.sep = self.grid.sep
        self.notes[:0] = self.grid.notes

    def stored_type(self, column: int) -> StoredType:
        kind = self.grid.types[self.grid.columns[column]]
        return "number" if kind in NUMBER_TYPES else "vector" if kind.endswith("]") else ""

    def is_typed(self, column: int) -> bool:
        return self.grid.columns[column] in self.grid.typed

    def plain(self, columns: Sequence[int], rows: range, form: Form) -> Iterator[Plain]:
        numbers = [i for i in columns if form != "date" and self.stored_type(i) == "number"]
        others = sorted(set(columns).difference(numbers))
        found = self._cast(numbers, rows, "cell", "DOUBLE")
        found |= self._cast(others, rows, _CASTS[form], "VARCHAR")
        return (found[column] for column in columns)

    def texts(self, columns: Sequence[int], rows: range) -> Iterator[Texts]:
        return map(Texts.of, self.grid.texts(columns, rows))

    def lists(self, column: int, rows: range) -> Sequence[Any]:
        query = f"SELECT {self.grid.columns[column]} {self.grid.source(rows)}"
        [cells] = self.grid.store.run(query).fetchnumpy().values()
        return list(cells.tolist())  # a masked cell becomes None

    def glance(self, column: int) -> list[str]:
        return self.sample[column]

    def marked_cells(self, columns: Sequence[int], most: int) -> Iterator[tuple[int, list[str]]]:
        if columns:
            cells = ", ".join(f'{self.grid.cell(column)} AS "{column}"' for column in columns)
            yield from self.grid.store.run(
                f"""SELECT place::INTEGER, arg_min(cell, hash(cell), {most})
                FROM (SELECT {cells} {self.grid.source()}) UNPIVOT (cell FOR place IN (COLUMNS(*)))
                WHERE contains(cell, '.') OR contains(cell, ',') GROUP BY 1 ORDER BY 1"""
            ).fetchall()

    def matches(self, column: int, pattern: str) -> list[str]:
        cell = self.grid.cell(column)
        query = f"""SELECT DISTINCT regexp_extract({cell}, $pattern) {self.grid.source()}
            AND regexp_matches({cell}, $pattern) ORDER BY 1"""
        return [part for (part,) in self.grid.store.run(query, pattern=f"^{pattern}").fetchall()]

    @cached_property
    def sample(self) -> list[list[str]]:
        """What `glance` gives for each column."""
        picks = random.Random(0).sample(range(self.size), self.grid.glance)
        rows = self.grid.text(picks)
        return [[row[column] or "" for row in rows] for column in range(len(self.names))]

    def _cast(self, columns: list[int], rows: range, cast: str, kind: str) -> dict[int, Plain]:
        fetch = partial(self.grid.fetch, rows=rows, kind=kind)
        values = dict(zip(columns, fetch(f"coalesce({cast}, 'NaN')", columns), strict=True))
        found = {column: Plain(values[column], Texts.of([])) for column in columns}
        unread = [column for column in columns if not np.isfinite(values[column]).all()]
        rest = fetch(f"coalesce(if(isfinite({cast}), NULL, cell::VARCHAR), '')", unread)
        for column, cells in zip(unread, rest, strict=True):
            own = values[column]
            found[column] = Plain(own, Texts.of(cells[~np.isfinite(own)].tolist()))
        return found
