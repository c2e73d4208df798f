"""Columns of numbers as the coordinates of points, unscaled."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from knear.tables import columns
from knear.tables.columns import Codes, Floats
from knear.tables.inference import counts_rows, names_id
from knear.tables.table import Table, counted

Reader = Callable[[range], Floats]  # from rows to their points, with NaN where a cell is missing

_SAMPLE = 10_000  # rows that show what a column holds
_AXIS_NAME = re.compile(r"[^\W\d]_?\d*")  # x, or x1


def holds_numbers(table: Table, column: int) -> bool:
    """Whether most of its cells are numbers, and its name is not that of an id."""
    values, odd = _sample(table, column)
    return not names_id(table.names[column]) and bool(np.sum(~np.isnan(values)) > odd.sum())


def may_number_rows(table: Table, column: int) -> bool:
    is_axis = _AXIS_NAME.fullmatch(table.names[column])
    return not is_axis and counts_rows(_sample(table, column).values)


def reader(table: Table, places: Sequence[int]) -> Reader:
    readers = [(place, columns.number_reader(table, place)) for place in places]
    return lambda rows: np.column_stack(
        [columns.values(table, *each, rows, "is not a number") for each in readers]
    )


def complete_rows(table: Table, read: Reader) -> tuple[Floats, Codes]:
    """The points that lack no coordinate, and their rows."""
    points = read(range(table.size))
    rows = np.flatnonzero(~np.isnan(points).any(axis=1))
    if not len(rows):
        raise ValueError(f"{table.title} has no row with all of its coordinates")
    if len(rows) < table.size:
        table.note(f"left out {counted(table.size - len(rows), 'row')} with a missing coordinate")
    return points[rows], rows


def _sample(table: Table, column: int) -> columns.Parsed:
    return columns.number_reader(table, column)(range(table.size)[:_SAMPLE])
