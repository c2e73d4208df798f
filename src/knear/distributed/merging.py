"""Join the answers that several shards gave to one block of queries."""

from collections.abc import Sequence

import numpy as np

from knear.arrays import Ids
from knear.distributed.scatter import take_rows
from knear.distributed.shard import PartialCounts, PartialNearest
from knear.search.ordering import neighbour_order


def merge_nearest(*parts: PartialNearest) -> PartialNearest:
    """For each query in any part, the k first of all its neighbours by (distance, id)."""
    rows, places = _union(parts)
    like = [field for field in parts[0][1:] if field is not None]
    fields = [np.empty((len(rows), *field.shape[1:]), field.dtype) for field in like]
    is_filled, k = np.zeros(len(rows), bool), parts[0].ids.shape[1]
    for part in parts:
        at = places[part.rows]
        (again,) = np.nonzero(is_filled[at])
        repeated = zip(fields, take_rows(part, again)[1:], strict=False)
        both = [np.concatenate([old[at[again]], new], axis=1) for old, new in repeated]
        best = np.arange(len(again))[:, None], neighbour_order(both[0], both[1])[:, :k]
        for field, new, candidates in zip(fields, part[1:], both, strict=False):
            field[at] = new
            field[at[again]] = candidates[best]
        is_filled[at] = True
    return PartialNearest(rows, fields[0], fields[1], fields[2] if len(fields) > 2 else None)


def merge_counts(*parts: PartialCounts) -> PartialCounts:
    rows, places = _union(parts)
    counts = np.zeros(len(rows), np.int64)
    for part in parts:
        counts[places[part.rows]] += part.counts
    return PartialCounts(rows, counts)


def _union(parts: Sequence[PartialNearest | PartialCounts]) -> tuple[Ids, Ids]:
    """The rows that occur in any part, and the place of each row among those."""
    occurs = np.zeros(max(part.rows.max(initial=-1) for part in parts) + 1, bool)
    for part in parts:
        occurs[part.rows] = True
    (rows,) = np.nonzero(occurs)
    places = np.empty(len(occurs), np.int64)
    places[rows] = np.arange(len(rows))
    return rows, places
