"""The values of some features, from the columns of a table."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from knear.tables import spelling
from knear.tables.cells import Floats, Parsed, read_texts
from knear.tables.features import OTHER, Feature
from knear.tables.numbers import find_notations, read_numbers
from knear.tables.table import Table

_COMPLAINTS = {
    "number": "is not a number",
    # Day numbers are not converted, since spreadsheets count from 1900 or from 1904.
    "date": "is not a date, as in training; save it as 2024-01-31 is, not as a day number",
    "category": "",  # any cell is one
}


class Reader:
    """Settles how each column is written once, so that every run of rows is read alike."""

    def __init__(self, table: Table, features: Mapping[int, Feature]) -> None:
        """`features` go by their columns."""
        self.table, self.features = table, dict(features)
        units = {i: feature.unit for i, feature in features.items() if feature.kind == "number"}
        self._notations = find_notations(table, units)
        for i, feature in features.items():
            if feature.kind == "date":
                order = _date_order(table, i, feature.date_order)
                self.features[i] = feature._replace(date_order=order)

    def parse(self, rows: range) -> dict[int, Parsed]:
        numbers = read_numbers(self.table, self._notations, rows)
        found = {each.column: parsed for each, parsed in zip(self._notations, numbers, strict=True)}
        others = [column for column in self.features if column not in found]
        for column, cells in zip(others, read_texts(self.table, others, rows), strict=True):
            feature = self.features[column]
            if feature.kind == "date":
                found[column] = cells.parse(partial(spelling.day, order=feature.date_order))
            else:
                places, is_other = cells.lookup(feature.categories)
                found[column] = Parsed(np.where(is_other, OTHER, places), np.zeros_like(is_other))
        return found

    def values(self, rows: range) -> Floats:
        """Of shape (rows, features), with NaN for a missing cell. An odd one is refused."""
        found = self.parse(rows)
        for column, feature in self.features.items():
            self.table.refuse(found[column].odd, rows, column, _COMPLAINTS[feature.kind])
        return np.column_stack([found[column].values for column in self.features])


def _date_order(table: Table, column: int, usual: str) -> str:
    """ "dmy" or "mdy", or "" if it makes no difference. `usual` settles an unclear column."""
    grid, cell = table.grid, table.grid.cell(column)
    found = grid.store.run(
        rf"""SELECT min({cell}) {grid.source()} AND regexp_matches({cell}, '^\s*\d\d?[-/. ]\d')
        GROUP BY left(trim({cell}), 5) ORDER BY 1"""
    ).fetchall()
    cells = [cell for (cell,) in found]
    dmy, mdy = (np.array([spelling.day(cell, order) for cell in cells]) for order in ("dmy", "mdy"))
    if lead := np.isnan(mdy).sum() - np.isnan(dmy).sum():
        usual = "dmy" if lead > 0 else "mdy"
    order, unclear = table.dialect.dates or usual, np.abs(dmy - mdy) > 0
    if unclear.any() and not order:
        raise ValueError(
            f"{table.title}, column {table.names[column]!r}: {cells[unclear.argmax()]!r} may have "
            "the day or the month first; say which with --dates dmy or --dates mdy"
        )
    return order
