"""Join a tree with itself. A point looks only further along the leaves, to meet each pair once."""

from typing import NamedTuple

import numpy as np

from knear.kernels.jit import Kernel, record
from knear.kernels.lowering import popcount
from knear.kernels.pack import pack
from knear.kernels.reach import Reach, largest_fold_within
from knear.kernels.span import Span
from knear.kernels.traversal import WORK_PER_CALL, Query, traverse
from knear.kernels.tree import LEAF, LEAF_BITS, Tree
from knear.kernels.vector import Vector, bits, convert
from knear.metrics.lp import Lp, Norm


@record
class Pairs(NamedTuple):
    """A collector of keys: the lower id in the upper 32 bits. The query's id is `last_id`."""

    keys: Span

    def shrinks(self) -> bool:
        return False

    def counts_boxes(self) -> bool:
        return False

    def begin(self, reach: Reach, folds: Vector) -> Reach:
        return reach

    def take(self, norm: Norm, reach: Reach, folds: Vector, ids: Vector) -> Reach:
        chosen, others = bits(folds <= reach.bound), convert(ids, np.int64)
        keys = np.minimum(others, reach.last_id) << 32 | np.maximum(others, reach.last_id)
        pack(self.keys, reach.held, keys, chosen)
        return Reach(reach.bound, reach.tie, reach.last_id, reach.held + popcount(chosen), 0)


@Kernel
def join(
    tree: Tree,
    metric: Lp,
    radius: float,
    pairs: Pairs,
    point: Span,
    no_mask: Span,
    at: int,
    end: int,
) -> tuple[int, int]:
    """Collect for the positions from `at`, while there is room for all that one could add.

    `point` is room for one row. Returns the next position, and the number of keys.
    """
    bound, held, visits = largest_fold_within(metric.norm, radius), 0, 0
    while at < end and held + tree.size + LEAF <= len(pairs.keys):
        leaf = at >> LEAF_BITS
        for column in range(tree.dimensions):
            point[column] = tree.leaves[leaf * tree.stride + column * LEAF + (at & (LEAF - 1))]
        reach = Reach(bound, np.inf, tree.ids[at], held, 0)
        reach, read = traverse(tree, metric, Query(point, no_mask, at, True), leaf, pairs, reach)
        at, held, visits = at + 1, reach.held, visits + read
        if visits * (tree.dimensions + 8) > WORK_PER_CALL:
            break
    return at, held
