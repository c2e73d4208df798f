"""The tree's kernels. Each lane walks for one query, from its leaf upward, in registers alone."""

import triton
import triton.language as tl

from knear.search.gpu.distances import (
    block_of,
    combined,
    finished,
    precedes,
    reduced,
    reduced_limit,
    wide,
)

LANES = tl.constexpr(32)
LEAF = tl.constexpr(16)


@triton.jit(do_not_specialize=["count", "depth"])
def find_leaves(
    queries: tl.tensor,
    count: tl.tensor,
    nodes: tl.tuple,
    depth: tl.tensor,
    metric: tl.tuple,
    homes: tl.tensor,
) -> None:
    """The node of the leaf that each row of `queries` lies in."""
    rows = block_of(tl.program_id(0), LANES)
    query = queries + tl.minimum(rows, count - 1) * metric.columns
    node = tl.full((LANES,), 1, tl.int32)
    for _ in range(depth):
        node = _nearer_child(metric, nodes, node, query, 1)
    tl.store(homes + rows, node, rows < count)


@triton.jit(do_not_specialize=["count", "size", "leaves", "leaf_size", "k", "done"])
def find_nearest(
    queries: tl.tensor,  # (columns, count), sorted by leaf
    homes: tl.tensor,  # those leaves
    order: tl.tensor,  # each query's row in the batch
    count: tl.tensor,
    radii: tl.tensor,
    excluded: tl.tensor,
    nodes: tl.tuple,
    points: tl.tensor,
    point_ids: tl.tensor,
    size: tl.tensor,
    leaves: tl.tensor,
    leaf_size: tl.tensor,
    metric: tl.tuple,
    distances: tl.tensor,
    ids: tl.tensor,
    k: tl.tensor,
    done: tl.tensor,
    SLOTS: tl.constexpr,
) -> None:
    """Fill up to SLOTS more columns of the (count, k) answer, which has `done` columns so far."""
    positions = block_of(tl.program_id(0), LANES)
    is_real = positions < count
    positions = tl.minimum(positions, count - 1)
    query, rows = queries + positions, tl.load(order + positions)
    own_id, cells = tl.load(excluded + rows), rows * k + done
    resumes = cells > rows * k
    floor = tl.load(distances + cells - 1, resumes, -1.0)
    floor_id = tl.load(ids + cells - 1, resumes, 0).to(tl.int32)

    # An empty slot lies at the radius, with an id that any point beats. A spare one is never last.
    wanted, slots = tl.minimum(k - done, SLOTS), tl.arange(0, SLOTS)[:, None]
    held = tl.where(slots < wanted, tl.load(radii + rows)[None, :], -1.0)
    held_ids = tl.broadcast_to(size + slots, (SLOTS, LANES))
    last, last_id = _last(held, held_ids)

    node = tl.where(is_real & (floor_id < size), tl.load(homes + positions), 0)  # 0: finished
    trail = tl.full((LANES,), leaves - 1, tl.int32)
    places = tl.arange(0, LEAF)[:, None]
    while _any(node > 0):
        node, trail, leaf = _next_leaf(
            metric, nodes, size, leaves, node, trail, query, count, last, last_id
        )
        at = tl.minimum(places, leaf_size - 1) * leaves.to(tl.int64) + tl.maximum(leaf, 0)[None, :]
        stride = leaves.to(tl.int64) * leaf_size
        totals = reduced(metric, points + at, stride, query[None, :], count)
        offered = tl.load(point_ids + at, (places < leaf_size) & (leaf >= 0)[None, :], size)
        waiting = (offered < size) & (offered != own_id[None, :])
        waiting &= totals <= reduced_limit(metric, last)[None, :]
        while _any(tl.max(waiting.to(tl.int32), 0) > 0):
            # Taking the nearest first tightens the bound soonest.
            least = tl.min(tl.where(waiting, totals, float("inf")), 0)
            id_ = tl.min(tl.where(waiting & (totals == least[None, :]), offered, size), 0)
            distance = finished(metric, least)
            wins = precedes(distance, id_, last, last_id) & precedes(floor, floor_id, distance, id_)
            replaced = (wins & (id_ < size))[None, :] & (held_ids == last_id[None, :])
            held = tl.where(replaced, distance[None, :], held)
            held_ids = tl.where(replaced, id_[None, :], held_ids)
            last, last_id = _last(held, held_ids)
            waiting &= (offered != id_[None, :]) & (totals <= reduced_limit(metric, last)[None, :])

    for rank in range(wanted):
        cell = cells + (wanted - 1 - rank)
        tl.store(distances + cell, tl.where(last_id < size, last, float("inf")), is_real)
        tl.store(ids + cell, tl.minimum(last_id, size), is_real)
        held = tl.where(held_ids == last_id[None, :], -1.0, held)
        last, last_id = _last(held, held_ids)


@triton.jit
def _next_leaf(
    metric: tl.tuple,
    nodes: tl.tuple,
    size: tl.tensor,
    leaves: tl.tensor,
    node: tl.tensor,
    trail: tl.tensor,
    query: tl.tensor,
    stride: tl.tensor,
    last: tl.tensor,
    last_id: tl.tensor,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """Walk on until most lanes have a leaf that could beat their last neighbour. Others get -1.

    There is no stack: bit j of `trail` says that the sibling j levels up is still to be tried.
    """
    leaf = tl.full((LANES,), -1, tl.int32)
    walking = node > 0
    # Waiting for the slowest lane would take half as many steps again.
    while tl.sum(tl.where(walking, 2, tl.where(leaf < 0, 0, -1)), 0) > 0:
        first_id = tl.load(nodes.first_ids + node)
        bound = finished(metric, _to_box(metric, nodes, node, query, stride))
        enters = walking & (first_id < size) & precedes(bound, first_id, last, last_id)
        descends = enters & (node < leaves)
        leaf = tl.where(enters & (node >= leaves), node - leaves, leaf)
        child = _nearer_child(metric, nodes, tl.where(descends, node, 0), query, stride)
        turn = trail & -trail
        rise = (tl.maximum(turn, 1).to(tl.float32).to(tl.int32, bitcast=True) >> 23) - 127  # log2
        sibling = tl.where(turn > 0, (node >> rise) ^ 1, 0)
        node = tl.where(descends, child, tl.where(walking, sibling, node))
        trail = tl.where(descends, 2 * trail + 1, tl.where(walking, (trail - turn) >> rise, trail))
        walking = (node > 0) & (leaf < 0)
    return node, trail, leaf


@triton.jit
def _to_box(
    metric: tl.tuple, nodes: tl.tuple, node: tl.tensor, query: tl.tensor, stride: tl.tensor
) -> tl.tensor:
    """Rounding is monotone, so gaps combined just as differences are give an exact lower bound."""
    sides = node.to(tl.int64) * metric.columns
    total = tl.zeros((LANES,), tl.float64)
    for column in range(metric.columns):
        value = wide(query)
        below = wide(nodes.lows + sides + column) - value
        above = value - wide(nodes.highs + sides + column)
        total = combined(metric, total, tl.maximum(tl.maximum(below, above), 0.0), column)
        query += stride
    return total


@triton.jit
def _nearer_child(
    metric: tl.tuple, nodes: tl.tuple, node: tl.tensor, query: tl.tensor, stride: tl.tensor
) -> tl.tensor:
    """The left one in a tie, since among equal points it has the smaller ids."""
    axis = tl.load(nodes.axes + node).to(tl.int64)
    value, left = wide(query + axis * stride), 2 * node.to(tl.int64) * metric.columns + axis
    right = left + metric.columns
    to_right = tl.maximum(wide(nodes.lows + right) - value, value - wide(nodes.highs + right))
    return 2 * node + (to_right < value - wide(nodes.highs + left)).to(tl.int32)


@triton.jit
def _last(held: tl.tensor, held_ids: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    farthest = tl.max(held, 0)
    return farthest, tl.max(tl.where(held == farthest[None, :], held_ids, -1), 0)


@triton.jit
def _any(lanes: tl.tensor) -> tl.tensor:
    return tl.max(lanes.to(tl.int32), 0) > 0
