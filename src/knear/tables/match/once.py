"""Greedy matching: the closest pair first, then the closest of those still free, and so on.

Two points that are each other's nearest free point are matched by that rule sooner or later. The
nearest-neighbour chain finds such a pair by stepping from a point to its nearest on the other side,
and back, while the steps get shorter. That takes a few searches for each pair, on any data.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from knear.arrays import Floats, Ids
from knear.index import Index
from knear.search.protocol import Nearest
from knear.slicing import batches
from knear.tables.schema.known import Track

Edge = tuple[float, int, int]  # a distance, a left point and a right one, which also orders edges

_LISTED = 4  # neighbours found for every point at the start, in one search
_STEP = 1000  # points between reports of progress


class _Side:
    """Points that can each take some more matches."""

    def __init__(self, points: Floats, room: int, build: Callable[[Floats], Index]) -> None:
        self.points, self.room, self._build = points, [room] * len(points), build
        self._rebuild()

    def listed(self, queries: Floats, radius: float) -> Nearest:
        return self._index.nearest(queries, _LISTED, max_distance=radius)

    def search(self, query: Floats, radius: float) -> Iterator[tuple[float, int]]:
        """Points from the nearest outwards, some more than once, and some already used up."""
        if self._wasted > len(self._ids) and any(self.room):
            self._rebuild()
        k = _LISTED
        while True:
            k *= 4
            self._wasted += k
            [distances], [ids] = self._index.nearest(query, k, max_distance=radius)
            is_point = ids < len(self._ids)
            yield from zip(distances.tolist(), self._ids[ids[is_point]].tolist(), strict=False)
            if not is_point[-1]:
                return

    def _rebuild(self) -> None:
        """Without the points that are used up, once passing over them has cost as much."""
        self._ids, self._wasted = np.flatnonzero(self.room), 0
        self._index = self._build(self.points[self._ids])


class Matching:
    """Of some left points, each to `k` right points at most, with each right point used once.

    Both sequences hold the left side and then the right. Ties go to the earlier left point, and
    then to the earlier right one. If `is_alone`, equal `rows` are one row, which is not paired.
    """

    def __init__(
        self,
        points: Sequence[Floats],
        rows: Sequence[Ids],
        build: Callable[[Floats], Index],
        k: int | None,
        radius: float,
        is_alone: bool,
    ) -> None:
        self._points, self._rows, self._build = points, rows, build
        self._rooms, self._radius, self._is_alone = (k or len(rows[1]), 1), radius, is_alone
        self._first = int(len(rows[1]) < len(rows[0]))  # chains start on the smaller side
        self.starts = range(len(rows[self._first]))

    def settle(self, start: int) -> Iterator[Edge]:
        """Edges, between rows, until a starting point is used up or has nothing in reach."""
        chain: list[Edge] = []
        while self._sides[self._first].room[start]:
            side = (self._first + len(chain)) % 2
            edge = self._best(side, int(chain[-1][1 + side]) if chain else start)
            if edge and (not chain or edge < chain[-1]):
                chain.append(edge)
                continue
            if not chain:
                return
            distance, left, right = chain.pop()
            del chain[-1:]
            self._sides[0].room[left] -= 1
            self._sides[1].room[right] -= 1
            yield distance, int(self._rows[0][left]), int(self._rows[1][right])

    @cached_property
    def _sides(self) -> list[_Side]:
        return [_Side(*each, self._build) for each in zip(self._points, self._rooms, strict=True)]

    @cached_property
    def _lists(self) -> list[Nearest]:
        return [self._sides[1 - i].listed(self._points[i], self._radius) for i in (0, 1)]

    def _best(self, side: int, point: int) -> Edge | None:
        """To the nearest point of the other side that is still free."""
        other, (distances, ids) = self._sides[1 - side], self._lists[side]
        listed = zip(distances[point].tolist(), ids[point].tolist(), strict=True)
        for found in listed, other.search(self._points[side][point], self._radius):
            for distance, partner in found:
                if partner == len(other.room):
                    return None
                left, right = (partner, point) if side else (point, partner)
                is_itself = self._is_alone and self._rows[0][left] == self._rows[1][right]
                if other.room[partner] and not is_itself:
                    return distance, left, right
        return None


def pairs(matchings: Sequence[Matching], track: Track) -> Iterator[Edge]:
    steps = [(each, some) for each in matchings for some in batches(len(each.starts), _STEP)]
    for matching, some in track(steps):
        for start in matching.starts[some]:
            yield from matching.settle(start)
