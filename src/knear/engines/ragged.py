"""Turn candidate (query, id, distance) triples into ordered answers."""

from array import array
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats, Ids
from knear.engines.protocol import Nearest, Within


class Candidates(NamedTuple):
    """Flat arrays ordered by row, where a row is a query's number."""

    rows: Ids
    ids: Ids
    distances: Floats

    def where(self, kept: NDArray[np.bool_]) -> "Candidates":
        if kept.all():
            return self
        return Candidates(self.rows[kept], self.ids[kept], self.distances[kept])

    def inside(self, radius: float | Floats) -> "Candidates":
        limit = radius[self.rows] if isinstance(radius, np.ndarray) else radius
        return self.where(self.distances <= limit)

    def counts(self, queries: int) -> Ids:
        return np.diff(self.offsets(queries))

    def offsets(self, queries: int) -> Ids:
        return self.rows.searchsorted(np.arange(queries + 1))

    def grouped(self, queries: int, sort: bool) -> Within:
        """Sorts in place, and only the rows that need it. Without `sort`, the order is kept."""
        rows, ids, distances = self
        offsets = self.offsets(queries)
        if sort:
            misplaced = out_of_order(distances[:-1], ids[:-1], distances[1:], ids[1:])
            is_unsorted = np.zeros(queries, bool)
            is_unsorted[rows[1:][misplaced & (rows[1:] == rows[:-1])]] = True
            cells = np.flatnonzero(is_unsorted.repeat(np.diff(offsets)))
            order = cells[np.lexsort((ids[cells], distances[cells], rows[cells]))]
            ids[cells], distances[cells] = ids[order], distances[order]
        return Within(offsets, ids, distances)

    def first(self, queries: int, k: int, n: int) -> Nearest:
        offsets, ids, distances = self.grouped(queries, sort=True)
        cells = offsets[:-1, None] + np.arange(k)
        cells[cells >= offsets[1:, None]] = -1
        return Nearest(np.append(distances, np.inf).take(cells), np.append(ids, n).take(cells))


def out_of_order(distances: Floats, ids: Ids, later: Floats, later_ids: Ids) -> NDArray[np.bool_]:
    return np.asarray((distances > later) | ((distances == later) & (ids > later_ids)))


def offsets_of(counts: Ids) -> Ids:
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, out=offsets[1:])
    return offsets


def rows_of(offsets: Ids) -> Ids:
    """The query that each flat entry belongs to."""
    return np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])


def joined(parts: Iterable[Within]) -> Within:
    """The answer for consecutive chunks of queries. It grows in place, so no part is kept."""
    counts, indices, distances = [np.empty(0, np.int64)], array("q"), array("d")
    for part in parts:
        counts.append(np.diff(part.offsets))
        indices.frombytes(part.indices.tobytes())
        distances.frombytes(part.distances.tobytes())
    offsets = offsets_of(np.concatenate(counts))
    return Within(offsets, np.frombuffer(indices, np.int64), np.frombuffer(distances))
