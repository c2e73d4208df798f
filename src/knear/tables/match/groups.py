"""Keys that a match must share, as a number for each group of rows."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from knear.arrays import Floats, Ids
from knear.tables import spelling
from knear.tables.io.table import Table
from knear.tables.schema import missing
from knear.tables.schema.categories import Lookup, find_categories
from knear.tables.schema.features import Feature
from knear.tables.schema.inference import may_be, note_respelling
from knear.tables.schema.reader import Reader

NO_GROUP = -1


class _Key(NamedTuple):
    """One column's keys, as places among the right table's. A negative one or NaN has none."""

    size: int
    of_right: Floats
    of_left: Callable[[range], Floats]


class Keys:
    """Numbers each combination of keys in the right table."""

    def __init__(self, left: Table, right: Table, by: Sequence[str]) -> None:
        self._steps: list[tuple[_Key, Ids]] = []
        self.of_right = np.zeros(right.size, np.int64)
        for ours, theirs in zip(left.columns(by), right.columns(by), strict=True):
            key = _as_text(left, ours, right, theirs)
            key = _as_values(left, ours, right, theirs, key.size) or key
            codes = _combine(self.of_right, key.of_right, key.size)
            known = np.unique(codes[codes != NO_GROUP])
            self._steps.append((key, known))
            self.of_right = _renumber(codes, known)

    def of_left(self, rows: range) -> Ids:
        """`NO_GROUP` where a key is missing, or the right table has no such row."""
        groups = np.zeros(len(rows), np.int64)
        for key, known in self._steps:
            groups = _renumber(_combine(groups, key.of_left(rows), key.size), known)
        return groups


def _as_values(left: Table, ours: int, right: Table, theirs: int, spellings: int) -> _Key | None:
    """Dates and fractions, which two files may spell in different ways."""
    for kind in "date", "number":
        feature = Feature(right.names[theirs], kind)
        if not may_be(right, theirs, feature):
            continue
        [(values, odd, _)] = Reader(right, {theirs: feature}).parse(range(right.size)).values()
        known = np.unique(values[~np.isnan(values)])
        # Whole numbers may be codes such as 007, and 1.1 beside 1.10 shows that these are too.
        are_codes = kind == "number" and (len(known) < spellings or not (known % 1).any())
        if len(known) and not (odd.any() or are_codes):
            break
    else:
        return None
    reader = Reader(left, {ours: feature._replace(name=left.names[ours])})

    def places(found: Floats) -> Floats:
        return np.where(np.isin(found, known), known.searchsorted(found), np.nan)

    return _Key(len(known), places(values), lambda rows: places(reader.values(rows)[:, 0]))


def _as_text(left: Table, ours: int, right: Table, theirs: int) -> _Key:
    """Equal as categories are. 2134 also stands for 02134, unless the left table has both."""
    [cells], markers = right.texts([theirs], range(right.size)), missing.markers(right, theirs)
    names = find_categories(cells, markers)
    places = (lookup := Lookup(names, markers)).places(cells)
    note_respelling(right, Feature(right.names[theirs], "category", names), cells, places)

    @cache
    def rewritten() -> dict[str, float]:
        texts = (next(left.texts([ours], rows)).distinct for rows in left.chunks(1))
        found = {cell: lookup.place(cell) for cell in set().union(*texts)}
        keys = {(spelling.category_key(cell), place) for cell, place in found.items()}
        uses = Counter(place for _, place in keys)
        found = {x: at for x, at in found.items() if uses[at] == 1 and lookup.is_rewritten(x)}
        for cell in sorted(found)[:1]:
            name = names[int(found[cell])]
            left.note(f"in {left.names[ours]!r}, keys such as {cell!r} count as {name!r}")
        return found

    def place(cell: str) -> float:
        return rewritten().get(cell, np.nan) if lookup.is_rewritten(cell) else lookup.place(cell)

    def of_left(rows: range) -> Floats:
        [(distinct, codes)] = left.texts([ours], rows)
        return np.array(list(map(place, distinct)), np.float64)[codes]

    return _Key(len(names), places, of_left)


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
