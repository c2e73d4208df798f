"""What is asked of every engine, and how it answers."""

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

import numpy as np

from knear.arrays import Flags, Floats, Ids, Points
from knear.slicing import runs

_NEIGHBOURS_AT_ONCE = 1 << 18


class StoredPoints:
    """The index's own points as the queries, in id order. Only rows that are asked for are made."""

    def __init__(self, shape: tuple[int, int], fetch: Callable[..., Points]) -> None:
        """`fetch` is `PointStore.points`."""
        self.shape, self._fetch = shape, fetch

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | Ids) -> Floats:
        return np.ascontiguousarray(self._fetch(rows), np.float64)

    def all(self) -> Floats:
        return np.ascontiguousarray(self._fetch(), np.float64)


class Request(NamedTuple):
    """Checked queries, and which points may answer them. Every array is C-contiguous."""

    queries: Any  # (m, d) float64: an array, CSR for sparse points, a GPU's tensor, StoredPoints
    radius: float | Floats = inf  # inclusive; one for all queries, or (m,)
    mask: Flags | None = None  # (n,); True marks an eligible point
    exclude: Ids | None = None  # (m,); an id that no point has leaves nothing out
    workers: int | None = None  # as `threads.thread_count` reads it
    in_range: bool = True  # whether points and queries lie in the metric's safe range
    device: Any = None  # the GPU that is to get the answer, if any
    groups: Ids | None = None  # (m,); each query's, exactly if the points are in groups

    @property
    def is_stored(self) -> bool:
        return type(self.queries) is StoredPoints

    def take(self, rows: slice | Ids, queries: Floats | None = None) -> "Request":
        """Just these rows. Their `queries` may be given."""
        _, radius, mask, exclude, *rest, groups = self
        queries = self.queries[rows] if queries is None else queries
        radius = radius[rows] if isinstance(radius, np.ndarray) else radius
        exclude = None if exclude is None else exclude[rows]
        groups = None if groups is None else groups[rows]
        return Request._make([queries, radius, mask, exclude, *rest, groups])

    def fetched(self) -> "Request":
        """With an array in place of `StoredPoints`."""
        return self._replace(queries=self.queries.all()) if self.is_stored else self


class Nearest(NamedTuple):
    """(m, k) arrays ordered by (distance, id), padded with (inf, n)."""

    distances: Floats
    indices: Ids


class Within(NamedTuple):
    """Query i's neighbours are at `offsets[i]:offsets[i + 1]` of the flat arrays."""

    offsets: Ids
    indices: Ids
    distances: Floats


class Engine:
    """One way to search. The planner sends it only the kinds of request that it implements."""

    takes_stored = False  # whether the queries may be `StoredPoints`

    def nearest(self, request: Request, k: int) -> Nearest:
        raise NotImplementedError

    def within(self, request: Request, sort: bool) -> Within:
        """Each query's neighbours by (distance, id), or by id if `sort` is false."""
        raise NotImplementedError

    def count(self, request: Request) -> Ids:
        raise NotImplementedError

    def pairs(self, request: Request) -> Ids:
        """Rows (i, j) with i < j, ascending. The queries are the stored points, in order."""
        parts = [np.empty((0, 2), np.int64)]
        for run in runs(self.count(request), _NEIGHBOURS_AT_ONCE):
            offsets, ids, _ = self.within(request.take(run), False)
            rows = np.arange(run.start, run.stop).repeat(np.diff(offsets))
            parts.append(np.column_stack([rows, ids]).compress(rows < ids, axis=0))
        return np.concatenate(parts)
