"""Leave out several ids for each query: search for that many more, and drop them afterwards."""

import numpy as np

from knear import memory
from knear.arrays import Flags, Ids
from knear.search.ordering import Hits, rows_of
from knear.search.protocol import Engine, Nearest, Request, Within
from knear.slicing import batches, runs

_NEIGHBOURS_AT_ONCE = 1 << 20


class ExcludingEngine(Engine):
    def __init__(self, inner: Engine, size: int, rows: Ids, ids: Ids) -> None:
        """Query `rows[i]` leaves out point `ids[i]`, of the `size` points in `inner`."""
        self._inner, self._size = inner, size
        is_point = (ids >= 0) & (ids < size)
        self._rows = rows[is_point]
        self._keys = np.sort(np.append(self._rows << 32 | ids[is_point], np.iinfo(np.int64).max))

    def nearest(self, request: Request, k: int) -> Nearest:
        """Queries with about as many exclusions go together, so one long list slows no others."""
        shape = (request.queries.shape[0], k)
        memory.check_room("k", shape[0] * k)
        distances, ids = np.empty(shape), np.empty(shape, np.int64)
        widths = k + np.bincount(self._rows, minlength=shape[0])
        bands = np.frexp(widths)[1]
        for band in np.unique(bands):
            alike = np.flatnonzero(bands == band)
            width = int(widths[alike].max())
            for some in batches(len(alike), _NEIGHBOURS_AT_ONCE // width):
                found = self._inner.nearest(request.take(rows := alike[some]), width)
                is_kept = self._is_kept(rows[:, None], found.indices)
                is_kept &= is_kept.cumsum(axis=1) <= k
                distances[rows], ids[rows] = (part[is_kept].reshape(-1, k) for part in found)
        return Nearest(distances, ids)

    def within(self, request: Request, sort: bool, first_row: int = 0) -> Within:
        offsets, ids, distances = self._inner.within(request, sort)
        hits = Hits(rows := rows_of(offsets), ids, distances)
        return hits.where(self._is_kept(rows + first_row, ids)).grouped(len(offsets) - 1, False)

    def count(self, request: Request) -> Ids:
        parts = runs(self._inner.count(request), _NEIGHBOURS_AT_ONCE)
        offsets = (self.within(request.take(run), False, run.start).offsets for run in parts)
        return np.concatenate(list(map(np.diff, offsets)))

    def _is_kept(self, rows: Ids, ids: Ids) -> Flags:
        keys = rows << 32 | ids
        return np.asarray(self._keys[self._keys.searchsorted(keys)] != keys)
