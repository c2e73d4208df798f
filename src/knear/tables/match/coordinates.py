"""Columns of numbers, times or vectors as the coordinates of points, unscaled."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats
from knear.tables import spelling
from knear.tables.io.table import Table
from knear.tables.schema import drop_reasons, missing
from knear.tables.schema.cells import Codes
from knear.tables.schema.features import Feature, by_feature
from knear.tables.schema.numbers import find_unit
from knear.tables.schema.reader import Reader
from knear.tables.schema.vectors import holds_vectors
from knear.tables.wording import counted, listing

PER_SECOND = 1e6  # times are whole microseconds, whose differences are exact
_SURVEYED_ROWS = 10_000
_MOST_UNLIKE = 20  # times the spread of another column
_AXIS_NAME = re.compile(r"[^\W\d]_?\d*")  # x, or x1
_WHOLE = re.compile(r"\s*[-+]?\d+\s*")
_TOO_LONG = "has more digits than a float64 keeps: subtract an origin, or use a larger unit"


def reader(table: Table, columns: Iterable[int]) -> Reader:
    return Reader(table, {column: Feature(table.names[column], "number") for column in columns})


def feature(table: Table, column: int) -> Feature:
    """A column as vectors, dates or times of day if most of its cells are, and else as numbers."""
    name, cells = table.names[column], spelling.present(table.glance(column))
    if holds_vectors(table, column):
        return Feature(name, "vector")
    dates = (any(not np.isnan(spelling.day(x, order)) for order in ("dmy", "mdy")) for x in cells)
    if not table.stored_type(column) and 2 * sum(dates) > len(cells):
        return Feature(name, "date")
    return Feature(
        name, "number", unit=spelling.CLOCK * (find_unit(table, column) == spelling.CLOCK)
    )


def is_time(feature: Feature) -> bool:
    return feature.kind == "date" or feature.unit == spelling.CLOCK


def reader_of_any(table: Table, columns: Iterable[int]) -> Reader:
    features = {column: feature(table, column) for column in columns}
    times = [each.name for each in features.values() if is_time(each)]
    if 0 < len(times) < len(features):
        raise ValueError(
            f"{table.title}: the times in {listing(times)} share no unit with the other "
            "coordinates; `knear similar` scales such columns"
        )
    return Reader(table, features)


def reader_like(table: Table, columns: Sequence[int], other: Reader) -> Reader:
    """Of the same kinds and lengths as another table's, which has been read."""
    features = (
        Feature(table.names[i], each.kind, unit=each.unit, centre=each.centre)
        for i, each in zip(columns, other.features.values(), strict=True)
    )
    return Reader(table, dict(zip(columns, features, strict=True)))


def shared_columns(left: Table, right: Table, but: Sequence[str] = ()) -> dict[int, int]:
    """The left column for each right one of the same name. v meets v, but not V as well."""
    twins = (i for i in map(left.find, right.names) if i is not None)
    found, keys = ((right.find(left.names[i]), i) for i in twins), right.columns(but)
    return {theirs: ours for theirs, ours in found if theirs is not None and theirs not in keys}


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
    parts = by_feature([*reader.features.values()], points)
    for column, (feature, values) in zip(reader.features, parts, strict=True):
        if is_time(feature):
            step = PER_SECOND * (86_400 if feature.kind == "date" else 3600)
            fraction, whole = np.modf(values)
            values[:] = whole * step + np.rint(fraction * step)
        elif feature.kind == "number":
            missing.refuse_unnamed_markers(table, column, rows, feature, values)
            if (abs(values) >= 2**53).any():
                [(cells, codes)] = table.texts([column], rows)
                rounded = [bool(_WHOLE.fullmatch(x)) and int(x) != float(x) for x in cells]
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
