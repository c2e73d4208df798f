"""Join the answers that several shards gave to one block of queries."""

import numpy as np

from knear.distributed.scatter import concatenate, take_rows
from knear.distributed.shard import PartialCounts, PartialNearest
from knear.search.ordering import neighbour_order


def merge_nearest(*parts: PartialNearest) -> PartialNearest:
    """For each query in any part, the k first of all its neighbours by (distance, id)."""
    occurs = np.zeros(max(part.rows.max(initial=-1) for part in parts) + 1, bool)
    for part in parts:
        occurs[part.rows] = True
    rows, places = np.flatnonzero(occurs), occurs.cumsum() - 1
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
    """For each query up to the last in any part."""
    rows, counts = concatenate(parts)
    sums = np.bincount(rows, counts).astype(np.int64)
    return PartialCounts(np.arange(len(sums)), sums)
