"""Small calls, where Python's own work outweighs the search.

All that does not depend on the queries is kept from call to call. Plain tuples stand in for the
kernel's named ones, which take longer to make than a leaf to read.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import empty, zeros

from knear.arrays import Ids
from knear.engines.compiled import FEW_PAIRS, NO_EXCLUSIONS, NO_MASK
from knear.engines.tree import TreeEngine
from knear.kernels.collectors import Collector, Count
from knear.kernels.pairs import pairs_of
from knear.kernels.routing import route_for
from knear.search.protocol import Nearest, Request, Within

LARGEST_K = 256  # each k keeps working room of its own
MOST_QUERIES = 256  # more gain from being sorted by leaf
_INT64, _new_tuple = np.dtype(np.int64), tuple.__new__


def is_small(engine: TreeEngine, request: Request, k: int) -> bool:
    queries = len(request.queries)
    suits_one_thread = queries <= MOST_QUERIES and engine.shares(queries, k) < 2
    return k <= LARGEST_K and (queries == 1 or suits_one_thread or engine.keeps_order(request))


class SmallEngine:
    """Serves one kind of request (one k, balls, counts or pairs) with one radius and no filter."""

    def __init__(self, engine: TreeEngine) -> None:
        self._engine, self._best, self._ball = engine, engine.best, engine.ball_of_few
        self._rooms: list[Any] = []  # a list pops atomically, so concurrent calls never share one

    def nearest(self, request: Request, k: int) -> Nearest:
        shape = len(request.queries), k
        found = empty(shape), empty(shape, _INT64)
        self._rooms.append(self._search(request, found, self._best))
        return _new_tuple(Nearest, found)

    def count(self, request: Request) -> Ids:
        counts = empty(len(request.queries), _INT64)
        self._rooms.append(self._search(request, (counts,), Count))
        return counts

    def within(self, request: Request, sort: bool) -> Within:
        """Skips the count: most answers fit the room, and the others are searched again."""
        offsets = zeros(len(request.queries) + 1, _INT64)
        room = self._search(request, (offsets, sort), self._ball)
        held, rest = offsets.item(-1), room.rest
        found = offsets, rest[0][:held].copy(), rest[1][:held].copy()
        self._rooms.append(room)
        return self._engine.within(request, sort) if held > FEW_PAIRS else _new_tuple(Within, found)

    def ids_within(self, request: Request) -> list[int] | None:
        offsets = zeros(2, _INT64)
        room = self._search(request, (offsets, False), self._ball)
        held = offsets.item(1)
        ids: list[int] = room.rest[0][:held].tolist()
        self._rooms.append(room)
        return None if held > FEW_PAIRS else ids

    def close_pairs(self, request: Request) -> Ids:
        engine = self._engine
        try:
            partners = self._rooms.pop()
        except IndexError:
            partners = engine.partners()
        end, held = engine.join(request, partners, 0, engine.size)
        found = pairs_of(partners.keys[:held])
        self._rooms.append(partners)
        return found if end == engine.size else engine.close_pairs(request)

    def _search(
        self, request: Request, own: tuple[Any, ...], complete: Callable[..., Collector]
    ) -> "_Room":
        """`own` is this call's fields of a collector, which `complete` adds the rest to."""
        try:
            room: _Room = self._rooms.pop()
        except IndexError:
            room = _Room(self._engine, complete(*own), len(own))
        queries, room.radii[0], _, _, _ = request
        if (steps := len(queries)) != room.steps:
            room.steps, room.route = steps, route_for(steps, in_order=True)
        batch, step = (queries, room.radii, NO_MASK, NO_EXCLUSIONS), 0
        while step < steps:
            step, _ = room.search(room.tree, room.metric, batch, own + room.rest, room.route, step)
        return room


class _Room:
    def __init__(self, engine: TreeEngine, collector: Collector, own_fields: int) -> None:
        self.search, self.tree, self.metric = engine.entry(collector), engine.tree, engine.metric
        self.rest: tuple[Any, ...] = collector[own_fields:]
        self.radii, self.steps, self.route = empty(1), 1, route_for(1)
