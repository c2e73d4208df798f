"""Columns as numbers, each under its own decimal mark."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain

import numpy as np

from knear.tables import spelling
from knear.tables.io.store import NUMBER_TYPES
from knear.tables.io.table import Table
from knear.tables.schema.cells import Cast

_MOST_CONSULTED = 1000  # cells of a column, on its decimal mark


def number_casts(table: Table, units: Mapping[int, str]) -> dict[int, Cast]:
    """`units` has, for each column, what may follow its numbers."""
    texts = {i: unit for i, unit in units.items() if table.grid.columns[i] not in table.grid.typed}
    given = table.dialect.decimal
    marks = dict.fromkeys(texts, given) if given else _decimal_marks(table, texts)
    return {i: _cast(table, i, marks.get(i, "."), unit) for i, unit in units.items()}


def _cast(table: Table, column: int, decimal: str, unit: str) -> Cast:
    value_of = partial(spelling.number, decimal=decimal, unit=unit)
    if table.grid.types[table.grid.columns[column]] in NUMBER_TYPES:
        return Cast("cell", value_of, "DOUBLE")
    plain = "cell" if decimal == "." else "replace(replace(cell, '.', 'x'), ',', '.')"
    # DuckDB would take 1_2 for twelve.
    return Cast(f"if(contains(cell, '_'), NULL, try_cast({plain} AS DOUBLE))", value_of)


def _decimal_marks(table: Table, units: Mapping[int, str]) -> dict[int, str]:
    """From each column's own cells or, where 1,234 is all that they show, from the others."""

    def bare(column: int, cells: Sequence[str]) -> Iterator[str]:
        marked = (cell for cell in cells if "." in cell or "," in cell)
        return (cell.strip().removesuffix(units[column]) for cell in marked)

    marks = {i: spelling.decimal_marks(bare(i, table.sample[i])) for i in units}
    undecided = [i for i in marks if len(marks[i]) > 1]
    marks |= dict.fromkeys(undecided, ".")
    marks_of_all = cache(partial(_marks_of_all_columns, table))
    for column, found in _marked_cells(table, undecided):
        marks[column] = spelling.decimal_marks(cells := list(bare(column, found)))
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
