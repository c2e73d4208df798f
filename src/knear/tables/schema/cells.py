"""Fetching columns. DuckDB casts plain cells, and the rest are interpreted once per spelling."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats
from knear.tables import spelling
from knear.tables.io.table import Table

Codes = NDArray[np.int64]


class Parsed(NamedTuple):
    values: Floats  # NaN where a cell is missing or odd
    odd: NDArray[np.bool_]  # neither a value nor a spelling of missing
    spelled: Sequence[str] = ()  # of numbers and dates, the distinct cells that were not plain


class Cast(NamedTuple):
    """How a column's cells become values."""

    plain: str  # SQL for the value of a `cell` that DuckDB can read, and NULL for any other
    value_of: Callable[[str], float]
    kind: str = "VARCHAR"  # the SQL type of `cell`


class Texts(NamedTuple):
    """Row i holds `distinct[codes[i]]`."""

    distinct: list[str]
    codes: Codes

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Texts":
        places = {cell: i for i, cell in enumerate(dict.fromkeys(cells))}
        return cls(list(places), np.fromiter(map(places.get, cells), np.int64, len(cells)))

    def parse(self, value_of: Callable[[str], float]) -> Parsed:
        values = np.array([value_of(cell) for cell in self.distinct], np.float64)
        odd = np.isnan(values)
        odd[odd] = [not spelling.is_missing(self.distinct[i]) for i in np.flatnonzero(odd)]
        return Parsed(values[self.codes], odd[self.codes])

    def categories(self, placeholders: bool = True) -> list[str]:
        """Each category in its commonest spelling, sorted. `placeholders` count as missing."""
        counts = Counter(dict(zip(self.distinct, np.bincount(self.codes).tolist(), strict=True)))
        present = {cell for cell in counts if not spelling.is_missing(cell, placeholders)}
        # Among two-letter codes, NA is Namibia or North America, and Na is sodium.
        for code, is_like in ("NA", str.isupper), ("Na", str.istitle):
            alike = [cell for cell in present if len(cell.strip()) == 2 and is_like(cell)]
            if 2 * len(alike) > len(present):
                present |= {cell for cell in counts if cell.strip() == code}
        ranked = sorted(present, key=lambda cell: (counts[cell], cell))
        return sorted({spelling.category_key(cell): cell.strip() for cell in ranked}.values())

    def lookup(self, categories: Iterable[str]) -> Parsed:
        """Each row's place among `categories`."""
        places = {spelling.category_key(name): i for i, name in enumerate(categories)}
        places = {spelling.other_reading(key): i for key, i in places.items()} | places
        return self.parse(lambda cell: places.get(spelling.category_key(cell), np.nan))


def read_texts(table: Table, columns: Sequence[int], rows: range) -> Iterator[Texts]:
    return map(Texts.of, table.grid.texts(columns, rows))


def read_values(table: Table, casts: Mapping[int, Cast], rows: range) -> dict[int, Parsed]:
    """`casts` and the result go by column."""
    alike, found = defaultdict(list), {}
    for column, cast in casts.items():
        alike[cast.plain, cast.kind].append(column)
    for (plain, kind), columns in alike.items():
        fetch = partial(table.grid.fetch, rows=rows, kind=kind)
        for column, values in zip(
            columns, fetch(f"coalesce({plain}, 'NaN')", columns), strict=True
        ):
            found[column] = Parsed(values, np.zeros(len(rows), bool))
        unread = [column for column in columns if not np.isfinite(found[column].values).all()]
        rest = fetch(f"coalesce(if(isfinite({plain}), NULL, cell::VARCHAR), '')", unread)
        for column, cells in zip(unread, rest, strict=True):
            values, odd, _ = found[column]
            other = ~np.isfinite(values)
            texts = Texts.of(cells[other].tolist())
            values[other], odd[other], _ = texts.parse(casts[column].value_of)
            found[column] = Parsed(values, odd, texts.distinct)
    return {column: found[column] for column in casts}
