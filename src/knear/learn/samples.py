"""Stored samples, and the search for the neighbours that vote on a query."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from knear.engines.protocol import Ids
from knear.index import Index
from knear.learn.leave_out import LeftOut as LeftOut
from knear.learn.leave_out import Omission
from knear.learn.poll import Poll, row_starts
from knear.learn.shared_poll import SharedPoll
from knear.learn.sites import Sites
from knear.metrics.lp import Floats

TIES = ("first", "share")
CELLS_PER_BLOCK = 1 << 19


class Block(NamedTuple):
    """The neighbours of some of the queries."""

    rows: slice | Ids  # which queries
    poll: Poll
    distances: Floats  # (queries, width)
    sites: Ids  # (queries, width); a site is a row unless ties are shared
    targets: NDArray[Any]  # (outputs, queries, width)


class Samples:
    """Points with their targets, (outputs, rows): integers for classes, floats for values."""

    def __init__(self, points: Any, targets: NDArray[Any], ties: str, **options: Any) -> None:
        if ties not in TIES:
            raise ValueError(f"ties must be one of {TIES}, not {ties!r}")
        points = _as_rows(points)
        self.size: int = points.shape[0]
        if targets.shape[1] != self.size:
            raise ValueError(f"there are {targets.shape[1]} targets for {self.size} points")
        self.ties, self.options, self.targets = ties, options, targets
        self.sites: Sites | None = None
        mergeable = isinstance(points, np.ndarray) and options.get("metric") != "precomputed"
        if ties == "share" and mergeable and points.ndim == 2 and points.size:
            self.sites = Sites.of_equal_rows(points, targets)
            points, targets = points.take(self.sites.first_rows(), 0), self.sites.targets(targets)
        self.index = Index(points, **options)
        self.points, self._site_targets = points.copy(), targets
        # The last count is for the padding that marks a missing neighbour.
        self._counts = np.append(self.sites.counts(), 0) if self.sites else None

    def with_p(self, p: float) -> Self:
        """The same samples under another p, with no rebuild."""
        other = copy.copy(self)
        other.index, other.options = self.index.with_p(p), {**self.options, "p": p}
        return other

    def blocks(self, queries: Any, k: int, columns: int = 1) -> Iterator[Block]:
        """The neighbours of all queries, which are points or `LeftOut`, in blocks of bounded size.

        `columns` is how many numbers the caller will hold for each query of a block.
        """
        if not isinstance(queries, LeftOut):
            self._require(k, self.size)
            if self.ties == "share":
                return self._widening(queries, np.arange(queries.shape[0]), k, columns, None, None)
            return self._exactly(queries, k, columns, None)
        self._require(k, queries.fewest_kept(self.size))
        return self._leaving_out(queries, k, columns)

    def _require(self, k: int, available: int) -> None:
        if not isinstance(k, int | np.integer) or not 1 <= k <= available:
            raise ValueError(f"k must be a whole number from 1 to {available} here, not {k!r}")

    def _leaving_out(self, left_out: LeftOut, k: int, columns: int) -> Iterator[Block]:
        rows = left_out.queried(self.size)
        if self.ties == "first" and left_out.groups is None:
            yield from self._exactly(self.points[rows], k, columns, rows)
            return
        sites = self.sites or Sites.of_single_rows(self.size)
        omission = Omission(left_out, sites, self.targets)
        queries = self.points[omission.homes]
        for batch, mask in omission.batches():
            yield from self._widening(queries, batch, k, columns, omission, mask)

    def _exactly(self, queries: Any, k: int, columns: int, exclude: Ids | None) -> Iterator[Block]:
        step = self._step(k, columns)
        for start in range(0, queries.shape[0], step):
            rows = slice(start, start + step)
            omitted = None if exclude is None else exclude[rows]
            distances, ids = self.index.nearest(queries[rows], k, exclude=omitted)
            try:
                targets = self.targets.take(ids, axis=1)
            except IndexError:
                raise _too_few(k) from None
            yield Block(rows, Poll(distances), distances, ids, targets)

    def _widening(
        self,
        queries: Any,
        pending: Ids,
        k: int,
        columns: int,
        omission: Omission | None,
        mask: NDArray[np.bool_] | None,
    ) -> Iterator[Block]:
        """Search ever wider for the queries whose k-th row, or its ties, lie past the last."""
        width = k + 1 + k // 4 + (omission is not None)
        while len(pending):
            width = min(width, self.index.size + 1)
            step, unfinished = self._step(width, columns), []
            for start in range(0, len(pending), step):
                rows = pending[start : start + step]
                distances, sites = self.index.nearest(queries[rows], width, mask=mask)
                counts = sites < self.size if self._counts is None else self._counts.take(sites)
                targets = self._site_targets.take(sites, axis=1, mode="clip")
                if omission is not None:
                    counts = omission.subtract(rows, sites, counts, targets)
                block, finished = self._settled(rows, distances, sites, targets, counts, k)
                unfinished.append(rows[~finished])
                if block.poll.queries:
                    yield block
            pending, width = np.concatenate(unfinished), width * 3

    def _settled(
        self, rows: Ids, distances: Floats, sites: Ids, targets: Any, counts: Any, k: int
    ) -> tuple[Block, NDArray[np.bool_]]:
        """The block of those queries whose voters have all been found, and which they are."""
        reached = counts.cumsum(axis=1)
        enough, exhausted = reached[:, -1] >= k, sites[:, -1] == self.index.size
        if (exhausted & ~enough).any():
            raise _too_few(k)
        if self.ties == "first":
            voters = (counts > 0) & (reached <= k) & enough[:, None]
            distances, sites = distances[voters].reshape(-1, k), sites[voters].reshape(-1, k)
            targets = self.targets.take(sites, axis=1)
            return Block(rows[enough], Poll(distances), distances, sites, targets), enough
        bound = distances.take((reached >= k).argmax(axis=1) + row_starts(*distances.shape))
        finished = enough & (exhausted | (distances[:, -1] > bound))
        counts = counts * (distances <= bound[:, None])
        if not finished.all():
            rows, distances, sites, counts = (
                array.compress(finished, axis=0) for array in (rows, distances, sites, counts)
            )
            targets = targets.compress(finished, axis=1)
        return Block(rows, SharedPoll(distances, k, counts), distances, sites, targets), finished

    def _step(self, width: int, columns: int) -> int:
        return max(1, CELLS_PER_BLOCK // max(width * len(self.targets), columns))


def as_queries(queries: Any) -> Any:
    """Points or `LeftOut`, which None stands for."""
    if queries is None:
        return LeftOut()
    return queries if isinstance(queries, LeftOut) else _as_rows(queries)


def _as_rows(points: Any) -> Any:
    """An array or a sparse matrix, whose rows can be picked."""
    return points.tocsr() if hasattr(points, "tocsr") else np.asarray(points)


def _too_few(k: int) -> ValueError:
    return ValueError(f"some queries have a known distance to fewer than k = {k} points")
