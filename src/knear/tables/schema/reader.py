"""The values of some features, from the columns of a table."""

from collections.abc import Mapping

import numpy as np

from knear.arrays import Floats
from knear.tables import limits
from knear.tables.io.table import Table
from knear.tables.schema.cells import Parsed, read_texts, read_values
from knear.tables.schema.dates import date_cast, date_order
from knear.tables.schema.features import OTHER, Feature
from knear.tables.schema.numbers import number_casts

_TOO_LARGE = f"is too large: the limit is {limits.NUMBER:g}"
# For each unit that changes a number's size, the most that a cell without it may hold.
_MOST_BARE = {"%": 1} | dict.fromkeys(["k", "K", "M", "B", "bn", "万", "亿"], 0)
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
                self._casts[i] = date_cast(order)

    def parse(self, rows: range) -> dict[int, Parsed]:
        found = read_values(self.table, self._casts, rows)
        for column, (values, odd, _) in found.items():
            self.table.refuse(abs(values) > limits.NUMBER, rows, column, _TOO_LARGE)
            if 2 * np.count_nonzero(odd) < len(rows):  # else it is text
                self._refuse_other_scales(column, rows, found[column])
        others = [column for column in self.features if column not in found]
        for column, cells in zip(others, read_texts(self.table, others, rows), strict=True):
            places, is_other, _ = cells.lookup(self.features[column].categories)
            found[column] = Parsed(np.where(is_other, OTHER, places), np.zeros_like(is_other))
        return found

    def values(self, rows: range) -> Floats:
        """Of shape (rows, features), with NaN for a missing cell. An odd one is refused."""
        found = self.parse(rows)
        for column, feature in self.features.items():
            self.table.refuse(found[column].odd, rows, column, _COMPLAINTS[feature.kind])
        return np.column_stack([found[column].values for column in self.features])

    def _refuse_other_scales(self, column: int, rows: range, parsed: Parsed) -> None:
        """A bare 12 among 12 kg is in kg, but among 12% or 1.2K it may be on either scale."""
        feature = self.features[column]
        unit = feature.unit or "%" * _shows("%", "".join(parsed.spelled))
        if feature.kind != "number" or unit not in _MOST_BARE:
            return
        [(cells, codes)] = read_texts(self.table, [column], rows)
        signed = np.array([_shows(unit, cell) for cell in cells], bool)[codes] & ~parsed.odd
        if not (feature.unit or signed.any()):  # the sign was in some text
            return
        if not feature.unit and abs(feature.fill) > 1:
            faulty, complaint = signed, "has a % sign, which the training values lacked: remove it"
        else:
            faulty = ~signed & (abs(parsed.values) > _MOST_BARE[unit])
            complaint = f"lacks the {unit} sign of the other values: write them all alike"
        self.table.refuse(faulty, rows, column, complaint)


def _shows(unit: str, text: str) -> bool:
    return unit in text or (unit == "%" and "％" in text)
