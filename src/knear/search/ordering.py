"""The order of neighbours, by (distance, id), and the flat arrays that hold them."""

from array import array
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from knear import threads
from knear.arrays import Flags, Floats, Ids
from knear.search.protocol import Nearest, Within
from knear.slicing import CELLS_IN_CACHE, batches, slices


def neighbour_order(distances: Floats, ids: Ids, *rows: Ids) -> Ids:
    """The permutation that sorts the last axis by (distance, id), or by (row, distance, id)."""
    return np.asarray(np.lexsort((ids, distances, *rows)))


def sort_rows(distances: Floats, ids: Ids) -> None:
    """Sort each row of two (queries, width) arrays in place. Rows in order cost little."""
    rows = np.unique(np.flatnonzero(_descents(distances, ids)) // max(1, ids.shape[1] - 1))
    order = rows[:, None], neighbour_order(distances[rows], ids[rows])
    distances[rows], ids[rows] = distances[order], ids[order]


def _descents(distances: Floats, ids: Ids) -> Flags:
    """Where an entry should come after the next one."""
    earlier, later = distances[..., :-1], distances[..., 1:]
    return np.asarray((earlier > later) | ((earlier == later) & (ids[..., :-1] > ids[..., 1:])))


class Hits(NamedTuple):
    """Flat (query, point, distance) triples, in ascending order of `rows`, the queries' numbers."""

    rows: Ids
    ids: Ids
    distances: Floats

    def where(self, kept: Flags) -> "Hits":
        if kept.all():
            return self
        return Hits(self.rows[kept], self.ids[kept], self.distances[kept])

    def inside(self, radius: float | Floats) -> "Hits":
        limit = radius[self.rows] if isinstance(radius, np.ndarray) else radius
        return self.where(self.distances <= limit)

    def grouped(self, queries: int, sort: bool) -> Within:
        """Sorts in place, and only the rows that need it. Without `sort`, the order is kept."""
        rows, ids, distances = self
        offsets = rows.searchsorted(np.arange(queries + 1))
        if sort:
            is_unsorted = np.zeros(queries, bool)
            is_unsorted[rows[1:][_descents(distances, ids) & (rows[1:] == rows[:-1])]] = True
            cells = np.flatnonzero(is_unsorted.repeat(np.diff(offsets)))
            order = cells[neighbour_order(distances[cells], ids[cells], rows[cells])]
            ids[cells], distances[cells] = ids[order], distances[order]
        return Within(offsets, ids, distances)

    def first(self, queries: int, k: int, size: int) -> Nearest:
        """Each query's k nearest, padded with (inf, size)."""
        offsets, ids, distances = self.grouped(queries, sort=True)
        cells = offsets[:-1, None] + np.arange(k)
        cells[cells >= offsets[1:, None]] = -1
        return Nearest(np.append(distances, np.inf).take(cells), np.append(ids, size).take(cells))


def pairs_of(parts: list[Ids], thread_count: int) -> Ids:
    """Ascending rows (i, j), from keys with i in their upper 32 bits. Empties `parts`."""
    keys = np.concatenate(parts)
    parts.clear()
    pairs, shares = np.empty((len(keys), 2), np.int64), slices(len(keys), thread_count)
    _partition(keys, shares)

    def work(share: slice) -> None:
        own, rows = keys[share], pairs[share]
        own.sort()
        for at in batches(len(own), CELLS_IN_CACHE):
            rows[at, 0], rows[at, 1] = own[at] >> 32, own[at] & 0xFFFFFFFF

    threads.run(work, shares, thread_count)
    return pairs


def _partition(keys: Ids, shares: list[slice]) -> None:
    """Give each share its keys. NumPy's partition is quick only for one rank at a time."""
    if half := len(shares) // 2:
        start = shares[0].start
        keys[start : shares[-1].stop].partition(shares[half].start - start)
        _partition(keys, shares[:half])
        _partition(keys, shares[half:])


def offsets_of(counts: Ids) -> Ids:
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, out=offsets[1:])
    return offsets


def rows_of(offsets: Ids) -> Ids:
    """The query that each flat entry belongs to."""
    return np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])


def gathered(parts: list[tuple[Ids, Within]], queries: int) -> Within:
    """The answer for all the queries, from those for the rows of each part."""
    counts = np.zeros(queries, np.int64)
    for rows, part in parts:
        counts[rows] = np.diff(part.offsets)
    offsets = offsets_of(counts)
    ids, distances = np.empty(offsets[-1], np.int64), np.empty(offsets[-1])
    for rows, part in parts:
        cells = (offsets[rows] - part.offsets[:-1]).repeat(counts[rows])
        cells += np.arange(len(cells))
        ids[cells], distances[cells] = part.indices, part.distances
    return Within(offsets, ids, distances)


def joined(parts: Iterable[Within]) -> Within:
    """The answer for consecutive chunks of queries. It grows in place, so no part is kept."""
    counts, indices, distances = [np.empty(0, np.int64)], array("q"), array("d")
    for part in parts:
        counts.append(np.diff(part.offsets))
        indices.frombytes(part.indices.tobytes())
        distances.frombytes(part.distances.tobytes())
    offsets = offsets_of(np.concatenate(counts))
    return Within(offsets, np.frombuffer(indices, np.int64), np.frombuffer(distances))
