"""List the leaves within fixed bounds, level by level, for a block of queries at once.

Within a level, no branch depends on a distance and no node waits for the one before it. So the
processor overlaps them, which it cannot do in a depth-first search.
"""

import numpy as np

from knear.kernels.bound import admitted
from knear.kernels.simd.jit import inline
from knear.kernels.simd.lowering import popcount
from knear.kernels.simd.pack import pack
from knear.kernels.simd.span import Span, after, on_stack
from knear.kernels.simd.vector import Vector, bits, convert, lane_numbers, load, splat, store
from knear.kernels.tree.arrays import FAN, FAN_BITS, LEAF_BITS, TreeArrays
from knear.kernels.tree.block import BLOCK, BLOCK_BITS, BOXES, END, HOME, Block, bound_of, query_of
from knear.kernels.tree.queries import in_range
from knear.metrics.lp import Lp

MOST_BOXES = 32  # within one query's bound. With more, it pays to shrink the bound or count boxes
MOST_DIMENSIONS = 5  # with more, few bounds hold so few boxes
LIST_SIZE = BLOCK * MOST_BOXES + FAN
LISTS = 2 * LIST_SIZE


@inline
def list_leaves(tree: TreeArrays, metric: Lp, block: Block, count: int, lists: Span) -> Span:
    """The leaves within each query's bound but for its home, one query's after another's.

    An entry is a node's or leaf's number, times BLOCK, plus the query's place in the block. Only
    queries whose BOXES start at 0 are listed, and get their END. Where BOXES end up above
    MOST_BOXES, the entries are incomplete.
    """
    nodes, children, integers = lists, after(lists, LIST_SIZE), block.integers
    top, held = _first_entries(tree, metric, block, count, nodes)
    for level in range(top, -1, -1):
        found, first = 0, tree.level_starts[level]
        for entry in range(held):
            at, node = nodes[entry] & (BLOCK - 1), nodes[entry] >> BLOCK_BITS
            query, first_ids = query_of(block, at), load(tree.first_ids, (first + node) * FAN, FAN)
            reduced = tree.to_boxes(metric, query.coordinates, None, first + node, False)
            live = admitted(bound_of(block, at), reduced, first_ids)
            live &= in_range(query, LEAF_BITS + level * FAN_BITS, node * FAN, FAN)
            if level == 0:
                live &= ~(1 << min(integers[HOME + at] ^ node * FAN, FAN))
            integers[BOXES + at] = boxes = integers[BOXES + at] + popcount(live)
            pack(children, found, _children_of(node) | at, live)
            found += popcount(live) if boxes <= MOST_BOXES else 0
            integers[END + at] = 0 if level else found
        nodes, children, held = children, nodes, found
    return nodes


@inline
def _first_entries(
    tree: TreeArrays, metric: Lp, block: Block, count: int, nodes: Span
) -> tuple[int, int]:
    """The level to begin at, and how many entries it has.

    Sorted queries lie close together. So the box round them all descends in their place, for as
    long as a level saves each of them more nodes than it adds.
    """
    lowest, highest = on_stack(np.float64, MOST_DIMENSIONS), on_stack(np.float64, MOST_DIMENSIONS)
    for column in range(MOST_DIMENSIONS):
        lowest[column], highest[column] = np.inf, -np.inf
    integers, widest = block.integers, -1.0
    for at in range(count):
        if integers[BOXES + at] == 0:
            widest, query = max(widest, bound_of(block, at).cutoff), query_of(block, at).coordinates
            for column in range(tree.dimensions):
                lowest[column] = min(lowest[column], query[column])
                highest[column] = max(highest[column], query[column])
    widest *= 1 + 4 * metric.norm.term_error()
    shared, width, level = splat(np.int32(0), FAN), 1, len(tree.level_starts) - 1
    while level and widest >= 0:
        found, shift = 0, LEAF_BITS + level * FAN_BITS
        for entry in range(width):
            node = shared[entry] >> BLOCK_BITS
            reduced = tree.to_boxes(metric, lowest, highest, tree.level_starts[level] + node, False)
            live = bits(reduced <= widest) & tree.filled(shift, node * FAN, FAN)
            pack(nodes, found, _children_of(node), live)
            found += popcount(live)
        if found > width + 1:
            break
        shared, width, level = load(nodes, 0, FAN), found, level - 1
    held = 0
    for at in range(count):
        store(nodes, held, shared | at)
        held += 0 if integers[BOXES + at] else width
    return level, held


@inline
def _children_of(node: int) -> Vector:
    return convert(lane_numbers(FAN), np.int32) << BLOCK_BITS | node * FAN << BLOCK_BITS
