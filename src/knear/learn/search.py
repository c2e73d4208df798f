"""Find each query's neighbours, in blocks of bounded size."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from knear.arrays import Flags, Floats, Ids, Points
from knear.learn.leave_out import Omission
from knear.learn.neighbors import Neighbors
from knear.learn.samples import Samples
from knear.search.protocol import Within
from knear.slicing import batches, runs

CELLS_PER_BLOCK = 1 << 19
_SAMPLED_BALLS = 16  # one in so many is counted, to size the blocks


class Radius(NamedTuple):
    """Stands in for k, to hear from every row within `distance` of a query."""

    distance: float


class Block(NamedTuple):
    """The neighbours of some of the queries."""

    rows: Ids  # which queries
    neighbors: Neighbors

    def alone(self) -> "SearchResult":
        """As if these were the only queries."""
        return SearchResult(len(self.rows), [self._replace(rows=np.arange(len(self.rows)))])


class SearchResult(NamedTuple):
    """A search's result, which is computed as it is read. A query without neighbours is absent."""

    queries: int
    blocks: Iterable[Block]

    def kept(self) -> "SearchResult":
        """The whole result in memory, to be read more than once."""
        return SearchResult(self.queries, list(self.blocks))


class NeighborSearch:
    """Searches `samples` for `points`, which with an `omission` stand for rows left out."""

    def __init__(self, samples: Samples, points: Points, omission: Omission | None) -> None:
        self._samples, self._points, self._omission = samples, points, omission
        self._index, self._entries = samples.index, (omission or samples).entries
        self._share_ties = samples.ties == "share"
        # Whether each point that the index finds is a neighbour, and stands for one row.
        self._is_plain = omission is None and self._entries.counts is None

    def blocks(self, k: int | Radius, extra: int = 0) -> Iterator[Block]:
        """Each query's k nearest rows with any shared ties, or its rows within a radius.

        Queries that have `extra` rows beyond the k-th get those too.
        """
        rows = self._omission.order if self._omission else np.arange(self._points.shape[0])
        try:
            if isinstance(k, Radius):
                yield from self._within(rows, k.distance, None) if len(rows) else ()
                return
            width = k + extra + (1 + k // 4) * self._share_ties  # enough to see most ties end
            cells = width if self._is_plain and not self._share_ties else 4 * width
            for some in batches(
                len(rows), CELLS_PER_BLOCK // max(cells, self._samples.least_cells)
            ):
                if self._omission:
                    found = self._omission.nearest(rows[some], width)
                else:
                    found = self._index.nearest(self._points[some], width, mask=self._samples.mask)
                yield from self._nearest(rows[some], *found, k + extra, k)
        except ValueError:
            self._index.nearest(self._points)  # names a bad row by the caller's number for it
            raise

    def _nearest(
        self, rows: Ids, distances: Floats, ids: Ids, k: int, least: int
    ) -> Iterator[Block]:
        has_more = ids[:, -1] < self._index.size
        if self._is_plain and not self._share_ties and has_more.all():
            yield Block(rows, Neighbors.from_table(distances, ids, self._entries))
            return
        ids, counts = self._heard(rows[:, None], ids)
        kept, reached = counts > 0, counts.cumsum(axis=1)
        if reached[:, -1].min() < least:
            raise too_few(least)
        if self._share_ties:
            bounds = distances[
                np.arange(len(rows)), (reached >= np.minimum(reached[:, -1:], k)).argmax(axis=1)
            ]
            kept &= distances <= bounds[:, None]
            # A tie that reaches the end of the table may go on: its distance is then a radius.
            if (is_cut := has_more & (distances[:, -1] == bounds)).any():
                kept[is_cut] = False
                yield from self._within(rows[is_cut], bounds[is_cut], k)
        else:
            kept &= reached - counts < k
        offsets = np.arange(0, ids.size + 1, ids.shape[1])
        yield from self._block(rows, Within(offsets, ids, distances), kept, k)

    def _within(self, rows: Ids, radii: float | Floats, k: int | None) -> Iterator[Block]:
        def balls(some: slice | Ids) -> tuple[Points, float | Floats]:
            return self._points[rows[some]], radii[some] if isinstance(radii, np.ndarray) else radii

        sizes = np.full(len(rows), self._index.size)
        if len(rows) > _SAMPLED_BALLS and len(rows) * self._index.size > CELLS_PER_BLOCK:
            # To count them all could double the search. At random, as a grid repeats at a period.
            starts = np.arange(0, len(rows), _SAMPLED_BALLS)
            sample = np.random.default_rng(0).integers(starts, np.append(starts[1:], len(rows)))
            sizes = self._index.count(*balls(sample)).repeat(_SAMPLED_BALLS)[: len(rows)]
        for some in runs(np.maximum(sizes, self._samples.least_cells), CELLS_PER_BLOCK):
            found, kept = self._index.within(*balls(some)), None
            if not self._is_plain:
                ids, counts = self._heard(rows[some].repeat(np.diff(found.offsets)), found.indices)
                found, kept = found._replace(indices=ids), counts > 0
            yield from self._block(rows[some], found, kept, k)

    def _heard(self, rows: Ids, ids: Ids) -> tuple[Ids, Ids]:
        """The entry of each point that the queries at `rows` found, and how many rows they hear."""
        omission, counts = self._omission, self._entries.counts
        ids, is_heard = omission.seen(rows, ids) if omission else (ids, ids < self._index.size)
        return ids, is_heard * (1 if counts is None else counts.take(ids, mode="clip"))

    def _block(self, rows: Ids, found: Within, kept: Flags | None, k: int | None) -> list[Block]:
        """The `kept` neighbours of those queries that have any, unless none has."""
        offsets, ids, distances = found
        if kept is not None:
            (at,) = kept.ravel().nonzero()
            offsets, ids, distances = at.searchsorted(offsets), ids.take(at), distances.take(at)
        if not (has_any := offsets[1:] > offsets[:-1]).all():
            rows, offsets = rows[has_any], offsets[np.append(True, has_any)]
        neighbors = Neighbors(offsets, ids, distances, self._entries, k, self._share_ties)
        return [Block(rows, neighbors)] if len(rows) else []


def refuse_padding(ids: Ids, size: int) -> None:
    """Unknown distances may leave a query short of neighbours among `size` points."""
    if size in ids[:, -1]:
        raise too_few(ids.shape[1])


def require_k(k: object, available: int) -> None:
    if not isinstance(k, (int, np.integer)) or not 1 <= k <= available:
        raise ValueError(f"k must be a whole number from 1 to {available} here, not {k!r}")


def too_few(k: int) -> ValueError:
    return ValueError(f"some queries have a known distance to fewer than {k} points that can vote")
