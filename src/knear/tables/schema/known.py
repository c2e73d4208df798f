"""New tables and records, read under the features that a model knows."""

import contextlib
import math
import os
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats
from knear.tables import limits, spelling
from knear.tables.io.base import BaseTable, Dialect
from knear.tables.io.frame import FrameTable, is_cell
from knear.tables.schema.categories import Lookup
from knear.tables.schema.cells import OTHER, Codes
from knear.tables.schema.features import Feature, count_by_feature, count_missing
from knear.tables.schema.missing import USUAL_DATES, USUAL_MARKERS, check_markers
from knear.tables.schema.reader import MOST_BARE, Reader
from knear.tables.spelling import distinct_names, name_key
from knear.tables.wording import counted, listing

Track = Callable[[Sequence[Any]], Iterable[Any]]  # lets a caller watch the steps of long work

_CONVINCING_AMONG_RARE = 20  # where rare categories were pooled, up to half of the rows had one
_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep


@contextlib.contextmanager
def python_table(source: Any, missing: Sequence[str] = ()) -> Iterator[BaseTable]:
    """A frame or a file, for a Python caller. The notes on it become warnings at the end."""
    dialect = Dialect(missing=(missing,) if isinstance(missing, str) else tuple(map(str, missing)))
    table: BaseTable
    if isinstance(source, str | os.PathLike):
        from knear.tables.io.store import open_store  # a frame needs no DuckDB
        from knear.tables.io.table import Table

        with open_store() as store:
            table = Table(store, source, dialect)
            table.in_python = True
            yield table
    else:
        yield (table := FrameTable(source, dialect))
    _warn(table.title, table.notes)


@dataclass(frozen=True, eq=False)
class Schema:
    """A model's features, and where its training table had them."""

    features: Sequence[Feature]
    columns: Sequence[str]  # all those of the training table
    has_header: bool
    target: str | None = None  # its name, if it is among the columns

    def read(self, source: Any, missing: Sequence[str] = ()) -> Floats:
        """The values of a frame, a file or one record, with a warning for each note on it."""
        if isinstance(source, Mapping):
            if not missing and (values := self._plain_record(source)) is not None:
                return values
            if any(_is_vector(source.get(x.name)) for x in self.features if x.kind == "vector"):
                source = [source]  # a record whose only values are vectors
        with python_table(source, missing) as table:
            return np.concatenate([values for _, values in self.chunks(table)])

    def chunks(self, table: BaseTable, track: Track = iter) -> Iterator[tuple[range, Floats]]:
        """Each run of rows with its values. Missing and new ones are noted at the end."""
        reader = self.reader(table)
        counts = np.zeros((2, len(self.features)), np.int64)
        is_known = np.zeros(len(self.features), bool)
        for rows in track(table.chunks(sum(feature.width for feature in self.features))):
            values = reader.values(rows)
            counts += self._count_gaps(values)
            is_known |= count_by_feature(self.features, values >= 0) > 0
            yield rows, values
        for note in self._notes(counts):
            table.note(note)
        self._refuse_all_new(reader, (counts[1] > 0) & ~is_known)

    def row(self, table: BaseTable, row: int) -> Floats:
        """The values of one row, of shape (1, values)."""
        values = (reader := self.reader(table)).values(range(row, row + 1))
        self._refuse_all_new(reader, self._count_gaps(values)[1] > 0)
        return values

    def reader(self, table: BaseTable) -> Reader:
        check_markers(table)
        columns = self.locate(table, [feature.name for feature in self.features])
        return Reader(table, dict(zip(columns, self.features, strict=True)))

    def locate(self, table: BaseTable, names: Sequence[str]) -> list[int]:
        """Where a table has these training columns: by position if either table has no header."""
        alike = Counter(map(name_key, self.columns))  # as v and V are
        found = {name: table.find(name, exactly=alike[name_key(name)] > 1) for name in names}
        for place, name in enumerate(distinct_names(table.names, name_key)):
            if found.get(name, place) is None:  # some saved models know that V as V_2
                found[name] = place
        if not table.has_header or (not self.has_header and None in found.values()):
            untargeted = [name for name in self.columns if name != self.target]
            layout = self.columns if len(table.names) == len(self.columns) else untargeted
            if len(table.names) != len(layout):
                raise ValueError(
                    f"{table.title} has {counted(len(table.names), 'column')}. Without a header "
                    f"to match, it needs the training table's {len(self.columns)}, "
                    f"or {len(untargeted)} without the target"
                )
            places = {name: place for place, name in enumerate(layout)}
            found = {name: places.get(name) for name in names}
        if missing := [name for name, place in found.items() if place is None]:
            raise ValueError(
                f"{table.title} lacks {listing(missing)}, which the model needs; "
                f"it has {listing(table.names)}"
            )
        return [place for place in found.values() if place is not None]

    def _count_gaps(self, values: Floats) -> Codes:
        """For each feature, the missing cells and the new categories."""
        new = count_by_feature(self.features, values == OTHER)
        new *= [feature.kind == "category" for feature in self.features]
        return np.array([count_missing(self.features, values), new])

    def _notes(self, counts: Codes) -> Iterator[str]:
        for what, own in zip(("missing values", "new or rare categories"), counts, strict=True):
            if own.any():
                names = [self.features[i].name for i in np.flatnonzero(own).tolist()]
                yield f"{what} ({own.sum():,}) in {listing(names)}"

    def _refuse_all_new(self, reader: Reader, suspects: NDArray[np.bool_]) -> None:
        """A column of which the model knows nothing is written in other terms, or is another."""
        table = reader.table
        for (column, feature), is_suspect in zip(reader.features.items(), suspects, strict=True):
            if not is_suspect:
                continue
            [cells] = table.texts([column], range(table.size))
            places = Lookup(feature.categories, feature.missing).places(cells)
            is_pooled = len(feature.categories) == limits.CATEGORIES
            enough = _CONVINCING_AMONG_RARE if is_pooled else 2
            if not (places >= 0).any() and np.count_nonzero(places == OTHER) >= enough:
                advice = table.advice("name them with --missing", "make them NaN")
                complaint = (
                    "is new to the model, as is every value of this column; it knows "
                    f"{listing(feature.categories, 5)}. Write them so, or {advice} to do without"
                )
                table.refuse(places == OTHER, range(table.size), column, complaint)

    @cached_property
    def _lookups(self) -> list[Lookup]:
        return [Lookup(feature.categories, feature.missing) for feature in self.features]

    def _plain_record(self, record: Mapping[Any, Any]) -> Floats | None:
        """A record's values, or None if any cell needs a `Reader`, which takes far longer."""
        values, has_gaps = [], False
        for feature, lookup in zip(self.features, self._lookups, strict=True):
            if feature.name not in record:
                return None
            if (value := _plain_cell(feature, lookup, record[feature.name])) is None:
                return None
            values.append(value)
            has_gaps |= value != value or value == OTHER
        found = np.array([values], np.float64)
        if has_gaps:
            _warn("frame", self._notes(self._count_gaps(found)))
        return found


def _plain_cell(feature: Feature, lookup: Lookup, cell: Any) -> float | None:
    if feature.kind == "vector":
        return None
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return math.nan
    if feature.kind == "category":
        return lookup.place(str(cell)) if isinstance(cell, str | int | np.integer) else None
    if any(feature.missing) or feature.unit in MOST_BARE:
        return None
    if feature.kind == "date":
        is_iso = isinstance(cell, date) or (isinstance(cell, str) and cell[4:5] == "-")
        days = spelling.day(str(cell), "") if is_iso else math.nan
        return None if math.isnan(days) or days in USUAL_DATES else days
    is_number = isinstance(cell, float | int | np.integer) and not isinstance(cell, bool)
    return cell if is_number and abs(cell) <= limits.NUMBER and cell not in USUAL_MARKERS else None


def _is_vector(value: Any) -> bool:
    """Whether a value of a dict is one vector, and not a column of them."""
    first = None if is_cell(value) else next(iter(value), None)
    return isinstance(first, Real) and math.isfinite(first)


def _warn(title: str, notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(f"{title}: {note}", stacklevel=_callers_level())


def _callers_level() -> int:
    """That of the first frame outside knear, as `_warn` counts them."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_code.co_filename.startswith((_PACKAGE, contextlib.__file__)):
        frame, level = frame.f_back, level + 1
    return level
