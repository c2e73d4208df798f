"""Find voters when it is not known in advance how many neighbours that takes.

Shared ties bring more than k, and a group that is left out takes some away.
"""

from collections.abc import Generator, Iterable, Iterator
from typing import Any

import numpy as np

from knear.arrays import Ids
from knear.learn.flat import row_starts
from knear.learn.leave_out import Batch, LeftOut, Omission
from knear.learn.rim import Rim
from knear.learn.samples import Samples
from knear.learn.search import Block, block_of, naming_bad_rows, spans, too_few_known
from knear.learn.sites import Sites
from knear.learn.voters import Candidates, Marks

_PILOTS = 32
Settling = Generator[Block, None, Marks]  # yields the queries that are complete, and returns which


class Widening:
    """Searches ever wider for the queries whose k-th row, or its ties, lie past the last found.

    With `every_site`, the sites on a `Rim` are listed like any others.
    """

    def __init__(self, samples: Samples, queries: Any, k: int, every_site: bool = False) -> None:
        self._samples, self._k = samples, k
        self._sites: Sites | Omission = samples.sites
        self._batches: Iterable[Batch]
        left_out = queries if isinstance(queries, LeftOut) else None
        if isinstance(queries, LeftOut):
            self._sites = omission = Omission(queries, samples.sites, samples.targets)
            queries, self._batches = samples.index.take(omission.homes), omission.batches()
        else:
            self._batches = [(np.arange(queries.shape[0]), None)]
        self._width = k + 1 + k // 4 + (left_out is not None)  # enough for most queries
        self._queries = queries
        self._rim = Rim(samples, left_out) if Rim.forms_in(samples) and not every_site else None

    def blocks(self) -> Iterator[Block]:
        for rows, mask in self._batches:
            usual = self._width
            for pending in _with_pilots(rows):
                width, half = usual, len(pending) / 2
                while len(pending):
                    usual = width if len(pending) > half else usual
                    pending = yield from self._round(pending, width, mask)
                    width *= 3

    def _round(self, pending: Ids, width: int, mask: Marks | None) -> Generator[Block, None, Ids]:
        """One search for each of the `pending` queries. Returns those that need a wider one."""
        samples, queries, unfinished = self._samples, self._queries, []
        width = min(width, samples.index.size + 1)
        settle = self._shared if samples.ties == "share" else self._first
        # Settling takes some four times the tables that a plain vote does.
        for span in spans(len(pending), max(4 * width, samples.outputs_at_once)):
            rows = pending[span]
            with naming_bad_rows(samples, queries):
                distances, sites = samples.index.nearest(queries[rows], width, mask=mask)
            counts = self._sites.counts_for(rows[:, None], sites)
            finished = yield from settle(Candidates(rows, distances, sites, counts))
            unfinished.append(rows[~finished])
        return np.concatenate(unfinished)

    def _first(self, found: Candidates) -> Settling:
        rows, distances, sites, counts = found
        reached, enough, _ = self._progress(found)
        if enough.any():
            voting = (counts > 0) & (reached <= self._k) & enough[:, None]
            places = np.flatnonzero(voting).reshape(-1, self._k)
            yield block_of(self._samples, rows[enough], distances.take(places), sites.take(places))
        return enough

    def _shared(self, found: Candidates) -> Settling:
        k, distances = self._k, found.distances
        reached, enough, exhausted = self._progress(found)
        bounds = distances.take((reached >= k).argmax(axis=1) + row_starts(*distances.shape))
        on_rim = np.zeros_like(enough)
        if self._rim:
            on_rim = enough & (bounds == self._rim.distances(self._queries[found.rows]))
            for voters in self._rim.voters(found, on_rim, bounds, self._sites):
                yield voters.block(k)
        listed: Marks = enough & (exhausted | (distances[:, -1] > bounds)) & ~on_rim
        if listed.any():
            yield found.voters(listed, bounds, self._sites).block(k)
        return listed | on_rim

    def _progress(self, found: Candidates) -> tuple[Ids, Marks, Marks]:
        """The rows reached at each site, and which queries have k, and have seen every site."""
        reached = found.counts.cumsum(axis=1)
        enough = reached[:, -1] >= self._k
        exhausted = found.sites[:, -1] == self._samples.index.size
        if (exhausted & ~enough).any():
            raise too_few_known(self._k)
        return reached, enough, exhausted


def _with_pilots(rows: Ids) -> list[Ids]:
    """Of many queries a few go first, so that the rest can start at the width that most need."""
    if len(rows) < 12 * _PILOTS:
        return [rows]
    pilots = slice(None, None, len(rows) // _PILOTS)
    return [rows[pilots], np.delete(rows, pilots)]
