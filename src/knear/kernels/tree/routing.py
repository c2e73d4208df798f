"""Find each query's home leaf, and order the queries so that neighbours run one after another."""

from typing import NamedTuple

import numpy as np

from knear.kernels.simd.jit import inline
from knear.kernels.simd.lowering import bit_length
from knear.kernels.simd.span import Span, on_stack
from knear.kernels.tree.arrays import LEAF_BITS, TreeArrays

AT_ONCE = 8  # queries
_NONE = np.empty(0, np.int32)


class Route(NamedTuple):
    homes: Span  # by row
    rows: Span  # in the order to search them
    starts: Span  # a buffer for the counting sort; empty if the route is planned already
    answers: Span  # the collector's row for each row; empty if they are the same


def route_for(queries: int, in_order: bool = False) -> Route:
    """`in_order` leaves the sort one bucket, so that the queries keep their order."""
    buffer = np.empty(2 * queries + (1 if in_order else queries) + 1, np.int32)
    return Route(buffer[:queries], buffer[queries : 2 * queries], buffer[2 * queries :], _NONE)


def own_route(start: int, ids: Span) -> Route:
    """For the tree's own points with these ids, which lie from position `start` on."""
    rows = np.arange(len(ids), dtype=np.int32)
    return Route(rows + start >> LEAF_BITS, rows, _NONE, ids)


@inline
def plan(tree: TreeArrays, queries: Span, groups: Span, route: Route) -> None:
    homes, starts = route.homes, route.starts
    width, last_leaf = len(tree.splits), (tree.size - 1) >> LEAF_BITS
    # A few queries descend level by level, so that their loads overlap.
    nodes = on_stack(np.int64, AT_ONCE)
    for first in range(0, len(homes), AT_ONCE):
        for lane in range(AT_ONCE):
            nodes[lane] = 1
        for depth in range(bit_length(width) - 1):
            for lane in range(AT_ONCE):
                node, row = nodes[lane], min(first + lane, len(homes) - 1)
                goes_right = queries[row * tree.dimensions + tree.axes[node]] > tree.splits[node]
                if len(groups):  # a split parts only the group that it cuts
                    cut = (2 * node + 1) * (width >> depth + 1) - width << LEAF_BITS
                    goes_right &= cut < tree.group_starts[groups[row] + 1]
                    goes_right |= cut <= tree.group_starts[groups[row]]
                nodes[lane] = 2 * node + goes_right
        for lane in range(AT_ONCE):
            homes[min(first + lane, len(homes) - 1)] = min(nodes[lane] - width, last_leaf)

    shift = bit_length(last_leaf // (len(starts) - 1))
    buckets = (last_leaf >> shift) + 1
    for bucket in range(buckets + 1):
        starts[bucket] = 0
    for row in range(len(homes)):
        starts[(homes[row] >> shift) + 1] += 1
    for bucket in range(buckets):
        starts[bucket + 1] += starts[bucket]
    for row in range(len(homes)):
        bucket = homes[row] >> shift
        route.rows[starts[bucket]] = row
        starts[bucket] += 1
