"""Keys that a match must share, as a number for each group of rows."""

from collections.abc import Sequence

import numpy as np

from knear.arrays import Floats, Ids
from knear.tables.io.table import Table
from knear.tables.schema import missing
from knear.tables.schema.categories import Lookup, find_categories
from knear.tables.schema.features import Feature
from knear.tables.schema.inference import note_respelling

NO_GROUP = -1


class Keys:
    """Numbers each combination of keys in the right table. Keys are equal as categories are."""

    def __init__(self, left: Table, right: Table, by: Sequence[str]) -> None:
        self._left, self._columns = left, left.columns(by)
        self._steps: list[tuple[Lookup, int, Ids]] = []
        self.of_right = np.zeros(right.size, np.int64)
        columns = right.columns(by)
        for column, cells in zip(columns, right.texts(columns, range(right.size)), strict=True):
            markers = missing.markers(right, column)
            names = find_categories(cells, markers)
            places = (lookup := Lookup(names, markers)).places(cells)
            note_respelling(right, Feature(right.names[column], "category", names), cells, places)
            codes = _combine(self.of_right, places, len(names))
            known = np.unique(codes[codes != NO_GROUP])
            self._steps.append((lookup, len(names), known))
            self.of_right = _renumber(codes, known)

    def of_left(self, rows: range) -> Ids:
        """`NO_GROUP` where a key is missing, or the right table has no such row."""
        groups = np.zeros(len(rows), np.int64)
        texts = self._left.texts(self._columns, rows)
        for (lookup, count, known), cells in zip(self._steps, texts, strict=True):
            groups = _renumber(_combine(groups, lookup.places(cells), count), known)
        return groups


def _combine(groups: Ids, places: Floats, count: int) -> Ids:
    is_known = (groups != NO_GROUP) & (places >= 0)
    return np.where(is_known, groups * count + places, NO_GROUP).astype(np.int64)


def _renumber(codes: Ids, known: Ids) -> Ids:
    return np.where(np.isin(codes, known), known.searchsorted(codes), NO_GROUP)


def members(groups: Ids) -> dict[int, Ids]:
    """The places that each group has, in order."""
    order = np.argsort(groups, kind="stable")
    names, starts = np.unique(groups[order], return_index=True)
    return dict(zip(names.tolist(), np.split(order, starts[1:]), strict=False))
