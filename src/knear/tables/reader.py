"""The values of some features, from the columns of a table."""

from collections.abc import Mapping

import numpy as np

from knear.tables import limits
from knear.tables.cells import Floats, Parsed, read_texts, read_values
from knear.tables.dates import date_cast, date_order
from knear.tables.features import OTHER, Feature
from knear.tables.numbers import number_casts
from knear.tables.table import Table

_TOO_LARGE = f"is too large: the limit is {limits.NUMBER:g}"
_NO_SIGN = "lacks the % sign of the column's other values: add it, or write a fraction"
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
        self._casts = number_casts(table, units)
        for i, feature in features.items():
            if feature.kind == "date":
                order = date_order(table, i, feature.date_order)
                self.features[i] = feature._replace(date_order=order)
                self._casts[i] = date_cast(table, i, order)

    def parse(self, rows: range) -> dict[int, Parsed]:
        found = read_values(self.table, self._casts, rows)
        for column, (values, _) in found.items():
            self.table.refuse(abs(values) > limits.NUMBER, rows, column, _TOO_LARGE)
            if self.features[column].unit == "%":  # a bare 0.12 is 12%
                [bare] = self.table.grid.fetch([f"coalesce({self._casts[column].plain}, 0)"], rows)
                self.table.refuse(np.isfinite(bare) & (abs(bare) > 1), rows, column, _NO_SIGN)
        others = [column for column in self.features if column not in found]
        for column, cells in zip(others, read_texts(self.table, others, rows), strict=True):
            places, is_other = cells.lookup(self.features[column].categories)
            found[column] = Parsed(np.where(is_other, OTHER, places), np.zeros_like(is_other))
        return found

    def values(self, rows: range) -> Floats:
        """Of shape (rows, features), with NaN for a missing cell. An odd one is refused."""
        found = self.parse(rows)
        for column, feature in self.features.items():
            self.table.refuse(found[column].odd, rows, column, _COMPLAINTS[feature.kind])
        return np.column_stack([found[column].values for column in self.features])
