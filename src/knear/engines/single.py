"""One query a call, where Python's own work outweighs the search.

Each function prepares all that does not depend on the query, and returns the rest as a closure.
Plain tuples stand in for the kernel's named ones, which take longer to make than a leaf to read.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import empty

from knear.engines.compiled import NO_EXCLUSIONS, NO_MASK
from knear.engines.protocol import Ids, Nearest, Request, Within
from knear.engines.tree import TreeEngine
from knear.kernels.candidates import room_for
from knear.kernels.collectors import Ball, Count
from knear.kernels.routing import route_for
from knear.metrics.lp import Floats

BALL_ROOM = 4096
_INT64, _new_tuple = np.dtype(np.int64), tuple.__new__


def _searcher(engine: TreeEngine, new_collector: Callable[[], Any]) -> Callable[..., int]:
    """`search(query, radius, outputs)` puts `outputs` in place of the collector's first fields."""
    tree, metric, entry = engine.tree, engine.metric, engine.entry(new_collector())
    rooms: list[Any] = []  # a list pops atomically, so concurrent calls never share a room

    def search(query: Floats, radius: float, outputs: tuple[Any, ...]) -> int:
        try:
            room = rooms.pop()
        except IndexError:
            room = empty(1), new_collector()[len(outputs) :], route_for(1)
        radii, rest, route = room
        radii[0] = radius
        held: int = entry(
            tree, metric, (query, radii, NO_MASK, NO_EXCLUSIONS), outputs + rest, route, 0
        )[2]
        rooms.append(room)
        return held

    return search


def nearest(engine: TreeEngine, k: int) -> Callable[[Floats, float], Nearest]:
    shape = 1, k
    search = _searcher(engine, lambda: engine.best(empty(shape), empty(shape, _INT64), k))

    def answer(query: Floats, radius: float) -> Nearest:
        found = empty(shape), empty(shape, _INT64)
        search(query, radius, found)
        return _new_tuple(Nearest, found)

    return answer


def count(engine: TreeEngine) -> Callable[[Floats, float], Ids]:
    search = _searcher(engine, lambda: Count(empty(1, _INT64)))

    def answer(query: Floats, radius: float) -> Ids:
        counts = empty(1, _INT64)
        search(query, radius, (counts,))
        return counts

    return answer


def within(engine: TreeEngine, sort: bool) -> Callable[[Floats, float], Within]:
    """Skips the count: most balls fit a small room, and the others are searched again."""

    def new_ball() -> Ball:
        room, offsets = room_for(BALL_ROOM, engine.size), np.array([0, BALL_ROOM])
        return Ball(empty(BALL_ROOM), empty(BALL_ROOM, _INT64), offsets, sort, BALL_ROOM, room)

    search = _searcher(engine, new_ball)
    outputs: list[tuple[Floats, Ids]] = []

    def answer(query: Floats, radius: float) -> Within:
        try:
            distances, indices = output = outputs.pop()
        except IndexError:
            distances, indices = output = new_ball()[:2]
        offsets = empty(2, _INT64)
        offsets[0], offsets[1] = 0, (held := search(query, radius, output))
        found = _new_tuple(Within, (offsets, indices[:held].copy(), distances[:held].copy()))
        outputs.append(output)
        return found if held < BALL_ROOM else engine.within(Request(query, radius), sort)

    return answer
