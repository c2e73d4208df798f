"""Find the neighbours that vote on each query, in blocks of bounded size."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.engines.protocol import Ids, Nearest
from knear.learn.ball_poll import BallPoll
from knear.learn.flat import changes
from knear.learn.poll import Poll
from knear.learn.samples import Samples
from knear.learn.shared_poll import SharedPoll
from knear.metrics.lp import Floats

CELLS_PER_BLOCK = 1 << 19
_BALLS_PER_BLOCK = 1 << 12  # their tally is as wide as the ball with the most classes needs


class Radius(NamedTuple):
    """Stands in for k, to hear from every row within `distance` of a query."""

    distance: float


class _Targets:
    """`table[:, ids]`, fetched an output at a time."""

    def __init__(self, table: NDArray[Any], ids: Ids) -> None:
        self._table, self._ids = table, ids

    def __getitem__(self, output: int) -> Any:
        return self._table[output].take(self._ids)


class Block(NamedTuple):
    """The neighbours of some of the queries, in the shape that `poll` takes."""

    rows: slice | Ids  # which queries
    poll: Poll
    distances: Floats
    sites: Ids
    targets: NDArray[Any] | _Targets  # by output

    def alone(self) -> "Found":
        """As if these were the only queries."""
        return Found(self.poll.queries, [self._replace(rows=slice(0, self.poll.queries))])

    def ks_for(self, k: int | Radius) -> list[int]:
        return [self.poll.k if isinstance(k, Radius) else int(k)]


class Found(NamedTuple):
    """A search's result, which is computed as it is read. A query without neighbours is absent."""

    queries: int
    blocks: Iterable[Block]

    def kept(self) -> "Found":
        """The whole result in memory, to be read more than once."""
        return Found(self.queries, list(self.blocks))


class Voters(NamedTuple):
    """The sites found for some queries under shared ties, with how many rows vote from each."""

    rows: Ids
    distances: Floats
    sites: Ids
    counts: Ids
    targets: NDArray[Any]

    def of(self, queries: slice | NDArray[np.bool_]) -> "Voters":
        chosen = np.arange(len(self.rows))[queries]
        tables: list[Any] = [table.take(chosen, axis=-2) for table in self[1:]]
        return Voters(self.rows[chosen], *tables)

    def block(self, k: int) -> Block:
        poll = SharedPoll(self.distances, k, self.counts)
        return Block(self.rows, poll, self.distances, self.sites, self.targets)


def exactly(samples: Samples, queries: Any, k: int, exclude: Ids | None) -> Iterator[Block]:
    """Each query's first k rows."""
    for rows in spans(queries.shape[0], k):
        omitted = None if exclude is None else exclude[rows]
        yield block_of(samples, rows, *nearest(samples, queries, rows, k, exclude=omitted))


def within(samples: Samples, queries: Any, radius: float, exclude: Ids | None) -> Iterator[Block]:
    """Each query's rows within `radius`."""
    sizes = np.full(queries.shape[0], samples.size)
    if sizes.sum() > CELLS_PER_BLOCK:
        sizes = samples.index.count(queries, radius)
    searches = np.maximum(sizes, 4).cumsum() // CELLS_PER_BLOCK
    for start, stop in pairwise([*np.flatnonzero(changes(searches)), len(searches)]):
        omitted = None if exclude is None else exclude[start:stop]
        offsets, ids, distances = samples.index.within(queries[start:stop], radius, exclude=omitted)
        counts = np.diff(offsets)
        (answered,) = counts.nonzero()
        for first in range(0, len(answered), _BALLS_PER_BLOCK):
            rows = answered[first : first + _BALLS_PER_BLOCK]
            column = slice(offsets[rows[0]], offsets[rows[-1] + 1]), None
            poll = BallPoll(distances[column], counts[rows])
            targets = _Targets(samples.targets, ids[column])
            yield Block(start + rows, poll, distances[column], ids[column], targets)


def spans(count: int, width: int, outputs: int = 1) -> Iterator[slice]:
    """Cuts `count` queries of `width` neighbours each into blocks.

    `outputs` is how many targets are held for a neighbour. Each output makes its own calls on each
    block, so there is a limit to how far they shrink it.
    """
    step = max(1, CELLS_PER_BLOCK // (max(width, 4) * min(outputs, 64)))
    for start in range(0, count, step):
        yield slice(start, min(start + step, count))


def nearest(samples: Samples, queries: Any, rows: slice | Ids, k: int, **filters: Any) -> Nearest:
    """The k nearest sites of `queries[rows]`."""
    try:
        return samples.index.nearest(queries[rows], k, **filters)
    except ValueError as error:
        refusal = error
    samples.index.nearest(queries)  # refuses too, but numbers the bad row as the caller does
    raise refusal


def block_of(samples: Samples, rows: slice | Ids, distances: Floats, ids: Ids) -> Block:
    """The block in which each of these neighbours is a row with one vote."""
    # Only other metrics can leave a distance unknown, and a lone query would feel this test.
    if samples.settings.metric != "minkowski" and samples.size in ids[:, -1]:
        raise too_few_known(ids.shape[1])
    return Block(rows, Poll(distances), distances, ids, _Targets(samples.targets, ids))


def require_k(k: Any, available: int) -> None:
    if not isinstance(k, (int, np.integer)) or not 1 <= k <= available:
        raise ValueError(f"k must be a whole number from 1 to {available} here, not {k!r}")


def too_few_known(k: int) -> ValueError:
    return ValueError(f"some queries have a known distance to fewer than {k} points")
