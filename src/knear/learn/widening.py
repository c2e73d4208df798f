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
        for pending, mask in batches:
            width = k + 1 + k // 4 + bool(omission)
            while len(pending):
                width, unfinished = min(width, samples.index.size + 1), []
                for span in spans(samples, len(pending), width):
                    rows = pending[span]
                    found = nearest(samples, self._queries, rows, width, mask=mask)
                    finished = yield from self._settle(rows, *found)
                    unfinished.append(rows[~finished])
                pending, width = np.concatenate(unfinished), width * 3

    def _settle(
        self, rows: Ids, distances: Floats, sites: Ids
    ) -> Generator[Block, None, NDArray[np.bool_]]:
        """Yields the queries whose voters have all been found, and returns which they are."""
        samples, k, omission = self._samples, self._k, self._omission
        counts, targets = omission.read(rows, sites) if omission else samples.sites.read(sites)
        reached = counts.cumsum(axis=1)
        enough: NDArray[np.bool_] = reached[:, -1] >= k
        exhausted = sites[:, -1] == samples.index.size
        if (exhausted & ~enough).any():
            raise too_few_known(k)
        if samples.ties == "first":
            if enough.any():
                first_k = np.flatnonzero((counts > 0) & (reached <= k) & enough[:, None])
                places = first_k.reshape(-1, k)
                yield block_of(samples, rows[enough], distances.take(places), sites.take(places))
            return enough
        bounds = distances.take((reached >= k).argmax(axis=1) + row_starts(*distances.shape))
        voters = Voters(rows, distances, sites, counts * (distances <= bounds[:, None]), targets)
        listed: NDArray[np.bool_] = enough & (exhausted | (distances[:, -1] > bounds))
        on_rim = np.zeros_like(listed)
        if self._rim:
            on_rim = enough & (bounds == self._rim.distances(self._queries[rows]))
            if on_rim.any():
                completed = self._rim.completed(voters.of(on_rim), bounds[on_rim])
                yield from (some.block(k) for some in completed)
        if (listed := listed & ~on_rim).any():
            yield (voters if listed.all() else voters.of(listed)).block(k)
        return listed | on_rim
