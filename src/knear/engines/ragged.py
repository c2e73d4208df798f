"""Turn candidate (query, id, distance) triples into ordered answers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knear.engines.protocol import Ids, Nearest, Within
from knear.metrics.lp import Floats


class Candidates(NamedTuple):
    """Flat arrays ordered by (row, id), where a row is a query's number."""

    rows: Ids
    ids: Ids
    distances: Floats

    def grouped(self, queries: int, sort: bool) -> Within:
        offsets = offsets_of(np.bincount(self.rows, minlength=queries))
        if not sort:
            return Within(offsets, self.ids, self.distances)
        order = np.lexsort((self.distances, self.rows))  # stable, so ties stay in id order
        return Within(offsets, self.ids[order], self.distances[order])

    def first(self, queries: int, k: int, n: int) -> Nearest:
        offsets, ids, distances = self.grouped(queries, sort=True)
        ranks = np.arange(len(ids)) - offsets[self.rows]
        kept = ranks < k
        answer = Nearest(np.full((queries, k), np.inf), np.full((queries, k), n, np.int64))
        answer.distances[self.rows[kept], ranks[kept]] = distances[kept]
        answer.indices[self.rows[kept], ranks[kept]] = ids[kept]
        return answer


def offsets_of(counts: Ids) -> Ids:
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def joined(parts: Sequence[Within]) -> Within:
    """The answer for consecutive chunks of queries."""
    if len(parts) == 1:
        return parts[0]
    return Within(
        offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
        np.concatenate([part.indices for part in parts]),
        np.concatenate([part.distances for part in parts]),
    )
