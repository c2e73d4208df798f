"""The one tree search, for every metric and collector.

Queries go in blocks. Each first takes a bound from its home leaf. Where that bound holds few boxes,
it stays fixed while their leaves are listed breadth first. Other queries go depth first.
"""

import numpy as np

from knear.kernels.bound import FARTHEST, Bound, reduced_radius
from knear.kernels.collectors import Collector
from knear.kernels.simd.jit import Kernel, inline
from knear.kernels.simd.span import Span, after, on_stack, prefetch
from knear.kernels.simd.vector import load, store
from knear.kernels.tree.arrays import LEAF, LEAF_BITS, TreeArrays
from knear.kernels.tree.block import (
    ANSWER,
    BLOCK,
    BLOCK_BITS,
    BOXES,
    CUTOFF,
    END,
    EXCLUDED,
    FLOATS,
    HOME,
    INTEGERS,
    LAST_ID,
    LIMIT,
    OFFSET,
    START,
    STOP,
    TIE,
    Block,
    bound_of,
    query_of,
)
from knear.kernels.tree.breadth_first import LISTS, MOST_BOXES, MOST_DIMENSIONS, list_leaves
from knear.kernels.tree.depth_first import climb
from knear.kernels.tree.queries import Batch, read_leaf
from knear.kernels.tree.routing import Route, plan
from knear.metrics.lp import Lp

ROWS_AHEAD = 3
HOMES_SIZE = BLOCK * LEAF
WORK_PER_CALL = 1 << 21  # in columns of leaves: a few milliseconds, so that Ctrl-C gets through


@Kernel
def search(
    tree: TreeArrays, metric: Lp, batch: Batch, collector: Collector, route: Route, step: int
) -> tuple[int, int]:
    """Answer the route's queries from `step` on. Returns the next step and the leaves read."""
    if step == 0 and len(route.starts):
        plan(tree, batch.queries, batch.groups, route)
    integers, lists = on_stack(np.int64, INTEGERS), on_stack(np.int32, LISTS)
    block = Block(batch.queries, batch.mask, on_stack(np.float64, FLOATS), integers)
    home_leaves, visits = on_stack(np.float64, HOMES_SIZE), 0
    radius, cutoff = np.inf, FARTHEST
    while step < len(route.rows):
        count = min(BLOCK, len(route.rows) - step)
        for at in range(count):
            own_radius = _enter(tree, batch, route, step + at, collector, after(integers, at))
            if own_radius != radius:
                radius, cutoff = own_radius, reduced_radius(metric.norm, own_radius)
            _read_home(tree, metric, collector, block, at, cutoff, home_leaves)
        leaves, last = list_leaves(tree, metric, block, count, lists), 0
        for at in range(count):
            collector.expect(integers[ANSWER + min(at + ROWS_AHEAD, count - 1)])
            query, home, first = query_of(block, at), integers[HOME + at], last
            points, ids = load(home_leaves, at * LEAF, LEAF), load(tree.ids, home * LEAF, LEAF)
            bound = collector.resume(metric.norm, bound_of(block, at), points, ids)
            last = max(last, integers[END + at])
            read = 1 + last - first
            if integers[BOXES + at] > MOST_BOXES:
                bound, read = climb(tree, metric, query, home, collector, bound)
            else:
                for entry in range(first, last):
                    points, ids = read_leaf(tree, metric, query, leaves[entry] >> BLOCK_BITS, bound)
                    bound = collector.take(metric.norm, bound, points, ids)
            collector.report(metric.norm, bound, integers[ANSWER + at])
            step, visits = step + 1, visits + read
            if visits * (tree.dimensions + 8) > WORK_PER_CALL or collector.is_full():
                return step, visits
    return step, visits


@inline
def _enter(
    tree: TreeArrays, batch: Batch, route: Route, step: int, collector: Collector, own: Span
) -> float:
    """Write this step's query into its place in a block, and return its radius."""
    # Rows come in leaf order, which is no order at all in the caller's arrays.
    row = route.rows[min(step + BLOCK, len(route.rows) - 1)]
    prefetch(batch.queries, row * tree.dimensions)
    prefetch(route.homes, row)
    prefetch(batch.excluded, row)
    prefetch(batch.groups, row)
    row = route.rows[step]
    group = batch.groups[row] if len(batch.groups) else 0
    own[OFFSET], own[HOME] = row * tree.dimensions, route.homes[row]
    own[ANSWER] = route.answers[row] if len(route.answers) else row
    own[EXCLUDED] = excluded = batch.excluded[row] if len(batch.excluded) else -1
    own[START] = excluded + 1 if collector.pairs_up() else tree.group_starts[group]
    own[STOP] = tree.group_starts[group + 1]
    return float(batch.radii[min(row, len(batch.radii) - 1)])


@inline
def _read_home(
    tree: TreeArrays,
    metric: Lp,
    collector: Collector,
    block: Block,
    at: int,
    cutoff: float,
    home_leaves: Span,
) -> None:
    """Keep a query's distances to its home leaf, and the bound that those and its sibling give."""
    query, own = query_of(block, at), after(block.integers, at)
    bound, sibling = Bound(cutoff, np.inf, tree.size, 0, 0), own[HOME] ^ 1
    points, ids = read_leaf(tree, metric, query, own[HOME], bound)
    store(home_leaves, at * LEAF, points)
    least = points
    if (query.start >> LEAF_BITS <= sibling) & (sibling << LEAF_BITS < query.stop):
        least = np.minimum(points, read_leaf(tree, metric, query, sibling, bound)[0])
    bound = collector.preview(metric.norm, collector.begin(bound, least), points, ids)
    block.floats[CUTOFF + at], block.floats[TIE + at] = bound.cutoff, bound.tie
    own[LAST_ID], own[LIMIT], own[END] = bound.last_id, bound.limit, 0
    is_loose = (bound.cutoff >= FARTHEST) | collector.is_loose(bound, points)
    own[BOXES] = MOST_BOXES + 1 if is_loose | (tree.dimensions > MOST_DIMENSIONS) else 0
