"""Keys that a match must share, and search among the rows that have the same key."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from knear.arrays import Floats, Ids
from knear.index import Index
from knear.search.protocol import Nearest, Within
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


class GroupedIndex:
    """An index for each group. Ids are places among all of the points."""

    def __init__(self, points: Floats, groups: Ids, build: Callable[[Floats], Index]) -> None:
        self._size = len(points)
        self._parts = {name: (build(points[ids]), ids) for name, ids in members(groups).items()}

    def nearest(self, queries: Floats, k: int, *, groups: Ids, max_distance: float) -> Nearest:
        shape = len(queries), k
        distances, found = np.full(shape, np.inf), np.full(shape, self._size)
        for index, ids, own in self._shares(groups):
            distances[own], near = index.nearest(queries[own], k, max_distance=max_distance)
            found[own] = np.append(ids, self._size)[near]
        return Nearest(distances, found)

    def count(self, queries: Floats, radius: float, *, groups: Ids) -> Ids:
        counts = np.zeros(len(queries), np.int64)
        for index, _, own in self._shares(groups):
            counts[own] = index.count(queries[own], radius)
        return counts

    def within(self, queries: Floats, radius: float, *, groups: Ids) -> Within:
        parts = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        for index, ids, own in self._shares(groups):
            offsets, near, distances = index.within(queries[own], radius)
            parts.append((own.repeat(np.diff(offsets)), ids[near], distances))
        owners, found, distances = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(owners, kind="stable")
        offsets = owners[order].searchsorted(np.arange(len(queries) + 1))
        return Within(offsets, found[order], distances[order])

    def _shares(self, groups: Ids) -> Iterator[tuple[Index, Ids, Ids]]:
        for name, own in members(groups).items():
            if name in self._parts:
                yield *self._parts[name], own
