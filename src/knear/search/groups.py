"""Points in groups, of which a query hears only from its own.

A tree keeps each group together, and so serves them all at once. Every other way to search gets a
`Searcher` over just one group's points, and knows nothing of groups.
"""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from knear.arrays import Ids
from knear.search.ordering import gathered
from knear.search.protocol import Engine, Nearest, Request, Within


class Groups:
    def __init__(self, numbers: Ids, count: int) -> None:
        """Each point's group, below `count`. Group `count` is empty, for queries of no other."""
        self.numbers, self.count = numbers, count
        self.sizes = np.bincount(numbers, minlength=count + 1)
        self.starts = np.append(0, self.sizes.cumsum())  # in `order`

    @cached_property
    def order(self) -> Ids:
        """The ids by (group, id)."""
        return by_group(self.numbers)

    def members(self, group: int) -> Ids:
        return self.order[self.starts[group] : self.starts[group + 1]]

    def take(self, ids: Ids) -> "Groups":
        return Groups(self.numbers[ids], self.count)


def by_group(numbers: Ids) -> Ids:
    """A stable argsort. Sorting plain keys is several times as quick."""
    keys = numbers << 32
    keys |= np.arange(len(keys))
    keys.sort()
    keys &= 0xFFFFFFFF
    return keys


class GroupsEngine(Engine):
    """Asks `own(group)` for each group of over `most` points, and `shared()` for the rest."""

    def __init__(
        self,
        groups: Groups,
        most: float,
        own: Callable[[int], Engine],
        shared: Callable[[], Engine],
    ) -> None:
        self._sizes, self._most, self._own, self._shared = groups.sizes, most, own, shared

    def nearest(self, request: Request, k: int) -> Nearest:
        shape = (request.queries.shape[0], k)
        distances, ids = np.empty(shape), np.empty(shape, np.int64)
        for rows, engine, part in self._parts(request):
            distances[rows], ids[rows] = engine.nearest(part, k)
        return Nearest(distances, ids)

    def within(self, request: Request, sort: bool) -> Within:
        parts = [(rows, engine.within(part, sort)) for rows, engine, part in self._parts(request)]
        return gathered(parts, request.queries.shape[0])

    def count(self, request: Request) -> Ids:
        counts = np.empty(request.queries.shape[0], np.int64)
        for rows, engine, part in self._parts(request):
            counts[rows] = engine.count(part)
        return counts

    def _parts(self, request: Request) -> Iterator[tuple[Ids, Engine, Request]]:
        assert request.groups is not None
        has_own = self._sizes[request.groups] > self._most
        if len(rows := np.flatnonzero(~has_own)):
            yield rows, self._shared(), request.take(rows)
        if len(rows := np.flatnonzero(has_own)):
            rows = rows[by_group(request.groups[rows])]
            for some in np.split(rows, np.flatnonzero(np.diff(request.groups[rows])) + 1):
                engine = self._own(int(request.groups[some[0]]))
                yield some, engine, request.take(some)._replace(groups=None)
