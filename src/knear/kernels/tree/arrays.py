"""The kd-tree's arrays, and a query's reduced distances to a leaf's points and a node's boxes.

Points are split by rank into leaves of 32, stored column by column. Above them stands a 16-ary
tree: a node at level 0 holds the tight boxes of 16 consecutive leaves, a node at level 1 those
of 16 nodes at level 0, and so on up to one root. A point's *position* is its place in the leaves.

Groups lie one after another, and a split only moves the points of the group that it cuts. So a
query searches its own group by keeping to a range of positions.
"""

from typing import NamedTuple

import numpy as np

from knear.kernels.simd.span import Span
from knear.kernels.simd.vector import Vector, convert, load, splat, where
from knear.metrics import lp

LEAF_BITS, FAN_BITS = 5, 4
LEAF, FAN = 1 << LEAF_BITS, 1 << FAN_BITS
SPARE_ID = 2**31 - 1
MAX_LEVELS = 7  # enough for 2**31 points


class TreeArrays(NamedTuple):
    size: int
    dimensions: int
    stride: int  # from one leaf to the next
    leaves: Span  # each (dimensions, LEAF); the last leaf is filled up with copies
    ids: Span  # (leaves, LEAF) int32, ascending within a leaf's group; SPARE_ID for a copy
    splits: Span  # the binary tree in heap order; a query above the split goes right
    axes: Span
    boxes: Span  # (nodes, dimensions, 2, FAN) float64: low sides, then high sides
    first_ids: Span  # (nodes, FAN): the smallest id in each box
    level_starts: Span  # the number of each level's first node
    group_starts: Span  # each group's first position, and then `size`

    def group_at(self, position: int) -> tuple[int, int]:
        """The range of positions of the group that holds this one."""
        low, high = 0, len(self.group_starts) - 1
        while high - low > 1:
            half = (low + high) >> 1
            low, high = (half, high) if self.group_starts[half] <= position else (low, half)
        return self.group_starts[low], self.group_starts[high]

    def to_leaf(self, metric: lp.Lp, query: Span, leaf: int) -> Vector:
        total = splat(-0.0, LEAF)  # unlike 0.0, the compiler knows that it adds nothing
        for column in range(self.dimensions):
            points = load(self.leaves, leaf * self.stride + column * LEAF, LEAF)
            size = abs(convert(points, np.float64) - query[column])
            term = metric.column_term(size, size, column)
            total = metric.norm.combine(total, term)
        return total

    def to_boxes(
        self, metric: lp.Lp, query: Span, corner: Span | None, node: int, upper: bool
    ) -> Vector:
        """Lower (or upper) bounds on the reduced distances of the points in each of a node's boxes.

        Rounding is monotone, so a gap combined just as a difference is gives an exact bound.
        With a `corner`, it is for all queries from `query` up to that, but for the `term_error`.
        """
        margin = 1 + metric.norm.term_error() * (2 * upper - 1)
        total = splat(-0.0, FAN)
        for column in range(self.dimensions):
            at = (node * self.dimensions + column) * 2 * FAN
            low, high = load(self.boxes, at, FAN), load(self.boxes, at + FAN, FAN)
            side, least = np.minimum(np.maximum(low, query[column]), high), query[column]
            if corner is None:
                near, far = abs(side - least), np.maximum(high - least, least - low)
            else:
                near = abs(side - np.minimum(np.maximum(side, least), corner[column]))
                far = np.maximum(high - least, corner[column] - low)
            if upper:
                near, far = far, near
            term = metric.column_term(near, far, column)
            # A flat side needs no margin, which lets a box of duplicates tie the bound.
            term = where(low == high, term, term * margin)
            total = metric.norm.combine(total, term)
        return total

    def filled(self, shift: int, first: int, lanes: int) -> int:
        """Bits for those of `lanes` runs of 2**shift points, from run `first`, that exist."""
        return (1 << min(((self.size - 1) >> shift) + 1 - first, lanes)) - 1
