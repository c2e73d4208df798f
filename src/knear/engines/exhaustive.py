"""Selection from full rows of distances, a chunk of queries at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from knear import threads
from knear.arrays import Floats, Ids
from knear.search.ordering import Hits, joined
from knear.search.protocol import Nearest, Request, Within
from knear.slicing import CELLS_IN_CACHE, batches

T = TypeVar("T")


class ExhaustiveEngine(ABC):
    """Answers every kind of request from a subclass's distances to all `size` points."""

    size: int
    cells_per_chunk = CELLS_IN_CACHE
    suits_threads = False

    @abstractmethod
    def distances_to_all(self, queries: Floats) -> Floats:
        """A new (queries, size) array. NaN makes no neighbour."""

    def nearest(self, request: Request, k: int) -> Nearest:
        shape = (request.queries.shape[0], k)
        answer = Nearest(np.empty(shape), np.empty(shape, np.int64))
        chunks = self._chunks(request, k, lambda found, queries: found.first(queries, k, self.size))
        for rows, first in chunks:
            answer.distances[rows], answer.indices[rows] = first
        return answer

    def within(self, request: Request, sort: bool) -> Within:
        chunks = self._chunks(request, None, lambda found, queries: found.grouped(queries, sort))
        return joined(balls for _, balls in chunks)

    def count(self, request: Request) -> Ids:
        counts = np.empty(request.queries.shape[0], np.int64)
        for rows, some in self._chunks(
            request, None, lambda found, m: np.bincount(found.rows, minlength=m)
        ):
            counts[rows] = some
        return counts

    def candidates(self, request: Request, k: int | None) -> Hits:
        """The eligible points of each query. Given `k`, the k nearest and their ties will do."""
        distances = self.eligible_distances(request)
        return chosen(distances, distances <= reach(distances, request.radius, k))

    def eligible_distances(self, request: Request) -> Floats:
        """NaN for a point that is left out."""
        distances = self.distances_to_all(request.queries)
        if request.mask is not None:
            distances[:, ~request.mask] = np.nan
        if request.exclude is not None:
            rows = np.flatnonzero((request.exclude >= 0) & (request.exclude < self.size))
            distances[rows, request.exclude[rows]] = np.nan
        return distances

    def _chunks(
        self, request: Request, k: int | None, finish: Callable[[Hits, int], T]
    ) -> Iterator[tuple[slice, T]]:
        def work(rows: slice) -> tuple[slice, T]:
            return rows, finish(self.candidates(request.take(rows), k), rows.stop - rows.start)

        queries = request.queries
        cells = self.size + (queries.shape[1] if isinstance(queries, np.ndarray) else 0)
        chunks = list(batches(queries.shape[0], self.cells_per_chunk // max(1, cells)))
        shares = len(chunks) if self.suits_threads else 1
        return threads.mapped(work, chunks, threads.useful(request.workers, shares))


def reach(distances: Floats, radius: float | Floats, k: int | None) -> Floats:
    """A column of limits, up to `radius`, that leave each row its k least and few more."""
    radii, (rows, size) = np.reshape(radius, (-1, 1)), distances.shape
    if k is None or k >= size:
        return radii
    # The k-th least of many groups' minima is hardly above the k-th least of all, and far quicker.
    if size >= 4 * (groups := max(16 * k, 128)):
        distances = np.fmin.reduce(distances[:, size % groups :].reshape(rows, -1, groups), axis=1)
    return np.asarray(np.fmin(np.partition(distances, k - 1)[:, k - 1 : k], radii))


def chosen(distances: Floats, eligible: NDArray[np.bool_]) -> Hits:
    cells = np.flatnonzero(eligible)
    rows, ids = np.divmod(cells, max(1, distances.shape[1]))
    return Hits(rows, ids, distances.ravel()[cells])
