"""Columns as numbers, each under its own decimal mark."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial

from knear.tables import spelling
from knear.tables.io.base import BaseTable
from knear.tables.schema.cells import Cast, has_enough_values

_MOST_CONSULTED = 1000  # cells of a column, on its decimal mark
_GLIMPSE = 0.1  # the share of some cells that makes a unit worth counting in all of them


def number_casts(table: BaseTable, units: Mapping[int, str]) -> dict[int, Cast]:
    """`units` has, for each column, what may follow its numbers."""
    texts = {i: unit for i, unit in units.items() if not table.is_typed(i)}
    given = table.dialect.decimal
    marks = dict.fromkeys(texts, given) if given else _decimal_marks(table, texts)
    return {
        i: Cast(
            "," if marks.get(i) == "," else ".",
            partial(spelling.number, decimal=marks.get(i, "."), unit=unit),
        )
        for i, unit in units.items()
    }


def find_unit(table: BaseTable, column: int) -> str:
    """What follows most of a column's numbers."""
    if table.stored_type(column):
        return ""
    if has_enough_values(glance := table.glance(column)) and not spelling.unit(
        Counter(glance), _GLIMPSE
    ):
        return ""
    [cells] = table.texts([column], range(table.size))
    return spelling.unit(cells.counts())


def _decimal_marks(table: BaseTable, units: Mapping[int, str]) -> dict[int, str]:
    """From each column's own cells or, where 1,234 is all that they show, from the others."""
    marks, unclear = _own_marks(table, units)

    @cache
    def marks_of_others() -> set[str]:
        rest = [i for i in range(len(table.names)) if i not in units and not table.is_typed(i)]
        return {*marks.values(), *_own_marks(table, dict.fromkeys(rest, ""))[0].values()}

    found = dict.fromkeys(units, ".") | marks
    for column, cell in unclear.items():
        if len(others := marks_of_others()) == 1:
            [found[column]] = others
        elif "," in cell or table.sep == ";":  # semicolons come from where 1.234 is over a thousand
            sign = "comma" if "," in cell else "point"
            advice = table.advice(
                "give the decimal mark with --decimal , or --decimal .",
                "convert the column to numbers",
            )
            raise ValueError(
                f"{table.title}, column {table.names[column]!r}: the {sign} in {cell!r} may "
                f"mark decimals or thousands; {advice}"
            )
    if "," in found.values():
        table.note("numbers have decimal commas", "--decimal")
    return found


def _own_marks(table: BaseTable, units: Mapping[int, str]) -> tuple[dict[int, str], dict[int, str]]:
    """The mark of each column that shows one, and a cell of each that reads both ways."""

    def bare(column: int, cells: Sequence[str]) -> Iterator[str]:
        marked = (cell for cell in cells if "." in cell or "," in cell)
        return (cell.strip().removesuffix(units[column]) for cell in marked)

    marks = {i: spelling.decimal_marks(bare(i, table.glance(i))) for i in units}
    undecided, unclear = [i for i in marks if len(marks[i]) > 1], {}
    for column, found in table.marked_cells(undecided, _MOST_CONSULTED):
        marks[column] = spelling.decimal_marks(cells := list(bare(column, found)))
        numbers = (cell for cell in cells if not math.isnan(spelling.number(cell, ".")))
        if len(marks[column]) > 1 and (cell := next(numbers, "")):
            unclear[column] = cell
    return {i: mark for i, mark in marks.items() if len(mark) == 1}, unclear
