"""Arrange points into leaves, and wrap the leaves in boxes."""

from typing import NamedTuple

import numpy as np

from knear.kernels.simd.gathers import gather
from knear.kernels.simd.jit import Kernel, inline
from knear.kernels.simd.lowering import bit_length, lowest_bit, popcount
from knear.kernels.simd.pack import pack
from knear.kernels.simd.sorting import select
from knear.kernels.simd.span import Span, after, on_stack
from knear.kernels.simd.vector import (
    LANES,
    bits,
    convert,
    largest,
    load,
    only,
    smallest,
    store,
    summed,
)
from knear.kernels.tree.arrays import FAN, FAN_BITS, LEAF, LEAF_BITS, SPARE_ID, TreeArrays


class Workspace(NamedTuple):
    """Buffers for one column of the largest node, and for the vectors that spill past its parts."""

    values: Span
    ids: Span
    goes_left: Span  # a word of bits for each leaf
    tied: Span  # likewise


@Kernel
def fill_leaves(tree: TreeArrays, points: Span, order: Span, first: int, last: int) -> None:
    """Copy rows into leaves `first:last`, in `order` unless that is empty."""
    for position in range(first * LEAF, min(last * LEAF, tree.size)):
        tree.ids[position] = order[position] if len(order) else position
    for position in range(tree.size, last * LEAF):
        tree.ids[position] = SPARE_ID
    dimensions = tree.dimensions
    for leaf in range(first, last):
        for lane in range(0, LEAF, LANES):
            rows = convert(load(tree.ids, leaf * LEAF + lane, LANES), np.int64)
            starts = np.minimum(rows, tree.size - 1) * dimensions
            for column in range(dimensions):
                at = leaf * tree.stride + column * LEAF + lane
                store(tree.leaves, at, gather(points, column, starts))


@inline
def middle(first: int, last: int) -> int:
    """The left child takes a power of two, so 16 consecutive leaves always form a subtree."""
    return first + (1 << (bit_length(last - first - 1) - 1))


@Kernel
def split(
    tree: TreeArrays, scales: Span, space: Workspace, first: int, last: int, least: int
) -> None:
    """Split leaves `first:last`, and then every part that still has `least` leaves or more."""
    ends = on_stack(np.int64, 32)
    depth = 0
    while True:
        if last - first >= least:
            ends[depth] = last
            depth += 1
            last = _split_node(tree, scales, space, first, last)
        elif depth:
            depth -= 1
            first, last = last, ends[depth]
        else:
            return


@inline
def _split_node(tree: TreeArrays, scales: Span, space: Workspace, first: int, last: int) -> int:
    """Send the lower ranks on the widest axis left, in the group that the cut runs through."""
    cut = middle(first, last)
    start, stop = tree.group_at(cut * LEAF)
    if start == cut * LEAF:
        return cut
    first, stop = max(first, start >> LEAF_BITS), min(stop, last * LEAF)
    leaves, others = (stop - 1 >> LEAF_BITS) + 1 - first, max(start - first * LEAF, 0)
    stride, left = tree.stride, (cut - first) * LEAF
    block = after(tree.leaves, first * stride)
    axis = _widest_axis(block, leaves, stride, scales)
    pivot = _choose_sides(tree, block, others, stop - first * LEAF, left - others, axis, space)
    for other in range(tree.dimensions):
        _partition(after(block, other * LEAF), stride, leaves, left, space.goes_left, space.values)
    _partition(after(tree.ids, first * LEAF), LEAF, leaves, left, space.goes_left, space.ids)
    node = (len(tree.splits) + cut) >> (lowest_bit(cut) + 1)
    tree.splits[node], tree.axes[node] = pivot, axis
    return cut


@inline
def _choose_sides(
    tree: TreeArrays, block: Span, start: int, stop: int, wanted: int, axis: int, space: Workspace
) -> float:
    """Mark `wanted` of the block's points `start:stop` to go left, and all before those.

    Returns the coordinate that parts them. If most points tie, as a column's zeros may, the next
    columns part those, or both sides would cover the same space. The last ties go by id.
    """
    leaves, goes_left, tied = (stop - 1 >> LEAF_BITS) + 1, space.goes_left, space.tied
    for leaf in range(leaves):
        store(space.values, leaf * LEAF, load(block, leaf * tree.stride + axis * LEAF, LEAF))
        goes_left[leaf], tied[leaf] = 0, (1 << min(stop - leaf * LEAF, LEAF)) - 1
    goes_left[0], tied[0] = (1 << start) - 1, tied[0] & -1 << start
    values, ties, parting = after(space.values, start), stop - start, 0.0
    for attempt in range(tree.dimensions):
        column = after(block, axis * LEAF)
        if attempt:
            ties = 0
            for leaf in range(leaves):
                pack(values, ties, load(column, leaf * tree.stride, LEAF), tied[leaf])
                ties += popcount(tied[leaf])
        pivot, wanted = select(values, ties, wanted)
        parting, ties = parting if attempt else pivot, 0
        for leaf in range(leaves):
            some = load(column, leaf * tree.stride, LEAF)
            goes_left[leaf] = goes_left[leaf] | tied[leaf] & bits(some < pivot)
            tied[leaf] = tied[leaf] & bits(some == pivot)
            ties += popcount(tied[leaf])
        if ties == wanted or 2 * ties < stop - start:
            break
        axis = axis + 1 if axis + 1 < tree.dimensions else 0
    for leaf in range(leaves):
        chosen = tied[leaf] if wanted else 0
        while popcount(chosen) > wanted:
            chosen ^= 1 << (bit_length(chosen) - 1)
        wanted -= popcount(chosen)
        goes_left[leaf] = goes_left[leaf] | chosen
    return parting


@inline
def _widest_axis(block: Span, leaves: int, stride: int, scales: Span) -> int:
    """By mean deviation in a sample. With ranges, searches of real data read up to 50% more."""
    step = 1 << ((bit_length(leaves) - 1) >> 1)  # about the square root
    share = 1 / (LEAF * ((leaves - 1) // step + 1))
    axis, widest = 0, 0.0
    for column in range(len(scales)):
        values = after(block, column * LEAF)
        origin = values[0]  # keeps a float32 sum accurate far from zero
        total = load(values, 0, LEAF) - origin
        for leaf in range(step, leaves, step):
            total = total + (load(values, leaf * stride, LEAF) - origin)
        mean = origin + summed(total) * share
        total = abs(load(values, 0, LEAF) - mean)
        for leaf in range(step, leaves, step):
            total = total + abs(load(values, leaf * stride, LEAF) - mean)
        width = summed(total) * scales[column]
        axis, widest = (column, width) if width > widest else (axis, widest)
    return axis


@inline
def _partition(
    column: Span, stride: int, leaves: int, left: int, sides: Span, buffer: Span
) -> None:
    lower, upper = 0, left + LEAF  # the gap takes what the last lower pack overwrites
    for leaf in range(leaves):
        values, chosen = load(column, leaf * stride, LEAF), sides[leaf]
        pack(buffer, lower, values, chosen)
        pack(buffer, upper, values, ~chosen)
        lower += popcount(chosen)
        upper += LEAF - popcount(chosen)
    for leaf in range(leaves):
        at = leaf * LEAF
        store(column, leaf * stride, load(buffer, at if at < left else at + LEAF, LEAF))


@Kernel
def wrap(tree: TreeArrays) -> None:
    """Write every box, from the leaves up."""
    dimensions = tree.dimensions
    for leaf in range(len(tree.ids) >> LEAF_BITS):
        real = tree.filled(0, leaf * LEAF, LEAF)
        for column in range(dimensions):
            values = load(tree.leaves, leaf * tree.stride + column * LEAF, LEAF)
            values = only(real, values, values[0])
            _set_sides(tree, leaf, column, smallest(values), largest(values))
        tree.first_ids[leaf] = smallest(load(tree.ids, leaf * LEAF, LEAF))
    for level in range(len(tree.level_starts) - 1):
        start, end = tree.level_starts[level], tree.level_starts[level + 1]
        for node in range(start, end):
            real = tree.filled(LEAF_BITS + level * FAN_BITS, (node - start) * FAN, FAN)
            box = end * FAN + node - start
            for column in range(dimensions):
                at = (node * dimensions + column) * 2 * FAN
                low = smallest(only(real, load(tree.boxes, at, FAN), np.inf))
                high = largest(only(real, load(tree.boxes, at + FAN, FAN), -np.inf))
                _set_sides(tree, box, column, low, high)
            first_ids = load(tree.first_ids, node * FAN, FAN)
            tree.first_ids[box] = smallest(only(real, first_ids, tree.size))


@inline
def _set_sides(tree: TreeArrays, box: int, column: int, low: float, high: float) -> None:
    at = ((box >> FAN_BITS) * tree.dimensions + column) * 2 * FAN + (box & (FAN - 1))
    tree.boxes[at], tree.boxes[at + FAN] = low, high
