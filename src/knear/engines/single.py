"""One query a call, where Python's own work outweighs the search.

All that does not depend on the query is kept from call to call. Plain tuples stand in for the
kernel's named ones, which take longer to make than a leaf to read.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import empty

from knear.engines.compiled import NO_EXCLUSIONS, NO_MASK
from knear.engines.protocol import Ids, Nearest, Request, Within
from knear.engines.tree import TreeEngine
from knear.kernels.candidates import room_for
from knear.kernels.collectors import Ball, Collector, Count
from knear.kernels.routing import route_for
from knear.metrics.lp import Floats

LARGEST_K = 256  # each k keeps working room of its own
BALL_ROOM = 4096
_INT64, _new_tuple = np.dtype(np.int64), tuple.__new__


class SingleEngine:
    """Serves one kind of request with no mask or exclusion: one k, balls, or counts."""

    def __init__(self, engine: TreeEngine) -> None:
        self._engine = engine
        self._rooms: list[Any] = []  # a list pops atomically, so concurrent calls never share one
        self._balls: list[tuple[Floats, Ids]] = []
        self._whole_room = np.array([0, BALL_ROOM])

    def nearest(self, request: Request, k: int) -> Nearest:
        shape = 1, k
        found = empty(shape), empty(shape, _INT64)
        self._search(request, found, self._engine.best)
        return _new_tuple(Nearest, found)

    def count(self, request: Request) -> Ids:
        counts = empty(1, _INT64)
        self._search(request, (counts,), Count)
        return counts

    def within(self, request: Request, sort: bool) -> Within:
        """Skips the count: most balls fit a small room, and the others are searched again."""
        try:
            room = self._balls.pop()
        except IndexError:
            room = empty(BALL_ROOM), empty(BALL_ROOM, _INT64)
        offsets = self._whole_room.copy()
        self._search(request, (*room, offsets, sort), self._ball)
        held = offsets.item(1)
        found = _new_tuple(Within, (offsets, room[1][:held].copy(), room[0][:held].copy()))
        self._balls.append(room)
        return found if held < BALL_ROOM else self._engine.within(request, sort)

    def _ball(self, distances: Floats, indices: Ids, offsets: Ids, sort: bool) -> Ball:
        candidates = room_for(BALL_ROOM, self._engine.size)
        return Ball(distances, indices, offsets, sort, BALL_ROOM, candidates)

    def _search(
        self, request: Request, own: tuple[Any, ...], complete: Callable[..., Collector]
    ) -> None:
        """`own` is this call's fields of a collector, which `complete` adds the rest to."""
        engine = self._engine
        try:
            room = self._rooms.pop()
        except IndexError:
            collector = complete(*own)
            room = engine.entry(collector), collector[len(own) :], empty(1), route_for(1)
        entry, rest, radii, route = room
        radii[0] = request[1]
        batch = request[0], radii, NO_MASK, NO_EXCLUSIONS
        entry(engine.tree, engine.metric, batch, own + rest, route, 0)
        self._rooms.append(room)
