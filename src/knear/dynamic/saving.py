"""A `DynamicIndex` for a file or a pickle: an `Index` of its live points, and their ids."""

import numpy as np

from knear import snapshot
from knear.archive import Archive
from knear.dynamic.ids import ID_LIMIT, NO_ID
from knear.dynamic.segment import Segment
from knear.dynamic.segments import Segments

KIND, VERSION = "dynamic index", 1


def to_archive(segments: Segments) -> Archive:
    whole = segments.whole()
    _, _, header, arrays = snapshot.to_archive(whole.searcher, segments.names)
    header, arrays = {**header, "next_id": segments.next_id}, {**arrays, "ids": whole.ids}
    return Archive(KIND, VERSION, header, arrays)


def from_archive(saved: Archive, workers: int | None) -> Segments:
    """Uses the arrays in place. Raises ValueError unless they are safe to search and add to."""
    searcher, names = snapshot.from_archive(saved, "cpu", workers)
    store, ids, next_id = searcher.store, saved.arrays["ids"], saved.header["next_id"]
    if store.is_sparse or not store.dimensions:
        raise ValueError("its points are sparse, or have no columns")
    if ids.dtype != np.int64 or ids.shape != (store.size,):
        raise ValueError("it does not have one int64 id per point")
    if (ids[1:] <= ids[:-1]).any() or NO_ID in ids:
        raise ValueError(f"its ids do not ascend, or include {NO_ID}")
    if type(next_id) is not int or not int(ids.max(initial=NO_ID)) < next_id <= ID_LIMIT:
        raise ValueError("its next id is not an integer above all its ids")
    parts = (Segment(searcher, ids, len(ids)),) if len(ids) else ()
    return Segments(searcher.metric.settings, store.dimensions, names, parts, next_id)
