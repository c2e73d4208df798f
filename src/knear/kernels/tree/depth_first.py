"""Search for one query, nearest box first, so that its bound shrinks early."""

import numpy as np

from knear.kernels.bound import Bound, admitted
from knear.kernels.collectors import Collector
from knear.kernels.simd.jit import inline
from knear.kernels.simd.lowering import lowest_bit, popcount
from knear.kernels.simd.sorting import leading_words
from knear.kernels.simd.span import on_stack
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
from knear.kernels.tree.arrays import FAN, FAN_BITS, LEAF_BITS, MAX_LEVELS, SPARE_ID, TreeArrays
from knear.kernels.tree.queries import Query, in_range, read_leaf
from knear.metrics.lp import Lp

BOUNDS_SIZE = MAX_LEVELS * FAN


@inline
def climb(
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
            pending &= in_range(query, LEAF_BITS + level * FAN_BITS, node * FAN, FAN)
            if not pending:  # only an ancestor can have no box in the range
                break
            reduced = tree.to_boxes(metric, query.coordinates, None, number, False)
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
                points, ids = read_leaf(tree, metric, query, node * FAN + lane, bound)
                visits += 1
                if bits(points <= bound.cutoff):
                    bound = collector.take(metric.norm, bound, points, ids)
    return bound, visits


@inline
def _next_box(collector: Collector, pending: int, reduced: Vector) -> int:
    """The lane of about the nearest pending box, or of the first if the order cannot matter."""
    if not collector.shrinks():
        return lowest_bit(pending | 1 << FAN)
    keys = leading_words(reduced, 0) & -FAN | convert(lane_numbers(FAN), np.int32)
    return int(smallest(only(pending, keys, SPARE_ID))) & (FAN - 1)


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
    reduced = tree.to_boxes(metric, query.coordinates, None, tree.level_starts[level] + node, True)
    whole = pending & bits(reduced <= bound.cutoff)
    for position in query.excluded, query.start - 1, query.stop:
        if position >> shift >> FAN_BITS == node:
            whole &= ~(1 << ((position >> shift) & (FAN - 1)))
    held = bound.held + (popcount(whole) << shift)
    return pending ^ whole, Bound(bound.cutoff, bound.tie, bound.last_id, held, 0)
