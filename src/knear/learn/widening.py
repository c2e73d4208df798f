"""Find voters when it is not known in advance how many neighbours that takes.

Shared ties bring more than k, and a group that is left out takes some away.
"""

from collections.abc import Generator, Iterator

import numpy as np
from numpy.typing import NDArray

from knear.engines.protocol import Ids
from knear.learn.flat import row_starts
from knear.learn.leave_out import LeftOut, Omission
from knear.learn.rim import Rim
from knear.learn.samples import Samples
from knear.learn.search import Block, Voters, block_of, nearest, spans, too_few_known
from knear.metrics.lp import Floats

Marks = NDArray[np.bool_]
Settling = Generator[Block, None, Marks]  # yields the queries that are complete, and returns which


class Widening:
    """Searches ever wider for the queries whose k-th row, or its ties, lie past the last found.

    With `every_site`, the sites on a `Rim` are listed like any others.
    """

    def __init__(
        self, samples: Samples, queries: Floats | LeftOut, k: int, every_site: bool = False
    ) -> None:
        self._samples, self._k = samples, k
        self._omission = left_out = None
        if isinstance(queries, LeftOut):
            left_out, self._omission = queries, Omission(queries, samples.sites, samples.targets)
            queries = samples.points[self._omission.homes]
        self._queries = queries
        self._rim = Rim(samples, left_out) if Rim.forms_in(samples) and not every_site else None

    def blocks(self) -> Iterator[Block]:
        samples, k, omission = self._samples, self._k, self._omission
        batches = omission.batches() if omission else [(np.arange(self._queries.shape[0]), None)]
        settle = self._shared if samples.ties == "share" else self._first
        for pending, mask in batches:
            width = k + 1 + k // 4 + bool(omission)
            while len(pending):
                width, unfinished = min(width, samples.index.size + 1), []
                # Settling takes some four times the tables that a plain vote does.
                for span in spans(len(pending), 4 * width, len(samples.targets)):
                    rows = pending[span]
                    found = nearest(samples, self._queries, rows, width, mask=mask)
                    finished = yield from settle(rows, *found)
                    unfinished.append(rows[~finished])
                pending, width = np.concatenate(unfinished), width * 3

    def _first(self, rows: Ids, distances: Floats, sites: Ids) -> Settling:
        assert self._omission  # without one, k neighbours would have been enough
        counts = self._omission.counts(rows, sites)
        reached, enough, _ = self._progress(sites, counts)
        if enough.any():
            voting = (counts > 0) & (reached <= self._k) & enough[:, None]
            places = np.flatnonzero(voting).reshape(-1, self._k)
            yield block_of(self._samples, rows[enough], distances.take(places), sites.take(places))
        return enough

    def _shared(self, rows: Ids, distances: Floats, sites: Ids) -> Settling:
        k, omission = self._k, self._omission
        counts, targets = (
            omission.read(rows, sites) if omission else self._samples.sites.read(sites)
        )
        reached, enough, exhausted = self._progress(sites, counts)
        bounds = distances.take((reached >= k).argmax(axis=1) + row_starts(*distances.shape))
        voters = Voters(rows, distances, sites, counts * (distances <= bounds[:, None]), targets)
        listed: Marks = enough & (exhausted | (distances[:, -1] > bounds))
        on_rim = np.zeros_like(listed)
        if self._rim:
            on_rim = enough & (bounds == self._rim.distances(self._queries[rows]))
            if on_rim.any():
                completed = self._rim.completed(voters.of(on_rim), bounds[on_rim])
                yield from (some.block(k) for some in completed)
        if (listed := listed & ~on_rim).any():
            yield (voters if listed.all() else voters.of(listed)).block(k)
        return listed | on_rim

    def _progress(self, sites: Ids, counts: Ids) -> tuple[Ids, Marks, Marks]:
        """The rows reached at each site, and which queries have k, and have seen every site."""
        reached = counts.cumsum(axis=1)
        enough, exhausted = reached[:, -1] >= self._k, sites[:, -1] == self._samples.index.size
        if (exhausted & ~enough).any():
            raise too_few_known(self._k)
        return reached, enough, exhausted
