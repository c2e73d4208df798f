"""Every pair of stored points within a radius of each other."""

import numpy as np

from knear.arrays import Ids
from knear.search.ordering import rows_of
from knear.search.protocol import Request, Searcher
from knear.slicing import runs

_NEIGHBOURS_AT_ONCE = 1 << 18


def close_pairs(engine: Searcher, request: Request) -> Ids:
    """Rows (i, j) with i < j, ascending. The request's queries are the stored points, in order.

    An engine may have a quicker way of its own than listing every ball.
    """
    if own_way := getattr(engine, "close_pairs", None):
        found: Ids = own_way(request)
        return found
    parts = [np.empty((0, 2), np.int64)]
    for run in runs(engine.count(request), _NEIGHBOURS_AT_ONCE):
        offsets, ids, _ = engine.within(request.take(run), False)
        rows = rows_of(offsets) + run.start
        parts.append(np.column_stack([rows, ids]).compress(rows < ids, axis=0))
    return np.concatenate(parts)
