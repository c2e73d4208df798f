"""The values of some features, from the columns of a table."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

import numpy as np

from knear.arrays import Floats
from knear.tables import limits, spelling
from knear.tables.io.base import BaseTable, Form
from knear.tables.schema.categories import TRUTH, Lookup
from knear.tables.schema.cells import Cast, Parsed
from knear.tables.schema.dates import settle_dates
from knear.tables.schema.features import Feature
from knear.tables.schema.missing import refuse_unnamed_markers, with_markers
from knear.tables.schema.numbers import number_casts
from knear.tables.schema.vectors import read_vectors

_TOO_LARGE = f"is too large: the limit is {limits.NUMBER:g}"
# For each unit that changes a number's size, the most that a cell without it may hold.
MOST_BARE = {"%": 1} | dict.fromkeys(["k", "K", "M", "B", "bn", "万", "亿", spelling.CLOCK], 0)
_COMPLAINTS = {
    "number": "is not a number",
    # Day numbers are not converted, since spreadsheets count from 1900 or from 1904.
    "date": "is not a date; save it as 2024-01-31 is, not as a day number",
}


class Reader:
    """Settles how each column is written once, so that every run of rows is read alike."""

    def __init__(self, table: BaseTable, features: Mapping[int, Feature]) -> None:
        """`features` go by their columns. A vector without a length gets that of its first rows."""
        self.table = table
        self.features = {i: with_markers(table, i, feature) for i, feature in features.items()}
        units = {i: feature.unit for i, feature in features.items() if feature.kind == "number"}
        self._casts = number_casts(table, units)
        self._lookups = {}
        for i, feature in self.features.items():
            if feature.kind == "date":
                self.features[i] = own = settle_dates(table, i, feature)
                day = partial(spelling.day, order=own.date_order, last_year=own.last_year)
                self._casts[i] = Cast("date", day)
            elif feature.kind == "category":
                self._lookups[i] = Lookup(feature.categories, feature.missing)
            elif list(feature.span) == [0, 1]:
                self._casts[i] = _with_truth(self._casts[i])

    def parse(self, rows: range) -> dict[int, Parsed]:
        """By column. A vector's values have a second axis."""
        table, found = self.table, {}
        alike: dict[Form, list[int]] = defaultdict(list)
        for column, cast in self._casts.items():
            alike[cast.form].append(column)
        for form, columns in alike.items():
            for column, plain in zip(columns, table.plain(columns, rows, form), strict=True):
                parsed = self._casts[column].parse(plain, self.features[column].missing)
                table.refuse(abs(parsed.values) > limits.NUMBER, rows, column, _TOO_LARGE)
                if 2 * np.count_nonzero(parsed.odd) < len(rows):  # else it is text
                    self._refuse_other_scales(column, rows, parsed)
                found[column] = parsed
        none = np.zeros(len(rows), bool)
        for column, cells in zip(self._lookups, table.texts([*self._lookups], rows), strict=True):
            found[column] = Parsed(self._lookups[column].places(cells), none)
        for column, feature in self.features.items():
            if feature.kind == "vector":
                found[column] = Parsed(values := read_vectors(table, column, rows, feature), none)
                if not feature.centre:
                    self.features[column] = feature._replace(centre=[0.0] * values.shape[1])
        return {column: found[column] for column in self.features}

    def values(self, rows: range) -> Floats:
        """A row for each, with NaN for a missing cell. An odd one is refused."""
        found = self.parse(rows)
        for column, (values, odd, _) in found.items():
            feature = self.features[column]
            self.table.refuse(odd, rows, column, _COMPLAINTS.get(feature.kind, ""))
            if feature.span:
                refuse_unnamed_markers(self.table, column, rows, feature, values)
        return np.column_stack([each.values for each in found.values()])

    def _refuse_other_scales(self, column: int, rows: range, parsed: Parsed) -> None:
        """A bare 12 among 12 kg is in kg, but among 12% or 1.2K it may be on either scale."""
        feature = self.features[column]
        unit = feature.unit or "%" * _shows("%", "".join(parsed.spelled))
        if feature.kind != "number" or unit not in MOST_BARE:
            return
        [(cells, codes)] = self.table.texts([column], rows)
        signed = np.array([_shows(unit, cell) for cell in cells], bool)[codes] & ~parsed.odd
        if not (feature.unit or signed.any()):  # the sign was in some text
            return
        if not feature.unit and abs(feature.fill) > 1:
            faulty, complaint = signed, "has a % sign, which the training values lacked: remove it"
        else:
            faulty = ~signed & (abs(parsed.values) > MOST_BARE[unit])
            complaint = f"lacks the {unit} sign of the other values: write them all alike"
        self.table.refuse(faulty, rows, column, complaint)
        if unit == spelling.CLOCK and any(cell.count(":") == 2 for cell in cells):
            is_short = np.array([cell.count(":") == 1 for cell in cells])[codes]
            complaint = "may be hours or minutes: write all of the times as 0:45:10 is"
            self.table.refuse(is_short & (parsed.values > 24), rows, column, complaint)


def _shows(unit: str, text: str) -> bool:
    return unit in text or (unit == "%" and "％" in text)


def _with_truth(cast: Cast) -> Cast:
    """For a column that was learnt as 0 and 1, and may come back as FALSE and TRUE."""
    return cast._replace(value_of=lambda cell: TRUTH.get(cell.strip().lower(), cast.value_of(cell)))
