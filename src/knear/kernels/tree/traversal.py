"""The one tree search, for every metric and collector."""

from typing import NamedTuple

import numpy as np

from knear.kernels.bound import FARTHEST, Bound, admitted, reduced_radius
from knear.kernels.collectors import Collector
from knear.kernels.simd.jit import Kernel, inline
from knear.kernels.simd.lowering import lowest_bit, popcount
from knear.kernels.simd.sorting import leading_words
from knear.kernels.simd.span import Span, after, on_stack, prefetch
from knear.kernels.simd.vector import (
    Vector,
    bits,
    convert,
    lane_numbers,
    load,
    only,
    smallest,
    store,
)
from knear.kernels.tree.arrays import (
    FAN,
    FAN_BITS,
    LEAF,
    LEAF_BITS,
    MAX_LEVELS,
    SPARE_ID,
    TreeArrays,
)
from knear.kernels.tree.routing import Route, plan
from knear.metrics.lp import Lp

ROWS_AHEAD, BLOCK = 4, 16  # queries
HOMES_SIZE, BLOCK_PAIRS = BLOCK * LEAF, BLOCK * 2
CELLS_AHEAD = 128  # of the next leaf; the processor fetches the rest by itself
BOUNDS_SIZE = MAX_LEVELS * FAN
WORK_PER_CALL = 1 << 21  # in columns of leaves: a few milliseconds, so that Ctrl-C gets through


class Batch(NamedTuple):
    queries: Span
    radii: Span  # one for all, or one for each
    mask: Span  # by id; empty when every point is eligible
    excluded: Span  # each query's position in the leaves to leave out; may be empty
    groups: Span  # each query's; may be empty, and only the tree reads it


class Query(NamedTuple):
    coordinates: Span
    mask: Span
    excluded: int
    start: int  # the range of positions that may answer
    stop: int


@Kernel
def search(
    tree: TreeArrays, metric: Lp, batch: Batch, collector: Collector, route: Route, step: int
) -> tuple[int, int]:
    """Answer the route's queries from `step` on. Returns the next step and the leaves read."""
    if step == 0:
        plan(tree, batch.queries, batch.groups, route)
    # A block of queries reads its home leaves first. That takes no unpredictable branch, so the
    # processor works on several at once.
    home_leaves, limits = on_stack(np.float64, HOMES_SIZE), on_stack(np.float64, BLOCK_PAIRS)
    counts = on_stack(np.int64, BLOCK_PAIRS)
    radius, cutoff, visits, block = np.inf, FARTHEST, 0, step - BLOCK
    while step < len(route.rows) and visits * (tree.dimensions + 8) < WORK_PER_CALL:
        if step == block + BLOCK:
            block = step
            for at in range(min(BLOCK, len(route.rows) - block)):
                row = route.rows[block + at]
                if batch.radii[min(row, len(batch.radii) - 1)] != radius:
                    radius = batch.radii[min(row, len(batch.radii) - 1)]
                    cutoff = reduced_radius(metric.norm, radius)
                bound = Bound(cutoff, np.inf, tree.size, 0, 0)
                query = _query_of(tree, batch, row)
                points, ids = read_leaf(tree, metric, query, route.homes[row], bound)
                bound = collector.preview(metric.norm, bound, points, ids)
                store(home_leaves, at * LEAF, points)
                limits[at], limits[BLOCK + at] = bound.cutoff, bound.tie
                counts[at], counts[BLOCK + at] = bound.last_id, bound.limit
        row, at = route.rows[step], step - block
        step += 1
        _fetch_ahead(tree, batch, collector, route, step)
        home = route.homes[row]
        bound = Bound(limits[at], limits[BLOCK + at], counts[at], 0, counts[BLOCK + at])
        points, ids = load(home_leaves, at * LEAF, LEAF), load(tree.ids, home * LEAF, LEAF)
        bound = collector.resume(metric.norm, bound, points, ids)
        bound, read = traverse(tree, metric, _query_of(tree, batch, row), home, collector, bound)
        collector.report(metric.norm, bound, row)
        visits += read
    return step, visits


@inline
def _query_of(tree: TreeArrays, batch: Batch, row: int) -> Query:
    excluded = batch.excluded[row] if len(batch.excluded) else -1
    group = batch.groups[row] if len(batch.groups) else 0
    start, stop = tree.group_starts[group], tree.group_starts[group + 1]
    return Query(after(batch.queries, row * tree.dimensions), batch.mask, excluded, start, stop)


@inline
def _fetch_ahead(
    tree: TreeArrays, batch: Batch, collector: Collector, route: Route, step: int
) -> None:
    """Rows come in leaf order, which is no order at all in the caller's arrays."""
    collector.expect(route.rows[min(step + ROWS_AHEAD, len(route.rows) - 1)])
    row = route.rows[min(step + BLOCK, len(route.rows) - 1)]
    prefetch(batch.queries, row * tree.dimensions)
    prefetch(route.homes, row)
    prefetch(batch.excluded, row)
    prefetch(batch.groups, row)


@inline
def traverse(
    tree: TreeArrays, metric: Lp, query: Query, home: int, collector: Collector, bound: Bound
) -> tuple[Bound, int]:
    """Climb from the home leaf, which is read already. Each node's boxes go nearest first."""
    # For the open node of each level: its number, its boxes' bounds, and the boxes still to try.
    nodes, todo = on_stack(np.int64, MAX_LEVELS), on_stack(np.int64, MAX_LEVELS)
    bounds = on_stack(np.float64, BOUNDS_SIZE)
    visits = 1
    for top in range(len(tree.level_starts)):
        level, node, pending = top, home >> FAN_BITS, ~(1 << (home & (FAN - 1)))
        home = node
        while level <= top:
            number = tree.level_starts[level] + node
            pending &= _in_range(query, LEAF_BITS + level * FAN_BITS, node * FAN, FAN)
            if not pending:  # only an ancestor can have no box in the range
                break
            reduced = tree.to_boxes(metric, query.coordinates, number, False)
            if collector.counts_boxes() and popcount(pending & bits(reduced <= bound.cutoff)) > 7:
                pending, bound = _count_whole_boxes(
                    tree, metric, query, level, node, pending, bound
                )
            if not collector.shrinks():
                pending &= bits(reduced <= bound.cutoff)
            while True:
                # The choice does not wait for the last leaf's bound, so the two leaves overlap.
                lane = _next_box(collector, pending, reduced)
                live = pending & admitted(bound, reduced, load(tree.first_ids, number * FAN, FAN))
                if not live:
                    level += 1
                    if level > top:
                        break
                    node, pending, reduced = (
                        nodes[level],
                        todo[level],
                        load(bounds, level * FAN, FAN),
                    )
                    number = tree.level_starts[level] + node
                    continue
                if not live >> lane & 1:
                    pending = live
                    continue
                pending ^= 1 << lane
                if level:
                    nodes[level], todo[level] = node, pending
                    store(bounds, level * FAN, reduced)
                    level, node, pending = level - 1, node * FAN + lane, -1
                    break
                if tree.dimensions > 3 and live & pending:
                    _fetch_leaf(tree, node * FAN + _next_box(collector, pending, reduced))
                points, ids = read_leaf(tree, metric, query, node * FAN + lane, bound)
                visits += 1
                if bits(points <= bound.cutoff):
                    bound = collector.take(metric.norm, bound, points, ids)
    return bound, visits


@inline
def _in_range(query: Query, shift: int, first: int, lanes: int) -> int:
    """Bits for those of `lanes` runs of 2**shift positions, from run `first`, that meet it."""
    below = max((query.start >> shift) - first, 0)
    return (1 << min((query.stop - 1 >> shift) + 1 - first, lanes)) - 1 & -1 << below


@inline
def _fetch_leaf(tree: TreeArrays, leaf: int) -> None:
    for at in range(0, CELLS_AHEAD, 8):
        prefetch(tree.leaves, leaf * tree.stride + at)


@inline
def _next_box(collector: Collector, pending: int, reduced: Vector) -> int:
    """The lane of about the nearest pending box, or of the first if the order cannot matter."""
    if not collector.shrinks():
        return lowest_bit(pending | 1 << FAN)
    keys = leading_words(reduced, 0) & -FAN | convert(lane_numbers(FAN), np.int32)
    return int(smallest(only(pending, keys, SPARE_ID))) & (FAN - 1)


@inline
def read_leaf(
    tree: TreeArrays, metric: Lp, query: Query, leaf: int, bound: Bound
) -> tuple[Vector, Vector]:
    """Its points' reduced distances and ids. A point that may not answer is infinitely far."""
    reduced = tree.to_leaf(metric, query.coordinates, leaf)
    is_cut = (leaf * LEAF < query.start) | (leaf * LEAF + LEAF > query.stop)
    if is_cut | (leaf == query.excluded >> LEAF_BITS) | (len(query.mask) > 0):
        reduced = only(_eligible(tree, query, leaf, bits(reduced <= bound.cutoff)), reduced, np.inf)
    return reduced, load(tree.ids, leaf * LEAF, LEAF)


@inline
def _eligible(tree: TreeArrays, query: Query, leaf: int, lanes: int) -> int:
    lanes &= _in_range(query, 0, leaf * LEAF, LEAF)
    if leaf == query.excluded >> LEAF_BITS:
        lanes &= ~(1 << (query.excluded & (LEAF - 1)))
    return unmasked(query.mask, load(tree.ids, leaf * LEAF, LEAF), lanes)


@inline
def unmasked(mask: Span, ids: Vector, lanes: int) -> int:
    unchecked = lanes if len(mask) else 0
    while unchecked:
        lane = lowest_bit(unchecked)
        unchecked &= unchecked - 1
        lanes ^= (not mask[ids[lane]]) << lane
    return lanes


@inline
def _count_whole_boxes(
    tree: TreeArrays, metric: Lp, query: Query, level: int, node: int, pending: int, bound: Bound
) -> tuple[int, Bound]:
    """Count the full boxes that lie within the bound and hold no point that is left out.

    A ball that touches only a few of a node's boxes seldom holds one, so it is not asked.
    """
    if len(query.mask):
        return pending, bound
    shift = LEAF_BITS + level * FAN_BITS
    reduced = tree.to_boxes(metric, query.coordinates, tree.level_starts[level] + node, True)
    whole = pending & bits(reduced <= bound.cutoff)
    for position in query.excluded, query.start - 1, query.stop:
        if position >> shift >> FAN_BITS == node:
            whole &= ~(1 << ((position >> shift) & (FAN - 1)))
    held = bound.held + (popcount(whole) << shift)
    return pending ^ whole, Bound(bound.cutoff, bound.tie, bound.last_id, held, 0)
