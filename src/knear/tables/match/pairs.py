"""Finding each left row's matches among the right rows, and putting them side by side."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from knear.arrays import Floats, Ids
from knear.index import Index
from knear.slicing import runs
from knear.tables.io.result import Result
from knear.tables.io.table import Table
from knear.tables.match import coordinates, once
from knear.tables.match.groups import NO_GROUP, Keys, members
from knear.tables.schema.known import Track
from knear.tables.wording import counted

_MOST_PAIRS = 1 << 20  # at a time
_MARGIN = 1 + 1e-9  # on a search's radius, to leave the last word to the distance as reported


class Measure(NamedTuple):
    """How rows become points, and how far apart those are. A point with a NaN matches nothing."""

    read_left: Callable[[range], Floats]
    right_points: Floats
    build: Callable[..., Index]  # from points, and any groups
    per_unit: float = 1  # the index's distance that is reported as 1


class Wanted(NamedTuple):
    """Which matches a left row gets."""

    k: int | None = 1  # None for all
    within: float = np.inf
    by: Sequence[str] = ()
    once: bool = False


class Pairs(NamedTuple):
    """The matches of a run of left rows, in the order of those rows and then nearest first."""

    rows: range
    left: Ids
    right: Ids
    distances: Floats


class _Points(NamedTuple):
    """Of the rows that can be matched."""

    points: Floats
    groups: Ids
    rows: Ids

    @classmethod
    def of(cls, points: Floats, groups: Ids, first: int = 0) -> "_Points":
        usable = np.flatnonzero(coordinates.is_complete(points) & (groups != NO_GROUP))
        if len(usable) < len(points):
            points, groups = points.take(usable, axis=0), groups[usable]
        return cls(points, groups, usable + first)

    def take(self, places: Ids | slice) -> "_Points":
        return _Points(self.points[places], self.groups[places], self.rows[places])


def find(
    left: Table, right: Table, measure: Measure, wanted: Wanted, track: Track = iter
) -> Iterator[Pairs]:
    """Where both tables are the same object, no row is its own match."""
    keys = Keys(left, right, wanted.by)
    theirs = _Points.of(measure.right_points, keys.of_right)
    lack = "coordinate or key" if wanted.by else "coordinate"
    if not len(theirs.rows):
        raise ValueError(f"{right.title} has no row to match: each lacks a {lack}")
    if lost := right.size - len(theirs.rows):
        right.note(f"left out {counted(lost, 'row')} with a missing {lack}")

    def read(rows: range) -> _Points:
        return _Points.of(measure.read_left(rows), keys.of_left(rows), rows.start)

    search = _find_once if wanted.once else _find_freely
    for pairs in search(left, left is right, read, theirs, measure, wanted, track):
        distances = pairs.distances / measure.per_unit
        kept = np.flatnonzero(distances <= wanted.within)
        yield Pairs(pairs.rows, pairs.left[kept], pairs.right[kept], distances[kept])


def _find_freely(
    left: Table,
    is_alone: bool,
    read: Callable[[range], _Points],
    theirs: _Points,
    measure: Measure,
    wanted: Wanted,
    track: Track,
) -> Iterator[Pairs]:
    def groups(some: _Points) -> Ids | None:
        return some.groups if wanted.by else None

    index = measure.build(theirs.points, groups=groups(theirs))
    radius, size = wanted.within * measure.per_unit * _MARGIN, len(theirs.rows)
    k = min(wanted.k or 1, size)
    for rows in track(left.chunks(4 * k + theirs.points.shape[1])):
        ours = read(rows)
        if wanted.k:
            distances, ids = index.nearest(
                ours.points, k + is_alone, groups=groups(ours), max_distance=radius
            )
            found, is_match = theirs.rows.take(ids, mode="clip"), ids < size
            if is_alone:
                is_match &= found != ours.rows[:, None]
                is_match &= is_match.cumsum(axis=1) <= k
            at = np.flatnonzero(is_match)
            yield Pairs(rows, ours.rows[at // ids.shape[1]], found.take(at), distances.take(at))
            continue
        counts = np.zeros(len(rows), np.int64)
        counts[ours.rows - rows.start] = index.count(ours.points, radius, groups=groups(ours))
        for run in runs(counts, _MOST_PAIRS):
            part = rows[run]
            some = ours.take(slice(*ours.rows.searchsorted([part.start, part.stop])))
            offsets, ids, distances = index.within(some.points, radius, groups=groups(some))
            owners, found = some.rows.repeat(np.diff(offsets)), theirs.rows[ids]
            at = np.flatnonzero((owners != found) | (not is_alone))
            yield Pairs(part, owners[at], found[at], distances[at])


def _find_once(
    left: Table,
    is_alone: bool,
    read: Callable[[range], _Points],
    theirs: _Points,
    measure: Measure,
    wanted: Wanted,
    track: Track,
) -> Iterator[Pairs]:
    ours = read(range(left.size))
    # Of equally near left rows, the first by its cells wins, so that their order has no say.
    ours = ours.take(np.argsort(left.grid.ranks()[ours.rows]))
    radius, groups = wanted.within * measure.per_unit * _MARGIN, members(theirs.groups)
    matchings = []
    for name, places in members(ours.groups).items():
        if name in groups:
            sides = ours.take(places), theirs.take(groups[name])
            points, ids = [side.points for side in sides], [side.rows for side in sides]
            matchings.append(once.Matching(points, ids, measure.build, wanted.k, radius, is_alone))
    found = np.array(list(once.pairs(matchings, track))).reshape(-1, 3)
    found = found[np.lexsort(found.T[[2, 0, 1]])]
    distances, (owners, partners) = found[:, 0], found[:, 1:].T.astype(np.int64)
    for rows in left.chunks(4):
        own = slice(*owners.searchsorted([rows.start, rows.stop]))
        yield Pairs(rows, owners[own], partners[own], distances[own])


def side_by_side(left: Table, right: Table, found: Iterable[Pairs]) -> Result:
    """A left row without a match stays, beside empty cells."""
    result, unmatched = Result([left, right], ["distance"]), 0
    for rows, owners, partners, distances in found:
        counts = np.bincount(owners - rows.start, minlength=len(rows))
        lines = np.maximum(counts, 1)
        is_match, total = (counts > 0).repeat(lines), int(lines.sum())
        chunk = {
            "pair": np.arange(total),
            "lrow": np.arange(rows.start, rows.stop).repeat(lines),
            "rrow": np.full(total, -1),
            "distance": np.full(total, np.nan),
        }
        chunk["rrow"][is_match], chunk["distance"][is_match] = partners, distances
        own, matches = (
            left.grid.view("l", rows),
            f"chunk LEFT JOIN {right.grid.view('r')} USING (rrow)",
        )
        source = f"{matches} JOIN {own} USING (lrow) ORDER BY pair"
        if total == len(rows):  # the left rows are in place already, and need not be sorted
            source = f"{own} POSITIONAL JOIN (FROM {matches} ORDER BY pair)"
        query = rf"SELECT COLUMNS('^l\d'), COLUMNS('^r\d'), distance FROM {source}"
        result.store.append(result.table, chunk, query)
        unmatched += len(rows) - int(np.count_nonzero(counts))
    if unmatched:
        left.note(f"found no match for {counted(unmatched, 'row')}")
    return result
