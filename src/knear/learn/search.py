"""Find the neighbours that vote on each query, in blocks of bounded size."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from knear.arrays import Floats, Ids
from knear.learn.ball_poll import BallPoll
from knear.learn.flat import changes
from knear.learn.poll import Poll
from knear.learn.samples import Samples
from knear.learn.sites import Targets
from knear.slicing import batches

CELLS_PER_BLOCK = 1 << 19
_BALLS_PER_BLOCK = 1 << 12  # their tally is as wide as the ball with the most classes needs
_SAMPLED_BALLS = 16  # one in so many is counted, to size the blocks


class Radius(NamedTuple):
    """Stands in for k, to hear from every row within `distance` of a query."""

    distance: float


class Block(NamedTuple):
    """The neighbours of some of the queries, in the shape that `poll` takes."""

    rows: slice | Ids  # which queries
    poll: Poll
    distances: Floats
    sites: Ids
    targets: Targets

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


def exactly(samples: Samples, queries: Any, k: int, exclude: Ids | None) -> Iterator[Block]:
    """Each query's first k rows."""
    for rows in spans(queries.shape[0], max(k, samples.outputs_at_once)):
        omitted = None if exclude is None else exclude[rows]
        with naming_bad_rows(samples, queries):
            found = samples.index.nearest(queries[rows], k, exclude=omitted)
        refuse_padding(found.indices, samples.size)
        yield block_of(samples, rows, *found)


def within(samples: Samples, queries: Any, radius: float, exclude: Ids | None) -> Iterator[Block]:
    """Each query's rows within `radius`."""
    searches = np.maximum(_ball_sizes(samples, queries, radius), 4).cumsum() // CELLS_PER_BLOCK
    for start, stop in pairwise([*np.flatnonzero(changes(searches)), len(searches)]):
        omitted = None if exclude is None else exclude[start:stop]
        with naming_bad_rows(samples, queries):
            found = samples.index.within(queries[start:stop], radius, exclude=omitted)
        offsets, ids, distances = found
        counts = np.diff(offsets)
        (answered,) = counts.nonzero()
        for some in batches(len(answered), _BALLS_PER_BLOCK):
            rows = answered[some]
            column = slice(offsets[rows[0]], offsets[rows[-1] + 1]), None
            poll = BallPoll(distances[column], counts[rows])
            targets = Targets(samples.targets, ids[column])
            yield Block(start + rows, poll, distances[column], ids[column], targets)


def _ball_sizes(samples: Samples, queries: Any, radius: float) -> Ids:
    """About how many rows each query will find. To count them all could double the search."""
    count = queries.shape[0]
    if count <= _SAMPLED_BALLS or count * samples.size <= CELLS_PER_BLOCK:
        return np.full(count, samples.size)
    starts = np.arange(0, count, _SAMPLED_BALLS)
    # At random within each stretch, since queries on a grid repeat at a period.
    rows = np.random.default_rng(0).integers(starts, np.minimum(starts + _SAMPLED_BALLS, count))
    with naming_bad_rows(samples, queries):
        return samples.index.count(queries[rows], radius).repeat(_SAMPLED_BALLS)[:count]


def spans(count: int, width: int) -> Iterator[slice]:
    """Cuts `count` queries that take `width` cells each into blocks."""
    step = max(1, CELLS_PER_BLOCK // max(width, 4))
    for start in range(0, count, step):
        yield slice(start, min(start + step, count))


@contextmanager
def naming_bad_rows(samples: Samples, queries: Any) -> Iterator[None]:
    """For searches of some of `queries`: an error numbers the bad row as the caller does."""
    try:
        yield
    except ValueError as error:
        refusal = error
    else:
        return
    samples.index.nearest(queries)  # refuses too, if the fault lies in the queries
    raise refusal


def block_of(samples: Samples, rows: slice | Ids, distances: Floats, ids: Ids) -> Block:
    """The block in which each of these neighbours is a row with one vote."""
    return Block(rows, Poll(distances), distances, ids, Targets(samples.targets, ids))


def refuse_padding(ids: Ids, size: int) -> None:
    """Unknown distances may leave a query short of neighbours among `size` points."""
    if size in ids[:, -1]:
        raise too_few_known(ids.shape[1])


def require_k(k: Any, available: int) -> None:
    if not isinstance(k, (int, np.integer)) or not 1 <= k <= available:
        raise ValueError(f"k must be a whole number from 1 to {available} here, not {k!r}")


def too_few_known(k: int) -> ValueError:
    return ValueError(f"some queries have a known distance to fewer than {k} points")
