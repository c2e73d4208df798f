"""One immutable index, with its points' ids and a mask of the removed ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knear.arrays import Flags, Ids, Points
from knear.search.protocol import Request
from knear.search.searcher import Searcher
from knear.search.store import PointStore
from knear.settings import Settings, metric_class

MOST_REMOVED = 0.25  # of a segment's rows, beyond which it is built again without them


class Segment(NamedTuple):
    """Its rows are in id order, so a tie that goes to the lower row goes to the lower id."""

    searcher: Searcher
    ids: Ids  # of each row
    size: int  # how many rows are live
    live: Flags | None = None  # None while all are
    born: float = 0.0  # the index's `overhead` when its oldest points were added

    def live_ids(self) -> Ids:
        return self.ids if self.live is None else self.ids[self.live]

    def contents(self) -> tuple[Ids, Points]:
        """The live points, with their ids."""
        points = self.searcher.store.points()
        return self.live_ids(), points if self.live is None else points.compress(self.live, axis=0)

    def rows_for(self, ids: Ids) -> Ids:
        """The row of each id, or -1 if no live point here has it."""
        rows = self.ids[:-1].searchsorted(ids)
        is_here = self.ids[rows] == ids
        return np.where(is_here if self.live is None else is_here & self.live[rows], rows, -1)

    def without(self, rows: Ids) -> "Segment":
        """The mask is copied, since a search on another thread may be reading this one."""
        if not len(rows):
            return self
        live = np.ones(len(self.ids), bool) if self.live is None else self.live.copy()
        live[rows] = False
        rest = self._replace(size=self.size - len(rows), live=live)
        if rest.size >= (1 - MOST_REMOVED) * len(self.ids):
            return rest
        return built([rest.contents()], self.searcher.metric.settings, self.born)

    def localised(self, request: Request, eligible_ids: Ids | None) -> Request:
        """`request` with rows in place of its ids. `eligible_ids`, if given, take its mask's."""
        mask = self.live
        if eligible_ids is not None:
            rows = self.rows_for(eligible_ids)
            mask = np.zeros(len(self.ids), bool)
            mask[rows[rows >= 0]] = True
        return request._replace(
            mask=mask,
            exclude=None if request.exclude is None else self.rows_for(request.exclude),
            in_range=request.in_range and self.searcher.in_range,
        )


def built(parts: Sequence[tuple[Ids, Points]], settings: Settings, born: float = 0.0) -> Segment:
    """A segment over copies of these ids and points, which may come in any order.

    It has no tree or scan until the planner sees that queries repay one.
    """
    ids, points = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    if (ids[1:] < ids[:-1]).any():
        order = ids.argsort(kind="stable")  # which is quick on sorted runs
        ids, points = ids[order], points.take(order, axis=0)
    metric = metric_class(settings)(settings, points)
    points, extent = metric.checked(np.ascontiguousarray(points), "points")
    return Segment(Searcher(PointStore(points), metric, extent), ids, len(ids), born=born)
