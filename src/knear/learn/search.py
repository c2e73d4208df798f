"""Find the neighbours that vote on each query, in blocks of bounded size."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.engines.protocol import Ids, Nearest
from knear.learn.leave_out import LeftOut, Omission
from knear.learn.poll import Poll, row_starts
from knear.learn.samples import Samples, as_rows
from knear.learn.shared_poll import SharedPoll, changes
from knear.learn.sites import Sites
from knear.metrics.lp import Floats

CELLS_PER_BLOCK = 1 << 19
_ALL = slice(None)


class Radius(NamedTuple):
    """Stands in for k, to hear from every row within `distance` of a query."""

    distance: float


class Block(NamedTuple):
    """The neighbours of some of the queries."""

    rows: slice | Ids  # which queries
    poll: Poll
    distances: Floats  # (queries, width)
    sites: Ids  # (queries, width)
    targets: NDArray[Any]  # (outputs, queries, width)


class Found(NamedTuple):
    """A search's result, which is computed as it is read. A query without neighbours is absent."""

    queries: int
    blocks: Iterable[Block]

    def kept(self) -> "Found":
        """The whole result in memory, to be read more than once."""
        return Found(self.queries, list(self.blocks))


def search(samples: Samples, queries: Any, k: int | Radius) -> Found:
    """The voters on `queries`, which are points, `LeftOut` or None."""
    queries = as_queries(queries)
    if isinstance(k, Radius):
        return _by_radius(samples, queries, k.distance)
    if isinstance(queries, LeftOut):
        require_k(k, queries.fewest_kept(samples.size))
        return Found(len(queries.queried(samples.size)), _leaving_out(samples, queries, k))
    require_k(k, samples.size)
    count = queries.shape[0]
    if samples.ties == "share":
        return Found(count, _Widening(samples, queries, k).blocks(np.arange(count)))
    if count == 1:  # setting up the blocks would take about as long as the search
        return Found(1, [_plain_block(samples, _ALL, *samples.index.nearest(queries, k))])
    return Found(count, _exactly(samples, queries, k))


def as_queries(queries: Any) -> Any:
    """Points or `LeftOut`, which None stands for."""
    if queries is None:
        return LeftOut()
    return queries if isinstance(queries, LeftOut) else as_rows(queries, "queries")


def require_k(k: Any, available: int) -> None:
    if not isinstance(k, (int, np.integer)) or not 1 <= k <= available:
        raise ValueError(f"k must be a whole number from 1 to {available} here, not {k!r}")


def too_few_known(k: int) -> ValueError:
    return ValueError(f"some queries have a known distance to fewer than {k} points")


def _step(samples: Samples, width: int) -> int:
    return max(1, CELLS_PER_BLOCK // (max(width, 4) * len(samples.targets)))


def _nearest(samples: Samples, queries: Any, rows: slice | Ids, k: int, **filters: Any) -> Nearest:
    try:
        return samples.index.nearest(queries[rows], k, **filters)
    except ValueError as error:
        refusal = error
    samples.index.nearest(queries)  # refuses too, but numbers the bad row as the caller does
    raise refusal


def _plain_block(samples: Samples, rows: slice | Ids, distances: Floats, ids: Ids) -> Block:
    try:
        return Block(rows, Poll(distances), distances, ids, samples.targets.take(ids, axis=1))
    except IndexError:
        raise too_few_known(ids.shape[1]) from None


def _exactly(samples: Samples, queries: Any, k: int, exclude: Ids | None = None) -> Iterator[Block]:
    step = _step(samples, k)
    for start in range(0, queries.shape[0], step):
        rows = slice(start, start + step)
        omitted = None if exclude is None else exclude[rows]
        distances, ids = _nearest(samples, queries, rows, k, exclude=omitted)
        yield _plain_block(samples, rows, distances, ids)


def _by_radius(samples: Samples, queries: Any, radius: float) -> Found:
    if samples.ties != "first" or getattr(queries, "groups", None) is not None:
        raise ValueError('a radius works with ties="first" and without groups')
    exclude = None
    if isinstance(queries, LeftOut):
        exclude = queries.queried(samples.size)
        queries = samples.points[exclude]
    return Found(queries.shape[0], _within(samples, queries, radius, exclude))


def _within(samples: Samples, queries: Any, radius: float, exclude: Ids | None) -> Iterator[Block]:
    """Queries with equally many neighbours make a block."""
    costs = np.full(queries.shape[0], samples.size)
    if costs.sum() * len(samples.targets) > CELLS_PER_BLOCK:
        costs = samples.index.count(queries, radius)
    chunks = (costs.clip(4) * len(samples.targets)).cumsum() // CELLS_PER_BLOCK
    for start, stop in pairwise([*np.flatnonzero(changes(chunks)), len(chunks)]):
        omitted = None if exclude is None else exclude[start:stop]
        offsets, ids, distances = samples.index.within(queries[start:stop], radius, exclude=omitted)
        counts = np.diff(offsets)
        for count in np.unique(counts[counts > 0]):
            rows = np.flatnonzero(counts == count)
            cells = offsets[rows, None] + np.arange(count)
            yield _plain_block(samples, start + rows, distances.take(cells), ids.take(cells))


def _leaving_out(samples: Samples, left_out: LeftOut, k: int) -> Iterator[Block]:
    if samples.ties == "first" and left_out.groups is None:
        rows = left_out.queried(samples.size)
        yield from _exactly(samples, samples.points[rows], k, rows)
        return
    sites = samples.sites or Sites.of_single_rows(samples.size)
    omission = Omission(left_out, sites, samples.targets)
    widening = _Widening(samples, samples.points[omission.homes], k, omission)
    for batch, mask in omission.batches():
        yield from widening.blocks(batch, mask)


class _Widening(NamedTuple):
    """Searches ever wider for the queries whose k-th row, or its ties, lie past the last found."""

    samples: Samples
    queries: Any
    k: int
    omission: Omission | None = None

    def blocks(self, pending: Ids, mask: NDArray[np.bool_] | None = None) -> Iterator[Block]:
        samples, k = self.samples, self.k
        width = k + 1 + k // 4 + (self.omission is not None)
        while len(pending):
            width = min(width, samples.index.size + 1)
            step, unfinished = _step(samples, width), []
            for start in range(0, len(pending), step):
                rows = pending[start : start + step]
                distances, sites = _nearest(samples, self.queries, rows, width, mask=mask)
                block, finished = self._settled(rows, distances, sites)
                unfinished.append(rows[~finished])
                if block.poll.queries:
                    yield block
            pending, width = np.concatenate(unfinished), width * 3

    def _settled(self, rows: Ids, distances: Floats, sites: Ids) -> tuple[Block, NDArray[np.bool_]]:
        """The block of those queries whose voters have all been found, and which they are."""
        samples, k = self.samples, self.k
        counts: Any = (
            sites < samples.size if samples.site_counts is None else samples.site_counts.take(sites)
        )
        targets = samples.site_targets.take(sites, axis=1, mode="clip")
        if self.omission is not None:
            counts = self.omission.subtract(rows, sites, counts, targets)
        reached = counts.cumsum(axis=1)
        enough, exhausted = reached[:, -1] >= k, sites[:, -1] == samples.index.size
        if (exhausted & ~enough).any():
            raise too_few_known(k)
        if samples.ties == "first":
            voters = (counts > 0) & (reached <= k) & enough[:, None]
            distances, sites = distances[voters].reshape(-1, k), sites[voters].reshape(-1, k)
            return _plain_block(samples, rows[enough], distances, sites), enough
        bound = distances.take((reached >= k).argmax(axis=1) + row_starts(*distances.shape))
        finished = enough & (exhausted | (distances[:, -1] > bound))
        counts = counts * (distances <= bound[:, None])
        if not finished.all():
            rows, distances, sites, counts = (
                array.compress(finished, axis=0) for array in (rows, distances, sites, counts)
            )
            targets = targets.compress(finished, axis=1)
        return Block(rows, SharedPoll(distances, k, counts), distances, sites, targets), finished
