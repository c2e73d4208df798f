"""Ask each segment in turn, and merge their answers by (distance, id)."""

from collections.abc import Iterator

import numpy as np

from knear.arrays import Floats, Ids
from knear.dynamic.ids import NO_ID
from knear.dynamic.segment import Segment
from knear.dynamic.segments import Segments
from knear.search.ordering import Hits, neighbour_order, rows_of
from knear.search.protocol import Engine, Nearest, Request, Within


class SegmentsEngine(Engine):
    """A request's `exclude` holds ids, and its mask has an entry for each of `segments.ids()`."""

    def __init__(
        self,
        segments: Segments,
        left_out: tuple[Ids, Ids] | None = None,
        newest_first: bool = False,
    ) -> None:
        """`left_out` pairs a query's row with an id, as often as that query excludes one."""
        self.segments, self._left_out, self.newest_first = segments, left_out, newest_first

    def nearest(self, request: Request, k: int) -> Nearest:
        """Each segment is searched only as far as the k-th distance so far.

        So it pays to begin where the neighbours are: in the oldest and largest segment, or in the
        newest if points arrive along a path. If the last one asked had neighbours for most queries,
        `newest_first` is reversed, for the next search to use.

        Until the end, a missing neighbour's distance is NaN, which sorts after a real infinity.
        """
        shape = len(request.queries), k
        distances, ids = np.full(shape, np.nan), np.full(shape, NO_ID, np.int64)
        at = np.empty(0, np.int64)  # the queries for which a later segment found anything
        for number, (part, engine, asked) in enumerate(self._searches(request)):
            if number:
                asked = asked._replace(radius=np.fmin(distances[:, -1], request.radius))
            found, rows = engine.nearest(asked, k)
            if not number:
                distances, ids = _with_ids(part, found, rows)
            elif len(at := (rows[:, 0] < len(part.ids)).nonzero()[0]):
                more, more_ids = _with_ids(part, found.take(at, 0), rows.take(at, 0))
                more = np.concatenate([distances.take(at, 0), more], axis=1)
                more_ids = np.concatenate([ids.take(at, 0), more_ids], axis=1)
                best = neighbour_order(more, more_ids)[:, :k] + 2 * k * np.arange(len(at))[:, None]
                distances[at], ids[at] = more.take(best), more_ids.take(best)
        self.newest_first ^= 2 * len(at) > shape[0]
        is_missing = np.isnan(distances)
        distances[is_missing], ids[is_missing] = np.inf, NO_ID
        return Nearest(distances, ids)

    def within(self, request: Request, sort: bool) -> Within:
        found = [Hits(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        for part, engine, asked in self._searches(request):
            offsets, rows, distances = engine.within(asked, sort)
            found.append(Hits(rows_of(offsets), part.ids[rows], distances))
        hits = Hits(*map(np.concatenate, zip(*found, strict=True)))
        order = hits.rows.argsort(kind="stable") if sort else np.lexsort((hits.ids, hits.rows))
        ordered = Hits(hits.rows[order], hits.ids[order], hits.distances[order])
        return ordered.grouped(len(request.queries), sort)

    def count(self, request: Request) -> Ids:
        counts = np.zeros(len(request.queries), np.int64)
        for _, engine, asked in self._searches(request):
            counts += engine.count(asked)
        return counts

    def _searches(self, request: Request) -> Iterator[tuple[Segment, Engine, Request]]:
        eligible_ids = None if request.mask is None else self.segments.ids()[request.mask]
        for part in self.segments.parts[:: -1 if self.newest_first else 1]:
            engine: Engine = part.searcher
            if self._left_out:
                query_rows, ids = self._left_out
                engine = part.searcher.excluding(query_rows, part.rows_for(ids))
            yield part, engine, part.localised(request, eligible_ids)


def _with_ids(part: Segment, distances: Floats, rows: Ids) -> Nearest:
    """A segment's own answer, with ids for its rows and NaN for a missing neighbour's distance."""
    distances[rows == len(part.ids)] = np.nan
    return Nearest(distances, part.ids.take(rows, mode="clip"))
