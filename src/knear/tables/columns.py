"""A column's cells as numbers, dates or categories.

DuckDB casts the plain numbers. Every other cell is interpreted once per distinct spelling.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.tables import spelling
from knear.tables.table import Table

Floats = NDArray[np.float64]
Codes = NDArray[np.int64]

_ORDERS = "dmy", "mdy"
_SAMPLE = 1000  # cells that are consulted on the decimal mark


class Parsed(NamedTuple):
    values: Floats  # NaN where a cell is missing or odd
    odd: NDArray[np.bool_]  # neither a value nor a spelling of missing


Reader = Callable[[range], Parsed]


class Texts(NamedTuple):
    """Row i holds `distinct[codes[i]]`."""

    distinct: list[str]
    codes: Codes

    @classmethod
    def of(cls, cells: Iterable[str | None]) -> "Texts":
        seen: dict[str | None, int] = {}
        codes = np.array([seen.setdefault(cell, len(seen)) for cell in cells], np.int64)
        return cls([cell or "" for cell in seen], codes)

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
        return self.parse(lambda cell: places.get(spelling.category_key(cell), np.nan))


def texts(table: Table, column: int, rows: range) -> Texts:
    query = f"SELECT coalesce({table.cell(column)}, '') AS cell {table.rows(rows)}"
    return Texts.of(table.store.run(query).fetchnumpy()["cell"].tolist())


def number_reader(table: Table, column: int, unit: str = "") -> Reader:
    """A cell may end in `unit`."""
    return partial(_numbers, table, column, _decimal_mark(table, column, unit), unit)


def date_reader(table: Table, column: int, order: str) -> Reader:
    return lambda rows: texts(table, column, rows).parse(partial(spelling.day, order=order))


def values(table: Table, column: int, reader: Reader, rows: range, complaint: str) -> Floats:
    """What `reader` finds, provided that no cell is odd."""
    parsed = reader(rows)
    if parsed.odd.any():
        raise table.fault(rows[parsed.odd.argmax()], column, complaint)
    return parsed.values


def date_order(table: Table, column: int, usual: str = "") -> str:
    """ "dmy" or "mdy", or "" if it makes no difference. `usual` settles an unclear column."""
    cell = table.cell(column)
    found = table.store.run(
        rf"""SELECT min({cell}) {table.rows()} AND regexp_matches({cell}, '^\s*\d\d?[-/. ]\d')
        GROUP BY left(trim({cell}), 5) ORDER BY 1"""
    ).fetchall()
    cells = [cell for (cell,) in found]
    dmy, mdy = (np.array([spelling.day(cell, order) for cell in cells]) for order in _ORDERS)
    if lead := np.isnan(mdy).sum() - np.isnan(dmy).sum():
        usual = "dmy" if lead > 0 else "mdy"
    order, unclear = table.dialect.dates or usual, np.abs(dmy - mdy) > 0
    if unclear.any() and not order:
        raise ValueError(
            f"{table.title}, column {table.names[column]!r}: {cells[unclear.argmax()]!r} may have "
            "the day or the month first; say which with --dates dmy or --dates mdy"
        )
    return order


def _numbers(table: Table, column: int, decimal: str, unit: str, rows: range) -> Parsed:
    cell = table.cell(column)
    plain = cell if decimal == "." else f"replace(replace({cell}, '.', 'x'), ',', '.')"
    value = f"coalesce(if(contains({cell}, '_'), NULL, try_cast({plain} AS DOUBLE)), 'NaN')"
    values = table.store.run(f"SELECT {value} AS value {table.rows(rows)}").fetchnumpy()["value"]
    other, odd = ~np.isfinite(values), np.zeros(len(values), bool)
    if unit == "%":  # the sign is part of the number, and a bare 0.12 is 12%
        if (unclear := ~other & (abs(values) > 1)).any():
            complaint = "lacks the % sign of the column's other values: add it, or write a fraction"
            raise table.fault(rows[unclear.argmax()], column, complaint)
        unit = ""
    if other.any():
        found = table.store.run(f"SELECT {cell} {table.rows(rows)} AND NOT isfinite({value})")
        values[other], odd[other] = Texts.of(cell for (cell,) in found.fetchall()).parse(
            lambda cell: spelling.number(cell.strip().removesuffix(unit), decimal)
        )
    return Parsed(values, odd)


def _decimal_mark(table: Table, column: int, unit: str) -> str:
    """From the column's own cells or, where 1,234 is all that they show, from the others."""
    if column in table.typed:
        return "."
    if table.dialect.decimal:
        return table.dialect.decimal
    cells = [
        cell.strip().removesuffix(unit) for cell in table.head[column] if "." in cell or "," in cell
    ]
    if len(spelling.decimal_marks(cells)) > 1 and table.size > len(table.head[column]):
        cell = table.cell(column)
        marked = f"{table.rows()} AND (contains({cell}, '.') OR contains({cell}, ','))"
        found = table.store.run(f"SELECT {cell} {marked} LIMIT {_SAMPLE}").fetchall()
        cells = [cell.strip().removesuffix(unit) for (cell,) in found]
    marks = spelling.decimal_marks(cells)
    if len(marks) > 1:
        unclear = next((cell for cell in cells if not np.isnan(spelling.number(cell, "."))), None)
        marks = table.decimal_marks if unclear else "."
        # Semicolons come from places where 1.234 is over a thousand.
        if len(marks) > 1 and unclear and ("," in unclear or table.sep == ";"):
            sign = "comma" if "," in unclear else "point"
            raise ValueError(
                f"{table.title}, column {table.names[column]!r}: the {sign} in {unclear!r} may "
                "mark decimals or thousands; give the decimal mark with --decimal , or --decimal ."
            )
    if marks == ",":
        table.note("numbers have decimal commas (--decimal overrides)")
    return marks[0]
