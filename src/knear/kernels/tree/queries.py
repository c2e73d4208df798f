"""Queries as the kernels take them, and which of a leaf's points may answer one."""

from typing import NamedTuple

import numpy as np

from knear.kernels.bound import Bound
from knear.kernels.simd.jit import inline
from knear.kernels.simd.lowering import lowest_bit
from knear.kernels.simd.span import Span
from knear.kernels.simd.vector import Vector, bits, load, only
from knear.kernels.tree.arrays import LEAF, LEAF_BITS, TreeArrays
from knear.metrics.lp import Lp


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


@inline
def in_range(query: Query, shift: int, first: int, lanes: int) -> int:
    """Bits for those of `lanes` runs of 2**shift positions, from run `first`, that meet it."""
    below = min(max((query.start >> shift) - first, 0), lanes)
    return (1 << min(max((query.stop - 1 >> shift) + 1 - first, 0), lanes)) - 1 & -1 << below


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
    lanes &= in_range(query, 0, leaf * LEAF, LEAF)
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
