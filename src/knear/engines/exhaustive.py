"""Selection from full rows of distances, a chunk of queries at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from knear.engines.protocol import Ids, Nearest, Request, Within
from knear.engines.ragged import Candidates, batches, joined
from knear.metrics.lp import Floats


class ExhaustiveEngine(ABC):
    """Answers every kind of request from a subclass's distances to all `size` points."""

    size: int
    cells_per_chunk = 1 << 15  # a chunk's temporaries stay in the processor's cache

    @abstractmethod
    def distances_to_all(self, queries: Floats) -> Floats:
        """A new (queries, size) array."""

    def nearest(self, request: Request, k: int) -> Nearest:
        shape = (request.queries.shape[0], k)
        answer = Nearest(np.empty(shape), np.empty(shape, np.int64))
        for rows, found in self._chunks(request, k):
            first = found.first(rows.stop - rows.start, k, self.size)
            answer.distances[rows], answer.indices[rows] = first
        return answer

    def within(self, request: Request, sort: bool) -> Within:
        chunks = self._chunks(request, None)
        return joined(found.grouped(rows.stop - rows.start, sort) for rows, found in chunks)

    def count(self, request: Request) -> Ids:
        counts = np.empty(request.queries.shape[0], np.int64)
        for rows, found in self._chunks(request, None):
            counts[rows] = np.bincount(found.rows, minlength=rows.stop - rows.start)
        return counts

    def candidates(self, request: Request, k: int | None) -> Candidates:
        """The eligible points of each query. Given `k`, the k nearest and their ties will do."""
        distances = self.distances_to_all(request.queries)
        eligible = self.eligible(request, distances)
        if k is not None and k < self.size:
            bound = np.partition(np.where(eligible, distances, np.inf), k - 1)[:, k - 1 : k]
            eligible &= distances <= bound
        return chosen(distances, eligible)

    def eligible(self, request: Request, distances: Floats) -> NDArray[np.bool_]:
        eligible = distances <= np.reshape(request.radius, (-1, 1))
        if request.mask is not None:
            eligible &= request.mask
        if request.exclude is not None:
            eligible &= np.arange(self.size) != request.exclude[:, None]
        return eligible

    def _chunks(self, request: Request, k: int | None) -> Iterator[tuple[slice, Candidates]]:
        for rows in batches(request.queries.shape[0], self.cells_per_chunk // max(1, self.size)):
            yield rows, self.candidates(request.take(rows), k)


def chosen(distances: Floats, eligible: NDArray[np.bool_]) -> Candidates:
    cells = np.flatnonzero(eligible)
    rows, ids = np.divmod(cells, max(1, distances.shape[1]))
    return Candidates(rows, ids, distances.ravel()[cells])
