"""What `Index` asks of an engine."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats, Ids, Points
from knear.metrics.lp import Lp

Csr = Any  # a SciPy CSR array of float64, with no repeated cells


class Request(NamedTuple):
    """Checked queries, and which points may answer them. Every array is C-contiguous."""

    queries: Floats  # (m, d)
    radius: float | Floats = np.inf  # inclusive; one for all queries, or (m,)
    mask: NDArray[np.bool_] | None = None  # (n,); True marks an eligible point
    exclude: Ids | None = None  # (m,); an id that no point has leaves nothing out
    workers: int | None = None  # as `threads.thread_count` reads it

    def take(self, rows: slice | NDArray[Any]) -> "Request":
        return Request(
            self.queries[rows],
            self.radius[rows] if isinstance(self.radius, np.ndarray) else self.radius,
            self.mask,
            None if self.exclude is None else self.exclude[rows],
            self.workers,
        )


class Nearest(NamedTuple):
    """(m, k) arrays ordered by (distance, id), padded with (inf, n)."""

    distances: Floats
    indices: Ids


class Within(NamedTuple):
    """Query i's neighbours are at `offsets[i]:offsets[i + 1]` of the flat arrays."""

    offsets: Ids
    indices: Ids
    distances: Floats


class Searcher(Protocol):
    """One may also have a `close_pairs` of its own, for `pairs.close_pairs` to prefer."""

    def nearest(self, request: Request, k: int) -> Nearest: ...

    def within(self, request: Request, sort: bool) -> Within:
        """Each query's neighbours by (distance, id), or by id if `sort` is false."""

    def count(self, request: Request) -> Ids: ...


class Engine(Searcher, Protocol):
    def points(self, ids: Ids | None = None) -> Points:
        """The stored points with these ids, or all of them in id order. Not to be written to."""


class LpEngine(Engine, Protocol):
    """An engine that folds columns. Folds out of float64's range are its caller's concern."""

    def with_metric(self, metric: Lp) -> "LpEngine":
        """Another norm or weights over the same stored points."""

    def over(self, points: Points, workers: int | None) -> "LpEngine":
        """An engine like this one over other points, which it may keep, built by `workers`."""

    def arrays(self) -> dict[str, NDArray[Any]]:
        """What a `Store` can be restored from."""
