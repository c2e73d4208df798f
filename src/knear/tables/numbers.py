"""Columns as numbers. DuckDB casts the plain ones, and `spelling` interprets the rest."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from knear.tables import limits, spelling
from knear.tables.cells import Parsed, Texts
from knear.tables.table import Table

_MOST_CONSULTED = 1000  # cells of a column, on its decimal mark
_CASTABLE = "DOUBLE", "BIGINT", "INTEGER"  # unlike FLOAT, whose 0.1 is meant as the text shows it


class Notation(NamedTuple):
    """How a column's numbers are written."""

    column: int
    decimal: str
    unit: str  # which may follow each number

    def value(self, cell: str) -> float:
        suffix = "" if self.unit == "%" else self.unit  # that sign is part of the number
        return spelling.number(cell.strip().removesuffix(suffix), self.decimal)


def find_notations(table: Table, units: Mapping[int, str]) -> list[Notation]:
    """For the columns that are the keys of `units`."""
    typed = [column for column in units if table.grid.columns[column] in table.grid.typed]
    marks = dict.fromkeys(typed, ".")
    if not table.dialect.decimal:
        marks |= _decimal_marks(table, {i: unit for i, unit in units.items() if i not in marks})
    return [Notation(i, marks.get(i) or str(table.dialect.decimal), units[i]) for i in units]


def read_numbers(table: Table, notations: Sequence[Notation], rows: range) -> list[Parsed]:
    grid, casts = table.grid, [_cast(table, notation) for notation in notations]
    found = [Parsed(values, np.zeros(len(rows), bool)) for values in grid.fetch(casts, rows)]
    for notation, (values, _) in zip(notations, found, strict=True):
        if notation.unit == "%":  # a bare 0.12 is 12%
            complaint = "lacks the % sign of the column's other values: add it, or write a fraction"
            table.refuse(np.isfinite(values) & (abs(values) > 1), rows, notation.column, complaint)

    unread = [i for i, (values, _) in enumerate(found) if not np.isfinite(values).all()]
    rest = [
        f"coalesce(if(isfinite({casts[i]}), NULL, {grid.cell(notations[i].column)}), '')"
        for i in unread
    ]
    for i, cells in zip(unread, grid.fetch(rest, rows), strict=True):
        values, odd = found[i]
        other = ~np.isfinite(values)
        values[other], odd[other] = Texts.of(cells[other].tolist()).parse(notations[i].value)
    for notation, (values, _) in zip(notations, found, strict=True):
        complaint = f"is too large: the limit is {limits.NUMBER:g}"
        table.refuse(abs(values) > limits.NUMBER, rows, notation.column, complaint)
    return found


def _cast(table: Table, notation: Notation) -> str:
    """SQL for a column's plain numbers, with NaN for its other cells."""
    name, cell = table.grid.columns[notation.column], table.grid.cell(notation.column)
    if table.grid.types[name] in _CASTABLE:
        return f"coalesce({name}::DOUBLE, 'NaN')"
    plain = cell if notation.decimal == "." else f"replace(replace({cell}, '.', 'x'), ',', '.')"
    # The cast would take 1_2 for twelve.
    return f"coalesce(if(contains({cell}, '_'), NULL, try_cast({plain} AS DOUBLE)), 'NaN')"


def _decimal_marks(table: Table, units: Mapping[int, str]) -> dict[int, str]:
    """From each column's own cells or, where 1,234 is all that they show, from the others."""

    def bare(column: int, cells: Sequence[str]) -> list[str]:
        marked = (cell for cell in cells if "." in cell or "," in cell)
        return [cell.strip().removesuffix(units[column]) for cell in marked]

    marks = {i: spelling.decimal_marks(bare(i, table.sample[i])) for i in units}
    undecided = [i for i in marks if len(marks[i]) > 1]
    marks |= dict.fromkeys(undecided, ".")
    marks_of_all = cache(partial(_marks_of_all_columns, table))
    for column, found in _marked_cells(table, undecided):
        marks[column] = spelling.decimal_marks(cells := bare(column, found))
        unclear = next((cell for cell in cells if not np.isnan(spelling.number(cell, "."))), "")
        if len(marks[column]) > 1 and unclear:
            marks[column] = marks_of_all()
            # Semicolons come from places where 1.234 is over a thousand.
            if len(marks[column]) > 1 and ("," in unclear or table.grid.sep == ";"):
                sign = "comma" if "," in unclear else "point"
                raise ValueError(
                    f"{table.title}, column {table.names[column]!r}: the {sign} in {unclear!r} may "
                    "mark decimals or thousands; give the decimal mark with --decimal , or "
                    "--decimal ."
                )
    if "," in marks.values():
        table.note("numbers have decimal commas (--decimal overrides)")
    return {column: found[0] for column, found in marks.items()}


def _marked_cells(table: Table, columns: Sequence[int]) -> Iterator[tuple[int, list[str]]]:
    """Cells with a point or a comma, for those of the columns that have any."""
    if columns:
        cells = ", ".join(f'{table.grid.cell(column)} AS "{column}"' for column in columns)
        yield from table.grid.store.run(
            f"""SELECT place::INTEGER, arg_min(cell, hash(cell), {_MOST_CONSULTED})
            FROM (SELECT {cells} {table.grid.source()}) UNPIVOT (cell FOR place IN (COLUMNS(*)))
            WHERE contains(cell, '.') OR contains(cell, ',') GROUP BY 1 ORDER BY 1"""
        ).fetchall()


def _marks_of_all_columns(table: Table) -> str:
    pairs = zip(table.grid.columns, table.sample, strict=True)
    columns = (cells for name, cells in pairs if name not in table.grid.typed)
    return spelling.decimal_marks(chain.from_iterable(columns))
