"""Prefilter every point for a block of queries, then measure the few that remain."""

from typing import NamedTuple

import numpy as np

from knear.kernels.brute import first_bound, to_rows
from knear.kernels.collectors import Collector
from knear.kernels.products import Products
from knear.kernels.scan.prefilters import HUGE, ROUNDING, Codes, Prefilter
from knear.kernels.simd.jit import Kernel, inline, subroutine
from knear.kernels.simd.lowering import lowest_bit, popcount
from knear.kernels.simd.pack import pack
from knear.kernels.simd.sorting import select
from knear.kernels.simd.span import Span, after
from knear.kernels.simd.vector import (
    LANES,
    Vector,
    bits,
    lane_numbers,
    load,
    only,
    store,
    vector_buffer,
    where,
)
from knear.kernels.tree.arrays import LEAF, SPARE_ID
from knear.kernels.tree.queries import Batch, unmasked
from knear.metrics.lp import Lp

OVERFLOWED = -1  # in `Shortlists.held`
_LARGEST = float(np.finfo(np.float32).max)


class Scaling(NamedTuple):
    """Prefilters see (row − centre) × scales."""

    centre: Span
    scales: Span
    row: Span  # a buffer for one row, in whole vectors


class Columns(NamedTuple):
    """Measures an Lp distance, as `Products` does its own."""

    metric: Lp

    def to_rows(
        self, points: Span, dimensions: int, query: Span, ids: Vector, count: int, next_ids: Vector
    ) -> Vector:
        return to_rows(points, dimensions, self.metric, query, ids, next_ids)


class Shortlists(NamedTuple):
    """For each query, the points that the prefilter could not rule out."""

    k: int  # 0 keeps all within the radius
    capacity: int
    radii: Span  # in the frame's units; falls to the k-th least upper limit
    held: Span
    limits: Span  # when to thin the list next
    ids: Span
    lower: Span
    upper: Span
    spare: Span  # a buffer for one list


@Kernel
def encode(
    prefilter: Prefilter, frame: Scaling, rows: Span, slots: Span, codes: Codes, is_point: bool
) -> None:
    """Code row i into `slots[i]`."""
    dimensions = len(frame.centre)
    for number in range(len(slots)):
        row, slot = after(rows, number * dimensions), slots[number]
        for column in range(dimensions):
            value = (row[column] - frame.centre[column]) * frame.scales[column]
            frame.row[column] = max(min(value, 2 * HUGE), -2 * HUGE)
        lane = slot & (codes.lanes - 1)
        words = after(codes.words, (slot - lane) * prefilter.words + lane)
        prefilter.encode(frame.row, codes, slot, words, is_point)


@Kernel
def filter_leaves(
    prefilter: Prefilter,
    points: Codes,
    ids: Span,
    queries: Codes,
    batch: Batch,
    lists: Shortlists,
    first: int,
    last: int,
) -> None:
    """Each word of a leaf is loaded once for a tile of queries, whose totals stay in registers."""
    tile = queries.lanes
    # Indexed by constants only, `totals` never touches memory; `kept` serves the rare hits.
    totals = vector_buffer(prefilter.start(queries.sums, 0), tile)
    kept = vector_buffer(prefilter.start(queries.sums, 0), tile)
    for leaf in range(first, last):
        leaf_words = after(points.words, leaf * prefilter.words * LEAF)
        for base in range(0, len(lists.held), tile):
            tile_words = after(queries.words, base * prefilter.words)
            for lane in range(tile):
                store(totals, lane * LEAF, prefilter.start(queries.sums, base + lane))
            for word in range(prefilter.words):
                column = load(leaf_words, word * LEAF, LEAF)
                for lane in range(tile):
                    total = load(totals, lane * LEAF, LEAF)
                    store(
                        totals,
                        lane * LEAF,
                        prefilter.add(total, column, tile_words, word * tile + lane),
                    )
            hit = 0
            for lane in range(tile):
                total, query = load(totals, lane * LEAF, LEAF), base + lane
                near = prefilter.near(total, points, leaf, queries, query, lists.radii[query])
                hit |= (near != 0) << lane
            if hit:
                for lane in range(tile):
                    store(kept, lane * LEAF, load(totals, lane * LEAF, LEAF))
            while hit:
                lane = lowest_bit(hit)
                hit &= hit - 1
                total, query = load(kept, lane * LEAF, LEAF), base + lane
                lower, upper = prefilter.limits(total, points, leaf, queries, query)
                note(lists, batch, query, load(ids, leaf * LEAF, LEAF), lower, upper)


@inline
def note(
    lists: Shortlists, batch: Batch, query: int, ids: Vector, lower: Vector, upper: Vector
) -> None:
    held = lists.held[query]
    if held == OVERFLOWED:
        return
    excluded = batch.excluded[query] if len(batch.excluded) else -1
    chosen = bits((lower <= lists.radii[query]) & (ids != SPARE_ID) & (ids != excluded))
    chosen = unmasked(batch.mask, ids, chosen)
    at = query * (lists.capacity + 2 * LEAF) + held
    pack(lists.ids, at, ids, chosen)
    pack(lists.lower, at, lower, chosen)
    pack(lists.upper, at, np.minimum(upper, _LARGEST), chosen)
    lists.held[query] = held = held + popcount(chosen)
    if held >= lists.limits[query]:
        _thin(lists, query)


@subroutine
def _thin(lists: Shortlists, query: int) -> None:
    """Lower the radius to what k points are sure to lie within, and drop those surely beyond."""
    start, held = query * (lists.capacity + 2 * LEAF), lists.held[query]
    ids, lower, upper = (
        after(lists.ids, start),
        after(lists.lower, start),
        after(lists.upper, start),
    )
    if 0 < lists.k <= held:
        for at in range(0, held, LANES):
            store(lists.spare, at, load(upper, at, LANES))
        sure = select(lists.spare, held, lists.k)[0]
        lists.radii[query] = min(lists.radii[query], sure + abs(sure) * ROUNDING)
    kept = 0
    for at in range(0, held, LANES):
        least = load(lower, at, LANES)
        chosen = bits((least <= lists.radii[query]) & (lane_numbers(LANES) < held - at))
        pack(ids, kept, load(ids, at, LANES), chosen)
        pack(upper, kept, load(upper, at, LANES), chosen)
        pack(lower, kept, least, chosen)
        kept += popcount(chosen)
    lists.held[query] = kept
    lists.limits[query] = min(kept + max(kept >> 1, LANES), lists.capacity)
    if 4 * kept > 3 * lists.capacity:
        lists.held[query], lists.radii[query] = OVERFLOWED, -np.inf


@Kernel
def thin_all(lists: Shortlists) -> None:
    for query in range(len(lists.held)):
        if lists.held[query] > 0:
            _thin(lists, query)


@Kernel
def measure(
    points: Span,
    size: int,
    metric: Lp,
    measured: Columns | Products,
    batch: Batch,
    lists: Shortlists,
    collector: Collector,
    rows: Span,
    first: int,
    last: int,
) -> None:
    """Measure each shortlist exactly, for the collector. List i answers its row `rows[i]`."""
    dimensions = len(points) // size
    for row in range(first, last):
        query, held = after(batch.queries, row * dimensions), lists.held[row]
        if held == OVERFLOWED:
            continue
        bound = first_bound(metric, batch, row, size)
        for at in range(0, held, LANES):
            ids = _listed(lists, row, at)
            is_last = at + LANES >= held
            next_ids = _listed(lists, min(row + is_last, last - 1), 0 if is_last else at + LANES)
            count = min(held - at, LANES)
            reduced = measured.to_rows(points, dimensions, query, ids, count, next_ids)
            eligible = only((1 << count) - 1, reduced, np.inf)
            bound = collector.take(metric.norm, bound, eligible, ids)
        collector.report(metric.norm, bound, rows[row])


@inline
def _listed(lists: Shortlists, query: int, at: int) -> Vector:
    """The ids from `at` in a query's list, with 0 past its end."""
    ids = load(lists.ids, query * (lists.capacity + 2 * LEAF) + at, LANES)
    return where(lane_numbers(LANES) < lists.held[query] - at, ids, 0)
