"""All the points of a `DynamicIndex` at one moment, as a few segments of falling size."""

from typing import NamedTuple

import numpy as np

from knear.arrays import Flags, Ids, Points
from knear.dynamic.segment import Segment, built
from knear.frames import Names
from knear.settings import Settings

# What one more segment costs a search, as the number of points that could be merged meanwhile.
POINTS_PER_QUERY, CELLS_PER_CALL = 4, 600
FEW_CELLS = 1 << 12  # a segment with no more coordinates is quicker copied than searched apart


class Segments(NamedTuple):
    """Never changed: a change makes new `Segments`, which share what they can with these."""

    settings: Settings
    dimensions: int
    names: Names | None
    parts: tuple[Segment, ...] = ()  # oldest first, and none empty
    next_id: int = 0  # above every id that was ever added

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    def ids(self) -> Ids:
        ids = [np.empty(0, np.int64), *(part.live_ids() for part in self.parts)]
        return np.sort(np.concatenate(ids), kind="stable")

    def holds(self, ids: Ids) -> Flags:
        is_held = np.zeros(len(ids), bool)
        for part in self.parts:
            is_held |= part.rows_for(ids) >= 0
        return is_held

    def added(self, ids: Ids, points: Points, overhead: float) -> "Segments":
        """With these points, at least one, whose ids are new.

        They absorb each segment that is not twice their number, so n points make at most log₂ n.
        """
        kept, merging, size, born = list(self.parts), [(ids, points)], len(ids), overhead
        while kept and kept[-1].size < max(2 * size, FEW_CELLS // self.dimensions):
            size, born = size + kept[-1].size, kept[-1].born
            merging.insert(0, kept.pop().contents())
        newest = built(merging, self.settings, born)
        next_id = max(self.next_id, newest.ids.item(-1) + 1)
        return self._replace(parts=(*kept, newest), next_id=next_id)

    def overhead_of(self, queries: int) -> float:
        """What one segment more adds to a call. The index's `overhead` sums this over all calls."""
        return POINTS_PER_QUERY * queries + CELLS_PER_CALL / self.dimensions

    def due(self, overhead: float) -> int:
        """How many of the newest segments to merge: searching them apart has cost as much."""
        count = size = 0
        lost = -np.inf  # by searching the next newer segment apart from this one
        for number, part in enumerate(reversed(self.parts), 1):
            size += part.size
            count, lost = number if lost >= size else count, overhead - part.born
        return count

    def merged(self, count: int) -> "Segments":
        """With so many of the newest segments as one, which is set up for searches."""
        if not count:
            return self
        merging = self.parts[-count:]
        one = built([part.contents() for part in merging], self.settings, merging[0].born)
        one.searcher.set_up()
        return self._replace(parts=(*self.parts[:-count], one))

    def removed(self, ids: Ids) -> "Segments":
        """Without the points that have these distinct ids. Raises ValueError if one is unknown."""
        rows = self._rows_for(ids)
        parts = (part.without(at[at >= 0]) for part, at in zip(self.parts, rows, strict=True))
        return self._replace(parts=tuple(part for part in parts if part.size))

    def take(self, ids: Ids) -> Points:
        points = np.empty((len(ids), self.dimensions))
        for part, rows in zip(self.parts, self._rows_for(ids), strict=True):
            points[rows >= 0] = part.searcher.store.points(rows[rows >= 0])
        return points

    def whole(self) -> Segment:
        """Every live point in one segment, with no mask."""
        if len(self.parts) == 1 and self.parts[0].live is None:
            return self.parts[0]
        nothing = np.empty(0, np.int64), np.empty((0, self.dimensions))
        return built([part.contents() for part in self.parts] or [nothing], self.settings)

    def _rows_for(self, ids: Ids) -> list[Ids]:
        """In each segment. Raises ValueError unless every id is in one of them."""
        rows = [part.rows_for(ids) for part in self.parts]
        if sum(np.count_nonzero(at >= 0) for at in rows) < len(ids):
            raise ValueError(f"ids holds {ids[~self.holds(ids)][0]}, which is not in the index")
        return rows
