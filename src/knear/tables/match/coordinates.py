"""Columns of numbers as the coordinates of points, unscaled."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats
from knear.tables.io.table import Table
from knear.tables.schema import drop_reasons
from knear.tables.schema.cells import Codes
from knear.tables.schema.features import Feature, count_by_column
from knear.tables.schema.reader import Reader
from knear.tables.wording import counted

_SURVEYED_ROWS = 10_000
_MOST_UNLIKE = 20  # times the spread of another column
_AXIS_NAME = re.compile(r"[^\W\d]_?\d*")  # x, or x1
_WHOLE = re.compile(r"\s*[-+]?\d+\s*")
_TOO_LONG = "has more digits than a float64 keeps: subtract an origin, or use a larger unit"


def reader(table: Table, columns: Iterable[int]) -> Reader:
    return Reader(table, {column: Feature(table.names[column], "number") for column in columns})


def candidates(table: Table, columns: Iterable[int]) -> tuple[list[int], list[int]]:
    """The columns that are mostly numbers and no ids, and those of them that may number rows."""
    named = [column for column in columns if not drop_reasons.names_id(table.names[column])]
    found = reader(table, named).parse(range(table.size)[:_SURVEYED_ROWS])
    numeric = [i for i, (values, odd, _) in found.items() if np.sum(~np.isnan(values)) > odd.sum()]
    unlike_axes = [i for i in numeric if not _AXIS_NAME.fullmatch(table.names[i])]
    return numeric, [
        i for i in unlike_axes if drop_reasons.row_numbers(found[i].values, table.names[i])
    ]


def refuse_unlike_spreads(columns: Mapping[Table, Sequence[int]]) -> None:
    """Columns in different units make no distance: the widest would decide every match."""
    surveys = (reader(t, own).values(range(t.size)[:_SURVEYED_ROWS]) for t, own in columns.items())
    spreads = np.ma.masked_invalid(np.concatenate(list(surveys))).ptp(axis=0)
    spreads = np.ma.masked_equal(spreads, 0)
    if spreads.count() and spreads.max() / _MOST_UNLIKE > spreads.min():
        table, own = next(iter(columns.items()))
        wide, narrow = (table.names[own[int(i)]] for i in (spreads.argmax(), spreads.argmin()))
        raise ValueError(
            f"{wide!r} spans {spreads.max():.3g} and {narrow!r} only {spreads.min():.3g}, so they "
            "may be in different units; name the coordinates with --on"
        )


def exact(reader: Reader, rows: range) -> Floats:
    """Refuses whole numbers that a float64 would round, such as nanoseconds since 1970."""
    points, table = reader.values(rows), reader.table
    for column in compress(reader.features, count_by_column(abs(points) >= 2**53)):
        [(cells, codes)] = table.texts([column], rows)
        rounded = [bool(_WHOLE.fullmatch(cell)) and int(cell) != float(cell) for cell in cells]
        table.refuse(np.take(rounded, codes), rows, column, _TOO_LONG)
    return points


def complete_rows(table: Table, read: Callable[[range], Floats]) -> tuple[Floats, Codes]:
    """The points that lack no coordinate, and their rows."""
    points = read(range(table.size))
    rows = np.flatnonzero(is_complete(points))
    if not len(rows):
        raise ValueError(f"{table.title} has no row with all of its coordinates")
    if len(rows) < table.size:
        table.note(f"left out {counted(table.size - len(rows), 'row')} with a missing coordinate")
        points = points.take(rows, axis=0)
    return points, rows


def is_complete(points: Floats) -> NDArray[np.bool_]:
    complete = np.ones(len(points), bool)
    complete[np.flatnonzero(np.isnan(points)) // points.shape[1]] = False  # any() is slow on rows
    return complete
