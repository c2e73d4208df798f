"""Selection from full rows of distances, a chunk of queries at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from knear.engines.protocol import Ids, Nearest, Request, Within
from knear.engines.ragged import Candidates, joined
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
        for rows, distances, eligible in self._chunks(request):
            if k < self.size:
                bound = np.partition(np.where(eligible, distances, np.inf), k - 1)[:, k - 1 : k]
                eligible &= distances <= bound
            found = _candidates(distances, eligible).first(len(distances), k, self.size)
            answer.distances[rows], answer.indices[rows] = found
        return answer

    def within(self, request: Request, sort: bool) -> Within:
        return joined(
            [
                _candidates(distances, eligible).grouped(len(distances), sort)
                for _, distances, eligible in self._chunks(request)
            ]
        )

    def count(self, request: Request) -> Ids:
        counts = [eligible.sum(axis=1) for _, _, eligible in self._chunks(request)]
        return np.concatenate(counts, dtype=np.int64)

    def _chunks(self, request: Request) -> Iterator[tuple[slice, Floats, NDArray[np.bool_]]]:
        step = max(1, self.cells_per_chunk // max(1, self.size))
        for start in range(0, max(1, request.queries.shape[0]), step):
            rows = slice(start, start + step)
            chunk = request.take(rows)
            distances = self.distances_to_all(chunk.queries)
            eligible = distances <= np.reshape(chunk.radius, (-1, 1))
            if chunk.mask is not None:
                eligible &= chunk.mask
            if chunk.exclude is not None:
                eligible &= np.arange(self.size) != chunk.exclude[:, None]
            yield rows, distances, eligible


def _candidates(distances: Floats, chosen: NDArray[np.bool_]) -> Candidates:
    cells = np.flatnonzero(chosen)
    rows, ids = np.divmod(cells, max(1, distances.shape[1]))
    return Candidates(rows, ids, distances.ravel()[cells])
